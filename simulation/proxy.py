"""A simulated proxy: it carries out the real coordinator's commands, and sometimes dies."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from random import Random

from chrysaor.protocol.coordinator import Coordinator
from chrysaor.protocol.events import (
    Accept,
    Cancel,
    CancelCopy,
    CloudDown,
    CloudUp,
    Command,
    Copied,
    Copy,
    CopyFailed,
    Event,
    Known,
    Outvoted,
    PhaseDone,
    Start,
    TaskId,
    Tick,
    Voted,
)
from simulation import data
from simulation.accidents import Accidents
from simulation.clock import Clock
from simulation.cloud import Answer, Cloud, Message
from simulation.data import Blob, Manifest
from simulation.invariants import Referee, require
from simulation.schedule import PATIENCE_SECONDS, TIMEOUT_SECONDS, Vice, draw
from simulation.transcript import describe

MOST_SECONDS = 1000 * TIMEOUT_SECONDS
MOST_EVENTS = 50_000


class Proxy:
    def __init__(self, seed: int, log: Callable[[str], None] | None = None) -> None:
        self._random = random = Random(seed)
        self._log = log
        self.schedule = schedule = draw(random)
        self._clock = Clock()
        self._accidents = Accidents(schedule, random)
        self._accepted: dict[TaskId, Manifest] = {}
        self._journal: dict[int, dict[int, Known]] = {}
        self._manifests: dict[str, Manifest] = {}  # By digest.
        self._clouds = {
            traits.name: Cloud(
                traits.name,
                schedule,
                random,
                self._clock,
                self._accidents,
                self._accepted,
                self._receive,
            )
            for traits in schedule.clouds
        }
        self._down: dict[str, None] = {}
        self._restarts_left = schedule.restarts
        self._output_size = random.choice((1_000, 1_000, 20_000_000))
        self._events = 0
        self._quiet_since = 0.0
        self._ending: str | None = None
        self._store_data_set()

    def run(self) -> str:
        """Run the job to its end, and say which end that was. Raises `Violation`."""
        self._boot()
        self._clock.after(PATIENCE_SECONDS / 3, self._tick)
        while self._ending is None:
            self._clock.step()
        return self._ending

    # Life and death

    def _store_data_set(self) -> None:
        for number, known in self.schedule.phases[0].known.items():
            task = TaskId(0, number)
            manifest = self._accepted[task] = self.schedule.truth(task)
            for holder in known.holders:
                self._clouds[holder].keep(manifest, is_rotten=False)

    def _boot(self) -> None:
        self._coordinator = Coordinator(self.schedule.rules, self.schedule.clouds)
        self._referee = Referee(self.schedule, self._accidents)
        self._copies: dict[int, Copy] = {}
        self._delivered: dict[TaskId, Blob] = {}
        for cloud in self._down:
            self._tell(CloudDown(cloud))
        self._add_phase(0)

    def _restart(self) -> None:
        """Only the journal and the clouds' stores survive, and after a power cut not the stores."""
        is_power_cut = self.schedule.phases[0].computable and self._accidents.spend(0.5)
        if self._log:
            self._log(f"the proxy restarts{' after a power cut' * is_power_cut}")
        for cloud in self._clouds.values():
            cloud.drop_attempts()
            if is_power_cut:
                cloud.store.clear()
        self._boot()

    def _add_phase(self, number: int) -> None:
        phase = self.schedule.phases[number]
        if known := self._journal.get(number):
            phase = replace(phase, known=dict(known))
        self._tell(phase)

    # Events

    def _receive(self, message: Message) -> None:
        if self._ending:
            return
        if isinstance(message, Answer):
            cloud, attempt, manifest = message
            digest = manifest.digest()
            self._manifests.setdefault(digest, manifest)
            self._tell(Voted(cloud, attempt, digest, manifest.is_error, self._output_size))
        else:
            if isinstance(message, CloudDown):
                self._down[message.cloud] = None
            elif isinstance(message, CloudUp):
                del self._down[message.cloud]
            self._tell(message)
        if self._restarts_left and self._random.random() < 0.08:
            self._restarts_left -= 1
            self._clock.after(0, self._restart)

    def _tick(self) -> None:
        now = self._clock.now
        require(now < MOST_SECONDS and self._events < MOST_EVENTS, "the job never ends", now)
        self._tell(Tick())
        # Ticks thin out while nothing happens, so that waiting for a timeout is cheap.
        self._clock.after(max(PATIENCE_SECONDS / 3, now - self._quiet_since), self._tick)

    def _tell(self, event: Event) -> None:
        now = self._clock.now
        self._events += 1
        if self._log:
            self._log(f"{now:9.3f} {describe(event)}")
        self._referee.saw(event)
        for command in self._coordinator.handle(event, now):
            if self._log:
                self._log(f"{'->':>12} {describe(command)}")
            require(self._ending is None, "a command after the end", command)
            self._referee.check(command, self._manifests)
            self._quiet_since = now
            self._obey(command)

    # Commands

    def _obey(self, command: Command) -> None:
        match command:
            case Start():
                for attempt in command.attempts:
                    self._clouds[command.cloud].start(attempt)
            case Accept(task, manifest, seats):
                self._accepted[task] = self._manifests[manifest]
                known = Known(manifest, frozenset(seat.cloud for seat in seats))
                self._journal.setdefault(task.phase, {})[task.number] = known
            case Copy():
                self._begin_copy(command)
            case PhaseDone(phase) if phase + 1 < len(self.schedule.phases):
                self._add_phase(phase + 1)
            case PhaseDone():
                self._referee.check_success(self._delivered)
                self._ending = "verified"
            case Cancel():
                for id in command.attempts:
                    self._clouds[command.cloud].cancel(id)
            case CancelCopy(id):
                del self._copies[id]
            case Outvoted():
                pass
            case _:
                self._ending = type(command).__name__

    def _begin_copy(self, copy: Copy) -> None:
        self._copies[copy.id] = copy
        seconds = (0.01 + self._random.random() / 5) * self._clouds[copy.source].slowdown()
        if copy.target:
            seconds *= self._clouds[copy.target].slowdown()
        if seconds < inf:
            self._clock.after(seconds, self._end_copy, copy)

    def _end_copy(self, copy: Copy) -> None:
        if self._copies.get(copy.id) is copy:
            del self._copies[copy.id]
            self._tell(self._transfer(copy))

    def _transfer(self, copy: Copy) -> Copied | CopyFailed:
        for output in copy.outputs:
            manifest = self._accepted[output]
            blob = self._clouds[copy.source].serve(output, copy.segment)
            if blob is None or not data.is_intact(blob, manifest):
                return CopyFailed(copy.id, output)
            if copy.target is None:
                self._delivered[output] = blob
            elif self._clouds[copy.target].yields_to(Vice.REFUSE):
                return CopyFailed(copy.id, None)
            else:
                self._clouds[copy.target].store[manifest.output, copy.segment] = blob
        return Copied(copy.id)
