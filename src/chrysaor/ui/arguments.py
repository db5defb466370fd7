"""The command line's spelling of a run's options, for each command that takes them."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields

from chrysaor.errors import UsageError
from chrysaor.outputs import OUTPUT_FORMATS
from chrysaor.proxy.options import Options


def add_python_job(parser: ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="a .py file, or wordcount, webdatascan, sort")
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="+",
        help="a file, folder or glob; replicas:NAME[/GLOB]; or dataset:NAME. "
        "For a job with named inputs, NAME=INPUT",
    )
    add_job_options(parser)


def add_job_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the job").add_argument
    add("--param", dest="params", metavar="NAME=VALUE", action="append", help="a job parameter")
    add("--file", dest="files", metavar="PATH", action="append", help="a side file or folder")
    add("--encoding", metavar="NAME", help="of text input (default: UTF-8)")
    add("--skip-bad-records", metavar="N", type=int, help="skip and list up to N bad records")
    add("--output-format", metavar="FORMAT", help=", ".join(OUTPUT_FORMATS))
    add("--reducers", metavar="N", type=int, help="reduce tasks (default: from the input's size)")


def add_run_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("clouds and voting").add_argument
    add("--clouds", metavar="FILE", help="the clouds, in TOML (default: 2t+1 embedded ones)")
    add("--only", metavar="LABEL", action="append", help="use only clouds that have this label")
    add("--prefer", metavar="time|money", help="what clouds are chosen by (default: time)")
    add(
        "-f",
        metavar="N",
        type=int,
        help="replicas that may share a wrong output (default: 1)",
    )
    add("-t", metavar="N", type=int, help="clouds that may fail in any way (default: 1)")
    add("--repeats", metavar="N", type=int, help="of a disputed task, before a spare (default: 1)")
    add("--replication", metavar="task|job|none", help="what is voted on (default: task)")
    add(
        "--inject",
        metavar="KIND:CLOUD[:TASK]",
        action="append",
        help="a fault drill: flip, lie, swap, outage, stall or garbage, as in lie:a:map-3",
    )
    add = parser.add_argument_group("tasks").add_argument
    add("--split-size", metavar="SIZE", help="input per map task, such as 32MB (default: chosen)")
    add("--memory", metavar="SIZE", help="for each worker, which spills past it (default: 1GB)")
    add("--task-timeout", metavar="SECONDS", type=float, help="ends a stuck task (default: 6 h)")
    add = parser.add_argument_group("output").add_argument
    add("--overwrite", action="store_true", help="replace OUT, once the new output is verified")
    add("--json", action="store_true", help="print the report as JSON on standard output")
    add("--report", metavar="FILE", help="also write the report as one HTML page")
    add("--serve", action="store_true", help="serve that page on loopback while the job runs")
    add("--quiet", action="store_true", help="show no progress and no summary")


def options_from(parsed: Namespace) -> Options:
    given = {field.name: getattr(parsed, field.name, None) for field in fields(Options)}
    params = {}
    for text in given["params"] or ():
        name, equals, params[name] = text.partition("=")
        if not (name and equals):
            raise UsageError(f"--param {text}: write NAME=VALUE")
    return Options.of(given | {"params": params})
