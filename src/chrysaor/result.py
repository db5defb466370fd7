"""What `Job.run` returns."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chrysaor.home import home
from chrysaor.proxy.report import Report
from chrysaor.task.spec import Skipped

if TYPE_CHECKING:
    import polars as pl

type Input = str | os.PathLike[str] | Result
type Inputs = Input | Sequence[Input] | Mapping[str, Input | Sequence[Input]]


class Result:
    """The verified pairs, part by part. They are read from disk as they are asked for."""

    report: Report  # What `--json` prints.

    def __init__(self, output: str) -> None:
        self.output = output
        self.folder = Path(tempfile.mkdtemp(dir=home("tmp")))
        self.fetch: Callable[[Path], None] | None = None  # For pairs that are still in the clouds.
        weakref.finalize(self, _remove, self.folder, os.getpid())

    @property
    def counters(self) -> dict[str, int]:
        return self.report.counters

    @property
    def skipped(self) -> list[Skipped]:
        return self.report.skipped

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        from chrysaor.task.pairs import as_tuples

        for block in self._blocks():
            yield from as_tuples(block)

    def _blocks(self) -> Iterator[pl.DataFrame]:
        from chrysaor.task.pairs import read_blocks

        if self.fetch:
            self.fetch(self.folder)
            self.fetch = None
        for path in sorted(self.folder.glob("part-*"), key=lambda p: (len(p.name), p.name)):
            with path.open("rb") as file:
                yield from read_blocks(file)

    def __repr__(self) -> str:
        where = f" in {self.output}" if self.output else ""
        return f"<{self.report.state} result of {self.report.job}{where}>"


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # Not when a forked child exits.
        shutil.rmtree(folder, ignore_errors=True)
