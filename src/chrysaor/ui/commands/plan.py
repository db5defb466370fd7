"""Run a small sample of a job, and say what the whole will take in time, money and bytes.

It takes the arguments of `run`, and writes no output. Files on this machine stay on it.

example:
  chrysaor plan wordcount book.txt --clouds clouds.toml --prefer money
"""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from chrysaor.launching import wait_for
from chrysaor.planning.plan import make_plan
from chrysaor.proxy.history import remember_work
from chrysaor.proxy.inputs import DATA_SET, find_inputs, name_inputs
from chrysaor.proxy.python_jobs import from_file
from chrysaor.proxy.run import Run
from chrysaor.proxy.sampling import measure
from chrysaor.ui.arguments import add_python_job, add_run_options, options_from
from chrysaor.ui.forecasts import as_data, as_text


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.usage = "%(prog)s JOB INPUT... [options]"
    parser.add_argument("-o", "--output", metavar="OUT", default="", help="it is not touched")
    add_python_job(parser)
    add_run_options(parser)
    parsed = parser.parse_intermixed_args(arguments)
    options = options_from(parsed)
    workload = from_file(parsed.job, options)
    inputs = find_inputs(name_inputs(parsed.inputs, workload.formats), workload.formats)
    run, delivers = Run(workload, inputs, options), not parsed.output.startswith(DATA_SET)
    if sys.stderr.isatty() and not options.quiet:
        print("Running a sample...", file=sys.stderr)
    work, chooser = wait_for(measure(run, ("part",) if delivers else ("pairs",))), run.chooser
    remember_work(chooser.job, work)
    setting = chooser.setting(delivers=delivers)
    plan = make_plan(work, chooser.ranked(work), setting, chooser.home)
    print(json.dumps(as_data(plan)) if options.json else as_text(plan, chooser))
