"""CSV and its relatives, as spreadsheets and databases save them."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec

from chrysaor.errors import InputError, UsageError
from chrysaor.formats import lines, raw
from chrysaor.formats.base import BadRecord, Batch, Format, Piece
from chrysaor.formats.compressed import compression_of
from chrysaor.formats.csv_layout import (
    DELIMITERS,
    Row,
    find_table,
    is_number,
    is_spaced,
    used_width,
)
from chrysaor.formats.csv_rows import Layout
from chrysaor.formats.lines import Block, Encoded

if TYPE_CHECKING:
    import polars as pl

_RECORDS_SIZE = 32 * 2**10  # Rows swell tenfold as dicts, and should still fit the CPU's cache.
_SAMPLE_LINES = 100
_SAMPLE_SIZE = 4 * 2**20
_DECLARED_DELIMITER = re.compile(r'("?)sep=([\t !#-/:-~])\1[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Csv(Encoded, Format):
    """A `dict` of `str` per row. Frames have a String column for each of the file's columns."""

    delimiter: str | None = None  # Comma, semicolon, tab or bar are found without it.
    quote: str | None = '"'  # None if quotes are ordinary characters.
    columns: Sequence[str] | None = None  # Names to use in place of the header's.
    header: bool = True
    skip_lines: int | None = None  # The lines above the table. A title is found without it.

    def __post_init__(self) -> None:
        super().__post_init__()
        for option, sign in ("delimiter", self.delimiter), ("quote", self.quote):
            if sign is not None and not re.fullmatch(r"[^\r\n\x80-\U0010ffff]", sign):
                raise UsageError(f"Csv({option}={sign!r}) must be one ASCII character")
        if self.quote and self.quote in (self.delimiter or DELIMITERS) + " \t":
            raise UsageError(f"Csv(quote={self.quote!r}) must not be a delimiter or a space")
        if self.skip_lines is not None and self.skip_lines < 0:
            raise UsageError("Csv(skip_lines=...) must not be negative")
        if self.columns is not None:
            names = tuple(self.columns)
            if isinstance(self.columns, str) or not names or len(set(names)) < len(names):
                raise UsageError("Csv(columns=...) must be a list of different names")
            object.__setattr__(self, "columns", names)
        elif not self.header:
            raise UsageError("Csv(header=False) needs columns=[...] to name the fields")

    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        lines.check_start(name, file, self.encoding)
        layout = self._layout(name, file)
        start, line, size = 0, 1, file.seek(0, os.SEEK_END)

        def piece(end: int) -> Piece:
            position = file.tell()
            extent = raw.hash_extent(file, start, end)
            file.seek(position)
            return Piece(name, (extent,), msgspec.json.encode((layout, line)).decode())

        if size > split_size and lines.is_splittable(self.encoding) and not compression_of(name):
            step = min(split_size, raw.CHUNK_SIZE)
            for block in layout.whole_rows(name, lines.blocks(name, file, self.encoding, step)):
                if block.first_line and block.offset + step // 2 >= start + split_size:
                    yield piece(block.offset)
                    start, line = block.offset, block.first_line
        yield piece(size)

    def records(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[list[Any]] | BadRecord]:
        layout, blocks = self._open(piece, extents[0], _RECORDS_SIZE)
        for block in blocks:
            for item in layout.read(block):
                if isinstance(item, BadRecord):
                    yield item
                else:
                    pairs = map(zip, repeat(layout.columns), item.rows)
                    yield Batch(list(map(dict, pairs)), item.locate)

    def frames(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[pl.DataFrame] | BadRecord]:
        layout, blocks = self._open(piece, extents[0], lines.FRAME_SIZE)
        for block in blocks:
            yield from layout.read_columns(block)

    def _open(self, piece: Piece, file: BinaryIO, size: int) -> tuple[Layout, Iterator[Block]]:
        _allow_long_fields()
        layout, line = msgspec.json.decode(piece.notes, type=tuple[Layout, int])
        blocks = lines.blocks(piece.file, file, self.encoding, size, piece.extents[0].start, line)
        return layout, layout.whole_rows(piece.file, blocks)

    def _layout(self, name: str, file: BinaryIO) -> Layout:
        _allow_long_fields()
        sample = self._sample(name, file)
        above = min(sample, default=(self.skip_lines or 0) + 1) - 1
        texts = {number: line.data.decode(line.codec, "replace") for number, line in sample.items()}
        named_tsv = ".tsv." in f"{name.lower()}.".rpartition("/")[2]
        delimiters = "\t" if named_tsv and "\t" in "".join(texts.values()) else DELIMITERS
        if declared := _DECLARED_DELIMITER.fullmatch(texts.get(above + 1, "")):
            above += 1
            delimiters = declared[2]
            del texts[above]
        titles = self.header and self.skip_lines is None
        table = find_table(name, texts, self.delimiter or delimiters, self.quote, titles=titles)
        row = table.first_row
        if row is None and len(sample) == _SAMPLE_LINES:
            raise InputError(
                f"{name}: only empty rows follow line {above}; set Csv(skip_lines=...)"
            )
        columns = tuple(self.columns or ("",))
        if row is None or not self.header:
            return Layout(table.delimiter, self.quote, False, columns, len(columns), above)
        for number in range(row.first_line, row.last_line + 1):
            if not self.columns and (fault := sample[number].decoding_fault()):
                raise InputError(f"{name}, line {number}: {fault}")
        spaced = is_spaced(texts[row.first_line], table.delimiter, self.quote)
        columns = self._columns(f"{name}, line {row.first_line}", row)
        return Layout(table.delimiter, self.quote, spaced, columns, len(row.fields), row.last_line)

    def _sample(self, name: str, file: BinaryIO) -> dict[int, Block]:
        """The first lines by their numbers, from the first one that might matter."""
        sample: dict[int, Block] = {}
        blanks = f"{self.delimiter or DELIMITERS} \t\r\n".encode()
        number = size = 0
        for block in lines.blocks(name, file, self.encoding, 16 * 2**10):
            for index in range(len(block.starts) - 1):
                number += 1
                line = block.part(index, index + 1)
                if sample or (number > (self.skip_lines or 0) and line.data.strip(blanks)):
                    sample[number] = line
                    size += len(line.data)
                if len(sample) == _SAMPLE_LINES or size > _SAMPLE_SIZE:
                    return sample
        return sample

    def _columns(self, place: str, header: Row) -> tuple[str, ...]:
        if not header.fields:
            raise InputError(
                f"{place}: the header's quotes do not pair up; set Csv(skip_lines=...) if it is "
                "not the header, or Csv(quote=None) if quotes are ordinary characters"
            )
        if self.columns:
            if not header.used <= len(self.columns) <= len(header.fields):
                raise InputError(
                    f"{place}: the header has {len(header.fields)} fields, "
                    f"but Csv(columns=...) names {len(self.columns)}"
                )
            return tuple(self.columns)
        names = [field.strip() for field in header.fields[: used_width(header.fields) or 1]]
        if any("\0" in name for name in names):
            raise InputError(
                f"{place}: the header holds NUL characters; "
                "name the file's encoding, such as --encoding utf-16-le"
            )
        if self.skip_lines is None and all(map(is_number, names)):
            raise InputError(
                f"{place}: the header holds only numbers; use Csv(header=False, columns=[...]) "
                f"if it is a record, or Csv(skip_lines={header.first_line - 1}) if it is the header"
            )
        if self.skip_lines is None and "" in names[1:]:  # pandas leaves only the first unnamed.
            raise InputError(
                f"{place}: column {names.index('', 1) + 1} has no name; use "
                f"Csv(skip_lines={header.last_line}) if the real header is below this row, "
                "or else name all columns with Csv(columns=[...])"
            )
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"{place}: {count} columns are named {name[:50]!a}; "
                "name all columns with Csv(columns=[...])"
            )
        return tuple(names)


def _allow_long_fields() -> None:
    csv.field_size_limit(2**31 - 1)  # The limit on a record's size applies instead.
