"""What a jar job's tasks are told, and how its counters are named."""

from urllib.parse import unquote

from msgspec import Struct

# The program's files.
# A place is where a Hadoop path is within a task's ROOT: scheme/authority/path.
SHIM, JOB_JAR, SPLITS, ROOT = "shim.jar", "job.jar", "job.split", "root"

OWN_COUNTERS = "org.apache.hadoop.mapreduce.TaskCounter"


class Link(Struct, frozen=True):
    """An entry of the distributed cache."""

    name: str
    place: str
    is_archive: bool
    is_on_class_path: bool


class Settings(Struct, frozen=True):
    properties: dict[str, str]
    schemes: list[str]
    output: str | None  # A place.
    folders: list[str]  # Places that the cache or a split names whole.
    links: list[Link]
    splits: list[list[tuple[int, int]]]  # For each map task: numbers, and offsets in SPLITS.


def counter_name(group: str, name: str) -> str:
    if group == OWN_COUNTERS:
        return name
    return f"{group.replace('%', '%25').replace(':', '%3A')}:{name}"


def counter_parts(full_name: str) -> tuple[str, str]:
    group, colon, name = full_name.partition(":")
    return (unquote(group), name) if colon else (OWN_COUNTERS, full_name)
