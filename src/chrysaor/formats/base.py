"""What every input format provides: cutting a file into pieces, and reading a piece."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec import Struct

if TYPE_CHECKING:
    import polars as pl


class Extent(Struct, frozen=True):
    """A range of a file's bytes: the unit that is hashed, staged and checked."""

    start: int
    size: int
    digest: str  # SHA-256, in hexadecimal.


class Piece(Struct, frozen=True):
    """A run of whole records of one file, which can be read without the rest of that file."""

    file: str
    extents: tuple[Extent, ...]
    notes: str = ""  # What else the format needs to read it, such as a CSV file's columns.

    @property
    def size(self) -> int:
        return sum(extent.size for extent in self.extents)


@dataclass(frozen=True, slots=True)
class Batch[Rows]:
    rows: Rows
    locate: Callable[[int], str]  # Where a row is in its file, in words: "line 12".


def numbered(noun: str, first: int) -> Callable[[int], str]:
    """A `Batch.locate` for rows that are counted from `first`."""
    return lambda index: f"{noun} {first + index}"


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A record that cannot be read. It stops the job, unless the job skips bad records."""

    position: str
    cause: str  # Also names the option that would settle it.


class Format(ABC):
    """Results depend on the file's name, its bytes and the options, never on the machine."""

    @abstractmethod
    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        """Hash a seekable file and cut it into pieces of about `split_size` bytes.

        This runs in the proxy, so it must be quick and must not import Polars.
        """

    @abstractmethod
    def records(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[list[Any]] | BadRecord]:
        """Read a piece as Python objects, given one seekable file of checked bytes per extent."""

    @abstractmethod
    def frames(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[pl.DataFrame] | BadRecord]:
        """Read the same records as columns."""
