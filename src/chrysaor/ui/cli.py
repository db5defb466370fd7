"""The `chrysaor` command. Only the chosen subcommand's module is imported, so it starts quickly."""

__lazy_modules__ = ["difflib"]

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from io import TextIOWrapper
from typing import Any, NoReturn, override

import chrysaor
from chrysaor.errors import ChrysaorError, UsageError, blaming_the_machine
from chrysaor.text import suggestion
from chrysaor.ui.streams import has_no_reader, say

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
    given: Sequence[str] = ()

    @override
    def parse_intermixed_args(self, args: Any = None, namespace: Any = None) -> Any:
        for word in args:
            if f"-{word}" in self._option_string_actions and word.startswith("-o"):
                # It would pass for -o with the value `verwrite` or `utput`.
                self.error(f"write -{word}, with two dashes")
        return super().parse_intermixed_args(args, namespace)

    @override
    def error(self, message: str) -> NoReturn:
        if message.startswith(("unrecognized arguments", "the following arguments are required")):
            message = self._typo() or message
        raise UsageError(f"{message} (see `{self.prog} --help`)")

    def _typo(self) -> str | None:
        """argparse suggests no option, and says only that a mistyped one is missing."""
        known = self._option_string_actions
        for word in self.given:
            name = word.partition("=")[0]
            is_unknown = name.startswith("-") and name not in known and name[:2] not in known
            if is_unknown and (close := get_close_matches(name, known, n=1, cutoff=0.75)):
                return f"unrecognized arguments: {name}; did you mean {close[0]}?"
        return None


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As standard error has.
    try:
        with blaming_the_machine(), _ending_with_the_reader():
            return _dispatch(*(sys.argv[1:] if arguments is None else arguments)) or 0
    except ChrysaorError as error:
        say(f"chrysaor: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        say("chrysaor: interrupted; the same command goes on from here")
        _die_of(signal.SIGINT)  # So that a shell's loop stops too.
        raise


@contextmanager
def _ending_with_the_reader() -> Iterator[None]:
    """`chrysaor status | head` ends without a word, as other commands do."""
    try:
        try:
            yield
        finally:
            print(end="", flush=True)
    except BrokenPipeError:
        if has_no_reader(sys.stdout):
            _die_of(signal.SIGPIPE)
        raise


def _die_of(number: signal.Signals) -> None:
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _dispatch(name: str = "--help", *arguments: str) -> int | None:
    if name == "help":
        return _dispatch(*arguments[:1], "--help")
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
        suggest_on_error=True,
    )
    parser.given = arguments
    status: int | None = module.main(parser, arguments)
    return status
