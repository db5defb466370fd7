"""Keeps the seats of a task on different hosts, since a bad core repeats its wrong answer."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from chrysaor.digests import Digest, digest_of
from chrysaor.task.attempt import Attempt

type Hosts = frozenset[str]


class Seating:
    def __init__(self, live_hosts: Callable[[], Hosts]) -> None:
        self._live_hosts = live_hosts
        self._lock = threading.Lock()
        # Where each seat of a task has run, or is bound to.
        self._seats: dict[Digest, dict[int, Hosts]] = defaultdict(dict)

    def place(self, attempts: Sequence[Attempt]) -> dict[int, Hosts]:
        """The hosts for each attempt, by id. None means any: it is alone, or no host is left."""
        by_task, placed = defaultdict(list), {}
        for attempt in attempts:
            by_task[digest_of(attempt.task)].append(attempt)
        live_hosts = cache(self._live_hosts)
        with self._lock:
            for task, group in by_task.items():
                seats, new = self._seats[task], sorted({attempt.seat for attempt in group})
                taken = {host for seat, used in seats.items() if seat not in new for host in used}
                free = sorted(live_hosts() - taken) if taken or new[1:] else []
                for attempt in group:
                    share = frozenset(free[new.index(attempt.seat) :: len(new)])
                    placed[attempt.id] = seats[attempt.seat] = share
        return placed

    def record(self, attempt: Attempt, host: str) -> None:
        """The attempt ran there, so seats that come later go elsewhere."""
        with self._lock:
            self._seats[digest_of(attempt.task)][attempt.seat] = frozenset([host])
