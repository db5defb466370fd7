"""Run a sample of the input twice on this machine, and compare the results.

It finds most jobs that could never win a vote, before a cloud is paid for them.
"""

from argparse import ArgumentParser
from collections.abc import Sequence

from chrysaor.launching import wait_for
from chrysaor.proxy.check import check
from chrysaor.proxy.inputs import find_inputs, name_inputs
from chrysaor.proxy.python_jobs import from_file
from chrysaor.proxy.run import Run
from chrysaor.sizes import format_size
from chrysaor.ui.arguments import add_python_job, options_from


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.usage = "%(prog)s JOB INPUT... [options]"
    add_python_job(parser)
    parsed = parser.parse_intermixed_args(arguments)
    options = options_from(parsed)
    workload = from_file(parsed.job, options)
    inputs = find_inputs(name_inputs(parsed.inputs, workload.formats), workload.formats)
    size = wait_for(check(Run(workload, inputs, options)))
    print(f"Two runs on {format_size(size)} of the input gave the same bytes.")
