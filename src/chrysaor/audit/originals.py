"""Ties a receipt to the job and the input files that its reader holds."""

import os
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import BinaryIO, NamedTuple

from chrysaor.audit.chain import Chain
from chrysaor.audit.opening import refuted
from chrysaor.audit.outputs import Stored
from chrysaor.digests import digest
from chrysaor.formats.base import Piece
from chrysaor.formats.listing import list_files
from chrysaor.formats.raw import hash_extent
from chrysaor.proxy.inputs import DATA_SET, name_inputs
from chrysaor.proxy.receipt import Predicate
from chrysaor.proxy.workload import Workload
from chrysaor.text import counted


class InputFile(NamedTuple):
    source: str
    replica: str | None
    name: str
    pieces: list[Piece]

    @property
    def size(self) -> int:
        return max((e.start + e.size for piece in self.pieces for e in piece.extents), default=0)


def files_read(chain: Chain) -> list[InputFile]:
    files: list[InputFile] = []
    for voted in chain.steps[0].maps:
        for piece in voted.task.pieces:
            which = (voted.task.source, voted.replica, piece.file)
            if not files or files[-1][:3] != which:
                files.append(InputFile(*which, []))
            files[-1].pieces.append(piece)
    return files


def compare_job(
    workload: Workload, asked_reducers: int | None, predicate: Predicate, chain: Chain
) -> None:
    code = {name: digest(content) for name, content in workload.program.files.items()}
    for name, _ in sorted(code.items() ^ predicate.code.items()):
        raise refuted(f"the job that ran differs from yours in {name}")
    if workload.blob.digest != predicate.program:
        raise refuted(
            "the program that ran is not the one that your job makes; give the run's --param and "
            f"other job options, and use Chrysaor {predicate.chrysaor}"
        )
    if len(chain.steps) != len(workload.steps):
        raise refuted(f"{len(chain.steps)} of the job's {len(workload.steps)} steps were run")
    for number, (step, shape) in enumerate(zip(chain.steps, workload.steps, strict=True), 1):
        reducers = len(step.reduces)
        if (
            bool(reducers) != shape.reduces
            or (reducers and (shape.reducers or asked_reducers) not in (None, reducers))
            or bool(step.samples) != (shape.is_sampled and reducers > 1)
        ):
            raise refuted(f"step {number} was not laid out as your job says")
    if chain.plan.table != (
        workload.writes_table and "part" in chain.steps[-1].last[0].task.writes
    ):
        raise refuted("the output was not written as your job says")
    if _sources(chain) != workload.formats.keys():
        raise refuted("the run did not read each of the job's inputs")


def compare_input(
    arguments: Sequence[str], chain: Chain, workload: Workload | None, piece_size: int
) -> None:
    """Input is matched by order and content, so it may have moved since the run."""
    held, files = name_inputs(arguments, _sources(chain)), files_read(chain)
    for source in sorted({*held, *_sources(chain)}):
        given, what = held.get(source, []), f" as {source}" if source else ""
        data_sets = [text for text in given if text.startswith(DATA_SET)]
        tasks = (voted.task for voted in chain.steps[0].maps if voted.task.source == source)
        outputs = [output for task in tasks for output in task.outputs]
        if outputs != [output for name in data_sets for output in Stored(name).outputs]:
            raise refuted(f"the data sets that the job read{what} are not the ones that you gave")
        read = [file for file in files if file.source == source]
        own = list_files([text for text in given if text not in data_sets])
        if len(read) != len(own):
            raise refuted(f"the job read {counted(len(read), 'file')}{what}; you gave {len(own)}")
        for file, path in zip(read, own, strict=True):
            _compare_file(file, path, workload, piece_size)


def _sources(chain: Chain) -> set[str]:
    return {voted.task.source for voted in chain.steps[0].maps}


def _compare_file(file: InputFile, path: str, workload: Workload | None, piece_size: int) -> None:
    with Path(path).open("rb") as opened:
        if not _is_made_of(opened, file.pieces):
            raise refuted(f"{path} is not what the job read as {file.name}")
        if workload and file.replica is None:  # The clouds vote on how a replica is cut.
            opened.seek(0)
            cut = workload.formats[file.source].cut(file.name, opened, piece_size)
            if any(ours != theirs for ours, theirs in zip_longest(cut, file.pieces)):
                raise refuted(f"{path} was not cut into records as your job cuts it")


def _is_made_of(file: BinaryIO, pieces: Sequence[Piece]) -> bool:
    """Each byte once, in order. Pieces share what follows their first extent: a footer."""
    shared = pieces[0].extents[1:]
    if any(not piece.extents or piece.extents[1:] != shared for piece in pieces):
        return False
    extents = [*(piece.extents[0] for piece in pieces), *shared]
    ends = list(accumulate((extent.size for extent in extents), initial=0))
    return (
        ends == sorted(ends)
        and ends == [*(extent.start for extent in extents), file.seek(0, os.SEEK_END)]
        and all(hash_extent(file, e.start, e.start + e.size) == e for e in extents)
    )
