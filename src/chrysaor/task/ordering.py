"""One order for keys of every type.

Each key has a *sort key*: bytes that are equal exactly when a dict would take two keys for the
same (all NaNs being one), and that compare as the keys do wherever Python can compare them.
Partitions are chosen from it, so 1, 1.0 and True meet whichever tasks they came from.
"""

import dataclasses
import decimal
import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import polars as pl

from chrysaor.task.columns import PACKED, convert, fields_of, is_tuple, tuple_column
from chrysaor.task.datetimes import DATETIME, MICROSECOND, instants
from chrysaor.task.values import PairError, simplify

_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
MAX_DECIMAL_EXPONENT = 10_000

# No UTF-8 text starts with this byte. So a string, the commonest key, can be its own sort key.
_NOT_TEXT = b"\xf8"
_BIAS = 2**63
_END = b"\0"
_UNIX_ORDINAL = date(1970, 1, 1).toordinal()


def sort_key(key: object) -> bytes:
    if isinstance(key, str):
        return key.encode("utf-8", "surrogatepass")
    return _NOT_TEXT + _encode(key)


def _encode(key: Any) -> bytes:
    """A letter for the kind, then a form that is no prefix of another, so that tuples can join."""
    match key:
        case str():
            return b"S" + _terminate(key.encode("utf-8", "surrogatepass"))
        case int():
            return _number(int(key), "")
        case tuple():
            return _sequence(b"T", key)
        case float() | Decimal():
            return _real(Decimal(key))
        case None:
            return b"A"
        case bytes():
            return b"Y" + _terminate(key)
        case datetime():
            local = key.replace(tzinfo=None) - datetime.min
            offset = key.utcoffset()
            return b"H" + _encode(local) if offset is None else b"I" + _encode(local - offset)
        case date():
            return b"G" + _encode(key.toordinal())
        case time():
            zone = None if (offset := key.utcoffset()) is None else timezone(offset)
            return b"J" + _encode(datetime.combine(date.min, key, zone))
        case timedelta():
            return b"K" + _encode(key // MICROSECOND)
        case list():
            return _sequence(b"L", key)
        case dict():
            return b"M" + b"".join(sorted(map(_encode, key.items()))) + _END
        case set() | frozenset():
            return b"N" + b"".join(sorted(map(_encode, key))) + _END
        case UUID():
            return b"U" + key.bytes
        case Enum():
            return _sequence(b"O", (type(key).__module__, type(key).__qualname__, key.value))
        case _ if dataclasses.is_dataclass(key):
            compared = (getattr(key, f.name) for f in dataclasses.fields(key) if f.compare)
            return _sequence(b"P", (type(key).__module__, type(key).__qualname__, *compared))
    return _encode(simplify(key))


def _sequence(kind: bytes, items: Any) -> bytes:
    return kind + b"".join(map(_encode, items)) + _END


def _terminate(data: bytes) -> bytes:
    return data.replace(b"\1", b"\1\2").replace(b"\0", b"\1\1") + _END


def _real(number: Decimal) -> bytes:
    if number.is_nan():
        return b"F"
    if number.is_infinite():
        return b"B" if number < 0 else b"E\xff"
    if abs(number.adjusted()) > MAX_DECIMAL_EXPONENT:
        raise PairError(f"a Decimal key's exponent must be within ±{MAX_DECIMAL_EXPONENT}")
    whole = math.floor(number)
    return _number(whole, f"{_EXACT.subtract(number, whole):f}".partition(".")[2].rstrip("0"))


def _number(whole: int, fraction_digits: str) -> bytes:
    if -_BIAS <= whole < _BIAS:
        head = b"D%020d" % (whole + _BIAS)
    else:
        size = whole.bit_length() // 8 + 1
        kind, rank = (b"C", 2**32 - 1 - size) if whole < 0 else (b"E", size)
        head = kind + rank.to_bytes(4) + whole.to_bytes(size, signed=True)
    return head + fraction_digits.encode() + _END


def comparable(column: pl.Series, *, nested: bool = False) -> pl.Series:
    """A column that Polars groups and sorts just as it would the sort keys, and far sooner.

    Only columns of one type can be compared in this way with each other.
    """
    dtype = column.dtype
    if sorts_itself(dtype):
        return column
    if is_tuple(dtype):
        return tuple_column([comparable(field, nested=True) for field in fields_of(column)])
    if dtype == DATETIME:
        return tuple_column(instants(column))
    if dtype == pl.Null:
        return column.is_null()
    if dtype == pl.Float64:
        # As integers, since Python cannot order a NaN. The one NaN that columns hold is positive.
        bits = pl.lit(column).reinterpret(dtype=pl.Int64)
        return pl.select(pl.when(bits < 0).then(-(bits & (_BIAS - 1))).otherwise(bits)).to_series()
    return _each_as_bytes(column, _encode if nested else sort_key)


def sorts_itself(dtype: Any) -> bool:
    if is_tuple(dtype):
        return all(sorts_itself(field.dtype) for field in dtype.fields)
    return dtype in (pl.String, pl.Int64, pl.Binary, pl.Date, pl.Boolean)


def sort_keys(column: pl.Series) -> pl.Series:
    """`sort_key` of every item, without leaving Polars for the usual types and their tuples."""
    if column.dtype == pl.String:
        return column.cast(pl.Binary)
    if column.dtype == PACKED:  # It may hold strings among other things.
        return _each_as_bytes(column, sort_key)
    return pl.select(pl.lit(_NOT_TEXT) + _encode_all(column)).to_series()


def _encode_all(column: pl.Series) -> pl.Expr:
    if is_tuple(column.dtype):
        encoded = pl.lit(b"T")
        for field in fields_of(column):
            encoded += _encode_all(field)
        return encoded + _END
    if column.dtype in (pl.Int64, pl.Boolean):
        digits = (pl.lit(column).cast(pl.Int128) + _BIAS).cast(pl.UInt64).cast(pl.String)
        return pl.format("D{}\0", digits.str.pad_start(20, "0")).cast(pl.Binary)
    if column.dtype == pl.String:
        escaped = pl.lit(column).str.replace_many(["\0", "\1"], ["\1\1", "\1\2"])
        return pl.format("S{}\0", escaped).cast(pl.Binary)
    if column.dtype == pl.Date:
        return pl.lit(b"G") + _encode_all(column.cast(pl.Int64) + _UNIX_ORDINAL)
    if column.dtype == DATETIME:
        is_aware, microseconds = instants(column)
        kind = pl.when(pl.lit(is_aware)).then(pl.lit(b"IK")).otherwise(pl.lit(b"HK"))
        return kind + _encode_all(microseconds)
    return pl.lit(_each_as_bytes(column, _encode))


def _each_as_bytes(column: pl.Series, encode: Callable[[Any], bytes]) -> pl.Series:
    try:
        return convert(column, lambda items: pl.Series(list(map(encode, items)), dtype=pl.Binary))
    except RecursionError:
        raise PairError("a key or a sorted value is nested too deeply") from None
