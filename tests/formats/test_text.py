import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chrysaor.errors import InputError, UsageError
from chrysaor.formats import Csv, JsonLines, Parquet, Reader, Text, raw, resolve
from tests.formats.reading import cut, positions, read, read_every_way


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"aa\nbb\ncc", ["aa", "bb", "cc"]),
        (b"a\r\nb\r\nc\r\n", ["a", "b", "c"]),
        (b"a\rb\r\r\n\nc\r", ["a", "b", "", "", "c"]),
        (b"\xef\xbb\xbfa\na\n", ["a", "a"]),
        (b"a\n\xef\xbb\xbfb", ["a", "\ufeffb"]),
        (b"\xef\xbb\xbf", []),
        (b"\n", [""]),
        ("a\f\v\0\x85\u2028b\n".encode(), ["a\f\v\0\x85\u2028b"]),
        (b"x^2\nx^3\n", ["x^2", "x^3"]),  # Starts as zlib data does.
    ],
)
def test_lines(data, lines):
    assert read_every_way(Text(), data) == lines


@pytest.mark.parametrize(
    "format", [Text(), Csv(), JsonLines(fields={"k": str}), Parquet(), Reader(iter)]
)
@pytest.mark.parametrize("name", ["empty", "empty.gz"])
def test_an_empty_file_is_one_empty_piece(format, name):
    [piece] = cut(format, b"", name=name)
    assert [extent.size for extent in piece.extents] == [0]
    assert read_every_way(format, b"", name) == []


def test_an_undecodable_line_is_a_bad_record():
    data = b"ok\ncaf\xe9\nend"
    ok, bad, end = read_every_way(Text(), data)
    assert (ok, bad.position, end) == ("ok", "line 2", "end")
    assert "0xe9 at byte 6" in bad.cause and "--encoding" in bad.cause
    assert read_every_way(resolve("text", "latin-1"), data) == ["ok", "café", "end"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "shift_jis", "utf-8-sig"])
def test_other_encodings(encoding):
    data = "上\r\n表|\n".encode(encoding)  # In UTF-16, the first character holds a byte 0x0a.
    assert read_every_way(Text(encoding=encoding), data) == ["上", "表|"]


def test_damaged_utf16_spoils_one_line():
    data = "a\nb\ud800c\nd".encode("utf-16", "surrogatepass")
    a, bad, d = read_every_way(Text(encoding="utf-16"), data)
    assert (a, bad.position, d) == ("a", "line 2", "d")


@pytest.mark.parametrize(
    ("data", "encoding", "advice"),
    [
        ("a\n".encode("utf-16"), "utf-8", "--encoding utf-16"),
        ("a\n".encode("utf-8-sig"), "latin-1", "--encoding utf-8"),
        ("a\n".encode("utf-16-le"), "utf-16", "--encoding utf-16-le"),
        (b"\x1f\x8b\x08\0", "latin-1", r"must end in \.gz"),
    ],
)
def test_a_file_that_declares_something_else_is_refused(data, encoding, advice):
    with pytest.raises(InputError, match=f"^in, byte 0: .*{advice}"):
        cut(Text(encoding=encoding), data)


def test_positions():
    assert positions(Text(), b"a\r\nb\nc\rd\n", 4) == [
        "line 1",
        "line 2",
        "the line at byte 5",
        "the line at byte 7",
    ]
    assert positions(Text(), b"a\r\nb\nc\r" * 100_000)[-1] == "line 300000"


@pytest.mark.parametrize("method", ["records", "frames"])
def test_a_long_line_is_read_whole(method):
    long = "x" * 20_000_000
    assert read(Text(), f"a\n{long}\nb".encode(), 10**6, method=method) == ["a", long, "b"]


@pytest.mark.parametrize("split_size", [1, 2**30])
def test_a_line_past_the_limit_is_refused(monkeypatch, split_size):
    monkeypatch.setattr(raw, "MAX_RECORD_SIZE", 2**20)
    assert len(read(Text(), b"a\n" + b"x" * 2**20 + b"\r\nb", split_size)) == 3
    with pytest.raises(InputError, match=r"^in, byte 2: .* limit of 1 MiB"):
        read(Text(), b"a\n" + b"x" * (2**20 + 1) + b"\nb", split_size)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"\r", b"\n", b"a", b"\xff"])).map(b"".join), st.integers(1, 5))
def test_raw_lines_keep_their_bytes(data, size):
    pieces = raw.cut_lines("in", io.BytesIO(data), size)
    by_cutting = [data[it.extents[0].start :][: it.size] for it in pieces]
    by_reading = raw.whole_lines("in", raw.chunks("in", io.BytesIO(data), size))
    for parts in by_cutting, by_reading:
        assert [line for part in parts for line in part.splitlines(True)] == data.splitlines(True)


def test_resolve():
    assert resolve("jsonl") == JsonLines()
    assert resolve("parquet", "latin-1") == Parquet()
    assert resolve(Csv(delimiter=";"), "UTF16") == Csv(delimiter=";", encoding="utf-16")
    with pytest.raises(UsageError, match="'text', 'csv', 'jsonl', 'parquet'"):
        resolve("xml")
    for encoding in "klingon", "hex", "idna", "undefined":
        with pytest.raises(UsageError, match="unknown encoding"):
            resolve("text", encoding)


def test_cutting_text_imports_no_large_library():
    script = """
import io, sys
from chrysaor.formats import resolve
for name in "text", "csv", "jsonl":
    list(resolve(name).cut("in", io.BytesIO(b"a,b\\n1,2\\n"), 1))
assert not {"polars", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
