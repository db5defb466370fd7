"""Runs a sample of a job twice on this machine, to find non-determinism before a cloud is paid."""

import asyncio
from dataclasses import replace
from functools import partial

from chrysaor.errors import UsageError
from chrysaor.proxy.fleet import Fleet
from chrysaor.proxy.journal import new_run_id
from chrysaor.proxy.run import Run
from chrysaor.proxy.steps import Finale, lay_out, sample_of
from chrysaor.proxy.transfer import Download, relay
from chrysaor.proxy.verdicts import Verdicts
from chrysaor.proxy.whole_job import Replica


async def check(run: Run) -> int:
    """How many bytes were tried. It raises what a real run would."""
    if run.inputs.replicas or run.inputs.data_sets:
        raise UsageError("check reads only files on this machine")
    # Two clouds, since the workers of one share their addresses and their environment.
    first, second = (Replica(cloud.name) for cloud in run.clouds[:2])
    async with run.session(new_run_id()) as session:
        session.fleet.warm([first.cloud, second.cloud])
        try:
            splits = [
                replace(split, pieces=(piece,))
                for split in sample_of(await asyncio.to_thread(run.files.cut))
                for piece in split.pieces
            ]
            layout = partial(lay_out, run.workload, splits, run.options, Finale(("part",)))
            for replica in (first, second):
                await replica.run(session, layout, run.options.task_timeout)
            await _compare(session.fleet, first, second)
        finally:
            await session.fleet.discard([session.fleet.area])
    return sum(piece.size for split in splits for piece in split.pieces)


async def _compare(fleet: Fleet, first: Replica, second: Replica) -> None:
    for (ours, one), (theirs, other) in zip(first.manifests, second.manifests, strict=True):
        if one != other:
            # The first cloud finds the record that differs, so it needs both outputs.
            download = Download(await fleet.connection(second.cloud), fleet.area, theirs.output)
            await relay(download, await fleet.connection(first.cloud), None, durable=False)
            seen = {first.cloud: (ours.output, theirs.output)}
            raise await Verdicts(fleet, 0).not_deterministic(ours, seen)
