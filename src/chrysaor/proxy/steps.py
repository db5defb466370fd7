"""Lays out a job as phases. Each is planned from the accepted results of those before it.

Nothing here depends on a cloud or on this machine, so the same input always gives the same tasks.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal

from msgspec.structs import replace

from chrysaor.digests import Digest, canonical, digest, digest_of
from chrysaor.formats.base import Piece
from chrysaor.formats.compressed import compression_of
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Paths, Phase, Source
from chrysaor.proxy.workload import StepShape, Workload
from chrysaor.sizes import MB
from chrysaor.task.spec import MAX_PARTITIONS, Blob, Plan, Task, phase_label

type Writes = tuple[Literal["part", "pairs", "listing"], ...]

_BYTES_PER_REDUCER = 32 * MB
_MAX_UNVOTED_REDUCERS = 1000  # Within a whole job's replica, sizes are one cloud's word.
_USUAL_SHRINKAGE = 4  # Of compression, and of a combiner.
SAMPLED = 10  # Pieces or outputs of each input.


@dataclass(frozen=True)
class Split:
    """What one map task reads: pieces of files, or outputs of earlier tasks."""

    source: str = ""
    pieces: tuple[Piece, ...] = ()
    replica: str | None = None  # Where the pieces are, if not with the proxy.
    outputs: tuple[Source, ...] = ()

    @property
    def size(self) -> int:
        """Roughly, once it is decompressed."""
        sizes = [p.size * (_USUAL_SHRINKAGE if compression_of(p.file) else 1) for p in self.pieces]
        return sum(sizes) + sum(source.output.size for source in self.outputs)


@dataclass(frozen=True)
class Finale:
    """What becomes of the last phase's outputs."""

    writes: Writes
    area: str | None = None
    deliver_to: Paths | None = None


def split_size_for(total_size: int, options: Options) -> int:
    return options.split_size or min(max(ceil(total_size / 8), MB), 32 * MB)


def splits_of(sources: Sequence[Source], options: Options, name: str = "") -> list[Split]:
    """Small outputs share a task."""
    limit = split_size_for(sum(source.output.size for source in sources), options)
    groups: list[list[Source]] = []
    room = 0
    for source in sources:
        if not groups or source.output.size > room:
            groups.append([])
            room = limit
        groups[-1].append(source)
        room -= source.output.size
    return [Split(name, outputs=tuple(group)) for group in groups]


def lay_out(
    workload: Workload, splits: Sequence[Split], options: Options, finale: Finale
) -> Iterator[Phase]:
    """Whoever takes a phase fills in its results before asking for the next."""
    yield from dict.fromkeys(source.phase for split in splits for source in split.outputs)
    reads = [(s.source, s.pieces, [source.output for source in s.outputs]) for s in splits]
    rules, is_table = options.rules, workload.writes_table and "part" in finale.writes
    plan = digest_of(Plan(rules.f, rules.t, len(workload.steps), digest_of(reads), is_table))
    for number, shape in enumerate(workload.steps):
        is_last = number == len(workload.steps) - 1
        step = _Step(workload, number, finale if is_last else Finale(("pairs",)), plan)
        last = yield from step.phases(shape, splits, options)
        if not is_last:
            splits = splits_of(last.sources, options)


def reducers_for(shape: StepShape, input_size: int, options: Options) -> int:
    share = _BYTES_PER_REDUCER * (_USUAL_SHRINKAGE if shape.combines else 1)
    most = _MAX_UNVOTED_REDUCERS if options.replication == "job" else MAX_PARTITIONS
    return shape.reducers or options.reducers or min(ceil(input_size / share), most) or 1


@dataclass(frozen=True)
class _Step:
    workload: Workload
    number: int
    finale: Finale
    plan: Digest

    def phases(
        self, shape: StepShape, splits: Sequence[Split], options: Options
    ) -> Generator[Phase, None, Phase]:
        task = Task("map", self.workload.blob, self.number, plan=self.plan)
        if not shape.reduces:
            last = self._over(splits, replace(task, writes=self.finale.writes))
        else:
            partitions = reducers_for(shape, sum(split.size for split in splits), options)
            task, samples = replace(task, partitions=partitions), []
            if shape.is_sampled and partitions > 1:
                yield (sampling := self._over(sample_of(splits), replace(task, phase="sample")))
                task, samples = replace(task, samples=tuple(sampling.outputs)), sampling.sources
            yield (maps := self._over(splits, task, samples))
            last = self._reduces(maps, partitions)
        if self.workload.writes_table and "part" in self.finale.writes:
            last = yield from self._as_table(last)
        last.area, last.deliver_to = self.finale.area, self.finale.deliver_to
        yield last
        return last

    def _as_table(self, last: Phase) -> Generator[Phase, None, Phase]:
        """The shape of each task's pairs takes the place of its part: see task/tables.py."""
        last.tasks = [replace(task, writes=("part", "pairs")) for task in last.tasks]
        yield last
        task = Task("shape", self.workload.blob, self.number, plan=self.plan)
        yield (joined := self._over([Split(outputs=tuple(last.sources))], task))
        task = replace(task, phase="write", samples=tuple(joined.outputs))
        splits = [Split(outputs=(source,)) for source in last.sources]
        return self._over(splits, replace(task, writes=self.finale.writes), joined.sources)

    def _phase(self, tasks: list[Task]) -> Phase:
        program = {self.workload.blob.digest: self.workload.encoded}
        return Phase(phase_label(self.number, tasks[0].phase), tasks, program)

    def _over(self, splits: Sequence[Split], task: Task, samples: Sequence[Source] = ()) -> Phase:
        phase = self._phase(
            [
                replace(
                    task,
                    number=number,
                    source=split.source,
                    pieces=split.pieces,
                    outputs=tuple(source.output for source in split.outputs),
                )
                for number, split in enumerate(splits)
            ]
        )
        for number, split in enumerate(splits):
            if split.outputs or samples:
                phase.reads[number] = [*split.outputs, *samples]
            if split.replica:
                phase.replicas[number] = split.replica
        return phase

    def _reduces(self, maps: Phase, partitions: int) -> Phase:
        listed = canonical(maps.outputs)
        shuffle = Blob(digest(listed), len(listed))
        task = Task("reduce", self.workload.blob, self.number, plan=self.plan)
        task = replace(task, shuffle=shuffle, writes=self.finale.writes)
        phase = self._phase([replace(task, number=number) for number in range(partitions)])
        phase.blobs[shuffle.digest], phase.shuffles = listed, maps
        return phase


def sample_of(splits: Sequence[Split]) -> list[Split]:
    """A few pieces from all over each input."""
    inputs: dict[tuple[str, str | None, bool], list[Split]] = {}
    for split in splits:
        inputs.setdefault((split.source, split.replica, bool(split.outputs)), []).append(split)
    return [
        Split(
            source,
            _spread([piece for split in own for piece in split.pieces]),
            replica,
            _spread([output for split in own for output in split.outputs]),
        )
        for (source, replica, _), own in inputs.items()
    ]


def _spread[T](items: Sequence[T]) -> tuple[T, ...]:
    return tuple(items[:: ceil(len(items) / SAMPLED) or 1])
