"""A set of tasks that can run at once, and what has been accepted for them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct, json

from chrysaor.digests import Digest
from chrysaor.errors import JobError
from chrysaor.protocol.events import Seat
from chrysaor.signing import Vote
from chrysaor.task.blob import Segment
from chrysaor.task.spec import Listed, Manifest, Output, Task

type Paths = Callable[[int], Sequence[Path]]  # For a task's number, a file for each segment.


class Verified(Struct, frozen=True):
    manifest: Manifest
    votes: tuple[Vote, ...]

    @property
    def seats(self) -> list[Seat]:
        return [Seat(vote.cloud, vote.seat) for vote in self.votes]

    @property
    def holders(self) -> frozenset[str]:
        return frozenset(vote.cloud for vote in self.votes)


class Source(NamedTuple):
    """The output of one task."""

    phase: Phase
    number: int

    @property
    def task(self) -> Task:
        return self.phase.tasks[self.number]

    @property
    def output(self) -> Output:
        return self.phase.results[self.number].manifest.output


@dataclass(eq=False)
class Phase:
    name: str
    tasks: list[Task]
    blobs: dict[Digest, bytes] = field(default_factory=dict)  # Those that its tasks name.
    reads: dict[int, Sequence[Source]] = field(default_factory=dict)  # Whole, by task number.
    shuffles: Phase | None = None
    replicas: dict[int, str] = field(default_factory=dict)  # Where a task's files are, if not here.
    area: str | None = None  # The data set's, if its outputs outlive the run.
    deliver_to: Paths | None = None
    is_stored: bool = False  # It ran before, and all that is left to do is to read its outputs.

    results: dict[int, Verified] = field(default_factory=dict)
    delivered: dict[int, list[Segment]] = field(default_factory=dict)

    @property
    def sources(self) -> list[Source]:
        return [Source(self, number) for number in range(len(self.tasks))]

    @property
    def outputs(self) -> list[Output]:
        return [source.output for source in self.sources]

    def listing(self, number: int) -> list[Listed]:
        """The files within a delivered part, if its task lists them."""
        if "listing" not in self.tasks[number].writes or not self.deliver_to:
            return []
        try:
            return json.decode(self.deliver_to(number)[1].read_bytes(), type=list[Listed])
        except DecodeError:
            raise JobError(f"{self.tasks[number].label} gave a malformed list of files") from None

    def inputs_among(self, number: int, digests: Collection[Digest]) -> list[Source]:
        """Every reduce may ask, so this does not go through all the maps."""
        read = [source for source in self.reads.get(number, ()) if source.output.digest in digests]
        return read + [source for each in digests for source in self._shuffled.get(each, ())]

    @cached_property
    def _shuffled(self) -> dict[Digest, list[Source]]:
        by_digest: dict[Digest, list[Source]] = {}
        for source in self.shuffles.sources if self.shuffles else ():
            by_digest.setdefault(source.output.digest, []).append(source)
        return by_digest
