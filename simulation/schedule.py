"""What a seed stands for: the rules, the job, and which clouds misbehave in which ways."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from math import inf
from random import Random

from chrysaor.protocol.events import CloudTraits, Known, PhaseAdded, Rules, TaskId
from simulation.data import Blob, Manifest

PATIENCE_SECONDS = 3
TIMEOUT_SECONDS = 120
MOST_ACCIDENTS = 2  # What the recovery ladder promises to survive, besides t bad clouds.


class Vice(StrEnum):
    LIE = auto()  # The same wrong output every time.
    COLLUDE = auto()
    DITHER = auto()  # Another wrong output every time.
    FORGE_COUNTERS = auto()
    FORGE_FILES = auto()
    FORGE_ERROR = auto()
    RUSH = auto()  # Answers at once, so that honest clouds look slow.
    ANSWER_TWICE = auto()
    MEDDLE = auto()  # Answers for attempts that it was not given.
    REPLAY = auto()
    CRASH = auto()
    BLAME_INPUT = auto()
    WITHHOLD = auto()
    SWAP = auto()  # A true digest over false bytes.
    REFUSE = auto()  # Takes no copies.
    DRIP = auto()
    STALL = auto()
    DIE = auto()
    FLAP = auto()  # Dies and returns.


ALL_VICES = tuple(Vice)
SILENT_VICES = Vice.CRASH, Vice.WITHHOLD, Vice.DRIP, Vice.STALL, Vice.DIE, Vice.FLAP


@dataclass(frozen=True, slots=True)
class Schedule:
    rules: Rules
    clouds: list[CloudTraits]
    phases: list[PhaseAdded]
    vices: dict[str, dict[Vice, float]]  # For each bad cloud, how often it yields to each.
    liars: int  # How many of the bad clouds may cast a wrong vote.
    accidents: int
    restarts: int
    task_seconds: float
    failing_task: TaskId | None  # The job's own code raises an error there.
    erratic_phase: int | None  # Its tasks are not deterministic.

    @property
    def is_within_budget(self) -> bool:
        return len(self.vices) <= self.rules.t

    @property
    def is_calm(self) -> bool:
        has_faults = self.vices or self.accidents or self.restarts
        return not has_faults and self.failing_task is None and self.erratic_phase is None

    def truth(self, task: TaskId) -> Manifest:
        return Manifest(Blob(task), is_error=task == self.failing_task)

    def inputs(self, task: TaskId) -> list[tuple[TaskId, int | None]]:
        """The outputs that a task reads, each with the segment if it reads only one."""
        phase = self.phases[task.phase]
        inputs: list[tuple[TaskId, int | None]]
        inputs = [(output, None) for output in phase.reads.get(task.number, ())]
        if phase.shuffles is not None:
            maps = range(self.phases[phase.shuffles].tasks)
            inputs += [(TaskId(phase.shuffles, number), task.number) for number in maps]
        return inputs


def draw(random: Random) -> Schedule:
    f, t = random.randrange(4), random.randrange(4)
    names = list("abcdefgh"[: 2 * t + 1 + (random.random() < 0.2)])
    phases = _draw_phases(random, names, t)

    # Spares are seldom used, so bad clouds are more often found among the first.
    order = sorted(names, key=lambda name: random.random() * (2 + names.index(name)))
    liars = random.choice((t, t, random.randint(0, t)))
    vices = {name: _draw_vices(random, ALL_VICES) for name in order[:liars]}
    if random.random() < 0.1:
        # More outages than the budget: the job may fail, but must still never be wrong.
        for name in order[liars : random.randint(t + 1, len(names))]:
            vices[name] = _draw_vices(random, SILENT_VICES)

    last = len(phases) - 1
    odd_job = random.random()
    erratic_phase = last if odd_job > 0.98 and max(f, t) else None
    accidents = random.randint(0, MOST_ACCIDENTS)
    # Bad clouds alone must never make a job wait for the timeout, so those schedules have none.
    needs_timeout = accidents or len(vices) > t or erratic_phase is not None
    return Schedule(
        Rules(f, t, random.choice((0, 1, 1, 2)), TIMEOUT_SECONDS if needs_timeout else inf),
        [CloudTraits(name, PATIENCE_SECONDS) for name in names],
        phases,
        vices,
        liars,
        accidents,
        restarts=random.choice((0, 0, 0, 0, 1, 2)),
        task_seconds=random.choice((0.05, 0.3, 2)),
        failing_task=TaskId(last, 0) if odd_job < 0.03 else None,
        erratic_phase=erratic_phase,
    )


def _draw_vices(random: Random, vices: tuple[Vice, ...]) -> dict[Vice, float]:
    chosen = random.sample(vices, random.randint(1, 4))
    return {vice: random.choice((0.2, 0.6, 1.0)) for vice in chosen}


def _draw_phases(random: Random, clouds: list[str], t: int) -> list[PhaseAdded]:
    """Mostly tiny jobs: many short schedules find more than a few long ones."""
    most_tasks = 9 if random.random() < 0.02 else 2
    phases: list[PhaseAdded] = []
    if random.random() < 0.1:
        holders = frozenset(random.sample(clouds, t + 1))
        stored = Known(Manifest(Blob(TaskId(0, 0))).digest(), holders)
        phases.append(PhaseAdded(1, known={0: stored}, computable=False))
    for _ in range(random.choice((1, 1, 1, 1, 1, 1, 2, 2, 3))):
        maps = random.randint(1, most_tasks)
        reads = {}
        if phases:
            before, tasks = len(phases) - 1, phases[-1].tasks
            reads = {number: [TaskId(before, number % tasks)] for number in range(maps)}
        phases.append(PhaseAdded(maps, reads))
        if random.random() < 0.8:
            reduces = random.randint(1, most_tasks)
            side_data = {0: [TaskId(0, 0)]} if random.random() < 0.1 else {}
            phases.append(PhaseAdded(reduces, side_data, shuffles=len(phases) - 1))
    phases[-1] = replace(phases[-1], deliver=True)
    return phases
