"""What earlier runs have shown of a cloud. It steers the choice of clouds, and never a vote."""

from collections.abc import Mapping
from math import prod

from msgspec import Struct

_WEIGHT = 0.5  # Of the latest run, against all before it.
_HALF_LIFE_SECONDS = 7 * 24 * 3600  # Or a cloud that was passed over would never be tried again.
_LEAST_RISK, _LEAST_PACE = 0.05, 1.2  # Less than this is noise, and must not reorder equal clouds.
_INPUTS_REMEMBERED = 50


class CloudRecord(Struct):
    name: str
    runs: int = 0
    executions: int = 0
    outvoted: int = 0
    bad_copies: int = 0
    outages: int = 0
    last_run: float = 0  # Seconds since 1970.
    trouble: float = 0  # The share of its runs that had a fault, with the latest counting most.
    slowness: float = 1  # Its time per task, relative to the clouds that it worked beside.
    staged: list[str] = []  # Fingerprints of the inputs that it was given.

    def risk(self, now: float) -> float:
        risk = self.trouble * self._memory(now)
        return risk if risk >= _LEAST_RISK else 0

    def pace(self, now: float) -> float:
        pace: float = self.slowness ** self._memory(now)
        return pace if max(pace, 1 / pace) >= _LEAST_PACE else 1

    def note_run(self, now: float, *, had_trouble: bool, slowness: float | None) -> None:
        self.trouble = _WEIGHT * had_trouble + (1 - _WEIGHT) * self.risk(now)
        before = self.slowness ** self._memory(now)
        self.slowness = before if slowness is None else slowness**_WEIGHT * before ** (1 - _WEIGHT)
        self.runs, self.last_run = self.runs + 1, now

    def note_staged(self, fingerprint: str) -> None:
        others = [each for each in self.staged if each != fingerprint]
        self.staged = [*others, fingerprint][-_INPUTS_REMEMBERED:]

    def _memory(self, now: float) -> float:
        return float(0.5 ** (max(now - self.last_run, 0) / _HALF_LIFE_SECONDS))


def relative_slowness(seconds: Mapping[str, float], known: Mapping[str, float]) -> dict[str, float]:
    """From each cloud's time for the same work. Beating a slow cloud does not make one fast."""
    if len(seconds) < 2:
        return {}
    scale = prod((known[name] / taken) ** (1 / len(seconds)) for name, taken in seconds.items())
    return {name: taken * scale for name, taken in seconds.items()}
