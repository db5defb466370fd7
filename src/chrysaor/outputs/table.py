"""Pairs as the rows of a table, whose columns follow from the shape of all the job's pairs."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, BinaryIO

import msgspec
import polars as pl

from chrysaor.outputs.names import can_be_names
from chrysaor.outputs.shapes import NOTHING, Shape, join_all, shape_of_column
from chrysaor.outputs.spelling import plain
from chrysaor.task.columns import DECIMAL, fields_of, is_tuple, to_objects
from chrysaor.task.pairs import Pairs, blocks
from chrysaor.task.values import PairError

type Cells = pl.Series | list[Any]  # A Series is of one plain type, or DECIMAL.

_SIDES = ("key", "value")


def write_shape(frames: Iterable[Pairs], out: BinaryIO) -> None:
    each = (
        Shape("tuple", items=tuple(shape_of_column(block[side]) for side in _SIDES))
        for frame in frames
        for block in blocks(frame)
    )
    out.write(msgspec.msgpack.encode(join_all(each)))


def read_shape(file: BinaryIO) -> Shape:
    return msgspec.msgpack.decode(file.read(), type=Shape)


def _spreads(shape: Shape) -> bool:
    """Where a whole value may be None, a row of empty cells would stand for two things."""
    return shape.kind in ("tuple", "record") and not shape.optional


class Table:
    def __init__(self, pair: Shape, names: Sequence[str] = ()) -> None:
        sides = dict(zip(_SIDES, pair.items or (pair, pair), strict=True))
        # A side that is always None is left out, unless the rows could then be blank lines.
        if any(_spreads(shape) and len(shape.items) > 1 for shape in sides.values()):
            sides = {side: shape for side, shape in sides.items() if shape.kind != "none"}
        self._sides = sides
        self.shapes = [
            item
            for shape in sides.values()
            for item in (shape.items if _spreads(shape) else [shape])
        ]
        short = list(self._names(prefixed=False))
        self.names = short if can_be_names(short) else list(self._names(prefixed=True))
        if names and pair == NOTHING:
            self.shapes = [NOTHING] * len(names)
        elif names and len(names) != len(self.names):
            raise PairError(
                f"columns= has {len(names)} names, but the pairs make {len(self.names)} columns: "
                + ", ".join(self.names)
            )
        self.names = list(names or self.names)

    def _names(self, *, prefixed: bool) -> Iterator[str]:
        for side, shape in self._sides.items():
            if not _spreads(shape):
                yield side
            elif shape.names and not prefixed:
                yield from shape.names
            else:
                yield from (f"{side}_{field}" for field in shape.names or range(len(shape.items)))

    def columns(self, frame: Pairs) -> Iterator[tuple[Cells, Shape]]:
        cells = (each for side, shape in self._sides.items() for each in _cut(frame[side], shape))
        return zip(cells, self.shapes, strict=True)


def _cut(column: pl.Series, shape: Shape) -> Iterable[Cells]:
    if not _spreads(shape):
        return [_cells(column)]
    if is_tuple(column.dtype):
        return map(_cells, fields_of(column))
    rows = list(map(plain, to_objects(column)))
    return (list(map(itemgetter(field), rows)) for field in shape.names or range(len(shape.items)))


def _cells(column: pl.Series) -> Cells:
    is_plain = column.dtype == DECIMAL or not isinstance(column.dtype, pl.Struct)
    return column if is_plain else to_objects(column)


def as_objects(cells: Cells) -> list[Any]:
    return cells if isinstance(cells, list) else to_objects(cells)
