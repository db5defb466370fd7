"""Tables as text, with a line for each row: CSV and JSON Lines."""

from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import polars as pl

from chrysaor.outputs.shapes import Shape, fitter
from chrysaor.outputs.spelling import all_as_json, as_json, as_strings, spell, spell_all
from chrysaor.outputs.table import Cells, Table
from chrysaor.task.pairs import Pairs, blocks


def write_csv(table: Table, frames: Iterable[Pairs], out: BinaryIO) -> None:
    pl.DataFrame(schema=dict.fromkeys(table.names, pl.String)).write_csv(out)
    for frame in frames:
        for block in blocks(frame):
            columns = (_spelled(*each, _csv_cell, _csv_cells) for each in table.columns(block))
            rows = pl.DataFrame({str(n): column for n, column in enumerate(columns)})
            rows.write_csv(out, include_header=False)  # None is nothing, and "" has its quotes.


def write_jsonl(table: Table, frames: Iterable[Pairs], out: BinaryIO) -> None:
    labels = [f"{',' if n else '{'}{as_json(name)}:" for n, name in enumerate(table.names)]
    for frame in frames:
        for block in blocks(frame):
            pieces = []
            for label, each in zip(labels, table.columns(block), strict=True):
                column = _spelled(*each, as_json, all_as_json)
                pieces += [pl.lit(label), pl.lit(column.fill_null("null"))]
            lines = pl.select(pl.concat_str(*pieces, pl.lit("}")))
            lines.write_csv(out, include_header=False, quote_style="never")


def _csv_cell(value: Any) -> str:
    return as_json(value) if type(value) in (bool, float) else spell(value)


def _csv_cells(column: pl.Series) -> pl.Series:
    return all_as_json(column) if column.dtype in (pl.Boolean, pl.Float64) else spell_all(column)


def _spelled(
    cells: Cells,
    shape: Shape,
    one: Callable[[Any], str],
    many: Callable[[pl.Series], pl.Series],
) -> pl.Series:
    """The cells as the shape's type spells them, with null for None."""
    if isinstance(cells, list):
        fitted = map(fitter(shape), cells)
        return as_strings([None if value is None else one(value) for value in fitted])
    if cells.dtype == pl.Null:
        return cells.cast(pl.String)
    if shape.kind == "float":
        return many(cells.cast(pl.Float64))
    return many(spell_all(cells) if shape.is_decimal else cells)
