"""Runs an mrjob script as its own main program, for one task: `SCRIPT --step-num=N --mapper`."""

import runpy
import sys
from pathlib import Path

from mrjob import protocol

if __name__ == "__main__":
    # mrjob takes the fastest JSON library that it finds, and each spells a key in its own way.
    protocol.JSONProtocol = protocol.StandardJSONProtocol
    protocol.JSONValueProtocol = protocol.StandardJSONValueProtocol
    del sys.argv[0]
    sys.path.insert(0, str(Path.cwd()))
    runpy.run_path(sys.argv[0], run_name="__main__")
