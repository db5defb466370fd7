"""Python records as a Polars frame, with no value coerced on the way."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, filterfalse
from typing import Any, get_args

import polars as pl

from chrysaor.formats.base import BadRecord, Batch

_MAX_EMPTY_CELLS = 10**7  # Keys that are really data, such as ids, would make a vast sparse table.
_SURROGATE = re.compile("[\ud800-\udfff]")

_SCALARS: dict[type, pl.DataType] = {
    str: pl.String(),
    bytes: pl.Binary(),
    bool: pl.Boolean(),
    float: pl.Float64(),
    date: pl.Date(),
}


class _NoCommonType(Exception):
    pass


def as_frames(
    items: Iterable[Batch[list[Any]] | BadRecord], types: Mapping[str, Any] | None = None
) -> Iterator[Batch[pl.DataFrame] | BadRecord]:
    """Dicts give a column per key, and other records the one column `record`."""
    for item in items:
        if isinstance(item, BadRecord):
            yield item
            continue
        columns = {"record": item.rows}
        if set(map(type, item.rows)) == {dict} and (keys := _keys(item.rows)):
            columns = {key: [row.get(key) for row in item.rows] for key in keys}
        series = {
            key: _declared_series(values, types[key]) if types else exact_series(values)
            for key, values in columns.items()
        }
        yield Batch(pl.DataFrame(series), item.locate)


def _declared_series(values: list[Any], kind: Any) -> pl.Series:
    if kind in (list, dict):  # What they hold could differ from frame to frame.
        return pl.Series(values=values, dtype=pl.Object)
    example = [item() for item in get_args(kind)] or kind()
    return exact_series([*values, example]).head(-1)


def exact_series(values: list[Any]) -> pl.Series:
    try:
        # The type is known to fit, but in strict mode Polars refuses [1, 0.5] inside a struct.
        return pl.Series(values=values, dtype=_common_type(values), strict=False)
    except _NoCommonType:
        return pl.Series(values=values, dtype=pl.Object)


def _common_type(values: Iterable[Any]) -> pl.DataType:
    """The type that holds every value exactly. Left alone, Polars turns [1, "a"] into strings."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if not kinds:
        return pl.Null()
    if len(kinds) == 1 and (scalar := _SCALARS.get(type(present[0]))):
        if scalar == pl.String and not all(map(_is_text, filterfalse(str.isascii, present))):
            raise _NoCommonType
        return scalar
    if kinds in ({datetime}, {time}):
        zones = {moment.tzinfo for moment in present}
        if zones == {None}:
            return pl.Time() if kinds == {time} else pl.Datetime("us")
        names = {"UTC" if zone == UTC else getattr(zone, "key", None) for zone in zones}
        if kinds == {datetime} and len(names) == 1 and None not in names:
            return pl.Datetime("us", names.pop())
    if kinds == {timedelta} and max(map(abs, present)) < timedelta(microseconds=2**63):
        return pl.Duration("us")
    if kinds == {int}:
        for bits, dtype in (63, pl.Int64()), (127, pl.Int128()):
            if -(2**bits) <= min(present) and max(present) < 2**bits:
                return dtype
    if kinds == {int, float} and all(type(n) is float or abs(n) <= 2**53 for n in present):
        return pl.Float64()
    if kinds == {Decimal} and all(map(Decimal.is_finite, present)):
        scale = max(0, -min(number.as_tuple().exponent for number in present))
        if max(0, *(number.adjusted() + 1 for number in present)) + scale <= 38:
            return pl.Decimal(38, scale)
    if kinds == {list}:
        return pl.List(_common_type(chain.from_iterable(present)))
    if kinds == {dict} and (keys := _keys(present)):
        return pl.Struct({key: _common_type(row.get(key) for row in present) for key in keys})
    raise _NoCommonType


def _is_text(string: str) -> bool:
    return not _SURROGATE.search(string)


def _keys(rows: list[dict[Any, Any]]) -> list[str]:
    """All keys in order of appearance, or none if they cannot serve as columns."""
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    sparse = len(keys) * len(rows) - sum(map(len, rows)) > _MAX_EMPTY_CELLS
    return keys if not sparse and set(map(type, keys)) == {str} else []
