"""Serves the proxy's requests to read, write and remove blobs."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from chrysaor.cloud.messages import Answer, Check, Read, Refusal, Remove, Reply, Sweep, Write
from chrysaor.home import private_folder
from chrysaor.stores import open_store
from chrysaor.task.attempt import Site
from chrysaor.text import clip


class Keeper:
    def __init__(self, site: Site, reply: Callable[[Reply], None]) -> None:
        self._store = open_store(site.store, site.store_options)
        self._reply = reply
        self._threads = ThreadPoolExecutor(8)
        scratch = site.scratch and private_folder(Path(site.scratch).expanduser())
        self._uploads = Path(tempfile.mkdtemp(prefix="chrysaor-", dir=scratch))
        self._broken_uploads: dict[int, OSError] = {}

    def serve(self, request: Read | Write | Check | Remove | Sweep) -> None:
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
                work = partial(self._store.remove, request.name)
            case Sweep():
                work = partial(self._sweep, request)
        self._threads.submit(self._answer, request.id, work)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        shutil.rmtree(self._uploads, ignore_errors=True)

    def _answer(self, request: int, work: Callable[[], bytes | None]) -> None:
        try:
            self._reply(Answer(request, memoryview(work() or b"")))
        except Exception as error:
            self._reply(Refusal(request, clip(str(error))))

    def _append(self, write: Write) -> None:
        try:
            with (self._uploads / str(write.upload)).open("ab") as file:
                file.write(write.data)
        except OSError as error:
            self._broken_uploads[write.upload] = error

    def _store_upload(self, write: Write) -> None:
        if write.upload in self._broken_uploads:
            raise self._broken_uploads[write.upload]
        if write.name:
            self._store.put(write.name, self._uploads / str(write.upload), durable=write.durable)

    def _check(self, check: Check) -> bytes:
        present = {name: entry.size for name, entry in self._store.list(check.folder).items()}
        return bytes(present.get(name) == size for name, size in check.sizes)

    def _sweep(self, sweep: Sweep) -> bytes:
        """The answer is the number of bytes removed."""
        entries = defaultdict(list)
        for name, entry in self._store.list(sweep.folder).items():
            entries[name.partition("/")[0]].append(entry)
        removed = 0
        for name, inside in entries.items():
            idle = time.time() - max(entry.modified for entry in inside)
            if name not in sweep.keep and idle >= sweep.idle_seconds:
                self._store.remove(f"{sweep.folder}/{name}")
                removed += sum(entry.size for entry in inside)
        return removed.to_bytes(8)
