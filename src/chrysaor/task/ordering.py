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

import polars as pl

from chrysaor.task.columns import PACKED, convert, fields_of, is_tuple
from chrysaor.task.values import PairError, simplify

EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
MAX_DECIMAL_EXPONENT = 10_000

# No UTF-8 text starts with this byte. So a string, the commonest key, can be its own sort key.
_NOT_TEXT = b"\xf8"
_BIAS = 2**63
_END = b"\0"
_MICROSECOND = timedelta(microseconds=1)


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
            return b"K" + _encode(key // _MICROSECOND)
        case list():
            return _sequence(b"L", key)
        case dict():
            return b"M" + b"".join(sorted(map(_encode, key.items()))) + _END
        case set() | frozenset():
            return b"N" + b"".join(sorted(map(_encode, key))) + _END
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
    return _number(whole, f"{EXACT.subtract(number, whole):f}".partition(".")[2].rstrip("0"))


def _number(whole: int, fraction_digits: str) -> bytes:
    if -_BIAS <= whole < _BIAS:
        head = b"D%020d" % (whole + _BIAS)
    else:
        size = whole.bit_length() // 8 + 1
        kind, rank = (b"C", 2**32 - 1 - size) if whole < 0 else (b"E", size)
        head = kind + rank.to_bytes(4) + whole.to_bytes(size, signed=True)
    return head + fraction_digits.encode() + _END


def sorts_itself(dtype: Any) -> bool:
    """Whether Polars groups and sorts such a column just as its sort keys would."""
    if is_tuple(dtype):
        return all(sorts_itself(field.dtype) for field in dtype.fields)
    return dtype in (pl.String, pl.Int64, pl.Binary, pl.Date)


def sort_keys(column: pl.Series) -> pl.Series:
    """`sort_key` of every item, without leaving Polars for strings, integers and their tuples."""
    if column.dtype == pl.String:
        return column.cast(pl.Binary)
    if column.dtype == PACKED:  # It may hold strings among other things.
        return each_as_bytes(column, sort_key)
    return pl.select(pl.lit(_NOT_TEXT) + _encode_all(column)).to_series()


def _encode_all(column: pl.Series) -> pl.Expr:
    if is_tuple(column.dtype):
        encoded = pl.lit(b"T")
        for field in fields_of(column):
            encoded += _encode_all(field)
        return encoded + _END
    if column.dtype == pl.Int64:
        digits = (pl.lit(column).cast(pl.Int128) + _BIAS).cast(pl.UInt64).cast(pl.String)
        return pl.format("D{}\0", digits.str.pad_start(20, "0")).cast(pl.Binary)
    if column.dtype == pl.String:
        escaped = pl.lit(column).str.replace_many(["\0", "\1"], ["\1\1", "\1\2"])
        return pl.format("S{}\0", escaped).cast(pl.Binary)
    return pl.lit(each_as_bytes(column, _encode))


def each_as_bytes(column: pl.Series, encode: Callable[[Any], bytes]) -> pl.Series:
    return convert(column, lambda items: pl.Series(list(map(encode, items)), dtype=pl.Binary))
