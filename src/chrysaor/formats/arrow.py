"""Arrow's columns as Python objects or as a Polars frame, with no value altered."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import repeat
from operator import add, mul
from typing import Any

import polars as pl
import pyarrow as pa

from chrysaor.errors import InputError

_PLAIN = {pa.bool_(), pa.int32(), pa.int64(), pa.float64(), pa.string(), pa.large_string()}
_EPOCH = datetime(1970, 1, 1)


def as_records(file: str, batch: pa.RecordBatch) -> list[dict[str, Any]]:
    names = batch.schema.names
    columns = [_as_python(file, name, batch[name]) for name in names]
    return list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))


def as_frame(file: str, batch: pa.RecordBatch) -> pl.DataFrame:
    def for_polars(leaf: pa.DataType) -> pa.DataType:
        if pa.types.is_timestamp(leaf) and (leaf.tz or "").startswith(("+", "-")):
            return pa.timestamp(leaf.unit, "UTC")  # The same instants; Polars has no fixed offsets.
        if pa.types.is_decimal256(leaf):
            return pa.decimal128(min(leaf.precision, 38), leaf.scale)
        return leaf

    columns = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        try:
            columns[name] = pl.Series(column.cast(_map_leaves(column.type, for_polars)))
        except pa.ArrowInvalid:
            columns[name] = pl.Series(values=_as_python(file, name, column), dtype=pl.Object)
    return pl.DataFrame(columns)


def _as_python(file: str, name: str, column: pa.Array) -> list[Any]:
    # PyArrow would drop nanoseconds, or return pandas objects where pandas is installed.
    try:
        return _to_list(column.cast(_map_leaves(column.type, _in_microseconds)))
    except (ValueError, OverflowError, KeyError) as error:
        raise InputError(
            f"{file}: column {name!a} has a value that Python cannot hold, such as a time with "
            "nanoseconds; map frames instead of records, or leave it out with Parquet(columns=...)"
        ) from error


def _to_list(column: pa.Array) -> list[Any]:
    if column.type in _PLAIN:
        return pl.Series(column).to_list()  # Ten times as fast as `to_pylist`.
    convert = next((how for applies, how in _SHORTCUTS if applies(column.type)), None)
    if convert is None:
        return column.to_pylist(maps_as_pydicts="strict")  # type: ignore[no-any-return]
    present = convert(column.drop_null())
    if not column.null_count:
        return list(present)
    return [next(present) if is_valid else None for is_valid in _to_list(column.is_valid())]


def _decimals(column: pa.Array) -> Iterator[Decimal]:
    return map(Decimal, _to_list(column.cast(pa.string())))


def _dates(column: pa.Array) -> Iterator[date]:
    days = _to_list(column.cast(pa.int32()))
    return map(date.fromordinal, map(add, days, repeat(_EPOCH.toordinal())))


def _datetimes(column: pa.Array) -> Iterator[datetime]:
    counts = _to_list(column.cast(pa.timestamp("us", column.type.tz)).cast(pa.int64()))
    zone = pa.scalar(0, column.type).as_py().tzinfo
    spans = map(mul, counts, repeat(timedelta(microseconds=1)))
    moments = map(add, repeat(_EPOCH.replace(tzinfo=zone)), spans)
    return map(zone.fromutc, moments) if zone else moments


# `to_pylist` takes several times as long for these.
_SHORTCUTS: list[tuple[Callable[[pa.DataType], bool], Callable[[pa.Array], Iterator[Any]]]] = [
    (pa.types.is_decimal, _decimals),
    (pa.types.is_date32, _dates),
    (pa.types.is_timestamp, _datetimes),
]


def _in_microseconds(leaf: pa.DataType) -> pa.DataType:
    if getattr(leaf, "unit", None) != "ns":
        return leaf
    if pa.types.is_timestamp(leaf):
        return pa.timestamp("us", leaf.tz)
    return pa.duration("us") if pa.types.is_duration(leaf) else pa.time64("us")


def _map_leaves(dtype: pa.DataType, convert: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(_map_leaves(field.type, convert))

    if pa.types.is_struct(dtype):
        return pa.struct(map(inner, dtype))
    if pa.types.is_map(dtype):
        return pa.map_(inner(dtype.key_field), inner(dtype.item_field))
    if hasattr(dtype, "value_field") and inner(dtype.value_field) != dtype.value_field:
        return pa.large_list(inner(dtype.value_field))
    return convert(dtype)
