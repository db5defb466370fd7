import gzip
from itertools import batched

import polars as pl
import pytest

from chrysaor.errors import InputError
from chrysaor.formats import Reader
from tests.formats.reading import items, positions, read, read_every_way

FASTQ = b"\xef\xbb\xbf@r1\r\nACGT\r\n+\r\n@III\r\n@r2\nGG\n+\n@@\n"


def fastq(lines):
    for name, bases, _, _ in batched(lines, 4, strict=True):
        yield {"name": name[1:-1], "bases": bases[:-1]}


@pytest.mark.parametrize(("name", "data"), [("in.fq", FASTQ), ("in.fq.gz", gzip.compress(FASTQ))])
def test_every_record_comes_once(name, data):
    reads = [{"name": "r1", "bases": "ACGT"}, {"name": "r2", "bases": "GG"}]
    assert read_every_way(Reader(fastq), data, name) == reads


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
        ["\u2028", "\ud800"],
    ],
)
def test_no_value_is_coerced_in_a_frame(values):
    rows = [{"k": value} for value in values]
    assert repr(read(Reader(lambda _: rows), b"", method="frames")) == repr(rows)


def test_frames_have_every_key():
    rows = [{"a": 1}, {"b": {"c": "x"}, "a": 1.5}]
    [batch] = items(Reader(lambda _: rows), b"", method="frames")
    assert batch.rows.schema == {"a": pl.Float64, "b": pl.Struct({"c": pl.String})}
    assert batch.rows.rows() == [(1, None), (1.5, {"c": "x"})]


def test_binary_streams_are_untouched():
    data = b"\xff\xfe\r\n\0"
    assert read_every_way(Reader(lambda stream: [stream.read()], binary=True), data) == [data]


def test_large_files_come_in_numbered_batches():
    data = b"@r\n" + b"A" * 10_000 + b"\n+\n@\n"
    assert max(len(batch.rows) for batch in items(Reader(fastq), data * 200)) < 60
    assert positions(Reader(fastq), data * 200) == [f"record {n}" for n in range(1, 201)]


def test_the_readers_own_error_follows_its_records():
    def failing(lines):
        yield next(lines)
        b"\xff".decode()

    batches = items(Reader(failing), b"a\n")
    assert next(batches).rows == ["a\n"]
    with pytest.raises(UnicodeDecodeError):
        next(batches)


def test_unreadable_input_is_not_the_readers_error():
    with pytest.raises(InputError, match=r"^in, line 2: 0xe9 at byte 2 .*--encoding"):
        read(Reader(iter), b"a\n\xe9\n")
    assert read(Reader(iter, encoding="latin-1"), b"a\n\xe9\n") == ["a\n", "é\n"]
    with pytest.raises(InputError, match="cut short"):
        read(Reader(iter, binary=True), gzip.compress(FASTQ)[:-1], name="in.gz")
