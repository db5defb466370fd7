"""WebdataScan and the jobs under examples/, beside PySpark's RDDs."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmark.bench import Bench, Table, beside, peer, run, seconds
from benchmark.examples import NAMES
from benchmark.race import OUT, Agreement, Command, parts_of


def _works(bench: Bench) -> Iterator[tuple[str, Command, Agreement]]:
    if bench.wants("webdatascan"):
        data = bench.input("webdatascan")

        def are_samples(*outs: Path) -> bool:
            """Which lines are kept depends on the engine's splits, but not that they are input."""
            kept = [{line for p in parts_of(out) for line in p.open("rb")} for out in outs]
            return all(kept) and not set.union(*kept).difference(parts_of(data)[0].open("rb"))

        yield "webdatascan", run("webdatascan", data), are_samples
    for name in filter(bench.wants, NAMES):
        example = import_module(f"benchmark.examples.{name}")
        command = [OUT if w == str(OUT) else w for w in example.chrysaor(bench.input(name), OUT)]
        yield name, command, example.agree


def table(bench: Bench) -> Table:
    yield "Work", "Chrysaor", "PySpark RDD"
    for name, command, agree in _works(bench):
        commands = {name: command, "PySpark RDD": peer("spark_rdd", name, bench.input(name))}
        ours, theirs = bench.track.race(commands, agree).values()
        yield f"`{name}`", seconds(ours), beside(ours, theirs)
