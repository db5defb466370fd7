"""Tables as Parquet. PyArrow writes it, since it can be handed one row group at a time."""

from collections.abc import Iterable
from decimal import Decimal
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from chrysaor.outputs.shapes import MAX_DIGITS, Fitter, Shape, fitter
from chrysaor.outputs.spelling import as_json, refusing_surrogates, spell
from chrysaor.outputs.table import Cells, Table, as_objects
from chrysaor.sizes import MB
from chrysaor.task.columns import DECIMAL
from chrysaor.task.pairs import Pairs, blocks, runs

_ROW_GROUP_WEIGHT = 32 * MB
_MAX_DEPTH = 32  # Readers refuse a schema that is much deeper.

_TYPES = {
    "none": pa.string(),  # Some readers refuse a column without a type.
    "bool": pa.bool_(),
    "int": pa.int64(),
    "float": pa.float64(),
    "str": pa.string(),
    "bytes": pa.binary(),
    "date": pa.date32(),
    "datetime": pa.timestamp("us"),
    "instant": pa.timestamp("us", "UTC"),
}


def write_parquet(table: Table, frames: Iterable[Pairs], out: BinaryIO) -> None:
    schema = pa.schema(zip(table.names, map(_arrow_type, table.shapes), strict=True))
    # Snappy's bytes depend on the processor that it was built for, and those of Zstandard do not.
    with pq.ParquetWriter(out, schema, compression="zstd", write_page_checksum=True) as writer:
        for run in runs(frames, _ROW_GROUP_WEIGHT):
            batches = (
                pa.record_batch([_array(*column) for column in table.columns(block)], schema=schema)
                for block in blocks(run)
            )
            # Where a page ends depends on the chunks, so there must be only one.
            writer.write_table(pa.Table.from_batches(batches, schema).combine_chunks())


def _as_text(shape: Shape) -> Fitter | None:
    """How to spell values for which pandas, DuckDB and Spark share no type."""
    if shape.kind == "mixed" or shape.depth > _MAX_DEPTH:
        return as_json
    if shape.is_decimal and shape.digits + shape.scale > MAX_DIGITS:
        return lambda number: str(Decimal(number))
    return spell if shape.kind in ("time", "timedelta", "uuid") else None


def _arrow_type(shape: Shape) -> pa.DataType:
    if _as_text(shape):
        return pa.string()
    if shape.is_decimal:
        return pa.decimal128(MAX_DIGITS, shape.scale)
    items = list(map(_arrow_type, shape.items))
    match shape.kind:
        case "tuple" | "record":
            return pa.struct(zip(shape.names or map(str, range(len(items))), items, strict=True))
        case "list":
            return pa.list_(items[0])
        case "map":
            return pa.map_(pa.string(), items[0])
    return _TYPES[shape.kind]


def _array(cells: Cells, shape: Shape) -> pa.Array:
    arrow_type = _arrow_type(shape)
    if isinstance(cells, list) or _as_text(shape) or shape.items:
        with refusing_surrogates():
            return pa.array(list(map(fitter(shape, _as_text), as_objects(cells))), arrow_type)
    if cells.dtype == DECIMAL:
        cells = cells.struct[0]
    elif shape.is_decimal:
        cells = cells.cast(str)  # Arrow's cast from int64 wants room for all of 19 digits.
    return cells.to_arrow().cast(arrow_type)
