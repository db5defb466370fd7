"""Check an output against its receipt. No cloud is contacted.

With the clouds' public keys, this needs no trust in the proxy that wrote the receipt.

example:
  chrysaor verify counts --clouds keys.toml --job wordcount --input book.txt
"""

__lazy_modules__ = ["chrysaor.audit.verdict", "chrysaor.audit.votes", "chrysaor.proxy.python_jobs"]

from argparse import ArgumentParser
from collections.abc import Sequence

from chrysaor.audit.verdict import Expectations, verify
from chrysaor.audit.votes import read_keys
from chrysaor.proxy.python_jobs import from_file
from chrysaor.ui.arguments import add_job_options, options_from


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.usage = "%(prog)s OUT [--clouds FILE] [--job JOB] [--input INPUT...] [options]"
    add = parser.add_argument
    add(
        "output",
        metavar="OUT",
        help="a folder; an address such as s3://bucket/path; or dataset:NAME",
    )
    add("--clouds", metavar="FILE", help="TOML with the `key` of each cloud whose votes count")
    add("-f", metavar="N", type=int, help="the least f to accept (default: 1 with --clouds)")
    add("-t", metavar="N", type=int, help="the least t to accept (default: 1 with --clouds)")
    add("--job", metavar="JOB", help="your copy of the job, which is loaded as for a run")
    add("--input", metavar="INPUT", nargs="+", action="extend", help="your copy of its input")
    add_job_options(parser)
    parsed = parser.parse_args(arguments)
    options, has_keys = options_from(parsed), parsed.clouds is not None
    expected = Expectations(
        read_keys(parsed.clouds) if has_keys else None,
        options.f if has_keys else parsed.f or 0,
        options.t if has_keys else parsed.t or 0,
        None if parsed.job is None else from_file(parsed.job, options),
        parsed.input or (),
        options.reducers,
    )
    print(verify(parsed.output, expected))
