"""Runs each attempt as one Dask task. The agent is a client of the scheduler."""

# mypy: disable-error-code="no-untyped-call"

import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import dask.config
import msgspec
from distributed import Client, Future, get_worker

from chrysaor.cloud.engines import EngineError, Report
from chrysaor.cloud.engines.locality import near_input
from chrysaor.cloud.engines.seating import Hosts, Seating
from chrysaor.cloud.engines.warm import run_attempt
from chrysaor.task.attempt import Attempt, Failed, Outcome, Site
from chrysaor.text import clip

_HOST_CHECK_SECONDS = 5


class DaskEngine:
    class Options(msgspec.Struct, forbid_unknown_fields=True):
        address: str
        python: str | None = None
        settings: dict[str, Any] = {}

    def __init__(self, site: Site, options: Options, report: Report) -> None:
        self._site, self._python, self._report = site, options.python, report
        dask.config.set({"distributed.comm.timeouts.connect": "10s"} | options.settings)
        try:
            self._client = Client(options.address, name="chrysaor", set_as_default=False)
        except OSError:
            raise EngineError(
                f"no Dask scheduler answers at {options.address}; start it, or correct `address`"
            ) from None
        self._futures: dict[int, Future[tuple[str, bytes]]] = {}
        self._confined: dict[int, Hosts] = {}
        self._seating = Seating(self._hosts)
        self._closed = threading.Event()
        threading.Thread(target=self._fail_the_stranded, daemon=True).start()

    def start(self, attempts: Sequence[Attempt]) -> None:
        placed, groups = self._seating.place(attempts), defaultdict(list)
        near = near_input(self._site, attempts, self._hosts)
        for attempt in attempts:
            groups[placed[attempt.id], near[attempt.id]].append(attempt)
        for (hosts, preferred), group in groups.items():
            # A new key is a new execution: Dask shares the result of equal keys.
            keys = [f"chrysaor-{os.urandom(16).hex()}" for _ in group]
            orders = [msgspec.msgpack.encode((self._site, each, self._python)) for each in group]
            futures = self._client.map(
                _run,
                orders,
                key=keys,
                workers=sorted(hosts or preferred) or None,
                allow_other_workers=bool(preferred and not hosts),
            )
            for attempt, future in zip(group, futures, strict=True):
                self._futures[attempt.id] = future
                if hosts:
                    self._confined[attempt.id] = hosts
                future.add_done_callback(partial(self._conclude, attempt))

    def cancel(self, attempts: Sequence[int]) -> None:
        if futures := [future for attempt in attempts if (future := self._forget(attempt))]:
            self._client.cancel(futures)

    def close(self) -> None:
        self._closed.set()
        self._futures.clear()
        self._client.close()  # The scheduler cancels what a client leaves behind.

    def _hosts(self) -> Hosts:
        return frozenset(map(_host_of, self._client.nthreads()))

    def _conclude(self, attempt: Attempt, future: Future[tuple[str, bytes]]) -> None:
        if not self._forget(attempt.id):
            return
        try:
            worker, encoded = future.result()
            outcome = msgspec.msgpack.decode(encoded, type=Outcome)
            self._seating.record(attempt, _host_of(worker))
        except Exception as error:
            outcome = Failed(attempt.id, clip(f"Dask: {type(error).__name__}: {error}"))
        future.release()
        self._report(outcome)

    def _forget(self, attempt: int) -> Future[tuple[str, bytes]] | None:
        self._confined.pop(attempt, None)
        return self._futures.pop(attempt, None)

    def _fail_the_stranded(self) -> None:
        """Dask would wait for ever for a host that has left."""
        while not self._closed.wait(_HOST_CHECK_SECONDS):
            with suppress(OSError):
                confined = self._confined.copy()
                hosts = self._hosts() if confined else frozenset()
                stranded = [attempt for attempt, own in confined.items() if not own & hosts]
                self.cancel(stranded)
                for attempt in stranded:
                    self._report(Failed(attempt, "the hosts that it was sent to have left Dask"))


def _host_of(worker: str) -> str:
    return urlsplit(worker).hostname or worker


def _run(order: bytes) -> tuple[str, bytes]:
    """The Dask task."""
    site, attempt, python = msgspec.msgpack.decode(order, type=tuple[Site, Attempt, str | None])
    worker = get_worker()
    # Dask cannot interrupt a task. It marks it, also when the task's client has gone.
    task = worker.state.tasks[worker.get_current_task()]
    outcome = run_attempt(site, attempt, lambda: task.state == "cancelled", python)
    return worker.address, msgspec.msgpack.encode(outcome)
