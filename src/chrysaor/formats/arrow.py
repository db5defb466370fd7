"""Arrow's columns as Python objects or as a Polars frame, with no value altered."""

from collections.abc import Callable
from itertools import repeat
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from chrysaor.errors import InputError

if TYPE_CHECKING:
    import polars as pl


def as_records(file: str, batch: pa.RecordBatch) -> list[dict[str, Any]]:
    names = batch.schema.names
    columns = [_as_python(file, name, batch[name]) for name in names]
    return list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))


def as_frame(file: str, batch: pa.RecordBatch) -> pl.DataFrame:
    import polars as pl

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
        plain = column.cast(_map_leaves(column.type, _in_microseconds))
        return plain.to_pylist(maps_as_pydicts="strict")  # type: ignore[no-any-return]
    except (ValueError, OverflowError, KeyError) as error:
        raise InputError(
            f"{file}: column {name!a} has a value that Python cannot hold, such as a time with "
            "nanoseconds; map frames instead of records, or leave it out with Parquet(columns=...)"
        ) from error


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
