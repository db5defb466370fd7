"""The receipt: an in-toto statement, in a DSSE envelope, of what was computed and who voted."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

import chrysaor
from chrysaor.digests import Digest, canonical, digest
from chrysaor.home import home
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.report import Report
from chrysaor.proxy.workload import Workload
from chrysaor.signing import PublicKey, Signer, Vote
from chrysaor.task.spec import Count, Listed, Manifest, Task

FORMAT = 1
MAX_VOTES = 1000  # For one task.
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:chrysaor:receipt:v1"


class Subject(Struct, frozen=True):
    name: str
    digest: dict[Literal["sha256"], Digest]


class VotedTask(Struct, frozen=True, omit_defaults=True):
    task: Task
    manifest: Manifest
    votes: Annotated[tuple[Vote, ...], Meta(max_length=MAX_VOTES)]
    segments: tuple[tuple[Count, Digest], ...] = ()  # Its output's index, if that was delivered.
    replica: str | None = None  # Where its files were, if not with the proxy.
    files: tuple[Listed, ...] = ()  # What its part is made of, if it lists that.

    @property
    def is_listed(self) -> bool:
        return "listing" in self.task.writes

    @property
    def subject(self) -> Digest:
        """Of its part. An output that stayed in the clouds is known by its index."""
        return self.segments[0][1] if self.segments else self.manifest.output.digest


type Tasks = Sequence[VotedTask]


class VotedPhase(Struct, frozen=True):
    name: str
    tasks: Annotated[list[VotedTask], Meta(min_length=1)]


class Predicate(Struct, frozen=True):
    format: int
    chrysaor: str
    job: str
    finished: datetime
    f: Count
    t: Count
    replication: str
    embedded: bool
    program: Digest
    code: dict[str, Digest]  # The files within the program.
    piece_size: Annotated[int, Meta(ge=1, le=2**62)]  # To which the proxy cut its files.
    counters: dict[str, int]
    phases: Annotated[list[VotedPhase], Meta(min_length=1)]


class Statement(Struct, frozen=True, rename={"type": "_type", "predicate_type": "predicateType"}):
    type: str
    subject: list[Subject]
    predicate_type: str
    predicate: Predicate


class EnvelopeSignature(Struct, frozen=True):
    keyid: PublicKey
    sig: bytes


class Envelope(Struct, frozen=True, rename="camel"):
    payload_type: str
    payload: bytes
    signatures: Annotated[list[EnvelopeSignature], Meta(min_length=1, max_length=100)]


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def make_receipt(
    workload: Workload, phases: Sequence[Phase], report: Report, piece_size: int
) -> bytes:
    predicate = Predicate(
        FORMAT,
        chrysaor.__version__,
        report.job,
        datetime.now(UTC).replace(microsecond=0),
        report.f,
        report.t,
        report.replication,
        report.embedded,
        workload.blob.digest,
        {name: digest(content) for name, content in workload.program.files.items()},
        piece_size,
        report.counters,
        [VotedPhase(phase.name, _voted_tasks(phase)) for phase in phases],
    )
    last = predicate.phases[-1].tasks
    subjects = [
        Subject(workload.part_name.format(number), {"sha256": voted.subject})
        for number, voted in enumerate(last)
    ]
    subjects = listed_subjects(last) if last[0].is_listed else subjects
    return seal(canonical(Statement(STATEMENT_TYPE, subjects, PREDICATE_TYPE, predicate)))


def listed_subjects(last: Tasks) -> list[Subject]:
    return [Subject(file.name, {"sha256": file.digest}) for voted in last for file in voted.files]


def seal(payload: bytes) -> bytes:
    signer = Signer(home("keys") / "proxy")
    signature = bytes.fromhex(signer.sign(signed_bytes(PAYLOAD_TYPE, payload)))
    envelope = Envelope(PAYLOAD_TYPE, payload, [EnvelopeSignature(signer.public_key, signature)])
    return msgspec.json.encode(envelope) + b"\n"


def _voted_tasks(phase: Phase) -> list[VotedTask]:
    return [
        VotedTask(
            task,
            phase.results[number].manifest,
            phase.results[number].votes,
            tuple((segment.size, segment.digest) for segment in phase.delivered.get(number, ())),
            phase.replicas.get(number),
            tuple(phase.listing(number)),
        )
        for number, task in enumerate(phase.tasks)
    ]
