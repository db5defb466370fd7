"""Remove what dead jobs left: their data in the clouds, their scratch folders and their journals.

A job that was interrupted then starts afresh. Running jobs, stored data sets and the jobs of other
users are left alone. The exit status is 4 if a cloud could not be cleaned.
"""

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence

from chrysaor.errors import NoQuorumError
from chrysaor.home import home
from chrysaor.launching import wait_for
from chrysaor.proxy.cleaning import Cleaning, Cleared, clean
from chrysaor.proxy.clouds_file import read_clouds
from chrysaor.proxy.config import embedded
from chrysaor.proxy.data_sets import data_set_names, forget
from chrysaor.proxy.history import forget_staged
from chrysaor.proxy.inputs import DATA_SET
from chrysaor.sizes import format_size
from chrysaor.task.attempt import DATA_SETS, RUNS
from chrysaor.text import counted, one_line, quoted


def main(parser: ArgumentParser, arguments: Sequence[str]) -> int:
    add = parser.add_argument
    add("data_sets", metavar="dataset:NAME", nargs="*", help="stored data sets to remove as well")
    add("--clouds", metavar="FILE", help="the clouds, in TOML (default: the embedded ones)")
    add("--staged", action="store_true", help="also remove the input that is kept for later jobs")
    parsed = parser.parse_intermixed_args(arguments)
    for given in parsed.data_sets:
        if not given.startswith(DATA_SET):
            parser.error(f"{given} is not {DATA_SET}NAME")
    if parsed.clouds is not None:
        clouds = read_clouds(parsed.clouds)
    else:
        clouds = [embedded(path.name) for path in sorted(home("clouds").glob("[a-z]"))]
    forget([given.removeprefix(DATA_SET) for given in parsed.data_sets])
    if parsed.staged:
        forget_staged(clouds)
    cleaning = wait_for(clean(clouds, staged=parsed.staged))
    print(*_lines(cleaning), sep="\n")
    return NoQuorumError.exit_status if any(c.failure for c in cleaning.clouds.values()) else 0


def _lines(cleaning: Cleaning) -> Iterator[str]:
    for name, cleared in cleaning.clouds.items():
        if cleared.failure:
            done = f"removed {_removed(cleared)}, but not all"
            yield f"cloud {name}: {done}:\n{quoted(cleared.failure)}"
        else:
            yield f"cloud {name}: removed {_removed(cleared)}"
    for output in cleaning.journals:
        yield f"here: removed the journal of {one_line(output)}"
    yield f"here: removed {counted(cleaning.temporary_folders, 'temporary folder')}"
    if cleaning.in_use:
        yield f"kept: {counted(cleaning.in_use, 'area')} that running jobs use"
    if names := data_set_names():
        yield f"kept: {', '.join(one_line(DATA_SET + name) for name in names)}"
    for name, count in sorted(cleaning.elsewhere.items()):
        yield f"kept: {counted(count, 'area')} in a cloud {name} that needs another --clouds"


def _removed(cleared: Cleared) -> str:
    folders = [area.partition("/")[0] for area in cleared.areas]
    counts = {
        "dead run": folders.count(RUNS),
        "data set": folders.count(DATA_SETS),
        "scratch folder": cleared.scratch_folders,
    }
    things = [counted(count, noun) for noun, count in counts.items() if count]
    if cleared.staged_bytes:
        things.append(f"{format_size(cleared.staged_bytes)} of staged input")
    return ", ".join(things) or "nothing"
