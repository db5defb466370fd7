"""What the coordinator is told (events) and what it asks for (commands).

The core knows a manifest only by its digest, and a cloud only by its name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class TaskId(NamedTuple):
    phase: int  # Phases are numbered from 0 in the order in which they are added.
    number: int


class Seat(NamedTuple):
    """One replica of a task. Seats are numbered from 0 within their cloud."""

    cloud: str
    number: int


@dataclass(frozen=True, slots=True)
class Rules:
    f: int = 1
    t: int = 1
    repeats: int = 1
    task_timeout_seconds: float = 6 * 3600


@dataclass(frozen=True, slots=True)
class CloudTraits:
    name: str
    patience_seconds: float = 5  # No task or transfer of this cloud counts as slow before this.
    bytes_per_second: float = 100e6  # A rough speed of its link, to tell how long a copy may take.


@dataclass(frozen=True, slots=True)
class Known:
    """A result that was accepted before this run: from the journal or a stored data set."""

    manifest: str
    holders: frozenset[str]


# Events


@dataclass(frozen=True, slots=True)
class PhaseAdded:
    """The next set of tasks, given once the phase before it is done."""

    tasks: int
    # The outputs of earlier phases that a task reads whole, by its number.
    reads: Mapping[int, Sequence[TaskId]] = field(default_factory=dict)
    # Task n also reads segment n of every output of this earlier phase.
    shuffles: int | None = None
    # Whether the proxy wants the outputs. If so, the phase is done when it has them all.
    deliver: bool = False
    known: Mapping[int, Known] = field(default_factory=dict)
    # False for a stored data set: every task is known, and none can be run again.
    computable: bool = True


@dataclass(frozen=True, slots=True)
class Voted:
    cloud: str  # Taken from the connection. The attempt number is only the cloud's word.
    attempt: int
    manifest: str
    is_error: bool = False  # The manifest records the job's own error, and names no output.
    size: int = 0  # Bytes of output, as the manifest says.


@dataclass(frozen=True, slots=True)
class AttemptFailed:
    """The attempt ended without a vote: a crash, lack of memory, or input that was not there."""

    cloud: str
    attempt: int
    unreadable: Sequence[TaskId] = ()  # Outputs that were missing or corrupt in that cloud.


@dataclass(frozen=True, slots=True)
class Copied:
    copy: int


@dataclass(frozen=True, slots=True)
class CopyFailed:
    copy: int
    # The output that the source withheld or falsified. None if the target would not take it.
    unreadable: TaskId | None


@dataclass(frozen=True, slots=True)
class CloudDown:
    """The cloud fell silent, broke the protocol or failed its handshake. Its attempts are gone."""

    cloud: str


@dataclass(frozen=True, slots=True)
class CloudUp:
    """A cloud that was down is back. Every cloud counts as up at first."""

    cloud: str


@dataclass(frozen=True, slots=True)
class Tick:
    """Time has passed. Sent a few times a second."""


type Event = PhaseAdded | Voted | AttemptFailed | Copied | CopyFailed | CloudDown | CloudUp | Tick


# Commands


class Attempt(NamedTuple):
    id: int  # Unique within one coordinator.
    task: TaskId
    seat: int


@dataclass(frozen=True, slots=True)
class Start:
    """Run these attempts as one logical job. The cloud holds every output that they read."""

    cloud: str
    attempts: Sequence[Attempt]


@dataclass(frozen=True, slots=True)
class Cancel:
    cloud: str
    attempts: Sequence[int]


@dataclass(frozen=True, slots=True)
class Copy:
    """Move accepted outputs through the proxy, which checks them against their manifests."""

    id: int
    source: str
    target: str | None  # None delivers them to the proxy.
    outputs: Sequence[TaskId]
    segment: int | None = None  # Only this segment of each, for one reduce task.


@dataclass(frozen=True, slots=True)
class CancelCopy:
    id: int


@dataclass(frozen=True, slots=True)
class Accept:
    """The task's result is settled. Issued once, and not for a task that was already known."""

    task: TaskId
    manifest: str
    seats: frozenset[Seat]


@dataclass(frozen=True, slots=True)
class Outvoted:
    """The cloud voted against the accepted manifest. Issued once for a task and cloud."""

    task: TaskId
    cloud: str


@dataclass(frozen=True, slots=True)
class PhaseDone:
    phase: int


@dataclass(frozen=True, slots=True)
class JobFailed:
    """A quorum agrees that the job's own code fails. Follows the error's `Accept`."""

    task: TaskId


@dataclass(frozen=True, slots=True)
class NotDeterministic:
    task: TaskId
    # The t+1 or more clouds that disagreed with themselves, each with two of its manifests.
    witnesses: Mapping[str, tuple[str, str]]


@dataclass(frozen=True, slots=True)
class NoQuorum:
    task: TaskId
    reason: str


type Abort = JobFailed | NotDeterministic | NoQuorum  # After one, the coordinator issues nothing.
type Command = Start | Cancel | Copy | CancelCopy | Accept | Outvoted | PhaseDone | Abort
