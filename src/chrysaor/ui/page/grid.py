"""Tasks by clouds. A large phase is folded, and a cell is then capped by its worst task."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import ceil

from chrysaor.proxy.report import Execution, PhaseReport, Report
from chrysaor.text import counted
from chrysaor.ui.page.markup import Markup, html, joined

_COLUMNS, _ROOMY_COLUMNS = 125, 40

# The most noteworthy first.
_LOOKS = {
    "outvoted": "outvoted",
    "failed": "failed",
    "running": "running or queued",
    "repeated": "repeated",
    "voted": "awaits the vote",
    "verified": "verified",
    "cancelled": "cancelled",
}


def look_of(execution: Execution) -> str:
    is_repeated = execution.is_repeat and execution.fate in ("verified", "voted")
    return "repeated" if is_repeated else execution.fate


def worst(looks: Iterable[str]) -> str:
    return min(looks, key=list(_LOOKS).index)


def tally(looks: Counter[str]) -> str:
    return ", ".join(f"{looks[look]:,} {words}" for look, words in _LOOKS.items() if looks[look])


def legend() -> Markup:
    keys = (html(t'<li><i class="{look}"></i>{words}</li>') for look, words in _LOOKS.items())
    return html(t'<ul class="legend">{joined(keys)}</ul>')


def grid(report: Report) -> Markup:
    phases = list(report.phases)
    folds = {phase.name: ceil(phase.tasks / _COLUMNS) or 1 for phase in phases}
    cells: defaultdict[tuple[str, str, int], Counter[str]] = defaultdict(Counter)
    for execution in report.timeline:
        phase, _, number = execution.task.rpartition("-")
        if fold := folds.get(phase):
            cells[phase, execution.cloud, int(number) // fold][look_of(execution)] += 1

    def rows(phase: PhaseReport) -> Markup:
        fold = folds[phase.name]
        columns = range(ceil(phase.tasks / fold))
        lines = []
        for cloud in report.clouds:
            row = joined(_cell(phase, fold, n, cells[phase.name, cloud, n]) for n in columns)
            lines.append(html(t'<b>{cloud}</b><div class="cells">{row}</div>'))
        note = f" · a cell is {fold:,} tasks" if fold > 1 else ""
        done = "done" if report.state == "unverified" else "verified"
        return html(
            t"<h3>{phase.name} <small>{phase.verified:,} of {counted(phase.tasks, 'task')} {done}"
            t'{note}</small></h3><div class="rows {"roomy" * (len(columns) <= _ROOMY_COLUMNS)}">'
            t"{joined(lines)}</div>"
        )

    return joined(map(rows, phases))


def _cell(phase: PhaseReport, fold: int, column: int, looks: Counter[str]) -> Markup:
    if not looks:
        return Markup("<i></i>")
    first, last = column * fold, min((column + 1) * fold, phase.tasks) - 1
    tasks = f"{phase.name}-{first}" + (f" to {last}" if last > first else "")
    look, (usual, _) = worst(looks), looks.most_common(1)[0]
    rest = html(t' style="--rest:var(--{usual})"') if last > first and usual != look else ""
    return html(t'<i class="{look}"{rest} title="{tasks}: {tally(looks)}"></i>')
