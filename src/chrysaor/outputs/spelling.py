"""How keys and values are spelled as text."""

import base64
import dataclasses
import json
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import polars as pl

from chrysaor.task.columns import DECIMAL, to_objects
from chrysaor.task.ordering import sort_key
from chrysaor.task.values import PairError


def spell_all(column: pl.Series) -> pl.Series:
    """Strings as they are, numbers as Python prints them, and containers as JSON."""
    if column.dtype in (pl.String, pl.Int64):
        return column.cast(pl.String)
    if column.dtype == DECIMAL:
        return column.struct[0]
    if column.dtype == pl.Float64:
        return _spell_floats(column)
    return as_strings(list(map(spell, to_objects(column))))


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


def spell(value: Any) -> str:
    if isinstance(value, (tuple, list, dict)):
        return as_json(value)
    if type(value) is int:
        return str(Decimal(value))  # An int by itself is refused past 4,300 digits.
    if value is None or isinstance(value, (str, int, float)):
        return str(value)
    return spell(_simpler(value))


def as_json(value: Any) -> str:
    try:
        return _JSON.encode(value)
    except TypeError:  # A dict has keys that JSON cannot have.
        return _JSON.encode(_with_text_keys(value))


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        entries = {spell(key): _with_text_keys(item) for key, item in value.items()}
        if len(entries) < len(value):
            raise PairError(f"two keys of {reprlib.repr(value)} would be the same key in JSON")
        return entries
    if isinstance(value, (tuple, list)):
        return list(map(_with_text_keys, value))
    if value is None or isinstance(value, (str, int, float)):
        return value
    return _with_text_keys(_simpler(value))


def _simpler(value: Any) -> Any:
    match value:
        case date() | time():
            return value.isoformat()
        case Decimal() | timedelta() | UUID():
            return str(value)
        case bytes():
            return base64.b64encode(value).decode()
        case set() | frozenset():
            return sorted(value, key=sort_key)
        case Enum():
            return value.value
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_simpler)
