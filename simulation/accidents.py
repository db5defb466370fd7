"""Bad luck in honest clouds, kept within what the protocol promises to survive."""

from collections import Counter
from enum import StrEnum, auto
from itertools import count
from random import Random

from chrysaor.protocol.events import TaskId
from simulation.data import AGREED_LIE
from simulation.schedule import Schedule


class Accident(StrEnum):
    FLIP = auto()
    CRASH = auto()
    HANG = auto()
    ROT = auto()  # The vote is right, but the stored bytes go bad.


class Accidents:
    def __init__(self, schedule: Schedule, random: Random) -> None:
        self.flipped: set[tuple[TaskId, str]] = set()
        self._random = random
        self._left = schedule.accidents
        self._most_alike = max(schedule.rules.f, schedule.rules.t)
        self._liars = schedule.liars
        self._alike = Counter[TaskId]()
        self._flaws = count(100)
        self._last_victim: TaskId | None = None
        # Without replicas nothing can catch a wrong output.
        self._kinds = [a for a in Accident if self._most_alike or a is not Accident.FLIP]

    def strike(self, task: TaskId) -> Accident | None:
        """What befalls this attempt. Trouble tends to return, as that is the hardest case."""
        if not self.spend(0.6 if task == self._last_victim else 0.2):
            return None
        self._last_victim = task
        return self._random.choice(self._kinds)

    def spend(self, chance: float) -> bool:
        if not self._left or self._random.random() >= chance:
            return False
        self._left -= 1
        return True

    def flip(self, task: TaskId, cloud: str) -> int:
        """A flaw for this output: the colluders' own, as often as the quorum rule can bear."""
        self.flipped.add((task, cloud))
        if self._liars + self._alike[task] >= self._most_alike:
            return self.new_flaw()
        self._alike[task] += 1
        return AGREED_LIE

    def new_flaw(self) -> int:
        return next(self._flaws)
