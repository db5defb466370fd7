"""Input that each cloud already has. Listing and cutting it are tasks, and so are voted on."""

import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from chrysaor.errors import InputError
from chrysaor.formats.base import Piece
from chrysaor.proxy.inputs import into_splits, piece_size_for
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.steps import Split, split_size_for
from chrysaor.proxy.workload import Workload
from chrysaor.sizes import MB
from chrysaor.task.spec import Task

type Files = list[tuple[str, int]]
type Listed = dict[tuple[str, str], dict[str, int]]  # Files' sizes, by input and replica.
type RunPhase = Callable[[Phase], Awaitable[None]]

_BYTES_PER_SURVEY, _FILES_PER_SURVEY = 256 * MB, 1000


async def split_replicas(
    wanted: Sequence[tuple[str, str, str]], workload: Workload, options: Options, run: RunPhase
) -> list[Split]:
    """`wanted` has the name of the job's input, of the replica, and a pattern of files in it."""
    if not wanted:
        return []
    listed = await list_replicas(wanted, run)
    return await cut_replicas(listed, split_size_for(size_of(listed), options), workload, run)


def size_of(listed: Listed) -> int:
    return sum(sum(files.values()) for files in listed.values())


async def list_replicas(wanted: Sequence[tuple[str, str, str]], run: RunPhase) -> Listed:
    listing = Phase("list", [])
    for number, (_, replica, pattern) in enumerate(wanted):
        listing.tasks.append(Task("list", number=number, source=replica, pattern=pattern))
        listing.replicas[number] = replica
    inputs: Listed = {}
    for (source, replica, _), files in zip(wanted, await _ask(listing, Files, run), strict=True):
        known = inputs.setdefault((source, replica), {})
        for name in known.keys() & dict(files).keys():
            raise InputError(f"replicas:{replica}/{name} is in the input twice; name it once")
        known.update(files)
    return inputs


async def cut_replicas(
    inputs: Listed, split_size: int, workload: Workload, run: RunPhase
) -> list[Split]:
    survey = Phase("survey", [], {workload.blob.digest: workload.encoded})
    for (source, replica), known in inputs.items():
        for group in grouped(known):
            survey.replicas[len(survey.tasks)] = replica
            survey.tasks.append(
                Task(
                    "survey",
                    workload.blob,
                    number=len(survey.tasks),
                    source=source,
                    files=tuple(group),
                    piece_size=piece_size_for(split_size, workload),
                )
            )
    pieces: dict[tuple[str, str], list[Piece]] = {key: [] for key in inputs}
    for task, found in zip(survey.tasks, await _ask(survey, list[Piece], run), strict=True):
        pieces[task.source, survey.replicas[task.number]] += found
    return [
        split
        for (source, replica), found in pieces.items()
        for split in into_splits(source, found, split_size, workload, replica)
    ]


def grouped(files: dict[str, int]) -> Iterator[Files]:
    group: Files = []
    size = 0
    for file in files.items():
        if size >= _BYTES_PER_SURVEY or len(group) == _FILES_PER_SURVEY:
            yield group
            group, size = [], 0
        group.append(file)
        size += file[1]
    yield group


async def _ask(phase: Phase, kind: Any, run: RunPhase) -> list[Any]:
    with tempfile.TemporaryDirectory(prefix="chrysaor-") as folder:
        paths = [Path(folder, str(task.number)) for task in phase.tasks]
        phase.deliver_to = lambda number: [paths[number]]
        await run(phase)
        try:
            return [msgspec.json.decode(path.read_bytes(), type=kind) for path in paths]
        except ValueError:  # Only without replication can a cloud's own word get this far.
            raise InputError(f"a cloud's {phase.name} of its replica makes no sense") from None
