import json
from decimal import Decimal

import polars as pl
import pytest

from chrysaor.errors import UsageError
from chrysaor.formats import JsonLines
from tests.formats.reading import items, positions, read, read_every_way


def lines_of(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def records_at_every_split(format, data):
    return read_every_way(format, data, methods=["records"])


def test_a_file_as_people_save_it():
    data = b'\xef\xbb\xbf{"k": 1}\r\n\r\n  \r\n {"k": 2} '
    assert records_at_every_split(JsonLines(), data) == [{"k": 1}, {"k": 2}]
    assert read_every_way(JsonLines(fields={"k": int}), data) == [{"k": 1}, {"k": 2}]
    assert positions(JsonLines(), data) == ["line 1", "line 4"]
    for encoding in "utf-16", "latin-1":
        assert read(JsonLines(encoding=encoding), '"é"'.encode(encoding)) == ["é"]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (int, [2**53, 2**53 + 1, -(2**63), 2**64, None, 10**50]),
        (float, [0.1, -0.0, 1e308, None]),
        (str, ["\u2028", "\r\n", "a:b"]),
        (list[int], [[1, 2], [], None, [2**70]]),
        (list, [[1, "a"], [[]], [None]]),
        (dict, [{"a": {"b": [0.1]}}, {"a": None}, {}, None]),
    ],
)
def test_values_are_exact_in_records_and_frames(kind, values):
    rows, format = [{"k": value} for value in values], JsonLines(fields={"k": kind})
    assert repr(records_at_every_split(JsonLines(), lines_of(rows))) == repr(rows)
    assert read_every_way(format, lines_of(rows)) == rows
    assert repr(read(format, lines_of(rows), method="frames")) == repr(rows)


def test_a_frames_columns_do_not_depend_on_the_split():
    data = b'{"a": 1}\n{"a": 1.5, "b": ["x"]}\n{"b": [], "c": {"d": 1}}\n{}\n'
    format = JsonLines(fields={"a": float, "b": list[str], "c": dict})
    schemas = [batch.rows.schema for batch in items(format, data, 1, method="frames")]
    assert schemas == [{"a": pl.Float64, "b": pl.List(pl.String), "c": pl.Object}] * 4
    with pytest.raises(UsageError, match=r"JsonLines\(fields="):
        read(JsonLines(), data, method="frames")


@pytest.mark.parametrize("fields", [None, {"k": int}])
@pytest.mark.parametrize(
    "line",
    [
        rb'{"k": 1, "k": 2}',
        rb'{"k": 1, "\u006b": 2}',
        rb'{"k": 1, "o": [{"k": 1, "k": 1}]}',
        rb'{"k": 1, "k": 2, "o": "\u003a"}',
    ],
)
def test_a_repeated_key_is_a_bad_record(line, fields):
    first, bad = read(JsonLines(fields=fields), b'{"k": 0, "o": {"k": "\\u003a:"}}\n' + line)
    assert (first["k"], bad.position) == (0, "line 2")
    assert "the key 'k' is repeated" in bad.cause


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"k": 1', "not one valid JSON value"),
        (b"1 2", "not one valid JSON value"),
        (b"NaN", "JSON has no NaN"),
        (b'{"k": "NaN",}', "a comma has nothing after it"),
        (b"# made today", "JSON has no comments"),
        (b"{'k': 1}", "double quotes"),
        (b'  {"k": 1},', "part of a JSON document"),
        (b"1e999", "number is too large"),
        (b'"\xe9"', "0xe9 at byte 3"),
        (b"[" * 101 + b"]" * 101, "limit of 100 levels"),
    ],
)
def test_bad_lines(line, cause):
    first, bad, last = records_at_every_split(JsonLines(), b"1\n" + line + b"\n3\n")
    assert (first, bad.position, last) == (1, "line 2", 3)
    assert cause in bad.cause


def test_nesting():
    deep = json.loads("[" * 100 + "]" * 100)
    for values in [deep], [[[]] * 200], ['"' + "[" * 200]:
        assert read(JsonLines(), lines_of(values)) == values
    [bad] = read(JsonLines(), b'{"a":' * 10**6)
    assert "limit of 100 levels" in bad.cause


def test_fields_fix_keys_and_types():
    format = JsonLines(fields={"sum": Decimal, "a b": str})
    data = b'{"sum": 12345678901234567.89, "x": 1}\n{"a b": 5}\n[]\n{"a b": "c"}\n'
    first, wrong_type, no_object, last = read_every_way(format, data)
    assert first == {"sum": Decimal("12345678901234567.89"), "a b": None}
    assert last == {"sum": None, "a b": "c"}
    assert "'a b' is not of type str" in wrong_type.cause
    assert "not a JSON object" in no_object.cause
    [batch] = items(format, b"{}", method="frames")
    assert batch.rows.dtypes == [pl.Decimal(38, 0), pl.String]
    with pytest.raises(UsageError, match="Decimal"):
        JsonLines(fields={"k": complex})
