"""Reports of runs too large or too odd to make for real."""

import random

from chrysaor.planning.prices import Cost
from chrysaor.proxy.report import CloudReport, Dispute, Execution, PhaseReport, Report


def large_report(tasks):
    """Cloud a is outvoted on every 50th of the first half, and once near the end."""
    generator = random.Random(0)
    report = Report(
        job="scan.py",
        output="out",
        state="verified",
        f=1,
        t=1,
        replication="task",
        embedded=False,
        tasks={"map": tasks},
        clouds={name: CloudReport("spark", "up", cost=Cost.of(1, 2, 3, 4)) for name in "abc"},
        cost=Cost.of(3, 6, 9, 12),
        phases=[PhaseReport("map", tasks, tasks)],
        seconds=4000,
    )
    for number in range(tasks):
        ended = 100 + 3800 * number / tasks + generator.uniform(0, 90)
        own = [Execution(f"map-{number}", c, 1, ended, "verified", "0" * 12, 9) for c in "ab"]
        if (number % 50 == 0 and number < tasks / 2) or number == tasks - 7:
            own[0].fate, own[0].vote = "outvoted", f"{number + 1:012x}"
            repeat = Execution(own[0].task, "c", ended, ended + 9, "verified", "0" * 12, 9, 9, True)
            own.append(repeat)
            report.disputes.append(Dispute(repeat.task, repeat.vote, own))
        report.timeline += own
    report.executions = len(report.timeline)
    return report
