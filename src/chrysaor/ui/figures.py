"""Durations, money and tables, spelled alike wherever they are shown."""

from collections.abc import Collection, Sequence


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def money(amount: float) -> str:
    """In the currency of clouds.toml, which it does not name."""
    return "<0.01" if 0 < amount < 0.005 else f"{amount:,.2f}"


def table(rows: Sequence[Sequence[str]], numeric: Collection[int]) -> str:
    """Short rows are padded. The columns with those numbers are set flush right."""
    columns = max(map(len, rows))
    rows = [[*row, *[""] * (columns - len(row))] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if number in numeric else cell.ljust(width)
            for number, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
