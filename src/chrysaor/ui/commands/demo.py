"""Count words in three clouds on this machine, one of which lies about two tasks.

The result is then compared with a count made the plain way. Nothing is left behind.
"""

import tempfile
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from chrysaor.errors import JobError
from chrysaor.job.generator import generate
from chrysaor.launching import launch
from chrysaor.proxy.options import Options
from chrysaor.proxy.python_jobs import from_file
from chrysaor.sizes import MB

_DRILLS = ("lie:a:map-3", "lie:a:reduce-1")


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(prefix="chrysaor-demo-") as folder:
        text, out = Path(folder, "words.txt"), Path(folder, "counts")
        text.write_bytes(b"".join(generate("wordcount", 8 * MB)))
        flags = " ".join(f"--inject {drill}" for drill in _DRILLS)
        print(f"$ chrysaor run wordcount words.txt -o counts --reducers 2 {flags}", flush=True)
        options = Options(inject=_DRILLS, reducers=2)
        launch(from_file("wordcount", options), {"": [str(text)]}, str(out), options)

        lines = (line for part in out.glob("part-*") for line in part.read_text().splitlines())
        counts = {word: int(count) for word, count in map(str.split, lines)}
        if counts != Counter(text.read_text().split()):
            raise JobError("the counts differ from those of collections.Counter")
    print(f"\nAll {len(counts):,} counts equal those of collections.Counter.")
