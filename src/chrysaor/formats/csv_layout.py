"""Finding a CSV file's delimiter and header from its first lines."""

import csv
import re
from _csv import Reader
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from chrysaor.errors import InputError

DELIMITERS = ",;\t|"

_NUMBER = re.compile(r"\s*[-+]?[0-9]+([.,][0-9]+)?\s*")


@dataclass(frozen=True)
class Row:
    fields: list[str]  # Empty if the row's quotes are malformed.
    first_line: int
    last_line: int

    @property
    def used(self) -> int:
        return used_width(self.fields)


@dataclass(frozen=True)
class Table:
    delimiter: str
    first_row: Row | None  # None if there are only empty rows.
    misfits: int = 0  # How many rows are not as wide as the first.


def used_width(fields: Sequence[str]) -> int:
    """How many fields there are without the empty ones that a spreadsheet pads a row with."""
    return next((index + 1 for index in reversed(range(len(fields))) if fields[index].strip()), 0)


def is_empty(line: str, delimiter: str) -> bool:
    return not line.strip(f"{delimiter} \t\r\n")


def is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def parser(lines: Iterable[str], delimiter: str, quote: str | None, *, spaced: bool) -> Reader:
    return csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=quote,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=True,
    )


def is_spaced(line: str, delimiter: str, quote: str | None) -> bool:
    """Whether a space follows every delimiter, as in a header typed `name, city`."""
    if quote:
        line = "x".join(line.split(quote)[::2])
    _, *fields = line.rstrip(f"{delimiter} \r\n").split(delimiter)
    return bool(fields) and delimiter != " " and all(field[:1] == " " for field in fields)


def find_table(
    name: str, lines: dict[int, str], delimiters: str, quote: str | None, *, titles: bool
) -> Table:
    """Try each delimiter on a sample of numbered lines, and take the one that yields a table.

    `csv.Sniffer` would guess where this refuses, and its guesses differ between Python versions.
    """
    text = "".join(lines.values())
    present = [delimiter for delimiter in delimiters if delimiter in text] or [delimiters[0]]
    parsed = {delimiter: list(_rows(lines, delimiter, quote)) for delimiter in present}
    if empty := [delimiter for delimiter, rows in parsed.items() if not rows]:
        return Table(empty[0], None)

    tables = [_table(delimiter, rows, titles) for delimiter, rows in parsed.items()]
    ranked = sorted(
        ((table.first_row.first_line, table.misfits), table.delimiter, table)
        for table in tables
        if table and table.first_row
    )
    if ranked:
        best, _, table = ranked[0]
        choices = [delimiter for rank, delimiter, _ in ranked if rank == best or rank[1] < best[1]]
    else:
        # One column, or so ragged that only the first row can tell.
        choices = [delimiter for delimiter, rows in parsed.items() if len(rows[0].fields) > 1]
        delimiter = choices[0] if choices else delimiters[0]
        table = Table(delimiter, next(_rows(lines, delimiter, quote), None))
    if len(choices) > 1:
        shown = [repr(choice).replace("'", '"') for choice in sorted(choices, key=delimiters.index)]
        raise InputError(
            f"{name}, line {min(lines)}: the delimiter could be {' or '.join(shown)}; "
            f"say which, as in Csv(delimiter={shown[-1]})"
        )
    if titles:
        _refuse_doubtful_title(name, table, parsed.get(table.delimiter) or parsed[present[0]])
    return table


def _refuse_doubtful_title(name: str, table: Table, rows: list[Row]) -> None:
    """Nothing but its looks tells a title from the header of a file with one column."""
    top = rows[0]
    if len(rows) < 3 or len(top.fields) != 1:
        return
    one_word = top.fields[0].isidentifier()
    if table.first_row == rows[1]:
        doubtful = one_word and not _has_gap(top, rows[1])
    else:
        set_apart = _has_gap(top, rows[1]) and not _has_gap(rows[1], rows[2])
        doubtful = table.first_row == top and set_apart and not one_word
    if doubtful:
        raise InputError(
            f"{name}, line {top.first_line}: this could be a title or the name of the only "
            f"column; use Csv(skip_lines={top.last_line}) for a title, "
            f"or else Csv(skip_lines={top.first_line - 1})"
        )


def _has_gap(above: Row, below: Row) -> bool:
    return below.first_line > above.last_line + 1


def _rows(lines: dict[int, str], delimiter: str, quote: str | None) -> Iterator[Row]:
    reader = parser(lines.values(), delimiter, quote, spaced=delimiter != " ")
    start = min(lines, default=1)
    while (first := start + reader.line_num) in lines:
        try:
            fields = next(reader)
        except csv.Error:
            fields = []
        if not is_empty(lines[first], delimiter):
            yield Row(fields, first, start + reader.line_num - 1)


def _table(delimiter: str, rows: list[Row], titles: bool) -> Table | None:
    """The table of two or more columns that most rows fit, if there is one."""
    widths = Counter(len(row.fields) for row in rows if len(row.fields) > 1)
    if not widths:
        return None
    width = max(widths, key=lambda width: (widths[width], width))
    start = _count_titles(rows, width) if titles else 0
    misfits = sum(len(row.fields) != width for row in rows[start:])
    if len(rows[start].fields) != width or 2 * misfits >= len(rows) - start:
        return None
    return Table(delimiter, rows[start], misfits)


def _count_titles(rows: list[Row], width: int) -> int:
    """How many rows are above the header. In doubt none, as a title is dropped without a word."""
    full = max(row.used for row in rows if len(row.fields) == width)

    def is_narrow(row: Row) -> bool:
        return bool(row.fields) and (len(row.fields) < width or 2 * row.used <= full)

    def is_caption(row: Row) -> bool:
        if len(row.fields) != width and row.fields[:1] and row.fields[0].startswith("#"):
            return True
        # Padded to two columns, it could as well be a header that leaves one unnamed.
        return row.used == 1 and len(row.fields) != 2

    count = 0
    while count < len(rows) - 1 and (is_narrow(rows[count]) or is_caption(rows[count])):
        count += 1
    if not count:
        return 0
    gaps = [n for n in range(1, count + 1) if _has_gap(rows[n - 1], rows[n])]
    set_apart = max(gaps, default=0)
    captions = count - set_apart
    if not all(map(is_caption, rows[set_apart:count])) or captions >= len(rows) - count:
        return 0
    # Years may head columns, but without a gap above them numbers are more likely data.
    numbers = [is_number(field) for field in rows[count].fields]
    if any(numbers) and (captions or numbers[0] or not all(map(is_caption, rows[:count]))):
        return 0
    return count
