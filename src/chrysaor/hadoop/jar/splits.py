"""Gathers the job's own splits into map tasks, and gives each task the bytes that it may read."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Never, override

from msgspec.structs import replace

from chrysaor.formats.base import Format, Piece
from chrysaor.formats.raw import MAX_RECORD_SIZE, hash_extent
from chrysaor.proxy.inputs import Inputs, LocalFiles
from chrysaor.proxy.options import Options
from chrysaor.proxy.steps import Split
from chrysaor.proxy.workload import Workload

TASK_SIZE = 256 * 2**20  # A JVM takes seconds to start and to warm up.
MAX_SPLITS_PER_TASK = 16
BLOCK_SIZE = 4 * 2**20
REACH = MAX_RECORD_SIZE  # How far past each end of its split a reader may go.


class Range(NamedTuple):
    place: str
    file: str
    start: int
    size: int


@dataclass
class JobSplit:
    number: int
    offset: int  # Of its description, in the file that Hadoop wrote.
    ranges: list[Range] = field(default_factory=list)


def gather(splits: Sequence[JobSplit], task_size: int) -> list[list[JobSplit]]:
    """There is always a task, since a job without input still has an output."""
    tasks: list[list[JobSplit]] = []
    room = 0
    for split in splits:
        # One that reads no file makes its own input, and there is no telling how much.
        size = sum(each.size for each in split.ranges) if split.ranges else task_size
        if not tasks or size > room or len(tasks[-1]) == MAX_SPLITS_PER_TASK:
            tasks.append([])
            room = task_size
        tasks[-1].append(split)
        room -= size
    return tasks or [[]]


def blocks_near(wanted: Range, blocks: int) -> set[int]:
    """With the first and the last, where formats keep their headers and footers."""
    first = max(wanted.start - REACH, 0) // BLOCK_SIZE
    last = min((wanted.start + wanted.size + REACH) // BLOCK_SIZE, blocks - 1)
    return {0, *range(first, last + 1), blocks - 1}


class Blocks(Format):
    """Plain bytes. Only the job's InputFormat knows where the records are."""

    @override
    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        for start in range(0, file.seek(0, os.SEEK_END) or 1, split_size):
            yield Piece(name, (hash_extent(file, start, start + split_size),))

    @override
    def records(self, piece: Piece, extents: Sequence[BinaryIO]) -> Never:
        raise TypeError("a jar's input is read in Java")

    frames = records


class SplitFiles(LocalFiles):
    def __init__(
        self, tasks: list[list[JobSplit]], workload: Workload, options: Options, root: Path
    ) -> None:
        self._ranges = [[each for split in task for each in split.ranges] for task in tasks]
        names = dict.fromkeys(each.file for ranges in self._ranges for each in ranges)
        self.inputs = Inputs({"": list(names)})
        super().__init__(self.inputs, workload, options, root)

    @property
    @override
    def piece_size(self) -> int:
        return BLOCK_SIZE

    @override
    def cut(self) -> list[Split]:
        super().cut()
        return [Split(pieces=tuple(self._pieces_for(ranges))) for ranges in self._ranges]

    def _pieces_for(self, ranges: Sequence[Range]) -> Iterator[Piece]:
        wanted: dict[tuple[str, str], set[int]] = {}
        for each in ranges:
            near = blocks_near(each, len(self._pieces["", each.file]))
            wanted.setdefault((each.place, each.file), set()).update(near)
        for (place, file), numbers in wanted.items():
            yield from (replace(self._pieces["", file][n], notes=place) for n in sorted(numbers))
