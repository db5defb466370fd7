"""Moves the pairs that Python functions yield into columns. This is the hottest loop."""

import reprlib
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from enum import Enum
from types import GeneratorType
from typing import Any
from uuid import UUID

import polars as pl

from chrysaor.task.columns import MAX_TUPLE_DEPTH, SCALARS, Packed, packed, to_column
from chrysaor.task.pairs import BLOCK_WEIGHT, Pairs, pairs
from chrysaor.task.values import PairError, pack

_MAX_BATCH = 16_384  # Small enough for the objects to stay in the processor's cache.
_MAX_STRIDE = 127  # A prime, so that no rhythm in the pairs hides the heavy ones.
_IMMUTABLE = SCALARS | {datetime, time, timedelta, UUID}


def snapshot(item: Any) -> object:
    """Keep the item as it is now, even if the job changes it after yielding it."""
    return item if _is_immutable(item, 0) or type(item) is Packed else Packed(pack(item))


def _is_immutable(item: Any, depth: int) -> bool:
    if type(item) is not tuple:
        return type(item) in _IMMUTABLE or isinstance(item, Enum)
    return _IMMUTABLE.issuperset(map(type, item)) or (
        depth < MAX_TUPLE_DEPTH and all(_is_immutable(field, depth + 1) for field in item)
    )


def snapshots(result: Any) -> list[tuple[object, object]]:
    """All the pairs of one call."""
    kept = []
    for pair in _iterable(result):
        match pair:
            case key, value:
                kept.append((snapshot(key), snapshot(value)))
            case _:
                raise _not_a_pair(pair)
    return kept


def _iterable(result: Any) -> Iterable[Any]:
    # Iterating these could pass for pairs, as in `return (1, 2), (3, 4)`.
    if isinstance(result, (tuple, dict, str)) or not hasattr(result, "__iter__"):
        if result:
            kind = type(result).__name__
            raise PairError(f"yield each (key, value) pair, or return a list of them; got {kind}")
        return ()
    return result  # type: ignore[no-any-return]


def _not_a_pair(item: object) -> PairError:
    return PairError(f"the job yielded {reprlib.repr(item)}, which is not a (key, value) pair")


class _Side:
    """The keys, or the values, of the batch that is being gathered."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._kinds: set[type] = set()

    def add(self, item: Any) -> type | None:
        """Returns a type whose items may go straight into `items`, until the next `take`."""
        if (kind := type(item)) in _IMMUTABLE:
            self._kinds.add(kind)
            self.items.append(item)
            return kind
        if kind is not tuple or not _IMMUTABLE.issuperset(map(type, item)):
            item = snapshot(item)
        self._kinds.add(type(item))
        self.items.append(item)
        return None

    def take(self) -> pl.Series:
        column = to_column(self.items, self._kinds)
        self.items.clear()
        self._kinds.clear()
        return column


def collect(results: Iterable[Any]) -> Iterator[Pairs]:
    """Gather what each call of a mapper or reducer returned.

    A batch's weight is estimated from one pair in every stride, and heavy pairs shorten that.
    """
    key_side, value_side = _Side(), _Side()
    keys, values = key_side.items, value_side.items
    key_type = value_type = None
    stride = left = 1
    weight = 0
    for result in results:
        if type(result) is not GeneratorType and type(result) is not list:
            if result is None:
                continue
            result = _iterable(result)
        for pair in result:
            match pair:
                case key, value:  # Unlike plain unpacking, this refuses "ab" and a dict.
                    pass
                case _:
                    raise _not_a_pair(pair)
            if type(key) is key_type:
                keys.append(key)
            else:
                key_type = key_side.add(key)
            if type(value) is value_type:
                values.append(value)
            else:
                value_type = value_side.add(value)
            if left := left - 1:
                continue
            size = len(packed(keys[-1])) + len(packed(values[-1]))
            weight += stride * size
            left = stride = min(2 * stride, BLOCK_WEIGHT // (8 * size) + 1, _MAX_STRIDE)
            if weight >= BLOCK_WEIGHT or len(keys) >= _MAX_BATCH:
                yield pairs(key_side.take(), value_side.take())
                key_type, value_type, weight = None, None, 0
    if keys:
        yield pairs(key_side.take(), value_side.take())
