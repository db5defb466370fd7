"""Attempts on their way: gathered into logical jobs, answered, cancelled or timed out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from chrysaor.protocol.events import Attempt, Cancel, CloudTraits, Command, Seat, Start, TaskId

# A busy cloud is sent new work at most once in this share of its patience. The work would only
# wait in its queue, and every `Start` costs it a job.
GATHERING_SHARE = 0.1


@dataclass(eq=False, slots=True)
class Run:
    """An attempt, from the moment it is wanted. It may have to wait for input before it starts."""

    task: TaskId
    seat: Seat
    since: float  # When it was started, or until then, when it was wanted.
    id: int | None = None  # Given when it starts.
    is_late: bool = False
    is_over: bool = False


@dataclass(slots=True)
class _Desk:
    """What one cloud has been asked to do."""

    gathering_seconds: float
    running: dict[int, Run] = field(default_factory=dict)  # Oldest first.
    cancelled: dict[int, Run] = field(default_factory=dict)  # Their votes may be on the way.
    last_start: float = 0
    last_progress: float = 0


class Dispatcher:
    def __init__(self, clouds: Sequence[CloudTraits]) -> None:
        self.next_id = 0
        self._desks = {c.name: _Desk(c.patience_seconds * GATHERING_SHARE) for c in clouds}
        self._queued: dict[str, list[Run]] = {}
        self._starting: dict[str, list[Run]] = {}
        self._cancelling: dict[str, list[int]] = {}

    def enqueue(self, run: Run) -> None:
        self._queued.setdefault(run.seat.cloud, []).append(run)

    def take_due(self, now: float) -> list[Run]:
        """The queued runs of one cloud that may be sent work now. Empty if there is none."""
        for cloud in list(self._queued):
            desk = self._desks[cloud]
            if desk.running and now < desk.last_start + desk.gathering_seconds:
                continue
            if runs := [run for run in self._queued.pop(cloud) if not run.is_over]:
                return runs
        return []

    def start(self, run: Run) -> None:
        self._starting.setdefault(run.seat.cloud, []).append(run)

    def cancel(self, run: Run) -> None:
        run.is_over = True
        desk = self._desks[run.seat.cloud]
        if run.id is not None and run.id in desk.running:
            desk.cancelled[run.id] = desk.running.pop(run.id)
            self._cancelling.setdefault(run.seat.cloud, []).append(run.id)

    def cancel_all(self) -> None:
        self._starting.clear()
        for desk in self._desks.values():
            for run in list(desk.running.values()):
                self.cancel(run)

    def answered(self, cloud: str, attempt: int, now: float) -> Run | None:
        """The run that a cloud speaks of, if it was given that run and has not answered before."""
        desk = self._desks[cloud]
        if run := desk.running.pop(attempt, None):
            desk.last_progress = now
            return run
        return desk.cancelled.pop(attempt, None)

    def forget(self, cloud: str) -> None:
        """The cloud is down, so there is nothing to cancel and no answer to wait for."""
        self._desks[cloud].running.clear()
        self._desks[cloud].cancelled.clear()

    def last_progress(self, cloud: str) -> float:
        return self._desks[cloud].last_progress

    def stuck_since(self, moment: float) -> list[Run]:
        """Runs older than that moment, in clouds that have finished nothing since."""
        return [
            run
            for desk in self._desks.values()
            if desk.last_progress <= moment
            for run in takewhile(lambda run: run.since <= moment, desk.running.values())
        ]

    def flush(self, now: float, commands: list[Command]) -> None:
        """Issue at most one `Cancel` and one `Start` for each cloud."""
        for cloud, ids in self._cancelling.items():
            commands.append(Cancel(cloud, ids))
        for cloud, runs in self._starting.items():
            if attempts := [self._begin(run, now) for run in runs if not run.is_over]:
                commands.append(Start(cloud, attempts))
        self._cancelling.clear()
        self._starting.clear()

    def _begin(self, run: Run, now: float) -> Attempt:
        desk = self._desks[run.seat.cloud]
        if not desk.running:
            desk.last_progress = now
        desk.last_start = run.since = now
        run.id = self.next_id
        self.next_id += 1
        desk.running[run.id] = run
        return Attempt(run.id, run.task, run.seat.number)
