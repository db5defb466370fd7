"""What Hadoop's command line means here, and what is refused before any cloud is started."""

import io
import shlex
from pathlib import Path

import pytest

from chrysaor.hadoop.streaming.input import full_name
from chrysaor.hadoop.streaming.steps import split_command
from chrysaor.ui.cli import main
from tests.hadoop.streaming_here import parse, stream


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").write_text("a\t1\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-io typedbytes", "-io typedbytes is not supported"),
        ("-lazyOutput", "-lazyOutput is not supported"),
        ("-inputreader StreamXmlRecordReader,begin=a", "-inputreader is not supported"),
        ("-inputformat SequenceFileAsTextInputFormat", "-inputformat SequenceFileAsText"),
        ("-outputformat com.example.TextOutputFormat", "-outputformat com.example"),
        (
            "-partitioner org.apache.hadoop.mapred.lib.TotalOrderPartitioner",
            "TotalOrderPartitioner",
        ),
        ("-reducer org.apache.hadoop.mapred.lib.LongSumReducer", "Java class in -reducer"),
        ("-fs hdfs://namenode", "-fs hdfs://namenode is not supported"),
        ("-D textinputformat.record.delimiter=;", "-D textinputformat.record.delimiter is not"),
        ("-D stream.map.output=rawbytes", "-D stream.map.output=rawbytes is not"),
        ("-D stream.map.input.ignoreKey=false", "-D stream.map.input.ignoreKey is not"),
        ("-D mapred.output.key.comparator.class=Mine", "comparator.class Mine is not"),
        ("-D mapred.output.compress=true -D mapred.output.compression.codec=Lz4Codec", "Lz4Codec"),
        ("-D mapred.output.compress=yes", "is true or false, not 'yes'"),
        ("-D mapred.reduce.tasks=many", "mapreduce.job.reduces is a whole number"),
        ("-D stream.map.output.field.separator=", "a separator cannot be empty"),
        (
            "-partitioner KeyFieldBasedPartitioner -D mapred.text.key.partitioner.options=-k0,1",
            "-k0,1 is not of the form",
        ),
        ("-D novalue", "write NAME=VALUE"),
        ("-numReduceTasks 100001", "at most 100000 reduce tasks"),
        ("-combiner ''", "-combiner needs a command"),
        ("-files absent.py", "absent.py does not exist"),
        ("-files hdfs:///lib/a.py", "only the proxy's own files are shipped"),
        ("-files in#../in", "must be a plain file name"),
        ("-conf in", "-conf in: syntax error"),
        ("-cmdenv A=\udcff", "is not UTF-8"),
        ("-output dataset:d", "a Hadoop job reads and writes files"),
        ("-mappers cat", "unrecognized arguments: -mappers"),
    ],
)
def test_it_is_refused_by_name(capsys, words, message):
    line = f"streaming -input in -output out -mapper cat {words}"
    assert main(shlex.split(line)) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_what_only_tunes_a_cluster_is_accepted():
    tuning = (
        "-D mapreduce.map.memory.mb=4096 -Dmapreduce.job.queuename=night -jobconf io.sort.mb=9 "
        "-D mapreduce.map.output.compress=true -D mapreduce.map.output.compress.codec=SnappyCodec "
        "-jt local -fs file:/// -libjars a.jar -verbose -mapdebug x -io text"
    )
    assert stream(f"{tuning} -input file://{Path.cwd()}/in -mapper cat") == {
        "part-00000": b"a\t1\n"
    }


def test_later_settings_win_whichever_name_they_use():
    Path("job.xml").write_text(
        "<configuration><property><name>mapreduce.job.reduces</name><value>2</value></property>"
        "</configuration>"
    )
    line = "-input in -mapper cat -conf job.xml"
    for more, reducers in (
        ("", 2),
        ("-D mapred.reduce.tasks=3", 3),
        ("-numReduceTasks 4", 4),
        ("-reducer NONE", 0),
    ):
        line += f" {more}"
        assert parse(line)[0].steps[0].reducers == reducers


def test_storage_keys_and_a_sites_passwords_are_not_shipped():
    site = dict.fromkeys(["fs.azure.account.key.x", "db.Password", "my.api-key", "a.token"], "hush")
    site |= {"db.url": "${db.Password}", "my.key.fields": "plain"}
    entry = "<property><name>{}</name><value>{}</value></property>"
    entries = "".join(entry.format(*each) for each in site.items())
    Path("site.xml").write_text(f"<configuration>{entries}</configuration>")
    line = (
        "-conf site.xml -D fs.s3a.secret.key=hush -D copy=${fs.s3a.secret.key} -D my.token=meant "
        """-input in -mapper 'sh -c "echo $my_key_fields $my_token"'"""
    )
    assert b"hush" not in parse(line)[0].program.settings
    assert stream(line) == {"part-00000": b"plain meant\t\n"}


def test_only_a_relative_input_tells_of_the_working_folder(tmp_path):
    workload = parse("-input in -mapper cat")[0]
    assert str(tmp_path).encode() not in workload.program.settings
    for name, is_told in (("in", True), ("/data/in", False)):
        [piece] = workload.formats[""].cut(name, io.BytesIO(b"a\n"), 9)
        assert (tmp_path.name in repr(piece)) == is_told
        assert full_name(piece) == str(tmp_path / name)


def test_a_mapper_can_ask_for_whole_files():
    for setting in ("mapred.min.split.size=9223372036854775807", "mapreduce.job.maps=1"):
        Path("in").write_text("a\n" * 600_000)
        assert stream(f"-D {setting} -input in -mapper 'wc -l'") == {"part-00000": b"600000\t\n"}


def test_inputs_may_be_listed_in_each_of_hadoops_ways():
    assert parse("-input a,b/{c,d{1,2}}/* e -input f -mapper cat")[1] == (
        ["a", "b/c/*", "b/d1/*", "b/d2/*", "e", "f"]
    )


def test_a_command_splits_at_spaces_and_at_every_quote():
    assert split_command("", """a  'b "c'd"e f"'' \\ g""") == ("a", 'b "c', "d", "e f", "\\", "g")
