"""A simulated cloud: an engine with a queue, a store and, if it is a bad one, its vices."""

from collections.abc import Callable, Mapping
from math import inf
from random import Random
from typing import NamedTuple

from chrysaor.protocol.events import Attempt, AttemptFailed, CloudDown, CloudUp, TaskId
from simulation import data
from simulation.accidents import Accident, Accidents
from simulation.clock import Clock
from simulation.data import AGREED_LIE, TRUE, Blob, Manifest
from simulation.schedule import Schedule, Vice


class Answer(NamedTuple):
    cloud: str
    attempt: int
    manifest: Manifest


type Message = Answer | AttemptFailed | CloudDown | CloudUp


class Cloud:
    def __init__(
        self,
        name: str,
        schedule: Schedule,
        random: Random,
        clock: Clock,
        accidents: Accidents,
        accepted: Mapping[TaskId, Manifest],
        send: Callable[[Message], None],
    ) -> None:
        self.name = name
        self.is_alive = True
        # Bytes are filed under what they are meant to be, whole or as one segment.
        self.store: dict[tuple[Blob, int | None], Blob] = {}
        self._schedule = schedule
        self._vices = schedule.vices.get(name, {})
        self._random = random
        self._clock = clock
        self._accidents = accidents
        self._accepted = accepted
        self._send = send
        self._free_at = [0.0, 0.0]  # For each of the engine's workers.
        self._attempts: dict[int, Attempt] = {}
        self._said: list[Answer] = []

    def yields_to(self, vice: Vice) -> bool:
        return vice in self._vices and self._random.random() < self._vices[vice]

    def slowdown(self) -> float:
        if not self.is_alive or self.yields_to(Vice.STALL):
            return inf
        return 30 if self.yields_to(Vice.DRIP) else 1

    # Orders from the proxy

    def start(self, attempt: Attempt) -> None:
        if not self.is_alive:
            return
        self._attempts[attempt.id] = attempt
        skew = 4 if attempt.task.number == 1 else 1
        seconds = self._schedule.task_seconds * skew * (1 + self._random.random() / 5)
        if self._vices:
            self._maybe_die(seconds)
            seconds *= 0.01 if self.yields_to(Vice.RUSH) else self.slowdown()
            if seconds == inf:
                return
        done_at = max(self._free_at[0], self._clock.now) + seconds
        self._free_at = sorted((self._free_at[1], done_at))
        self._clock.after(done_at - self._clock.now, self._finish, attempt)

    def cancel(self, attempt: int) -> None:
        if self._random.random() < 0.7:  # Otherwise the order crosses the answer.
            self._attempts.pop(attempt, None)

    def drop_attempts(self) -> None:
        self._attempts.clear()
        self._free_at = [0.0, 0.0]

    def serve(self, output: TaskId, segment: int | None) -> Blob | None:
        if self.yields_to(Vice.WITHHOLD):
            return None
        if self.yields_to(Vice.SWAP):
            return Blob(output, AGREED_LIE)
        return self._load(self._accepted[output], segment)

    # Running a task

    def _finish(self, attempt: Attempt) -> None:
        if self._attempts.get(attempt.id) is not attempt:
            return
        del self._attempts[attempt.id]
        task = attempt.task
        accident = None if self._vices else self._accidents.strike(task)
        if accident is Accident.HANG:
            return
        flaw, unreadable = self._read_inputs(task)
        if unreadable or accident is Accident.CRASH or self.yields_to(Vice.CRASH):
            self._send(AttemptFailed(self.name, attempt.id, unreadable))
            return
        if self.yields_to(Vice.BLAME_INPUT):
            blamed = self._random.choice([*self._accepted, task, TaskId(99, 0)])
            self._send(AttemptFailed(self.name, attempt.id, [blamed]))
            return
        if accident is Accident.FLIP:
            flaw = self._accidents.flip(task, self.name)
        if task.phase == self._schedule.erratic_phase:
            flaw = self._accidents.new_flaw()
        manifest = Manifest(Blob(task, flaw), is_error=task == self._schedule.failing_task)
        if self._vices:
            manifest = self._falsify(manifest)
        self.keep(manifest, is_rotten=accident is Accident.ROT)
        self._send(Answer(self.name, attempt.id, manifest))
        if self._vices:
            self._babble(Answer(self.name, attempt.id, manifest))

    def keep(self, manifest: Manifest, is_rotten: bool) -> None:
        blob = manifest.output
        self.store[blob, None] = Blob(blob.task, AGREED_LIE) if is_rotten else blob

    def manifest_of_input(self, output: TaskId) -> Manifest:
        return self._accepted[output]

    def _read_inputs(self, task: TaskId) -> tuple[int, list[TaskId]]:
        """The flaw that the input passes on, and the inputs that failed their check."""
        flaw, unreadable = TRUE, []
        for output, segment in self._schedule.inputs(task):
            manifest = self.manifest_of_input(output)
            blob = self._load(manifest, segment)
            if blob is None or not data.is_intact(blob, manifest):
                unreadable.append(output)
            else:
                flaw = flaw or blob.flaw
        return flaw, unreadable

    def _load(self, manifest: Manifest, segment: int | None) -> Blob | None:
        return self.store.get((manifest.output, None)) or self.store.get((manifest.output, segment))

    # Vices

    def _falsify(self, manifest: Manifest) -> Manifest:
        (task, flaw), counters, files, is_error = manifest
        if self.yields_to(Vice.COLLUDE):
            flaw = AGREED_LIE
        elif self.yields_to(Vice.LIE):
            flaw = -ord(self.name)
        elif self.yields_to(Vice.DITHER):
            flaw = self._accidents.new_flaw()
        return Manifest(
            Blob(task, flaw),
            AGREED_LIE if self.yields_to(Vice.FORGE_COUNTERS) else counters,
            AGREED_LIE if self.yields_to(Vice.FORGE_FILES) else files,
            is_error != self.yields_to(Vice.FORGE_ERROR),
        )

    def _babble(self, answer: Answer) -> None:
        self._said.append(answer)
        lie = Manifest(Blob(answer.manifest.output.task, AGREED_LIE))
        if self.yields_to(Vice.ANSWER_TWICE):
            self._send(Answer(self.name, answer.attempt, lie))
        if self.yields_to(Vice.MEDDLE):
            self._send(Answer(self.name, answer.attempt + self._random.randint(-4, 4), lie))
            self._send(AttemptFailed(self.name, answer.attempt + self._random.randint(-4, 4)))
        if self.yields_to(Vice.REPLAY):
            old = self._random.choice(self._said)
            self._send(old)
            self._send(old._replace(attempt=next(iter(self._attempts), old.attempt)))

    def _maybe_die(self, seconds: float) -> None:
        returns = self.yields_to(Vice.FLAP)
        if returns or self.yields_to(Vice.DIE):
            self._clock.after(seconds * self._random.random() * 2, self._die, returns)

    def _die(self, returns: bool) -> None:
        if not self.is_alive:
            return
        self.is_alive = False
        self.drop_attempts()
        noticed_in = self._random.random()
        self._clock.after(noticed_in, self._send, CloudDown(self.name))
        if returns:
            self._clock.after(noticed_in + self._random.random() * 3, self._return)

    def _return(self) -> None:
        self.is_alive = True
        if self._random.random() < 0.5:
            self.store.clear()
        self._send(CloudUp(self.name))
