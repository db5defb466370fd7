"""Seeded inputs, each made once and kept."""

import gzip
import shutil
import string
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl

from chrysaor.job.apps import APPS
from chrysaor.job.generator import generate

_SMALL_FILES = 10_000
_GZIP_FILES = 16
_SALE_SIZE = 48  # As a row of CSV.
_SALES_AT_ONCE = 1_000_000
_CYRILLIC = str.maketrans(string.ascii_lowercase, "".join(map(chr, range(0x430, 0x44A))))


def input_for(kind: str, size: int, folder: Path) -> Path:
    """A folder of about `size` bytes, before any compression."""
    path, draft = folder / f"{kind}-{size}", folder / "draft"
    if not path.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        make = _MAKERS.get(kind) or import_module(f"benchmark.examples.{kind}").generate
        make(draft, size)
        draft.rename(path)
    return path


def _for_app(app: str, folder: Path, size: int) -> None:
    with (folder / "input.txt").open("wb") as file:
        file.writelines(generate(app, size))


def _cyrillic(folder: Path, size: int) -> None:
    with (folder / "input.txt").open("w", encoding="utf-8") as file:
        blocks = generate("wordcount", size * 5 // 9, seed=1)
        file.writelines(block.decode().translate(_CYRILLIC) for block in blocks)


def _shares(size: int, count: int) -> Iterator[bytes]:
    text, start = b"".join(generate("wordcount", size, seed=2)), 0
    for number in range(1, count + 1):
        end = text.index(b"\n", len(text) * number // count - 1) + 1
        yield text[start:end]
        start = end


def _small_files(folder: Path, size: int) -> None:
    for number, share in enumerate(_shares(size, _SMALL_FILES)):
        (folder / f"{number:05}.txt").write_bytes(share)


def _gzip(folder: Path, size: int) -> None:
    for number, share in enumerate(_shares(size, _GZIP_FILES)):
        (folder / f"{number:02}.txt.gz").write_bytes(gzip.compress(share, compresslevel=3))


def _sales(format: str, row_size: int, folder: Path, size: int) -> None:
    random, rows = np.random.default_rng(0), size // row_size
    for first in range(0, rows, _SALES_AT_ONCE):
        draw = partial(random.integers, size=min(_SALES_AT_ONCE, rows - first))
        numbers = {"day": draw(365), "shop": draw(200), "item": draw(500), "cents": draw(10**5)}
        sales = pl.DataFrame(numbers | {"units": draw(1, 20)}).select(
            sale=pl.int_range(pl.len()) + first,
            day=(pl.col("day") + 20_000).cast(pl.Date).cast(pl.String),
            shop=pl.format("shop-{}", "shop"),
            item=pl.format("item-{}", "item"),
            units="units",
            price=(pl.col("cents").cast(pl.Decimal(scale=2)) / 100).cast(pl.String),
        )
        write = getattr(sales, f"write_{format}")
        write(folder / f"sales-{first // _SALES_AT_ONCE:03}.{format}")


_MAKERS: dict[str, Callable[[Path, int], None]] = {
    **{app: partial(_for_app, app) for app in APPS},
    "cyrillic": _cyrillic,
    "small_files": _small_files,
    "gzip": _gzip,
    "csv": partial(_sales, "csv", _SALE_SIZE),
    "jsonl": partial(_sales, "ndjson", 2 * _SALE_SIZE),
    "parquet": partial(_sales, "parquet", _SALE_SIZE),
}
