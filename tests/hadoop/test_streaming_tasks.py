"""What Streaming's tasks do with lines, programs and archives."""

import bz2
import gzip
import random
import tarfile
import zipfile
import zlib
from compression import zstd
from pathlib import Path

import polars as pl
import pytest

from chrysaor.errors import InputError, UsageError
from chrysaor.hadoop import archives
from chrysaor.hadoop.streaming import programs, records
from chrysaor.hadoop.streaming.hashing import hash_lines
from chrysaor.proxy.options import MIN_MEMORY
from chrysaor.task import pairs
from chrysaor.task.runtime import FaultError
from tests.hadoop.streaming_here import parse, run, stream


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").write_text("a\t1\n")


def only(line, **options):
    [part] = stream(f"-input in {line}", **options).values()
    return part


def script(text):
    Path("script").write_text(text)
    return "-file script -mapper script"


def test_the_hash_in_bulk_is_the_hash_byte_by_byte():
    generator = random.Random(0)
    sizes = [0, 1, 2, 65_530, 0, 200_000, *(generator.randrange(40) for _ in range(4000))]
    keys = [generator.randbytes(size).replace(b"\n", b" ") for size in sizes]

    def slowly(key):
        found = 1
        for byte in memoryview(key).cast("b"):
            found = (31 * found + byte) % 2**32
        return found

    assert hash_lines(b"\n".join([*keys, b""]), pl.Int8, 1).to_list() == list(map(slowly, keys))


@pytest.mark.parametrize("start", [b"x^", b"\x1f\x8b\x08", b"\xef\xbb\xbf", b"\n\n", b'"', b"\0"])
def test_no_first_bytes_mean_anything(start):
    block = start + b"rest\n\n"
    assert records.to_bytes(records.to_lines(block)) == block


@pytest.mark.parametrize("combiner", ["", "-combiner cat"])
def test_values_keep_their_order_through_spills_and_merges(monkeypatch, combiner):
    monkeypatch.setattr(pairs, "RUN_WEIGHT", 20_000)
    monkeypatch.setattr(pairs, "BLOCK_WEIGHT", 3000)
    monkeypatch.setattr(records, "BLOCK_WEIGHT", 3000)
    monkeypatch.setattr(programs, "_BLOCK_SIZE", 5000)
    generator = random.Random(0)
    # Stretches in which keys repeat, and stretches in which they hardly do.
    rows = [(generator.randrange(-9, 9 if n // 2000 % 2 else 9000), n) for n in range(8000)]
    Path("in").write_text("".join(f"{key}\t{n}\n" for key, n in rows))
    part = only(
        "-D mapred.output.key.comparator.class=KeyFieldBasedComparator "
        f"-D mapred.text.key.comparator.options=-nr -mapper cat {combiner} -reducer cat",
        split_size=30_000,
        memory=MIN_MEMORY,
    )
    rows.sort(key=lambda row: -row[0])
    assert part.decode() == "".join(f"{key}\t{n}\n" for key, n in rows)


def test_a_long_key_with_many_values_is_unbundled_a_block_at_a_time():
    bundles = pairs.pairs(
        pl.Series([f"{n:01000}" for n in range(50)]), pl.Series(["\n" * 999] * 50)
    )
    frames = list(records.unbundle([bundles]))
    assert sum(map(len, frames)) == 50_000
    assert max(map(pairs.weigh, frames)) < 2 * pairs.BLOCK_WEIGHT


def test_a_mapper_may_stop_reading_but_damaged_input_still_shows():
    text = b"".join(b"%d\n" % n for n in range(200_000))
    Path("in").write_bytes(text)
    assert only("-mapper 'head -1'", split_size=10**7) == b"0\t\n"
    Path("in.gz").write_bytes(gzip.compress(text, 1)[:-9])
    with pytest.raises(InputError, match=r"in\.gz: the file is cut short"):
        stream("-input in.gz -mapper 'head -1'")


@pytest.mark.parametrize(
    ("codec", "suffix", "decompress"),
    [
        ("DefaultCodec", "deflate", zlib.decompress),
        ("GzipCodec", "gz", gzip.decompress),
        ("BZip2Codec", "bz2", bz2.decompress),
        ("ZStandardCodec", "zst", zstd.decompress),
    ],
)
def test_compressed_parts_can_be_read_again(codec, suffix, decompress):
    parts = stream(
        "-D mapred.output.compress=true -input in -mapper cat -numReduceTasks 2 "
        f"-D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}"
    )
    assert {name: decompress(data) for name, data in parts.items()} == {
        f"part-00000.{suffix}": b"a\t1\n",
        f"part-00001.{suffix}": b"",
    }
    Path(f"both.{suffix}").write_bytes(b"".join(parts.values()) * 2)
    assert stream(f"-input both.{suffix} -mapper cat") == {"part-00000": b"a\t1\n" * 2}


def test_input_that_cannot_be_decompressed_is_refused():
    Path("in.snappy").write_bytes(b"\0\0\0\1")
    Path("in.deflate").write_bytes(zlib.compress(b"a\n" * 100)[:-2])
    for name, cause in (("in.snappy", "not supported"), ("in.deflate", "cut short")):
        with pytest.raises(InputError, match=cause):
            stream(f"-input {name} -mapper cat")


def test_counters_are_added_up_and_the_rest_is_log(capsys):
    said = ["counter:g,a,2", "counter:g,a,2", "counter: g,b b,-1 ", "counter:g,bad", "status:done"]
    mapper = script(
        "".join(f"echo 'me:{line}' >&2\n" for line in said) + "printf me:counter:g,a,1 >&2"
    )
    _, counters = run(*parse(f"-input in {mapper} -D stream.stderr.reporter.prefix=me:"))
    assert counters == {"g:a": 5, "g:b b": -1}
    assert capsys.readouterr().err == "me:counter:g,bad\nstatus: done\n"


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("seq 100000 >&2; exit 255", FaultError, "99999\n100000\n$"),
        ("kill -9 $$", ChildProcessError, "ended by a signal: Killed"),
        ("sh -c 'kill -SEGV $$'; exit $?", ChildProcessError, "signal: Segmentation fault"),
        ("no-such-program", ChildProcessError, "(?s)could not run.*no-such-program"),
        ("#!/no/such/python\n", OSError, "cannot start"),
    ],
)
def test_only_an_exit_that_the_program_chose_is_a_vote(text, error, message):
    with pytest.raises(error, match=message):
        only(script(text))


def test_an_exit_status_can_be_ignored_but_a_signal_cannot():
    lenient = "-D stream.non.zero.exit.is.failure=false"
    assert only(f"{script('cat; exit 1')} {lenient}") == b"a\t1\n"
    with pytest.raises(ChildProcessError):
        only(f"{script('cat; kill $$')} {lenient}")


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("seq -f reporter:counter:g,%g,1 1001 >&2", "more than 1000 counters"),
        ("echo LongValueSum", "a key that is not TYPE:name"),
        ("echo Sum:a", "a key that is not TYPE:name"),
        (r"printf 'LongValueSum:a\t1.5'", "a value that is not a 64-bit integer"),
        (r"printf 'DoubleValueSum:a\tx'", "a value that is not a number"),
    ],
)
def test_bad_output_is_the_jobs_fault(text, what):
    with pytest.raises(FaultError) as caught:
        only(f"{script(text)} -reducer aggregate")
    assert caught.value.fault.what == what


def test_a_zip_keeps_its_programs_executable_and_a_folder_is_shipped_whole():
    with zipfile.ZipFile("a.zip", "w") as archive:
        member = zipfile.ZipInfo("bin/map")
        member.external_attr = 0o755 << 16
        archive.writestr(member, "cat side/deep/word")
    Path("lists/deep").mkdir(parents=True)
    Path("lists/deep/word").write_text("shipped")
    assert only("-archives a.zip -files lists#side -mapper a.zip/bin/map") == b"shipped\t\n"


def test_an_archive_cannot_reach_outside_its_folder_or_fill_a_disk(monkeypatch):
    def refused(name, message):
        with pytest.raises(UsageError, match=message):
            parse(f"-input in -mapper cat -archives {name}")

    for name, kind, target in (("../x", tarfile.REGTYPE, ""), ("x", tarfile.SYMTYPE, "../in")):
        with tarfile.open("a.tar", "w") as tar:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            tar.addfile(member)
        refused("a.tar", "outside")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../x", "")
    refused("a.zip", "outside")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("x", "x" * 101)
    monkeypatch.setattr(archives, "MAX_UNPACKED_SIZE", 100)
    refused("a.zip", "unpacks to more than")
    Path("a.tgz").write_text("no archive")
    refused("a.tgz", "cannot be unpacked")
    refused("in", "an archive's name ends in")
