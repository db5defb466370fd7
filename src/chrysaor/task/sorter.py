"""A stable external sort of pairs: sorted runs of a fixed weight, then a merge of their blocks."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, islice
from typing import cast

import polars as pl

from chrysaor.task.ordering import comparable
from chrysaor.task.pairs import Dtypes, Pairs, blocks, common_dtypes, conform, dtypes_of, runs
from chrysaor.task.spool import Spool, Ticket

type Ranking = Callable[[Pairs], list[pl.Series]]  # The columns to sort by, foremost first.

_FAN_IN = 24


def by_key(frame: Pairs) -> list[pl.Series]:
    return [comparable(frame["key"])]


def sort_pairs(frames: Iterable[Pairs], spool: Spool, ranking: Ranking = by_key) -> Iterator[Pairs]:
    """Yield blocks in order. Pairs that rank alike stay in the order in which they came."""
    unread = _Peeking(frames)
    all_dtypes: list[Dtypes] = []
    spooled: list[list[Ticket]] = []
    for run in runs(unread):
        run = _bare(_sort(_ranked(run, ranking)))
        if not spooled and unread.is_exhausted():
            yield from blocks(run)
            return
        all_dtypes.append(dtypes_of(run))
        spooled.append(spool.put_pairs([run]))
        del run
    if not spooled:
        return
    dtypes = common_dtypes(all_dtypes)

    def merge(group: Sequence[list[Ticket]]) -> Iterator[Pairs]:
        return _merge(
            [(_ranked(conform(f, dtypes), ranking) for f in spool.get_pairs(run)) for run in group]
        )

    while len(spooled) > _FAN_IN:
        spooled = [spool.put_pairs(merge(g)) for g in batched(spooled, _FAN_IN, strict=False)]
    for frame in merge(spooled):
        yield from blocks(frame)


class _Peeking(Iterator[Pairs]):
    def __init__(self, frames: Iterable[Pairs]) -> None:
        self._frames = iter(frames)
        self._ahead: list[Pairs] = []

    def __next__(self) -> Pairs:
        return self._ahead.pop() if self._ahead else next(self._frames)

    def is_exhausted(self) -> bool:
        self._ahead = self._ahead or list(islice(self._frames, 1))
        return not self._ahead


def _ranked(frame: Pairs, ranking: Ranking) -> pl.DataFrame:
    return frame.with_columns(rank.alias(f"rank{n}") for n, rank in enumerate(ranking(frame)))


def _bare(ranked: pl.DataFrame) -> Pairs:
    return ranked.select("key", "value")


def _sort(ranked: pl.DataFrame) -> pl.DataFrame:
    key, value, *ranks = ranked.get_columns()
    order = ranked.columns[2:]
    if ranks[0].dtype in (pl.String, pl.Binary):
        starts = _starts(ranks[0])
        if 3 * _distinct(starts) > len(starts):
            # Numbers then settle most comparisons, without a trip to the text: five times as fast.
            return ranked.sort(starts, *order, maintain_order=True)
    if len(ranks) == 1 and ranks[0].equals(key, check_dtypes=True):
        if value.dtype == pl.Null:
            # With nothing to carry along, equal keys need no order, which is four times as fast.
            return pl.DataFrame([key.sort(), value])
        if not key.dtype.is_numeric() and 3 * _distinct(key.hash()) < len(key):
            # Grouping, and sorting only the distinct keys, takes less than half the time.
            groups = ranked.lazy().group_by("key").agg("value").sort("key")
            return groups.explode("value").collect(engine="in-memory")
    return ranked.sort(order, maintain_order=True)


def _starts(texts: pl.Series) -> pl.Series:
    """The first eight bytes of each, as a number that sorts as they do."""
    starts = texts.cast(pl.Binary).bin.head(8)
    if starts.bin.size().min() != 8:
        starts = pl.select(pl.lit(starts) + bytes(8)).to_series().bin.head(8)
    return starts.bin.reinterpret(dtype=pl.UInt64, endianness="big")


def _distinct(numbers: pl.Series) -> int:
    return cast(int, numbers.approx_n_unique())


def _merge(sources: Sequence[Iterator[pl.DataFrame]]) -> Iterator[Pairs]:
    cursors = [_Cursor(source) for source in sources]
    while cursors := [cursor for cursor in cursors if cursor.fill()]:
        # Nothing that is still unread ranks before the least of the last rows. Rows that tie with
        # it must wait for those of earlier runs.
        bound, first = min((cursor.rank(-1), n) for n, cursor in enumerate(cursors))
        taken = [cursor.take(bound, ties=n <= first) for n, cursor in enumerate(cursors)]
        yield _bare(_sort(pl.concat(taken)))


class _Cursor:
    """The next block or two of one sorted run."""

    def __init__(self, source: Iterator[pl.DataFrame]) -> None:
        self._source = source
        self._rows = next(source)
        self._block_rows = len(self._rows)

    def fill(self) -> bool:
        if len(self._rows) < self._block_rows and (block := next(self._source, None)) is not None:
            self._rows, self._block_rows = pl.concat([self._rows, block]), len(block)
        self._ranks = self._rows.drop("key", "value")
        return len(self._rows) > 0

    def rank(self, row: int) -> tuple[object, ...]:
        return _flatten(self._ranks.row(row))

    def take(self, bound: tuple[object, ...], *, ties: bool) -> pl.DataFrame:
        bisect = bisect_right if ties else bisect_left
        count = bisect(range(len(self._rows)), bound, key=self.rank)
        taken, self._rows = self._rows.head(count), self._rows.slice(count)
        return taken


def _flatten(row: Iterable[object]) -> tuple[object, ...]:
    # Polars hands out a struct as a dict, which Python cannot compare.
    return tuple(_flatten(item.values()) if isinstance(item, dict) else item for item in row)
