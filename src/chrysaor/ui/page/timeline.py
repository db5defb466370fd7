"""What each cloud did when: a bar for each execution, or their rate once they are too many."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import floor, log10

from chrysaor.proxy.report import Execution, Report
from chrysaor.ui.figures import duration
from chrysaor.ui.page.grid import look_of, tally, worst
from chrysaor.ui.page.markup import Markup, html, joined

_MOST_BARS, _LEAST_LANES, _MOST_LANES = 250, 3, 16  # For one cloud.
_BINS = 125
_WIDTH = 1000


def timeline(report: Report) -> Markup:
    end = max(report.seconds, 0.001)
    executions: defaultdict[str, list[Execution]] = defaultdict(list)
    for execution in report.timeline:
        executions[execution.cloud].append(execution)

    bins = {name: _binned(own, end) for name, own in executions.items() if len(own) > _MOST_BARS}
    tallest = max((looks.total() for own in bins.values() for looks in own.values()), default=1)

    def row(name: str) -> Markup:
        shapes = _rate(bins[name], tallest) if name in bins else _bars(executions[name], end)
        outages = (
            html(
                t'<rect class="outage" x="{min(at / end * _WIDTH, _WIDTH - 3):.1f}" width="3" '
                t'height="100"><title>out at {duration(at)}</title></rect>'
            )
            for at in report.clouds[name].outage_times[:_MOST_BARS]
        )
        return html(
            t'<b>{name}</b><svg viewBox="0 0 {_WIDTH} 100" preserveAspectRatio="none" role="img" '
            t'aria-label="the timeline of cloud {name}">{shapes}{joined(outages)}</svg>'
        )

    rows = joined(map(row, report.clouds))
    return html(
        t'<div class="rows">{rows}<b></b><div class="axis">{joined(_ticks(end))}</div></div>'
    )


def _span(execution: Execution, now: float) -> tuple[float, float]:
    """Without the time in its cloud's queue, where the cloud has told how long it ran."""
    ended = now if execution.ended is None else execution.ended
    began = max(execution.began, ended - execution.seconds) if execution.vote else execution.began
    return began, ended


def _bars(executions: Sequence[Execution], end: float) -> Markup:
    free_at: list[float] = []
    placed = []
    # Those that never answered may have been queued all along, and go behind the others.
    for execution in sorted(executions, key=lambda each: (not each.vote, _span(each, end))):
        began, ended = _span(execution, end)
        slack = (ended - began) / 10  # Answers reach the proxy a little late.
        lane = next((n for n, at in enumerate(free_at) if at <= began + slack), len(free_at))
        free_at[lane : lane + 1] = [ended]
        placed.append((execution, began, ended, min(lane, _MOST_LANES - 1)))
    height = 100 / min(max(len(free_at), _LEAST_LANES), _MOST_LANES)
    return joined(
        html(
            t'<rect class="{look_of(execution)}" x="{began / end * _WIDTH:.1f}" '
            t'y="{lane * height:.1f}" width="{max((ended - began) / end * _WIDTH, 2):.1f}" '
            t'height="{height:.1f}"><title>{execution.task}: {look_of(execution)}, '
            t"{duration(ended - began)}</title></rect>"
        )
        for execution, began, ended, lane in reversed(placed)
    )


def _binned(executions: Sequence[Execution], end: float) -> dict[int, Counter[str]]:
    """Those that ended in each slice of time."""
    bins: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for execution in executions:
        if execution.ended is not None:
            bins[min(int(execution.ended / end * _BINS), _BINS - 1)][look_of(execution)] += 1
    return bins


def _rate(bins: dict[int, Counter[str]], tallest: int) -> Markup:
    """A cap on a column shows the worst of its executions."""
    width = _WIDTH / _BINS

    def column(number: int, looks: Counter[str]) -> Markup:
        height, (usual, _) = max(100 * looks.total() / tallest, 12), looks.most_common(1)[0]
        place = html(t'x="{number * width:.0f}" y="{100 - height:.0f}" width="{width:.0f}"')
        cap = html(t'<rect class="{worst(looks)}" {place} height="12"/>')
        return html(
            t'<g><title>{tally(looks)}</title><rect class="{usual}" {place} height="{height:.0f}"/>'
            t"{cap if worst(looks) != usual else ''}</g>"
        )

    return joined(column(number, looks) for number, looks in bins.items())


def _ticks(end: float) -> Iterator[Markup]:
    unit, name = (1, "s") if end < 300 else (60, "min") if end < 18_000 else (3600, "h")
    span = end / unit
    decade = 10.0 ** floor(log10(span / 5))
    step = next(n * decade for n in (1, 2, 5, 10) if span / (n * decade) <= 10)
    for number in range(int(0.96 * span / step) + 1):
        at = number * step
        yield html(t'<span style="left:{at / span:.2%}">{at:g} {name}</span>')
