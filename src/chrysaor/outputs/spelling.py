"""How keys and values are spelled as text."""

import base64
import dataclasses
import json
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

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
    speller = repr if column.dtype == pl.Float64 else _spell
    try:
        return pl.Series(list(map(speller, to_objects(column))), dtype=pl.String)
    except UnicodeEncodeError as error:
        raise PairError(f"{error.object[:50]!a} has a lone surrogate, which is not text") from None


def _spell(value: Any) -> str:
    if isinstance(value, (tuple, list, dict)):
        return as_json(value)
    if value is None or isinstance(value, (str, int, float)):
        return str(value)
    return _spell(_simpler(value))


def as_json(value: Any) -> str:
    try:
        return _JSON.encode(value)
    except TypeError:  # A dict has keys that JSON cannot have.
        return _JSON.encode(_with_text_keys(value))


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_spell(key): _with_text_keys(item) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return list(map(_with_text_keys, value))
    if value is None or isinstance(value, (str, int, float)):
        return value
    return _with_text_keys(_simpler(value))


def _simpler(value: Any) -> Any:
    match value:
        case date() | time():
            return value.isoformat()
        case Decimal() | timedelta():
            return str(value)
        case bytes():
            return base64.b64encode(value).decode()
        case set() | frozenset():
            return sorted(value, key=sort_key)
        case Enum():
            return value.value
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_simpler)
