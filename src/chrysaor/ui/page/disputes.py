"""Each dispute: who said what, and how it ended. Past the first 200, those alike share a row."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from chrysaor.proxy.report import Dispute, Report
from chrysaor.text import counted
from chrysaor.ui.page.markup import Markup, html, joined

_IN_FULL, _GROUPS, _NAMED = 200, 20, 200


def disputes(report: Report) -> Markup:
    found = list(report.disputes)
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for dispute in found[_IN_FULL:]:
        alike[_ending(dispute, report)].append(dispute.task)
    rows = [_row(dispute, report) for dispute in found[:_IN_FULL]]
    groups = sorted(alike.items(), key=lambda group: -len(group[1]))
    more = [_group(tasks, ending) for ending, tasks in groups[:_GROUPS]]
    if rest := [task for _, tasks in groups[_GROUPS:] for task in tasks]:
        more.append(_group(rest, "in other ways"))
    return html(
        t'<div id="disputes"><div class="scroll"><table>'
        t"<tr><th>Task</th><th>Who said what</th><th>How it ended</th></tr>{joined(rows)}</table>"
        t"</div>{html(t'<table>{joined(more)}</table>') if more else ''}</div>"
    )


def _sides(dispute: Dispute) -> dict[str, Counter[str]]:
    """For each vote, how often each cloud cast it."""
    sides: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for execution in dispute.executions:
        if execution.vote:
            sides[execution.vote][execution.cloud] += 1
    return sides


def _row(dispute: Dispute, report: Report) -> Markup:
    def side(vote: str, clouds: Counter[str]) -> Markup:
        look = (
            "verified" if vote == dispute.accepted else "outvoted" if dispute.accepted else "voted"
        )
        who = ", ".join(f"{c} ({n} times)" if n > 1 else c for c, n in sorted(clouds.items()))
        return html(t'<div><i class="{look}"></i><code>{vote}</code> {who}</div>')

    said = joined(side(vote, clouds) for vote, clouds in _sides(dispute).items())
    return html(
        t"<tr><td>{dispute.task}</td><td>{said}</td><td>{_ending(dispute, report)}</td></tr>"
    )


def _ending(dispute: Dispute, report: Report) -> str:
    if not dispute.accepted:
        return "still open" if report.state == "running" else "never settled"
    sides = _sides(dispute)
    winners = sorted(sides.pop(dispute.accepted, ()))
    losers = sorted({cloud for clouds in sides.values() for cloud in clouds})
    if not losers:
        return f"{' + '.join(winners)} agreed"
    beaten = (f"{cloud}'s other answer" if cloud in winners else cloud for cloud in losers)
    return f"{' + '.join(winners) or 'an earlier vote'} outvoted {', '.join(beaten)}"


def _group(tasks: Sequence[str], ending: str) -> Markup:
    rest = f", and {len(tasks) - _NAMED:,} that --json lists" if len(tasks) > _NAMED else ""
    return html(
        t"<tr><td><details><summary>{counted(len(tasks), 'more task')}</summary>"
        t"{', '.join(tasks[:_NAMED])}{rest}</details></td><td>{ending}</td></tr>"
    )
