"""Divides a map task's pairs among the reducers."""

from collections.abc import Callable, Iterable

import polars as pl

from chrysaor.task.ordering import sort_keys
from chrysaor.task.pairs import Pairs, encode_block, pairs, read_blocks
from chrysaor.task.spec import Output
from chrysaor.task.spool import Ticket
from chrysaor.task.workspace import Workspace

type Partitioner = Callable[[pl.Series], pl.Series]  # From keys to partition numbers.

_KEYS_AT_ONCE = 2**17  # A float's sort key is ten times its size.
_SAMPLES_PER_PARTITION = 100
_SAMPLE_PREFIX = 256  # The start of a sort key is as good a split point as the whole.


def by_hash(partitions: int) -> Partitioner:
    # Polars may change its hash between releases. The canary task would show that.
    return lambda keys: sort_keys(keys).hash() % partitions


def by_range(workspace: Workspace) -> Partitioner:
    """Cut at the keys that divide the voted samples into equal shares."""
    task = workspace.task
    files = (workspace.segment(output, 0) for output in task.samples)
    sample = _sorted(frame["key"] for file in files for frame in read_blocks(file))
    boundaries = _evenly(sample, task.partitions)[1:]
    return lambda keys: boundaries.search_sorted(sort_keys(keys), side="right")


def write_sample(frames: Iterable[Pairs], workspace: Workspace) -> Output:
    sample = _sorted(
        sort_keys(frame["key"].gather_every(8)).bin.head(_SAMPLE_PREFIX) for frame in frames
    )
    sample = _evenly(sample, workspace.task.partitions * _SAMPLES_PER_PARTITION)
    out = workspace.writer(1)
    with out.segment() as segment:
        segment.write(encode_block(pairs(sample, pl.repeat(None, len(sample), eager=True))))
    return out.finish()


def _sorted(columns: Iterable[pl.Series]) -> pl.Series:
    return pl.concat([pl.Series(dtype=pl.Binary), *columns]).sort()


def _evenly(sample: pl.Series, count: int) -> pl.Series:
    return (
        sample.gather([len(sample) * n // count for n in range(count)]) if len(sample) else sample
    )


def write_partitions(
    runs: Iterable[Pairs],
    partitioner: Partitioner,
    workspace: Workspace,
    combine: Callable[[Pairs], Iterable[Pairs]] = lambda share: [share],
) -> Output:
    """One segment for each reducer, with pairs in the order given. The reducer does the sorting."""
    partitions, spool = workspace.task.partitions, workspace.spool
    tickets: list[list[Ticket]] = [[] for _ in range(partitions)]
    for run in runs:
        for partition, share in _shares(run, partitioner, partitions):
            tickets[partition] += spool.put_pairs(combine(share))
        del run
    out = workspace.writer(partitions)
    for held in tickets:
        with out.segment() as segment:
            for ticket in held:
                segment.write(spool.get(ticket))
    return out.finish()


def _shares(run: Pairs, partitioner: Partitioner, partitions: int) -> list[tuple[int, Pairs]]:
    if partitions == 1:
        return [(0, run)]
    numbers = [partitioner(some["key"]) for some in run.iter_slices(_KEYS_AT_ONCE)]
    numbered = run.with_columns(partition=pl.concat(numbers))
    shares = numbered.partition_by("partition", as_dict=True, include_key=False)
    return [(partition, share) for (partition,), share in shares.items()]
