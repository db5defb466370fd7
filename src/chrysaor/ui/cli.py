"""The `chrysaor` command. Only the chosen subcommand's module is imported, so it starts quickly."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn, override

import chrysaor
from chrysaor.errors import ChrysaorError, UsageError, blaming_the_machine
from chrysaor.text import printable, suggestion

# Each has a module in `commands`, with `main(parser, arguments)`.
COMMANDS = {
    "demo": "run a job with a lying cloud, which is caught and repaired",
    "run": "run a job, and deliver its output once it is verified",
    "streaming": "run a Hadoop Streaming job, with its own options",
    "plan": "predict a run's time, cost and traffic from a small sample",
    "status": "list running and past jobs, and each cloud's record",
    "jar": "run a Hadoop MapReduce jar, as `hadoop jar` would",
    "check": "run a sample of a job twice here, to see that it is deterministic",
    "verify": "check an output against its receipt",
    "generate": "write input for the bundled jobs",
    "doctor": "check each cloud, and say how to mend what fails",
    "clean": "remove what dead jobs left, staged input, or data sets",
    "agent": "serve a proxy; this is what runs in each cloud",
}

_EXIT_STATUSES = """\
exit status:
  0  the output is verified
  1  the job's own code failed (for verify: the check failed)
  2  bad usage, configuration or input
  3  the job is probably not deterministic
  4  no quorum: too many clouds are faulty or out of reach"""


class _Parser(argparse.ArgumentParser):
    @override
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with blaming_the_machine():
            return _dispatch(*(sys.argv[1:] if arguments is None else arguments)) or 0
    except ChrysaorError as error:
        print(f"chrysaor: {printable(str(error))}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("chrysaor: interrupted; the same command goes on from here", file=sys.stderr)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)  # So that a shell's loop stops too.
        raise


def _dispatch(name: str = "--help", *arguments: str) -> int | None:
    if name in ("-h", "--help"):
        commands = "\n".join(f"  {name:10} {summary}" for name, summary in COMMANDS.items())
        print(f"usage: chrysaor COMMAND [--help] ...\n\n{chrysaor.__doc__}\n")
        print(f"commands:\n{commands}\n\n{_EXIT_STATUSES}")
        return 0
    if name == "--version":
        print(f"chrysaor {chrysaor.__version__}")
        return 0
    if name not in COMMANDS:
        raise UsageError(f"there is no command {name}; {suggestion(name, COMMANDS)}")
    module = import_module(f"chrysaor.ui.commands.{name}")
    parser = _Parser(
        prog=f"chrysaor {name}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    status: int | None = module.main(parser, arguments)
    return status
