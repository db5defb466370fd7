"""Clouds that do just what a script tells them, for scenarios and for runs at scale."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

from chrysaor.protocol.coordinator import Coordinator
from chrysaor.protocol.events import (
    Attempt,
    AttemptFailed,
    Cancel,
    CancelCopy,
    CloudTraits,
    Command,
    Copied,
    Copy,
    CopyFailed,
    Event,
    JobFailed,
    NoQuorum,
    NotDeterministic,
    PhaseAdded,
    PhaseDone,
    Rules,
    Start,
    TaskId,
    Tick,
    Voted,
)
from simulation.clock import Clock

TICK_SECONDS = 0.25
RIGHT = "right"

# A manifest, or for an attempt that fails, the inputs that it could not read.
type Outcome = str | list[TaskId]


def map_reduce(maps: int, reduces: int) -> list[PhaseAdded]:
    return [PhaseAdded(maps), PhaseAdded(reduces, shuffles=0, deliver=True)]


@dataclass(kw_only=True)
class Script:
    phases: Sequence[PhaseAdded]
    rules: Rules = field(default_factory=Rules)
    clouds: Sequence[str] = "abc"
    workers: Mapping[str, int] = field(default_factory=dict)  # Two in each cloud, unless given.
    outcome: Callable[[str, TaskId], Outcome] = lambda cloud, task: RIGHT
    seconds: Callable[[str, TaskId], float] = lambda cloud, task: 0.1
    copy_seconds: Callable[[Copy], float] = lambda copy: 0.01
    is_bad: Callable[[str, TaskId], bool] = lambda source, output: False  # When it is copied.
    output_size: int = 0
    events: Sequence[tuple[float, Event]] = ()  # Further ones, each with its time.


class Play:
    """A script, played to the end of its job."""

    def __init__(self, script: Script, most_seconds: float = 100_000) -> None:
        self.commands: list[Command] = []
        self.ending: Command | None = None
        self.coordinator = Coordinator(script.rules, [CloudTraits(c) for c in script.clouds])
        self._script = script
        self._clock = Clock()
        self._queues = {cloud: OrderedDict[int, Attempt]() for cloud in script.clouds}
        self._running = {cloud: set[int]() for cloud in script.clouds}
        self._copies: set[int] = set()

        for seconds, event in [*script.events, (0, script.phases[0])]:
            self._clock.after(seconds, self._tell, event)
        self._clock.after(TICK_SECONDS, self._tick)
        while self.ending is None:
            if self._clock.now > most_seconds:
                raise TimeoutError("the job does not end")
            self._clock.step()

    @property
    def seconds(self) -> float:
        return self._clock.now

    def issued[Kind](self, kind: type[Kind]) -> list[Kind]:
        return [command for command in self.commands if isinstance(command, kind)]

    def attempts(self, cloud: str | None = None) -> list[TaskId]:
        starts = [start for start in self.issued(Start) if cloud in (None, start.cloud)]
        return [attempt.task for start in starts for attempt in start.attempts]

    def _tick(self) -> None:
        self._tell(Tick())
        self._clock.after(TICK_SECONDS, self._tick)

    def _tell(self, event: Event) -> None:
        for command in self.coordinator.handle(event, self._clock.now):
            self.commands.append(command)
            match command:
                case Start(cloud, attempts):
                    self._queues[cloud].update((attempt.id, attempt) for attempt in attempts)
                    self._work(cloud)
                case Cancel(cloud, ids):
                    for id in ids:
                        self._queues[cloud].pop(id, None)
                        self._running[cloud].discard(id)
                    self._work(cloud)
                case Copy():
                    self._copies.add(command.id)
                    self._clock.after(self._script.copy_seconds(command), self._copy, command)
                case CancelCopy(id):
                    self._copies.remove(id)
                case PhaseDone(phase) if phase + 1 < len(self._script.phases):
                    self._tell(self._script.phases[phase + 1])
                case PhaseDone() | JobFailed() | NotDeterministic() | NoQuorum():
                    self.ending = command

    def _work(self, cloud: str) -> None:
        queue, running = self._queues[cloud], self._running[cloud]
        while queue and len(running) < self._script.workers.get(cloud, 2):
            id, attempt = queue.popitem(last=False)
            running.add(id)
            if (seconds := self._script.seconds(cloud, attempt.task)) < inf:
                self._clock.after(seconds, self._finish, cloud, attempt)

    def _finish(self, cloud: str, attempt: Attempt) -> None:
        if attempt.id not in self._running[cloud]:
            return
        self._running[cloud].remove(attempt.id)
        outcome = self._script.outcome(cloud, attempt.task)
        if isinstance(outcome, str):
            is_error = outcome.startswith("error")
            self._tell(Voted(cloud, attempt.id, outcome, is_error, self._script.output_size))
        else:
            self._tell(AttemptFailed(cloud, attempt.id, outcome))
        self._work(cloud)

    def _copy(self, copy: Copy) -> None:
        if copy.id in self._copies:
            self._copies.remove(copy.id)
            bad = next((o for o in copy.outputs if self._script.is_bad(copy.source, o)), None)
            self._tell(Copied(copy.id) if bad is None else CopyFailed(copy.id, bad))
