"""List the running and past jobs of this user on this machine, and each cloud's record."""

import json
import time
from argparse import ArgumentParser
from collections.abc import Sequence

import msgspec

from chrysaor.planning.record import CloudRecord
from chrysaor.proxy import history
from chrysaor.proxy.report import Report
from chrysaor.sizes import format_size
from chrysaor.text import counted, one_line
from chrysaor.ui.figures import duration, table

_PAST_JOBS_SHOWN = 20
_REMARK_WIDTH = 80


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("--json", action="store_true", help="print all that is kept, as JSON")
    parsed = parser.parse_args(arguments)
    jobs, records = history.jobs(), history.records()
    if parsed.json:
        clouds = msgspec.to_builtins(records)
        print(json.dumps({"jobs": [job.summary() for job in jobs], "clouds": clouds}))
        return
    running = [job for job in jobs if job.state == "running"]
    shown = running + [job for job in jobs if job.state != "running"][:_PAST_JOBS_SHOWN]
    header = ["started", "job", "output", "state", "tasks", "time", "moved"]
    print(table([header, *map(_job_row, shown)], (4, 5, 6)) if jobs else "No job has run yet.")
    if len(jobs) > len(shown):
        print(f"--json lists {counted(len(jobs) - len(shown), 'earlier job')} too.")
    if records:
        header = ["cloud", "last run", "runs", "executions", "outvoted", "bad copies", "outages"]
        print(f"\n{table([[*header, 'speed', 'risk'], *map(_cloud_row, records)], range(2, 9))}")


def _job_row(job: Report) -> list[str]:
    verified, tasks = sum(phase.verified for phase in job.phases), sum(job.tasks.values())
    outvoted = ", ".join(name for name, cloud in job.clouds.items() if cloud.outvoted)
    remark = job.page or job.error.partition("\n")[0][:_REMARK_WIDTH]
    cells = [
        _date(job.started),
        job.job,
        job.output,
        job.state,
        f"{verified:,}/{tasks:,}",
        duration(job.seconds),
        format_size(job.bytes_moved),
        remark or (outvoted and f"outvoted: {outvoted}"),
    ]
    return list(map(one_line, cells))


def _cloud_row(record: CloudRecord) -> list[str]:
    counts = record.runs, record.executions, record.outvoted, record.bad_copies, record.outages
    return [
        record.name,
        _date(record.last_run),
        *(f"{count:,}" for count in counts),
        f"{1 / record.pace(time.time()):.2f}",
        f"{record.risk(time.time()):.0%}",
    ]


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
