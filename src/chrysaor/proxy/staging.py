"""Gives a cloud what its tasks need from the proxy: the program, and the input that it lacks."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import batched, compress
from pathlib import Path

from chrysaor.cloud.messages import CHUNK_SIZE, Check
from chrysaor.digests import Digest
from chrysaor.formats.base import Extent
from chrysaor.proxy.connection import Connection
from chrysaor.proxy.inputs import changed
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.transfer import Upload, for_each
from chrysaor.task.attempt import STAGED, blob_name

_CHECKED_AT_ONCE = 100_000


class Stager:
    def __init__(self, root: Path, area: str) -> None:
        self.root, self._area = root, area
        self._present: defaultdict[str, set[Digest]] = defaultdict(set)  # By cloud.
        self._spoiled: defaultdict[str, set[Digest]] = defaultdict(set)
        self._asked: set[tuple[str, Phase]] = set()
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def provide(self, target: Connection, phase: Phase, numbers: Iterable[int]) -> None:
        """`numbers` is read task by task, so it may leave out those that are cancelled by then."""
        cloud = target.cloud
        present = self._present[cloud.name]
        async with self._turns[cloud.name]:  # Or two logical jobs would both send what they share.
            for digest, data in phase.blobs.items():
                if digest not in present:
                    await _upload(target, blob_name(self._area, digest), [data])
                    present.add(digest)
            if not cloud.is_embedded:
                await self._take_stock(target, phase)
                extents = (each for number in numbers for each in _local_extents(phase, number))
                await self._stage(target, extents)

    async def _take_stock(self, target: Connection, phase: Phase) -> None:
        """Learn what earlier jobs have staged. A cloud is asked once for each phase."""
        name = target.cloud.name
        if (name, phase) in self._asked:
            return
        sizes = {
            extent.digest: extent.size
            for number in range(len(phase.tasks))
            for _, extent in _local_extents(phase, number)
            if extent.digest not in self._present[name]
        }
        for batch in batched(sizes.items(), _CHECKED_AT_ONCE, strict=False):
            found = await target.request(Check, STAGED, list(batch))
            there = {digest for digest, _ in compress(batch, found)}
            self._present[name] |= there - self._spoiled[name]
        self._asked.add((name, phase))

    async def _stage(self, target: Connection, extents: Iterable[tuple[str, Extent]]) -> None:
        present, begun = self._present[target.cloud.name], set[Digest]()

        async def send(item: tuple[str, Extent]) -> None:
            digest = item[1].digest
            if digest not in present and digest not in begun:
                begun.add(digest)
                await _upload(target, blob_name(STAGED, digest), self._read(*item))
                present.add(digest)

        await for_each(extents, send)

    async def mend(
        self, cloud: str, phase: Phase, number: int, digests: Collection[Digest]
    ) -> None:
        """An attempt could not read these. They are sent again, unless the input has changed."""
        suspects = [item for item in _local_extents(phase, number) if item[1].digest in digests]
        spoiled = phase.blobs.keys() & digests
        if suspects:  # It stopped at the first bad one, and would run out of tries one by one.
            spoiled |= {extent.digest for _, extent in _local_extents(phase, number)}
        self._present[cloud] -= spoiled
        self._spoiled[cloud] |= spoiled
        for file, extent in suspects:
            await asyncio.to_thread(all, self._read(file, extent))

    def _read(self, file: str, extent: Extent) -> Iterator[bytes]:
        found, left = hashlib.sha256(), extent.size
        try:
            with (self.root / file).open("rb") as opened:
                opened.seek(extent.start)
                while chunk := opened.read(min(CHUNK_SIZE, left)):
                    found.update(chunk)
                    left -= len(chunk)
                    yield chunk
        except FileNotFoundError:
            raise changed(file) from None
        if found.hexdigest() != extent.digest:
            raise changed(file)


def _local_extents(phase: Phase, number: int) -> Iterator[tuple[str, Extent]]:
    if number not in phase.replicas:
        for piece in phase.tasks[number].pieces:
            yield from ((piece.file, extent) for extent in piece.extents)


async def _upload(target: Connection, name: str, chunks: Iterable[bytes]) -> None:
    with closing(Upload(target)) as upload:
        for chunk in chunks:
            await upload.write(chunk)
        await upload.finish(name)
