"""Runs the map and reduce tasks of a Streaming job."""

__lazy_modules__ = ["chrysaor.hadoop.archives", "chrysaor.hadoop.streaming.compression"]

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import override

import msgspec
import polars as pl

from chrysaor.hadoop.archives import unpack
from chrysaor.hadoop.streaming import aggregate, keys, records
from chrysaor.hadoop.streaming.compression import compress
from chrysaor.hadoop.streaming.input import Lines
from chrysaor.hadoop.streaming.programs import Programs
from chrysaor.hadoop.streaming.settings import Command, Fields, Settings
from chrysaor.task.groups import whole_groups
from chrysaor.task.pairs import Pairs, encode_block, pairs, read_blocks, runs
from chrysaor.task.runtime import Runtime
from chrysaor.task.shuffle import write_partitions
from chrysaor.task.sorter import sort_pairs
from chrysaor.task.spec import Output
from chrysaor.task.workspace import Workspace


class StreamingRuntime(Runtime):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._settings = msgspec.msgpack.decode(workspace.program.settings, type=Settings)
        self._step = self._settings.steps[self.task.step]
        self._programs = Programs(self._settings, workspace)

    @override
    def format(self) -> Lines:
        return Lines()

    @override
    def run(self) -> Output:
        folder = self.workspace.folder
        for name, archive in self._settings.archives.items():
            unpack(folder / archive, folder / name)
        if self.task.phase == "reduce":
            return self._write(self._reduce())
        return self._shuffle(self._map()) if self._step.reducers else self._write(self._map())

    def _map(self) -> Iterator[Pairs]:
        output = self._programs.pipe("mapper", self._step.mapper, self._input())
        return (records.split(block, self._step.map_output) for block in output)

    def _input(self) -> Iterator[bytes]:
        blocks: Iterator[bytes] = chain.from_iterable(self._sources())
        if self._step.input_separators is None:
            return blocks
        in_file, to_mapper = self._step.input_separators
        return (records.join(records.split(block, Fields(in_file)), to_mapper) for block in blocks)

    def _sources(self) -> Iterator[Iterable[bytes]]:
        for piece in self.task.pieces:
            yield self.format().blocks(piece, self.workspace.extents(piece))
        for output in self.task.outputs:
            yield (b for f in read_blocks(self.workspace.segment(output, 0)) for b in f["key"])

    def _shuffle(self, frames: Iterator[Pairs]) -> Output:
        partitioner = partial(keys.partitions_of, self._step)
        if self._step.reducer == "aggregate":
            return write_partitions(runs(map(aggregate.fold, frames)), partitioner, self.workspace)
        bundles = runs(map(records.bundle, frames))
        if self._step.combiner is None:
            return write_partitions(bundles, partitioner, self.workspace)
        combine = partial(self._combine, self._step.combiner)
        return write_partitions(bundles, partitioner, self.workspace, combine)

    def _combine(self, combiner: Command, share: Pairs) -> Iterator[Pairs]:
        """As in Hadoop, it runs for each partition, and what it writes stays in that one."""
        ordered = self._sorted([share])
        return map(records.bundle, self._through("combiner", combiner, ordered))

    def _reduce(self) -> Iterator[Pairs]:
        frames = (frame for file in self.workspace.partition() for frame in read_blocks(file))
        match self._step.reducer:
            case "aggregate":
                folded = self._sorted(map(aggregate.fold, runs(frames)))
                return map(aggregate.report, whole_groups(folded))
            case "identity":
                return self._sorted(frames)
            case reducer:
                return self._through("reducer", reducer, self._sorted(frames))

    def _sorted(self, frames: Iterable[Pairs]) -> Iterator[Pairs]:
        ranking = partial(keys.ranks_of, self._step)
        return records.unbundle(sort_pairs(frames, self.workspace.spool, ranking))

    def _through(self, role: str, command: Command, frames: Iterator[Pairs]) -> Iterator[Pairs]:
        if (first := next(frames, None)) is None:
            # Hadoop starts a reducer that gets nothing, but ignores all that it writes.
            deque(self._programs.pipe(role, command, (), is_heard=False), maxlen=0)
            return
        separator = self._step.reduce_input_separator
        lines = (records.join(frame, separator) for frame in chain([first], frames))
        for block in self._programs.pipe(role, command, lines):
            yield records.split(block, self._step.reduce_output)

    def _write(self, frames: Iterable[Pairs]) -> Output:
        blocks = (records.join(frame, self._step.output_separator) for frame in frames)
        out = self.workspace.writer(1)
        with out.segment() as segment:
            if self.task.writes == ("pairs",):  # For the next step: a block of lines in each key.
                segment.writelines(
                    encode_block(pairs(pl.Series([block]), pl.Series([None]))) for block in blocks
                )
            elif self._step.codec:
                compress(blocks, self._step.codec, segment, self.workspace.scratch)
            else:
                segment.writelines(blocks)
        return out.finish()
