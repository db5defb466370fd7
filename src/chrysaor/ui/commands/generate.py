"""Write input for one of the bundled jobs. The same seed always gives the same bytes.

example:
  chrysaor generate wordcount 250MB -o words.txt
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from chrysaor.job.apps import APPS
from chrysaor.job.generator import generate
from chrysaor.sizes import parse_size


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("job", metavar="JOB", choices=APPS, help=", ".join(APPS))
    parser.add_argument("size", metavar="SIZE", help="such as 250MB")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="a new file")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="(default: 0)")
    parsed = parser.parse_args(arguments)
    size = parse_size(parsed.size)
    with Path(parsed.output).open("xb") as file:
        file.writelines(generate(parsed.job, size, parsed.seed))
