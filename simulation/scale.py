"""python -m simulation.scale runs a very large job through the core, and prints what it cost."""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from math import inf

from chrysaor.protocol.events import PhaseDone, TaskId
from simulation.script import RIGHT, Play, Script, map_reduce

type Fault = Callable[[str, TaskId], bool]

# Where a cloud lies, and where it stalls.
FAULTS: dict[str, tuple[Fault, Fault]] = {
    "no fault": (lambda cloud, task: False, lambda cloud, task: False),
    "a lies in one reduce": (lambda *at: at == ("a", (1, 0)), lambda cloud, task: False),
    "a lies in every reduce": (
        lambda cloud, task: cloud == "a" and task.phase == 1,
        lambda cloud, task: False,
    ),
    "a stalls in every task": (lambda cloud, task: False, lambda cloud, task: cloud == "a"),
}


def measure(fault: str, maps: int, reduces: int) -> str:
    lies, stalls = FAULTS[fault]
    began = time.process_time()
    play = Play(
        Script(
            phases=map_reduce(maps, reduces),
            workers=dict.fromkeys("abc", 500),
            outcome=lambda cloud, task: "wrong" if lies(cloud, task) else f"{RIGHT} {task}",
            seconds=lambda cloud, task: inf if stalls(cloud, task) else 10,
        )
    )
    seconds = time.process_time() - began
    if play.ending != PhaseDone(1):
        raise RuntimeError(f"the job ended with {play.ending}")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{fault:<24}{len(play.attempts()):>9,} attempts"
        f"{seconds:>7.1f} s of CPU{megabytes:>6.0f} MB at the peak"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m simulation.scale", description=__doc__)
    parser.add_argument("--maps", type=int, default=100_000)
    parser.add_argument("--reduces", type=int, default=1_000)
    options = parser.parse_args()
    print(f"{options.maps:,} maps and {options.reduces:,} reduces, simulated clouds included")
    # A process for each, so that each has its own peak.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for fault in FAULTS:
            print(pool.submit(measure, fault, options.maps, options.reduces).result(), flush=True)


if __name__ == "__main__":
    main()
