"""python -m simulation --seeds N runs many schedules, and --seed S replays one."""

import argparse
import sys
import time
from collections import Counter

from simulation.proxy import Proxy
from simulation.transcript import describe

PROGRESS_EVERY = 10_000


def replay(seed: int) -> None:
    proxy = Proxy(seed, log=print)
    print(describe(proxy.schedule))
    print(proxy.run())


def sweep(seeds: range) -> int:
    """Run the schedules, and return how many failed."""
    endings = Counter[str]()
    for done, seed in enumerate(seeds, 1):
        try:
            endings[Proxy(seed).run()] += 1
        except Exception as error:  # A crash of the core is a finding too.
            endings["FAILED"] += 1
            print(f"{error!r}\n  replay it: python -m simulation --seed {seed}", flush=True)
        if done % PROGRESS_EVERY == 0 or done == len(seeds):
            tally = ", ".join(f"{count:,} {ending}" for ending, count in endings.most_common())
            print(
                f"{done:,} schedules, {endings['FAILED']:,} failures, "
                f"{time.process_time():,.0f} s of CPU ({tally})",
                flush=True,
            )
    return endings["FAILED"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m simulation", description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--seeds", type=int, metavar="N", help="run the seeds from 0 to N-1")
    mode.add_argument("--seed", type=int, metavar="S", help="print the transcript of one seed")
    options = parser.parse_args()
    if options.seed is not None:
        replay(options.seed)
        return 0
    return 1 if sweep(range(options.seeds)) else 0


if __name__ == "__main__":
    sys.exit(main())
