"""Tries out each cloud as a job would use it, and finds clouds that are not independent.

The first visit leaves the engine out, so that a fault is laid at the right door.
"""

import asyncio
import os
import platform
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import permutations
from typing import Literal

import msgspec

import chrysaor
from chrysaor.cloud.messages import Read, Write
from chrysaor.proxy.canary import CANARY
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.connection import Connection, Ending, RefusedError
from chrysaor.proxy.fleet import Fleet, News
from chrysaor.proxy.link import FarewellError, OutageError, UnfitError
from chrysaor.proxy.replicas import Files
from chrysaor.proxy.tracker import Tracker
from chrysaor.proxy.transfer import Download
from chrysaor.proxy.visits import in_time, visit, without_engine
from chrysaor.signing import PublicKey
from chrysaor.sizes import MB, format_size
from chrysaor.task.attempt import Attempt, Failed
from chrysaor.task.blob import CorruptError
from chrysaor.task.spec import Output, Task
from chrysaor.text import counted

_MAX_LISTING = 256 * MB
_STORE_ADVICE = "check `store` and `store_options`"


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Literal["ok", "note", "FAIL"]
    text: str
    words: str = ""  # The cloud's own, or its link's.


class _Stop(Exception):
    """A check failed, and those after it would tell nothing new."""


class Examination:
    """Of one cloud."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self.findings: list[Finding] = []
        self.probe: tuple[str, bytes] | None = None  # A blob that only its own store was given.
        self.listings: dict[str, frozenset[tuple[str, int]]] = {}  # By replica.

    def find(
        self, check: str, verdict: Literal["ok", "note", "FAIL"], text: str, words: str = ""
    ) -> None:
        self.findings.append(Finding(check, verdict, self.cloud.censor(text), words))

    @asynccontextmanager
    async def _checking(self, check: str, advice: str) -> AsyncIterator[None]:
        try:
            async with in_time(self.cloud):
                yield
        except (OutageError, RefusedError) as error:
            # The reason for leaving a cloud out already says what to do.
            text = "a job would leave this cloud out" if isinstance(error, UnfitError) else advice
            self.find(check, "FAIL", text, str(error))
            raise _Stop from None

    async def check_agent(self, fleet: Fleet) -> None:
        cloud = self.cloud
        async with self._checking("link", _link_advice(cloud)):
            try:
                connection = await fleet.connection(cloud.name)
            except FarewellError as error:
                self.find("link", "ok", "an agent answers")
                text = "it cannot start; check its version, `store`, `store_options` and `scratch`"
                self.find("agent", "FAIL", text, str(error))
                raise _Stop from None
        if cloud.config.link is None:
            self.find("link", "note", "none: its agent runs on this machine, so is not independent")
        else:
            self.find("link", "ok", "an agent answers")
            self._check_key(connection.key)
        name, content = f"{fleet.area}/probe-{cloud.name}", os.urandom(32)
        async with self._checking("store", f"the agent cannot use it; {_STORE_ADVICE}"):
            await connection.request(Write, connection.next_id(), memoryview(content), name)
            if await connection.request(Read, name, 0, len(content)) != content:
                raise RefusedError("it gave back other bytes than it was given")
        self.probe = name, content
        self.find("store", "ok", f"wrote to {cloud.config.store}, and read it back")

    def _check_key(self, key: PublicKey) -> None:
        if self.cloud.config.key:  # With any other, the link's check has failed.
            self.find("key", "ok", "it is the one that is pinned")
        else:
            self.find("key", "note", f'not pinned; add key = "{key}"')

    def _check_versions(self, theirs: Mapping[str, str]) -> None:
        ours = {
            "python": platform.python_version(),
            "chrysaor": chrysaor.__version__,
            "polars": version("polars"),
        }
        text = ", ".join(map(" ".join, theirs.items()))
        if other := [f"{name} {own}" for name, own in ours.items() if theirs.get(name) != own]:
            self.find("versions", "note", f"{text}; to be safe, install {', '.join(other)} there")
        else:
            self.find("versions", "ok", text)

    async def check_apart(self, fleet: Fleet, other: Examination) -> None:
        """The probe's content is the proof, so no cloud can make a false accusation."""
        if self.probe and other.probe:
            name, content = other.probe
            with suppress(OutageError, RefusedError):
                async with in_time(self.cloud):
                    connection = await fleet.connection(self.cloud.name)
                    if await connection.request(Read, name, 0, len(content)) == content:
                        shared = f"it is the store of cloud {other.cloud.name} too"
                        self.find("store", "FAIL", f"{shared}; give each its own")

    async def check_workers(self, fleet: Fleet, tracker: Tracker) -> None:
        if not self.probe:
            return
        cloud, engine = self.cloud, self.cloud.config.engine
        async with self._checking("engine", f"the agent cannot use {engine} with `engine_options`"):
            connection = await fleet.connection(cloud.name)
        attempts = [Attempt(0, CANARY, fleet.area)]
        attempts += (
            Attempt(0, Task("list"), fleet.area, input_root=root)
            for root in cloud.config.replicas.values()
        )
        async with self._checking("canary", f"see that {engine} has free workers"):
            canary, *listings = await _execute(fleet, connection, attempts)
        self.find("engine", "ok", f"{engine} runs tasks")
        self._check_versions(tracker.report.clouds[cloud.name].versions)
        self.find("canary", "ok", "its workers write the same bytes as this machine")
        async with self._checking("store", f"its workers need the agent's store; {_STORE_ADVICE}"):
            await _fetch(fleet, connection, canary)
        for name, ending in zip(cloud.config.replicas, listings, strict=True):
            advice = f"its workers cannot list it; check `replicas.{name}` and `store_options`"
            with suppress(_Stop):
                async with self._checking(f"replicas.{name}", advice):
                    self.listings[name] = _files(await _fetch(fleet, connection, ending))

    def compare_replicas(self, everyone: Sequence[Examination]) -> None:
        for name, own in self.listings.items():
            tally = Counter(each.listings[name] for each in everyone if name in each.listings)
            others = [files for files in tally if files != own and tally[files] >= tally[own]]
            size = format_size(sum(size for _, size in own))
            if not others:
                self.find(f"replicas.{name}", "ok", f"{counted(len(own), 'file')}, {size}")
                continue
            like = next(e.cloud.name for e in everyone if e.listings.get(name) == others[0])
            text = f"it differs from that of cloud {like}; copy it again, beginning with this file"
            self.find(f"replicas.{name}", "FAIL", text, min(own ^ others[0])[0][:1000])


async def examine(clouds: Sequence[Cloud]) -> dict[str, list[Finding]]:
    everyone = [Examination(cloud) for cloud in clouds]

    async def each(check: Callable[[Examination], Awaitable[None]]) -> None:
        async def run(examination: Examination) -> None:
            with suppress(_Stop):
                await check(examination)

        await asyncio.gather(*map(run, everyone))

    async with visit(list(map(without_engine, clouds))) as (fleet, _):
        await each(lambda one: one.check_agent(fleet))
        await asyncio.gather(*(a.check_apart(fleet, b) for a, b in permutations(everyone, 2)))
    async with visit(clouds) as (fleet, tracker):
        await each(lambda one: one.check_workers(fleet, tracker))
    for one in everyone:
        one.compare_replicas(everyone)
    return {one.cloud.name: one.findings for one in everyone}


def _link_advice(cloud: Cloud) -> str:
    if cloud.is_brokered:
        return "check the broker's URL, and that `chrysaor agent --broker` runs in the cloud"
    if cloud.config.link:
        return "run the command in `link` by hand: it must start `chrysaor agent` with no prompt"
    return "its agent did not start on this machine"


async def _execute(fleet: Fleet, target: Connection, attempts: Sequence[Attempt]) -> list[Ending]:
    """All in one logical job with the fleet's own canary, since an engine may be slow to start."""
    name, endings, has_news = target.cloud.name, dict[int, Ending](), asyncio.Event()
    attempts = [msgspec.structs.replace(each, id=target.next_id()) for each in attempts]

    def listener(id: int) -> Callable[[Ending], None]:
        def listen(ending: Ending) -> None:
            endings[id] = ending
            has_news.set()

        return listen

    def watch(_: News) -> None:
        has_news.set()

    fleet.watchers.add(watch)
    target.start([(attempt, listener(attempt.id)) for attempt in attempts])
    while await fleet.checked_connection(name) and len(endings) < len(attempts):
        await has_news.wait()
        has_news.clear()
    return [endings[attempt.id] for attempt in attempts]


async def _fetch(fleet: Fleet, source: Connection, ending: Ending) -> bytes:
    """The first segment of an attempt's output."""
    if isinstance(ending, Failed):
        raise RefusedError(ending.reason)
    manifest = ending.finished.manifest
    if manifest.fault:
        raise RefusedError(source.tell(manifest.fault.what))
    try:
        return await _first_segment(Download(source, fleet.area, manifest.output), manifest.output)
    except CorruptError:
        raise RefusedError("the agent does not find what a worker has written") from None


async def _first_segment(download: Download, output: Output) -> bytes:
    if not output.segments or output.size > _MAX_LISTING:
        raise RefusedError(f"its answer is empty, or larger than {format_size(_MAX_LISTING)}")
    async with download.segment(await download.index(), 0) as chunks:
        return b"".join([chunk async for chunk in chunks])


def _files(listing: bytes) -> frozenset[tuple[str, int]]:
    with suppress(ValueError):
        files = frozenset(msgspec.json.decode(listing, type=Files))
        if all(0 <= size < 2**63 for _, size in files):
            return files
    raise RefusedError("its list of files makes no sense")
