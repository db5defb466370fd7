"""Runs a sample of a job twice on this machine, to find non-determinism before a cloud is paid."""

import asyncio
from dataclasses import replace
from functools import partial

from chrysaor.errors import UsageError
from chrysaor.proxy.journal import new_run_id
from chrysaor.proxy.run import Run
from chrysaor.proxy.steps import Finale, lay_out, sample_of
from chrysaor.proxy.verdicts import Verdicts
from chrysaor.proxy.whole_job import Replica


async def check(run: Run) -> int:
    """How many bytes were tried. It raises what a real run would."""
    if run.inputs.replicas or run.inputs.data_sets:
        raise UsageError("check reads only files on this machine")
    cloud = run.clouds[0].name
    async with run.session(new_run_id()) as session:
        session.fleet.warm([cloud])
        try:
            splits = [
                replace(split, pieces=(piece,))
                for split in sample_of(await asyncio.to_thread(run.files.cut))
                for piece in split.pieces
            ]
            layout = partial(lay_out, run.workload, splits, run.options, Finale(("part",)))
            first, second = Replica(cloud), Replica(cloud)
            for replica in (first, second):
                await replica.run(session, layout, run.options.task_timeout)
            if difference := first.first_difference(second):
                raise await Verdicts(session.fleet, 0).not_deterministic(*difference)
        finally:
            await session.fleet.discard([session.fleet.area])
    return sum(piece.size for split in splits for piece in split.pieces)
