"""A run's progress by phase and by cloud, redrawn in place on a terminal."""

from collections.abc import Callable

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from chrysaor.proxy.report import Report
from chrysaor.sizes import format_size

_PHASES_SHOWN = 4
_COLOURS = {"unused": "dim", "up": "green", "down": "red"}


def live_display(snapshot: Callable[[], Report]) -> Live:
    # What is written to standard error in the meantime appears above it.
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    return Live(
        console=console,
        get_renderable=lambda: _render(snapshot()),
        transient=True,
        redirect_stdout=False,
    )


def _render(report: Report) -> Group:
    phases, clouds = Table.grid(padding=(0, 2)), Table.grid(padding=(0, 2))
    for phase in report.phases[-_PHASES_SHOWN:]:
        bar = ProgressBar(phase.tasks, phase.verified, width=40)
        phases.add_row(phase.name, bar, f"{phase.verified:,}/{phase.tasks:,}")
    for name, cloud in report.clouds.items():
        clouds.add_row(
            f"cloud {name}",
            Text(cloud.state, _COLOURS[cloud.state]),
            f"{cloud.running:,} running",
            f"{cloud.executions - cloud.running:,} ended",
            Text(f"{cloud.outvoted:,} outvoted" if cloud.outvoted else "", "red"),
        )
    totals = Text(f"{format_size(report.bytes_moved)} moved in {report.seconds:.0f} s", "dim")
    return Group(phases, clouds, totals)
