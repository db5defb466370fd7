"""Lists and cuts input that the proxy never sees. Like any task, these are voted on."""

from chrysaor.digests import canonical
from chrysaor.formats.base import Format, Piece
from chrysaor.formats.listing import select
from chrysaor.stores.file import open_blob
from chrysaor.task.spec import Output
from chrysaor.task.workspace import Workspace


def list_replica(workspace: Workspace) -> Output:
    entries = workspace.input_store.list("")
    names = select(entries, workspace.task.pattern)
    return _write([(name, entries[name].size) for name in names], workspace)


def survey(workspace: Workspace, format: Format) -> Output:
    pieces: list[Piece] = []
    for name, size in workspace.task.files:
        with open_blob(workspace.input_store, name, size) as file:
            pieces += format.cut(name, file, workspace.task.piece_size)
    return _write(pieces, workspace)


def _write(findings: object, workspace: Workspace) -> Output:
    out = workspace.writer(1)
    with out.segment() as segment:
        segment.write(canonical(findings))
    return out.finish()
