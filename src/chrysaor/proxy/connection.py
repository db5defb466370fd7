"""One conversation with one agent. Every reply must be one that was asked for, and comes once."""

import asyncio
import itertools
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from msgspec.structs import replace

from chrysaor.cloud import messages
from chrysaor.cloud.messages import Answer, Farewell, Heartbeat, Refusal, Reply, Signed, Welcome
from chrysaor.digests import Digest, digest_of
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.link import FarewellError, Link, OutageError, UnfitError
from chrysaor.signing import PublicKey, Vote, greeting, is_signed
from chrysaor.sizes import MB
from chrysaor.stores.secrets import without_secrets
from chrysaor.task.attempt import Attempt, Failed, Finished

_CANARY_RETRIES = 2  # It can have an accident like any task.
_MAX_HELD = 64 * MB
# Votes are hashed and may be kept. A few honest ones are large, with all of a job's bad records.
_ROOM_FOR_VOTES, _ROOM_PER_VOTE = 32 * MB, MB // 4


class Answered(NamedTuple):
    """An attempt's manifest, which is for the task that it was given and bears the cloud's key."""

    finished: Finished
    manifest: Digest
    vote: Vote


type Ending = Answered | Failed
type Listener = Callable[[Ending], None]


class RefusedError(Exception):
    """The cloud's store did not do as it was asked."""


class Connection:
    def __init__(self, cloud: Cloud, link: Link) -> None:
        self.cloud, self.link = cloud, link
        self.key: PublicKey = ""
        self.silent_seconds = 0
        self._ids = itertools.count(1)
        self._requests: dict[int, asyncio.Future[Answer | Refusal | None]] = {}
        self._attempts: dict[int, tuple[Attempt, Listener]] = {}
        self._began, self._heartbeats = time.monotonic(), 0
        self._has_ended = False
        self._canary: list[tuple[Attempt, Listener]] = []
        # Until the canary has passed, the ends of all other attempts wait here.
        self._held: list[tuple[Listener, Ending]] | None = None
        self._held_bytes = 0
        self._room_for_votes = _ROOM_FOR_VOTES

    @property
    def seems_frozen(self) -> bool:
        return self.silent_seconds >= 3 * messages.HEARTBEAT_SECONDS

    def next_id(self) -> int:
        return next(self._ids)

    def tell(self, text: str) -> str:
        """The cloud's own words, less the secrets that it was given."""
        return without_secrets(text, self.cloud.secrets)

    # Orders

    def start(self, work: Sequence[tuple[Attempt, Listener]]) -> None:
        """The canary rides with the first logical job, which saves a slow engine one of its own."""
        work, self._canary = [*self._canary, *work], []
        self._attempts |= {attempt.id: (attempt, listener) for attempt, listener in work}
        if work:
            self.link.send(messages.Run([attempt for attempt, _ in work]))

    def cancel(self, attempts: Iterable[int]) -> None:
        self.link.send(messages.Stop(list(attempts)))

    async def execute(self, attempt: Attempt) -> Ending:
        """Run an attempt that is no part of a vote. If the cloud is lost, it never returns."""
        endings: asyncio.Queue[Ending] = asyncio.Queue()
        self.start([(replace(attempt, id=self.next_id()), endings.put_nowait)])
        return await endings.get()

    async def request(self, kind: Callable[..., messages.Order], *arguments: Any) -> memoryview:
        if self._has_ended:
            raise OutageError("its link closed")
        id = self.next_id()
        future = self._requests[id] = asyncio.get_running_loop().create_future()
        gone = self.link.send(kind(id, *arguments))
        try:
            await gone.wait()  # Or an agent that answered without reading would pile orders up.
        except asyncio.CancelledError:
            self.link.withdraw(gone)
            future.cancel()
            raise
        match await future:
            case Answer(data=data):
                return data
            case Refusal(reason=reason):
                raise RefusedError(self.tell(reason))
        raise OutageError("its link closed")

    # Replies

    async def converse(
        self,
        hello: messages.Hello,
        canary: Attempt,
        on_welcome: Callable[[Connection], None],
        judge: Callable[[Connection, Ending], Awaitable[None]],
    ) -> NoReturn:
        """Go on until an OutageError. `judge` raises one if the canary's ending is not right."""
        hello = replace(hello, challenge=os.urandom(32))
        self.link.send(hello)
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._mind_silence())
                self._admit(await self._receive(), hello.challenge)
                self._held = []
                canary_endings: asyncio.Queue[Ending] = asyncio.Queue()
                self._canary = [(replace(canary, id=0), canary_endings.put_nowait)]
                group.create_task(self._listen())
                on_welcome(self)
                for _ in range(_CANARY_RETRIES):
                    with suppress(UnfitError):
                        await judge(self, await canary_endings.get())
                        break
                    self.start([(replace(canary, id=self.next_id()), canary_endings.put_nowait)])
                else:
                    await judge(self, await canary_endings.get())
                held, self._held = self._held, None
                for listener, ending in held:
                    listener(ending)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._has_ended = True
            for future in self._requests.values():
                if not future.done():
                    future.set_result(None)
        raise AssertionError

    def _admit(self, reply: Reply, challenge: bytes) -> None:
        if not isinstance(reply, Welcome) or reply.protocol != messages.PROTOCOL_VERSION:
            raise UnfitError("it did not answer as an agent of this version does")
        if not is_signed(greeting(challenge), reply.proof, reply.key):
            raise UnfitError("it does not have the key that it showed")
        if self.cloud.config.key not in (None, reply.key):
            raise UnfitError(
                f"its key is {reply.key}, and not the one that is pinned for it; check its `link`, "
                "or pin this key if `chrysaor agent --key` prints it there"
            )
        self.key = reply.key

    async def _receive(self) -> Reply:
        while isinstance(reply := await self.link.receive(), Heartbeat):
            self._heartbeats += 1
            expected = (time.monotonic() - self._began) / messages.HEARTBEAT_SECONDS
            if self._heartbeats > 2 * expected + 10_000:  # Some queue up while a laptop sleeps.
                raise UnfitError("it flooded its link")
        if isinstance(reply, Farewell):
            raise FarewellError(self.tell(reply.reason))
        return reply

    async def _listen(self) -> NoReturn:
        while True:
            before = self.link.bytes_received
            match reply := await self._receive():
                case Answer(id=id) | Refusal(id=id) if id in self._requests:
                    if not (future := self._requests.pop(id)).done():
                        future.set_result(reply)
                case Signed(finished=Finished(attempt=id)) | Failed(attempt=id) if (
                    id in self._attempts
                ):
                    self._conclude(id, reply, self.link.bytes_received - before)
                case _:
                    raise UnfitError("it answered something that it was not asked")
            del reply
            await asyncio.sleep(0)  # A quick sender must not keep the others waiting.

    def _conclude(self, id: int, reply: Signed | Failed, size: int) -> None:
        attempt, listener = self._attempts.pop(id)
        ending: Ending
        if isinstance(reply, Failed):
            ending = replace(reply, reason=self.tell(reply.reason))
        else:
            self._room_for_votes += _ROOM_PER_VOTE - size
            if self._room_for_votes < 0:
                raise UnfitError("its votes are far larger than a job's can be")
            manifest = digest_of(reply.finished.manifest)
            vote = Vote(self.cloud.name, attempt.seat, self.key, reply.signature)
            if reply.finished.manifest.task != digest_of(attempt.task):
                raise UnfitError("it voted on a task that it was not given")
            if not vote.is_for(manifest):
                raise UnfitError("it sent a vote that it had not signed")
            log, trace = map(self.cloud.censor, (reply.finished.log, reply.finished.traceback))
            ending = Answered(replace(reply.finished, log=log, traceback=trace), manifest, vote)
        if self._held is None or attempt.task.phase == "canary":
            listener(ending)
            return
        self._held.append((listener, ending))
        self._held_bytes += size
        if self._held_bytes > _MAX_HELD:
            raise UnfitError("it kept back its canary task")

    async def _mind_silence(self) -> NoReturn:
        # Counted in wakings, so that a proxy that was itself suspended blames nobody.
        while self.silent_seconds < self.cloud.silence_seconds:
            heard = self.link.bytes_received
            await asyncio.sleep(1)
            self.silent_seconds = (
                self.silent_seconds + 1 if self.link.bytes_received == heard else 0
            )
        raise OutageError(f"it was silent for {self.silent_seconds} s")
