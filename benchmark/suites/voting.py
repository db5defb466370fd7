"""What two replicas cost, beside `--replication none`."""

import os
from pathlib import Path

from benchmark.bench import Bench, Table, run, times
from benchmark.race import Timing, parts_of, same_bytes
from chrysaor.job.apps import APPS
from lab.clouds import Clouds

_NONE = ("--replication", "none")


def _with_cores_of_their_own(bench: Bench, app: str, data: Path) -> dict[str, Timing]:
    """Each of the two working clouds has half of the cores, and a copy of the input."""
    cores = sorted(os.sched_getaffinity(0))
    halves = cores[: len(cores) // 2], cores[len(cores) // 2 :]
    with Clouds() as clouds:
        for name, own in zip("abc", (*halves, cores), strict=True):
            clouds.add(name)
            pinned = f"taskset -c {','.join(map(str, own))} {clouds.tables[name]['link']}"
            clouds.set(name, link=pinned)
        clouds.replicate("data", *parts_of(data))
        command = run(app, "replicas:data", "--clouds", clouds.path)
        return bench.track.race({"voted": command, "none": [*command, *_NONE]}, same_bytes)


def table(bench: Bench) -> Table:
    yield "Work", "CPU, voted", "CPU, not voted", "Ratio", "Time, with cores of their own"
    for app in filter(bench.wants, APPS):
        data = bench.input(app)
        commands = {"voted": run(app, data), "none": run(app, data, *_NONE)}
        voted, none = (each.cpu_seconds for each in bench.track.race(commands, same_bytes).values())
        apart, alone = (
            each.seconds for each in _with_cores_of_their_own(bench, app, data).values()
        )
        time = f"{apart:.2f} s / {alone:.2f} s = {times(apart / alone)}"
        yield f"`{app}`", f"{voted:.1f} s", f"{none:.1f} s", times(voted / none), time
