"""The formats in which a job's pairs can be written to the parts of OUT."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from chrysaor.task.pairs import Pairs

# A writer gets frames that are not empty, and a file that it can only write to.
type Writer = Callable[[Iterable[Pairs], BinaryIO], None]

# By name, so that the proxy can list them without importing Polars.
OUTPUT_FORMATS = {
    "text": "chrysaor.outputs.text:write_text",
    "lines": "chrysaor.outputs.text:write_lines",
}


def writer_for(name: str) -> Writer:
    writer: Writer = resolve_name(OUTPUT_FORMATS[name])
    return writer
