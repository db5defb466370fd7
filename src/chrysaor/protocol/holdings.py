"""Who holds which accepted output, as far as the proxy knows. A reader may still find it bad."""

from collections.abc import Sequence
from typing import NamedTuple

from chrysaor.protocol.events import TaskId

SETBACKS = 5  # A cloud that loses or fails to get one output this often is no longer given it.


class Parcel(NamedTuple):
    """An output, or one segment of it, in a place."""

    place: str | None  # A cloud, or None for the proxy.
    output: TaskId
    segment: int | None = None


class Holdings:
    def __init__(self, clouds: Sequence[str]) -> None:
        self._clouds = clouds
        # By phase and place. What is lacking is kept, so that a reduce task is cleared in one look.
        self._lacking: list[dict[str | None, set[int]]] = []
        self._segments: dict[tuple[str | None, TaskId], tuple[int, ...]] = {}
        self._setbacks: dict[tuple[str | None, TaskId], int] = {}

    def add_phase(self, tasks: int) -> None:
        numbers = set(range(tasks))
        self._lacking.append({place: numbers.copy() for place in (*self._clouds, None)})

    def add(self, parcel: Parcel) -> None:
        place, output, segment = parcel
        if segment is None:
            self._lacking[output.phase][place].discard(output.number)
        else:
            self._segments[place, output] = (*self._segments.get((place, output), ()), segment)

    def lose(self, cloud: str, output: TaskId) -> None:
        self._lacking[output.phase][cloud].add(output.number)
        self._segments.pop((cloud, output), None)
        self.add_setback(cloud, output)

    def add_setback(self, place: str | None, output: TaskId) -> None:
        self._setbacks[place, output] = self.setbacks(place, output) + 1

    def setbacks(self, place: str | None, output: TaskId) -> int:
        return self._setbacks.get((place, output), 0)

    def is_hopeless(self, place: str | None, output: TaskId) -> bool:
        return self.setbacks(place, output) >= SETBACKS

    def has(self, parcel: Parcel) -> bool:
        place, output, segment = parcel
        return self.holds(place, output) or segment in self._segments.get((place, output), ())

    def holds(self, place: str | None, output: TaskId) -> bool:
        return output.number not in self._lacking[output.phase][place]

    def lacking(self, place: str | None, phase: int) -> set[int]:
        return self._lacking[phase][place]
