"""How close `chrysaor plan` comes."""

import json

from benchmark.bench import Bench, Table, run, seconds
from chrysaor.job.apps import APPS


def table(bench: Bench) -> Table:
    yield "Work", "Predicted", "Measured", "Error"
    for app in filter(bench.wants, APPS):
        command = run(app, bench.input(app))
        printed = bench.track.ask([command[0], "plan", *command[2:4], "--json"])
        predicted = json.loads(printed)["seconds"]
        [timing] = bench.track.race({app: command}).values()
        error = predicted / timing.seconds - 1
        yield f"`{app}`", f"{predicted:.2f} s", seconds(timing), f"{error:+.0%}"
