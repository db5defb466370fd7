"""Moves bytes to and from clouds, a few chunks at a time. What a cloud hands over is checked."""

import asyncio
import hashlib
import os
from collections import deque
from collections.abc import (
    AsyncGenerator,
    Awaitable,
    Buffer,
    Callable,
    Coroutine,
    Iterable,
    Sequence,
)
from contextlib import aclosing
from pathlib import Path
from typing import Any

from chrysaor.cloud.messages import CHUNK_SIZE, Read, Write
from chrysaor.errors import naming
from chrysaor.home import sync
from chrysaor.proxy.connection import Connection, RefusedError
from chrysaor.task.attempt import blob_name, excerpt_name
from chrysaor.task.blob import CorruptError, Index, Segment, index_size
from chrysaor.task.spec import Output

_WINDOW = 4  # Chunks in flight for one blob.
_BLOBS_AT_ONCE = 4


async def for_each[T](items: Iterable[T], work: Callable[[T], Awaitable[object]]) -> None:
    """A few at a time. The first failure stops the others and is raised."""
    rest = iter(items)

    async def take_turns() -> None:
        for item in rest:
            await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(_BLOBS_AT_ONCE):
                group.create_task(take_turns())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class _Window[T]:
    """Requests that were sent in order, and whose answers are taken in that order."""

    def __init__(self) -> None:
        self.pending: deque[asyncio.Task[T]] = deque()

    def add(self, request: Coroutine[Any, Any, T]) -> None:
        self.pending.append(
            asyncio.Task(request, loop=asyncio.get_running_loop(), eager_start=True)
        )

    def close(self) -> None:
        for task in self.pending:
            if not task.cancel() and not task.cancelled():
                task.exception()


class Upload:
    """The blob gets its name, and so comes to exist, only when it is finished."""

    def __init__(self, target: Connection) -> None:
        self._target, self._id = target, target.next_id()
        self._window = _Window[memoryview]()
        self._unsent = bytearray()

    async def write(self, data: Buffer) -> None:
        self._unsent += data
        while len(self._unsent) > CHUNK_SIZE:
            if len(self._window.pending) == _WINDOW:
                await self._window.pending.popleft()
            self._send(self._unsent[:CHUNK_SIZE])
            del self._unsent[:CHUNK_SIZE]

    async def finish(self, name: str, *, durable: bool = False) -> None:
        self._send(self._unsent, name, durable)
        while self._window.pending:
            await self._window.pending.popleft()

    def close(self) -> None:
        self._window.close()

    def _send(self, chunk: bytearray, name: str | None = None, durable: bool = False) -> None:
        self._window.add(self._target.request(Write, self._id, memoryview(chunk), name, durable))


class Download:
    """An accepted output in a cloud. CorruptError says that the cloud does not have its bytes."""

    def __init__(self, source: Connection, area: str, output: Output) -> None:
        self._source, self.area, self.output = source, area, output

    async def index(self) -> Index:
        chunks = self._read(Segment(0, index_size(self.output), self.output.digest))
        return Index(b"".join([chunk async for chunk in chunks]), self.output)

    def segment(self, index: Index, number: int) -> aclosing[AsyncGenerator[memoryview]]:
        """Its chunks may be passed on, but count for nothing until the last has come."""
        return aclosing(self._read(index[number]))

    async def _read(self, segment: Segment) -> AsyncGenerator[memoryview]:
        name, end = blob_name(self.area, self.output.digest), segment.start + segment.size
        window, found, left = _Window[memoryview](), hashlib.sha256(), segment.size
        starts = iter(range(segment.start, end, CHUNK_SIZE))
        try:
            while left:
                for _, start in zip(range(_WINDOW - len(window.pending)), starts, strict=False):
                    window.add(
                        self._source.request(Read, name, start, min(CHUNK_SIZE, end - start))
                    )
                chunk = await window.pending.popleft()
                if len(chunk) != min(CHUNK_SIZE, left):
                    raise CorruptError
                found.update(chunk)
                left -= len(chunk)
                yield chunk
        except RefusedError:
            raise CorruptError from None
        finally:
            window.close()
        if found.hexdigest() != segment.digest:
            raise CorruptError


async def relay(download: Download, target: Connection, only: int | None, *, durable: bool) -> None:
    """Copy an output to another cloud: all of it, or its index and one segment."""
    area, output = download.area, download.output
    index, upload = await download.index(), Upload(target)
    if only is not None and only >= output.segments:
        raise CorruptError
    try:
        await upload.write(index.data)
        for number in range(output.segments) if only is None else [only]:
            async with download.segment(index, number) as chunks:
                async for chunk in chunks:
                    await upload.write(chunk)
        whole = blob_name(area, output.digest)
        name = whole if only is None else excerpt_name(area, output.digest, only)
        await upload.finish(name, durable=durable)
    finally:
        upload.close()


async def deliver(download: Download, paths: Sequence[Path]) -> list[Segment]:
    """Put each segment in its file. A file gets its name only once it has been checked."""
    if download.output.segments != len(paths):
        raise CorruptError
    index = await download.index()
    for number, path in enumerate(paths):
        draft = path.with_name(f".{os.urandom(8).hex()}")
        try:
            with naming(path), draft.open("wb") as file:
                async with download.segment(index, number) as chunks:
                    async for chunk in chunks:
                        file.write(chunk)
            await asyncio.to_thread(sync, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return [index[number] for number in range(len(paths))]
