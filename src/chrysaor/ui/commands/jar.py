"""Run a Hadoop MapReduce jar as `hadoop jar` would, and verify each job that it submits.

Options go before JOB.jar. Those that start with two dashes may also follow it, up to a `--`.

example:
  chrysaor jar hadoop-mapreduce-examples.jar wordcount books counts --inject lie:a
"""

__lazy_modules__ = ["chrysaor.hadoop.jar.driver"]

from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from chrysaor.errors import UsageError
from chrysaor.hadoop.jar.driver import run_jar
from chrysaor.ui.arguments import add_run_options, options_from


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parsed, jar, own = parse(parser, arguments)
    run_jar(Path(jar), own, options_from(parsed))


def parse(parser: ArgumentParser, arguments: Sequence[str]) -> tuple[Namespace, str, list[str]]:
    """Our options, the jar, and the arguments of its driver."""
    parser.usage = "%(prog)s [options] JOB.jar [CLASS] ARGS..."
    parser.add_argument("command", metavar="JOB.jar [CLASS] ARGS", nargs=REMAINDER)
    add_run_options(parser)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    parsed = parser.parse_args(arguments[:end])
    late = type(parser)(prog=parser.prog, add_help=False, allow_abbrev=False)
    add_run_options(late)
    # No argument can hold a NUL, so one hides -files from -f.
    hidden = [f"\0{word}" if word[:1] == "-" != word[1:2] else word for word in parsed.command]
    rest = [word.removeprefix("\0") for word in late.parse_known_args(hidden, parsed)[1]]
    if not (command := [*rest, *arguments[end + 1 :]]):
        raise UsageError(f"name a jar (see `{parser.prog} --help`)")
    return parsed, command[0], command[1:]
