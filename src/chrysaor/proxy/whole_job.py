"""Job-level replication, as in Medusa: each seat runs the whole job, and only its end is voted on.

It is the same coordinator with a single task. Each attempt at that task is an unreplicated run.
It only ever agrees on an output. Why there is none is left for a vote on each task to find out.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from chrysaor.digests import Digest, digest_of
from chrysaor.errors import NoQuorumError
from chrysaor.protocol import events
from chrysaor.protocol.coordinator import Coordinator
from chrysaor.protocol.events import Rules
from chrysaor.proxy.driver import TICK_SECONDS, Driver, Session
from chrysaor.proxy.ledger import RunLedger
from chrysaor.proxy.phase import Phase, Source, Verified

type Layout = Callable[[], Iterator[Phase]]

# Honest replicas may each stop at another of a job's failing tasks, so all errors vote alike.
_FAILED = "failed"


@dataclass
class Replica:
    """One whole run in one cloud."""

    cloud: str
    seat: int = 0
    phases: list[Phase] = field(default_factory=list)

    async def run(self, session: Session, layout: Layout, timeout_seconds: float) -> None:
        rules = Rules(0, 0, 0, timeout_seconds)
        async with Driver(session, rules, [self.cloud], first_seat=self.seat) as driver:
            for phase in layout():
                self.phases.append(phase)
                phase.deliver_to = None
                await driver.run(phase)

    @property
    def manifests(self) -> list[tuple[Source, Digest]]:
        return [
            (Source(phase, number), digest_of(phase.results[number].manifest))
            for phase in self.phases
            for number in sorted(phase.results)
        ]

    @property
    def has_failed(self) -> bool:
        """By the job's own error."""
        results = (result for phase in self.phases for result in phase.results.values())
        return any(result.manifest.fault for result in results)

    @property
    def vote(self) -> Digest:
        return _FAILED if self.has_failed else digest_of([each for _, each in self.manifests])


class WholeJob:
    def __init__(self, session: Session, rules: Rules, layout: Layout) -> None:
        self._session, self._rules, self._layout = session, rules, layout
        # The timeout is for tasks, and each replica keeps it for its own.
        outer = Rules(rules.f, rules.t, rules.repeats, task_timeout_seconds=float("inf"))
        self._coordinator = Coordinator(outer, [c.traits for c in session.fleet.clouds.values()])
        self._inbox: asyncio.Queue[events.Event | Exception] = asyncio.Queue()
        self._running: dict[int, asyncio.Task[None]] = {}
        self._finished: list[Replica] = []

    async def vote(self) -> list[Replica]:
        """The replicas that agree, once they are a quorum. Empty if they agree on no output."""
        fleet = self._session.fleet
        fleet.watchers.add(self._inbox.put_nowait)
        for name in fleet.down:
            self._inbox.put_nowait(events.CloudDown(name))
        self._inbox.put_nowait(events.PhaseAdded(1))
        try:
            while True:
                if (winners := self._handle(await self._next_event())) is not None:
                    return winners
        finally:
            fleet.watchers.discard(self._inbox.put_nowait)
            for task in self._running.values():
                task.cancel()
            await asyncio.gather(*self._running.values(), return_exceptions=True)

    def enter(self, winners: Sequence[Replica], ledger: RunLedger) -> Phase:
        """Record the outcome task by task, and return the last phase."""
        for first, *others in zip(*(winner.phases for winner in winners), strict=True):
            ledger.begin(first)
            for number, result in first.results.items() if not first.is_stored else ():
                votes = [vote for phase in (first, *others) for vote in phase.results[number].votes]
                first.results[number] = Verified(result.manifest, tuple(dict.fromkeys(votes)))
                ledger.enter(first, number)
        accepted = {source.task.label: manifest for source, manifest in winners[0].manifests}
        outvoted = {
            (replica.cloud, source.task.label): source.task
            for replica in self._finished
            for source, manifest in replica.manifests
            if accepted.get(source.task.label, manifest) != manifest
        }
        for (cloud, _), task in outvoted.items():
            ledger.outvoted(cloud, task)
        return winners[0].phases[-1]

    async def _next_event(self) -> events.Event:
        try:
            event = await asyncio.wait_for(self._inbox.get(), TICK_SECONDS)
        except TimeoutError:
            return events.Tick()
        if isinstance(event, Exception):
            raise event
        return event

    def _handle(self, event: events.Event) -> list[Replica] | None:
        for command in self._coordinator.handle(event, asyncio.get_running_loop().time()):
            match command:
                case events.Start(cloud) if self._lacks_input(cloud):
                    return []
                case events.Start(cloud, attempts):
                    for id, _, seat in attempts:
                        self._running[id] = asyncio.create_task(self._run(id, Replica(cloud, seat)))
                case events.Cancel(_, ids):
                    for id in ids:
                        self._running[id].cancel()
                case events.Accept(_, vote) if vote != _FAILED:
                    return [replica for replica in self._finished if replica.vote == vote]
                case events.JobFailed() | events.NoQuorum() | events.NotDeterministic():
                    return []
        return None

    def _lacks_input(self, cloud: str) -> bool:
        """A replica knows only its own cloud, so it cannot be sent a data set from another."""
        stored = takewhile(lambda phase: phase.is_stored, self._layout())
        return any(cloud not in each.holders for phase in stored for each in phase.results.values())

    async def _run(self, id: int, replica: Replica) -> None:
        try:
            await replica.run(self._session, self._layout, self._rules.task_timeout_seconds)
        except Exception as error:
            if not replica.has_failed:
                is_the_clouds = isinstance(error, NoQuorumError)
                is_the_clouds |= replica.cloud in self._session.fleet.down
                self._inbox.put_nowait(
                    events.AttemptFailed(replica.cloud, id) if is_the_clouds else error
                )
                return
        self._finished.append(replica)
        self._inbox.put_nowait(events.Voted(replica.cloud, id, replica.vote, replica.has_failed))
