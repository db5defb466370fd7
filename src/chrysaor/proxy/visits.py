"""A fleet that has no job, for commands that look after the clouds."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from msgspec import structs

from chrysaor.proxy.config import Cloud
from chrysaor.proxy.fleet import Fleet
from chrysaor.proxy.journal import new_run_id
from chrysaor.proxy.link import OutageError
from chrysaor.proxy.options import Options
from chrysaor.proxy.tracker import Tracker
from chrysaor.task.attempt import RUNS, Site

_PATIENCES = 12


@asynccontextmanager
async def visit(clouds: Sequence[Cloud]) -> AsyncIterator[tuple[Fleet, Tracker]]:
    """`clouds` must be all that are configured, so that none is shown another's secrets."""
    tracker, area = Tracker("", "", Options(), clouds), f"{RUNS}/{new_run_id()}"
    hidden = {variable for cloud in clouds for variable in cloud.variables}
    async with Fleet(clouds, Site("", ""), area, tracker, hidden=hidden) as fleet:
        try:
            yield fleet, tracker
        finally:
            await fleet.discard([area])


def without_engine(cloud: Cloud) -> Cloud:
    """The same link and store, which can then be reached although the cluster is down."""
    config = structs.replace(
        cloud.config, engine="local", engine_options={"workers": 1}, patience=cloud.patience_seconds
    )
    return replace(cloud, config=config)


@asynccontextmanager
async def in_time(cloud: Cloud) -> AsyncIterator[None]:
    """Heartbeats alone must not keep anybody waiting."""
    seconds = _PATIENCES * cloud.patience_seconds
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise OutageError(
            f"it had not finished after {seconds:g} s; if it is just slow, raise its `patience`"
        ) from None
