"""One task's votes, and the ladder that is climbed until they make a quorum.

A rung is climbed only when the attempts under way could not make a quorum even if they all agreed:

1. Repeat a disputed task in the seats that it has, `Rules.repeats` times.
2. Open new seats, as few as could make a quorum, in spare clouds first.
3. With every seat of every live cloud open, run each up to `ROUNDS` more times.
"""

from collections.abc import Sequence
from typing import NamedTuple

from chrysaor.protocol.events import NoQuorum, NotDeterministic, Rules, Seat, TaskId
from chrysaor.protocol.placement import Roster
from chrysaor.protocol.quorum import has_quorum, seats_per_cloud
from chrysaor.protocol.runs import Run

RETRIES = 2  # Of a seat whose attempt ended without a vote, before the ladder is climbed.
ROUNDS = 3  # Counted per seat, so a quick liar cannot use up the rounds of a slow honest cloud.


class Vote(NamedTuple):
    """All that is taken from a cloud's answer, so all of it is voted."""

    manifest: str
    is_error: bool
    size: int


class Ballot:
    __slots__ = ("_failures", "_repeats", "_rounds", "_rules", "runs", "seconds", "task", "votes")

    def __init__(self, task: TaskId, rules: Rules) -> None:
        self.task = task
        self.votes: dict[Vote, list[Seat]] = {}
        self.runs: dict[Seat, Run] = {}  # Under way.
        self.seconds: float | None = None  # How long the first vote took.
        self._rules = rules
        self._repeats = 0
        self._rounds: dict[Seat, int] = {}  # Has every seat that was ever opened.
        self._failures: dict[Seat, list[str]] = {}

    def add(self, run: Run) -> None:
        self.runs[run.seat] = run
        self._rounds.setdefault(run.seat, 0)

    def count(self, run: Run, vote: Vote, now: float) -> bool:
        """Count a vote, and say whether it now has a quorum."""
        if self.seconds is None:
            self.seconds = now - run.since
        seats = self.votes.setdefault(vote, [])
        if run.seat not in seats:
            seats.append(run.seat)
        return has_quorum(seats, self._rules.f, self._rules.t)

    def note_failure(self, seat: Seat, why: str) -> bool:
        """Note that an attempt gave no vote, and say whether its seat has a retry left."""
        failures = self._failures.setdefault(seat, [])
        failures.append(why)
        return len(failures) <= RETRIES

    def is_on_course(self) -> bool:
        return self._could_win(self._punctual())

    def is_within_reach(self, clouds: Sequence[str]) -> bool:
        return self._could_win(self._seats_in(clouds))

    def looks_erratic(self) -> bool:
        return len(self.votes) > max(self._rules.f, self._rules.t) + 1

    # The ladder

    def repeat(self, roster: Roster) -> list[Seat]:
        """The first rung. It is for accidents, so it is skipped if a suspect has voted."""
        if len(self.votes) < 2 or self._repeats >= self._rules.repeats:
            return []
        voters = self._voters()
        if any(seat.cloud in roster.suspects for seat in voters):
            return []
        seats = [seat for seat in voters if seat not in self.runs and seat.cloud not in roster.down]
        if not self._could_win(self._punctual() + seats):
            return []
        self._repeats += 1
        return seats

    def widen(self, roster: Roster) -> list[Seat]:
        """The second rung. Empty if all the seats that are left could not be enough."""
        slow = {seat.cloud for seat, run in self.runs.items() if run.is_late}
        unopened = self._unopened(roster.live)
        unopened.sort(key=lambda seat: (seat.cloud in slow, seat.cloud in roster.suspects))
        return self._fewest(unopened, self._punctual()) or []

    def another_round(self, roster: Roster) -> list[Seat]:
        """The third rung."""
        # Until someone contradicts a vote, nothing is gained by asking for it again.
        content = self._voters() if len(self.votes) == 1 else []
        seats = [
            seat
            for seat, rounds in self._rounds.items()
            if rounds < ROUNDS and seat.cloud not in roster.down
            if seat not in self.runs and seat not in content
        ]
        for seat in seats:
            self._rounds[seat] += 1
        return seats + self._unopened(roster.live)

    def successors(self, suspect: str, roster: Roster) -> list[Seat] | None:
        """New seats in trusted clouds that make a suspect's runs needless. None if it is needed."""
        others = [seat for seat in self._punctual() if seat.cloud != suspect]
        return self._fewest(self._unopened(roster.trusted), others)

    # When the ladder ends

    def verdict(self, roster: Roster) -> NotDeterministic | NoQuorum:
        manifests: dict[str, dict[str, None]] = {cloud: {} for cloud in roster.clouds}
        for vote, seats in self.votes.items():
            for seat in seats:
                manifests[seat.cloud][vote.manifest] = None
        witnesses = {}
        for cloud, distinct in manifests.items():
            if len(distinct) > 1:
                first, second, *_ = distinct
                witnesses[cloud] = first, second
        if len(witnesses) > self._rules.t and self.is_within_reach(roster.live):
            return NotDeterministic(self.task, witnesses)
        return NoQuorum(self.task, self._explain(roster))

    def _explain(self, roster: Roster) -> str:
        if not self.is_within_reach(roster.live):
            down = ", ".join(cloud for cloud in roster.clouds if cloud in roster.down)
            return (
                f"t={self._rules.t} needs {self._rules.t + 1} of the clouds, and "
                f"{len(roster.live)} can be reached" + (f" (down: {down})" if down else "")
            )
        stories = [f"{cloud} {self._story(cloud, roster)}" for cloud in roster.clouds]
        return "no result got enough votes: " + "; ".join(stories)

    def _story(self, cloud: str, roster: Roster) -> str:
        results = [
            str(number)
            for number, seats in enumerate(self.votes.values(), 1)
            if any(seat.cloud == cloud for seat in seats)
        ]
        parts = [f"voted for result {', '.join(results)}"] if results else []
        parts += {whys[-1]: None for seat, whys in self._failures.items() if seat.cloud == cloud}
        if cloud in roster.down:
            parts.append("is down")
        return " and ".join(parts)

    # Counting seats

    def _could_win(self, seats: list[Seat]) -> bool:
        """Whether some result would have a quorum if all these seats voted for it."""
        f, t = self._rules.f, self._rules.t
        return any(has_quorum(voters + seats, f, t) for voters in self.votes.values() or [[]])

    def _fewest(self, candidates: list[Seat], hopeful: list[Seat]) -> list[Seat] | None:
        for count in range(len(candidates) + 1):
            if self._could_win(hopeful + candidates[:count]):
                return candidates[:count]
        return None

    def _punctual(self) -> list[Seat]:
        return [seat for seat, run in self.runs.items() if not run.is_late]

    def _voters(self) -> list[Seat]:
        return list(dict.fromkeys(seat for seats in self.votes.values() for seat in seats))

    def _unopened(self, clouds: Sequence[str]) -> list[Seat]:
        return [seat for seat in self._seats_in(clouds) if seat not in self._rounds]

    def _seats_in(self, clouds: Sequence[str]) -> list[Seat]:
        """Every cloud's first seat comes before any cloud's second."""
        numbers = range(seats_per_cloud(self._rules.f, self._rules.t))
        return [Seat(cloud, number) for number in numbers for cloud in clouds]
