"""Small inputs of the kinds that MapReduce systems get wrong, run as whole jobs."""

import bz2
import gzip
import lzma
from compression import zstd
from decimal import Decimal
from itertools import batched
from pathlib import Path

import polars as pl
import pytest

from chrysaor import Job, Reader, agg, batch, source
from chrysaor.errors import InputError, UsageError
from tests.harness import parts
from tests.jobs.generated import listing
from tests.task.specimens import NAN

BOM = b"\xef\xbb\xbf"


def fastq(lines):
    return (bases.strip() for _, bases, _, _ in batched(lines, 4, strict=True))


def joined(compress):
    return compress(b"a\nb\n") + compress(b"c\n")


READINGS = {
    "no last line end": ("text", {"in": b"aa\nbb\ncc"}, ["aa", "bb", "cc"]),
    "CRLF": ("text", {"in": b"a\r\nb\r\nc\r\n"}, ["a", "b", "c"]),
    "a mark in each file": ("text", {"1": BOM + b"a\na\n", "2": BOM + b"a\na\n"}, ["a"] * 4),
    "gzip": ("text", {"in.gz": joined(gzip.compress)}, ["a", "b", "c"]),
    "bz2": ("text", {"in.bz2": joined(bz2.compress)}, ["a", "b", "c"]),
    "xz": ("text", {"in.xz": joined(lzma.compress)}, ["a", "b", "c"]),
    "zstd": ("text", {"in.zst": joined(zstd.compress)}, ["a", "b", "c"]),
    "quoted line breaks": (
        "csv",
        {"in": b'k,v\n1,"\n2,b\n\n"\n3,c\n'},
        [{"k": "1", "v": "\n2,b\n\n"}, {"k": "3", "v": "c"}],
    ),
    "a header in each file": (
        "csv",
        {"1": b"k,v\na,1\n", "2": b"v,k\n2,a\n"},
        [{"k": "a", "v": "1"}, {"k": "a", "v": "2"}],
    ),
    "FASTQ": (Reader(fastq), {"in": b"@1\nAC\n+\n@I\n@2\nGT\n+\n@@\n"}, ["AC", "GT"]),
    "empty files": ("csv", {"1": b"", "2": b""}, []),
}


@pytest.mark.parametrize("reducers", [1, 3])
@pytest.mark.parametrize(("format", "files", "records"), READINGS.values(), ids=READINGS)
def test_each_record_comes_once_and_in_order(write, format, files, records, reducers):
    job = Job(lambda record: [("all", record)], reducer=agg.identity, format=format)
    inputs = [write(name, data) for name, data in files.items()]
    size = max(map(len, files.values()))
    for split_size in range(1, size + 2) if size < 20 else (1, size):  # Those others stay whole.
        result = job.run_here(inputs, split_size=split_size, reducers=reducers)
        assert [record for _, record in result] == records


def test_text_that_is_not_utf8_is_refused_until_its_encoding_is_named(write):
    job = Job(lambda line: [(line, source())])
    with pytest.raises(InputError, match=r"in, line 2: 0xe9 at byte 6 .*--encoding"):
        job.run_here(write("in", b"ok\ncaf\xe9\n"))
    assert dict(job.run_here("in", encoding="latin-1")) == {"ok": "in", "café": "in"}


def test_a_truncated_file_fails_even_a_job_that_skips_bad_records(write):
    write("in.gz", joined(gzip.compress)[:-3])
    with pytest.raises(InputError, match="cut short"):
        Job(lambda line: [(line, 1)]).run_here("in.gz", skip_bad_records=9)


def test_a_long_line_passes_through_the_shuffle(write):
    job = Job(lambda line: [(line, line)], reducer=lambda key, values: [(len(key), len(*values))])
    write("in", "a\n" + "x" * 20_000_000 + "\nbb")
    assert dict(job.run_here("in", split_size="1MB")) == {1: 1, 2: 2, 20_000_000: 20_000_000}


@pytest.mark.parametrize("reducers", [1, 3])
@pytest.mark.parametrize("split_size", [1, 100])
@pytest.mark.parametrize("combines", [False, True])
@pytest.mark.parametrize(
    ("keys", "counts"),
    [
        ([-0.0, NAN, 0.0, float("-nan")], {"-0.0": 2, "nan": 2}),
        ([(1, 0.0), (1, NAN), (1, -0.0), (1, float("nan"))], {"(1, 0.0)": 2, "(1, nan)": 2}),
        ([1.0, 1, True, Decimal("1.00"), "1"], {"1.0": 4, "'1'": 1}),
        ([2**53, 2**53 + 1, 2.0**53], {"9007199254740992": 2, "9007199254740993": 1}),
    ],
)
def test_keys_group_as_in_a_dict(write, keys, counts, combines, split_size, reducers):
    def total(key, values):
        yield key, sum(values)

    job = Job(lambda n: [(keys[int(n)], 1)], combiner=total if combines else None, reducer=total)
    write("in", "\n".join(map(str, range(len(keys)))))
    result = job.run_here("in", split_size=split_size, reducers=reducers)
    assert {repr(key): count for key, count in result} == counts


@pytest.mark.parametrize(("sort", "expected"), [(False, [10, 9, -0.0]), (True, [-0.0, 9, 10])])
def test_values_come_in_input_order_unless_they_are_sorted(write, sort, expected):
    job = Job(lambda line: [("k", int(line) or -0.0)], reducer=listing, sort_values=sort)
    assert repr(dict(job.run_here(write("in", "10\n9\n0"), split_size=1))["k"]) == repr(expected)


def test_nothing_is_lost_to_a_missing_input_or_an_existing_output(write):
    seen = []
    job = Job(lambda line: seen.append(line) or [(line, 1 / int(line))])
    job.run_here(write("in", "1"), "out")
    with pytest.raises(InputError, match="matches no file"):
        job.run_here("*.txt", "other")
    with pytest.raises(UsageError, match="--overwrite"):
        job.run_here("in", "out")
    assert seen == ["1"]
    with pytest.raises(ZeroDivisionError):
        job.run_here(write("in", "2\n0"), "out", overwrite=True, split_size=1)
    assert parts("out") == {"part-00000": b"1\t1.0\n"}
    assert not Path("other").exists()


def test_replicas_agree_on_the_float_sums_of_a_lazy_frame(write):
    @batch
    def totals(_):
        n = pl.int_range(300_000)
        floats = pl.select(key=n.hash() % 50_000, value=n.sin() * 10.0 ** (n % 9)).lazy()
        return floats.group_by("key", maintain_order=True).sum().collect()

    assert Job(totals).run(write("in", "x"), quiet=True).report.executions == 2
