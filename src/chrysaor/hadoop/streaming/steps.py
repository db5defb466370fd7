"""Makes a step of Streaming's commands and properties, as Hadoop's StreamJob would."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from chrysaor.errors import UsageError
from chrysaor.hadoop.streaming.properties import Properties, as_variables, unsupported
from chrysaor.hadoop.streaming.settings import Codec, Command, Fields, KeyPart, Step
from chrysaor.task.spec import MAX_PARTITIONS

MAX_KEY_FIELD = 1000

_CODECS: dict[str, Codec] = {
    "DefaultCodec": "deflate",
    "DeflateCodec": "deflate",
    "GzipCodec": "gz",
    "BZip2Codec": "bz2",
    "ZStandardCodec": "zst",
}
_JAVA_CLASS = re.compile(r"(?:[a-z]\w*\.){2,}[A-Z][\w$]*")
_WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^'" ]+)""")
_POSITION = r"([0-9]{1,9})(?:\.([0-9]{1,9}))?([nr]*)"
_KEY_PART = re.compile(f"{_POSITION}(?:,{_POSITION})?")


def make_step(
    mapper: Command,
    combiner: Command | None,
    reducer: Command | Literal["aggregate", "identity"],
    properties: Properties,
    variables: Mapping[str, str],
    *,
    input_format: str | None = None,
    output_format: str | None = None,
    partitioner: str | None = None,
) -> Step:
    reducers = properties.number("mapreduce.job.reduces", 1)
    if reducers > MAX_PARTITIONS:
        raise UsageError(f"a job can have at most {MAX_PARTITIONS} reduce tasks, not {reducers}")
    _class_name("-outputformat", output_format, "TextOutputFormat")
    return Step(
        mapper=mapper,
        combiner=combiner,
        reducer=reducer,
        reducers=reducers,
        input_separators=_input_separators(input_format, properties),
        map_output=_fields("map", properties),
        reduce_input_separator=properties.separator("stream.reduce.input.field.separator"),
        reduce_output=_fields("reduce", properties),
        output_separator=properties.text("mapreduce.output.textoutputformat.separator", "\t"),
        key_separator=properties.separator("mapreduce.map.output.key.field.separator"),
        partition_by=_partition_by(partitioner, properties),
        sort_by=_sort_by(properties),
        codec=_codec(properties),
        ignores_status=not properties.flag("stream.non.zero.exit.is.failure", default=True),
        reporter_prefix=properties.text("stream.stderr.reporter.prefix", "reporter:"),
        variables=as_variables(properties.values | {"mapreduce.job.reduces": reducers})
        | dict(variables),
    )


def split_command(option: str, text: str) -> Command:
    """There is no shell and no escape: a word ends at a space or at a quote."""
    if _JAVA_CLASS.fullmatch(text):
        raise unsupported(f"the Java class in {option} {text}", "; give a command")
    if not (words := tuple(filter(None, map("".join, _WORD.findall(text))))):
        raise UsageError(f"{option} needs a command")
    return words


def _class_name(option: str, given: str | None, *supported: str) -> str:
    """The bare name of one of Hadoop's own classes. The first is the default."""
    package, _, name = (given or supported[0]).strip().rpartition(".")
    if name not in supported or (package and not package.startswith("org.apache.hadoop.")):
        raise unsupported(f"{option} {given}", f"; choose from {', '.join(supported)}")
    return name


def _fields(task: str, properties: Properties) -> Fields:
    return Fields(
        properties.separator(f"stream.{task}.output.field.separator"),
        max(properties.number(f"stream.num.{task}.output.key.fields", 1), 1),
    )


def _input_separators(given: str | None, properties: Properties) -> tuple[str, str] | None:
    name = _class_name("-inputformat", given, "TextInputFormat", "KeyValueTextInputFormat")
    is_plain = name == "TextInputFormat"
    if properties.flag("stream.map.input.ignoreKey", default=is_plain) != is_plain:
        raise unsupported("-D stream.map.input.ignoreKey")
    if is_plain:
        return None
    in_file = properties.separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")
    return in_file[0], properties.separator("stream.map.input.field.separator")


def _partition_by(given: str | None, properties: Properties) -> tuple[KeyPart, ...] | None:
    given = given or properties.text("mapred.partitioner.class")
    name = _class_name("-partitioner", given, "HashPartitioner", "KeyFieldBasedPartitioner")
    if name == "HashPartitioner":
        return None
    if "num.key.fields.for.partition" in properties.values:
        count = properties.number("num.key.fields.for.partition", 0)
        return (_key_part("num.key.fields.for.partition", f"1,{count}"),) if count else ()
    return _key_parts("mapreduce.partition.keypartitioner.options", properties)


def _sort_by(properties: Properties) -> tuple[KeyPart, ...]:
    name = "mapreduce.job.output.key.comparator.class"
    if name not in properties.values:
        return ()
    _class_name(f"-D {name}", properties.text(name), "KeyFieldBasedComparator")
    return _key_parts("mapreduce.partition.keycomparator.options", properties)


def _key_parts(name: str, properties: Properties) -> tuple[KeyPart, ...]:
    """Like Hadoop, this passes over words that it does not know, and `-rn` is one of them."""
    if not (text := properties.text(name)):
        return ()
    words = re.sub(r"(?<!\S)-k\s+", "-k", text).split()
    flags = "".join(word for word in words if word in ("-n", "-r", "-nr"))
    parts = [_key_part(name, word[2:]) for word in words if word.startswith("-k")]
    return tuple(
        part
        if part.numeric or part.reverse
        else replace(part, numeric="n" in flags, reverse="r" in flags)
        for part in parts or [KeyPart()]
    )


def _key_part(name: str, text: str) -> KeyPart:
    if match := _KEY_PART.fullmatch(text):
        field, byte, flags, last_field, last_byte, more_flags = match.groups("")
        positions = int(field), int(byte or 1), int(last_field or 0), int(last_byte or 0)
        if min(positions[:2]) > 0 and max(positions[::2]) <= MAX_KEY_FIELD:
            return KeyPart(*positions, "n" in flags + more_flags, "r" in flags + more_flags)
    raise UsageError(
        f"-D {name}: -k{text} is not of the form -kF[.C][nr][,F[.C][nr]], "
        f"with fields from 1 to {MAX_KEY_FIELD}"
    )


def _codec(properties: Properties) -> Codec | None:
    name = "mapreduce.output.fileoutputformat.compress"
    if not properties.flag(name, default=False):
        return None
    return _CODECS[_class_name(f"-D {name}.codec", properties.text(f"{name}.codec"), *_CODECS)]
