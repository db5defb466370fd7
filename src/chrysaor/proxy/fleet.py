"""The clouds of one run. Each is connected when first needed, and again after an outage."""

import asyncio
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Self

import msgspec
from msgspec import Meta

from chrysaor.cloud import broker, messages
from chrysaor.cloud.engines import spell
from chrysaor.home import home
from chrysaor.protocol.events import CloudDown, CloudUp
from chrysaor.proxy.canary import CANARY, OwnCanary
from chrysaor.proxy.claims import Claim
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.connection import Connection, Ending, RefusedError
from chrysaor.proxy.link import Link, OutageError, UnfitError
from chrysaor.proxy.tracker import Tracker
from chrysaor.stores.folder import FolderStore
from chrysaor.task.attempt import Attempt, Failed, Site

type News = CloudDown | CloudUp | Exception
type _Word = Annotated[str, Meta(max_length=100)]

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 10, 300


class MisconfiguredError(UnfitError):
    """The canary showed that the cloud's workers are not set up for this job."""


class Fleet:
    def __init__(
        self, clouds: Sequence[Cloud], site: Site, area: str, tracker: Tracker, *, hidden: set[str]
    ) -> None:
        """`site` has what all clouds have in common. `hidden` names every cloud's variables."""
        self.clouds = {cloud.name: cloud for cloud in clouds}
        self.area = area
        self.down: dict[str, OutageError] = {}
        self.watchers: set[Callable[[News], None]] = set()
        self._site, self._tracker, self._hidden = site, tracker, hidden
        self._own_canary = OwnCanary()
        self._keepers: dict[str, asyncio.Task[None]] = {}
        self._connections: dict[str, Connection] = {}
        self._owners: dict[str, str] = {}  # Of keys.
        self._settled = {name: asyncio.Event() for name in self.clouds}
        self._judged = {name: asyncio.Event() for name in self.clouds}
        self._failure: Exception | None = None
        self._claims: dict[str, Claim] = {}
        self._cleared: dict[str, list[Cloud]] = {}  # For each area that was discarded.

    async def __aenter__(self) -> Self:
        self.claim(self.area)
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            for keeper in self._keepers.values():
                keeper.cancel()
            await asyncio.gather(*self._keepers.values(), return_exceptions=True)
            await asyncio.gather(*(asyncio.to_thread(self._settle, a) for a in self._cleared))
        finally:
            for claim in self._claims.values():
                claim.close()

    def claim(self, area: str) -> Claim:
        """Keep an area from being removed. Do so before any cloud is connected."""
        if area not in self._claims:
            self._claims[area] = Claim(area)
        return self._claims[area]

    @property
    def contacted(self) -> list[str]:
        return list(self._keepers)

    def warm(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._keepers:
                self._keepers[name] = asyncio.create_task(self._keep(self.clouds[name]))

    async def connection(self, name: str) -> Connection:
        self.warm([name])
        await self._settled[name].wait()
        return self._current(name)

    async def checked_connection(self, name: str) -> Connection:
        """Wait for the canary too, which is otherwise run with the cloud's first tasks."""
        (await self.connection(name)).start([])
        await self._judged[name].wait()
        return self._current(name)

    def _current(self, name: str) -> Connection:
        if self._failure:
            raise self._failure
        if name in self.down:
            raise self.down[name]
        return self._connections[name]

    async def discard(self, areas: Collection[str], holders: Iterable[str] = ()) -> None:
        """Remove areas from the clouds that may have them, which include `holders`.

        What another run is reading, or a cloud that is down or frozen has, is left for `clean`.
        """

        async def remove(cloud: Cloud) -> None:
            with suppress(OutageError, RefusedError, TimeoutError):
                async with asyncio.timeout(cloud.silence_seconds / 2):
                    for claim in claims:
                        if not claim.covers(cloud):
                            continue
                        connection = await self.connection(cloud.name)
                        if not connection.seems_frozen:
                            await connection.request(messages.Remove, claim.area)
                            self._cleared[claim.area].append(cloud)

        for name in self.clouds.keys() & holders:
            for area in areas:
                self.claim(area).extend(self.clouds[name])
        for claim in [claim for claim in map(self.claim, areas) if not claim.seize()]:
            self._claims.pop(claim.area).close()
        claims = [claim for area, claim in self._claims.items() if area in areas]
        self._cleared |= {claim.area: [] for claim in claims}
        await asyncio.gather(*(remove(c) for c in self.clouds.values() if not c.folder_here))

    def _settle(self, area: str) -> None:
        """Stores on this machine are cleared last, when their agents can no longer write."""
        for cloud in self.clouds.values():
            if folder := cloud.folder_here:
                with suppress(OSError):
                    FolderStore(folder).remove(area)
                    self._cleared[area].append(cloud)
        self._claims[area].strike(self._cleared[area])

    async def _keep(self, cloud: Cloud) -> None:
        pause = _FIRST_PAUSE_SECONDS
        try:
            while not isinstance(await self._converse(cloud), UnfitError):
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        except Exception as error:  # The proxy's own, which ends the run.
            self._failure = error
            self._announce(cloud.name, error)

    async def _converse(self, cloud: Cloud) -> OutageError:
        try:
            link = Link(cloud.command, self._environment(cloud))
        except UnfitError as error:
            return self._lose(cloud, UnfitError(cloud.censor(str(error))))
        connection = Connection(cloud, link)
        self._tracker.linked(cloud.name, link)
        grace_seconds = cloud.patience_seconds
        try:
            canary = Attempt(0, CANARY, self.area)
            await connection.converse(self._hello(cloud), canary, self._welcome, self._judge)
        except OutageError as error:
            if not isinstance(error, UnfitError) and (words := await link.last_words()):
                error = type(error)(f"{error}\n{connection.tell(words)}")
            return self._lose(cloud, error)
        finally:
            await link.close(0 if connection.seems_frozen else grace_seconds)

    def _environment(self, cloud: Cloud) -> dict[str, str]:
        hidden = self._hidden - cloud.variables
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        if cloud.is_brokered and cloud.config.link:
            environment[broker.URL_VARIABLE] = cloud.config.link
        return environment

    def _hello(self, cloud: Cloud) -> messages.Hello:
        config = cloud.config
        site = msgspec.structs.replace(
            self._site,
            cloud=cloud.name,
            store=config.store,
            store_options=spell(dict(config.store_options)),
            scratch=config.scratch,
        )
        key_file = None if config.link else str(home("keys", "clouds") / cloud.name)
        return messages.Hello(
            messages.PROTOCOL_VERSION, site, config.engine, config.engine_options, key_file
        )

    def _welcome(self, connection: Connection) -> None:
        name = connection.cloud.name
        if (owner := self._owners.setdefault(connection.key, name)) != name:
            raise UnfitError(
                f"it has the key of cloud {owner}, so the two share a login; give each its own"
            )
        for area in self._claims.keys() - self._cleared.keys():
            self._claims[area].extend(connection.cloud)
        self._connections[name] = connection
        self._judged[name].clear()
        self._tracker.cloud_up(name, connection.key)
        self._settled[name].set()
        if self.down.pop(name, None):
            self._announce(name, CloudUp(name))

    async def _judge(self, connection: Connection, canary: Ending) -> None:
        name = connection.cloud.name
        if isinstance(canary, Failed):
            raise MisconfiguredError(f"its workers cannot run the canary task:\n{canary.reason}")
        versions: dict[str, str] = {}
        with suppress(ValueError, IndexError):
            kind = Annotated[dict[_Word, _Word], Meta(max_length=100)]
            versions = msgspec.json.decode(canary.finished.log.splitlines()[-1], type=kind)
        self._tracker.report.clouds[name].versions = versions
        if not await self._own_canary.agrees_with(canary.manifest):
            found = canary.finished.traceback or ", ".join(map(" ".join, versions.items()))
            raise MisconfiguredError(
                "its canary task gave other bytes than the proxy's; install the proxy's versions "
                f"of Chrysaor and Polars on its workers:\n{connection.tell(found)}"
            )
        self._judged[name].set()

    def _lose(self, cloud: Cloud, error: OutageError) -> OutageError:
        is_news = cloud.name not in self.down
        self._tracker.report.clouds[cloud.name].reason = str(error)
        self.down[cloud.name] = error
        if is_news:
            self._tracker.cloud_down(cloud.name, str(error))
            self._announce(cloud.name, CloudDown(cloud.name))
        return error

    def _announce(self, name: str, news: News) -> None:
        self._settled[name].set()
        if not isinstance(news, CloudUp):
            self._judged[name].set()
        for watcher in self.watchers:
            watcher(news)
