"""The narrowest type that holds all of some values exactly.

Shapes are joined across batches and parts, and the result does not depend on where those were cut.
"""

from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from itertools import chain
from operator import itemgetter
from types import NoneType
from typing import Any, cast
from uuid import UUID

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from chrysaor.outputs.names import MAX_FIELDS, can_be_names
from chrysaor.outputs.spelling import plain
from chrysaor.task.columns import DECIMAL, fields_of, is_tuple, to_objects

MAX_DIGITS = 38  # Of a decimal in Spark and DuckDB.
_FLOAT_BITS = 53


class Shape(Struct, frozen=True, omit_defaults=True):
    kind: str  # One of _KINDS' values; or "instant", "record", "map" or "mixed".
    optional: bool = False  # Whether any value is None.
    bits: int = 0  # Of the largest integer, without its sign.
    digits: int = 0  # Of an integer or a Decimal, before the point.
    scale: int = 0
    names: tuple[str, ...] = ()
    items: tuple[Shape, ...] = ()  # One for a list or a map. One per field for a tuple or a record.

    @property
    def is_decimal(self) -> bool:
        return self.kind == "decimal" or (self.kind == "int" and self.bits > 63)

    @property
    def depth(self) -> int:
        return max((item.depth + 1 for item in self.items), default=0)


NOTHING, MIXED = Shape("none"), Shape("mixed")

_KINDS = {
    NoneType: "none",
    bool: "bool",
    int: "int",
    float: "float",
    Decimal: "decimal",
    str: "str",
    bytes: "bytes",
    date: "date",
    datetime: "datetime",
    time: "time",
    timedelta: "timedelta",
    UUID: "uuid",
    tuple: "tuple",
    list: "list",
    dict: "map",
}


def shape_of_column(column: pl.Series) -> Shape:
    dtype = column.dtype
    if is_tuple(dtype):
        return Shape("tuple", items=tuple(map(shape_of_column, fields_of(column))))
    if dtype == pl.Int64:
        return _of_integers([cast(int, column.min()), cast(int, column.max())])
    if dtype == DECIMAL and not (text := column.struct[0]).str.contains("[^-.0-9]").any():
        whole, fraction = fields_of(text.str.strip_chars_start("-0").str.splitn(".", 2))
        digits, scale = (cast(int, side.str.len_bytes().max() or 0) for side in (whole, fraction))
        return Shape("decimal", digits=digits, scale=scale)
    return shape_of(to_objects(column if isinstance(dtype, pl.Struct) else column.head(1)))


def shape_of(values: Iterable[Any]) -> Shape:
    by_type: dict[type, list[Any]] = {}
    for value in map(plain, values):
        by_type.setdefault(type(value), []).append(value)
    return join_all(_of_one_type(_KINDS[kind], some) for kind, some in by_type.items())


def _of_one_type(kind: str, values: list[Any]) -> Shape:
    match kind:
        case "none":
            return Shape(kind, optional=True)
        case "int":
            return _of_integers(values)
        case "decimal":
            return _of_decimals(values)
        case "datetime":
            kinds = {kind if moment.tzinfo is None else "instant" for moment in values}
            return Shape(kinds.pop()) if len(kinds) == 1 else MIXED
        case "tuple" if len(set(map(len, values))) == 1 and 0 < len(values[0]) <= MAX_FIELDS:
            return Shape(kind, items=tuple(map(shape_of, zip(*values, strict=True))))
        case "tuple" | "list":
            return _holding("list", shape_of(chain.from_iterable(values)))
        case "map":
            return _of_dicts(values)
    return Shape(kind)


def _of_integers(values: list[int]) -> Shape:
    low, high = min(values), max(values)
    digits = Decimal(largest).adjusted() + 1 if (largest := max(high, -low)) else 0
    return Shape("int", bits=max(high, ~low).bit_length(), digits=digits)


def _of_decimals(values: list[Decimal]) -> Shape:
    if not all(map(Decimal.is_finite, values)):
        return Shape("decimal", digits=MAX_DIGITS + 1)
    digits = max(number.adjusted() + bool(number) for number in values)
    scale = -min(cast(int, number.as_tuple().exponent) for number in values)
    return Shape("decimal", digits=max(digits, 0), scale=max(scale, 0))


def _of_dicts(values: list[dict[Any, Any]]) -> Shape:
    if set(map(type, chain.from_iterable(values))) - {str}:
        return MIXED
    names = values[0].keys()
    if can_be_names(list(names)) and all(each.keys() == names for each in values):
        items = (shape_of(map(itemgetter(name), values)) for name in names)
        return Shape("record", names=tuple(names), items=tuple(items))
    return _holding("map", shape_of(chain.from_iterable(map(dict.values, values))))


def _holding(kind: str, item: Shape) -> Shape:
    return MIXED if item.kind == "mixed" else Shape(kind, items=(item,))


def join_all(shapes: Iterable[Shape]) -> Shape:
    return reduce(join, shapes, NOTHING)


def join(first: Shape, second: Shape) -> Shape:
    return replace(_join(first, second), optional=first.optional or second.optional)


def _join(first: Shape, second: Shape) -> Shape:
    kinds = {first.kind, second.kind}
    if "none" in kinds:
        return second if first.kind == "none" else first
    bits = max(first.bits, second.bits)
    if kinds <= {"int", "decimal"}:
        digits, scale = max(first.digits, second.digits), max(first.scale, second.scale)
        if "decimal" in kinds:
            return Shape("decimal", digits=digits, scale=scale)
        return Shape("int", bits=bits, digits=digits)
    if kinds == {"int", "float"} and bits <= _FLOAT_BITS:
        return Shape("float")
    if kinds == {"tuple"} and len(first.items) == len(second.items):
        return replace(first, items=tuple(map(join, first.items, second.items, strict=True)))
    if kinds == {"record"} and set(first.names) == set(second.names):
        by_name = dict(zip(second.names, second.items, strict=True))
        theirs = (by_name[name] for name in first.names)
        return replace(first, items=tuple(map(join, first.items, theirs, strict=True)))
    for fixed, loose in ("tuple", "list"), ("record", "map"):
        if kinds <= {fixed, loose}:
            return _holding(loose, join_all(first.items + second.items))
    return first if len(kinds) == 1 else MIXED


type Fitter = Callable[[Any], Any]


def fitter(shape: Shape, special: Callable[[Shape], Fitter | None] = lambda _: None) -> Fitter:
    """A function that gives a value the shape's type. `special` is asked first, at every level."""
    fit = special(shape) or _fitter(shape, [fitter(item, special) for item in shape.items])
    if shape.kind == "mixed":
        return lambda value: None if value is None else fit(value)
    return lambda value: None if (simple := plain(value)) is None else fit(simple)


def _fitter(shape: Shape, inner: list[Fitter]) -> Fitter:
    match shape.kind:
        case "float":
            return float
        case "tuple":
            return lambda items: tuple(fit(item) for fit, item in zip(inner, items, strict=True))
        case "record":
            fields = list(zip(shape.names, inner, strict=True))
            return lambda record: {name: fit(record[name]) for name, fit in fields}
        case "list":
            return lambda items: list(map(inner[0], items))
        case "map":
            return lambda entries: {key: inner[0](item) for key, item in entries.items()}
    return Decimal if shape.is_decimal else lambda value: value
