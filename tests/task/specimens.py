"""Keys and values of every supported type, with the awkward ones of each."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum, Flag
from typing import NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

NAN, INF = float("nan"), float("inf")
LISBON, INDIA = ZoneInfo("Europe/Lisbon"), timezone(timedelta(hours=5, minutes=30))


@dataclass(frozen=True, slots=True, order=True)
class Account:
    bank: str
    number: int


@dataclass
class Visit:
    who: Account
    pages: list = field(default_factory=list)


class Point(NamedTuple):
    x: int
    y: int


class Side(Enum):
    DEBIT = "d"
    CREDIT = "c"


class Access(Flag):
    READ = 1
    WRITE = 2


# The members of a family are hashable, and Python can order them.
FAMILIES = {
    "str": ["", "a", "a\0", "a\1", "a\0b", "ab", "b" * 40, "é", "\uffff", "😀", "1", " "],
    "odd str": ["a", "\ud800", "\ud7ff", "\ue000"],
    "bytes": [b"", b"a", b"a\0", b"a\1", b"a\2", b"\0", b"\xff", b"\xf8"],
    "int": [0, 1, -1, 9, 10, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)],
    "big int": [1, 2**63, 2**64, -(2**63) - 1, -(2**71), -(2**71) - 1, 2**71, 10**400, -(10**400)],
    "float": [0.0, -0.0, 1.0, 0.1, -0.1, -1.5, 2.0**53, 2.0**63, 5e-324, 1e308, INF, -INF],
    "bool": [True, False],
    "Decimal": [
        *map(Decimal, ["1", "1.00", "2.50", "2.5", "-0", "0.1", "-0.10", "1E+3", "1000", "-Inf"]),
        Decimal("1." + "0" * 40 + "1"),
    ],
    "date": [date.min, date(1969, 12, 31), date(2024, 2, 29), date.max],
    "datetime": [
        datetime.min,
        datetime(1969, 1, 1, 1),
        datetime(2024, 1, 1, 0, 0, 0, 1),
        datetime.max,
    ],
    "aware datetime": [
        datetime(2024, 7, 1, 12, tzinfo=UTC),
        datetime(2024, 7, 1, 13, tzinfo=LISBON),
        datetime(2024, 7, 1, 17, tzinfo=INDIA),
        datetime.min.replace(tzinfo=INDIA),
    ],
    "UTC datetime": [datetime(1900, 7, 1, tzinfo=UTC), datetime.max.replace(tzinfo=UTC)],
    "time": [time.min, time(9), time(10, 0, 0, 5), time.max],
    "aware time": [time(12, tzinfo=UTC), time(17, 30, tzinfo=INDIA), time(1, tzinfo=INDIA)],
    "timedelta": [timedelta.min, timedelta(microseconds=-1), timedelta(), timedelta.max],
    "UUID": [UUID(int=0), UUID(int=255), UUID(int=2**128 - 1)],
    "pair": [("a", 9), ("a", 10), ("a", -1), ("a\0", 0), ("", 5), ("ab", 0), ("a\1", 0)],
    "pair of numbers": [(1, 0.0), (1, -0.0), (1, 2.5), (0, INF), (-1, -2.5)],
    "mixed pair": [(1, True), (1.0, 1), (Decimal(1), 0.5), (2**70, 0), Point(1, 1), Point(0, 3)],
    "ragged tuple": [(), (1,), (1, 2), (1, 2, 3), (2,), tuple(range(40))],
    "nested tuple": [((date.max, b"a"), None), ((date.min, b"b"), None), ((date.min, b""), None)],
    "dataclass": [Account("a", 9), Account("a", 10), Account("b", 0)],
}
NUMBERS = [n for name in ("int", "big int", "float", "bool", "Decimal") for n in FAMILIES[name]]
HASHABLE = [
    *(member for family in FAMILIES.values() for member in family),
    *(None, Side.DEBIT, Side.CREDIT, Access.READ | Access.WRITE, frozenset({1}), frozenset({1.0})),
    *(NAN, (1, NAN), ("a", "b"), ("a", b"b"), ("a", None)),
]
EVERYTHING = [
    *HASHABLE,
    *([], {}, set(), {3}, [1, (2, [3.0])], {"b": 1, "a": {(1, 2): None}}, ([], {}), Decimal("NaN")),
    Visit(Account("a", 1), [date.min, Point(1, 2)]),
    datetime(2024, 10, 27, 1, 30, fold=1, tzinfo=LISBON),
    datetime(2024, 10, 27, 1, 30, fold=1),
    (((((((1, "deep"),),),),),),),
]


def identity_in_a_dict(key):
    """A dict tells NaNs apart by their address, which no two processes share."""
    return (
        tuple(map(identity_in_a_dict, key))
        if isinstance(key, tuple)
        else key
        if key == key
        else NAN
    )
