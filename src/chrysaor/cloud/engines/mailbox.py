"""How a batch job's tasks and the agent talk while the job runs: through a folder of the store.

Hadoop and Spark hand over results only when a whole job ends, and cannot cancel one of its tasks.
The store is the one thing that the agent and every worker are sure to reach.
"""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from chrysaor.cloud.engines.warm import run_attempt
from chrysaor.cloud.messages import MAX_REPLY_SIZE
from chrysaor.stores import open_store
from chrysaor.stores.base import Store
from chrysaor.task.attempt import Attempt, Failed, Outcome, Site


class Mailbox:
    """Holds each outcome under its attempt's id, and the list of cancelled attempts."""

    def __init__(self, store: Store, folder: str) -> None:
        self._store, self.folder = store, folder

    def post(self, outcome: Outcome) -> None:
        self._put(str(outcome.attempt), outcome)

    def outcomes(self, attempts: Collection[int]) -> Iterator[Outcome]:
        posted = self._store.list(self.folder)
        for attempt in attempts:
            if str(attempt) in posted:
                try:
                    yield msgspec.msgpack.decode(self._read(str(attempt)), type=Outcome)
                except msgspec.DecodeError as error:
                    yield Failed(attempt, f"its outcome was damaged in the store: {error}")

    def is_answered(self, attempt: int) -> bool:
        with suppress(FileNotFoundError):
            return bool(self._read(str(attempt)))
        return False

    def cancel(self, attempts: Collection[int]) -> None:
        """`attempts` are all that have been cancelled so far."""
        self._put("cancelled", attempts)

    def is_cancelled(self, attempt: int) -> bool:
        with suppress(OSError, msgspec.DecodeError):  # The worker will ask again.
            return attempt in msgspec.msgpack.decode(self._read("cancelled"), type=list[int])
        return False

    def remove(self) -> None:
        self._store.remove(self.folder)

    def _read(self, name: str) -> bytes:
        return self._store.read(f"{self.folder}/{name}", 0, MAX_REPLY_SIZE)

    def _put(self, name: str, message: object) -> None:
        with tempfile.TemporaryDirectory(prefix="chrysaor-") as scratch:
            file = Path(scratch, name)
            file.write_bytes(msgspec.msgpack.encode(message))
            self._store.put(f"{self.folder}/{name}", file)


class Assignment(msgspec.Struct, frozen=True):
    """What one of the engine's tasks is to do. It holds the store's credentials."""

    site: Site
    mailbox: str
    attempts: list[Attempt]


def carry_out(encoded: bytes) -> None:
    """The body of one of the engine's tasks. `encoded` is an Assignment in JSON."""
    assignment = msgspec.json.decode(encoded, type=Assignment)
    site = assignment.site
    mailbox = Mailbox(open_store(site.store, site.store_options), assignment.mailbox)
    for attempt in assignment.attempts:
        is_cancelled = partial(mailbox.is_cancelled, attempt.id)
        # The engine may be trying this task again, after a crash part of the way through.
        if is_cancelled() or mailbox.is_answered(attempt.id):
            continue
        if outcome := run_attempt(site, attempt, is_cancelled):
            mailbox.post(outcome)
