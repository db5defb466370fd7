"""A word count that stands still at a chosen point, so that a test can do damage just then."""

from collections import Counter

from tests.harness import eventually, prose

TEXT = prose(400) + "last\n"
COUNTS = sorted(f"{word}\t{count}" for word, count in Counter(TEXT.split()).items())
SHAPE = ("--split-size", len(TEXT.encode()) // 4, "--reducers", 2)

JOB = """
    import os, time
    from pathlib import Path
    from chrysaor import Job, param

    def wait_at(gate):
        gate = Path(param("folder"), f"{gate}.gate")
        while gate.exists():
            gate.with_suffix(f".{os.environ['CHRYSAOR_CLOUD']}").touch()
            time.sleep(0.05)

    def words(line):
        if line == "last":
            wait_at("map")
        return [(word, 1) for word in line.split()]

    def total(word, counts):
        if word == "last":
            wait_at("reduce")
        yield word, sum(counts)

    job = Job(mapper=words, reducer=total)
"""


class GatedRun:
    """Making one returns when clouds a and b have both come to the gate, "map" or "reduce"."""

    def __init__(self, cli, clouds, gate, *options, out="out"):
        folder = cli.folder / f"gates-{out}"
        folder.mkdir()
        self._cli, self._out, self._gate = cli, out, folder / f"{gate}.gate"
        self._gate.touch()
        job = cli.write("gated.py", JOB), cli.write(f"{out}.txt", TEXT), *SHAPE, *options
        where = "--clouds", clouds.path, "--param", f"folder={folder}", "-o", out
        self.proxy = cli.start("run", *job, *where, "--json", env=clouds.env)
        eventually(self._has_arrived, 300)

    def _has_arrived(self):
        assert self.proxy.poll() is None, self.proxy.stderr.read()
        return all(self._gate.with_suffix(f".{name}").exists() for name in "ab")

    def hear(self, words):
        assert any(words in line for line in self.proxy.stderr)

    def open_gate(self):
        self._gate.unlink(missing_ok=True)

    def finish(self):
        """The answer must be right. Returns what the report says of each cloud."""
        self.open_gate()
        report = self._cli.finish(self.proxy).report
        assert sorted(self._cli.lines(self._out)) == COUNTS
        return report["clouds"]
