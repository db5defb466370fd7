"""Output as lines: `key<TAB>value`, or the key alone."""

import reprlib
from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from chrysaor.outputs.spelling import spell_all
from chrysaor.task.columns import to_objects
from chrysaor.task.pairs import Pairs
from chrysaor.task.values import PairError

_OTHER_FORMATS = "choose --output-format jsonl, csv or parquet"


def write_text(frames: Iterable[Pairs], out: BinaryIO) -> None:
    for frame in frames:
        keys, values = spell_all(frame["key"]), spell_all(frame["value"])
        _refuse(frame["key"], keys, "\t\n\r", "a tab or line break in a key")
        _refuse(frame["value"], values, "\n\r", "a line break in a value")
        _write(pl.DataFrame({"key": keys, "value": values}), out)


def write_lines(frames: Iterable[Pairs], out: BinaryIO) -> None:
    for frame in frames:
        if frame["value"].dtype != pl.Null:
            raise PairError('the "lines" format writes only keys, so every value must be None')
        keys = spell_all(frame["key"])
        _refuse(frame["key"], keys, "\n\r", "a line break in a key")
        _write(keys.to_frame("key"), out)


def _refuse(column: pl.Series, spelled: pl.Series, characters: str, what: str) -> None:
    if column.dtype.is_numeric():
        return
    if (found := spelled.str.contains(f"[{characters}]")).any():
        example = reprlib.repr(to_objects(column.filter(found).head(1))[0])
        raise PairError(
            f"{what} would make the text output ambiguous ({example}); {_OTHER_FORMATS}"
        )


def _write(columns: pl.DataFrame, out: BinaryIO) -> None:
    columns.write_csv(out, include_header=False, separator="\t", quote_style="never")
