"""Runs an mrjob script as its own main program, for one task: `SCRIPT --step-num=N --mapper`."""

__lazy_modules__ = ["chrysaor.hadoop.streaming.settings", "chrysaor.task.faults", "traceback"]

import runpy
import sys
import traceback
from pathlib import Path

from mrjob import protocol

from chrysaor.hadoop.streaming.settings import CANNOT_RUN
from chrysaor.task.faults import NEVER_THE_JOBS

if __name__ == "__main__":
    # mrjob takes the fastest JSON library that it finds, and each spells a key in its own way.
    protocol.JSONProtocol = protocol.StandardJSONProtocol
    protocol.JSONValueProtocol = protocol.StandardJSONValueProtocol
    del sys.argv[0]
    sys.path.insert(0, str(Path.cwd()))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except NEVER_THE_JOBS:
        traceback.print_exc()
        sys.exit(CANNOT_RUN)
