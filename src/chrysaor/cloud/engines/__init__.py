"""Engines: the unmodified runtimes that schedule attempts inside a cloud."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Any, Protocol

import msgspec

from chrysaor.task.attempt import Attempt, Outcome, Site

type Report = Callable[[Outcome], None]

# By name, so that only the agent that uses an engine imports its client.
ENGINES = {"local": "chrysaor.cloud.engines.local:LocalEngine"}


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
    kind = resolve_name(ENGINES[name])
    engine: Engine = kind(site, msgspec.convert(options, kind.Options), report)
    return engine
