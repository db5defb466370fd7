"""The clouds that a run may use: those in clouds.toml, or embedded ones."""

__lazy_modules__ = ["tomllib"]

import os
import re
import shlex
import string
import sys
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta, Struct

from chrysaor.cloud.engines import ENGINES
from chrysaor.cloud.engines.local import workers_that_fit
from chrysaor.errors import UsageError
from chrysaor.home import home
from chrysaor.planning.prices import Prices
from chrysaor.protocol.events import CloudTraits
from chrysaor.proxy.options import Options, PathLike
from chrysaor.signing import PublicKey
from chrysaor.sizes import parse_rate
from chrysaor.stores import VENDORS
from chrysaor.stores.secrets import masked
from chrysaor.text import counted, suggestion

type Positive = Annotated[float, Meta(gt=0)]

_PATIENCE_SECONDS = {"local": 5, "dask": 10, "spark": 20, "hadoop": 60}
_EMBEDDED_BYTES_PER_SECOND = 400e6
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_NO_SECRETS = {"HOME", "LOGNAME", "PATH", "PWD", "TMPDIR", "USER"}  # Every link needs them.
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
        return _secrets(self.variables)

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


def clouds_for(options: Options) -> list[Cloud]:
    if options.clouds is not None:
        return read_clouds(options.clouds)
    at_once = max(options.rules.f, options.rules.t) + 1
    workers = workers_that_fit(options.memory, min(at_once, 2 * options.t + 1))
    return [embedded(name, workers) for name in string.ascii_lowercase[: 2 * options.t + 1]]


def embedded(name: str, workers: int = 1) -> Cloud:
    return _with_defaults(Cloud(name, CloudConfig(engine_options={"workers": workers})))


def eligible(clouds: Sequence[Cloud], options: Options, replicas: Iterable[str]) -> list[Cloud]:
    """Those that may see the job and have its replicated input. No other is ever contacted."""
    labels, replicas = set(options.only), set(replicas)
    known = {name for cloud in clouds for name in cloud.config.replicas}
    for name in replicas - known if known else ():
        raise UsageError(f"no cloud has replicas.{name}; {suggestion(name, known)}")
    chosen = [
        cloud
        for cloud in clouds
        if labels <= set(cloud.config.labels) and replicas <= cloud.config.replicas.keys()
    ]
    if len(chosen) < (needed := 2 * options.rules.t + 1):
        wants = [f"the label {label}" for label in sorted(labels)]
        wants += [f"replicas.{name}" for name in sorted(replicas)]
        having = f" with {' and '.join(wants)}" if wants else ""
        raise UsageError(
            f"t={options.rules.t} needs {counted(needed, 'cloud')}{having}, and "
            f"{options.clouds or 'a run without --clouds'} has {len(chosen)}"
        )
    return chosen


def read_clouds(path: PathLike) -> list[Cloud]:
    text = ""
    try:
        document = tomllib.loads(text := Path(path).read_text(encoding="utf-8-sig"))
        _refuse_typos(document, ["clouds"], "")
        tables = document.get("clouds")
        if not tables or not isinstance(tables, dict):
            raise UsageError("it needs a [clouds.NAME] table for each cloud")
        folder = Path(path).parent
        clouds = [_with_defaults(_read_cloud(*item, folder)) for item in tables.items()]
        _refuse_sharing(clouds)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    except (UsageError, ValueError) as error:
        cause = masked(str(error), _secrets(set(_VARIABLE.findall(text)) - _NO_SECRETS))
        raise UsageError(f"{os.fspath(path)}: {cause}") from None
    return clouds


def _secrets(variables: Iterable[str]) -> list[str]:
    values = (os.environ.get(name, "") for name in variables)
    return sorted((value for value in values if len(value) > 3), key=len, reverse=True)


def _read_cloud(name: str, table: object, folder: Path) -> Cloud:
    if not re.fullmatch(r"\w[\w-]{0,39}", name, re.ASCII):
        raise UsageError(f"a cloud's name has only letters, digits, _ and -, unlike {name!r}")
    if not isinstance(table, dict):
        raise UsageError(f"clouds.{name} must be a table: [clouds.{name}]")
    _refuse_typos(table, CloudConfig.__struct_fields__, f"clouds.{name}.")
    variables: set[str] = set()
    try:
        config = msgspec.convert(_expand(table, variables), CloudConfig)
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("`$", f"`clouds.{name}")) from None
    if config.engine not in ENGINES:
        raise UsageError(
            f"no engine is called {config.engine}; {suggestion(config.engine, ENGINES)}"
        )
    if not config.store and config.engine != "local":
        raise UsageError(f"clouds.{name} needs a store that all of its workers can reach")
    cloud = Cloud(name, config, frozenset(variables - _NO_SECRETS))
    try:
        is_usable = config.link is None or bool(cloud.login and "://" not in cloud.command[0])
    except ValueError:  # Its message may quote a part of the password.
        is_usable = False
    if not is_usable:
        raise UsageError(
            f"clouds.{name}.link must be a command, such as `ssh HOST chrysaor agent`, or "
            "amqps://USER:PASSWORD@HOST/VHOST with any of / ? # @ in the password percent-encoded"
        )
    config.store = config.store and _anchored(cloud, "store", config.store, folder)
    for replica, address in config.replicas.items():
        config.replicas[replica] = _anchored(cloud, f"replicas.{replica}", address, folder)
    return cloud


def _anchored(cloud: Cloud, setting: str, address: str, folder: Path) -> str:
    """Each task has a working folder of its own, so no relative path may reach a cloud."""
    if "://" in (path := address.removeprefix("file://")):
        return address
    if cloud.config.link is None:
        return str((folder / Path(path).expanduser()).resolve())
    if not path.startswith(("/", "~")):
        raise UsageError(
            f"clouds.{cloud.name}.{setting} is a folder in that cloud, so it starts with / or ~"
        )
    return path


def _with_defaults(cloud: Cloud) -> Cloud:
    config = cloud.config
    if config.link is not None:
        config.store = config.store or "~/.local/state/chrysaor/store"
    elif not config.store:
        config.store = str(home("clouds", cloud.name))
        # On the store's own disk, an output is stored by renaming it.
        config.scratch = config.scratch or f"{config.store}/scratch"
    return cloud


def _refuse_typos(table: dict[str, Any], known: Iterable[str], prefix: str) -> None:
    for key in table.keys() - set(known):
        raise UsageError(f"there is no setting {prefix}{key}; {suggestion(key, known)}")


def _expand(value: object, used: set[str]) -> object:
    """Put the environment's values in place of each `${NAME}`."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UsageError(f"it needs the environment variable {match[1]}, which is not set")
        used.add(match[1])
        return os.environ[match[1]]

    match value:
        case str():
            return _VARIABLE.sub(look_up, value)
        case list():
            return [_expand(item, used) for item in value]
        case dict():
            return {key: _expand(item, used) for key, item in value.items()}
    return value


def _refuse_sharing(clouds: Iterable[Cloud]) -> None:
    for one, other in combinations(clouds, 2):
        if shared := _shared(one, other):
            raise UsageError(
                f"clouds {one.name} and {other.name} share a {shared}, so they are not "
                "independent; give each its own"
            )


def _shared(one: Cloud, other: Cloud) -> str | None:
    if one.config.key and one.config.key == other.config.key:
        return "key"
    if one.login and one.login == other.login:
        return "broker vhost" if one.is_brokered else "login"
    if all(a == b for a, b in zip(one.place, other.place, strict=False)):  # Or one holds the other.
        return "store"
    return None
