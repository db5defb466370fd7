"""Runs attempts inside an engine's worker, which keeps one warm parent for each site."""

import itertools
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

import msgspec

from chrysaor.cloud.pool import Pool
from chrysaor.task.attempt import Attempt, Outcome, Site

IDLE_SECONDS = 30
_CANCEL_CHECK_SECONDS = 1


class _SharedPool:
    def __init__(self, site: Site, python: str) -> None:
        self.users = 0
        self.expiry: threading.Timer | None = None
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Outcome]] = {}
        # How many run at once is for the engine to say.
        self._pool = Pool(site, sys.maxsize, self._deliver, python)

    def run(self, attempt: Attempt, is_cancelled: Callable[[], bool]) -> Outcome | None:
        number = next(self._numbers)  # Two runs may share a site, and then their ids collide.
        outcome = self._waiting[number] = Future()
        self._pool.start([msgspec.structs.replace(attempt, id=number)])
        try:
            while not wait([outcome], _CANCEL_CHECK_SECONDS).done:
                if is_cancelled():
                    return None
            return msgspec.structs.replace(outcome.result(), attempt=attempt.id)
        finally:
            if self._waiting.pop(number, None):
                self._pool.cancel([number])

    def close(self) -> None:
        self._pool.close()

    def _deliver(self, outcome: Outcome) -> None:
        if waiting := self._waiting.pop(outcome.attempt, None):
            waiting.set_result(outcome)


_lock = threading.Lock()
_pools: dict[bytes, _SharedPool] = {}


def run_attempt(
    site: Site, attempt: Attempt, is_cancelled: Callable[[], bool], python: str | None = None
) -> Outcome | None:
    """Wait for the attempt's outcome. There is none if it is cancelled first."""
    with _borrow(site, python or sys.executable) as pool:
        return pool.run(attempt, is_cancelled)


@contextmanager
def _borrow(site: Site, python: str) -> Iterator[_SharedPool]:
    key = msgspec.msgpack.encode((site, python))
    with _lock:
        pool = _pools[key] = _pools.get(key) or _SharedPool(site, python)
        pool.users += 1
    try:
        yield pool
    finally:
        with _lock:
            pool.users -= 1
            if pool.expiry:
                pool.expiry.cancel()
            pool.expiry = threading.Timer(IDLE_SECONDS, _close_if_idle, [key])
            pool.expiry.daemon = True
            pool.expiry.start()


def _close_if_idle(key: bytes) -> None:
    with _lock:
        if key in _pools and not _pools[key].users:
            _pools.pop(key).close()
