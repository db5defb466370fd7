"""What can name the columns of a table."""

from collections.abc import Sequence

from chrysaor.errors import UsageError

MAX_FIELDS = 1000  # The keys of a wider dict are data, not names.


def can_be_names(names: Sequence[str]) -> bool:
    """Spark and DuckDB take `id` and `ID` for one column."""
    distinct = len({name.lower() for name in names if name and name.isprintable()})
    return 0 < distinct == len(names) <= MAX_FIELDS


def checked_names(names: Sequence[str]) -> tuple[str, ...]:
    is_list = isinstance(names, (list, tuple)) and all(isinstance(name, str) for name in names)
    if not is_list or (names and not can_be_names(names)):
        raise UsageError(f"columns= is a list of names that differ by more than case: {names!r}")
    return tuple(names)
