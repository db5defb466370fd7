"""Hadoop Streaming's command line."""

__lazy_modules__ = ["xml.etree"]

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Literal
from xml.etree import ElementTree

from chrysaor.errors import UsageError
from chrysaor.hadoop.credentials import looks_secret
from chrysaor.hadoop.streaming.properties import Properties, unsupported
from chrysaor.hadoop.streaming.settings import Command
from chrysaor.hadoop.streaming.steps import make_step, split_command
from chrysaor.hadoop.streaming.workload import local_path, make_workload, named_files
from chrysaor.job.shipping import Shipment
from chrysaor.proxy.options import Options
from chrysaor.proxy.workload import Workload

_HDFS_BLOCK_SIZE = 128 * 2**20
_LARGEST_SPLIT = 2**40  # No file system seeks as far as the usual 2**63 - 1.


def add_streaming_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("as in Hadoop Streaming").add_argument
    add("-input", metavar="PATH", nargs="+", action="extend", required=True, help="files or globs")
    add("-output", metavar="OUT", required=True, help="a new folder, or an address like s3://b/p")
    add("-mapper", metavar="COMMAND", required=True, help="split into words, with no shell")
    add("-combiner", metavar="COMMAND")
    add("-reducer", metavar="COMMAND", help="or aggregate, or NONE (default: identity)")
    add("-numReduceTasks", "--reducers", dest="count", metavar="N", type=int, help="(default: 1)")
    add(
        "-files",
        "-cacheFile",
        dest="shipped",
        metavar="PATH[#NAME],...",
        action="append",
        help="to ship",
    )
    add("-file", "--file", metavar="PATH", nargs="+", action="extend", help="to ship")
    add("-archives", "-cacheArchive", metavar="PATH[#NAME],...", action="append", help="to unpack")
    add("-cmdenv", metavar="NAME=VALUE", action="append", help="a variable for the commands")
    add("-partitioner", metavar="CLASS", help="HashPartitioner or KeyFieldBasedPartitioner")
    add("-inputformat", metavar="CLASS", help="TextInputFormat or KeyValueTextInputFormat")
    add("-outputformat", metavar="CLASS", help="TextOutputFormat")
    add("-D", "-jobconf", dest="D", metavar="NAME=VALUE", action="append", help="a job property")
    add("-conf", "-additionalconfspec", metavar="FILE", action="append", help="properties, in XML")
    add("-help", "-info", action="help", help=SUPPRESS)
    # Refused below.
    add("-io", default="text", help=SUPPRESS)
    add("-fs", "-dfs", default="local", help=SUPPRESS)
    add("-inputreader", help=SUPPRESS)
    add("-lazyOutput", action="store_true", help=SUPPRESS)
    # Of no consequence for the result.
    add("-jt", "-libjars", "-tokenCacheFile", "-mapdebug", "-reducedebug", help=SUPPRESS)
    add("-verbose", "-debug", "-background", action="store_true", help=SUPPRESS)


def job_from(parsed: Namespace, options: Options) -> tuple[Workload, list[str], Options]:
    """The workload, its inputs, and the options as its properties amend them."""
    _refuse(parsed)
    properties = Properties(_properties(parsed))
    step = make_step(
        split_command("-mapper", parsed.mapper),
        None if parsed.combiner is None else split_command("-combiner", parsed.combiner),
        _reducer(parsed.reducer),
        properties,
        dict(_assignments("-cmdenv", parsed.cmdenv)),
        input_format=parsed.inputformat,
        output_format=parsed.outputformat,
        partitioner=parsed.partitioner,
    )
    name = properties.text("mapreduce.job.name") or "streaming"
    files, archives = [*_listed(parsed.shipped), *(parsed.file or ())], _listed(parsed.archives)
    workload = make_workload(name, [step], Shipment(), files, archives)
    own = [path for path, _ in named_files([*files, *archives])]  # Never to be overwritten.
    inputs = [local_path(each) for text in parsed.input for each in _alternatives(text)]
    split_size = options.split_size or _split_size(properties)
    return workload, inputs, replace(options, split_size=split_size, files=own)


def _refuse(parsed: Namespace) -> None:
    if parsed.io.lower() != "text":
        raise unsupported(f"-io {parsed.io}")
    if parsed.fs != "local" and not parsed.fs.startswith("file:"):
        raise unsupported(f"-fs {parsed.fs}", "; for input in the clouds, give replicas:NAME")
    for option in ("inputreader", "lazyOutput"):
        if getattr(parsed, option):
            raise unsupported(f"-{option}")


def _reducer(text: str | None) -> Command | Literal["aggregate", "identity"]:
    if text in (None, "NONE", "org.apache.hadoop.mapred.lib.IdentityReducer"):
        return "identity"
    assert text is not None
    return "aggregate" if text.lower() == "aggregate" else split_command("-reducer", text)


def _properties(parsed: Namespace) -> Iterator[tuple[str, str]]:
    """Later ones win."""
    for file in parsed.conf or ():
        try:
            for each in ElementTree.parse(local_path(file)).iter("property"):
                # A site's file holds more than its user means to tell this job.
                if not looks_secret(name := each.findtext("name", "").strip()):
                    yield name, each.findtext("value", "")
        except ElementTree.ParseError as error:
            raise UsageError(f"-conf {file}: {error}") from None
    yield from _assignments("-D", parsed.D)
    if parsed.reducer == "NONE":
        yield "mapreduce.job.reduces", "0"
    elif parsed.count is not None:
        if parsed.count < 0:
            raise UsageError("-numReduceTasks cannot be negative")
        yield "mapreduce.job.reduces", str(parsed.count)


def _assignments(option: str, texts: Iterable[str] | None) -> Iterator[tuple[str, str]]:
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise UsageError(f"{option} {text}: write NAME=VALUE")
        yield name, value


def _listed(texts: Iterable[str] | None) -> list[str]:
    return [item for text in texts or () for item in text.split(",")]


def _alternatives(text: str) -> Iterator[str]:
    """Hadoop reads `a,b` and `logs/{a,b}` as two inputs."""
    for path in _outside_braces(text):
        opening = path.find("{")
        depths = enumerate(_depths(path))
        closing = next((n for n, depth in depths if n > opening >= 0 and not depth), None)
        if closing is None:
            yield path
            continue
        for choice in _outside_braces(path[opening + 1 : closing]):
            yield from _alternatives(path[:opening] + choice + path[closing + 1 :])


def _outside_braces(text: str) -> list[str]:
    """Split at the commas there."""
    commas = [n for n, depth in enumerate(_depths(text)) if text[n] == "," and not depth]
    return [text[start + 1 : end] for start, end in pairwise([-1, *commas, len(text)])]


def _depths(text: str) -> Iterator[int]:
    return accumulate((char == "{") - (char == "}") for char in text)


def _split_size(properties: Properties) -> int | None:
    """Both are ways to give a mapper a whole file, which some of them rely on."""
    least = properties.number("mapreduce.input.fileinputformat.split.minsize", 0)
    if least or properties.number("mapreduce.job.maps", 2) == 1:
        return min(max(least, _HDFS_BLOCK_SIZE), _LARGEST_SPLIT)
    return None
