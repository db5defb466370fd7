"""A web of pages with twenty links each on average. A few pages get most of the links."""

import sys
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from benchmark.examples.common import read_text, script, zipf

if TYPE_CHECKING:
    from pyspark import SparkContext

BYTES_PER_LINK, LINKS_PER_PAGE = 16, 20
DAMPING, TOLERANCE, ONE = 85, 0.01, 10**9


def generate(folder: Path, size: int) -> None:
    random, count = np.random.default_rng(5), size // BYTES_PER_LINK
    pages = count // LINKS_PER_PAGE
    names = 1_000_000 + random.permutation(pages)
    sources = np.sort(random.integers(0, pages * 9 // 10, count))  # The rest link nowhere.
    nearby = (sources + random.integers(-200, 200, count)) % pages
    targets = np.where(random.random(count) < 0.5, nearby, zipf(random, pages, count))
    folder.mkdir(parents=True, exist_ok=True)
    links = pl.DataFrame({"page": names[sources], "target": names[targets]})
    links.write_csv(folder / "links.csv")


def chrysaor(folder: Path, out: Path) -> list[str]:
    command = [sys.executable, script("pagerank"), folder / "links.csv", "-o", out]
    return [*map(str, command), f"--tolerance={TOLERANCE}", "--quiet"]


def on_spark(context: SparkContext, folder: Path, out: Path) -> None:
    """The links are partitioned once and cached, so that a round shuffles only the shares."""
    lines = context.textFile(str(folder / "links.csv")).filter(lambda line: line != "page,target")
    edges = lines.map(lambda line: tuple(line.split(",")))
    parts = edges.getNumPartitions()
    only_targets = edges.values().distinct(parts).map(lambda page: (page, ""))
    grouped = edges.union(only_targets).groupByKey(parts)
    state = grouped.mapValues(lambda targets: (ONE, list(filter(None, targets)), 0)).cache()

    def spread(page):
        rank, links, _ = page
        share = rank // len(links) if links else 0
        return [(target, share) for target in links]

    def totals(state):
        """Pages, the rank of those that link nowhere, and the change."""
        rows = state.values().map(lambda page: (1, 0 if page[1] else page[0], page[2]))
        return rows.reduce(lambda a, b: tuple(map(add, a, b, strict=True)))

    pages, stranded, _ = totals(state)
    while True:

        def gather(joined, bonus=stranded // pages):
            (old, links, _), given = joined
            rank = ((100 - DAMPING) * ONE + DAMPING * ((given or 0) + bonus)) // 100
            return rank, links, abs(rank - old)

        shares = state.values().flatMap(spread).reduceByKey(add, parts)
        previous, state = state, state.leftOuterJoin(shares, parts).mapValues(gather).cache()
        _, stranded, change = totals(state)
        previous.unpersist()
        if change <= TOLERANCE * pages * ONE:
            break
    state.map(lambda page: f"{page[0]}\t{page[1][0] / ONE}").saveAsTextFile(str(out))


def agree(ours: Path, theirs: Path) -> bool:
    first, second = (
        read_text(out, page=pl.String, rank=pl.Float64).sort("page") for out in (ours, theirs)
    )
    return (
        first["page"].equals(second["page"])
        and first["rank"].is_close(second["rank"], rel_tol=1e-12).all()
    )
