"""How keys and values are spelled as text, one at a time or a column at a time."""

import base64
import dataclasses
import reprlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from json.encoder import encode_basestring
from types import NoneType
from typing import Any
from uuid import UUID

import polars as pl

from chrysaor.task.columns import DECIMAL, fields_of, is_tuple, to_objects
from chrysaor.task.ordering import sort_key
from chrysaor.task.values import PairError

# JSON has none. These are the spellings that Python, pandas, DuckDB and Spark all read.
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def spell(value: Any) -> str:
    """Strings as they are, numbers as Python prints them, and containers as JSON."""
    if speller := _AS_TEXT.get(type(value)):
        return speller(value)
    return spell(value.value) if isinstance(value, Enum) else as_json(value)


def as_json(value: Any) -> str:
    """Unlike `json.dumps`, it takes integers of any size, and never writes a key twice."""
    return _AS_JSON.get(type(value), _other_as_json)(value)


def _other_as_json(value: Any) -> str:
    if speller := _AS_TEXT.get(type(value)):
        return f'"{speller(value)}"'
    return _array(value) if isinstance(value, tuple) else as_json(plain(value))


def plain(value: Any) -> Any:
    """The built-in value that an enum, a set or a record stands for. Its items stay as they are."""
    if type(value) in _AS_TEXT or type(value) in _AS_JSON:
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=sort_key)
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _integer(number: int) -> str:
    try:
        return str(number)
    except ValueError:  # Python refuses one of more than 4,300 digits.
        return str(Decimal(number))


def _array(items: Sequence[Any]) -> str:
    return f"[{', '.join(map(as_json, items))}]"


def _object(entries: dict[Any, Any]) -> str:
    names = [
        name if name.startswith('"') else encode_basestring(name) for name in map(as_json, entries)
    ]
    if len(set(names)) < len(names):
        raise PairError(f"two keys of {reprlib.repr(entries)} would be the same key in JSON")
    members = zip(names, map(as_json, entries.values()), strict=True)
    return f"{{{', '.join(map(': '.join, members))}}}"


_AS_TEXT: dict[type, Callable[[Any], str]] = {
    **dict.fromkeys((str, NoneType, bool, float, Decimal, timedelta, UUID), str),
    **{kind: kind.isoformat for kind in (date, datetime, time)},
    int: _integer,
    bytes: lambda data: base64.b64encode(data).decode(),
}
_AS_JSON: dict[type, Callable[[Any], str]] = {
    str: encode_basestring,
    NoneType: lambda _: "null",
    bool: lambda truth: "true" if truth else "false",
    int: _integer,
    float: lambda number: _NOT_FINITE.get(text := repr(number), text),
    tuple: _array,
    list: _array,
    dict: _object,
}


def spell_all(column: pl.Series) -> pl.Series:
    """`spell` of every item."""
    if column.dtype in (pl.String, pl.Int64, pl.Date):
        return column.cast(pl.String)
    if column.dtype == DECIMAL:
        return column.struct[0]
    if column.dtype == pl.Float64:
        return _spell_floats(column)
    if is_tuple(column.dtype):
        return all_as_json(column)
    return as_strings(list(map(spell, to_objects(column))))


def all_as_json(column: pl.Series) -> pl.Series:
    """`as_json` of every item."""
    if column.dtype in (pl.Int64, pl.Boolean):
        return column.cast(pl.String)
    if column.dtype == pl.Float64:
        spelled = _spell_floats(column)
        return spelled if column.is_finite().all() else spelled.replace(_NOT_FINITE)
    if column.dtype in (pl.String, pl.Date, DECIMAL):
        wrapped = spell_all(column).to_frame("s").to_struct().struct.json_encode()
        return wrapped.str.strip_prefix('{"s":').str.strip_suffix("}")
    if is_tuple(column.dtype):
        fields = [pl.lit(all_as_json(field)) for field in fields_of(column)]
        return pl.select(pl.format("[{}]", pl.concat_str(fields, separator=", "))).to_series()
    return as_strings(list(map(as_json, to_objects(column))))


def _spell_floats(column: pl.Series) -> pl.Series:
    # Polars finds the same shortest digits as Python, but writes exponents and NaN differently.
    size, spelled = column.abs(), column.cast(pl.String)
    odd = (~size.is_between(1e-4, 1e15) & (size != 0)).arg_true()
    if len(odd):
        by_python = as_strings(list(map(repr, column.gather(odd).to_list())))
        return spelled.scatter(odd, by_python)
    return spelled


def as_strings(texts: Sequence[str | None]) -> pl.Series:
    with refusing_surrogates():
        return pl.Series(texts, dtype=pl.String)


@contextmanager
def refusing_surrogates() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        raise PairError(f"{error.object[:50]!a} has a lone surrogate, which is not text") from None
