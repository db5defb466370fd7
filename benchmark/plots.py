"""Draws the paper's figures 4 to 6: a row for each experiment, a column for each application."""

from pathlib import Path

from matplotlib.figure import Figure

from chrysaor.sizes import MB

type Curves = dict[str, dict[str, dict[int, float]]]  # Seconds, by application, command and size.

_POLICIES = {
    "none": ("Plain", "#777777"),
    "job": ("Job-level", "#d55e00"),
    "task": ("Task-level", "#0072b2"),
}
_ROWS = {"No fault": [], "Accidental fault": ["accidental"], "Malicious fault": ["malicious"]}


def plot(curves: Curves, path: Path) -> None:
    figure = Figure(figsize=(3 * len(curves) + 2, 8), layout="constrained")
    grid = figure.subplots(len(_ROWS), len(curves), sharex=True, sharey="col", squeeze=False)
    for row, (title, fault) in zip(grid, _ROWS.items(), strict=True):
        for axes, (app, own) in zip(row, curves.items(), strict=True):
            for name, points in own.items():
                policy, *drill = name.split()
                if drill[:1] == fault or policy == "none":
                    label, colour = _POLICIES[policy]
                    label += "".join(f", fault in a {phase}" for phase in drill[1:])
                    style = "s--" if "reduce" in drill else "o-"
                    sizes = [size / MB for size in points]
                    axes.plot(sizes, points.values(), style, color=colour, label=label, ms=4)
            axes.set_title(f"{title}: {app}", fontsize=10)
            axes.spines[["top", "right"]].set_visible(False)
        row[0].set_ylabel("Seconds")
        row[-1].legend(fontsize=8, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    for axes in grid[-1]:
        axes.set(xlabel="Input, MB", xlim=(0, None), ylim=(0, None))
    figure.savefig(path, dpi=110)
