"""Times Chrysaor beside other engines, compares the outputs, and prints tables in Markdown."""

import argparse
import os
from importlib import import_module
from pathlib import Path

from benchmark.bench import Bench, Table
from benchmark.race import Track
from chrysaor.sizes import format_size, parse_size
from lab import HadoopClient

SUITES = ("peers", "examples", "wide", "hadoop", "links", "voting", "faults", "scale", "plan")


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmark", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", choices=SUITES, help="default: all")
    add("--size", type=parse_size, default="250MB", help="of each input (default: 250MB)")
    add("--runs", type=int, default=3, help="of each command that is quick (default: 3)")
    add("--only", metavar="WORK", action="append", default=[], help="such as sort")
    add("--folder", type=Path, default=".benchmark", help="for inputs, outputs and plots")
    return parser


def show(table: Table) -> None:
    heading = next(table)
    print(f"| {' | '.join(heading)} |\n|---|{'--:|' * (len(heading) - 1)}", flush=True)
    for row in table:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    options, cores = parser().parse_args(), os.process_cpu_count()
    options.folder.mkdir(parents=True, exist_ok=True)
    settings = {f"mapreduce.local.{kind}.tasks.maximum": cores for kind in ("map", "reduce")}
    with HadoopClient(jvm_flags="", settings=settings) as hadoop:
        env = hadoop.env | {"SPARK_LOCAL_IP": "127.0.0.1"}
        track = Track(options.folder.resolve(), options.runs, env)
        bench = Bench(track, options.size, options.only, hadoop)
        for name in options.suites or SUITES:
            print(f"\n## {name}: {format_size(options.size)}, {cores} cores\n")
            show(import_module(f"benchmark.suites.{name}").table(bench))


main()
