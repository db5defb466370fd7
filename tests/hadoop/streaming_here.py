"""Runs a Streaming workload's tasks in this process, which costs far less than the command line."""

import shlex
from argparse import ArgumentParser

import pytest

from chrysaor import here
from chrysaor.hadoop.streaming.command_line import add_streaming_options, job_from
from chrysaor.proxy.delivery import Folder
from chrysaor.proxy.inputs import find_inputs
from chrysaor.proxy.options import Options
from chrysaor.task.runtime import runtime_for
from tests.harness import parts


def parse(line, **options):
    parser = ArgumentParser(allow_abbrev=False)
    add_streaming_options(parser)
    words = shlex.split(line) if isinstance(line, str) else line
    return job_from(parser.parse_args([*words, "-output", "out"]), Options(**options))


def run(workload, inputs, options):
    """The parts, and the counters."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(here, "PythonRuntime", lambda workspace, _: runtime_for(workspace))
        found = find_inputs({"": inputs}, [""])
        folder = Folder("out", [], overwrite=True, pairs=None)
        report = here.run_here(None, workload, found, folder, options)
    return parts("out"), report.counters


def stream(line, **options):
    return run(*parse(line, replication="none", **options))[0]
