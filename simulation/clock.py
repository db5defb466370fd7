"""Simulated time: a queue of things that are going to happen."""

import heapq
from collections.abc import Callable
from itertools import count


class Clock:
    def __init__(self) -> None:
        self.now = 0.0
        self._agenda: list[tuple[float, int, Callable[..., None], tuple[object, ...]]] = []
        self._order = count()

    def after(self, seconds: float, action: Callable[..., None], *arguments: object) -> None:
        heapq.heappush(self._agenda, (self.now + seconds, next(self._order), action, arguments))

    def step(self) -> None:
        self.now, _, action, arguments = heapq.heappop(self._agenda)
        action(*arguments)
