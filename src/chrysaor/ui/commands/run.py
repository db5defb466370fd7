"""Run a job in several clouds, vote on each task, and deliver only verified bytes.

example:
  chrysaor run wordcount book.txt -o counts --inject lie:a
"""

__lazy_modules__ = ["chrysaor.api", "chrysaor.proxy.inputs", "chrysaor.proxy.python_jobs"]

from argparse import ArgumentParser
from collections.abc import Sequence

from chrysaor.launching import launch
from chrysaor.proxy.inputs import name_inputs
from chrysaor.proxy.python_jobs import from_file
from chrysaor.ui.arguments import add_python_job, add_run_options, options_from


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.usage = "%(prog)s JOB INPUT... -o OUT [options]"
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a new folder; an address such as s3://bucket/path; or dataset:NAME",
    )
    add_python_job(parser)
    add_run_options(parser)
    parsed = parser.parse_intermixed_args(arguments)
    options = options_from(parsed)
    workload = from_file(parsed.job, options)
    launch(workload, name_inputs(parsed.inputs, workload.formats), parsed.output, options)
