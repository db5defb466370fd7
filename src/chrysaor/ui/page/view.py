"""Lays a report out as one HTML page, which needs nothing else and may fetch nothing else."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files

from chrysaor.proxy.report import CloudReport, Report
from chrysaor.sizes import format_size
from chrysaor.ui.figures import duration, money
from chrysaor.ui.page.disputes import disputes
from chrysaor.ui.page.grid import grid, legend
from chrysaor.ui.page.markup import Markup, html, joined
from chrysaor.ui.page.timeline import timeline

_LISTED = 200  # Counters, and skipped records.
_STATES = {
    "running": "Running",
    "verified": "Verified",
    "unverified": "Not verified",
    "failed": "Failed",
}


def render(report: Report, *, live: bool = False) -> bytes:
    policy, script = "default-src 'none'; style-src 'unsafe-inline'; img-src data:", Markup()
    if live:
        fingerprint = base64.b64encode(hashlib.sha256(_asset("live.js").encode()).digest()).decode()
        policy += f"; connect-src 'self'; script-src 'sha256-{fingerprint}'"
        script = html(t"<script>{_asset('live.js')}</script>")
    state = _STATES[report.state]
    return html(
        t'<!doctype html><html lang="en"><meta charset="utf-8">'
        t'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        t'<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        t"<title>{state}: {report.job}</title><style>{_asset('style.css')}</style>"
        t'<main data-state="{report.state}">{joined(_sections(report))}</main>{script}</html>'
    ).encode()


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _sections(report: Report) -> Iterator[Markup]:
    yield _header(report)
    if report.error:
        yield _section("Why it failed", html(t"<pre>{report.error}</pre>"))
    yield _figures(report)
    yield _section("Tasks", grid(report), legend())
    has_outages = any(cloud.outages for cloud in report.clouds.values())
    key = Markup('<span class="legend"><span><i class="outage"></i>outage</span></span>')
    yield _section("Timeline", timeline(report), key if has_outages else "")
    if report.disputes:
        yield _section("Disputes", disputes(report))
    yield _section("Clouds", _clouds(report))
    if counters := sorted(report.counters.copy().items()):
        rows = [html(t'<td>{name}</td><td class="number">{n:,}</td>') for name, n in counters]
        yield _section("Counters", _listing(rows))
    if report.skipped:
        rows = [html(t"<td>{s.file}, {s.position}</td><td>{s.cause}</td>") for s in report.skipped]
        yield _section("Skipped records", _listing(rows))


def _section(title: str, body: Markup, aside: str = "") -> Markup:
    return html(t"<section><header><h2>{title}</h2>{aside}</header>{body}</section>")


def _header(report: Report) -> Markup:
    facts = [f"f={report.f}, t={report.t}", f"replication: {report.replication}"]
    facts += ["embedded clouds, which share one machine"] * report.embedded
    output = html(t" <small>→ {report.output}</small>") if report.output else ""
    return html(
        t"<header><div><h1>{report.job}{output}</h1><p>Chrysaor · {' · '.join(facts)}</p></div>"
        t'<strong id="state">{_STATES[report.state]}</strong></header>'
    )


def _figures(report: Report) -> Markup:
    done, tasks = sum(p.verified for p in report.phases), sum(p.tasks for p in report.phases)
    resumed = f", {report.resumed:,} from the journal" if report.resumed else ""
    figures = {
        f"tasks done{resumed}": f"{done:,} / {tasks:,}",
        "executions": f"{report.executions:,}",
        "disputes": f"{len(report.disputes):,}",
        "moved": format_size(report.bytes_moved),
        "time": duration(report.seconds),
    }
    if report.cost:
        figures["estimated cost"] = money(report.cost.total)
    tiles = (html(t"<div><dt>{name}</dt><dd>{value}</dd></div>") for name, value in figures.items())
    return html(t"<dl>{joined(tiles)}</dl>")


def _clouds(report: Report) -> Markup:
    has_costs = any(cloud.cost for cloud in report.clouds.values())

    def row(name: str, cloud: CloudReport) -> Markup:
        counts = cloud.executions, cloud.outvoted, cloud.bad_copies, cloud.outages
        cells = [*(f"{count:,}" for count in counts), duration(cloud.busy_seconds)]
        cells += [format_size(cloud.bytes_in), format_size(cloud.bytes_out)]
        cells += [money(cloud.cost.total) if cloud.cost else ""] * has_costs
        numbers = joined(html(t'<td class="number">{cell}</td>') for cell in cells)
        why = html(t'<tr class="why"><td></td><td colspan="10"><pre>{cloud.reason}</pre></td></tr>')
        return html(
            t'<tr><td><b>{name}</b></td><td>{cloud.engine}</td><td class="{cloud.state}">'
            t"{cloud.state}</td>{numbers}</tr>{why if cloud.reason else ''}"
        )

    titles = ["Executions", "Outvoted", "Bad copies", "Outages", "Busy", "In", "Out"]
    heads = joined(
        html(t'<th class="number">{title}</th>') for title in titles + ["Cost"] * has_costs
    )
    rows = joined(row(name, cloud) for name, cloud in report.clouds.items())
    return html(t"<table><tr><th>Cloud</th><th>Engine</th><th>State</th>{heads}</tr>{rows}</table>")


def _listing(rows: list[Markup]) -> Markup:
    shown = joined(html(t"<tr>{row}</tr>") for row in rows[:_LISTED])
    rest = html(t"<p>--json lists {len(rows) - _LISTED:,} more.</p>") if rows[_LISTED:] else ""
    return html(t"<table>{shown}</table>{rest}")
