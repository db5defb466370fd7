"""Holds encoded blocks in memory while they fit, and in a scratch file when they do not."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from chrysaor.task.pairs import Pairs, blocks, encode_block, read_blocks

type Ticket = bytes | tuple[int, int]  # The bytes themselves, or their start and size.


class Spool:
    """The only place where a worker's memory setting matters. It cannot change a byte."""

    def __init__(self, folder: Path, room: int) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._room = room

    def close(self) -> None:
        self._file.close()

    def put(self, data: bytes) -> Ticket:
        if len(data) <= self._room:
            self._room -= len(data)
            return data
        start = self._file.seek(0, os.SEEK_END)
        return start, self._file.write(data)

    def get(self, ticket: Ticket) -> bytes:
        if isinstance(ticket, bytes):
            return ticket
        start, size = ticket
        self._file.seek(start)
        return self._file.read(size)

    def put_pairs(self, frames: Iterable[Pairs]) -> list[Ticket]:
        return [self.put(encode_block(block)) for frame in frames for block in blocks(frame)]

    def get_pairs(self, tickets: Iterable[Ticket]) -> Iterator[Pairs]:
        for ticket in tickets:
            yield from read_blocks(io.BytesIO(self.get(ticket)))
