"""The two phases that end a job whose output is a table.

Readers take a folder's columns from any one of its parts, so all parts must have the same. The
last step therefore stores its pairs beside their shape. One task then joins the shapes, and only
after that is each part written.
"""

from collections.abc import Sequence
from functools import partial

import msgspec

from chrysaor.outputs import table_writer_for
from chrysaor.outputs.shapes import join_all
from chrysaor.outputs.table import Table, read_shape
from chrysaor.task.pairs import read_blocks
from chrysaor.task.results import write_result
from chrysaor.task.spec import Output
from chrysaor.task.workspace import Workspace

_SHAPE, _PAIRS = 0, 1  # The segments of the last step's outputs.


def join_shapes(workspace: Workspace) -> Output:
    shape = join_all(read_shape(workspace.segment(each, _SHAPE)) for each in workspace.task.outputs)
    out = workspace.writer(1)
    with out.segment() as segment:
        segment.write(msgspec.msgpack.encode(shape))
    return out.finish()


def write_table(workspace: Workspace, output_format: str, names: Sequence[str]) -> Output:
    (joined,), (own,) = workspace.task.samples, workspace.task.outputs
    table = Table(read_shape(workspace.segment(joined, _SHAPE)), names)
    frames = read_blocks(workspace.segment(own, _PAIRS))
    return write_result(frames, partial(table_writer_for(output_format), table), workspace)
