"""Plain text: a record per line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from chrysaor.formats import lines, raw
from chrysaor.formats.base import BadRecord, Batch, Format, Piece
from chrysaor.formats.lines import Block, Encoded

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class Text(Encoded, Format):
    """A `str` per line, without its ending. Frames have one column, `line`."""

    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        return lines.cut(name, file, split_size, self.encoding)

    def records(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[list[Any]] | BadRecord]:
        for block in self.blocks(piece, extents, raw.CHUNK_SIZE):
            yield from block.parse(_strings, Block.decoding_fault)

    def frames(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[pl.DataFrame] | BadRecord]:
        for block in self.blocks(piece, extents, lines.FRAME_SIZE):
            yield from block.parse(_frame, Block.decoding_fault)


def _strings(block: Block) -> Batch[list[str]]:
    return Batch(block.lines(), block.locate)


def _frame(block: Block) -> Batch[pl.DataFrame]:
    import polars as pl

    data = block.as_utf8()
    try:
        # Without the extra line, Polars would take text that starts with "x^" for zlib data.
        return Batch(pl.read_lines(b"\n" + data).slice(1), block.locate)
    except pl.exceptions.ComputeError:
        data.decode()  # Raises the error that `Block.parse` expects, if the text is at fault.
        raise
