"""A plan as a table, and as JSON."""

from collections.abc import Iterator
from typing import Any

import msgspec

from chrysaor.planning.model import Forecast
from chrysaor.planning.plan import Plan
from chrysaor.proxy.choice import Chooser, slots_of
from chrysaor.sizes import format_size
from chrysaor.text import counted, one_line
from chrysaor.ui.figures import duration, money, table

_MONEY = ("cost", "compute", "in", "out", "storage")


def as_data(plan: Plan) -> dict[str, Any]:
    """The run that would be made is at the top, under the names that its report will use."""
    return {**msgspec.to_builtins(plan.choices[0].no_fault), **msgspec.to_builtins(plan)}


def as_text(plan: Plan, chooser: Chooser) -> str:
    rows = list(_rows(plan))
    header = ["clouds", "", "time", "moved", *_MONEY][: max(map(len, rows))]
    tasks = ", ".join(f"{count:,} {kind}" for kind, count in plan.tasks.items() if count)
    rules = chooser.options.rules
    title = f"{one_line(chooser.workload.name)} at f={rules.f}, t={rules.t}: {tasks} tasks"
    lines = table([header, *rows], numeric=range(2, len(header)))
    return "\n".join([title, "", lines, "", *_advice(plan, chooser)])


def _rows(plan: Plan) -> Iterator[list[str]]:
    for choice in plan.choices:
        yield [" + ".join(choice.clouds), "no fault", *_figures(choice.no_fault)]
        if loss := choice.one_cloud_lost:
            yield ["", f"{loss.lost} lost", *_figures(loss)]
        else:
            yield ["", "one lost", "fails"]
    yield [plan.unreplicated.clouds[0], "unreplicated", *_figures(plan.unreplicated)]
    if plan.home:
        yield ["this machine", "unreplicated", duration(plan.home.seconds)]


def _figures(forecast: Forecast) -> list[str]:
    figures = [duration(forecast.seconds), format_size(forecast.bytes_moved)]
    if cost := forecast.cost:
        parts = cost.total, cost.compute, cost.transfer_in, cost.transfer_out, cost.storage
        figures += map(money, parts)
    return figures


def _advice(plan: Plan, chooser: Chooser) -> Iterator[str]:
    first = plan.choices[0]
    spares = f", and then calls on {', '.join(first.spares)}" if first.spares else ""
    yield f"A run starts in {' + '.join(first.clouds)}{spares}{' if need be' * bool(spares)}."
    if plan.choices_left_out:
        yield f"The table leaves out {counted(plan.choices_left_out, 'worse choice')}."
    if plan.stay_home and plan.home:
        yield (
            f"Stay home: moving the data takes {duration(first.no_fault.transfer_seconds)}, "
            f"and computing on this machine {duration(plan.home.seconds)}."
        )
    has_prices = any(cloud.config.prices for cloud in chooser.clouds)
    for cloud in chooser.clouds:
        config, gaps = cloud.config, []
        if not (cloud.is_embedded or config.slots or "workers" in config.engine_options):
            gaps.append(f"slots (taken as {slots_of(cloud, chooser.options)})")
        if config.link and not config.bandwidth:
            gaps.append(f"bandwidth (taken as {format_size(cloud.traits.bytes_per_second)}/s)")
        if has_prices and not config.prices:
            gaps.append("prices")
        if gaps:
            yield f"Cloud {cloud.name} states no {' and no '.join(gaps)}."
