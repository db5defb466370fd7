"""Brings together the values of each key."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice, pairwise
from typing import Any

import polars as pl

from chrysaor.task.columns import in_slices, to_objects
from chrysaor.task.ordering import comparable, sort_keys, sorts_itself
from chrysaor.task.pairs import Pairs, concat

_KEYS_AT_ONCE = 16_384


def aggregate(frame: Pairs, value: pl.Expr, *, in_order: bool = True) -> Pairs:
    """One row for each key, under its first spelling.

    The order is that of first appearance. It is a third quicker to leave it to chance.
    """
    if sorts_itself(frame["key"].dtype):
        query = frame.lazy().group_by("key", maintain_order=in_order).agg(value)
    else:
        ranked = frame.lazy().with_columns(rank=comparable(frame["key"]))
        query = ranked.group_by("rank", maintain_order=in_order).agg(pl.col("key").first(), value)
    # It is the faster engine, and nothing here depends on the order in which it adds.
    return query.select("key", "value").collect(engine="streaming")


def gather(frame: Pairs) -> Iterator[tuple[pl.Series, Iterator[Iterator[Any]]]]:
    """The distinct keys of a frame, some at a time, with the values of each.

    The values become Python objects only as they are read, so read the groups in order.
    """
    grouped = aggregate(frame, pl.col("value"))
    values = chain.from_iterable(in_slices(grouped["value"].explode()))

    def groups(lengths: pl.Series) -> Iterator[Iterator[Any]]:
        for length in lengths.to_list():
            yield (group := islice(values, length))
            deque(group, maxlen=0)  # Pass over the values that were not wanted.

    for some in grouped.select("key", pl.col("value").list.len()).iter_slices(_KEYS_AT_ONCE):
        yield some["key"], groups(some["value"])


def _cut(values: list[Any], lengths: pl.Series) -> Iterator[list[Any]]:
    ends = accumulate(lengths.to_list(), initial=0)
    return (values[start:end] for start, end in pairwise(ends))


def group_lengths(frame: Pairs) -> pl.Series:
    """How many values each key of a sorted frame has."""
    return comparable(frame["key"]).rle().struct.field("len")


def _edge(frame: Pairs, row: int) -> bytes:
    edge: bytes = sort_keys(frame["key"].slice(row, 1)).item()
    return edge


def _leading(frame: Pairs, key: bytes) -> int:
    """How many rows at the start of a sorted frame have this sort key."""
    return int(group_lengths(frame)[0]) if _edge(frame, 0) == key else 0


def stream_groups(frames: Iterable[Pairs]) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Each key of a sorted stream with its values, which are read only as they are asked for."""
    stream = _Stream(iter(frames))
    while stream.frame is not None:
        *whole, last = stream.groups()
        for key, values in whole:
            yield key, iter(values)
        rest = stream.continuation()
        yield last[0], chain(last[1], chain.from_iterable(rest))
        for _ in rest:  # Pass over the values that the reducer did not want.
            pass


class _Stream:
    def __init__(self, frames: Iterator[Pairs]) -> None:
        self._frames = frames
        self.frame = next(frames, None)

    def groups(self) -> Iterator[tuple[Any, list[Any]]]:
        assert self.frame is not None
        lengths = group_lengths(self.frame)
        keys = to_objects(self.frame["key"].gather(lengths.cum_sum() - lengths))
        return zip(keys, _cut(to_objects(self.frame["value"]), lengths), strict=True)

    def continuation(self) -> Iterator[list[Any]]:
        """The values that the current frame's last key has in later frames."""
        assert self.frame is not None
        key = _edge(self.frame, -1)
        for frame in self._frames:
            if count := _leading(frame, key):
                yield to_objects(frame["value"].head(count))
            if count < len(frame):
                self.frame = frame.slice(count)
                return
        self.frame = None


def whole_groups(frames: Iterable[Pairs]) -> Iterator[Pairs]:
    """Cut a sorted stream anew, so that all the values of a key are in one frame."""
    held: list[Pairs] = []
    for frame in frames:
        if held:
            if count := _leading(frame, _edge(held[-1], -1)):
                held.append(frame.head(count))
            if count == len(frame):
                continue
            yield concat(held)
            frame = frame.slice(count)
        held = [frame]
    if held:
        yield concat(held)
