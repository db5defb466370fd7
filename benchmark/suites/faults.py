"""The paper's three experiments, with 64 maps and 16 reduces: no fault, an accident, and malice."""

from dataclasses import replace
from itertools import product
from math import inf

from benchmark.bench import Bench, Table, run
from benchmark.plots import Curves, plot
from benchmark.race import Command, same_bytes
from chrysaor.job.apps import APPS

_TASKS = {"map": "map-3", "reduce": "reduce-3"}
# An accident is repeated in the same clouds. Against malice, the paper goes to a spare at once.
_FAULTS = {"accidental": ("flip", 1), "malicious": ("lie", 0)}


def _commands(bench: Bench, app: str, size: int) -> dict[str, Command]:
    def replicated(policy: str, *options: object) -> Command:
        shape = "--split-size", size // 64, "--reducers", 16
        return run(app, bench.input(app, size), *shape, "--replication", policy, *options)

    commands = {policy: replicated(policy) for policy in ("none", "job", "task")}
    for policy, fault, phase in product(("job", "task"), _FAULTS, _TASKS):
        drill, repeats = _FAULTS[fault]
        options = "--inject", f"{drill}:a:{_TASKS[phase]}", "--repeats", repeats
        commands[f"{policy} {fault} {phase}"] = replicated(policy, *options)
    return commands


def table(bench: Bench) -> Table:
    cases = [" ".join(case) for case in product(_FAULTS, _TASKS)]
    yield "Work", "No fault", *(case.capitalize().replace(" ", ", in a ") for case in cases)
    curves: Curves = {}
    for app in filter(bench.wants, APPS):
        for size in (bench.size // 4, bench.size // 2, bench.size):
            runs = bench.track.runs if size == bench.size else 1
            track = replace(bench.track, runs=runs, enough_seconds=inf)  # Differences are small.
            timings = track.race(_commands(bench, app, size), same_bytes)
            took = {name: timing.seconds for name, timing in timings.items()}
            for name, value in took.items():
                curves.setdefault(app, {}).setdefault(name, {})[size] = value
        for policy in ("task", "job"):
            added = (f"{took[f'{policy} {case}'] - took[policy]:+.2f} s" for case in cases)
            yield f"`{app}`, by {policy}", f"{took[policy]:.2f} s", *added
    plot(curves, bench.track.folder / "faults.png")
