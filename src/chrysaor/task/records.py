"""Feeds a map task's input to the job's mapper, and remembers how far it has got.

The job's functions are never called through `map`, which would take a StopIteration that one of
them lets out for the end of the input, and drop the rest in silence.
"""

import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from operator import length_hint
from typing import Any

import polars as pl

from chrysaor.errors import InputError, UsageError
from chrysaor.formats.base import BadRecord, Batch, Format
from chrysaor.job import context
from chrysaor.job.model import Function, batch
from chrysaor.task.collect import collect, snapshots
from chrysaor.task.columns import from_polars, to_objects, to_polars
from chrysaor.task.faults import NEVER_THE_JOBS
from chrysaor.task.pairs import Pairs, blocks, pairs, read_blocks
from chrysaor.task.spec import Skipped
from chrysaor.task.values import PairError
from chrysaor.task.workspace import Workspace


class Cursor:
    """Works out the current position only if it is asked for, which costs a record nothing."""

    def __init__(self) -> None:
        self.describe: Callable[[], str] = str

    def over[T](self, items: list[T], locate: Callable[[int], str]) -> Iterator[T]:
        rest = iter(items)
        self.describe = lambda: locate(max(len(items) - length_hint(rest) - 1, 0))
        return rest

    def over_keys(self, keys: list[Any]) -> Iterator[Any]:
        return self.over(keys, lambda n: describe_key(keys[n]))

    @contextmanager
    def elsewhere(self) -> Iterator[None]:
        """For work that interrupts the mapper. An exception leaves the cursor where it was."""
        place = self.describe, context.current.file
        self.describe, context.current.file = str, ""
        yield
        self.describe, context.current.file = place


def describe_key(key: object) -> str:
    return f"key {reprlib.repr(key)}"


def instantiate(function: Function) -> Function:
    """A class is how a job sets itself up once for each task."""
    if isinstance(function, batch):
        return batch(instantiate(function.function))
    return function() if isinstance(function, type) else function


def call_on_frame(function: Function, frame: pl.DataFrame) -> Iterator[Pairs]:
    result = function(frame)
    if isinstance(result, pl.LazyFrame):
        result = result.collect(engine="in-memory")
    if not isinstance(result, pl.DataFrame) or set(result.columns) != {"key", "value"}:
        found = result.columns if isinstance(result, pl.DataFrame) else type(result).__name__
        raise PairError(f"a batch function returns a frame with `key` and `value`, not {found}")
    if len(result):
        yield pairs(from_polars(result["key"]), from_polars(result["value"]))


def call_on_pairs(function: Function, frames: Iterable[Pairs]) -> Iterator[Pairs]:
    for frame in frames:
        native = pairs(to_polars(frame["key"]), to_polars(frame["value"]))
        yield from call_on_frame(function, native)


class MapInput:
    def __init__(self, workspace: Workspace, cursor: Cursor, skip_limit: int) -> None:
        self._workspace, self._cursor, self._skip_limit = workspace, cursor, skip_limit
        # A sample takes just the first batch of each piece.
        self._batches = 1 if workspace.task.phase == "sample" else None

    def of_pairs(self, mapper: Function | None) -> Iterator[Pairs]:
        """Map what an earlier step or job produced."""
        frames = (
            block
            for output in self._workspace.task.outputs
            for frame in islice(
                read_blocks(self._workspace.segment(output, output.segments - 1)), self._batches
            )
            for block in blocks(frame)
        )
        if mapper is None:
            return frames
        if isinstance(mapper, batch):
            return call_on_pairs(mapper, frames)
        return collect(result for frame in frames for result in self._map_frame(mapper, frame))

    def _map_frame(self, mapper: Function, frame: Pairs) -> Iterator[Any]:
        keys = self._cursor.over_keys(to_objects(frame["key"]))
        for key, value in zip(keys, to_objects(frame["value"]), strict=True):
            yield mapper(key, value)

    def of_files(self, mapper: Function, format: Format) -> Iterator[Pairs]:
        if isinstance(mapper, batch):
            return self._map_frames(mapper, format)
        return collect(self._map_records(self._tolerant(mapper), format))

    def _map_frames(self, mapper: Function, format: Format) -> Iterator[Pairs]:
        for each in self._read(format.frames):
            self._cursor.describe = lambda each=each: f"the batch from {each.locate(0)}"  # type: ignore[misc]
            yield from call_on_frame(mapper, each.rows)

    def _map_records(self, mapper: Function, format: Format) -> Iterator[Any]:
        for each in self._read(format.records):
            for record in self._cursor.over(each.rows, each.locate):
                yield mapper(record)

    def _read[Rows](
        self, read: Callable[..., Iterator[Batch[Rows] | BadRecord]]
    ) -> Iterator[Batch[Rows]]:
        for piece in self._workspace.task.pieces:
            context.current.file = piece.file
            for item in islice(read(piece, self._workspace.extents(piece)), self._batches):
                if isinstance(item, Batch):
                    yield item
                    self._cursor.describe = str
                elif not self._skip(item.position, item.cause):
                    raise InputError(f"{piece.file}, {item.position}: {item.cause}")
        context.current.file = ""

    def _tolerant(self, mapper: Function) -> Function:
        """A record on which the mapper fails leaves no pair and no count behind."""
        counters = self._workspace.counters

        def map_or_skip(record: object) -> object:
            before = counters.copy()
            try:
                return snapshots(mapper(record))
            except (*NEVER_THE_JOBS, UsageError, PairError):  # No fault of this record's.
                raise
            except Exception as error:
                if not self._skip(self._cursor.describe(), type(error).__name__):
                    raise
                counters.clear()
                counters.update(before)
                return None

        return map_or_skip if self._skip_limit else mapper

    def _skip(self, position: str, cause: str) -> bool:
        skipped = self._workspace.skipped
        if len(skipped) == self._skip_limit:
            return False
        skipped.append(Skipped(context.current.file, position, cause[:300]))
        return True
