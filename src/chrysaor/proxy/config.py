"""One cloud as the proxy knows it: its settings, and what follows from them."""

import os
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from msgspec import Meta, Struct

from chrysaor.home import home
from chrysaor.planning.prices import Prices
from chrysaor.protocol.events import CloudTraits
from chrysaor.signing import PublicKey
from chrysaor.sizes import parse_rate
from chrysaor.stores import VENDORS
from chrysaor.stores.secrets import masked

type Positive = Annotated[float, Meta(gt=0)]

_PATIENCE_SECONDS = {"local": 5, "dask": 10, "spark": 20, "hadoop": 60}
_EMBEDDED_BYTES_PER_SECOND = 400e6
_SERVER_OPTIONS = ("endpoint", "endpoint_url", "account_name", "storage_account_name")


class CloudConfig(Struct, kw_only=True):
    """One `[clouds.NAME]` table."""

    link: str | None = None  # Without one, the agent is a process on the proxy's machine.
    engine: str = "local"
    engine_options: dict[str, Any] = {}
    store: str = ""
    store_options: dict[str, str | bool | int] = {}
    scratch: str | None = None
    key: PublicKey | None = None
    labels: list[str] = []
    replicas: dict[str, str] = {}
    patience: Positive | None = None
    slots: Annotated[int, Meta(ge=1)] | None = None  # These three are for the planner.
    bandwidth: str | None = None
    prices: Prices | None = None

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            parse_rate(self.bandwidth)


@dataclass(frozen=True)
class Cloud:
    name: str
    config: CloudConfig
    variables: frozenset[str] = frozenset()  # The secret ones that its table names.

    @property
    def is_embedded(self) -> bool:
        """Whether it runs on the proxy's machine, and so can read the input where it lies."""
        return self.config.link is None and self.config.engine == "local"

    @property
    def folder_here(self) -> Path | None:
        """Its store, if that is a folder on the proxy's machine."""
        is_here = self.config.link is None and "://" not in self.config.store
        return Path(self.config.store) if is_here else None

    @property
    def folders_here(self) -> list[Path]:
        """Its store and its replicas, if those are folders on the proxy's machine."""
        places = () if self.config.link else (self.config.store, *self.config.replicas.values())
        paths = (place.removeprefix("file://") for place in places)
        return [Path(path) for path in paths if "://" not in path]

    @property
    def is_brokered(self) -> bool:
        return (self.config.link or "").startswith(("amqp://", "amqps://"))

    @property
    def command(self) -> list[str]:
        if self.config.link is None or self.is_brokered:
            module = "chrysaor.cloud.broker" if self.is_brokered else "chrysaor.cloud.agent"
            return [sys.executable, "-P", "-m", module]
        return shlex.split(self.config.link)

    @property
    def patience_seconds(self) -> float:
        return self.config.patience or _PATIENCE_SECONDS[self.config.engine]

    @property
    def silence_seconds(self) -> float:
        """A link that is silent for this long is dead. A broker may take a minute to restart."""
        return 60 if self.is_brokered else min(max(6 * self.patience_seconds, 5), 60)

    @property
    def traits(self) -> CloudTraits:
        if self.config.bandwidth:
            return CloudTraits(self.name, self.patience_seconds, parse_rate(self.config.bandwidth))
        if self.is_embedded:
            return CloudTraits(self.name, self.patience_seconds, _EMBEDDED_BYTES_PER_SECOND)
        return CloudTraits(self.name, self.patience_seconds)

    @property
    def secrets(self) -> list[str]:
        return secret_values(self.variables)

    def censor(self, text: str) -> str:
        return masked(text, self.secrets)

    @property
    def login(self) -> tuple[str, ...]:
        """Where its link leads, without the password."""
        if not self.is_brokered:
            return tuple(self.command) if self.config.link else ()
        url = urlsplit(self.config.link or "")
        port = "" if url.port in (None, 5671, 5672) else str(url.port)  # One broker has both.
        return url.hostname or "", port, unquote(url.path[1:]) or "/"

    @property
    def place(self) -> tuple[str, ...]:
        """Where its store is, as a path from the outside in."""
        options = {name.lower(): str(value) for name, value in self.config.store_options.items()}
        scheme, _, path = self.config.store.removeprefix("file://").rpartition("://")
        vendor = VENDORS.get(scheme.lower(), "")
        named = (options.get(prefix + name) for name in _SERVER_OPTIONS for prefix in ("", vendor))
        server = next(filter(None, named), "").rstrip("/") if vendor else ""
        # A path, or a name such as localhost, is a different place behind each link.
        is_relative = not scheme or "//localhost" in f"//{path} {server}"
        behind = " ".join(self.login) if is_relative else ""
        return behind, vendor, server, *filter(None, path.split("/"))


def embedded(name: str, workers: int = 1) -> Cloud:
    return with_defaults(Cloud(name, CloudConfig(engine_options={"workers": workers})))


def with_defaults(cloud: Cloud) -> Cloud:
    config = cloud.config
    if config.link is not None:
        config.store = config.store or "~/.local/state/chrysaor/store"
    elif not config.store:
        config.store = str(home("clouds", cloud.name))
        # On the store's own disk, an output is stored by renaming it.
        config.scratch = config.scratch or f"{config.store}/scratch"
    return cloud


def secret_values(variables: Iterable[str]) -> list[str]:
    values = (os.environ.get(name, "") for name in variables)
    return sorted((value for value in values if len(value) > 3), key=len, reverse=True)
