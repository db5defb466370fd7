"""The same command line gives the same parts as Hadoop's own Streaming jar.

Hadoop hands over a key's values, and keys that compare alike, in any order. So a value here follows
from its key, or the reducer does not mind.
"""

import bz2
import gzip
import io
import random
import shlex
import tarfile
import zlib
from pathlib import Path

import pytest

from tests.hadoop.streaming_here import stream
from tests.harness import parts, prose

LIB = "org.apache.hadoop.mapred.lib"
COMPARATOR = f"-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator"
PARTITIONER = f"-partitioner {LIB}.KeyFieldBasedPartitioner"
COMPRESS = "-D mapreduce.output.fileoutputformat.compress"

WORDS = b"""#!/usr/bin/awk -f
{ for (i = 1; i <= NF; i++) print $i "\\t" 1 }
"""
SUM = b"""awk -F '\\t' '$1 != k && NR > 1 { print k "\\t" n; n = 0 } { k = $1; n += $2 }
END { print k "\\t" n }'
"""


def lines(items):
    return b"".join(item + b"\n" for item in items)


def odd_bytes():
    generator = random.Random(1)
    atoms = [b"a", b"Z", b"\0", b'"', b" ", b"\t", b"\xff", b"\x80", b"\xed\xa0\x80", b"\xe2\x82"]
    atoms += [text.encode() for text in "é数😀\uffee"]
    keys = [b"".join(generator.choices(atoms, k=generator.randrange(6))) for _ in range(1500)]
    endings = generator.choices([b"\n", b"\r\n", b"\r"], k=len(keys))
    return b"\xef\xbb\xbf" + b"".join(map(bytes.__add__, keys, endings, strict=True)) + b"no ending"


def table(separator):
    """No two rows have the same last field, so no two compare alike."""
    generator = random.Random(2)
    names = ["", "a", "ab", "abc", "b", "é", "zz"]
    numbers = ["0", "-0", "7", "008", "-7", "10", "-10", "2.5", "2.50", "-2.25", "-2.3", "0.04"]
    numbers += ["123456789012345678901234567890", "123456789012345678901234567891", "-0.5"]
    rows = [
        [*generator.choices(names, k=2), generator.choice(numbers), f"{n * 7919 % 1000:04}", "v"]
        for n in range(1000)
    ]
    return lines(separator.join(row).encode() for row in rows)


def aggregates():
    generator = random.Random(3)
    values = {
        "LongValueSum": ["-5", "+3", "9223372036854775807"],
        "LongValueMax": ["-5", "-30", "007"],
        "LongValueMin": ["5", "30", "-1"],
        "DoubleValueSum": ["0.5", "2500000.25", "-1e3", " 4 "],
        "StringValueMax": ["a", "", "\uffee", "😀"],
        "StringValueMin": ["\uffee", "😀", "😁"],
        "UniqValueCount": ["a", "b", "", "a\tb"],
        "ValueHistogram": ["a", "b", "c\t7", "d\te\t2"],
    }
    rows = [
        f"{kind}:{generator.randrange(40)}:é\t{generator.choice(values[kind])}"
        for kind in generator.choices(list(values), k=3000)
    ]
    rows += [f"DoubleValueSum:{v}\t{v}" for v in ("0.0001", "1e7", "-0.0", "NaN", "-Infinity")]
    return lines(row.encode() for row in rows)


def archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        member = tarfile.TarInfo("bin/words")
        member.size, member.mode = len(WORDS), 0o755
        tar.addfile(member, io.BytesIO(WORDS))
    return buffer.getvalue()


TEXT = prose(400).encode()
CASES = {
    "a combiner, shipped files and compressed input": (
        {"in/a.gz": gzip.compress(TEXT), "in/b.bz2": bz2.compress(TEXT), "in/_no": b"x\n"}
        | {"in/c.deflate": zlib.compress(TEXT), "in/empty": b"", "w": WORDS, "sum": SUM},
        "-files w#words,sum -input in -mapper words -combiner sum -reducer sum -numReduceTasks 5",
    ),
    "any bytes, and the identity reducer": (
        {"in": odd_bytes()},
        "-D stream.num.map.output.key.fields=9 -input in -mapper cat -numReduceTasks 7",
    ),
    "no reducer, and separators": (
        {"in": odd_bytes()},
        "-D stream.map.output.field.separator=é -D stream.num.map.output.key.fields=2 "
        "-D mapred.textoutputformat.separator=:: -input in -mapper cat -reducer NONE",
    ),
    "the key's string as its hash, in reverse": (
        {"in": odd_bytes().replace(b"\t", b"")},
        f"{COMPARATOR} -D mapreduce.partition.keycomparator.options=-r "
        f"-input in -mapper 'grep -av ^$' -reducer 'uniq -c' {PARTITIONER} -numReduceTasks 4",
    ),
    "ranges of bytes as the hash": (
        {"in": odd_bytes()},
        "-D stream.num.map.output.key.fields=9 "
        "-D 'mapred.text.key.partitioner.options=-k 2.2,3.1 -k1.2,1' "
        f"-input in -mapper cat -reducer cat {PARTITIONER} -numReduceTasks 6",
    ),
    "a secondary sort": (
        {"in": table(",")},
        f"{COMPARATOR} -D stream.map.output.field.separator=, -D map.output.key.field.separator=, "
        "-D stream.num.map.output.key.fields=4 -D mapreduce.partition.keypartitioner.options=-k1,2 "
        "-D 'mapreduce.partition.keycomparator.options=-k1,1r -k3,3nr -k2.2,2.3 -k4' "
        f"-D mapreduce.job.reduces=3 -input in -mapper cat -reducer cat {PARTITIONER}",
    ),
    "a separator of two bytes": (
        {"in": table("::")},
        "-D stream.map.output.field.separator=:: -D stream.num.map.output.key.fields=4 "
        "-D map.output.key.field.separator=:: -D num.key.fields.for.partition=2 "
        "-D stream.reduce.input.field.separator== -D stream.reduce.output.field.separator=:: "
        f"-input in -mapper cat -reducer cat {PARTITIONER} -numReduceTasks 3",
    ),
    "numbers, and input of keys and values": (
        {"in": table("\t")},
        f"{COMPARATOR} -D 'mapred.text.key.comparator.options=-n -k3,3 -k4,4r' "
        "-D stream.num.map.output.key.fields=4 -D key.value.separator.in.input.line=v "
        "-inputformat KeyValueTextInputFormat -input in -mapper cat",
    ),
    "aggregate": (
        {"in": aggregates()},
        "-input in -mapper cat -reducer aggregate -numReduceTasks 3",
    ),
    "variables, quotes, and reducers that get nothing": (
        {"a": b"1\n", "b": b"2\n"},
        "-D my.own-name=x -D 'greeting=${my.own-name} y' -input {a,b} -cmdenv A=b=c "
        """-mapper 'sh -c "cat; echo $mapreduce_map_input_file $map_input_length $greeting"' """
        """-reducer "sh -c 'cat; echo $A $mapred_task_partition $mapreduce_task_ismap'" """
        "-numReduceTasks 9",
    ),
    "an archive, and compressed output": (
        {"in": TEXT, "tools.tgz": archive()},
        f"{COMPRESS}=true -archives tools.tgz#t -input in -mapper t/bin/words -numReduceTasks 2",
    ),
}


def unpacked(found):
    return {n: zlib.decompress(data) if ".deflate" in n else data for n, data in found.items()}


@pytest.mark.parametrize(("files", "line"), CASES.values(), ids=CASES)
def test_the_parts_are_hadoops(hadoop_client, tmp_path, monkeypatch, files, line):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    ours = stream(line, split_size=4000)
    hadoop_client.run(
        *("jar", hadoop_client.streaming_jar, *shlex.split(line), "-output", "theirs"),
    )
    theirs = parts("theirs")
    assert any(theirs.values())
    if "NONE" in line:  # There is a part for each split, and those are chosen differently.
        assert b"".join(ours.values()) == b"".join(theirs.values())
    else:
        assert unpacked(ours) == unpacked(theirs)
