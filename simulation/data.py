"""Bytes and manifests in miniature. Hashing is ideal: a value serves as its own digest."""

from typing import NamedTuple

from chrysaor.protocol.events import TaskId

TRUE = 0
AGREED_LIE = 1  # What colluding clouds say, and the accidents that happen to match them.


class Blob(NamedTuple):
    task: TaskId
    flaw: int = TRUE  # Whatever is computed from a flawed blob has the same flaw.


class Manifest(NamedTuple):
    output: Blob
    counters: int = TRUE
    files: int = TRUE
    is_error: bool = False

    def digest(self) -> str:
        (task, flaw), counters, files, is_error = self
        return f"{task.phase}.{task.number}/{flaw}.{counters}.{files}{'!' * is_error}"


def is_intact(blob: Blob, manifest: Manifest) -> bool:
    """The check that every reader makes: a reducer, the next step, the proxy."""
    return blob == manifest.output
