"""Reads clouds.toml, and refuses one that is mistyped or whose clouds are not independent."""

__lazy_modules__ = ["tomllib"]

import os
import re
import tomllib
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Any

import msgspec

from chrysaor.cloud.engines import ENGINES
from chrysaor.errors import UsageError
from chrysaor.proxy.config import Cloud, CloudConfig, secret_values, with_defaults
from chrysaor.proxy.options import PathLike
from chrysaor.stores.secrets import masked
from chrysaor.text import suggestion

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_NO_SECRETS = {"HOME", "LOGNAME", "PATH", "PWD", "TMPDIR", "USER"}  # Every link needs them.


def read_clouds(path: PathLike) -> list[Cloud]:
    text = ""
    try:
        document = tomllib.loads(text := Path(path).read_text(encoding="utf-8-sig"))
        _refuse_typos(document, ["clouds"], "")
        tables = document.get("clouds")
        if not tables or not isinstance(tables, dict):
            raise UsageError("it needs a [clouds.NAME] table for each cloud")
        folder = Path(path).parent
        clouds = [with_defaults(_read_cloud(*item, folder)) for item in tables.items()]
        _refuse_sharing(clouds)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    except (UsageError, ValueError) as error:
        cause = masked(str(error), secret_values(set(_VARIABLE.findall(text)) - _NO_SECRETS))
        raise UsageError(f"{os.fspath(path)}: {cause}") from None
    return clouds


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
