"""The layout of a task's output: an index of (size, SHA-256) entries, then the segments.

A manifest holds only the index's digest, so it stays small however many partitions there are,
and yet a reducer can check its one segment without reading the others.
"""

import hashlib
import io
import struct
from collections.abc import Buffer, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast, override

from chrysaor.digests import Digest, digest
from chrysaor.task.spec import Output

_ENTRY = struct.Struct(">Q32s")


class CorruptError(Exception):
    """Bytes are missing, or do not match their digest."""


class Segment(NamedTuple):
    start: int
    size: int
    digest: Digest


def index_size(output: Output) -> int:
    return output.segments * _ENTRY.size


def _index_of(segments: Sequence[tuple[int, Digest]]) -> bytes:
    return b"".join(_ENTRY.pack(size, bytes.fromhex(found)) for size, found in segments)


def output_of(segments: Sequence[tuple[int, Digest]]) -> Output:
    """What a manifest says of an output whose segments have these sizes and digests."""
    index = _index_of(segments)
    return Output(digest(index), len(segments), len(index) + sum(size for size, _ in segments))


class Index:
    def __init__(self, data: bytes, output: Output) -> None:
        if len(data) != index_size(output) or digest(data) != output.digest:
            raise CorruptError
        sizes = struct.unpack(">" + "Q32x" * output.segments, data)
        self._starts = list(accumulate(sizes, initial=len(data)))
        if self._starts[-1] != output.size:
            raise CorruptError
        self.data = data

    def __getitem__(self, number: int) -> Segment:
        size, raw_digest = _ENTRY.unpack_from(self.data, number * _ENTRY.size)
        return Segment(self._starts[number], size, raw_digest.hex())


class _HashingWriter(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.hash = hashlib.sha256()
        self.size = 0

    @override
    def writable(self) -> bool:
        return True

    @override
    def tell(self) -> int:
        return self.size

    @override
    def write(self, data: Buffer, /) -> int:
        self.hash.update(data)
        written = self._file.write(data)
        self.size += written
        return written


class BlobWriter:
    """Writes one segment after another, hashing the bytes on their way to the file."""

    def __init__(self, path: Path, segments: int) -> None:
        self._file = path.open("wb")
        self._file.seek(segments * _ENTRY.size)
        self._segments = segments
        self._entries: list[tuple[int, Digest]] = []

    @contextmanager
    def segment(self) -> Iterator[BinaryIO]:
        writer = _HashingWriter(self._file)
        yield cast(BinaryIO, writer)
        self._entries.append((writer.size, writer.hash.hexdigest()))

    def finish(self) -> Output:
        assert len(self._entries) == self._segments
        with self._file as file:
            file.seek(0)
            file.write(_index_of(self._entries))
        return output_of(self._entries)
