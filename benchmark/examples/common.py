"""What the examples' benchmarks share."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

EXAMPLES = Path(__file__).parents[2] / "examples"


def script(name: str) -> Path:
    return EXAMPLES / name / f"{name}.py"


def run_command(name: str, out: Path, *arguments: object) -> list[str]:
    command = [sys.executable, "-m", "chrysaor", "run", script(name), *arguments, "-o", out]
    return [*map(str, command), "--quiet"]


def zipf(random: np.random.Generator, distinct: int, count: int) -> np.ndarray:
    """Numbers below `distinct`, of which n comes about 1/(n+1) as often as 0."""
    return ((distinct + 1) ** random.random(count)).astype(np.int64) - 1


def made_up_words(random: np.random.Generator, count: int) -> pl.Series:
    letters = random.integers(ord("a"), ord("z") + 1, (count, 10), np.uint8)
    words = pl.Series(letters.view("S10").ravel()).cast(pl.String)
    return words.str.head(pl.Series(random.integers(4, 11, count)))


def read_text(out: Path, **columns: type[pl.DataType]) -> pl.DataFrame:
    """The tab-separated parts that either engine wrote."""
    parts = [part for part in out.glob("part-*") if part.stat().st_size]
    return pl.scan_csv(parts, separator="\t", has_header=False, schema=columns).collect()


def same_rows(ours: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    return len(ours) > 0 and ours.sort(pl.all()).equals(theirs.sort(pl.all()))
