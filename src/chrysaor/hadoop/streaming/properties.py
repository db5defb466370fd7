"""Hadoop's job properties: their older names, their types, and those that must be refused."""

import re
from collections.abc import Iterable, Mapping

from chrysaor.errors import UsageError
from chrysaor.hadoop.credentials import reaches_storage

# Scripts still set and read the older names, so both work, as they do in Hadoop.
OLDER_NAMES = {
    "mapreduce.input.fileinputformat.split.minsize": "mapred.min.split.size",
    "mapreduce.input.keyvaluelinerecordreader.key.value.separator": (
        "key.value.separator.in.input.line"
    ),
    "mapreduce.job.id": "mapred.job.id",
    "mapreduce.job.maps": "mapred.map.tasks",
    "mapreduce.job.name": "mapred.job.name",
    "mapreduce.job.output.key.comparator.class": "mapred.output.key.comparator.class",
    "mapreduce.job.reduces": "mapred.reduce.tasks",
    "mapreduce.map.input.file": "map.input.file",
    "mapreduce.map.input.length": "map.input.length",
    "mapreduce.map.input.start": "map.input.start",
    "mapreduce.map.output.key.field.separator": "map.output.key.field.separator",
    "mapreduce.output.fileoutputformat.compress": "mapred.output.compress",
    "mapreduce.output.fileoutputformat.compress.codec": "mapred.output.compression.codec",
    "mapreduce.output.textoutputformat.separator": "mapred.textoutputformat.separator",
    "mapreduce.partition.keycomparator.options": "mapred.text.key.comparator.options",
    "mapreduce.partition.keypartitioner.options": "mapred.text.key.partitioner.options",
    "mapreduce.task.attempt.id": "mapred.task.id",
    "mapreduce.task.id": "mapred.tip.id",
    "mapreduce.task.ismap": "mapred.task.is.map",
    "mapreduce.task.partition": "mapred.task.partition",
}
_CURRENT_NAMES = {older: current for current, older in OLDER_NAMES.items()}

# These would change the result. Any other property only tunes a cluster, or is the job's own.
_UNSUPPORTED = re.compile(
    r"""
      mapreduce\.job\.(map|combine|reduce|inputformat|outputformat|partitioner)\.class
    | mapreduce\.job\.(output|combiner)\.group\.comparator\.class
    | mapreduce\.(job|map)\.output\.(key|value)\.class
    | mapred\.(mapper|combiner|reducer|map\.runner|(in|out)put\.format)\.class
    | mapred\.(map)?output\.(key|value)\.class | mapred\.output\.value\.groupfn\.class
    | mapred(uce\.job)?\.cache\.(files|archives) | tmp(files|archives)
    | mapreduce\.input\.pathFilter\.class | mapred\.input\.pathFilter\.class
    | mapreduce\.input\.linerecordreader\.line\.maxlength | mapred\.linerecordreader\.maxlength
    | mapreduce\.(map\.skip\.maxrecords|reduce\.skip\.maxgroups)
    | mapred\.skip\.(map\.max\.skip\.records|reduce\.max\.skip\.groups)
    | textinputformat\.record\.delimiter | aggregate\.max\.num\.unique\.values
    | stream\.(map|combine|reduce)\.streamprocessor | stream\.recordreader\..*
    | stream\.io\.identifier\.resolver\.class
    | mapreduce\.(map|reduce)\.env(\..+)? | mapred\.(map\.|reduce\.)?child\.env
    """,
    re.VERBOSE,
)
_PROTOCOLS = {f"stream.{task}.{end}" for task in ("map", "reduce") for end in ("input", "output")}


def unsupported(what: str, instead: str = "") -> UsageError:
    return UsageError(f"{what} is not supported, and would change the result{instead}")


class Properties:
    def __init__(self, assignments: Iterable[tuple[str, str]]) -> None:
        given = {
            _CURRENT_NAMES.get(name, name): value
            for name, value in assignments
            if not reaches_storage(name)  # Before a `${name}` can copy it elsewhere.
        }
        self.values = {name: _expanded(value, given) for name, value in given.items()}
        for name, value in self.values.items():
            if _UNSUPPORTED.fullmatch(name):
                raise unsupported(f"-D {name}")
            if name in _PROTOCOLS and value.lower() != "text":
                raise unsupported(f"-D {name}={value}")

    def text(self, name: str, default: str = "") -> str:
        return self.values.get(name, default)

    def separator(self, name: str) -> str:
        value = self.text(name, "\t")
        if not value or "\n" in value or "\r" in value:
            raise UsageError(f"-D {name}: a separator cannot be empty, or hold a line end")
        return value

    def number(self, name: str, default: int) -> int:
        value = self.text(name, str(default)).strip()
        if not re.fullmatch(r"[0-9]{1,19}", value):
            raise UsageError(f"-D {name} is a whole number, not {value!r}")
        return int(value)

    def flag(self, name: str, *, default: bool) -> bool:
        value = self.text(name, str(default)).strip().lower()
        if value not in ("true", "false"):
            raise UsageError(f"-D {name} is true or false, not {value!r}")
        return value == "true"


def _expanded(value: str, given: Mapping[str, str]) -> str:
    """A `${name}` stands for another property."""
    return re.sub(r"\$\{([^}]+)\}", lambda name: given.get(name[1], name[0]), value)


def as_variables(properties: Mapping[str, object]) -> dict[str, str]:
    """Each property as an environment variable, under its older name too."""
    return {
        re.sub("[^A-Za-z0-9]", "_", spelling): str(value)
        for name, value in properties.items()
        for spelling in (name, OLDER_NAMES.get(name, name))
    }
