"""Engines: the unmodified runtimes that schedule attempts inside a cloud."""

import json
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Any, Protocol

import msgspec

from chrysaor.task.attempt import Attempt, Outcome, Site

type Report = Callable[[Outcome], None]
type Settings = dict[str, str | int | float | bool]  # The engine's own, passed through.

# By name, so that only the agent that uses an engine imports its client.
ENGINES = {
    "local": "chrysaor.cloud.engines.local:LocalEngine",
    "hadoop": "chrysaor.cloud.engines.hadoop:HadoopEngine",
    "spark": "chrysaor.cloud.engines.spark:SparkEngine",
    "dask": "chrysaor.cloud.engines.dask:DaskEngine",
}


class EngineError(Exception):
    """The engine cannot be used. The message says how to fix that."""


class Engine(Protocol):
    """Built as `Engine(site, options, report)`, where `options` is its own `Options` struct.

    It reports an outcome for every attempt that is not cancelled, from any thread. Only the first
    counts. Each attempt is a separate execution, never a cached or shared one.
    """

    def start(self, attempts: Sequence[Attempt]) -> None:
        """Submit one logical job, and return without waiting for it."""

    def cancel(self, attempts: Sequence[int]) -> None: ...

    def close(self) -> None:
        """Cancel all that is left."""


def open_engine(name: str, site: Site, options: dict[str, Any], report: Report) -> Engine:
    try:
        kind = resolve_name(ENGINES[name])
    except ModuleNotFoundError as error:
        raise EngineError(f"{error}; install chrysaor[{name}] where the agent runs") from None
    try:
        checked = msgspec.convert(options, kind.Options)
    except msgspec.ValidationError as error:
        known = ", ".join(kind.Options.__struct_fields__)
        raise EngineError(f"{error}; the options of the {name} engine are {known}") from None
    engine: Engine = kind(site, checked, report)
    return engine


def spell(settings: Settings) -> dict[str, str]:
    """Values as Java's engines read them."""
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in settings.items()}
