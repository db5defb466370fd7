"""One execution of a task: where it runs, where its input lies, and how it ended."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from chrysaor.digests import Digest
from chrysaor.sizes import GB, MB
from chrysaor.task.spec import MAX_PARTITIONS, Count, Manifest, Task, Text

type Drill = Literal["flip", "lie", "swap", "outage", "stall", "garbage"]
type Seconds = Annotated[float, Meta(ge=0, le=1e9)]

MIN_MEMORY = 500 * MB  # Python, Polars and the sorting of one run. Only the rest holds spills.

STAGED = "staged"  # The folder of a store that keeps input for later jobs.
RUNS = "runs"  # The folder that has an area for each run.
DATA_SETS = "datasets"  # The folder that has an area for each stored data set.


def blob_name(area: str, digest: Digest) -> str:
    return f"{area}/{digest}"


def excerpt_name(area: str, digest: Digest, segment: int) -> str:
    """An output's index followed by just one of its segments."""
    return f"{area}/{digest}.{segment}"


class Site(Struct, frozen=True):
    """What all the attempts of one run in one cloud have in common."""

    cloud: str
    store: str
    store_options: dict[str, str] = {}
    scratch: str | None = None  # A folder on each worker's own disk.
    memory: int = GB
    timeout_seconds: float = 6 * 3600
    packages: tuple[str, ...] = ()  # What the job imports, to be loaded before workers fork.


class Attempt(Struct, frozen=True):
    id: int
    task: Task
    area: str  # The folder of the store that holds this run's blobs.
    seat: int = 0
    # Blobs that it reads from other areas, which is where stored data sets are.
    areas: dict[Digest, str] = {}
    # The address of the store in which its pieces' files are. If None, the proxy staged them.
    input_root: str | None = None
    data_set: str | None = None  # The area for its output, if that is to outlive the run.
    drill: Drill | None = None


class Finished(Struct, frozen=True, tag=True):
    attempt: Count
    manifest: Manifest
    # The rest is this cloud's word alone, and is never more than shown.
    seconds: Seconds = 0
    log: Text = ""
    traceback: Text = ""
    cpu_seconds: Seconds = 0


class Failed(Struct, frozen=True, tag=True):
    """An end that is no vote, because another attempt might well succeed."""

    attempt: Count
    reason: Text
    unreadable: Annotated[tuple[Digest, ...], Meta(max_length=MAX_PARTITIONS)] = ()


type Outcome = Finished | Failed
