"""The journal of accepted results, from which a run goes on after the proxy has died.

It is JSON Lines: a header, and then one entry for each accepted task. A task's digest covers its
code, parameters and input, so an entry can never be taken for another task.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from chrysaor.digests import Digest, digest
from chrysaor.errors import UsageError, naming
from chrysaor.home import home, sync
from chrysaor.locks import lock
from chrysaor.proxy.phase import Verified

FORMAT = 1
_SYNC_SECONDS = 1


class Header(Struct, frozen=True):
    format: int
    output: str
    run: Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]  # Names its areas in the clouds.
    binding: str  # What else the entries depend on, such as f and t.


class _Versioned(Struct):
    format: int


def new_run_id() -> str:
    return os.urandom(16).hex()


def journal_path(output: str) -> Path:
    return home("journals") / f"{digest(os.fsencode(output))}.jsonl"


def read_header(line: bytes) -> Header | None:
    try:
        if (version := msgspec.json.decode(line, type=_Versioned).format) > FORMAT:
            raise UsageError(f"a journal has format {version}; upgrade Chrysaor to go on from it")
        return msgspec.json.decode(line, type=Header)
    except ValueError:
        return None


def read_entries(lines: list[bytes]) -> Iterator[Verified]:
    """A power cut may have torn the last lines. Their tasks are simply run again."""
    for line in lines:
        with suppress(ValueError):
            yield msgspec.json.decode(line, type=Verified)


class Journal:
    def __init__(self, output: str, binding: str) -> None:
        self._path = journal_path(output)
        self._output, self._binding = output, binding
        self.entries: dict[Digest, Verified] = {}
        self.voters: set[str] = set()  # The clouds in which earlier tries left something.

    def __enter__(self) -> Self:
        try:
            self._file = lock(self._path)
        except BlockingIOError:
            raise UsageError(f"another run is writing {self._output}") from None
        try:
            self._load()
        except BaseException:
            self._file.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def _load(self) -> None:
        first, *lines = self._file.read().split(b"\n")
        old, entries = read_header(first), list(read_entries(lines))
        self.run = old.run if old else new_run_id()
        self.voters = {cloud for entry in entries for cloud in entry.holders}
        if old and old.binding == self._binding:
            self.entries = {entry.manifest.task: entry for entry in entries}
            if not lines or lines[-1]:  # Or the next entry would be lost with the torn one.
                self._write(b"\n")
            return
        self._file.truncate(self._file.seek(0))
        output = self._output.encode(errors="replace").decode()
        self._write(msgspec.json.encode(Header(FORMAT, output, self.run, self._binding)) + b"\n")
        sync(self._path.parent)

    def append(self, entry: Verified) -> None:
        """It survives the proxy at once, and a power cut within a second."""
        self._write(msgspec.json.encode(entry) + b"\n")

    @asynccontextmanager
    async def syncing(self) -> AsyncIterator[None]:
        """Once a second, so that no task waits for the disk, and at the end."""

        async def keep_syncing() -> None:
            while True:
                await asyncio.sleep(_SYNC_SECONDS)
                await asyncio.to_thread(sync, self._path)

        syncer = asyncio.create_task(keep_syncing())
        try:
            yield
        finally:
            if not syncer.cancel():
                syncer.result()  # The disk has failed, and says so only once.
            sync(self._path)

    def discard(self) -> None:
        self._path.unlink()

    def _write(self, data: bytes) -> None:
        with naming(self._path):
            while data:
                data = data[self._file.write(data) :]
