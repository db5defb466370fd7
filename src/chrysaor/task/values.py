"""The canonical encoding of any one key or value: MessagePack, with Python's other types added.

Decoding builds data only. It imports nothing and calls none of the job's constructors.
"""

import dataclasses
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import Enum
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo

import msgpack

MAX_NESTING = 100


class PairError(Exception):
    """The job yielded something that cannot be stored or written."""


def pack(value: object, depth: int = 0) -> bytes:
    if depth > MAX_NESTING:
        raise PairError(f"a key or value is nested more than {MAX_NESTING} deep, or holds itself")
    try:
        packed: bytes = _packer(depth).pack(value)
    except ValueError as error:
        raise PairError(f"a key or value is nested too deeply, or holds itself: {error}") from None
    return packed


@cache
def _packer(depth: int) -> Any:
    # A packer is not re-entrant, so each level of nesting has its own.
    extend = partial(_extend, depth=depth + 1)
    return msgpack.Packer(
        default=extend, strict_types=True, unicode_errors="surrogatepass", buf_size=4096
    )


def _extend(value: Any, depth: int) -> object:
    """Say in MessagePack's own terms what it has no type for."""
    code: str
    parts: object
    match value:
        case Enum():
            code, parts = "e", [*_class_name(value), value.value]
        case tuple() if hasattr(value, "_fields"):
            code, parts = "n", [*_class_name(value), list(value)]
        case tuple():
            code, parts = "t", list(value)
        case Decimal():
            code, parts = "D", str(value)
        case int():
            code, parts = "i", hex(value)
        case datetime() | time():
            code = "M" if isinstance(value, datetime) else "m"
            parts = [value.replace(tzinfo=None).isoformat(), value.fold, _zone(value)]
        case date():
            code, parts = "d", value.toordinal()
        case timedelta():
            code, parts = "p", [value.days, value.seconds, value.microseconds]
        case set() | frozenset():
            code = "s" if isinstance(value, set) else "f"
            parts = sorted(value, key=partial(pack, depth=depth))
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            code, parts = "c", [*_class_name(value), fields]
        case _:
            plain = simplify(value)
            # A packer does not ask again about what this hook returns, and integers can overflow.
            return (
                _extend(plain, depth)
                if type(plain) is int and plain >> 63 not in (0, -1)
                else plain
            )
    return msgpack.ExtType(ord(code), pack(parts, depth))


def simplify(value: Any) -> object:
    """The built-in value that a Counter, a NumPy scalar or the like stands for."""
    # A datetime64 is left out, as its `item` can be a bare count of nanoseconds.
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0
    if is_scalar and value.dtype.kind in "biufSU" and type(value.item()) in _PLAIN:
        return value.item()
    for base in _PLAIN:
        if isinstance(value, base):
            return base(value)
    raise PairError(
        f"a key or value cannot be of type {type(value).__name__}: "
        "use str, bytes, numbers, dates, tuples, lists, dicts, sets or dataclasses"
    )


_PLAIN: tuple[Any, ...] = (str, bytes, bool, int, float, list, dict)


def _zone(moment: datetime | time) -> str | timedelta | None:
    zone = moment.tzinfo
    return zone.key if isinstance(zone, ZoneInfo) and zone.key else moment.utcoffset()


def _tzinfo(zone: str | timedelta | None) -> tzinfo | None:
    if zone is None:
        return None
    return ZoneInfo(zone) if isinstance(zone, str) else timezone(zone)


def _class_name(value: object) -> tuple[str, str]:
    return type(value).__module__, type(value).__qualname__


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(
        packed, ext_hook=_rebuild, strict_map_key=False, unicode_errors="surrogatepass"
    )


def _rebuild(code: int, packed: bytes) -> object:
    return _BUILDERS[chr(code)](unpack(packed))


def _moment(kind: type[datetime] | type[time], parts: list[Any]) -> object:
    text, fold, zone = parts
    return kind.fromisoformat(text).replace(fold=fold, tzinfo=_tzinfo(zone))


def _dataclass(parts: list[Any]) -> object:
    module, name, fields = parts
    instance = object.__new__(find_class(module, name))
    for field in dataclasses.fields(instance):
        object.__setattr__(instance, field.name, fields[field.name])
    return instance


def record_classes() -> Iterator[type]:
    """Each dataclass, enum and named tuple; of a class that was defined again, the newest first."""
    unvisited: list[type] = [object]
    while unvisited:
        kind = unvisited.pop()
        is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
        if is_named_tuple or issubclass(kind, Enum) or dataclasses.is_dataclass(kind):
            yield kind
        unvisited += type.__subclasses__(kind)


def _member(parts: list[Any]) -> object:
    module, name, value = parts
    return Enum.__new__(find_class(module, name), value)  # A look-up, which also combines flags.


@cache
def find_class(module: str, name: str) -> Any:
    """Look among the classes that exist: one from a notebook or a closure cannot be imported."""
    for kind in record_classes():
        if (kind.__qualname__, kind.__module__) == (name, module):
            return kind
    raise PairError(f"the data holds a {module}.{name}, and no such class has been defined")


_BUILDERS: dict[str, Callable[[Any], object]] = {
    "c": _dataclass,
    "D": Decimal,
    "d": date.fromordinal,
    "e": _member,
    "f": frozenset,
    "i": partial(int, base=16),
    "M": partial(_moment, datetime),
    "m": partial(_moment, time),
    "n": lambda parts: tuple.__new__(find_class(*parts[:2]), parts[2]),
    "p": lambda parts: timedelta(*parts),
    "s": set,
    "t": tuple,
}
