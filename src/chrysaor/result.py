"""What `Job.run` returns."""

import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chrysaor.errors import UsageError
from chrysaor.home import home
from chrysaor.proxy.report import Report
from chrysaor.scratch import Scratch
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
        scratch = Scratch(home("tmp"))
        self.folder = scratch.path
        self.fetch: Callable[[Path], None] | None = None  # For pairs that are still in the clouds.
        self.is_current: Callable[[], bool] = lambda: True
        self.discard: Callable[[], None] | None = None
        weakref.finalize(self, _remove, scratch, os.getpid())

    @property
    def counters(self) -> dict[str, int]:
        return self.report.counters

    @property
    def skipped(self) -> list[Skipped]:
        return self.report.skipped

    def delete(self) -> None:
        """Remove the data set that this result was written to, from the clouds too."""
        if not self.discard:
            raise UsageError('only a result whose output was "dataset:NAME" can be deleted')
        if self.is_current():  # Or the name is now that of another run's data.
            self.discard()

    def check_current(self) -> None:
        if not self.is_current():
            raise UsageError(f"{self.output} has been replaced or deleted since this run wrote it")

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        from chrysaor.task.pairs import as_tuples
        from chrysaor.task.values import find_class

        find_class.cache_clear()  # A notebook may have defined a class again.
        for block in self._blocks():
            yield from as_tuples(block)

    def _blocks(self) -> Iterator[pl.DataFrame]:
        from chrysaor.task.pairs import read_blocks

        if self.fetch:
            self.check_current()
            self.fetch(self.folder)
            self.fetch = None
        for path in sorted(self.folder.glob("part-*"), key=lambda p: (len(p.name), p.name)):
            with path.open("rb") as file:
                yield from read_blocks(file)

    def __repr__(self) -> str:
        where = f" in {self.output}" if self.output else ""
        return f"<{self.report.state} result of {self.report.job}{where}>"


def _remove(scratch: Scratch, owner: int) -> None:
    if os.getpid() == owner:  # Not when a forked child exits.
        scratch.close()
