"""PageRank of the links in CSV files with a `page` and a `target`. The average rank is 1.

Each round is a job whose verified result stays in the clouds. Only its counters come back.
"""

from argparse import ArgumentParser
from functools import partial
from uuid import uuid4

import polars as pl

from chrysaor import Job, batch, count

DAMPING = 85  # Percent.
ONE = 10**9  # Ranks are whole billionths, so that they add up exactly and fit in counters.
MAX_ROUNDS = 100


@batch
def edges(rows):
    """A page that is only a target must be ranked too."""
    targets = rows.select(page=pl.col("target").unique(maintain_order=True), target=pl.lit(""))
    return pl.concat([rows.select("page", "target"), targets]).select(key="page", value="target")


def start(page, targets):
    links = "\n".join(filter(None, targets))
    count("pages")
    count("stranded", 0 if links else ONE)
    yield page, (ONE, links)


@batch
def spread(pages):
    """Each page divides its rank among its targets."""
    rank, targets = pl.col("value").struct[0], pl.col("value").struct[1].str.split("\n")
    shares = pages.select(key=targets, share=rank // targets.list.len()).explode("key")
    totals = shares.filter(pl.col("key") != "").group_by("key", maintain_order=True).sum()
    return totals.select("key", value=pl.struct("share", pl.lit("")))


def gather(bonus, page, values):
    old, links = next(values)  # Inputs come in the job's order, so the page itself is first.
    given = bonus + sum(share for share, _ in values)
    rank = ((100 - DAMPING) * ONE + DAMPING * given) // 100
    count("change", abs(rank - old))
    count("stranded", 0 if links else rank)
    yield page, (rank, links)


def pagerank(links, output, tolerance, **options):
    name = f"dataset:pagerank-{uuid4()}"
    state = Job(edges, reducer=start, format="csv").run(links, name, **options)
    try:
        pages = state.counters["pages"]
        for _ in range(MAX_ROUNDS):
            bonus = state.counters["stranded"] // pages  # From the pages that link nowhere.
            mappers = {"pages": batch(lambda pages: pages), "shares": spread}
            job = Job(mappers, reducer=partial(gather, bonus))
            state = job.run({"pages": state, "shares": state}, name, overwrite=True, **options)
            if state.counters["change"] <= tolerance * pages * ONE:
                ranks = Job(lambda page, value: [(page, value[0] / ONE)])
                return ranks.run(state, output, **options)
        raise ArithmeticError(f"the ranks have not settled in {MAX_ROUNDS} rounds")
    finally:
        state.delete()


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("links", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--tolerance", type=float, default=0.01, help="mean change in a round")
    parser.add_argument("--clouds")
    parser.add_argument("--quiet", action="store_true")
    pagerank(**vars(parser.parse_args()))
