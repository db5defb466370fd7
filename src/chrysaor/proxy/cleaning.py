"""Removes what dead jobs left, on this machine and in the clouds."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from chrysaor.cloud import messages
from chrysaor.errors import UsageError
from chrysaor.home import home
from chrysaor.locks import ALONE, lock
from chrysaor.proxy.claims import Claim, claimed_areas
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.connection import RefusedError
from chrysaor.proxy.data_sets import data_set_names, read_record
from chrysaor.proxy.delivery import Folder
from chrysaor.proxy.fleet import Fleet
from chrysaor.proxy.journal import read_header
from chrysaor.proxy.link import OutageError
from chrysaor.proxy.visits import in_time, visit, without_engine
from chrysaor.scratch import sweep_scratch


@dataclass
class Cleared:
    """What was removed from one cloud. The last two figures are its own word."""

    areas: list[str] = field(default_factory=list)
    scratch_folders: int = 0
    staged_bytes: int = 0
    failure: str = ""


@dataclass
class Cleaning:
    clouds: dict[str, Cleared]
    journals: list[str] = field(default_factory=list)  # By the output of their jobs.
    temporary_folders: int = 0
    in_use: int = 0  # Areas of running jobs.
    elsewhere: Counter[str] = field(default_factory=Counter)  # Areas in clouds that were not given.


async def clean(clouds: Sequence[Cloud], *, staged: bool) -> Cleaning:
    cleaning = Cleaning({cloud.name: Cleared() for cloud in clouds})
    with ExitStack() as stack:
        claims = _seize_the_dead(stack, cleaning)
        # A job that ran only in other clouds may still be resumed there.
        foreign = [claim for claim in claims if claim.names and not any(map(claim.covers, clouds))]
        resuming = _discard_journals({_run_of(claim) for claim in foreign}, cleaning)
        claims = [claim for claim in claims if _run_of(claim) not in resuming]
        async with visit(list(map(without_engine, clouds))) as (fleet, _):
            await asyncio.gather(
                *(_clear(fleet, c, claims, staged, cleaning.clouds[c.name]) for c in clouds)
            )
        for claim in claims:
            cleared = [c for c in clouds if claim.area in cleaning.clouds[c.name].areas]
            failed = {c.name for c in clouds if c not in cleared and claim.covers(c)}
            cleaning.elsewhere.update(claim.strike(cleared) - failed)
    cleaning.temporary_folders = sweep_scratch(home("tmp"))
    return cleaning


def _seize_the_dead(stack: ExitStack, cleaning: Cleaning) -> list[Claim]:
    claims = []
    stored = _stored_areas()
    for area in set(claimed_areas()) - stored:
        try:
            claims.append(stack.enter_context(closing(Claim(area, ALONE))))
        except BlockingIOError:
            cleaning.in_use += 1
    stored = _stored_areas()  # A run may have published one just before it let go.
    return [claim for claim in claims if claim.area not in stored]


def _stored_areas() -> set[str]:
    return {record.area for name in data_set_names() if (record := read_record(name))}


def _run_of(claim: Claim) -> str:
    return claim.area.partition("/")[2]


def _discard_journals(spared: set[str], cleaning: Cleaning) -> set[str]:
    """Returns the runs whose journals are in use."""
    running = set()
    for path in home("journals").glob("*.jsonl"):
        try:
            with lock(path) as file:
                header = read_header(file.readline())
                if header and header.run in spared:
                    continue
                path.unlink()
        except BlockingIOError:
            with suppress(FileNotFoundError), path.open("rb") as file:
                running |= {header.run} if (header := read_header(file.readline())) else set()
            continue
        if header:
            cleaning.journals.append(header.output)
            if Path(header.output).is_absolute():
                with suppress(UsageError, OSError):  # Then it is no longer that job's.
                    Folder(header.output, (), overwrite=True, pairs=None).abandon()
    return running


async def _clear(
    fleet: Fleet, cloud: Cloud, claims: Sequence[Claim], staged: bool, cleared: Cleared
) -> None:
    async def ask(kind: Callable[..., messages.Order], *arguments: str) -> int:
        async with in_time(cloud):
            answer = await (await fleet.connection(cloud.name)).request(kind, *arguments)
        return int.from_bytes(answer[:8])

    try:
        for claim in claims:
            if claim.covers(cloud):
                await ask(messages.Remove, claim.area)
                cleared.areas.append(claim.area)
        cleared.scratch_folders = await ask(messages.Sweep)
        if staged:
            cleared.staged_bytes = await ask(messages.Unstage)
    except (OutageError, RefusedError) as error:
        cleared.failure = str(error)
