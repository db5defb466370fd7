"""What the writers make of pairs, whatever batches and parts those come in."""

import csv
import io
import json
import math
import struct
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import batched
from typing import NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chrysaor import Job
from chrysaor.errors import UsageError
from chrysaor.outputs import TABLE_FORMATS, parquet, table_writer_for, writer_for
from chrysaor.outputs.shapes import join_all
from chrysaor.outputs.spelling import all_as_json, as_json, spell, spell_all
from chrysaor.outputs.table import Table, read_shape
from chrysaor.task.columns import to_column
from chrysaor.task.pairs import pairs
from chrysaor.task.values import PairError


@dataclass
class Visit:
    pages: int
    began: date


class Point(NamedTuple):
    x: float
    y: float


class Side(Enum):
    DEBIT = "debit"


def frames_of(rows, size=1000):
    for some in batched(rows, size, strict=False):
        keys, values = zip(*some, strict=True)
        yield pairs(to_column(keys), to_column(values))


def written(writer, *arguments):
    writer(*arguments, out := io.BytesIO())
    return out.getvalue()


def write(format, *parts, size=1000, names=()):
    shapes = (written(writer_for(format), frames_of(rows, size)) for rows in parts)
    table = Table(join_all(read_shape(io.BytesIO(shape)) for shape in shapes), names)
    return [written(table_writer_for(format), table, frames_of(rows, size)) for rows in parts]


def read_parquet(part):
    return pq.read_table(io.BytesIO(part), page_checksum_verification=True)


LISBON = datetime(2026, 7, 1, 12, tzinfo=ZoneInfo("Europe/Lisbon"))
BIG = 2**64
DEEP = "[" * 90 + "1" + "]" * 90

# The values; Parquet's type; what comes back from it, if not the values; CSV; JSON Lines.
COLUMNS = [
    (["a", "", None, 'b,"\r\n'], "string", None, 'a|""||"b,""\r\n"', r'"a"|""|null|"b,\"\r\n"'),
    (["\r", " a "], "string", None, '"\r"| a ', r'"\r"|" a "'),
    ([True, False], "bool", None, "true|false", "true|false"),
    ([2**63 - 1, -(2**63)], "int64", None, *[f"{2**63 - 1}|{-(2**63)}"] * 2),
    ([1, BIG], "decimal128(38, 0)", None, f"1|{BIG}", f'"1"|"{BIG}"'),
    ([1, 10**38], "string", ["1", str(10**38)], f"1|{10**38}", f'"1"|"{10**38}"'),
    ([1, 0.1, 1e-7, -math.inf], "double", None, *["1.0|0.1|1e-07|-Infinity"] * 2),
    ([2**53 + 1, 0.5], "string", [str(2**53 + 1), "0.5"], *[f"{2**53 + 1}|0.5"] * 2),
    (
        [Decimal("2.50"), 7, Decimal("-1E-30"), Decimal("1E+3")],
        "decimal128(38, 30)",
        None,
        "2.50|7|-1E-30|1E+3",
        '"2.50"|"7"|"-1E-30"|"1E+3"',
    ),
    ([Decimal("NaN"), Decimal(1)], "string", ["NaN", "1"], "NaN|1", '"NaN"|"1"'),
    ([Decimal("0E+50")], "string", ["0E+50"], "0E+50", '"0E+50"'),
    ([json.loads(DEEP)], "string", [DEEP], DEEP, DEEP),
    ([b"\xff\0", b""], "binary", None, '/wA=|""', '"/wA="|""'),
    ([date.min, None], "date32[day]", None, "0001-01-01|", '"0001-01-01"|null'),
    ([datetime.max], "timestamp[us]", None, *'{0} "{0}"'.format(datetime.max.isoformat()).split()),
    ([LISBON], "timestamp[us, tz=UTC]", None, LISBON.isoformat(), f'"{LISBON.isoformat()}"'),
    ([time(9, 30)], "string", ["09:30:00"], "09:30:00", '"09:30:00"'),
    ([timedelta(seconds=61)], "string", ["0:01:01"], "0:01:01", '"0:01:01"'),
    ([UUID(int=1)], "string", [str(UUID(int=1))], str(UUID(int=1)), f'"{UUID(int=1)}"'),
    ([Side.DEBIT], "string", ["debit"], "debit", '"debit"'),
    ([1, "1", True, None], "string", ["1", '"1"', "true", None], "1|1|true|", '1|"1"|true|null'),
    ([None], "string", None, "", "null"),
    ([[], (1,), {2}], "list<element: int64>", [[], [1], [2]], "[]|[1]|[2]", "[]|[1]|[2]"),
    (
        [{"a": 1}, {"b": None}],
        "map<string, int64 ('value')>",
        [[("a", 1)], [("b", None)]],
        '"{""a"": 1}"|"{""b"": null}"',
        '{"a": 1}|{"b": null}',
    ),
    (
        [None, {"a": None}],
        "struct<a: string>",
        None,
        '|"{""a"": null}"',
        'null|{"a": null}',
    ),
]


@pytest.mark.parametrize(("values", "parquet_type", "back", "as_csv", "as_json"), COLUMNS)
def test_each_type_is_written_without_loss(values, parquet_type, back, as_csv, as_json):
    rows = [("k", value) for value in values]
    for size in (1, 1000):  # A lone value has a typed column, and mixed ones are packed.
        table = read_parquet(*write("parquet", rows, size=size))
        assert str(table.schema.field("value").type) == parquet_type
        assert table["value"].to_pylist() == (back or values)
        expected = "key,value\n" + "".join(f"k,{cell}\n" for cell in as_csv.split("|"))
        assert write("csv", rows, size=size) == [expected.encode()]
        expected = "".join(f'{{"key":"k","value":{cell}}}\n' for cell in as_json.split("|"))
        assert write("jsonl", rows, size=size) == [expected.encode()]


def test_nan_is_not_none():
    rows = [(1, math.nan), (2, None)]
    for size in (1, 2):
        nan, none = read_parquet(*write("parquet", rows, size=size))["value"].to_pylist()
        assert math.isnan(nan) and none is None
        assert write("csv", rows, size=size) == [b"key,value\n1,NaN\n2,\n"]
        assert b'"value":NaN}' in write("jsonl", rows, size=size)[0]


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ([("a", Visit(3, date(2026, 1, 2)))], "key,pages,began\na,3,2026-01-02\n"),
        ([(("a", 1), Point(1.5, 2.0))], "key_0,key_1,x,y\na,1,1.5,2.0\n"),
        ([(None, {"a": 1, "b": 2}), (None, {"b": 4, "a": 3})], "a,b\n1,2\n3,4\n"),
        ([(None, {"a": None})], "key,a\n,\n"),
        ([("k", {"KEY": 1, "b": 2})], "key,value_KEY,value_b\nk,1,2\n"),
        ([("k", {"id": 1, "ID": 2})], 'key,value\nk,"{""id"": 1, ""ID"": 2}"\n'),
        ([("k", {"a,b": 1, "^c$": 2, "*": 3})], 'key,"a,b",^c$,*\nk,1,2,3\n'),
        ([("k", {1: 2})], 'key,value\nk,"{""1"": 2}"\n'),
        ([], "key,value\n"),
    ],
)
def test_tuples_and_records_become_columns(rows, text):
    assert write("csv", rows) == [text.encode()]
    names = next(csv.reader([text.partition("\n")[0]]))
    assert read_parquet(*write("parquet", rows)).column_names == names
    lines = write("jsonl", rows)[0].splitlines()
    assert [list(json.loads(line)) for line in lines] == [names] * len(rows)


def test_all_parts_have_the_same_columns():
    parts = [], [("a", {"n": 1, "note": None})], [("b", {"note": "x", "n": Decimal("0.25")})]
    assert write("csv", *parts) == [
        b"key,n,note\n" + row for row in (b"", b"a,1,\n", b"b,0.25,x\n")
    ]
    schemas = {read_parquet(part).schema for part in write("parquet", *parts)}
    assert [list(map(str, s.types)) for s in schemas] == [["string", "decimal128(38, 2)", "string"]]


def test_a_job_can_name_the_columns():
    names = ["word", "page", "times"]
    assert write("csv", [("a", (1, 2))], names=names) == [b"word,page,times\na,1,2\n"]
    assert write("csv", [], names=names) == [b"word,page,times\n"]
    assert read_parquet(*write("parquet", [], names=names)).column_names == names
    with pytest.raises(PairError, match=r"has 3 names, but .* 2 columns: key, value"):
        write("csv", [("a", 1)], names=names)


@pytest.mark.parametrize("names", ["ab", ["id", "ID"], ["a", ""], ["a", 1]])
def test_names_that_readers_would_confuse_are_refused(names):
    with pytest.raises(UsageError, match="columns="):
        Job(print, columns=names)


def test_parquet_is_written_a_row_group_at_a_time(monkeypatch):
    monkeypatch.setattr(parquet, "_ROW_GROUP_WEIGHT", 16_000)
    rows, out, sizes = [(n, n) for n in range(3000)], io.BytesIO(), []

    def watched():
        for frame in frames_of(rows):
            sizes.append(out.tell())
            yield frame

    shape = read_shape(io.BytesIO(written(writer_for("parquet"), frames_of(rows))))
    parquet.write_parquet(Table(shape), watched(), out)
    assert sizes[0] < sizes[1] < sizes[2]
    assert read_parquet(out.getvalue())["key"].to_pylist() == list(range(3000))


@pytest.mark.parametrize("format", TABLE_FORMATS)
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("\ud800", "lone surrogate"),
        (["\ud800"], "lone surrogate"),
        ({date.min: 1, "0001-01-01": 2}, "the same key in JSON"),
        ({1: 1, "1": 2}, "the same key in JSON"),
    ],
)
def test_what_cannot_be_written_is_refused(format, value, cause):
    with pytest.raises(PairError, match=cause):
        write(format, [("k", value)])


SCALARS = [
    st.none(),
    st.booleans(),
    st.integers(-9, 9),
    st.integers(-(2**130), 2**130),
    st.floats(allow_nan=False),
    st.decimals(places=2, min_value=-999, max_value=999),
    st.decimals(allow_nan=False),
    st.text(max_size=3),
    st.binary(max_size=3),
    st.dates(),
    st.datetimes(timezones=st.sampled_from([None, UTC])),
]


@st.composite
def similar_values(draw):
    """Values of two or three types, since anything more is always just mixed."""
    scalar = st.one_of(draw(st.lists(st.sampled_from(SCALARS), min_size=1, max_size=2)))
    holders = [
        scalar,
        st.tuples(scalar, scalar),
        st.lists(scalar, max_size=2),
        st.fixed_dictionaries({"a": scalar, "b": st.tuples(scalar)}),
        st.dictionaries(st.sampled_from("ab"), scalar),
    ]
    holder = st.one_of(draw(st.lists(st.sampled_from(holders), min_size=1, max_size=2)))
    return draw(st.lists(holder, min_size=2, max_size=4))


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(similar_values())
def test_the_bytes_do_not_depend_on_the_batches(values):
    rows = list(enumerate(values))
    for format in TABLE_FORMATS:
        assert write(format, rows, size=1) == write(format, rows)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(similar_values())
def test_a_column_is_spelled_as_its_items_are(values):
    for some in values, values[:1]:
        assert spell_all(to_column(some)).to_list() == list(map(spell, some))
        assert all_as_json(to_column(some)).to_list() == list(map(as_json, some))


def test_json_is_spelled_as_python_spells_it():
    text = "".join(map(chr, range(300))) + "\u2028😀"
    row = (text, -1, 1e-7, math.nan, True, None, ((),), {None: [Point(1, 2)], 1.5: {}, "a": 1})
    assert as_json(row) == json.dumps(row, ensure_ascii=False)
    assert all_as_json(to_column([row])).item() == as_json(row)


def test_floats_are_spelled_as_python_prints_them():
    bits = pl.int_range(20_000, eager=True).hash().to_list()
    numbers = [struct.unpack("d", n.to_bytes(8))[0] for n in bits]
    numbers += [(n / 2**64 - 0.5) * 10.0 ** (n % 26 - 7) for n in bits]
    numbers += [0.0, -0.0, 1e-4, 1e15, 1e16, 0.1 + 0.2, math.inf, math.nan]
    numbers += [2.0**49 + n / 8 for n in range(64)]  # Two shortest spellings are equally near.
    assert spell_all(pl.Series(numbers)).to_list() == list(map(repr, numbers))


def test_text_holds_integers_of_any_size():
    digits = "1" + "0" * 5000
    assert (spell(10**5000), spell([10**5000])) == (digits, f"[{digits}]")


@pytest.mark.parametrize(
    ("format", "pair", "cause"),
    [
        ("text", ("a\tb", 1), "a tab or line break in a key .* --output-format jsonl"),
        ("text", (1, "a\rb"), "a line break in a value"),
        ("lines", ("a\nb", None), "a line break in a key"),
        ("lines", ("a", 1), "every value must be None"),
    ],
)
def test_an_ambiguous_line_is_refused(format, pair, cause):
    with pytest.raises(PairError, match=cause):
        written(writer_for(format), frames_of([pair]))
