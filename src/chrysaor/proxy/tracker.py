"""Keeps a run's report up to date, and says what a user would want to hear at once."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from chrysaor.digests import Digest
from chrysaor.planning.prices import Usage, total_cost
from chrysaor.protocol.quorum import first_seats
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.link import Link
from chrysaor.proxy.options import Options
from chrysaor.proxy.report import CloudReport, Dispute, Execution, Fate, PhaseReport, Report
from chrysaor.task.attempt import Finished
from chrysaor.task.spec import Manifest, Task
from chrysaor.text import counted, quoted

_VOTE_SHOWN = 12
_NOTICES_PER_CLOUD = 3  # Of each kind. The closing summary has the rest.


class Tracker:
    def __init__(self, job: str, output: str, options: Options, clouds: Sequence[Cloud]) -> None:
        self.say: Callable[[str], None] = lambda _: None
        self.report = Report(
            job=job,
            output=output,
            started=round(time.time(), 3),
            f=options.rules.f,
            t=options.rules.t,
            replication=options.replication,
            embedded=any(cloud.is_embedded for cloud in clouds),
            tasks={"map": 0, "reduce": 0},
            clouds={cloud.name: CloudReport(cloud.config.engine) for cloud in clouds},
        )
        self._began = time.monotonic()
        self._prices = {cloud.name: cloud.config.prices for cloud in clouds}
        self._usual_seats = len(first_seats(list(self._prices), self.report.f, self.report.t))
        self._links: list[tuple[str, Link]] = []
        self._executions: defaultdict[str, list[Execution]] = defaultdict(list)
        self._accepted: dict[str, str] = {}
        self._disputes: dict[str, Dispute] = {}
        self._bad_copies: set[tuple[str, str]] = set()

    def snapshot(self) -> Report:
        """The report, with its running totals brought up to date. Any thread may ask."""
        report = self.report
        if report.state == "running":
            report.seconds = self._now()
        for name, cloud in report.clouds.items():
            links = [link for owner, link in self._links if owner == name]
            cloud.bytes_in = sum(link.bytes_sent for link in links)
            cloud.bytes_out = sum(link.bytes_received for link in links)
            if prices := self._prices[name]:  # What it stores is taken to be what it was sent.
                usage = Usage(cloud.busy_seconds, cloud.bytes_in, cloud.bytes_out, cloud.bytes_in)
                cloud.cost = prices.charge(usage, report.seconds)
        report.cost = total_cost(c.cost for c in report.clouds.values() if c.state != "unused")
        report.bytes_moved = sum(c.bytes_in + c.bytes_out for c in report.clouds.values())
        return report

    def _now(self) -> float:
        return round(time.monotonic() - self._began, 3)

    # Clouds

    def linked(self, cloud: str, link: Link) -> None:
        self._links.append((cloud, link))

    def cloud_up(self, name: str, key: str) -> None:
        cloud = self.report.clouds[name]
        if cloud.state == "down":
            self.say(f"cloud {name} is back")
        cloud.state, cloud.key = "up", key

    def cloud_down(self, name: str, reason: str) -> None:
        cloud = self.report.clouds[name]
        cloud.state, cloud.reason = "down", reason
        cloud.outages += 1
        cloud.outage_times.append(self._now())
        self.say(f"cloud {name} is out:\n{quoted(reason)}")
        for execution in self.report.timeline:
            if execution.cloud == name:
                self.ended(execution, "failed")

    def bad_copy(self, name: str, task: Task) -> None:
        if (name, task.label) in self._bad_copies:
            return
        self._bad_copies.add((name, task.label))
        cloud = self.report.clouds[name]
        cloud.bad_copies += 1
        if cloud.bad_copies <= _NOTICES_PER_CLOUD:
            self.say(f"cloud {name}'s copy of {task.label} is missing or does not match its digest")

    # Attempts

    def started(self, name: str, task: Task) -> Execution:
        execution = Execution(task.label, name, self._now())
        earlier = self._executions[task.label]
        execution.is_repeat = len(earlier) >= self._usual_seats
        earlier.append(execution)
        self.report.timeline.append(execution)
        self.report.executions += 1
        self.report.clouds[name].executions += 1
        self.report.clouds[name].running += 1
        return execution

    def ended(self, execution: Execution, fate: Fate) -> None:
        if execution.ended is None:
            execution.ended, execution.fate = self._now(), fate
            self.report.clouds[execution.cloud].running -= 1

    def voted(self, execution: Execution, manifest: Digest, finished: Finished) -> None:
        self.ended(execution, "voted")
        execution.fate, execution.vote = "voted", manifest[:_VOTE_SHOWN]
        execution.seconds = round(finished.seconds, 3)
        execution.cpu_seconds = round(finished.cpu_seconds, 4)
        self.report.clouds[execution.cloud].busy_seconds += execution.seconds
        self._judge(execution)
        if len({each.vote for each in self._executions[execution.task] if each.vote}) > 1:
            self._dispute(execution.task)

    def _dispute(self, label: str) -> None:
        if label not in self._disputes:
            dispute = Dispute(label, self._accepted.get(label, ""), self._executions[label])
            self._disputes[label] = dispute
            self.report.disputes.append(dispute)

    # Tasks

    def phase_began(self, name: str, tasks: Sequence[Task]) -> None:
        self.report.phases.append(PhaseReport(name, len(tasks)))
        for task in tasks:
            self.report.tasks[task.phase] = self.report.tasks.get(task.phase, 0) + 1

    def accepted(self, task: Task, manifest: Manifest, digest: Digest, *, resumed: bool) -> None:
        self._accepted[task.label] = digest[:_VOTE_SHOWN]
        if dispute := self._disputes.get(task.label):
            dispute.accepted = self._accepted[task.label]
        for execution in self._executions.get(task.label, ()):
            self._judge(execution)
        if manifest.fault:
            return
        report, phase = self.report, self.report.phases[-1]
        report.resumed += resumed
        if task.phase != "sample":  # The maps will read those records again.
            report.skipped += manifest.skipped
            for name, amount in manifest.counters.items():
                report.counters[name] = report.counters.get(name, 0) + amount
        phase.verified += 1
        if phase.verified == phase.tasks:
            self.say(f"{phase.name}: {counted(phase.tasks, 'task')} done at {self._now():.1f} s")

    def _judge(self, execution: Execution) -> None:
        if execution.vote and (winner := self._accepted.get(execution.task)):
            execution.fate = "verified" if execution.vote == winner else "outvoted"

    def outvoted(self, name: str, task: Task) -> None:
        cloud, label = self.report.clouds[name], task.label
        cloud.outvoted += 1
        cloud.outvoted_on.append(label)
        self._dispute(label)
        if cloud.outvoted <= _NOTICES_PER_CLOUD:
            self.say(f"cloud {name} was outvoted on {label}")

    def absolve(self) -> None:
        """The job is not deterministic, so losing a vote was no cloud's fault."""
        self.report.disputes = [each for each in self.report.disputes if not each.accepted]
        for cloud in self.report.clouds.values():
            cloud.outvoted, cloud.outvoted_on = 0, []

    def finished(self, error: BaseException | None) -> None:
        for execution in self.report.timeline:
            self.ended(execution, "cancelled")
        report = self.snapshot()
        report.page = ""
        report.counters = dict(sorted(report.counters.items()))
        if error:
            report.state, report.error = "failed", str(error) or type(error).__name__
        else:
            report.state = "verified" if report.f or report.t else "unverified"
