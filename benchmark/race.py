"""Times whole commands that do the same work, and compares what they wrote."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import polars as pl
import psutil

type Command = Sequence[object]
type Agreement = Callable[[Path, Path], bool]

OUT = Path("out")  # In a command, this stands for a new output folder.


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float


def parts_of(out: Path) -> list[Path]:
    return sorted(path for path in out.iterdir() if not path.name.startswith(("_", ".")))


def same_lines(ours: Path, theirs: Path) -> bool:
    """In any order."""

    def fingerprint(out: Path) -> tuple[int, int]:
        line = pl.col("line")
        return pl.scan_lines(parts_of(out)).select(pl.len(), line.hash().sum()).collect().row(0)

    found = fingerprint(ours)
    return found[0] > 0 and found == fingerprint(theirs)


def same_bytes(ours: Path, theirs: Path) -> bool:
    """However they are divided into parts."""

    def fingerprint(out: Path) -> bytes:
        found = hashlib.sha256()
        for part in parts_of(out):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: found)
        return found.digest()

    return fingerprint(ours) == fingerprint(theirs)


@dataclass(frozen=True)
class Track:
    folder: Path
    runs: int
    env: Mapping[str, str] = field(default_factory=dict)
    enough_seconds: float = 16  # A command that has had so long is not repeated.

    def race(
        self,
        commands: Mapping[str, Command],
        agree: Agreement = same_lines,
        before: Callable[[], object] = lambda: None,
    ) -> dict[str, Timing]:
        """The commands take turns. Each output must agree with that of the first."""
        timings: dict[str, list[Timing]] = {name: [] for name in commands}
        first = self.folder / "first"
        shutil.rmtree(first, ignore_errors=True)
        for _ in range(self.runs):
            for name, command in commands.items():
                if sum(timing.seconds for timing in timings[name]) > self.enough_seconds:
                    continue
                out = self.folder / OUT if first.exists() else first
                before()
                timings[name].append(self._time(command, out))
                print(f"  {name}: {timings[name][-1].seconds:.2f} s", file=sys.stderr, flush=True)
                is_alike = same_bytes if name == next(iter(commands)) else agree
                if OUT in command and out != first and not is_alike(first, out):
                    raise RuntimeError(f"the outputs in {first} and {out} ({name}) differ")
        return {
            name: Timing(median(t.seconds for t in own), median(t.cpu_seconds for t in own))
            for name, own in timings.items()
        }

    def start(self, command: Command, out: Path) -> psutil.Popen:
        shutil.rmtree(out, ignore_errors=True)
        os.sync()  # So that nobody pays for writing out what the one before left.
        words = [str(out if word is OUT else word) for word in command]
        with (self.folder / "log").open("wb") as log:
            return psutil.Popen(words, env=self._env, stdout=log, stderr=log)

    def ask(self, command: Command) -> bytes:
        return subprocess.check_output(list(map(str, command)), env=self._env)

    @property
    def _env(self) -> dict[str, str]:
        return {**os.environ, "CHRYSAOR_HOME": str(self.folder / "home"), **self.env}

    def finish(self, process: psutil.Popen) -> None:
        process.communicate()
        if process.returncode:
            log = (self.folder / "log").read_text(errors="replace")
            raise RuntimeError(f"{process.args} failed:\n{log[-4000:]}")

    def _time(self, command: Command, out: Path) -> Timing:
        process = self.start(command, out)
        began, busy = time.perf_counter(), _busy_seconds()
        self.finish(process)
        return Timing(time.perf_counter() - began, _busy_seconds() - busy)


def _busy_seconds() -> float:
    """Of the whole machine, which counts servers and orphaned JVMs too."""
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + times.irq + times.softirq)
