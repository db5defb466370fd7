"""Checks replicated input, of which the proxy knows only what the clouds found in it."""

from collections import defaultdict, deque

from chrysaor.audit.opening import refuted
from chrysaor.digests import canonical, digest
from chrysaor.formats.base import Piece
from chrysaor.proxy.receipt import Tasks, VotedTask
from chrysaor.task.blob import index_size, output_of


def check_findings(lists: Tasks, surveys: Tasks, maps: Tasks) -> None:
    """Every file that the clouds listed was surveyed, and every piece that they found was read."""
    files: defaultdict[str | None, deque[tuple[str, int]]] = defaultdict(deque)
    pieces: defaultdict[tuple[str, str | None], deque[Piece]] = defaultdict(deque)
    for voted in maps:
        if voted.replica is not None:
            pieces[voted.task.source, voted.replica] += voted.task.pieces
    for voted in surveys:
        files[voted.replica] += voted.task.files
        _take(voted, pieces[voted.task.source, voted.replica])
    for voted in lists:
        _take(voted, files[voted.task.source])
    if any(files.values()) or any(pieces.values()):
        raise refuted("the job read more of a replica than the clouds found in it")


def _take[T](voted: VotedTask, used: deque[T]) -> None:
    """Its output is a JSON list, which must be what comes next in `used`."""
    output, items = voted.manifest.output, []
    left = output.size - index_size(output) - len(b"[]")
    while used and left > 0:
        items.append(used.popleft())
        left -= len(canonical(items[-1])) + len(b",")
    listed = canonical(items)
    if output_of([(len(listed), digest(listed))]) != output:
        raise refuted(f"the job did not read what {voted.task.label} found")
