"""Reading the rows of a CSV file whose layout is known."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import repeat
from typing import TYPE_CHECKING

from msgspec import Struct

from chrysaor.errors import InputError
from chrysaor.formats import raw
from chrysaor.formats.base import BadRecord, Batch
from chrysaor.formats.csv_layout import is_empty, parser, used_width
from chrysaor.formats.lines import Block

if TYPE_CHECKING:
    import polars as pl

_MAX_REGULAR_WIDTH = 500  # Keeps the expression for a row within the limit of Polars' regexes.


class Layout(Struct, frozen=True):
    """What the top of a file says about all its pieces."""

    delimiter: str
    quote: str | None
    spaced: bool  # Whether spaces after a delimiter belong to it.
    columns: tuple[str, ...]
    width: int  # More than there are columns, if every row ends in empty fields.
    header_end: int  # The last line that holds no record.

    def whole_rows(self, name: str, blocks: Iterable[Block]) -> Iterator[Block]:
        """Leave out the header, and regroup lines so that no block ends inside a quoted field."""
        held: list[Block] = []
        held_size = 0
        for block in blocks:
            if block.first_line and block.first_line <= self.header_end:
                block = block.tail(self.header_end + 1 - block.first_line)
            if held:
                end = self._end_of_open_row(block)
                held.append(block.part(0, end) if end else block)
                held_size += len(held[-1].data)
                if held_size > raw.MAX_RECORD_SIZE:
                    raise self._never_closed(name, held, f"within {raw.MAX_RECORD_SIZE >> 20} MiB")
                if not end:
                    continue
                yield replace(held[0], data=b"".join(part.data for part in held))
                held, block = [], block.tail(end)
            if self._ends_in_quotes(block.data, inside=False):
                held, held_size = [block], len(block.data) - block.starts[-2]
            elif block.data:
                yield block
        if held:
            raise self._never_closed(name, held, "before the end of the file")

    def read(self, block: Block) -> Iterator[Batch[list[list[str]]] | BadRecord]:
        """Rows as lists, which hold one field per column and perhaps empty ones after those."""
        try:
            rows = self._split(block)
        except UnicodeDecodeError, csv.Error:
            rows = []
        if self._all_are_records(rows):
            yield Batch(rows, self._locator(block))
        else:
            yield from self._read_one_by_one(block)

    def read_columns(self, block: Block) -> Iterator[Batch[pl.DataFrame] | BadRecord]:
        import polars as pl

        if (frame := self._regular_frame(block)) is not None:
            yield Batch(frame, self._locator(block))
            return
        for item in self.read(block):
            if isinstance(item, BadRecord):
                yield item
            else:
                columns = dict(zip(self.columns, zip(*item.rows, strict=True), strict=False))
                yield Batch(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), item.locate)

    def _regular_frame(self, block: Block) -> pl.DataFrame | None:
        """Polars is quick but pads short rows, so it only gets blocks that follow RFC 4180."""
        import polars as pl

        if self.spaced or self.width > _MAX_REGULAR_WIDTH or block.decoding_fault():
            return None
        text = block.data.decode(block.codec)
        text += "" if text.endswith("\n") else "\n"
        if (
            text.startswith("\ufeff")
            or not pl.Series([text]).str.contains(self._regular_rows()).item()
        ):
            return None
        frame = pl.read_csv(
            # The extra line keeps Polars from taking the first bytes for zlib data.
            f"#\n{text}".encode(),
            skip_lines=1,
            has_header=False,
            separator=self.delimiter,
            quote_char=self.quote,
            schema={f"column_{index}": pl.String for index in range(self.width)},
            empty_string_is_null=False,
        )[:, : len(self.columns)]
        blank = pl.all_horizontal(pl.all().str.strip_chars(" \t") == "")
        if frame.select(blank.any()).item():
            return None
        frame.columns = list(self.columns)
        return frame

    def _regular_rows(self) -> str:
        delimiter, quote = (rf"\x{ord(sign):02x}" for sign in (self.delimiter, self.quote or "\n"))
        field = rf"[^{delimiter}{quote}\r\n]*"
        if self.quote:
            field = f"(?:{field}|(?:{quote}[^{quote}]*{quote})+)"
        more, padding = len(self.columns) - 1, self.width - len(self.columns)
        return rf"\A(?:{field}(?:{delimiter}{field}){{{more}}}{delimiter}{{{padding}}}\r?\n)*\z"

    def _split(self, block: Block) -> list[list[str]]:
        if self.spaced or (self.quote and self.quote.encode() in block.data):
            return list(self._parse(block.data.splitlines(keepends=True), block.codec))
        return list(map(str.split, block.lines(), repeat(self.delimiter)))  # Twice as fast.

    def _parse(self, lines: Iterable[bytes], codec: str) -> Iterator[list[str]]:
        decode = bytes.decode if codec == "utf-8" else partial(str, encoding=codec)
        return parser(map(decode, lines), self.delimiter, self.quote, spaced=self.spaced)

    def _all_are_records(self, rows: list[list[str]]) -> bool:
        if set(map(len, rows)) != {self.width}:
            return False
        if self.width > len(self.columns) and max(map(used_width, rows)) > len(self.columns):
            return False
        return all(row[0].strip() or used_width(row) for row in rows)

    def _read_one_by_one(self, block: Block) -> Iterator[Batch[list[list[str]]] | BadRecord]:
        rows: list[list[str]] = []
        starts: list[int] = []
        for first, lines in self._row_lines(block):
            try:
                fields = next(self._parse(lines, block.codec))
                cause = self._misfit(fields)
            except UnicodeDecodeError:
                cause = block.part(first, first + len(lines)).decoding_fault()
            except csv.Error:
                cause = (
                    "text follows a closing quote; double the quotes inside a quoted field, "
                    "or use Csv(quote=None) if quotes are ordinary characters"
                )
            if cause is None:
                rows.append(fields)
                starts.append(first)
                continue
            if rows:
                yield Batch(rows, partial(_locate, block, starts))
                rows, starts = [], []
            extent = f" (the row has {len(lines)} lines)" if len(lines) > 1 else ""
            yield BadRecord(block.locate(first), cause + extent)
        if rows:
            yield Batch(rows, partial(_locate, block, starts))

    def _misfit(self, fields: list[str]) -> str | None:
        if len(fields) != self.width:
            return (
                f"the row has {len(fields)} field{'s' * (len(fields) != 1)}, not {self.width}; "
                "mend it or skip bad records, or set Csv(delimiter=..., skip_lines=...) if the "
                f"columns are not {_abridged(self.columns)}"
            )
        if (used := used_width(fields)) > len(self.columns):
            return f"field {used} has a value but no column name; give Csv(columns=[...])"
        return None

    def _locator(self, block: Block) -> Callable[[int], str]:
        starts = cache(lambda: [first for first, _ in self._row_lines(block)])
        return lambda row: block.locate(starts()[row])

    def _row_lines(self, block: Block) -> Iterator[tuple[int, list[bytes]]]:
        """For each row that is not empty, the index of its first line, and its lines."""
        lines = block.data.splitlines(keepends=True)
        first, inside = 0, False
        for end, line in enumerate(lines, 1):
            inside = self._ends_in_quotes(line, inside)
            if not inside:
                if not is_empty(line.decode("latin-1"), self.delimiter):
                    yield first, lines[first:end]
                first = end
        if inside:
            yield first, lines[first:]

    def _end_of_open_row(self, block: Block) -> int | None:
        """How many lines it takes to finish a row that the previous block left inside quotes."""
        if self.quote and self.quote.encode() in block.data:
            for count, line in enumerate(block.data.splitlines(), 1):
                if not self._ends_in_quotes(line, inside=True):
                    return count
        return None

    def _ends_in_quotes(self, lines: bytes, inside: bool) -> bool:
        """Whether a quoted field is open after these lines, given whether one was before them.

        An odd run of quotes that does not start a field either closes one or is plain text, as
        in `5" nail`. Either way no field is open after it, and only later quotes need counting.
        """
        if not self.quote or not (end := lines.rfind(quote := self.quote.encode()) + 1):
            return inside
        last_closing_run = _last_closing_run(self.delimiter, self.quote, self.spaced)
        if settled := last_closing_run.match(lines, 0, end):
            return lines.count(quote, settled.end(), end) % 2 == 1
        return (inside + lines.count(quote, 0, end)) % 2 == 1

    def _never_closed(self, name: str, held: list[Block], where: str) -> InputError:
        *_, (first, _) = self._row_lines(held[0])
        return InputError(
            f"{name}, {held[0].locate(first)}: a quote in this row is not closed {where}; "
            "use Csv(quote=None) if quotes are ordinary characters"
        )


@cache
def _last_closing_run(delimiter: str, quote: str, spaced: bool) -> re.Pattern[bytes]:
    delimiter, quote = re.escape(delimiter), re.escape(quote)
    odd_run = f"(?:{quote}{quote})*+{quote}"
    text = rf"[^{delimiter}\r\n ] *+" if spaced else rf"[^{delimiter}\r\n]"
    return re.compile(f".*{text}(?<!{quote}){odd_run}".encode(), re.DOTALL)


def _locate(block: Block, starts: list[int], row: int) -> str:
    return block.locate(starts[row])


def _abridged(columns: tuple[str, ...]) -> str:
    return ", ".join(ascii(column[:30]) for column in columns[:3]) + ", ..." * (len(columns) > 3)
