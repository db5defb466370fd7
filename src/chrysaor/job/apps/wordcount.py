"""Counts words, as `str.split()` finds them."""

__lazy_modules__ = ["polars"]  # Only the workers need it.

import polars as pl

from chrysaor import Job, agg, batch

OTHER_SPACE = r"[[\s\x1c-\x1f]&&[^ ]]"  # Python counts these four separators as space too.


@batch
def words(frame: pl.DataFrame) -> pl.LazyFrame:
    line = pl.col("line")
    if frame["line"].str.contains(OTHER_SPACE).any():
        line = line.str.replace_all(OTHER_SPACE, " ")
    found = frame.lazy().select(key=line.str.split(" ").explode())
    return found.filter(pl.col("key") != "").with_columns(value=pl.lit(1, pl.Int64))


job = Job(mapper=words, reducer=agg.sum)
