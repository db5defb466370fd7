"""Job-level replication, as in Medusa: each seat runs the whole job, and only its end is voted on.

It is the same coordinator with a single task. Each attempt at that task is an unreplicated run.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from chrysaor.digests import Digest, digest_of
from chrysaor.errors import ChrysaorError, NoQuorumError
from chrysaor.protocol import events
from chrysaor.protocol.coordinator import Coordinator
from chrysaor.protocol.events import Rules
from chrysaor.proxy.driver import TICK_SECONDS, Driver, Session
from chrysaor.proxy.ledger import RunLedger
from chrysaor.proxy.phase import Phase, Source, Verified
from chrysaor.proxy.verdicts import Disagreements, Verdicts

type Layout = Callable[[], Iterator[Phase]]


@dataclass
class Replica:
    """One whole run in one cloud."""

    cloud: str
    seat: int = 0
    phases: list[Phase] = field(default_factory=list)
    error: ChrysaorError | None = None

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
    def vote(self) -> Digest:
        if self.error and self.error.vote:
            return self.error.vote
        return digest_of([manifest for _, manifest in self.manifests])

    def first_difference(self, other: Replica) -> tuple[Source, Disagreements] | None:
        for (ours, one), (theirs, two) in zip(self.manifests, other.manifests, strict=False):
            if one != two:
                first, second = (s.phase.results[s.number].manifest.result for s in (ours, theirs))
                return ours, {self.cloud: (first, second)}
        return None


class WholeJob:
    def __init__(self, session: Session, rules: Rules, layout: Layout) -> None:
        self._session, self._rules, self._layout = session, rules, layout
        # The timeout is for tasks, and each replica keeps it for its own.
        outer = Rules(rules.f, rules.t, rules.repeats, task_timeout_seconds=float("inf"))
        self._coordinator = Coordinator(outer, [c.traits for c in session.fleet.clouds.values()])
        self._verdicts = Verdicts(session.fleet, rules.t)
        self._inbox: asyncio.Queue[events.Event | Exception] = asyncio.Queue()
        self._running: dict[int, asyncio.Task[None]] = {}
        self._finished: list[Replica] = []

    async def vote(self) -> list[Replica]:
        """The replicas that agree, once they are a quorum."""
        fleet = self._session.fleet
        fleet.watchers.add(self._inbox.put_nowait)
        for name in fleet.down:
            self._inbox.put_nowait(events.CloudDown(name))
        self._inbox.put_nowait(events.PhaseAdded(1))
        try:
            while True:
                if winners := await self._handle(await self._next_event()):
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
                ledger.enter(first, number, "")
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

    async def _handle(self, event: events.Event) -> list[Replica]:
        for command in self._coordinator.handle(event, asyncio.get_running_loop().time()):
            match command:
                case events.Start(cloud, attempts):
                    for id, _, seat in attempts:
                        self._running[id] = asyncio.create_task(self._run(id, Replica(cloud, seat)))
                case events.Cancel(_, ids):
                    for id in ids:
                        self._running[id].cancel()
                case events.Accept(_, vote):
                    winners = [replica for replica in self._finished if replica.vote == vote]
                    if winners[-1].error:
                        raise winners[-1].error
                    return winners
                case events.NoQuorum(_, reason):
                    raise self._verdicts.no_quorum("the whole job", reason)
                case events.NotDeterministic(_, witnesses):
                    cloud, votes = next(iter(witnesses.items()))
                    own = {r.vote: r for r in self._finished if r.cloud == cloud}
                    found = own[votes[0]].first_difference(own[votes[1]])
                    anywhere = own[votes[0]].phases[-1].sources[0], {cloud: (None, None)}
                    raise await self._verdicts.not_deterministic(*(found or anywhere))
        return []

    async def _run(self, id: int, replica: Replica) -> None:
        try:
            await replica.run(self._session, self._layout, self._rules.task_timeout_seconds)
        except Exception as error:
            if isinstance(error, ChrysaorError) and error.vote:
                replica.error = error
            else:
                is_the_clouds = isinstance(error, NoQuorumError)
                is_the_clouds |= replica.cloud in self._session.fleet.down
                self._inbox.put_nowait(
                    events.AttemptFailed(replica.cloud, id) if is_the_clouds else error
                )
                return
        self._finished.append(replica)
        self._inbox.put_nowait(events.Voted(replica.cloud, id, replica.vote, bool(replica.error)))
