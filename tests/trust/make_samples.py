"""Adds a stored sample of today's formats: `python -m tests.trust.make_samples`.

Run it after raising a format's version. An existing sample is never made again.
"""

import shutil
import tempfile
from pathlib import Path

import pytest

from chrysaor.proxy import journal, receipt, run
from chrysaor.ui.cli import main
from tests.harness import Cli
from tests.trust.linked import cloud, signer_of, write_clouds

SAMPLES = Path(__file__).parent / "samples"
JOB = """\
from chrysaor import Job, agg, count


def words(line):
    count("lines")
    return [(word, 1) for word in line.split()]


job = Job(mapper=words, reducer=agg.sum, output="csv").then(
    lambda word, n: [(n, word)], reducer=agg.identity, partitioner="range", reducers=2
)
"""


def make(cli, patch):
    patch.chdir(cli.folder)
    patch.setenv("CHRYSAOR_HOME", str(cli.home))
    patch.setattr(journal.Journal, "discard", lambda _: None)
    # The header names the output, and a sample must not name a path of this machine.
    patch.setattr(run, "Journal", lambda _, binding: journal.Journal("/data/out", binding))
    cli.write("input/one.txt", b"to be or not to be\n\xff\n")
    cli.write("input/replica/two.txt", "that is the question\n")
    replica = {"replicas.books": str(cli.folder / "input/replica")}
    clouds = write_clouds(cli, *(cloud(cli, name, **replica) for name in "abc"))
    inputs = ["input/one.txt", "replicas:books", "--skip-bad-records", "1"]
    assert main(["run", cli.write("job.py", JOB), *inputs, "-o", "out", "--clouds", clouds]) == 0

    if not (folder := SAMPLES / f"receipt-{receipt.FORMAT}").exists():
        for name in ("input", "out"):
            shutil.copytree(cli.folder / name, folder / name)
        keys = (f'clouds.{name}.key = "{signer_of(cli, name).public_key}"\n' for name in "abc")
        (folder / "keys.toml").write_text("".join(keys))
    if not (file := SAMPLES / f"journal-{journal.FORMAT}.jsonl").exists():
        shutil.copyfile(journal.journal_path("/data/out"), file)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHRYSAOR_HOME", top)
        make(Cli(top), patch)
