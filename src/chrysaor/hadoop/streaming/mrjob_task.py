"""Runs an mrjob script as its own main program, for one task.

The arguments are a pre-filter, which may be empty, and then `SCRIPT --step-num=N --mapper`.
"""

__lazy_modules__ = ["chrysaor.hadoop.streaming.settings", "chrysaor.task.faults", "traceback"]

import os
import runpy
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mrjob import protocol

from chrysaor.hadoop.streaming.settings import CANNOT_RUN, SIGNALLED
from chrysaor.task.faults import NEVER_THE_JOBS

_NO_MATCH = 1  # The status of a `grep` that passed nothing on.


@contextmanager
def _input_through(command: str) -> Iterator[None]:
    """A shell's pipeline would hide the filter's failure, and leave the task with short input."""
    process = subprocess.Popen(["sh", "-c", command], stdout=subprocess.PIPE)
    assert process.stdout
    os.dup2(process.stdout.fileno(), sys.stdin.fileno())
    try:
        yield
    finally:  # Also if the script failed, since a line that was cut short may be why.
        while process.stdout.read(2**16):
            pass
        if (status := process.wait()) not in (0, _NO_MATCH):
            print(f"the pre-filter failed: {command}", file=sys.stderr)
            sys.exit(status if status > 0 else SIGNALLED - status)


if __name__ == "__main__":
    # mrjob takes the fastest JSON library that it finds, and each spells a key in its own way.
    protocol.JSONProtocol = protocol.StandardJSONProtocol
    protocol.JSONValueProtocol = protocol.StandardJSONValueProtocol
    _, pre_filter, *sys.argv = sys.argv
    sys.path.insert(0, str(Path.cwd()))
    try:
        with _input_through(pre_filter) if pre_filter else nullcontext():
            runpy.run_path(sys.argv[0], run_name="__main__")
    except NEVER_THE_JOBS:
        traceback.print_exc()
        sys.exit(CANNOT_RUN)
