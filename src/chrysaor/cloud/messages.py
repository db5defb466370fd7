"""What the proxy and an agent say to each other. Replies are plain, bounded data."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from chrysaor.signing import PublicKey, Signature
from chrysaor.task.attempt import Attempt, Failed, Finished, Site
from chrysaor.task.spec import Count, Text

PROTOCOL_VERSION = 1
HEARTBEAT_SECONDS = 1
CHUNK_SIZE = 2**20  # No transfer holds up a heartbeat for longer than one chunk takes.
MAX_REPLY_SIZE = 16 * 2**20


class Message(Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    pass


# From the proxy


class Hello(Message, frozen=True):
    """The first message. It is answered by `Welcome`."""

    protocol: int
    site: Site
    engine: str
    engine_options: dict[str, Any]
    key_file: str | None = None
    challenge: bytes = b""


class Run(Message, frozen=True):
    """One logical job. Each attempt is answered by one `Signed` or `Failed`, unless cancelled."""

    attempts: list[Attempt]


class Stop(Message, frozen=True):
    attempts: list[int]


class Request(Message, frozen=True):
    """Answered by one `Answer` or `Refusal` with the same id."""

    id: int


class Read(Request, frozen=True):
    name: str
    start: int
    size: int


class Write(Request, frozen=True):
    """The next chunk of an upload. Chunks are taken in the order in which they are sent."""

    upload: int
    data: memoryview
    name: str | None = None  # Given with the last chunk, and then the blob is stored.
    durable: bool = False


class Check(Request, frozen=True):
    """The answer has one byte for each blob: 1 if it is there at that size, else 0."""

    folder: str
    sizes: list[tuple[str, int]]


class Remove(Request, frozen=True):
    name: str


class Sweep(Request, frozen=True):
    """Remove the scratch folders of dead processes. The answer is their number, in 8 bytes."""


class Unstage(Request, frozen=True):
    """Remove all staged input, unless a job may be using it. The answer is its size, in 8 bytes."""


type Order = Hello | Run | Stop | Read | Write | Check | Remove | Sweep | Unstage


# From the agent


class Welcome(Message, frozen=True):
    protocol: Count
    key: PublicKey
    proof: Signature  # Over the challenge, so that no cloud can claim another's key.


class Heartbeat(Message, frozen=True):
    pass


class Signed(Message, frozen=True):
    finished: Finished
    signature: Signature


class Answer(Message, frozen=True):
    id: Count
    data: Annotated[memoryview, Meta(max_length=CHUNK_SIZE)] = memoryview(b"")


class Refusal(Message, frozen=True):
    id: Count
    reason: Text


class Farewell(Message, frozen=True):
    """The agent cannot go on."""

    reason: Text


type Reply = Welcome | Heartbeat | Signed | Failed | Answer | Refusal | Farewell
