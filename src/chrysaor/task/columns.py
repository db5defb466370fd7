"""Python objects as Polars columns, and back, without changing a type or a bit.

A column of one plain type is stored as that type, and tuples as structs of such columns. Any
other column holds each item packed. Only a column of nothing but None contains nulls.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from operator import itemgetter
from types import NoneType
from typing import Any

import polars as pl

from chrysaor.formats.columns import exact_series
from chrysaor.sizes import MB
from chrysaor.task.datetimes import DATETIME, datetime_column, to_datetimes
from chrysaor.task.values import PairError, pack, unpack

PACKED = pl.Struct({"packed": pl.Binary})
DECIMAL = pl.Struct({"decimal": pl.String})  # Text keeps the scale of each: 2.50 is not 2.5.

_DTYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    bytes: pl.Binary(),
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    date: pl.Date(),
    NoneType: pl.Null(),
}
SCALARS = frozenset({*_DTYPES, Decimal})
_MAX_TUPLE_FIELDS = 32
MAX_TUPLE_DEPTH = 4
_SLICE_WEIGHT = MB  # As Python objects, items can take thirty times their weight.


class Packed(bytes):
    """An item that was packed early, because it could still change."""

    __slots__ = ()


def to_column(items: Sequence[Any], kinds: set[type] | None = None, depth: int = 0) -> pl.Series:
    """`kinds` are the exact types of the items, if the caller knows them."""
    kinds = kinds or set(map(type, items))
    kind = next(iter(kinds)) if len(kinds) == 1 else None
    if kind in _DTYPES:
        # These two mean an integer past 64 bits and a lone surrogate, which only packing can hold.
        with suppress(TypeError, OverflowError, UnicodeEncodeError):
            column = pl.Series(items, dtype=_DTYPES[kind])
            return _one_nan(column) if kind is float else column
    elif kind is Decimal:
        return _wrap("decimal", pl.Series(list(map(str, items)), dtype=pl.String))
    elif kind is datetime and (moments := datetime_column(items)) is not None:
        return moments
    elif kind is tuple and depth < MAX_TUPLE_DEPTH:
        width = len(items[0])
        if 0 < width <= _MAX_TUPLE_FIELDS and set(map(len, items)) == {width}:
            fields = (list(map(itemgetter(n), items)) for n in range(width))
            return tuple_column([to_column(field, depth=depth + 1) for field in fields])
    return _pack_all(items, depth)


def _pack_all(items: Sequence[Any], depth: int = 0) -> pl.Series:
    return _wrap("packed", pl.Series([packed(item, depth) for item in items], dtype=pl.Binary))


def packed(item: object, depth: int = 0) -> bytes:
    return bytes(item) if type(item) is Packed else pack(item, depth)


def _wrap(tag: str, column: pl.Series) -> pl.Series:
    return column.to_frame(tag).to_struct()


def _one_nan(column: pl.Series) -> pl.Series:
    # Intel and Arm processors give the NaN of inf - inf different signs.
    return column.fill_nan(float("nan"))


def tuple_column(fields: Sequence[pl.Series]) -> pl.Series:
    return pl.DataFrame({str(n): field for n, field in enumerate(fields)}).to_struct()


def is_tuple(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Struct) and dtype.fields[0].name == "0"


def fields_of(column: pl.Series) -> list[pl.Series]:
    return column.struct.unnest().get_columns()


def to_objects(column: pl.Series) -> list[Any]:
    dtype = column.dtype
    if not isinstance(dtype, pl.Struct):
        return column.to_list()
    if dtype == DATETIME:
        return to_datetimes(column)
    fields = map(to_objects, fields_of(column))
    if is_tuple(dtype):
        return list(zip(*fields, strict=True))
    return list(map(Decimal if dtype == DECIMAL else unpack, next(fields)))


def in_slices(column: pl.Series) -> Iterator[list[Any]]:
    """`to_objects` a little at a time, for a column that may be as large as a run."""
    rows = len(column) * _SLICE_WEIGHT // (weight_of(column) + 1) + 1
    return (to_objects(column.slice(start, rows)) for start in range(0, len(column) or 1, rows))


def convert(column: pl.Series, function: Callable[[list[Any]], pl.Series]) -> pl.Series:
    """Make a new column in Python. `function` must always return the same type of column."""
    return pl.concat([function(items) for items in in_slices(column)])


def common_dtype(first: pl.DataType, second: pl.DataType) -> pl.DataType:
    """The narrowest type of column that holds the items of both."""
    if first == second:
        return first
    if is_tuple(first) and is_tuple(second):
        ours, theirs = _field_dtypes(first), _field_dtypes(second)
        if len(ours) == len(theirs):
            common = map(common_dtype, ours, theirs, strict=True)
            return pl.Struct({str(n): dtype for n, dtype in enumerate(common)})
    return PACKED


def _field_dtypes(dtype: Any) -> list[pl.DataType]:
    return [field.dtype for field in dtype.fields]


def widen(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if column.dtype == dtype:
        return column
    if is_tuple(dtype):
        return tuple_column(list(map(widen, fields_of(column), _field_dtypes(dtype), strict=True)))
    return convert(column, _pack_all)


def from_polars(column: pl.Series) -> pl.Series:
    """Adopt a column that a batch function made. A struct stands for a tuple."""
    dtype = column.dtype
    if dtype == pl.Null:
        return column
    if not column.has_nulls():
        if isinstance(dtype, pl.Struct):
            return tuple_column([from_polars(field) for field in fields_of(column)])
        if dtype.is_float():
            return _one_nan(column.cast(pl.Float64))
        if dtype in _DTYPES.values():
            return column
        if dtype in (pl.Categorical, pl.Enum):
            return column.cast(pl.String)
        if dtype.is_integer() and not (narrow := column.cast(pl.Int64, strict=False)).has_nulls():
            return narrow
    elif isinstance(dtype, pl.Struct):
        whole = to_objects(tuple_column([from_polars(field) for field in fields_of(column)]))
        rows = zip(whole, column.is_null(), strict=True)
        return to_column([None if missing else row for row, missing in rows])
    if _has_nanoseconds(column):
        raise PairError("Python's times have no nanoseconds; round them, or cast them to integers")
    return to_column(column.to_list())


def _has_nanoseconds(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.Struct):
        return any(map(_has_nanoseconds, fields_of(column)))
    if column.dtype.is_nested():
        return _has_nanoseconds(column.explode())
    is_fine = column.dtype == pl.Time or getattr(column.dtype, "time_unit", None) == "ns"
    return is_fine and (column.to_physical() % 1000 != 0).any()


def to_polars(column: pl.Series) -> pl.Series:
    """A column for a batch function to work on. A tuple is a struct of fields "0", "1", ..."""
    if not isinstance(column.dtype, pl.Struct):
        return column
    if column.dtype == PACKED:  # The odd ones out that caused the packing may be in other frames.
        column = to_column(to_objects(column))
    if is_tuple(column.dtype):
        fields = [to_polars(field) for field in fields_of(column)]
        if all(field.dtype != pl.Object for field in fields):  # A struct cannot hold objects.
            return tuple_column(fields)
    items = to_objects(column)
    if len(set(map(type, items)) - {NoneType}) > 1:
        return pl.Series(items, dtype=pl.Object)
    return exact_series(items)


def weight_of(column: pl.Series) -> int:
    """Roughly its bytes. Unlike memory in use, this depends on the items alone."""
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        return sum(map(weight_of, fields_of(column)))
    if dtype in (pl.String, pl.Binary):
        sizes = column.str.len_bytes() if dtype == pl.String else column.bin.size()
        return int(sizes.cast(pl.Int64).sum()) + 16 * len(column)
    return 8 * len(column)
