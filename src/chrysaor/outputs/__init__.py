"""The formats in which a job's pairs can be written to the parts of OUT."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from chrysaor.outputs.table import Table
    from chrysaor.task.pairs import Pairs

# A writer gets frames that are not empty, and a file that it can only write to.
type Writer = Callable[[Iterable[Pairs], BinaryIO], None]
type TableWriter = Callable[[Table, Iterable[Pairs], BinaryIO], None]

# By name, so that the proxy can list them without importing Polars.
TABLE_FORMATS = {
    "csv": "chrysaor.outputs.rows:write_csv",
    "jsonl": "chrysaor.outputs.rows:write_jsonl",
    "parquet": "chrysaor.outputs.parquet:write_parquet",
}
OUTPUT_FORMATS = {
    "text": "chrysaor.outputs.text:write_text",
    "lines": "chrysaor.outputs.text:write_lines",
    **TABLE_FORMATS,
}


def writer_for(name: str) -> Writer:
    """What a job's last step writes. For a table that is just the shape: see task/tables.py."""
    target = "chrysaor.outputs.table:write_shape" if name in TABLE_FORMATS else OUTPUT_FORMATS[name]
    writer: Writer = resolve_name(target)
    return writer


def table_writer_for(name: str) -> TableWriter:
    writer: TableWriter = resolve_name(TABLE_FORMATS[name])
    return writer
