"""Which attempts are late, judged only by what the proxy sees for itself.

An engine does not say when an attempt leaves its queue, and only another vote says how long a task
should take. So each cloud is judged by its oldest attempt, once someone has voted on that task:
the attempts behind it may simply be waiting their turn.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from chrysaor.protocol.ballot import Ballot
from chrysaor.protocol.events import CloudTraits
from chrysaor.protocol.runs import Run

# How many times longer than its peers a cloud may take, on top of its patience.
SLACK_WHILE_SILENT = 1.5
SLACK_WHILE_WORKING = 4


@dataclass(slots=True)
class _Line:
    patience_seconds: float
    runs: deque[tuple[Run, Ballot]] = field(default_factory=deque)  # Oldest first.
    # The longest that a task ahead in the line took. Those behind it may have waited that long.
    par_seconds: float = 0


class Stragglers:
    def __init__(self, clouds: Sequence[CloudTraits]) -> None:
        self._lines = {cloud.name: _Line(cloud.patience_seconds) for cloud in clouds}

    def watch(self, run: Run, ballot: Ballot) -> None:
        self._lines[run.seat.cloud].runs.append((run, ballot))

    def reset(self) -> None:
        for line in self._lines.values():
            line.runs.clear()
            line.par_seconds = 0

    def take_late(
        self, cloud: str, now: float, last_progress: float, input_due: float
    ) -> list[Run]:
        """The runs that have become late. One that waits for input is excused until it is due."""
        line = self._lines[cloud]
        late: list[Run] = []
        has_stopped = False
        while line.runs:
            run, ballot = line.runs[0]
            if run.is_over:
                line.par_seconds = max(line.par_seconds, ballot.seconds or 0)
            elif ballot.seconds is None:
                break
            else:
                since = run.since if run.id is not None else max(run.since, input_due)
                overtime = now - since - line.patience_seconds
                par = max(line.par_seconds, ballot.seconds)
                is_silent = now - last_progress > max(line.patience_seconds, par / 2)
                # All that a stopped cloud owes is given up at once, to make one job of the backups.
                has_stopped |= is_silent and overtime > par * SLACK_WHILE_SILENT
                if overtime <= (0 if has_stopped else par * SLACK_WHILE_WORKING):
                    break
                late.append(run)
            line.runs.popleft()
        return late
