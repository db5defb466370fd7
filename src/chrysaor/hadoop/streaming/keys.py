"""Where a key goes and how it sorts: Hadoop's partitioners and KeyFieldBasedComparator."""

from collections.abc import Iterator, Sequence

import polars as pl

from chrysaor.hadoop.streaming.hashing import hash_lines
from chrysaor.hadoop.streaming.records import held, java_string, through_java, to_bytes, to_lines
from chrysaor.hadoop.streaming.settings import KeyPart, Step
from chrysaor.task.pairs import Pairs

_IN_LINES = bytes(byte for byte in range(256) if byte not in b"\n\r")
_OPPOSITES = bytes.maketrans(_IN_LINES, _IN_LINES[::-1])
_AFTER_ANY_BYTE = "\u0100"


def partitions_of(step: Step, keys: pl.Series) -> pl.Series:
    if step.partition_by is None:
        hashes = hash_lines(to_bytes(keys), pl.Int8, 1)
    elif step.partition_by:
        parts = _parts(through_java(keys), step.partition_by, held(step.key_separator))
        chosen = pl.select(pl.concat_str(parts, ignore_nulls=True)).to_series()
        hashes = hash_lines(to_bytes(chosen), pl.Int8, 0)
    else:
        hashes = hash_lines(java_string(to_bytes(keys)).encode("utf-16-le"), pl.UInt16, 0)
    return hashes % 2**31 % step.reducers


def ranks_of(step: Step, frame: Pairs) -> list[pl.Series]:
    """Hadoop leaves keys that compare alike in any order. Here, their bytes decide."""
    keys = frame["key"]
    parts = _parts(keys, step.sort_by, held(step.key_separator))
    return [
        *(
            rank
            for part, how in zip(parts, step.sort_by, strict=True)
            for rank in _ranks(part, how)
        ),
        keys,
    ]


def _parts(keys: pl.Series, wanted: Sequence[KeyPart], separator: str) -> list[pl.Series]:
    """Each wanted range of each key, or null where the key ends before the range begins."""
    if not wanted:
        return []
    count = max(max(part.first_field, part.last_field) for part in wanted)
    starts, ends = zip(*_fields(keys, separator, count), strict=True)
    sizes = keys.str.len_chars().cast(pl.Int64)
    found = []
    for part in wanted:
        start, end = starts[part.first_field - 1] + (part.first_byte - 1), sizes
        if last := part.last_field:
            end = starts[last - 1] + part.last_byte if part.last_byte else ends[last - 1]
        length = (end.fill_null(sizes) - start).clip(0)
        text = pl.when(start < sizes).then(pl.lit(keys).str.slice(start, length))
        found.append(pl.select(text).to_series())
    return found


def _fields(keys: pl.Series, separator: str, count: int) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Where each field starts and ends, or null where a key has no such field."""
    start, rest = pl.zeros(len(keys), pl.Int64, eager=True), keys
    for _ in range(count):
        field, rest = rest.str.splitn(separator, 2).struct.unnest()
        end = start + field.str.len_chars()
        yield start.set(field.is_null(), None), end
        start = end + len(separator)
        if len(separator) > 1:  # Hadoop skips only one byte of it, and so miscounts from here on.
            rest = separator[1:] + rest


def _ranks(part: pl.Series, how: KeyPart) -> list[pl.Series]:
    direction = -1 if how.reverse else 1
    is_there, part = part.is_not_null().cast(pl.Int8) * direction, part.fill_null("")
    if not how.numeric:
        return [is_there, _reversed(part) if how.reverse else part]

    # Numbers have any length, so they rank by sign and magnitude, and then by their digits.
    number = part.str.extract_groups(r"^(-?)0*([0-9]*)\.?([0-9]*)").struct.unnest()
    minus, whole, fraction = number
    digits = (whole + fraction).str.strip_chars_end("0")
    sign = (digits != "").cast(pl.Int64) * (1 - 2 * (minus == "-").cast(pl.Int64)) * direction
    if (descends := sign < 0).any():
        digits = _reversed(digits).zip_with(descends, digits)
    return [is_there, sign * (whole.str.len_bytes() + 1), digits]


def _reversed(items: pl.Series) -> pl.Series:
    """Stand-ins that sort the other way round."""
    return to_lines(to_bytes(items).translate(_OPPOSITES)) + _AFTER_ANY_BYTE
