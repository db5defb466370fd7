"""The Python half of a jar job, without Java."""

import io
import struct
from argparse import ArgumentParser

import pytest

from chrysaor.errors import InputError, JobError, UsageError
from chrysaor.hadoop.jar import bundles
from chrysaor.hadoop.jar.driver import run_jar
from chrysaor.hadoop.jar.jvm import failure_in
from chrysaor.hadoop.jar.markers import settle_marker
from chrysaor.hadoop.jar.records import Message, encode, messages
from chrysaor.hadoop.jar.settings import OWN_COUNTERS, counter_name, counter_parts
from chrysaor.hadoop.jar.splits import BLOCK_SIZE, REACH, JobSplit, Range, blocks_near, gather
from chrysaor.hadoop.jar.submission import Submission
from chrysaor.proxy.options import Options
from chrysaor.task.runtime import FaultError
from chrysaor.task.spec import Fault, Listed
from chrysaor.ui.commands.jar import parse

EMPTY_ZIP = b"PK\5\6" + bytes(18)


def message(*records):
    return next(messages(io.StringIO(encode(records))))


def test_messages_carry_any_text_and_a_cut_one_is_dropped():
    text = "a b+c%20\n\t数据"
    stream = encode([("set", text, ""), ("map", 3)]) + "map 4\n"
    assert list(messages(io.StringIO(stream))) == [[["set", text, ""], ["map", "3"]]]


@pytest.mark.parametrize(
    "words, drivers, options",
    [
        ("-t 2 j.jar Main -files x -f 3 -t", "Main -files x -f 3 -t", {"t": 2, "f": None}),
        ("--inject lie:a j.jar in --inject=flip:b out", "in out", {"inject": ["lie:a", "flip:b"]}),
        ("j.jar --in x --json - -h", "--in x - -h", {"json": True}),
        ("j.jar in -- --json -- x", "in --json -- x", {"json": False}),
    ],
)
def test_the_driver_gets_every_word_that_is_not_ours(words, drivers, options):
    parsed, jar, own = parse(ArgumentParser(allow_abbrev=False), words.split())
    assert (jar, own) == ("j.jar", drivers.split())
    assert {name: getattr(parsed, name) for name in options} == options


@pytest.mark.parametrize(
    "content, options, complaint",
    [
        (None, {}, "there is no such file"),
        (b"text", {}, "is not a jar"),
        (EMPTY_ZIP, {"overwrite": True}, "--overwrite does not apply"),
        (EMPTY_ZIP, {}, "needs the `hadoop` command"),
    ],
)
def test_refusals_before_the_driver_starts(tmp_path, monkeypatch, content, options, complaint):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("HADOOP_HOME", raising=False)
    if content:
        (tmp_path / "job.jar").write_bytes(content)
    with pytest.raises(UsageError, match=complaint):
        run_jar(tmp_path / "job.jar", [], Options(**options))


def submission(folder, *records, **properties):
    settings = (("set", name, value) for name, value in properties.items())
    return Submission(message(("job", "job_0_0001", folder), *settings, *records))


OUTPUT = ("output", "file/-/out", "file:/out")


@pytest.mark.parametrize(
    "records, properties, complaint",
    [
        ([], {"mapred.output.format.class": "HBaseOutput"}, "HBaseOutput does not write to an"),
        ([OUTPUT], {"mapreduce.job.encrypted-intermediate-data": "true"}, "data is not supported"),
        ([OUTPUT], {"mapreduce.job.reduces": 100_001}, "from 0 to 100,000 reduce tasks"),
    ],
)
def test_refused_jobs(tmp_path, records, properties, complaint):
    with pytest.raises(UsageError, match=complaint):
        submission(tmp_path, *records, **properties).check()


def test_a_job_is_the_same_program_wherever_it_was_staged(tmp_path):
    """Or a run could not be resumed."""

    def program(name, cached=b"side"):
        folder = tmp_path / name
        folder.mkdir()
        for file, content in (("job.jar", EMPTY_ZIP), ("job.split", b""), ("side", cached)):
            (folder / file).write_bytes(content)
        place = f"file/-{folder}/side"
        records = ("ship", place, folder / "side", 0, 4), ("link", "s", place, "file", "false")
        properties = {
            "mapreduce.job.cache.files": f"file:{folder}/side#s",
            "mapreduce.job.cache.files.timestamps": name,
        }
        job = submission(folder, OUTPUT, *records, **properties)
        return job.prepare(folder / "job.jar", folder / "job.jar", Options())[0].blob

    assert program("first") == program("second") != program("third", b"else")


def test_splits_share_a_task_up_to_its_size_and_generators_never_do():
    def tasks(*sizes):
        ranges = [[] if size is None else [Range("", "", 0, size)] for size in sizes]
        splits = [JobSplit(number, 0, own) for number, own in enumerate(ranges)]
        return [len(task) for task in gather(splits, 100)]

    assert tasks(500, 50, 50, 1) == [1, 2, 1]
    assert tasks(*[1] * 40) == [16, 16, 8]
    assert tasks(None, None) == [1, 1]
    assert tasks() == [0]


def test_a_task_gets_the_blocks_around_its_split_and_both_ends_of_the_file():
    reach = REACH // BLOCK_SIZE
    near = blocks_near(Range("", "", 100 * BLOCK_SIZE, BLOCK_SIZE - 1), 1000)
    assert near == {0, *range(100 - reach, 101 + reach), 999}
    assert blocks_near(Range("", "", 0, 0), 1) == {0}


def sequence_file(marker, record=b"record"):
    names = b"\x04Text" + b"\x8f\xc8" + b"L" * 200 + b"\1\0" + b"\x05Codec"
    return b"SEQ\6" + names + struct.pack(">I", 1) + b"\1k\1v" + marker + (record + marker) * 2


def avro_file(marker, record=b"record"):
    blocks = b"\2\x16avro.schema\x80\1" + b"s" * 64 + b"\1\x08\2k\2v\0"
    return b"Obj\1" + blocks + marker + (record + marker) * 2


@pytest.fixture
def settled(tmp_path):
    def settle(content):
        (path := tmp_path / "file").write_bytes(content)
        settle_marker(path)
        return path.read_bytes()

    return settle


MARKER = bytes(range(16))


@pytest.mark.parametrize("file", [sequence_file, avro_file])
def test_a_marker_follows_from_the_content(settled, file):
    result = settled(file(MARKER))
    assert result == settled(file(bytes(range(16, 32)))) == file(result[-16:])
    assert settled(file(MARKER, b"another"))[-16:] != result[-16:]


def test_what_only_begins_like_a_file_with_a_marker_is_left_alone(settled):
    for content in (
        b"",
        b"SEQ\6 is how this line begins\n" * 9,
        sequence_file(MARKER)[:225],
        b"Obj\1\0" + MARKER * 2,
        b"Obj\1" + b"\xff" * 40,
        b"Obj\1 and \x16avro.schema are how an Avro file begins\n",
        avro_file(MARKER) + b"and a trailer of the job's own",
    ):
        assert settled(content) == content


@pytest.mark.parametrize("name", ["../up", "/root", "a//b", "", "a\0", "taken", "taken/below"])
def test_a_listed_name_cannot_leave_the_output_or_replace_a_file(tmp_path, name):
    listing = [Listed("taken", 1, ""), Listed(name, 1, "")]
    with pytest.raises(JobError):
        bundles.unpack(io.BytesIO(b"12"), listing, tmp_path / "out")
    assert [(p.name, p.read_text()) for p in tmp_path.rglob("*") if p.is_file()] == [("taken", "1")]


@pytest.mark.parametrize("group, name", [(OWN_COUNTERS, "MAP_INPUT_RECORDS"), ("a:%3A", "b:c")])
def test_counters_come_back_under_their_own_names(group, name):
    assert counter_parts(counter_name(group, name)) == (group, name)


def test_only_the_jobs_own_errors_are_votes():
    def failure(*causes):
        return failure_in(Message([["trace", "..."], *(["cause", *cause] for cause in causes)]))

    wrapper = ("java.lang.RuntimeException", "a message that names a cloud", "Job.java:9")
    own = failure(wrapper, ("java.io.EOFException java.io.IOException", "", ""))
    assert isinstance(own, FaultError)
    assert own.fault == Fault("job", "java.io.EOFException", "Job.java:9")
    static = ("java.lang.ExceptionInInitializerError java.lang.LinkageError", "", "")
    assert isinstance(failure(static, wrapper), FaultError)
    for classes in ("java.lang.OutOfMemoryError", "java.lang.VerifyError java.lang.LinkageError"):
        assert type(failure(wrapper, (classes, "", "Job.java:9"))) is OSError
    assert type(failure(("chrysaor.TaskRunner$Unsupported", "too far", ""))) is InputError
