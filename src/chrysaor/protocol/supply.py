"""Getting accepted outputs to where they are needed, by copying them or computing them again.

A run waits for the parcels that it reads. A parcel waits for a copy, or for a *remake*: a run of a
task that is already accepted, which needs no second vote. A remake waits for parcels in its turn,
and so on back through the lineage to the job's input.
"""

import heapq
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from chrysaor.protocol.copies import SLACK, Courier
from chrysaor.protocol.events import CloudTraits, Seat, TaskId
from chrysaor.protocol.holdings import Holdings, Parcel
from chrysaor.protocol.lineage import Lineage
from chrysaor.protocol.placement import MISHAP, Roster
from chrysaor.protocol.runs import Dispatcher, Run
from chrysaor.protocol.waits import Waits

# A cloud that takes more reduce tasks than this, or than a quarter of them, gets whole outputs.
# So the parcels number a few times the maps, and never the maps times the reduces.
MOST_SEGMENTS = 4


class Shuffle(NamedTuple):
    """All outputs of a phase in a cloud. Its reduce tasks wait for this, not for each output."""

    cloud: str
    phase: int
    segment: int | None


type Node = Run | Shuffle | Parcel


@dataclass(eq=False, slots=True)
class _Errand:
    """The efforts to get one parcel."""

    parcel: Parcel
    clouds: list[str] = field(default_factory=list)  # Sending or remaking it now.
    width: int = 1  # How many should be. It grows whenever they are slow.
    spent: tuple[str, ...] = ()  # Sources that timed out or went down.
    due: float = 0


class Supply:
    def __init__(
        self,
        t: int,
        clouds: Sequence[CloudTraits],
        lineage: Lineage,
        roster: Roster,
        dispatcher: Dispatcher,
    ) -> None:
        self.holdings = Holdings(roster.clouds)
        self.courier = Courier(clouds)
        self.input_due = dict.fromkeys(roster.clouds, 0.0)  # When a cloud should have its parcels.
        self._t = t
        self._patience = {cloud.name: cloud.patience_seconds for cloud in clouds}
        self._lineage = lineage
        self._roster = roster
        self._dispatcher = dispatcher
        self._waits = Waits[Node]()
        self._errands: dict[Parcel, _Errand] = {}
        self._remakes: dict[tuple[str, TaskId], Run] = {}
        self._to_review: deque[Parcel] = deque()
        self._alarms: list[tuple[float, int, _Errand]] = []  # A heap.
        self._alarm_order = count()
        self._segments_asked: dict[tuple[str, int], set[int]] = {}
        self._lost_before: dict[tuple[str, TaskId], int] = {}  # The next attempt id at the time.
        self._lost_races = dict.fromkeys(roster.clouds, 0)

    # What is wanted

    def admit(self, runs: list[Run]) -> None:
        """Start those of one cloud's runs that have their input, and send for the rest."""
        cloud = runs[0].seat.cloud
        phases = self._lineage.phases
        for run in runs:
            shuffled = phases[run.task.phase].shuffles
            if shuffled is not None and self.holdings.lacking(cloud, shuffled):
                self._segments_asked.setdefault((cloud, shuffled), set()).add(run.task.number)
        for run in runs:
            phase = phases[run.task.phase]
            for output in phase.reads.get(run.task.number, ()):
                self._wait_for(run, Parcel(cloud, output))
            if phase.shuffles is not None and self.holdings.lacking(cloud, phase.shuffles):
                few = max(1, min(MOST_SEGMENTS, phase.tasks // 4))
                is_few = len(self._segments_asked[cloud, phase.shuffles]) <= few
                segment = run.task.number if is_few else None
                self._wait_for_shuffle(run, Shuffle(cloud, phase.shuffles, segment))
            if not self._waits.is_waiting(run):
                self._dispatcher.start(run)

    def deliver(self, output: TaskId) -> None:
        self._open(Parcel(None, output))

    def withdraw(self, node: Node) -> None:
        """Stop all that is being done only for the sake of this run, shuffle or parcel."""
        needless = [node]
        while needless:
            node = needless.pop()
            needless += self._waits.withdraw(node)
            if isinstance(node, Run):
                self._dispatcher.cancel(node)
                if self._remakes.get((node.seat.cloud, node.task)) is node:
                    del self._remakes[node.seat.cloud, node.task]
            elif isinstance(node, Parcel):
                for cloud in self._errands.pop(node).clouds:
                    self.courier.recall(node, cloud)

    def _wait_for_shuffle(self, run: Run, shuffle: Shuffle) -> None:
        cloud, phase, segment = shuffle
        if not self._waits.is_waiting(shuffle):
            for number in sorted(self.holdings.lacking(cloud, phase)):
                output = TaskId(phase, number)
                # A damaged output is replaced whole, or the next reader would trip over it too.
                is_damaged = self.holdings.setbacks(cloud, output)
                self._wait_for(shuffle, Parcel(cloud, output, None if is_damaged else segment))
        if self._waits.is_waiting(shuffle):
            self._waits.add(run, shuffle)

    def _wait_for(self, waiter: Node, parcel: Parcel) -> None:
        if not self.holdings.has(parcel):
            self._waits.add(waiter, parcel)
            self._open(parcel)

    def _open(self, parcel: Parcel) -> None:
        if parcel not in self._errands:
            self._errands[parcel] = _Errand(parcel)
            self._to_review.append(parcel)

    # What has happened

    def produced(self, cloud: str, output: TaskId) -> None:
        parcel = Parcel(cloud, output)
        self.holdings.add(parcel)
        if parcel in self._errands:
            self._to_review.append(parcel)

    def remake_ended(self, run: Run) -> None:
        cloud = run.seat.cloud
        if not self.holdings.holds(cloud, run.task):
            self.holdings.add_setback(cloud, run.task)
        for parcel in self._waits.release(run):
            assert isinstance(parcel, Parcel)
            self._stop_relying(parcel, cloud)
        self.withdraw(run)

    def found_unreadable(self, cloud: str, attempt: int, output: TaskId) -> None:
        # Every attempt that was under way trips over the same damage, even after its repair.
        if attempt >= self._lost_before.get((cloud, output), 0):
            self._lose(cloud, output)

    def copied(self, copy: int) -> None:
        if landed := self.courier.land(copy):
            source, parcels = landed
            for parcel in parcels:
                self.holdings.add(parcel)
                if (first := self._errands[parcel].clouds[0]) != source:
                    self._lost_races[first] += 1
                self._stop_relying(parcel, source)

    def copy_failed(self, copy: int, unreadable: TaskId | None) -> None:
        if landed := self.courier.land(copy):
            source, parcels = landed
            # Several copies may trip over one loss, which must not count as several.
            if unreadable is not None and self.holdings.holds(source, unreadable):
                self._lose(source, unreadable)
            for parcel in parcels:
                if unreadable is None:
                    self.holdings.add_setback(parcel.place, parcel.output)
                self._stop_relying(parcel, source)

    def cloud_down(self, cloud: str) -> None:
        for parcel in self.courier.parcels_from(cloud):
            self._give_up_source(parcel, cloud)
        for run in [run for run in self._remakes.values() if run.seat.cloud == cloud]:
            if not run.is_over:
                self.remake_ended(run)

    def tick(self, now: float, timeout_seconds: float) -> None:
        for source, parcel in self.courier.stuck_since(now - timeout_seconds):
            self._give_up_source(parcel, source)
        while self._alarms and self._alarms[0][0] < now:
            due, _, errand = heapq.heappop(self._alarms)
            if self._errands.get(errand.parcel) is errand and errand.due == due:
                errand.width = len(errand.clouds) + 1
                self._to_review.append(errand.parcel)

    def _lose(self, cloud: str, output: TaskId) -> None:
        self.holdings.lose(cloud, output)
        self._lost_before[cloud, output] = self._dispatcher.next_id
        self._roster.charge(cloud, output, MISHAP)

    def _give_up_source(self, parcel: Parcel, source: str) -> None:
        self.courier.recall(parcel, source)
        self._errands[parcel].spent += (source,)
        self._stop_relying(parcel, source)

    def _stop_relying(self, parcel: Parcel, cloud: str) -> None:
        self._errands[parcel].clouds.remove(cloud)
        self._to_review.append(parcel)

    # What to do about it

    def review(self, now: float) -> list[Run | TaskId]:
        """Move every errand on. Return the runs and deliveries that cannot be supplied."""
        stranded: list[Run | TaskId] = []
        while self._to_review:
            parcel = self._to_review.popleft()
            errand = self._errands.get(parcel)
            if errand is None:
                continue
            if self.holdings.has(parcel):
                self._wake(parcel)
                self.withdraw(parcel)
            elif len(errand.clouds) < errand.width:
                self._enlist(errand, now)
                if not errand.clouds:
                    stranded += self._strand(parcel) if parcel.place else [parcel.output]
        return stranded

    def _wake(self, need: Node) -> None:
        free = [w for w in self._waits.release(need) if not self._waits.is_waiting(w)]
        for waiter in free:
            if isinstance(waiter, Run):
                self._dispatcher.enqueue(waiter)
            else:
                self._wake(waiter)

    def _strand(self, need: Node) -> list[Run]:
        runs = []
        for waiter in self._waits.release(need):
            runs += [waiter] if isinstance(waiter, Run) else self._strand(waiter)
        self.withdraw(need)
        return runs

    def _enlist(self, errand: _Errand, now: float) -> None:
        """Ask one more cloud for the parcel, if there is one to ask."""
        parcel = errand.parcel
        if self.holdings.is_hopeless(parcel.place, parcel.output):
            return
        source, maker = self._source(errand), self._maker(errand)
        if maker and (source is None or self._is_cheaper_to_remake(errand, source, maker)):
            self._remake(parcel, maker, now)
            seconds = self._lineage.outputs[parcel.output].seconds
            errand.due = now + self._patience[maker] + seconds * SLACK
            errand.clouds.append(maker)
        elif source:
            errand.due = self.courier.send(parcel, source, self._size(parcel), now)
            errand.clouds.append(source)
        else:
            return
        heapq.heappush(self._alarms, (errand.due, next(self._alarm_order), errand))
        if parcel.place:
            self.input_due[parcel.place] = max(self.input_due[parcel.place], errand.due)

    def _source(self, errand: _Errand) -> str | None:
        place, output, _ = errand.parcel
        return min(
            (
                cloud
                for cloud in self._roster.live
                if self.holdings.holds(cloud, output)
                if cloud not in errand.clouds and cloud not in errand.spent
            ),
            key=lambda cloud: (
                cloud in self._roster.suspects,
                self._lost_races[cloud],
                self.courier.backlog(cloud, place),
            ),
            default=None,
        )

    def _maker(self, errand: _Errand) -> str | None:
        place, output, _ = errand.parcel
        # Of t+1 clouds one is honest. If they are all slow, the work is just slow.
        if len(errand.clouds) > self._t or not self._lineage.phases[output.phase].computable:
            return None
        for cloud in [place] if place else self._roster.live:
            is_able = not self.holdings.is_hopeless(cloud, output)
            if is_able and cloud not in errand.clouds and not self.holdings.holds(cloud, output):
                return cloud
        return None

    def _is_cheaper_to_remake(self, errand: _Errand, source: str, maker: str) -> bool:
        """Only for a successor: a cloud that had trouble with the task is given a copy."""
        place, output, segment = errand.parcel
        phase = self._lineage.phases[output.phase]
        seconds = self._lineage.seconds_per_task.get(output.phase)
        return (
            place is not None
            and segment is None
            and seconds is not None
            and seconds < self.courier.seconds_for(self._size(errand.parcel), source, place)
            and not self._roster.was_charged(maker, output)
            and phase.shuffles is None
            and all(self.holdings.holds(maker, read) for read in phase.reads.get(output.number, ()))
        )

    def _size(self, parcel: Parcel) -> float:
        size = self._lineage.outputs[parcel.output].size
        return (
            size if parcel.segment is None else size / self._lineage.segments[parcel.output.phase]
        )

    def _remake(self, parcel: Parcel, cloud: str, now: float) -> None:
        run = self._remakes.get((cloud, parcel.output))
        if run is None:
            run = self._remakes[cloud, parcel.output] = Run(parcel.output, Seat(cloud, 0), now)
            self._dispatcher.enqueue(run)
        self._waits.add(parcel, run)
