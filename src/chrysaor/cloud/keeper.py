"""Serves the proxy's requests to read, write and remove blobs."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from chrysaor.cloud.messages import (
    Answer,
    Check,
    Read,
    Refusal,
    Remove,
    Reply,
    Sweep,
    Unstage,
    Write,
)
from chrysaor.scratch import Scratch, sweep_scratch
from chrysaor.stores import open_store
from chrysaor.task.attempt import RUNS, STAGED, Site
from chrysaor.text import clip

_BUSY_SECONDS = 24 * 3600


class Keeper:
    def __init__(self, site: Site, reply: Callable[[Reply], None]) -> None:
        self._store = open_store(site.store, site.store_options)
        self._reply = reply
        self._threads = ThreadPoolExecutor(8)
        self._scratch, self._uploads = site.scratch, Scratch(site.scratch)
        self._removed: list[str] = []
        self._broken_uploads: dict[int, OSError] = {}

    def serve(self, request: Read | Write | Check | Remove | Sweep | Unstage) -> None:
        work: Callable[[], bytes | None]
        match request:
            case Read():
                work = partial(self._store.read, request.name, request.start, request.size)
            case Write():
                self._append(request)  # Here and not in a thread, to keep the chunks in order.
                work = partial(self._store_upload, request)
            case Check():
                work = partial(self._check, request)
            case Remove():
                self._removed.append(request.name)
                work = partial(self._store.remove, request.name)
            case Sweep():
                work = self._sweep
            case Unstage():
                work = self._unstage
        self._threads.submit(self._answer, request.id, work)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._uploads.close()
        with suppress(OSError):  # Attempts that were being cancelled may have written there since.
            for name in self._removed:
                self._store.remove(name)

    def _answer(self, request: int, work: Callable[[], bytes | None]) -> None:
        try:
            self._reply(Answer(request, memoryview(work() or b"")))
        except Exception as error:
            self._reply(Refusal(request, clip(str(error))))

    def _draft(self, write: Write) -> Path:
        return self._uploads.path / str(write.upload)

    def _append(self, write: Write) -> None:
        try:
            with self._draft(write).open("ab") as file:
                file.write(write.data)
        except OSError as error:
            self._broken_uploads[write.upload] = error

    def _store_upload(self, write: Write) -> None:
        if write.upload in self._broken_uploads:
            raise self._broken_uploads[write.upload]
        if write.name:
            self._store.put(write.name, self._draft(write), durable=write.durable)

    def _check(self, check: Check) -> bytes:
        present = {name: entry.size for name, entry in self._store.list(check.folder).items()}
        return bytes(present.get(name) == size for name, size in check.sizes)

    def _sweep(self) -> bytes:
        return sweep_scratch(self._scratch).to_bytes(8)

    def _unstage(self) -> bytes:
        staged = self._store.list(STAGED)
        # Every run, whoever's it is, puts its program in its area before it stages anything.
        written = (entry.modified for entry in self._store.list(RUNS).values())
        if staged and time.time() - max(written, default=0) < _BUSY_SECONDS:
            raise OSError(
                f"staged input may be in use: a job wrote to {RUNS}/ in the last 24 hours"
            )
        self._store.remove(STAGED)
        return sum(entry.size for entry in staged.values()).to_bytes(8)
