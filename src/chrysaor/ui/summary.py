"""The closing summary of a run that delivered its output."""

from collections.abc import Iterator

from chrysaor.proxy.report import CloudReport, Report
from chrysaor.sizes import format_size
from chrysaor.text import counted, one_line
from chrysaor.ui.figures import money

_LISTED = 10  # Tasks and records. `--json` has them all.


def summarize(report: Report) -> str:
    rows = list(_rows(report))
    width = max(len(label) for label, _ in rows)
    lines = (f"  {label:{width}}  {one_line(text)}" for label, text in rows)
    return "\n".join(["", one_line(_headline(report)), *lines])


def _headline(report: Report) -> str:
    what = report.output or "the result"
    if report.state != "verified":
        return f"Not verified: {what} was computed without replication"
    where = ", in embedded clouds" if report.embedded else ""
    return f"Verified: {what} (f={report.f}, t={report.t}{where})"


def _rows(report: Report) -> Iterator[tuple[str, str]]:
    tasks = ", ".join(f"{count:,} {kind}" for kind, count in report.tasks.items() if count)
    resumed = f" ({report.resumed:,} from the journal)" if report.resumed else ""
    yield "tasks", tasks + resumed
    yield "executions", f"{report.executions:,}"
    for name, cloud in report.clouds.items():
        yield f"cloud {name}", "; ".join(_story(cloud))
    for name, total in report.counters.items():
        yield "counter", f"{name} = {total:,}"
    for record in report.skipped[:_LISTED]:
        yield "skipped", f"{record.file}, {record.position}: {record.cause}"
    if len(report.skipped) > _LISTED:
        yield "skipped", f"{len(report.skipped) - _LISTED:,} more, which --json lists"
    yield "moved", format_size(report.bytes_moved)
    if report.cost:
        yield "cost", f"about {money(report.cost.total)}"
    yield "time", f"{report.seconds:.1f} s"


def _story(cloud: CloudReport) -> Iterator[str]:
    yield counted(cloud.executions, "execution") if cloud.executions else "ran nothing"
    if cloud.outvoted:
        more = f" and {cloud.outvoted - _LISTED:,} more" if cloud.outvoted > _LISTED else ""
        yield f"outvoted on {', '.join(cloud.outvoted_on[:_LISTED])}{more}"
    if cloud.bad_copies:
        yield f"{counted(cloud.bad_copies, 'output')} missing or corrupt"
    if cloud.outages:
        yield f"{'out' if cloud.state == 'down' else 'was out'}: {cloud.reason.partition('\n')[0]}"
