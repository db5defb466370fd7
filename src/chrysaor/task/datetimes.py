"""Datetimes as a column. Polars' own type has one zone for all rows; here each keeps its own."""

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import repeat
from operator import add, attrgetter, floordiv, mul, sub
from types import NoneType
from zoneinfo import ZoneInfo

import polars as pl

# `wall` counts from `datetime.min` on the local clock. It and `offset` are in microseconds.
DATETIME = pl.Struct({"wall": pl.Int64, "offset": pl.Int64, "zone": pl.String})
MICROSECOND = timedelta(microseconds=1)

_NAIVE, _FIXED_OFFSET = "", "+"


def datetime_column(items: Sequence[datetime]) -> pl.Series | None:
    """None if one has an unusual kind of zone, or is in an hour that the clocks repeat."""
    zones = list(map(attrgetter("tzinfo"), items))
    if set(map(type, zones)) - {NoneType, timezone, ZoneInfo} or any(
        map(attrgetter("fold"), items)
    ):
        return None
    names = {zone: _name(zone) for zone in set(zones)}
    if None in names.values():
        return None
    origins = {zone: datetime.min.replace(tzinfo=zone) for zone in names}
    spans = map(sub, items, map(origins.__getitem__, zones), strict=True)
    walls = map(floordiv, spans, repeat(MICROSECOND))
    offsets = list(map(datetime.utcoffset, items))
    counts = {offset: offset // MICROSECOND if offset else 0 for offset in set(offsets)}
    fields = walls, map(counts.get, offsets), map(names.get, zones)
    return pl.DataFrame(list(map(list, fields)), DATETIME.to_schema(), orient="col").to_struct()


def _name(zone: tzinfo | None) -> str | None:
    if isinstance(zone, ZoneInfo):
        return zone.key
    return _NAIVE if zone is None else _FIXED_OFFSET


def to_datetimes(column: pl.Series) -> list[datetime]:
    walls, offsets, names = (field.to_list() for field in column.struct.unnest())
    zones = list(zip(names, offsets, strict=True))
    origins = {zone: datetime.min.replace(tzinfo=_zone(*zone)) for zone in set(zones)}
    spans = map(mul, walls, repeat(MICROSECOND))
    return list(map(add, map(origins.get, zones), spans, strict=True))


def _zone(name: str, offset: int) -> tzinfo | None:
    if name == _FIXED_OFFSET:
        return timezone(offset * MICROSECOND)
    return None if name == _NAIVE else ZoneInfo(name)


def instants(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Whether each is aware, and its microseconds from `datetime.min`, in UTC if it is."""
    wall, offset, zone = column.struct.unnest()
    return zone != _NAIVE, wall - offset
