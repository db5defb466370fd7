"""Files as plain bytes: hashing, cutting at line ends, reading whole lines."""

import hashlib
import io
import os
from collections.abc import Buffer, Iterable, Iterator
from functools import partial
from typing import BinaryIO

from chrysaor.errors import InputError
from chrysaor.formats.base import Extent, Piece
from chrysaor.formats.compressed import compression_of, decompress

MAX_RECORD_SIZE = 64 * 2**20  # A CSV field of this size takes nine times as much memory to read.
CHUNK_SIZE = 256 * 2**10  # Stays in the CPU's cache from being read until it is used.


def hash_extent(file: BinaryIO, start: int, end: int) -> Extent:
    digest = hashlib.sha256()
    position = file.seek(start)
    while chunk := file.read(min(CHUNK_SIZE, end - position)):
        digest.update(chunk)
        position += len(chunk)
    return Extent(start, position - start, digest.hexdigest())


def whole_file(name: str, file: BinaryIO) -> Piece:
    return Piece(name, (hash_extent(file, 0, file.seek(0, os.SEEK_END)),))


def cut_lines(name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
    """Cut at the first line end after every `split_size` bytes. A compressed file stays whole."""
    if compression_of(name):
        yield whole_file(name, file)
        return
    start, size = 0, file.seek(0, os.SEEK_END)
    while (end := line_end(name, file, start + split_size - 1)) < size:
        yield Piece(name, (hash_extent(file, start, end),))
        start = end
    yield Piece(name, (hash_extent(file, start, size),))


def line_end(name: str, file: BinaryIO, inside: int) -> int:
    """Where the line that holds the byte at `inside` ends, with its ending."""
    position = file.seek(inside)
    while chunk := file.readline(4096):
        if (carriage_return := chunk.find(b"\r")) >= 0:
            end = file.seek(position + carriage_return + 1)
            return end + (file.read(1) == b"\n")
        position += len(chunk)
        if chunk.endswith(b"\n"):
            break
        if position - inside > MAX_RECORD_SIZE:
            raise too_long(name, inside)
    return position


def chunks(name: str, file: BinaryIO, size: int = CHUNK_SIZE) -> Iterator[bytes]:
    """A file's content, decompressed if its name says so, `size` bytes at a time."""
    file.seek(0)
    if compression_of(name):
        file = as_stream(decompress(name, file))
    return iter(partial(file.read, size), b"")


def as_stream(chunks: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_ChunkReader(chunks))


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        if size := self._chunk.readinto(buffer):
            return size
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)


def whole_lines(name: str, chunks: Iterable[bytes], start: int = 0) -> Iterator[bytes]:
    """Regroup the bytes from offset `start` on into blocks that end where a line ends."""
    held: list[bytes] = []
    held_size = 0
    after_carriage_return = False
    for chunk in filter(None, chunks):
        # A carriage return at the very end may be half of a CRLF, so it waits for the next chunk.
        end = chunk.rfind(b"\n") + 1
        end = max(end, chunk.rfind(b"\r", end, -1) + 1)
        if held_size + len(chunk) > MAX_RECORD_SIZE and not after_carriage_return:
            rest_of_line = chunk.splitlines()[0]
            if held_size + len(rest_of_line) > MAX_RECORD_SIZE:
                raise too_long(name, start)
        if end or after_carriage_return:
            block = b"".join([*held, memoryview(chunk)[:end]])
            yield block
            start += len(block)
            held, held_size = [], 0
        held.append(chunk[end:])
        held_size += len(chunk) - end
        after_carriage_return = chunk.endswith(b"\r")
    if held_size:
        yield b"".join(held)


def too_long(name: str, offset: int) -> InputError:
    return InputError(
        f"{name}, byte {offset}: the record here is longer than the limit of "
        f"{MAX_RECORD_SIZE >> 20} MiB; a file without line ends needs Reader(..., binary=True)"
    )
