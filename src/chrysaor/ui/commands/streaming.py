"""Run a Hadoop Streaming job, with no Java. It takes the options of `mapred streaming`.

example:
  chrysaor streaming -input books -output counts -files map.py -mapper map.py -reducer aggregate
"""

__lazy_modules__ = ["chrysaor.api"]

from argparse import ArgumentParser
from collections.abc import Sequence

from chrysaor.hadoop.streaming.command_line import add_streaming_options, job_from
from chrysaor.hadoop.streaming.workload import local_path
from chrysaor.launching import launch
from chrysaor.ui.arguments import add_run_options, options_from


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.usage = "%(prog)s -input PATH -output OUT -mapper COMMAND [options]"
    add_streaming_options(parser)
    add_run_options(parser)
    parsed = parser.parse_args(arguments)
    workload, inputs, options = job_from(parsed, options_from(parsed))
    launch(workload, {"": inputs}, local_path(parsed.output), options)
