import json
from decimal import Decimal

import polars as pl
import pytest

from chrysaor.errors import UsageError
from chrysaor.formats import JsonLines
from tests.formats.reading import items, positions, read, read_every_way


def lines_of(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def test_a_file_as_people_save_it():
    data = b'\xef\xbb\xbf{"k": 1}\r\n\r\n  \r\n {"k": 2} '
    assert read_every_way(JsonLines(), data) == [{"k": 1}, {"k": 2}]
    assert positions(JsonLines(), data) == ["line 1", "line 4"]
    for encoding in "utf-16", "latin-1":
        assert read_every_way(JsonLines(encoding=encoding), '"é"'.encode(encoding)) == ["é"]


@pytest.mark.parametrize(
    "values",
    [
        [2**53, 2**53 + 1, -(2**63), 2**64, None],
        [10**50, 1],
        [2**53 + 1, 0.5],
        [1, "1", True, [1], {}],
        [[1, 2], [], None, [None], [2**70]],
        [[1, "a"], [[]]],
        [{"a": {"b": [0.1]}}, {"a": None}, None],
        ["\u2028", "\r\n"],
    ],
)
def test_values_are_exact_in_records_and_frames(values):
    rows = [{"k": value} for value in values]
    assert read_every_way(JsonLines(), lines_of(rows)) == rows
    assert repr(read(JsonLines(), lines_of(rows), method="frames")) == repr(rows)


def test_frames_have_every_key():
    nested = [{"a": {"b": [1, 0.5]}}]
    assert read_every_way(JsonLines(), lines_of(nested)) == nested
    [batch] = items(JsonLines(), b'{"a":1}\n{"b":{"c":"x"},"a":1.5}\n', method="frames")
    assert batch.rows.schema == {"a": pl.Float64, "b": pl.Struct({"c": pl.String})}
    assert batch.rows.rows() == [(1, None), (1.5, {"c": "x"})]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"k": 1', "not one valid JSON value"),
        (b"1 2", "not one valid JSON value"),
        (b"NaN", "not one valid JSON value"),
        (b"1e999", "number is too large"),
        (b'"\xe9"', "0xe9 at byte 3"),
        (b"[" * 101 + b"]" * 101, "limit of 100 levels"),
    ],
)
def test_bad_lines(line, cause):
    first, bad, last = read_every_way(JsonLines(), b"1\n" + line + b"\n3\n")
    assert (first, bad.position, last) == (1, "line 2", 3)
    assert cause in bad.cause


def test_nesting():
    deep = json.loads("[" * 100 + "]" * 100)
    for values in [deep], [[[]] * 200], ['"' + "[" * 200]:
        for method in "records", "frames":
            assert read(JsonLines(), lines_of(values), method=method) == values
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
