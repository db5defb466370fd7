"""Tables as text, with a line for each row: CSV and JSON Lines."""

from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import polars as pl

from chrysaor.outputs.shapes import Shape, fitter
from chrysaor.outputs.spelling import as_json, as_strings, spell, spell_all
from chrysaor.outputs.table import Cells, Table, as_objects
from chrysaor.task.columns import DECIMAL
from chrysaor.task.pairs import Pairs, blocks

# Spark reads only these spellings as numbers.
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def write_csv(table: Table, frames: Iterable[Pairs], out: BinaryIO) -> None:
    pl.DataFrame(schema=dict.fromkeys(table.names, pl.String)).write_csv(out)
    for frame in frames:
        for block in blocks(frame):
            columns = (_csv_column(cells, shape) for cells, shape in table.columns(block))
            rows = pl.DataFrame({str(n): column for n, column in enumerate(columns)})
            rows.write_csv(out, include_header=False)  # None is nothing, and "" has its quotes.


def write_jsonl(table: Table, frames: Iterable[Pairs], out: BinaryIO) -> None:
    labels = [f"{',' if n else '{'}{as_json(name)}:" for n, name in enumerate(table.names)]
    for frame in frames:
        for block in blocks(frame):
            pieces = []
            for label, (cells, shape) in zip(labels, table.columns(block), strict=True):
                pieces += [pl.lit(label), pl.lit(_json_column(cells, shape)).fill_null("null")]
            lines = pl.select(pl.concat_str(*pieces, pl.lit("}")))
            lines.write_csv(out, include_header=False, quote_style="never")


def _csv_column(cells: Cells, shape: Shape) -> pl.Series:
    if (spelled := _spell_in_polars(cells, shape)) is not None:
        return spelled
    return _spell_in_python(cells, shape, _csv_cell)


def _csv_cell(value: Any) -> str:
    return as_json(value) if isinstance(value, (bool, float)) else spell(value)


def _json_column(cells: Cells, shape: Shape) -> pl.Series:
    if (spelled := _spell_in_polars(cells, shape)) is None:
        return _spell_in_python(cells, shape, as_json)
    if shape.kind in ("str", "date") or shape.is_decimal:
        wrapped = spelled.to_frame("s").to_struct().struct.json_encode()
        return wrapped.str.strip_prefix('{"s":').str.strip_suffix("}")
    return spelled


def _spell_in_polars(cells: Cells, shape: Shape) -> pl.Series | None:
    if isinstance(cells, list) or shape.kind == "mixed":
        return None
    if cells.dtype == pl.Null:
        return cells.cast(pl.String)
    if shape.kind == "float":
        numbers = cells.cast(pl.Float64)
        spelled = spell_all(numbers)
        return spelled if numbers.is_finite().all() else spelled.replace(_NOT_FINITE)
    if cells.dtype == DECIMAL:
        return spell_all(cells)
    return None if cells.dtype == pl.Binary else cells.cast(pl.String)


def _spell_in_python(cells: Cells, shape: Shape, speller: Callable[[Any], str]) -> pl.Series:
    fitted = map(fitter(shape), as_objects(cells))
    return as_strings([None if value is None else speller(value) for value in fitted])
