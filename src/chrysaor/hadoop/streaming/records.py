"""Lines of bytes as columns, and back.

Polars' string kernels want UTF-8, and a program may write anything. So each byte is held as the
character of the same number, as in Latin-1. That keeps their order, and ASCII stays as it is.
"""

import io
import re
from collections.abc import Iterable, Iterator

import polars as pl

from chrysaor.hadoop.streaming.settings import Fields
from chrysaor.task.pairs import BLOCK_WEIGHT, Pairs, pairs

_ENCODED_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")
_SAMPLE = 20_000


def held(text: str) -> str:
    """How a column holds the bytes of this text."""
    return text.encode().decode("latin-1")


def shown(item: str) -> str:
    return item.encode("latin-1").decode(errors="backslashreplace")


def to_lines(block: bytes) -> pl.Series:
    if not block.isascii():
        block = block.decode("latin-1").encode()
    # The empty line keeps Polars from taking the first bytes for a sign of compression.
    return pl.read_lines(b"\n" + block).to_series().slice(1)


def to_bytes(lines: pl.Series) -> bytes:
    return _written(lines.to_frame(), ",")


def _written(columns: pl.DataFrame, separator: str) -> bytes:
    buffer = io.BytesIO()
    columns.write_csv(buffer, include_header=False, separator=separator, quote_style="never")
    block = buffer.getvalue()
    return block if block.isascii() else block.decode().encode("latin-1")


def java_string(block: bytes) -> str:
    """What Java makes of these bytes. It replaces a surrogate once, where Python would thrice."""
    return _ENCODED_SURROGATE.sub(b"\xff", block).decode(errors="replace")


def through_java(items: pl.Series) -> pl.Series:
    """Some of Hadoop's classes work on strings, and so replace whatever is not UTF-8."""
    block = to_bytes(items)
    return items if block.isascii() else to_lines(java_string(block).encode())


def split(block: bytes, fields: Fields) -> Pairs:
    """A line with too few separators is all key."""
    lines, separator, count = to_lines(block), held(fields.separator), fields.count
    if count > 1:
        most = lines.str.count_matches(separator, literal=True).top_k(1).item()
        count = min(count, most + 1)
    parts = lines.str.splitn(separator, count + 1).struct.unnest()
    key = pl.concat_str(parts.columns[:count], separator=separator, ignore_nulls=True)
    return parts.select(key=key if count > 1 else pl.first(), value=pl.last().fill_null(""))


def join(frame: Pairs, separator: str) -> bytes:
    if len(separator.encode()) == 1:  # Twice as fast.
        return _written(frame, separator)
    lines = pl.concat_str("key", "value", separator=held(separator))
    return to_bytes(frame.select(lines).to_series())


def bundle(frame: Pairs) -> Pairs:
    """Where keys repeat, a key's values share a row, so that far fewer are hashed and sorted."""
    sample = frame["key"].head(_SAMPLE)
    if sample.n_unique() > len(sample) * 3 // 4:
        return frame
    groups = frame.group_by("key", maintain_order=True).agg("value")
    return pairs(groups["key"], groups["value"].list.join("\n"))


def unbundle(frames: Iterable[Pairs]) -> Iterator[Pairs]:
    """One row for each value again, a block's weight at a time."""
    for frame in frames:
        counts = frame["value"].str.count_matches("\n", literal=True).cast(pl.Int64)
        if not counts.sum():
            yield frame
            continue
        weights = (frame["key"].str.len_bytes().cast(pl.Int64) + 32) * counts
        start = 0
        for length in (weights.cum_sum() // BLOCK_WEIGHT).rle().struct.field("len"):
            some = frame.slice(start, length)
            yield some.with_columns(pl.col("value").str.split("\n")).explode("value")
            start += length
