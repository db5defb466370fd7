"""The receipt: an in-toto statement, in a DSSE envelope, of what was computed and who voted."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct

import chrysaor
from chrysaor.digests import Digest, canonical, digest
from chrysaor.home import home
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.report import Report
from chrysaor.proxy.workload import Workload
from chrysaor.signing import PublicKey, Signer, Vote
from chrysaor.task.spec import Manifest, Task

FORMAT = 1
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:chrysaor:receipt:v1"


class Subject(Struct, frozen=True):
    name: str
    digest: dict[Literal["sha256"], Digest]


class VotedTask(Struct, frozen=True, omit_defaults=True):
    task: Task
    manifest: Manifest
    votes: tuple[Vote, ...]
    segments: tuple[tuple[int, Digest], ...] = ()  # Its output's index, if that was delivered.


class VotedPhase(Struct, frozen=True):
    name: str
    tasks: list[VotedTask]


class Predicate(Struct, frozen=True):
    format: int
    chrysaor: str
    job: str
    finished: datetime
    f: int
    t: int
    replication: str
    embedded: bool
    program: Digest
    code: dict[str, Digest]  # The files within the program.
    counters: dict[str, int]
    phases: list[VotedPhase]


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
    signatures: list[EnvelopeSignature]


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def make_receipt(workload: Workload, phases: Sequence[Phase], report: Report) -> bytes:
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
        report.counters,
        [VotedPhase(phase.name, _voted_tasks(phase)) for phase in phases],
    )
    subjects = [
        Subject(
            workload.part_name.format(number),
            {"sha256": voted.segments[0][1] if voted.segments else voted.manifest.output.digest},
        )
        for number, voted in enumerate(predicate.phases[-1].tasks)
    ]
    payload = canonical(Statement(STATEMENT_TYPE, subjects, PREDICATE_TYPE, predicate))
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
        )
        for number, task in enumerate(phase.tasks)
    ]
