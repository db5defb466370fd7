"""The coordinator: events in, commands out.

It does no I/O and has no clock or randomness, so the same events always give the same commands.
It joins these parts, each of which has a file:

    quorum      when enough seats agree
    ballot      one task's votes, and where to try next
    placement   which clouds are asked first
    runs        the attempts that each cloud was given
    stragglers  which of them are late
    supply      how a cloud or the proxy gets an output that it lacks
"""

from collections.abc import Iterable, Sequence

from chrysaor.protocol.ballot import Ballot, Vote
from chrysaor.protocol.events import (
    Abort,
    Accept,
    AttemptFailed,
    CloudDown,
    CloudTraits,
    CloudUp,
    Command,
    Copied,
    CopyFailed,
    Event,
    JobFailed,
    NoQuorum,
    Outvoted,
    PhaseAdded,
    PhaseDone,
    Rules,
    Seat,
    TaskId,
    Tick,
    Voted,
)
from chrysaor.protocol.lineage import Lineage, Output
from chrysaor.protocol.placement import MISHAP, STALL, Roster
from chrysaor.protocol.runs import Dispatcher, Run
from chrysaor.protocol.stragglers import Stragglers
from chrysaor.protocol.supply import Supply

# Repeats are for accidents, which are rare. While this many tasks are being repeated, further
# disputes go straight to a spare, whose votes soon show which cloud is at fault.
MOST_TASKS_REPEATING = 3


class _Aborted(Exception):
    def __init__(self, command: Abort) -> None:
        self.command = command


class Coordinator:
    def __init__(self, rules: Rules, clouds: Sequence[CloudTraits]) -> None:
        """The clouds come in order of preference. Those that a quorum does not need are spares."""
        self._rules = rules
        self._lineage = Lineage()
        self._roster = Roster([cloud.name for cloud in clouds])
        self._dispatcher = Dispatcher(clouds)
        self._stragglers = Stragglers(clouds)
        self._supply = Supply(rules.t, clouds, self._lineage, self._roster, self._dispatcher)
        self._holdings = self._supply.holdings

        self._phase: int | None = None  # None between phases.
        self._phase_began = 0.0
        self._ballots: dict[TaskId, Ballot] = {}  # Of the tasks that are not yet accepted.
        self._repeating: set[TaskId] = set()
        self._erratic: dict[TaskId, Ballot] = {}  # In line for their last rounds.
        self._outvoted: set[Outvoted] = set()
        self._has_aborted = False

        self._now = 0.0
        self._commands: list[Command] = []

    def handle(self, event: Event, now: float) -> list[Command]:
        """Take one event, at a time in seconds that never runs backwards, and say what to do."""
        if self._has_aborted:
            return []
        self._now = now
        self._commands = []
        try:
            self._apply(event)
            self._settle()
        except _Aborted as aborted:
            self._has_aborted = True
            self._dispatcher.cancel_all()
            self._supply.courier.cancel_all()
            self._flush()
            return [*self._commands, aborted.command]
        self._flush()
        self._finish_phase()
        return self._commands

    def holders(self, task: TaskId) -> frozenset[str]:
        """The clouds, up or down, thought to hold the whole of a task's accepted output."""
        return frozenset(c for c in self._roster.clouds if self._holdings.holds(c, task))

    # Events

    def _apply(self, event: Event) -> None:
        match event:
            case Voted():
                self._on_vote(event)
            case Tick():
                self._on_tick()
            case Copied():
                self._supply.copied(event.copy)
            case CopyFailed():
                self._supply.copy_failed(event.copy, event.unreadable)
            case AttemptFailed():
                self._on_failure(event)
            case PhaseAdded():
                self._on_phase(event)
            case CloudDown():
                self._on_down(event.cloud)
            case CloudUp():
                self._on_up(event.cloud)

    def _on_phase(self, phase: PhaseAdded) -> None:
        assert self._phase is None, "a phase was added before the last one was done"
        self._phase, self._phase_began = self._lineage.add(phase), self._now
        self._holdings.add_phase(phase.tasks)
        self._roster.mark_strangers(self._strangers_to(phase))
        self._stragglers.reset()
        seats = None  # Every task starts in the same seats.
        for number in range(phase.tasks):
            task = TaskId(self._phase, number)
            if known := phase.known.get(number):
                holders = [cloud for cloud in self._roster.clouds if cloud in known.holders]
                self._record(task, Output(known.manifest), holders)
            else:
                ballot = self._ballots[task] = Ballot(task, self._rules)
                seats = seats or self._next_seats(ballot)
                self._seat(ballot, seats)

    def _on_vote(self, event: Voted) -> None:
        run = self._dispatcher.answered(event.cloud, event.attempt, self._now)
        if run is None:
            return
        if ballot := self._ballots.get(run.task):
            self._vacate(ballot, run)
            vote = Vote(event.manifest, event.is_error, event.size)
            if ballot.count(run, vote, self._now):
                self._accept(ballot, vote)
            else:
                self._advance(ballot)
            return
        if event.manifest == self._lineage.outputs[run.task].manifest:
            self._supply.produced(event.cloud, run.task)
        else:
            self._outvote(run.task, event.cloud)
        if not run.is_over:
            self._supply.remake_ended(run)

    def _on_failure(self, event: AttemptFailed) -> None:
        run = self._dispatcher.answered(event.cloud, event.attempt, self._now)
        if run is None or run.is_over:
            return
        unreadable = self._lineage.inputs_among(run.task, event.unreadable)
        for output in unreadable:
            self._supply.found_unreadable(event.cloud, event.attempt, output)
        if not unreadable:
            self._roster.charge(event.cloud, run.task, MISHAP)
        self._fail(run, "could not read its input" if unreadable else "failed", retry=True)

    def _on_down(self, cloud: str) -> None:
        self._roster.mark_down(cloud)
        self._dispatcher.forget(cloud)
        self._supply.cloud_down(cloud)  # First, so that a remake that was lost counts as a setback.
        for ballot, runs in self._runs_in(cloud):
            self._roster.charge(cloud, ballot.task, MISHAP)
            for run in runs:
                self._vacate(ballot, run)
                ballot.note_failure(run.seat, "lost an attempt in an outage")
            self._advance(ballot)

    def _on_up(self, cloud: str) -> None:
        self._roster.mark_up(cloud)
        for ballot in self._ballots.values():
            self._advance(ballot)

    def _on_tick(self) -> None:
        now, timeout = self._now, self._rules.task_timeout_seconds
        for run in self._dispatcher.stuck_since(now - timeout):
            if not run.is_over:
                self._roster.charge(run.seat.cloud, run.task, STALL)
                self._fail(run, f"timed out after {timeout:g} s")
        late = []
        for cloud in self._roster.live:
            progress, due = self._dispatcher.last_progress(cloud), self._supply.input_due[cloud]
            late += self._stragglers.take_late(cloud, now, progress, due)
        for run in late:
            run.is_late = True
        for run in late:
            self._advance(self._ballots[run.task])
        self._supply.tick(now, timeout)

    # Open tasks

    def _advance(self, ballot: Ballot) -> None:
        if not ballot.is_on_course():
            self._seat(ballot, self._next_seats(ballot))

    def _next_seats(self, ballot: Ballot) -> list[Seat]:
        """Climb the recovery ladder, and end the job at its top."""
        task, roster = ballot.task, self._roster
        if not ballot.is_within_reach(roster.live):
            raise _Aborted(ballot.verdict(roster))
        self._repeating.discard(task)
        if len(self._repeating) < MOST_TASKS_REPEATING and (seats := ballot.repeat(roster)):
            self._repeating.add(task)
            return seats
        if seats := ballot.widen(roster):
            return seats
        if ballot.looks_erratic():
            # One task is enough to show that a job is not deterministic, so the others wait.
            self._erratic[task] = ballot
            if task != next(iter(self._erratic)):
                return []
        seats = ballot.another_round(roster)
        if not seats and not ballot.runs:
            raise _Aborted(ballot.verdict(roster))
        return seats

    def _seat(self, ballot: Ballot, seats: Iterable[Seat]) -> None:
        for seat in seats:
            run = Run(ballot.task, seat, self._now)
            ballot.add(run)
            self._stragglers.watch(run, ballot)
            self._dispatcher.enqueue(run)

    def _vacate(self, ballot: Ballot, run: Run) -> None:
        if not run.is_over:
            del ballot.runs[run.seat]
            self._supply.withdraw(run)

    def _fail(self, run: Run, why: str, *, retry: bool = False) -> None:
        ballot = self._ballots.get(run.task)
        if ballot is None:
            self._supply.remake_ended(run)
            return
        self._vacate(ballot, run)
        has_retry = ballot.note_failure(run.seat, why)
        is_trusted = run.seat.cloud not in self._roster.suspects
        if retry and has_retry and is_trusted and not ballot.is_on_course():
            self._seat(ballot, [run.seat])
        self._advance(ballot)

    def _unseat(self, suspect: str) -> None:
        """Give a suspect's remaining seats to trusted clouds, wherever they can make a quorum."""
        for ballot, runs in self._runs_in(suspect):
            seats = ballot.successors(suspect, self._roster)
            if seats is not None:
                for run in runs:
                    self._vacate(ballot, run)
                self._seat(ballot, seats)

    def _runs_in(self, cloud: str) -> list[tuple[Ballot, list[Run]]]:
        return [
            (ballot, runs)
            for ballot in self._ballots.values()
            if (runs := [run for seat, run in ballot.runs.items() if seat.cloud == cloud])
        ]

    # Accepted tasks

    def _accept(self, ballot: Ballot, winner: Vote) -> None:
        task, seats = ballot.task, ballot.votes[winner]
        del self._ballots[task]
        self._repeating.discard(task)
        self._commands.append(Accept(task, winner.manifest, frozenset(seats)))
        for vote, voters in ballot.votes.items():
            if vote != winner:
                for seat in voters:
                    self._outvote(task, seat.cloud)
        if winner.is_error:
            raise _Aborted(JobFailed(task))
        for run in list(ballot.runs.values()):
            if run.is_late:
                self._roster.charge(run.seat.cloud, task, STALL)
            self._vacate(ballot, run)
        output = Output(winner.manifest, winner.size, ballot.seconds or 0)
        self._record(task, output, [seat.cloud for seat in seats])
        if self._erratic.pop(task, None) and self._erratic:
            self._advance(next(iter(self._erratic.values())))

    def _record(self, task: TaskId, output: Output, holders: Iterable[str]) -> None:
        self._lineage.outputs[task] = output
        for cloud in holders:
            self._supply.produced(cloud, task)
        if self._lineage.phases[task.phase].deliver:
            self._supply.deliver(task)

    def _outvote(self, task: TaskId, cloud: str) -> None:
        command = Outvoted(task, cloud)
        if command not in self._outvoted:
            self._outvoted.add(command)
            self._commands.append(command)
            self._roster.charge(cloud, task, MISHAP)

    # After every event

    def _settle(self) -> None:
        """Follow the event's consequences until there are no more."""
        while True:
            if suspect := self._roster.take_new_suspect():
                self._unseat(suspect)
            elif stranded := self._supply.review(self._now):
                for waiter in stranded:
                    self._on_stranded(waiter)
            elif runs := self._dispatcher.take_due(self._now):
                self._supply.admit(runs)
            else:
                return

    def _on_stranded(self, waiter: Run | TaskId) -> None:
        if isinstance(waiter, TaskId):
            reason = "its output was accepted, but no cloud can hand it over or compute it again"
            raise _Aborted(NoQuorum(waiter, reason))
        if not waiter.is_over:
            self._fail(waiter, "could not be given its input")

    def _flush(self) -> None:
        self._dispatcher.flush(self._now, self._commands)
        self._supply.courier.flush(self._now, self._commands)

    def _finish_phase(self) -> None:
        if self._phase is None or self._ballots:
            return
        phase = self._lineage.phases[self._phase]
        if phase.deliver and self._holdings.lacking(None, self._phase):
            return
        if computed := phase.tasks - len(phase.known):
            self._lineage.seconds_per_task[self._phase] = (self._now - self._phase_began) / computed
        self._commands.append(PhaseDone(self._phase))
        self._phase = None

    def _strangers_to(self, phase: PhaseAdded) -> list[str]:
        """The clouds that lack more than half of what the phase reads."""
        inputs = {output for outputs in phase.reads.values() for output in outputs}
        if phase.shuffles is not None:
            tasks = self._lineage.phases[phase.shuffles].tasks
            inputs.update(TaskId(phase.shuffles, number) for number in range(tasks))
        return [
            cloud
            for cloud in self._roster.clouds
            if 2 * sum(self._holdings.holds(cloud, output) for output in inputs) < len(inputs)
        ]
