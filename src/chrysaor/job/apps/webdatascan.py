"""Gridmix's WebdataScan: maps keep 0.2% of the `key<TAB>value` lines, and reducers 5% of those."""

from collections.abc import Iterator
from itertools import cycle

from chrysaor import Job


class KeepEvery500th:
    def __init__(self) -> None:
        self.turns = cycle(range(500))

    def __call__(self, line: str) -> list[tuple[str, str]] | None:
        if next(self.turns):
            return None
        key, _, value = line.partition("\t")
        return [(key, value)]


class KeepEvery20th:
    def __init__(self) -> None:
        self.turns = cycle(range(20))

    def __call__(self, key: str, values: Iterator[str]) -> Iterator[tuple[str, str]]:
        return ((key, value) for value in values if next(self.turns) == 0)


job = Job(mapper=KeepEvery500th, reducer=KeepEvery20th)
