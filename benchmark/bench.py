"""What every suite is given, and how it spells its commands and its results."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.inputs import input_for
from benchmark.race import OUT, Command, Timing, Track
from chrysaor.job.apps import APPS
from lab import HadoopClient

type Table = Iterator[Sequence[str]]  # Its heading, and then each row as it is measured.

JOBS = Path(__file__).parent / "jobs"
CHRYSAOR = Path(sys.executable).with_name("chrysaor")


@dataclass(frozen=True)
class Bench:
    track: Track
    size: int
    only: Sequence[str]
    hadoop: HadoopClient  # The local runner, with a thread for each core.

    def wants(self, work: str) -> bool:
        return not self.only or work in self.only

    def input(self, kind: str, size: int | None = None) -> Path:
        return input_for(kind, size or self.size, self.track.folder / "inputs")

    def hadoop_example(self, *arguments: object) -> Command:
        return [self.hadoop.command, "jar", self.hadoop.examples_jar, *arguments]


def run(job: str, input: object, *options: object) -> Command:
    return [CHRYSAOR, "run", job if job in APPS else JOBS / f"{job}.py", input, "-o", OUT, *options]


def peer(engine: str, work: str, input: Path) -> Command:
    return [sys.executable, "-m", f"benchmark.peers.on_{engine}", work, input, OUT]


def seconds(timing: Timing) -> str:
    return f"{timing.seconds:.{2 if timing.seconds < 10 else 1}f} s"


def beside(ours: Timing, theirs: Timing | None) -> str:
    """A peer's time, and how many times ours that is."""
    return f"{seconds(theirs)} ({times(theirs.seconds / ours.seconds)})" if theirs else ""


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 3 else 1}f}\N{MULTIPLICATION SIGN}"
