"""The input formats that a job takes as `format=`."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from chrysaor.errors import UsageError
from chrysaor.formats.base import Format
from chrysaor.formats.lines import Encoded

if TYPE_CHECKING:
    from chrysaor.formats.csv import Csv
    from chrysaor.formats.jsonl import JsonLines
    from chrysaor.formats.parquet import Parquet
    from chrysaor.formats.reader import Reader
    from chrysaor.formats.text import Text

__all__ = ["Csv", "Format", "JsonLines", "Parquet", "Reader", "Text", "resolve"]

_BY_NAME = {"text": "Text", "csv": "Csv", "jsonl": "JsonLines", "parquet": "Parquet"}
_MODULES = {format: name for name, format in _BY_NAME.items()} | {"Reader": "reader"}


def __getattr__(name: str) -> type[Format]:
    """Import only the formats that a job uses."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    format: type[Format] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return format


def resolve(format: str | Format, encoding: str | None = None) -> Format:
    """The format that a job names, with the command line's `--encoding` in place of its own."""
    if isinstance(format, str) and format in _BY_NAME:
        format = __getattr__(_BY_NAME[format])()
    if not isinstance(format, Format):
        raise UsageError(
            f"unknown format {format!r}; choose {', '.join(map(repr, _BY_NAME))}, "
            "or an object such as Csv(delimiter=';')"
        )
    # A job may mix text with Parquet, to which an encoding means nothing.
    if encoding is not None and isinstance(format, Encoded):
        return replace(format, encoding=encoding)
    return format
