"""What must hold after every event. The referee keeps its own books, apart from the core's."""

from collections import Counter
from collections.abc import Mapping

from chrysaor.protocol.events import (
    Abort,
    Accept,
    Attempt,
    AttemptFailed,
    Cancel,
    CancelCopy,
    CloudDown,
    CloudUp,
    Command,
    Copied,
    Copy,
    CopyFailed,
    Event,
    JobFailed,
    NotDeterministic,
    Outvoted,
    PhaseAdded,
    PhaseDone,
    Seat,
    Start,
    TaskId,
    Voted,
)
from simulation.accidents import Accidents
from simulation.data import Blob, Manifest
from simulation.schedule import Schedule

# In one life of the proxy, for one task and one seat or target.
MOST_ATTEMPTS = 14
MOST_COPIES = 7 * MOST_ATTEMPTS  # Each attempt may race its input from all seven other clouds.
MOST_COPIES_IN_FLIGHT = 4  # Between two places.


class Violation(Exception):
    pass


def require(condition: object, complaint: str, subject: object) -> None:
    if not condition:
        raise Violation(f"{complaint}: {subject}")


class Referee:
    """Watches one coordinator, from its first event to its last."""

    def __init__(self, schedule: Schedule, accidents: Accidents) -> None:
        self._schedule = schedule
        self._accidents = accidents
        self._phase = -1
        self._down: set[str] = set()
        self._given: dict[tuple[str, int], Attempt] = {}  # Not yet answered.
        self._running: dict[int, str] = {}  # Nor cancelled.
        self._used_ids: set[int] = set()
        self._copies: dict[int, Copy] = {}
        self._votes: dict[tuple[TaskId, str], set[Seat]] = {}
        self._accepted: dict[TaskId, str] = {}
        self._placed: set[tuple[str | None, TaskId, int | None]] = set()
        self._outvoted: set[Outvoted] = set()
        self._attempts = Counter[tuple[TaskId, Seat]]()
        self._transfers = Counter[tuple[TaskId, str | None]]()
        self._jobs = Counter[tuple[int, str]]()

    def saw(self, event: Event) -> None:
        match event:
            case Voted(cloud, id) | AttemptFailed(cloud, id):
                if attempt := self._given.pop((cloud, id), None):
                    self._running.pop(id, None)
                    if isinstance(event, Voted):
                        seats = self._votes.setdefault((attempt.task, event.manifest), set())
                        seats.add(Seat(cloud, attempt.seat))
            case Copied(id):
                copy = self._copies.pop(id)
                self._placed.update((copy.target, task, copy.segment) for task in copy.outputs)
            case CopyFailed(id):
                del self._copies[id]
            case PhaseAdded():
                self._phase += 1
                for number, known in event.known.items():
                    task = TaskId(self._phase, number)
                    self._accepted[task] = known.manifest
                    self._placed.update((cloud, task, None) for cloud in known.holders)
            case CloudDown(cloud):
                self._down.add(cloud)
                self._running = {id: at for id, at in self._running.items() if at != cloud}
                self._given = {key: given for key, given in self._given.items() if key[0] != cloud}
            case CloudUp(cloud):
                self._down.discard(cloud)

    def check(self, command: Command, manifests: Mapping[str, Manifest]) -> None:
        match command:
            case Start():
                self._check_start(command)
            case Accept():
                self._check_accept(command, manifests[command.manifest])
            case Copy():
                self._check_copy(command)
            case Cancel(cloud, ids):
                for id in ids:
                    require(self._running.pop(id, None) == cloud, "idle cancel", command)
            case CancelCopy(id):
                require(self._copies.pop(id, None), "idle cancel", command)
            case Outvoted(task, cloud):
                at_fault = cloud in self._schedule.vices or (task, cloud) in self._accidents.flipped
                require(at_fault, "a cloud without fault was outvoted", command)
                require(command not in self._outvoted, "reported twice", command)
                self._outvoted.add(command)
            case PhaseDone():
                self._check_phase_done(command)
            case _:
                self._check_abort(command)

    def check_success(self, delivered: Mapping[TaskId, Blob]) -> None:
        schedule = self._schedule
        for task, blob in delivered.items():
            require(blob == schedule.truth(task).output, "wrong bytes were delivered", blob)
        is_sound = schedule.failing_task is None and schedule.erratic_phase is None
        require(is_sound, "a broken job succeeded", schedule)
        if schedule.is_calm:
            self._check_thrift()

    def _check_start(self, start: Start) -> None:
        cloud = start.cloud
        require(cloud not in self._down, "work for a cloud that is down", start)
        self._jobs[self._phase, cloud] += 1
        for attempt in start.attempts:
            id, task, seat = attempt
            require(id not in self._used_ids, "an attempt id was used twice", attempt)
            self._used_ids.add(id)
            self._given[cloud, id] = attempt
            self._running[id] = cloud
            key = task, Seat(cloud, seat)
            self._attempts[key] += 1
            require(self._attempts[key] <= MOST_ATTEMPTS, "unbounded attempts", key)
            for output, segment in self._schedule.inputs(task):
                require(self._was_given(cloud, output, segment), "started without input", attempt)

    def _check_copy(self, copy: Copy) -> None:
        require(self._down.isdisjoint((copy.source, copy.target)), "copy in an outage", copy)
        self._copies[copy.id] = copy
        route = copy.source, copy.target
        in_flight = sum((other.source, other.target) == route for other in self._copies.values())
        require(in_flight <= MOST_COPIES_IN_FLIGHT, "too many copies in flight", copy)
        for output in copy.outputs:
            require(self._was_given(copy.source, output, None), "copy from a non-holder", copy)
            self._transfers[output, copy.target] += 1
            require(self._transfers[output, copy.target] <= MOST_COPIES, "unbounded copies", copy)

    def _check_accept(self, accept: Accept, manifest: Manifest) -> None:
        task = accept.task
        require(manifest == self._schedule.truth(task), "a wrong result was accepted", manifest)
        require(task not in self._accepted, "accepted twice", accept)
        voters = self._votes[task, accept.manifest]
        require(accept.seats == voters, "the seats are not those that voted", accept)
        self._accepted[task] = accept.manifest

    def _check_phase_done(self, done: PhaseDone) -> None:
        require(done.phase == self._phase, "the wrong phase ended", done)
        phase = self._schedule.phases[done.phase]
        for number in range(phase.tasks):
            task = TaskId(done.phase, number)
            require(task in self._accepted, "a phase ended with a task open", task)
            is_delivered = (None, task, None) in self._placed
            require(is_delivered == phase.deliver, "a phase ended with the wrong deliveries", task)
        self._check_idle()

    def _check_abort(self, abort: Abort) -> None:
        schedule = self._schedule
        self._check_idle()
        if isinstance(abort, JobFailed):
            require(abort.task == schedule.failing_task, "a sound task was blamed", abort)
        elif schedule.is_within_budget:
            is_erratic = abort.task.phase == schedule.erratic_phase
            is_right = is_erratic and isinstance(abort, NotDeterministic)
            require(is_right, "the job did not finish, though within the fault budget", abort)

    def _check_idle(self) -> None:
        require(not self._running, "needless attempts were left running", self._running)
        require(not self._copies, "needless copies were left running", self._copies)

    def _check_thrift(self) -> None:
        """With no fault there is no waste."""
        schedule = self._schedule
        require(set(self._jobs.values()) == {1}, "a cloud got two jobs in a phase", self._jobs)
        require(set(self._attempts.values()) == {1}, "a needless repeat", self._attempts)
        replicas = max(schedule.rules.f, schedule.rules.t) + 1
        if replicas <= len(schedule.clouds) or schedule.rules.t == 0:
            seats = Counter(task for task, _ in self._attempts)
            require(set(seats.values()) == {replicas}, "needless replicas", seats)

    def _was_given(self, cloud: str, output: TaskId, segment: int | None) -> bool:
        if (cloud, output, None) in self._placed or (cloud, output, segment) in self._placed:
            return True
        voters = self._votes.get((output, self._accepted[output]), ())
        return any(seat.cloud == cloud for seat in voters)
