"""Finds the first record in which two outputs of the same task differ."""

import reprlib
from collections.abc import Iterator
from itertools import zip_longest

from chrysaor.task.pairs import BLOCK_MAGIC, as_tuples, read_blocks
from chrysaor.task.spec import Output
from chrysaor.task.values import pack
from chrysaor.task.workspace import Workspace

_BRIEF = reprlib.Repr(maxstring=200, maxother=200, maxlist=20, maxtuple=20)


def compare(workspace: Workspace) -> Output:
    """Print the difference. Unverified bytes are parsed here, in a cloud, and not in the proxy."""
    first, second = (_records(workspace, output) for output in workspace.task.outputs)
    for ours, theirs in zip_longest(first, second):
        if pack(ours) != pack(theirs):
            for name, record in (("one run", ours), ("another", theirs)):
                print(f"{name}: {'no more records' if record is None else _BRIEF.repr(record)}")
            break
    return workspace.writer(0).finish()


def _records(workspace: Workspace, output: Output) -> Iterator[object]:
    for number in range(output.segments):
        file = workspace.segment(output, number)
        holds_pairs = file.read(len(BLOCK_MAGIC)) == BLOCK_MAGIC
        file.seek(0)
        if holds_pairs:
            for frame in read_blocks(file):
                yield from as_tuples(frame)
        else:
            yield from (line.decode(errors="backslashreplace").removesuffix("\n") for line in file)
