"""Picks a small part of a job's input to run, and sizes up the rest without reading all of it."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from chrysaor.formats.base import Piece
from chrysaor.formats.listing import MAX_PIECES_PER_TASK
from chrysaor.proxy.inputs import LocalFiles
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.steps import Split, splits_of
from chrysaor.sizes import GB, MB

_CUT_WHOLE = GB  # Up to here all of the input is cut, in a second or so, and tasks are counted.
_CUT_OTHERWISE = 256 * MB
_PIECES_PER_TASK = 4


@dataclass(frozen=True)
class Specimen:
    """One input of the job. Sizes are those of `Split.size`."""

    size: float
    tasks: int
    units: Sequence[Split]  # Each is one piece or one output. They are in no order.
    finer: Callable[[int, int], Sequence[Split]] | None = None  # Of a size, and so many bytes.

    @property
    def unit_size(self) -> float:
        return sum(unit.size for unit in self.units) / len(self.units)

    def splits(self, count: int, size: float) -> list[Split]:
        """Up to `count` map tasks of about this size, as far as the input can be cut so small."""
        units = self.units
        if self.finer and self.unit_size > size:
            units = self.finer(ceil(size / _PIECES_PER_TASK) or 1, ceil(16 * size))
        rest = iter(units)
        groups = (list(_up_to(size - units[0].size / 2, rest)) for _ in range(count))
        return [
            replace(
                group[0],
                pieces=tuple(piece for unit in group for piece in unit.pieces),
                outputs=tuple(output for unit in group for output in unit.outputs),
            )
            for group in groups
            if group
        ]


def of_local_files(files: LocalFiles) -> list[Specimen]:
    splits = files.cut() if files.size <= _CUT_WHOLE else None
    specimens = []
    for source, sizes in files.sizes.items():
        finer = partial(_heads, files, source)
        if splits is not None:
            own = [split for split in splits if split.source == source]
            specimen = Specimen(sum(split.size for split in own), len(own), units_of(own))
        else:
            units = finer(files.piece_size, _CUT_OTHERWISE)
            specimen = estimated(units, list(sizes.values()), files.split_size)
        specimens.append(replace(specimen, finer=finer))
    return specimens


def of_data_set(source: str, phase: Phase, options: Options, cloud: str) -> Specimen:
    splits = splits_of(phase.sources, options, source)
    units = units_of(splits)
    held = [unit for unit in units if cloud in phase.results[unit.outputs[0].number].holders]
    return Specimen(sum(split.size for split in splits), len(splits), held or units)


def estimated(units: Sequence[Split], file_sizes: Sequence[int], split_size: int) -> Specimen:
    """From some pieces of files that have these sizes."""
    total, seen = sum(file_sizes), sum(unit.pieces[0].size for unit in units) or 1
    tasks = total / max(split_size, seen / len(units))
    tasks = max(tasks, len(file_sizes) / MAX_PIECES_PER_TASK)
    return Specimen(total * sum(unit.size for unit in units) / seen, ceil(tasks), units)


def units_of(splits: Iterable[Split]) -> list[Split]:
    return shuffled(
        unit
        for split in splits
        for unit in (
            *(replace(split, pieces=(piece,)) for piece in split.pieces),
            *(replace(split, outputs=(output,)) for output in split.outputs),
        )
    )


def shuffled[T](items: Iterable[T]) -> list[T]:
    """The same way every time."""
    random.Random(0).shuffle(items := list(items))
    return items


def _heads(files: LocalFiles, source: str, piece_size: int, budget: int) -> list[Split]:
    """A format cuts a file from its start, so the starts of many files are the widest sample."""
    names = shuffled(files.sizes[source])

    def pieces() -> Iterator[Piece]:
        for name in names:
            yield from _up_to(budget / len(names), files.cut_file(source, name, piece_size))

    return units_of([Split(source, tuple(_up_to(budget, pieces())))])


def _up_to[T: (Piece, Split)](size: float, items: Iterator[T]) -> Iterator[T]:
    """At least one, and no more once they have that size."""
    for item in items:
        yield item
        if (size := size - item.size) <= 0:
            return
