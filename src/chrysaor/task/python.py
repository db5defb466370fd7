"""Runs the tasks of a job that is written in Python."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from operator import index
from typing import Any, override

import msgspec
import polars as pl

from chrysaor import agg
from chrysaor.formats import Format, resolve
from chrysaor.job import context
from chrysaor.job.loading import Settings, load
from chrysaor.job.model import Function, Job, batch
from chrysaor.outputs import writer_for
from chrysaor.task import aggregation, shuffle, tables
from chrysaor.task.collect import collect
from chrysaor.task.columns import convert, to_column, to_objects
from chrysaor.task.groups import gather, group_lengths, stream_groups, whole_groups
from chrysaor.task.ordering import comparable, sort_keys
from chrysaor.task.pairs import Pairs, blocks, read_blocks, runs, runs_to_group
from chrysaor.task.records import Cursor, MapInput, call_on_pairs, describe_key, instantiate
from chrysaor.task.results import write_result
from chrysaor.task.runtime import Runtime
from chrysaor.task.sorter import by_key, sort_pairs
from chrysaor.task.spec import Output
from chrysaor.task.values import find_class
from chrysaor.task.workspace import Workspace


class PythonRuntime(Runtime):
    def __init__(self, workspace: Workspace, job: Job | None = None) -> None:
        super().__init__(workspace)
        self._settings = msgspec.msgpack.decode(workspace.program.settings, type=Settings)
        self._job = job or load(self._settings, workspace.folder)
        self._step = self._job.steps[self.task.step]
        self._cursor = Cursor()
        find_class.cache_clear()  # A notebook may have defined a class again.
        context.current.counters, context.current.file = workspace.counters, ""

    @override
    def format(self) -> Format:
        return resolve(self._job.formats[self.task.source], self._settings.encoding)

    @override
    def position(self) -> str:
        return ", ".join(filter(None, (context.current.file, self._cursor.describe())))

    @override
    def run(self) -> Output:
        if self.task.phase == "shape":
            return tables.join_shapes(self.workspace)
        if self.task.phase == "write":
            return tables.write_table(
                self.workspace, self._settings.output_format, self._job.columns
            )
        if self.task.phase == "sample":
            return shuffle.write_sample(self._map(), self.workspace)
        if self.task.phase == "map" and self._step.reducer:
            combined = self._combine(self._map())
            return shuffle.write_partitions(combined, self._partitioner(), self.workspace)
        frames = self._map() if self.task.phase == "map" else self._reduce()
        return write_result(frames, writer_for(self._settings.output_format), self.workspace)

    def _map(self) -> Iterator[Pairs]:
        feed = MapInput(self.workspace, self._cursor, self._settings.skip_limit)
        mapper = self._step.mappers[self.task.source]
        if mapper is None or self.task.outputs:
            return feed.of_pairs(mapper and instantiate(mapper))
        return feed.of_files(instantiate(mapper), self.format())

    @property
    def _aggregator(self) -> agg.Aggregator | None:
        """The reducer, if it can start on the values in whatever order they come."""
        reducer = self._step.reducer
        return (
            reducer if isinstance(reducer, agg.Aggregator) and not self._step.sort_values else None
        )

    def _combine(self, frames: Iterator[Pairs]) -> Iterator[Pairs]:
        combiner = self._aggregator or self._step.combiner
        if combiner is None or (combiner is self._step.reducer and self._step.sort_values):
            return runs(frames)
        if isinstance(combiner, agg.Aggregator):
            prepared = map(partial(aggregation.prepare, combiner), frames)
            return aggregation.fold_runs(partial(self._fold, combiner), prepared)
        call = partial(self._call_combiner, instantiate(combiner))
        return runs(frame for combined in map(call, runs_to_group(frames)) for frame in combined)

    def _fold(self, aggregator: agg.Aggregator, run: Pairs) -> Pairs:
        with self._cursor.elsewhere():
            return aggregation.fold(aggregator, run, in_order=False)

    def _call_combiner(self, combiner: Function, run: Pairs) -> Iterator[Pairs]:
        with self._cursor.elsewhere():
            yield from collect(
                combiner(key, values)
                for keys, groups in gather(run)
                for key, values in zip(
                    self._cursor.over_keys(to_objects(keys)), groups, strict=True
                )
            )

    def _partitioner(self) -> shuffle.Partitioner:
        chosen, partitions = self._step.partitioner, self.task.partitions
        if chosen == "hash":
            return shuffle.by_hash(partitions)
        if chosen == "range":
            return shuffle.by_range(self.workspace)

        def choose(key: object) -> int:
            if not 0 <= (number := index(chosen(key, partitions))) < partitions:
                raise ValueError(f"the partitioner chose {number}, not 0 to {partitions - 1}")
            return number

        def choose_each(keys: list[Any]) -> pl.Series:
            return pl.Series([choose(key) for key in self._cursor.over_keys(keys)], dtype=pl.Int32)

        def by_function(keys: pl.Series) -> pl.Series:
            with self._cursor.elsewhere():
                return convert(keys, choose_each)

        return by_function

    def _reduce(self) -> Iterable[Pairs]:
        frames = (frame for file in self.workspace.partition() for frame in read_blocks(file))
        if self._aggregator:
            return self._aggregate(self._aggregator, frames)
        ranking = self._by_key_and_value if self._step.sort_values else by_key
        ordered = sort_pairs(frames, self.workspace.spool, ranking)
        if self._step.reducer is agg.identity:
            return ordered
        assert self._step.reducer is not None
        reducer = instantiate(self._step.reducer)
        if isinstance(reducer, batch):
            return call_on_pairs(reducer, whole_groups(ordered))
        return collect(self._call_reducer(reducer, ordered))

    def _aggregate(self, aggregator: agg.Aggregator, frames: Iterable[Pairs]) -> Iterator[Pairs]:
        # Folding first leaves only the distinct keys of each run to be sorted.
        folded = aggregation.fold_runs(partial(self._fold, aggregator), frames)
        cut = chain.from_iterable(map(blocks, folded))
        for frame in whole_groups(sort_pairs(cut, self.workspace.spool)):
            if len(group_lengths(frame)) < len(frame):
                frame = aggregation.fold(aggregator, frame)
            yield aggregation.finish(aggregator, frame)

    def _by_key_and_value(self, frame: Pairs) -> list[pl.Series]:
        values, rank = frame["value"], self._step.sort_values
        if not callable(rank):
            return [*by_key(frame), comparable(values)]
        # The function's results may differ in type from frame to frame; their sort keys do not.
        ranks = convert(values, lambda some: sort_keys(to_column([rank(each) for each in some])))
        return [*by_key(frame), ranks]

    def _call_reducer(self, reducer: Function, frames: Iterator[Pairs]) -> Iterator[Any]:
        group: tuple[Any, ...] = ()
        self._cursor.describe = lambda: describe_key(group[0]) if group else ""
        for group in stream_groups(frames):
            yield reducer(group[0], group[1])
