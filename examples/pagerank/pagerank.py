"""PageRank of the links in a file of `page target` lines. The average page has a rank of 1.

Each round is a job whose verified result stays in the clouds. Only its counters come back.
"""

from argparse import ArgumentParser
from uuid import uuid4

import polars as pl

from chrysaor import Job, batch, count, param

DAMPING = 85  # Percent.
ONE = 10**9  # Ranks are whole billionths, so that they add up exactly and fit in counters.


@batch
def edges(text):
    """(page, its targets). A page that is only a target must be ranked too."""
    ends = text["line"].str.extract_groups(r"^(?<key>\S+)\s(?<value>\S+)$").struct.unnest()
    return pl.concat(
        [ends, ends.select(key=pl.col("value").unique(maintain_order=True), value=pl.lit(""))]
    )


def start(page, targets):
    """(page, (rank, links))"""
    links = " ".join(filter(None, targets))
    count("pages")
    if not links:
        count("stranded", ONE)
    yield page, (ONE, links)


@batch
def spread(pages):
    """(page, (rank, links, share)): each page as it was, and what it gives to each target."""
    rank, links = pl.col("value").struct[0], pl.col("value").struct[1]
    targets = links.str.split(" ")
    shares = pages.filter(links != "").select(key=targets, share=rank // targets.list.len())
    given = shares.explode("key").group_by("key", maintain_order=True).sum()
    return pl.concat(
        [
            pages.select("key", value=pl.struct(rank=rank, links=links, share=pl.lit(0, pl.Int64))),
            given.select(
                "key", value=pl.struct(rank=pl.lit(0, pl.Int64), links=pl.lit(""), share="share")
            ),
        ]
    )


@batch
def gather(shares):
    """(page, (rank, links))"""
    old, links, share = (pl.col("value").struct[n] for n in range(3))
    rank = ((100 - DAMPING) * ONE + DAMPING * (share.sum() + param("bonus"))) // 100
    pages = shares.group_by("key", maintain_order=True).agg(
        rank=rank, links=links.max(), old=old.sum()
    )
    count("change", (pages["rank"] - pages["old"]).abs().sum())
    count("stranded", pages.filter(links="")["rank"].sum())
    return pages.select("key", value=pl.struct("rank", "links"))


@batch
def ranks(pages):
    return pages.with_columns(value=pl.col("value").struct[0] / ONE)


def pagerank(links, output, tolerance, **options):
    state = Job(edges, reducer=start).run(links, f"dataset:pagerank-{uuid4()}", **options)
    try:
        pages = state.counters["pages"]
        while "change" not in state.counters or state.counters["change"] > tolerance * pages * ONE:
            bonus = state.counters.get("stranded", 0) // pages  # From pages that link nowhere.
            state = Job(spread, reducer=gather).run(
                state, state.output, overwrite=True, params={"bonus": bonus}, **options
            )
        return Job(ranks).run(state, output, **options)
    finally:
        state.delete()


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("links", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--tolerance", type=float, default=0.001, help="mean change in a round")
    parser.add_argument("--clouds")
    parser.add_argument("--quiet", action="store_true")
    pagerank(**vars(parser.parse_args()))
