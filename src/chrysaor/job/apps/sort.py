"""Sorts lines by their bytes, in one total order across the parts."""

__lazy_modules__ = ["polars"]  # Only the workers need it.

import polars as pl

from chrysaor import Job, agg, batch


@batch
def lines(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(key="line", value=None)


job = Job(mapper=lines, reducer=agg.identity, partitioner="range", output="lines")
