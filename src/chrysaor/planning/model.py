"""Plays a run through on paper: clouds start, get their input, run each stage, and deliver."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from msgspec import Struct

from chrysaor.planning.prices import Cost, Prices, Usage, total_cost
from chrysaor.protocol.quorum import first_seats

_MESSAGE_BYTES = 600  # An order to run a task, and the signed vote that comes back.


class Stage(Struct, frozen=True):
    """One phase of the job, as one replica runs it."""

    kind: str
    tasks: int
    task_seconds: float
    task_cpu_seconds: float
    output_bytes: float  # Of all its tasks.


class Work(Struct, frozen=True):
    stages: tuple[Stage, ...]
    program_bytes: int = 0
    cut_seconds: float = 0  # For the proxy to hash the input and cut it.
    start_seconds: float = 0  # For one cloud's agent and worker to start.
    pipe_bytes_per_second: float = 400e6  # Between the proxy and a cloud on its own machine.

    @property
    def tasks(self) -> dict[str, int]:
        tasks = {"map": 0, "reduce": 0}
        for stage in self.stages:
            tasks[stage.kind] = tasks.get(stage.kind, 0) + stage.tasks
        return tasks


@dataclass(frozen=True)
class Venue:
    """A cloud, as far as time and money go."""

    name: str
    slots: int
    bytes_per_second: float | None = None  # None for a pipe on the proxy's machine.
    prices: Prices | None = None
    shares_cores: bool = False  # With the proxy, and with other such clouds.
    lacks_files: float = 0  # Bytes of input that the proxy must send it.
    lacks_data_sets: float = 0  # Bytes of input that must come from another cloud.
    delay_seconds: float = 0  # For its engine to start a logical job.
    silence_seconds: float = 0  # For the proxy to conclude that it is gone.
    pace: float = 1  # How long it takes over a task, relative to the sample.
    risk: float = 0  # The chance that its work has to be done again.


@dataclass(frozen=True)
class Setting:
    f: int
    t: int
    cores: int  # Of the proxy's machine.
    delivers: bool = True  # False if the output stays in the clouds.
    votes_on_whole_jobs: bool = False

    @property
    def starters(self) -> int:
        return max(self.f, self.t) + 1


class Forecast(Struct, frozen=True, omit_defaults=True):
    clouds: list[str]
    seconds: float
    transfer_seconds: float  # The part of them in which clouds wait for data, or the proxy does.
    bytes_moved: int
    executions: int
    cost: Cost | None = None
    lost: str | None = None


def forecast(work: Work, team: Sequence[Venue], setting: Setting) -> Forecast:
    play = _Play(work, team, setting)
    for stage in work.stages:
        play.run(stage)
    return play.finish()


def forecast_loss(
    work: Work, team: Sequence[Venue], spares: Sequence[Venue], setting: Setting
) -> Forecast | None:
    """The slowest run in which a cloud dies just before it ends a stage. None if that is fatal."""
    if len(team) - 1 + len(spares) <= setting.t:
        return None

    def losing(victim: Venue, when: int) -> Forecast:
        play = _Play(work, team, setting)
        for number, stage in enumerate(work.stages):
            play.run(stage)
            if number == when:
                play.replace(victim, spares[0] if spares else None, number)
        return play.finish(victim.name)

    losses = (losing(victim, when) for victim in team for when in range(len(work.stages)))
    return max(losses, key=lambda loss: (loss.seconds, loss.bytes_moved))


class _Play:
    def __init__(self, work: Work, team: Sequence[Venue], setting: Setting) -> None:
        self._work, self._setting = work, setting
        self._venues = {venue.name: venue for venue in team}
        self._usage: defaultdict[str, Usage] = defaultdict(Usage)
        self._seats = self._seated(list(self._venues))
        self._executions, self._transfer_seconds = 0, 0.0
        cpu_seconds = work.cut_seconds + work.start_seconds * sum(v.shares_cores for v in team)
        self._seconds = max(work.cut_seconds, work.start_seconds, cpu_seconds / setting.cores)
        self._wait(max(self._provide(venue) for venue in team))

    def _seated(self, clouds: Sequence[str]) -> Counter[str]:
        return Counter(seat.cloud for seat in first_seats(clouds, self._setting.f, self._setting.t))

    def run(self, stage: Stage, seats: Counter[str] | None = None) -> None:
        slowest = cpu_seconds = 0.0
        for name, count in (self._seats if seats is None else seats).items():
            venue, usage, executions = self._venues[name], self._usage[name], stage.tasks * count
            slowest = max(slowest, _stage_seconds(stage, venue, count))
            cpu_seconds += executions * stage.task_cpu_seconds * venue.shares_cores
            usage.slot_seconds += executions * stage.task_seconds * venue.pace
            usage.bytes_stored += stage.output_bytes
            usage.bytes_in += executions * _MESSAGE_BYTES / 2
            usage.bytes_out += executions * _MESSAGE_BYTES / 2
            self._executions += executions
        self._seconds += max(slowest, cpu_seconds / self._setting.cores)

    def replace(self, victim: Venue, spare: Venue | None, stage: int) -> None:
        """The victim's votes on this stage never come, so others take its seats and repeat it."""
        self._seconds += victim.silence_seconds
        before, survivors = self._seats, [name for name in self._seats if name != victim.name]
        self._seats = self._seated([*survivors, spare.name] if spare else survivors)
        if spare:
            self._venues[spare.name] = spare
            self._seconds += self._work.start_seconds
            self._catch_up(spare, self._venues[survivors[0]] if survivors else None, stage)
        self.run(self._work.stages[stage], self._seats - before)

    def _catch_up(self, spare: Venue, source: Venue | None, stage: int) -> None:
        """A successor copies the last verified output, or computes it again if that is quicker."""
        earlier = self._work.stages[:stage]
        outputs = [each.output_bytes for each in earlier if each.kind in ("map", "reduce")]
        if source and outputs and not self._setting.votes_on_whole_jobs:
            size = outputs[-1]
            remaking = (spare.lacks_files + spare.lacks_data_sets) / self._rate(spare)
            remaking += sum(_stage_seconds(each, spare, 1) for each in earlier)
            if size / min(self._rate(source), self._rate(spare)) < remaking:
                self._usage[spare.name].bytes_in += self._work.program_bytes
                self._wait(self._relay(size, source, spare))
                return
        self._wait(self._provide(spare))
        for each in earlier:
            self.run(each, Counter([spare.name]))

    def finish(self, lost: str | None = None) -> Forecast:
        if self._setting.delivers:  # Each voter hands over a share, by the speed of its link.
            size = self._work.stages[-1].output_bytes
            team = [self._venues[name] for name in self._seats]
            rates = sum(map(self._rate, team))
            for venue in team:
                self._usage[venue.name].bytes_out += size * self._rate(venue) / rates
            self._wait(size / min(rates, self._work.pipe_bytes_per_second))
        costs = (
            venue.prices.charge(self._usage[name], self._seconds) if venue.prices else None
            for name, venue in self._venues.items()
        )
        return Forecast(
            list(self._venues),
            self._seconds,
            self._transfer_seconds,
            round(sum(usage.bytes_in + usage.bytes_out for usage in self._usage.values())),
            self._executions,
            total_cost(costs),
            lost,
        )

    # Transfers return how long they take, since those of different clouds overlap.

    def _provide(self, venue: Venue) -> float:
        usage, size = self._usage[venue.name], venue.lacks_files + self._work.program_bytes
        usage.bytes_in += size
        usage.bytes_stored += size
        source = min(self._venues.values(), key=lambda v: (v.lacks_data_sets, v is venue))
        return size / self._rate(venue) + self._relay(venue.lacks_data_sets, source, venue)

    def _relay(self, size: float, source: Venue, target: Venue) -> float:
        self._usage[source.name].bytes_out += size
        self._usage[target.name].bytes_in += size
        self._usage[target.name].bytes_stored += size
        return size / min(self._rate(source), self._rate(target))

    def _rate(self, venue: Venue) -> float:
        return venue.bytes_per_second or self._work.pipe_bytes_per_second

    def _wait(self, seconds: float) -> None:
        self._seconds += seconds
        self._transfer_seconds += seconds


def _stage_seconds(stage: Stage, venue: Venue, seats: int) -> float:
    waves = ceil(stage.tasks * seats / venue.slots)
    return venue.delay_seconds + waves * stage.task_seconds * venue.pace
