"""All that a running task can reach. Every byte of input is checked before it is handed over."""

import hashlib
import io
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import msgspec

from chrysaor.digests import Digest
from chrysaor.formats.base import Piece
from chrysaor.sizes import MB
from chrysaor.stores import open_store
from chrysaor.stores.base import Store
from chrysaor.task.attempt import MIN_MEMORY, STAGED, Attempt, Site, blob_name, excerpt_name
from chrysaor.task.blob import BlobWriter, CorruptError, Index, Segment, index_size
from chrysaor.task.spec import Blob, Output, Program, Skipped
from chrysaor.task.spool import Spool

_READ_SIZE = 16 * MB


class UnreadableError(Exception):
    """These inputs are missing or corrupt in this cloud."""

    def __init__(self, *digests: Digest) -> None:
        super().__init__("its input is missing, or does not match its digest")
        self.digests = digests


class Workspace:
    def __init__(self, site: Site, attempt: Attempt, scratch: Path) -> None:
        self.site, self.attempt, self.task, self.scratch = site, attempt, attempt.task, scratch
        self.store = open_store(site.store, site.store_options)
        self.output_path = scratch / "output"
        self.folder = scratch / "job"  # The job's own files, and the task's working folder.
        self.spool = Spool(scratch, max(site.memory - MIN_MEMORY, 0) // 2)
        self.counters: dict[str, int] = {}
        self.skipped: list[Skipped] = []

    def writer(self, segments: int) -> BlobWriter:
        return BlobWriter(self.output_path, segments)

    @cached_property
    def program(self) -> Program:
        assert self.task.program is not None
        return msgspec.msgpack.decode(self.blob(self.task.program), type=Program)

    @cached_property
    def input_store(self) -> Store:
        assert self.attempt.input_root is not None
        return open_store(self.attempt.input_root, self.site.store_options)

    def blob(self, blob: Blob) -> bytes:
        name = blob_name(self.attempt.area, blob.digest)
        return self._open(self.store, name, Segment(0, blob.size, blob.digest)).read()

    def extents(self, piece: Piece) -> list[BinaryIO]:
        if self.attempt.input_root is None:
            return [
                self._open(self.store, blob_name(STAGED, e.digest), Segment(0, e.size, e.digest))
                for e in piece.extents
            ]
        ranges = (Segment(e.start, e.size, e.digest) for e in piece.extents)
        return [self._open(self.input_store, piece.file, each) for each in ranges]

    def segment(self, output: Output, number: int) -> BinaryIO:
        area = self.attempt.areas.get(output.digest, self.attempt.area)
        whole, excerpt = blob_name(area, output.digest), excerpt_name(area, output.digest, number)
        for name in (whole, excerpt):
            with suppress(FileNotFoundError, CorruptError, UnreadableError):
                segment = Index(self.store.read(name, 0, index_size(output)), output)[number]
                if name == excerpt:
                    segment = segment._replace(start=index_size(output))
                return self._open(self.store, name, segment)
        raise UnreadableError(output.digest)

    def partition(self) -> Iterator[BinaryIO]:
        """This reduce task's segment of every map output, in the order of the input."""
        assert self.task.shuffle is not None
        unreadable = []
        for output in msgspec.json.decode(self.blob(self.task.shuffle), type=list[Output]):
            try:
                segment = self.segment(output, self.task.number)
            except UnreadableError:
                unreadable.append(output.digest)  # Go on, so that one repair can mend them all.
            if not unreadable:
                yield segment
        if unreadable:
            raise UnreadableError(*unreadable)

    def _open(self, store: Store, name: str, segment: Segment) -> BinaryIO:
        """A private copy, so that the bytes that are parsed are the bytes that were checked."""
        found, end = hashlib.sha256(), segment.start + segment.size
        copy: BinaryIO = io.BytesIO()
        if segment.size > _READ_SIZE:
            copy = tempfile.TemporaryFile(dir=self.scratch)  # noqa: SIM115
        with suppress(FileNotFoundError):
            for start in range(segment.start, end, _READ_SIZE):
                data = store.read(name, start, min(_READ_SIZE, end - start))
                found.update(data)
                if segment.size > _READ_SIZE:
                    copy.write(data)
                else:
                    copy = io.BytesIO(data)
        if found.hexdigest() != segment.digest:
            raise UnreadableError(segment.digest)
        copy.seek(0)
        return copy
