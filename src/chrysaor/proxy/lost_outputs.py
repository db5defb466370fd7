"""Keeps a resumed run from publishing a data set whose bytes are gone.

Any other output is read before the run ends, and is computed again if it is not there.
"""

import asyncio
from contextlib import suppress
from itertools import compress

from chrysaor.cloud.messages import Check
from chrysaor.digests import digest_of
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.connection import RefusedError
from chrysaor.proxy.fleet import Fleet
from chrysaor.proxy.journal import Journal
from chrysaor.proxy.link import OutageError
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.visits import in_time


async def forget_lost_outputs(journal: Journal, phase: Phase, fleet: Fleet) -> None:
    """A task runs again unless each cloud that voted for it still has its output."""
    entries = list(filter(None, (journal.entries.get(digest_of(task)) for task in phase.tasks)))

    async def ask(cloud: Cloud) -> None:
        own = [entry.manifest for entry in entries if cloud.name in entry.holders]
        if not own:
            return
        lost = {manifest.task for manifest in own}
        sizes = [(manifest.output.digest, manifest.output.size) for manifest in own]
        with suppress(OutageError, RefusedError):
            async with in_time(cloud):
                connection = await fleet.connection(cloud.name)
                found = await connection.request(Check, phase.area, sizes)
            lost -= {manifest.task for manifest in compress(own, found)}
        for task in lost:
            journal.entries.pop(task, None)

    await asyncio.gather(*map(ask, fleet.clouds.values()))
