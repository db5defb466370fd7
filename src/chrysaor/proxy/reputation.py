"""Adds what a run has shown of each cloud to its record."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from math import ceil

from chrysaor.planning.record import relative_slowness
from chrysaor.proxy import history
from chrysaor.proxy.choice import ENGINE_DELAY_SECONDS, Chooser, slots_of
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.report import Execution, Report
from chrysaor.proxy.tracker import Tracker

_TELLING_SECONDS = 2  # In a shorter run, speed is lost in the noise of starting.


@contextmanager
def remembered(chooser: Chooser, tracker: Tracker) -> Iterator[None]:
    """List the job while it runs. A job that is interrupted says nothing about its clouds."""
    with history.listed(tracker.snapshot):
        try:
            yield
        finally:
            if isinstance(sys.exception(), Exception | None):
                with suppress(OSError):
                    _update_records(chooser, tracker.report)


def _update_records(chooser: Chooser, report: Report) -> None:
    used = [cloud for cloud in chooser.clouds if report.clouds[cloud.name].state != "unused"]
    executions: defaultdict[str, list[Execution]] = defaultdict(list)
    for execution in report.timeline:
        executions[execution.cloud].append(execution)
    now, maps = time.time(), sum(phase.tasks for phase in report.phases if phase.name == "map")
    with history.amending(*used) as records:
        known = {name: record.pace(now) for name, record in records.items()}
        slowness = relative_slowness(_seconds_per_task(chooser, report, executions), known)
        for cloud in used:
            record, seen = records[cloud.name], report.clouds[cloud.name]
            had_trouble = bool(seen.outvoted or seen.bad_copies or seen.outages)
            record.note_run(now, had_trouble=had_trouble, slowness=slowness.get(cloud.name))
            record.executions += seen.executions
            record.outvoted += seen.outvoted
            record.bad_copies += seen.bad_copies
            record.outages += seen.outages
            # A task is sent only once its input has been staged.
            sent = {each.task for each in executions[cloud.name] if each.phase == "map"}
            if not cloud.is_embedded and len(sent) == maps > 0:
                record.note_staged(chooser.files.fingerprint)


def _seconds_per_task(
    chooser: Chooser, report: Report, executions: dict[str, list[Execution]]
) -> dict[str, float]:
    """By the proxy's own clock, for the clouds that were given a full share of a finished job."""

    def seconds(cloud: Cloud) -> float:
        own, slots = executions[cloud.name], slots_of(cloud, chooser.options)
        answers = Counter(each.phase for each in own if each.vote)
        waves = sum(ceil(count / slots) for count in answers.values())
        delays = ENGINE_DELAY_SECONDS[cloud.config.engine] * len(answers)
        return max(busy[cloud.name] - delays, _TELLING_SECONDS / 2) / (waves or 1)

    busy = {name: _covered(own) for name, own in executions.items()}
    if report.state == "failed" or max(busy.values(), default=0) < _TELLING_SECONDS:
        return {}
    most = max(map(len, executions.values()))
    return {
        cloud.name: seconds(cloud)
        for cloud in chooser.clouds
        if 2 * len(executions.get(cloud.name, ())) > most and not report.clouds[cloud.name].outages
    }


def _covered(executions: Iterable[Execution]) -> float:
    """For how long at least one was under way. They come in the order in which they began."""
    total = until = 0.0
    for execution in executions:
        if execution.ended and execution.ended > until:
            total += execution.ended - max(execution.began, until)
            until = execution.ended
    return total
