"""Moves the pairs that Python functions yield into columns. This is the hottest loop."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from chrysaor.task.columns import SCALARS, Packed, to_column
from chrysaor.task.pairs import BLOCK_WEIGHT, Pairs, pairs, weigh
from chrysaor.task.values import PairError, pack

_MAX_BATCH = 16_384  # Small enough for the objects to stay in the processor's cache.
_SETTLED = SCALARS | {Packed}
NOT_PAIRS = frozenset({tuple, dict, str})  # Iterating these could pass for pairs: "ab" unpacks.


def snapshot(item: object) -> object:
    """Keep the item as it is now, even if the job changes it after yielding it."""
    if type(item) is tuple:
        try:
            hash(item)
        except TypeError:
            return Packed(pack(item))
    elif type(item) not in _SETTLED:
        return Packed(pack(item))
    return item


def refuse_unless_empty(result: Any) -> None:
    if result:
        kind = type(result).__name__
        raise PairError(f"yield each (key, value) pair, or return a list of them, not a {kind}")


class _Side:
    """The keys, or the values, of the batch that is being gathered."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self.usual: type | None = None  # An item of this type needs no second look.
        self.uniform = True

    def admit(self, item: object) -> object:
        self.uniform = False
        return snapshot(item)

    def take(self) -> pl.Series:
        column = to_column(self.items, self.usual if self.uniform else None)
        last = type(self.items[-1])
        self.usual, self.uniform = last if last in SCALARS else None, True
        self.items.clear()
        return column


def collect(results: Iterable[Iterable[tuple[Any, Any]] | None]) -> Iterator[Pairs]:
    """Gather what each call of a mapper or reducer returned."""
    key_side, value_side = _Side(), _Side()
    keys, values = key_side.items, value_side.items
    admit_key, admit_value = key_side.admit, value_side.admit
    key_type = value_type = None
    limit = 16  # Nothing is known yet about how heavy the pairs are.
    for result in results:
        if result is None:
            continue
        if type(result) in NOT_PAIRS:
            refuse_unless_empty(result)
        for key, value in result:
            keys.append(key if type(key) is key_type else admit_key(key))
            values.append(value if type(value) is value_type else admit_value(value))
            if len(keys) == limit:
                frame = pairs(key_side.take(), value_side.take())
                key_type, value_type = key_side.usual, value_side.usual
                limit = min(limit * BLOCK_WEIGHT // weigh(frame) + 1, 8 * limit, _MAX_BATCH)
                yield frame
    if keys:
        yield pairs(key_side.take(), value_side.take())
