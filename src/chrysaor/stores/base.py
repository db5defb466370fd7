"""What a cloud needs from the place where it keeps blobs."""

from pathlib import Path
from typing import NamedTuple, Protocol


class Entry(NamedTuple):
    size: int
    modified: float  # Seconds since 1970.


class Store(Protocol):
    """Names are relative paths with forward slashes. Every failure is an OSError.

    A store is used from several threads at once.
    """

    def read(self, name: str, start: int, size: int) -> bytes:
        """Fewer bytes only at the end of the blob. FileNotFoundError if there is none."""

    def put(self, name: str, file: Path, *, durable: bool = False) -> None:
        """Move a local file in. The blob appears, or is replaced, whole or not at all."""

    def list(self, folder: str) -> dict[str, Entry]:
        """All that is below the folder, by name relative to it. Empty if there is no folder."""

    def remove(self, name: str) -> None:
        """Remove a blob or a whole folder, if it is there."""
