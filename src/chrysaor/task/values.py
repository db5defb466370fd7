"""The canonical encoding of any one key or value: MessagePack, with Python's other types added.

Decoding builds data only. It imports nothing and calls none of the job's constructors.
"""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import Enum
from functools import cache, lru_cache, partial
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import msgpack

from chrysaor.task.faults import is_library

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
    if extension := _extension_for(type(value)):  # type: ignore[arg-type]
        code, take_apart = extension
        parts: Any = take_apart(value)
        if code in "sf":  # A set's own order depends on its history.
            parts.sort(key=partial(pack, depth=depth))
        # ExtType's own constructor checks its arguments, and takes longer than the packing.
        return tuple.__new__(msgpack.ExtType, (ord(code), pack(parts, depth)))
    plain = simplify(value)
    # A packer does not ask again about what this hook returns, and integers can overflow.
    return _extend(plain, depth) if type(plain) is int and plain >> 63 not in (0, -1) else plain


@lru_cache(maxsize=1024)
def _extension_for(kind: Any) -> tuple[str, Callable[[Any], object]] | None:
    """The letter that stands for a type, and how to take its values apart."""
    name = kind.__module__, kind.__qualname__
    if issubclass(kind, Enum):
        return "e", lambda member: [*name, member.value]
    if _is_named_tuple(kind):
        return "n", lambda row: [*name, dict(zip(kind._fields, row, strict=True))]
    if hasattr(kind, "__dataclass_fields__"):
        fields = _field_names(kind)
        return "c", lambda row: [*name, {field: getattr(row, field) for field in fields}]
    return next((how for base, how in _EXTENSIONS.items() if issubclass(kind, base)), None)


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


@lru_cache(maxsize=1024)
def _field_names(kind: Any) -> tuple[str, ...]:
    if _is_named_tuple(kind):
        return tuple(kind._fields)
    return tuple(field.name for field in dataclasses.fields(kind))


def _clock(moment: Any) -> list[object]:
    if getattr(moment, "nanosecond", 0):  # A pandas Timestamp.
        raise PairError("Python's times have no nanoseconds; round them, or yield an integer")
    zone = moment.tzinfo
    named = isinstance(zone, ZoneInfo) and zone.key
    return [moment.replace(tzinfo=None).isoformat(), moment.fold, named or moment.utcoffset()]


_EXTENSIONS: dict[type, tuple[str, Callable[[Any], object]]] = {
    tuple: ("t", list),
    Decimal: ("D", str),
    int: ("i", hex),
    datetime: ("M", _clock),  # Before `date`, its base class.
    time: ("m", _clock),
    date: ("d", date.toordinal),
    timedelta: ("p", lambda span: [span.days, span.seconds, span.microseconds]),
    UUID: ("u", lambda uuid: uuid.bytes),
    set: ("s", list),
    frozenset: ("f", list),
}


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


def _tzinfo(zone: str | timedelta | None) -> tzinfo | None:
    if zone is None:
        return None
    return ZoneInfo(zone) if isinstance(zone, str) else timezone(zone)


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
    instance = object.__new__(_class_with(*parts))
    for name, value in parts[2].items():
        object.__setattr__(instance, name, value)
    return instance


def _named_tuple(parts: list[Any]) -> object:
    kind = _class_with(*parts)
    return tuple.__new__(kind, map(parts[2].get, kind._fields))


def _class_with(module: str, name: str, fields: dict[str, object]) -> Any:
    names = _field_names(kind := find_class(module, name))
    if tuple(fields) != names and fields.keys() != set(names):
        raise PairError(
            f"the data holds a {module}.{name} with the fields {', '.join(fields)}, "
            f"but that class now has {', '.join(names)}"
        )
    return kind


def record_classes() -> Iterator[type]:
    """Each dataclass, enum and named tuple; of a class that was defined again, the newest first."""
    unvisited: list[type] = [object]
    while unvisited:
        kind = unvisited.pop()
        if _is_named_tuple(kind) or issubclass(kind, Enum) or dataclasses.is_dataclass(kind):
            yield kind
        unvisited += type.__subclasses__(kind)


def _member(parts: list[Any]) -> object:
    module, name, value = parts
    return Enum.__new__(find_class(module, name), value)  # A look-up, which also combines flags.


@cache
def find_class(module: str, name: str) -> Any:
    """Look among the classes that exist: one from a notebook or a closure cannot be imported."""
    namesakes = [kind for kind in record_classes() if kind.__qualname__ == name]
    for kind in namesakes:
        if kind.__module__ == module:
            return kind
    # A file is __main__ when it is run as a script, and has its own name when it is imported.
    for kind in namesakes:
        if "__main__" in (module, kind.__module__) and not _is_installed(kind):
            return kind
    raise PairError(f"the data holds a {module}.{name}; import or define that class in the job")


def _is_installed(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return is_library(file) or kind.__module__.startswith("chrysaor.")


_BUILDERS: dict[str, Callable[[Any], object]] = {
    "c": _dataclass,
    "D": Decimal,
    "d": date.fromordinal,
    "e": _member,
    "f": frozenset,
    "i": partial(int, base=16),
    "M": partial(_moment, datetime),
    "m": partial(_moment, time),
    "n": _named_tuple,
    "p": lambda parts: timedelta(*parts),
    "s": set,
    "t": tuple,
    "u": lambda raw: UUID(bytes=raw),
}
