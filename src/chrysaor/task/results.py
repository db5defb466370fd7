"""Writes what a step ends with: a part of OUT, pairs for whoever reads next, or both."""

from collections.abc import Iterable, Iterator

from chrysaor.outputs import Writer
from chrysaor.task.pairs import BLOCK_WEIGHT, Pairs, encode_block, runs
from chrysaor.task.spec import Output
from chrysaor.task.spool import Ticket
from chrysaor.task.workspace import Workspace


def write_result(frames: Iterable[Pairs], write_part: Writer, workspace: Workspace) -> Output:
    writes, spool = workspace.task.writes, workspace.spool
    out = workspace.writer(len(writes))
    tickets: list[Ticket] = []

    def keeping(frames: Iterable[Pairs]) -> Iterator[Pairs]:
        for frame in runs(frames, BLOCK_WEIGHT):
            tickets.append(spool.put(encode_block(frame)))
            yield frame

    if "part" in writes:
        with out.segment() as segment:
            write_part(keeping(frames) if "pairs" in writes else frames, segment)
        blocks = map(spool.get, tickets)
    else:
        blocks = map(encode_block, runs(frames, BLOCK_WEIGHT))
    if "pairs" in writes:
        with out.segment() as segment:
            for block in blocks:
                segment.write(block)
    return out.finish()
