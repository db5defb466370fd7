"""MapReduce whose answer can be trusted although a cloud goes down, corrupts data or lies."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chrysaor import agg as agg
    from chrysaor.errors import ChrysaorError as ChrysaorError
    from chrysaor.formats import Csv as Csv
    from chrysaor.formats import JsonLines as JsonLines
    from chrysaor.formats import Parquet as Parquet
    from chrysaor.formats import Reader as Reader
    from chrysaor.formats import Text as Text
    from chrysaor.job.context import count as count
    from chrysaor.job.context import param as param
    from chrysaor.job.context import source as source
    from chrysaor.job.model import Job as Job
    from chrysaor.job.model import batch as batch
    from chrysaor.result import Result as Result

__version__ = "0.1.0"

# Every agent and every `--help` imports this package, so its names are loaded on first use.
_EXPORTS = {
    "errors": ("ChrysaorError",),
    "formats": ("Csv", "JsonLines", "Parquet", "Reader", "Text"),
    "job.context": ("count", "param", "source"),
    "job.model": ("Job", "batch"),
    "result": ("Result",),
}


def __getattr__(name: str) -> object:
    if name == "agg":
        return import_module("chrysaor.agg")
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"chrysaor.{module}"), name)
    raise AttributeError(f"module 'chrysaor' has no attribute {name!r}")
