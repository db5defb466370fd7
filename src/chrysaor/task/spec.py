"""What a task is, and what it produced. A task's identity is the digest of its description."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from chrysaor.digests import Digest
from chrysaor.formats.base import Piece
from chrysaor.text import MAX_TEXT

MAX_COUNTERS = 1000
MAX_COUNTER_NAME = 200
MAX_SKIPPED = 10_000
MAX_PARTITIONS = 100_000

type Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
type Text = Annotated[str, Meta(max_length=MAX_TEXT)]
type Counters = Annotated[
    dict[Annotated[str, Meta(max_length=MAX_COUNTER_NAME)], int], Meta(max_length=MAX_COUNTERS)
]
type Phase = Literal[
    "map", "reduce", "sample", "shape", "write", "list", "survey", "canary", "compare"
]


class Blob(Struct, frozen=True):
    """Bytes that the proxy put in a cloud's store."""

    digest: Digest
    size: Count


class Output(Struct, frozen=True):
    """What one task wrote: an index of segments, and then the segments."""

    digest: Digest  # Of the index, which holds each segment's size and digest.
    segments: Annotated[int, Meta(ge=0, le=MAX_PARTITIONS)]
    size: Count


class Listed(Struct, frozen=True):
    """One of the files that a task of a Hadoop jar wrote."""

    name: Text
    size: Count
    digest: Digest


class Program(Struct, frozen=True):
    """A job's code with everything that steers it."""

    kind: str  # Names the runtime that understands the rest.
    settings: bytes
    files: dict[str, bytes] = {}  # Unpacked into each task's working folder.


class Plan(Struct, frozen=True):
    """The whole of which a task is a part, so that no receipt can pass off less for all of it."""

    f: Count
    t: Count
    steps: Count
    input: Digest  # Of what each map task of the first step reads, in order.
    table: bool  # Whether two more phases turn the last step's pairs into a table.


class Task(Struct, frozen=True, omit_defaults=True):
    phase: Phase
    program: Blob | None = None
    step: int = 0
    number: int = 0
    source: str = ""  # Which of the job's named inputs it reads.
    pieces: tuple[Piece, ...] = ()
    outputs: tuple[Output, ...] = ()  # Earlier results that it reads as pairs.
    shuffle: Blob | None = None  # A list of map outputs. It reads segment `number` of each.
    samples: tuple[Output, ...] = ()  # Keys for a total sort's split points, or a table's shape.
    partitions: int = 0
    # For a task that ends a step, one segment each: a part of OUT, pairs for a later reader.
    # With a listing, the part is the contents of any number of files, one after another.
    writes: tuple[Literal["part", "pairs", "listing"], ...] = ()
    pattern: str = ""  # Which files of a replica it lists.
    files: tuple[tuple[str, int], ...] = ()  # The names and sizes that a survey cuts into pieces.
    piece_size: int = 0
    plan: str = ""  # The digest of its run's `Plan`, which a vote thereby signs too.

    @property
    def label(self) -> str:
        return f"{phase_label(self.step, self.phase)}-{self.number}"


def phase_label(step: int, phase: Phase) -> str:
    return f"{step + 1}.{phase}" if step else phase


class Skipped(Struct, frozen=True):
    file: Text
    position: Text
    cause: Text


class Fault(Struct, frozen=True):
    """The job's own error, cut down to what all honest replicas say alike."""

    kind: Literal["job", "input"]
    what: Text  # The exception's type; for bad input, the whole message.
    code: Text = ""  # File and line within the job.
    record: Text = ""


class Manifest(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    task: Digest
    result: Output | None = None
    fault: Fault | None = None
    counters: Counters = {}
    skipped: Annotated[tuple[Skipped, ...], Meta(max_length=MAX_SKIPPED)] = ()
    falsified: bool = False  # By a drill. Or a proxy could have honest clouds sign a wrong result.

    def __post_init__(self) -> None:
        if (self.result is None) == (self.fault is None):
            raise ValueError("a manifest has either a result or a fault")

    @property
    def output(self) -> Output:
        assert self.result is not None
        return self.result
