"""Carries out the coordinator's commands, and turns what happens in the clouds into its events."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

from chrysaor.digests import Digest, digest_of
from chrysaor.protocol import events
from chrysaor.protocol.coordinator import Coordinator
from chrysaor.protocol.events import Rules, TaskId
from chrysaor.proxy import transfer
from chrysaor.proxy.connection import Answered, Connection, Ending, RefusedError
from chrysaor.proxy.drills import Drills
from chrysaor.proxy.fleet import Fleet
from chrysaor.proxy.link import OutageError
from chrysaor.proxy.phase import Phase, Source, Verified
from chrysaor.proxy.report import Execution
from chrysaor.proxy.staging import Stager
from chrysaor.proxy.tracker import Tracker
from chrysaor.proxy.verdicts import Verdicts
from chrysaor.signing import Vote
from chrysaor.task.attempt import Attempt, Failed
from chrysaor.task.blob import CorruptError
from chrysaor.task.spec import Output, Task
from chrysaor.text import quoted

TICK_SECONDS = 0.25

type _Letter = events.Event | Exception | Callable[[], Awaitable[None]]


class Ledger(Protocol):
    """Whoever keeps the results."""

    def recall(self, phase: Phase) -> None:
        """Fill in those that are known already."""

    def enter(self, phase: Phase, number: int) -> None: ...

    def outvoted(self, cloud: str, task: Task) -> None: ...


@dataclass(frozen=True)
class Session:
    """What all the drivers of one run share."""

    fleet: Fleet
    stager: Stager
    drills: Drills
    tracker: Tracker


@dataclass
class _Sent:
    connection: Connection
    wire_id: int
    execution: Execution


class Driver:
    def __init__(
        self,
        session: Session,
        rules: Rules,
        clouds: Sequence[str],
        ledger: Ledger | None = None,
        first_seat: int = 0,
    ) -> None:
        self._session, self._fleet, self._tracker = session, session.fleet, session.tracker
        self._rules, self._clouds = rules, clouds
        self._ledger, self._first_seat = ledger, first_seat
        self._coordinator = Coordinator(rules, [self._fleet.clouds[name].traits for name in clouds])
        self._verdicts = Verdicts(session.fleet, rules.t)
        self._inbox: asyncio.Queue[_Letter] = asyncio.Queue()
        self._phases: list[Phase] = []
        self._is_phase_done = False
        self._unsent: set[int] = set()
        self._sent: dict[int, _Sent] = {}
        self._copies: dict[int, asyncio.Task[None]] = {}
        self._chores: set[asyncio.Task[None]] = set()
        # Only the vote that makes a quorum is needed in full, so clouds cannot fill our memory.
        self._latest: Answered | None = None
        self._votes: defaultdict[TaskId, dict[Digest, list[Vote]]] = defaultdict(dict)
        self._outputs: defaultdict[TaskId, dict[Digest, Output | None]] = defaultdict(dict)

    async def __aenter__(self) -> Self:
        self._fleet.watchers.add(self._hear)
        for name in self._fleet.down:
            self._hear(events.CloudDown(name))
        self._spawn(self._tick())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._fleet.watchers.discard(self._hear)
        self._cancel(list(self._sent))
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)

    async def run(self, phase: Phase) -> None:
        """Return once each task has an accepted result, and those that are wanted are here."""
        while not self._inbox.empty():
            await self._open(self._inbox.get_nowait())
        if self._ledger:
            self._ledger.recall(phase)
        self._phases.append(phase)
        self._is_phase_done = False
        await self._tell(self._describe(phase))
        while not self._is_phase_done:
            await self._open(await self._inbox.get())

    def _describe(self, phase: Phase) -> events.PhaseAdded:
        numbers = {each: number for number, each in enumerate(self._phases)}
        return events.PhaseAdded(
            len(phase.tasks),
            {
                number: [TaskId(numbers[source.phase], source.number) for source in sources]
                for number, sources in phase.reads.items()
            },
            numbers[phase.shuffles] if phase.shuffles else None,
            deliver=phase.deliver_to is not None,
            known={
                number: events.Known(digest_of(result.manifest), result.holders)
                for number, result in phase.results.items()
            },
            computable=not phase.is_stored,
        )

    def _source(self, task: TaskId) -> Source:
        return Source(self._phases[task.phase], task.number)

    # Everything reaches the coordinator through the inbox, one thing at a time.

    def _hear(self, news: events.CloudDown | events.CloudUp | Exception) -> None:
        if isinstance(news, Exception) or news.cloud in self._clouds:
            self._inbox.put_nowait(news)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._inbox.put_nowait(events.Tick())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def finished(chore: asyncio.Task[None]) -> None:
            self._chores.discard(chore)
            if not chore.cancelled() and isinstance(error := chore.exception(), Exception):
                self._inbox.put_nowait(error)

        self._chores.add(chore := asyncio.create_task(work))
        chore.add_done_callback(finished)
        return chore

    async def _open(self, letter: _Letter) -> None:
        if isinstance(letter, Exception):
            raise letter
        await (letter() if callable(letter) else self._tell(letter))

    async def _tell(self, event: events.Event) -> None:
        if isinstance(event, (events.Copied, events.CopyFailed)):
            self._copies.pop(event.copy, None)
        for command in self._coordinator.handle(event, asyncio.get_running_loop().time()):
            await self._obey(command)

    async def _obey(self, command: events.Command) -> None:
        match command:
            case events.Start(cloud, attempts):
                self._unsent.update(attempt.id for attempt in attempts)
                self._spawn(self._start(cloud, attempts))
            case events.Cancel(_, ids):
                self._cancel(ids)
            case events.Copy():
                self._copies[command.id] = self._spawn(self._copy(command))
            case events.CancelCopy(id):
                self._copies.pop(id).cancel()
            case events.Accept():
                self._accept(command)
            case events.Outvoted(task, cloud) if self._ledger:
                self._ledger.outvoted(cloud, self._source(task).task)
            case events.PhaseDone():
                self._is_phase_done = True
            case events.JobFailed(task):
                assert self._latest is not None
                raise self._verdicts.job_failed(self._source(task).task, self._latest)
            case events.NoQuorum(task, reason):
                raise self._verdicts.no_quorum(self._source(task).task.label, reason)
            case events.NotDeterministic(task, witnesses):
                outputs = self._outputs[task]
                pairs = {c: (outputs[one], outputs[two]) for c, (one, two) in witnesses.items()}
                raise await self._verdicts.not_deterministic(self._source(task), pairs)

    # Attempts

    async def _start(self, cloud: str, attempts: Sequence[events.Attempt]) -> None:
        by_phase: defaultdict[int, list[events.Attempt]] = defaultdict(list)
        for attempt in attempts:
            by_phase[attempt.task.phase].append(attempt)
        try:
            connection = await self._fleet.connection(cloud)
            for phase, own in by_phase.items():
                wanted = (each.task.number for each in own if each.id in self._unsent)
                await self._session.stager.provide(connection, self._phases[phase], wanted)
        except OutageError:
            return  # The fleet reports it.
        except RefusedError as error:
            for attempt in attempts:
                failure = Failed(0, f"its store did not take the task's input: {error}")
                self._inbox.put_nowait(partial(self._conclude, cloud, attempt, None, failure))
            return
        work = [self._prepare(connection, each) for each in attempts if each.id in self._unsent]
        connection.start(work)

    def _prepare(
        self, connection: Connection, planned: events.Attempt
    ) -> tuple[Attempt, Callable[[Ending], None]]:
        cloud, (phase, number) = connection.cloud, self._source(planned.task)
        task = phase.tasks[number]
        input_root = str(self._session.stager.root) if cloud.is_embedded and task.pieces else None
        if number in phase.replicas:
            input_root = cloud.config.replicas[phase.replicas[number]]
        attempt = Attempt(
            connection.next_id(),
            task,
            self._fleet.area,
            self._first_seat + planned.seat,
            {s.output.digest: s.phase.area for s in phase.reads.get(number, ()) if s.phase.area},
            input_root,
            phase.area,
            self._session.drills.assign(cloud.name, task),
        )
        execution = self._tracker.started(cloud.name, task)
        self._unsent.remove(planned.id)
        self._sent[planned.id] = _Sent(connection, attempt.id, execution)

        def listen(ending: Ending) -> None:
            self._inbox.put_nowait(partial(self._conclude, cloud.name, planned, execution, ending))

        return attempt, listen

    def _cancel(self, ids: Sequence[int]) -> None:
        self._unsent.difference_update(ids)
        stops: defaultdict[Connection, list[int]] = defaultdict(list)
        for sent in filter(None, (self._sent.pop(id, None) for id in ids)):
            stops[sent.connection].append(sent.wire_id)
            self._tracker.ended(sent.execution, "cancelled")
        for connection, wire_ids in stops.items():
            connection.cancel(wire_ids)

    async def _conclude(
        self, cloud: str, attempt: events.Attempt, execution: Execution | None, ending: Ending
    ) -> None:
        self._sent.pop(attempt.id, None)
        if isinstance(ending, Failed):
            if execution:
                self._tracker.ended(execution, "failed")
            unreadable = await self._investigate(cloud, self._source(attempt.task), ending)
            await self._tell(events.AttemptFailed(cloud, attempt.id, unreadable))
            return
        assert execution is not None
        self._tracker.voted(execution, ending.manifest, ending.finished)
        result, self._latest = ending.finished.manifest.result, ending
        if attempt.task.number not in self._phases[attempt.task.phase].results:
            self._votes[attempt.task].setdefault(ending.manifest, []).append(ending.vote)
            self._outputs[attempt.task][ending.manifest] = result
            if len(self._outputs[attempt.task]) > 1:  # A spare may be wanted, and is slow to start.
                self._fleet.warm(self._clouds[: len(self._fleet.contacted) + 1])
        size = result.size if result else 0
        await self._tell(events.Voted(cloud, attempt.id, ending.manifest, result is None, size))

    async def _investigate(self, cloud: str, reader: Source, failure: Failed) -> list[TaskId]:
        """Which earlier outputs the attempt could not read."""
        self._verdicts.note_failure(cloud, reader, failure)
        if not (digests := dict.fromkeys(failure.unreadable)):
            return []
        await self._session.stager.mend(cloud, reader.phase, reader.number, digests)
        lost = reader.phase.inputs_among(reader.number, digests)
        for source in lost:
            self._tracker.bad_copy(cloud, source.task)
        return [TaskId(self._phases.index(source.phase), source.number) for source in lost]

    def _accept(self, accept: events.Accept) -> None:
        assert self._latest is not None and self._latest.manifest == accept.manifest
        phase, number = self._source(accept.task)
        del self._outputs[accept.task]
        votes = {
            seat: vote
            for vote in self._votes.pop(accept.task)[accept.manifest]
            if (seat := (vote.cloud, vote.seat - self._first_seat)) in accept.seats
        }
        finished, task = self._latest.finished, phase.tasks[number]
        phase.results[number] = Verified(finished.manifest, tuple(votes[s] for s in sorted(votes)))
        if self._ledger:
            self._ledger.enter(phase, number)
            if finished.log and finished.manifest.result and task.phase != "sample":
                where = f"{task.label}, in cloud {self._latest.vote.cloud},"  # Logs are not voted.
                self._tracker.say(f"{where} printed:\n{quoted(finished.log)}")

    # Copies

    async def _copy(self, copy: events.Copy) -> None:
        culprit: TaskId | None = None

        async def move(task: TaskId) -> None:
            nonlocal culprit
            phase, number = source = self._source(task)
            download = transfer.Download(origin, phase.area or self._fleet.area, source.output)
            try:
                if target:
                    await transfer.relay(download, target, copy.segment, durable=bool(phase.area))
                else:
                    assert phase.deliver_to is not None
                    paths = phase.deliver_to(number)
                    phase.delivered[number] = await transfer.deliver(download, paths)
            except CorruptError:
                culprit = task
                self._tracker.bad_copy(copy.source, source.task)
                raise
            except RefusedError as error:
                assert copy.target is not None
                self._verdicts.note_failure(copy.target, source, Failed(0, str(error)))
                raise

        try:
            origin = await self._fleet.connection(copy.source)
            target = await self._fleet.connection(copy.target) if copy.target else None
            await transfer.for_each(copy.outputs, move)
        except OutageError:
            pass  # The fleet reports it. As a failed copy, it would be held against the target.
        except CorruptError, RefusedError:
            self._inbox.put_nowait(events.CopyFailed(copy.id, culprit))
        else:
            self._inbox.put_nowait(events.Copied(copy.id))
