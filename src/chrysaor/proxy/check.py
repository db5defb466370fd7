"""Runs a sample of a job twice on this machine, to find non-determinism before a cloud is paid."""

import asyncio
from dataclasses import replace
from functools import partial

from chrysaor.errors import UsageError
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
            if difference := first.first_difference(second):
                source, seen = difference
                if output := seen[first.cloud][1]:  # The first cloud compares the two.
                    theirs = await session.fleet.connection(second.cloud)
                    download = Download(theirs, session.fleet.area, output)
                    ours = await session.fleet.connection(first.cloud)
                    await relay(download, ours, None, durable=False)
                raise await Verdicts(session.fleet, 0).not_deterministic(source, seen)
        finally:
            await session.fleet.discard([session.fleet.area])
    return sum(piece.size for split in splits for piece in split.pieces)
