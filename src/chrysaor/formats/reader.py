"""Formats of the user's own, such as FASTQ."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from chrysaor.errors import InputError
from chrysaor.formats import lines, raw
from chrysaor.formats.base import BadRecord, Batch, Format, Piece, numbered
from chrysaor.formats.lines import Encoded

if TYPE_CHECKING:
    import polars as pl

_MAX_BATCH_RECORDS = 50_000


@dataclass(frozen=True)
class Reader(Encoded, Format):
    """The records that `function` yields, given a whole file as a decompressed stream."""

    function: Callable[[Any], Iterable[Any]]
    _: KW_ONLY
    binary: bool = False  # Whether the stream gives bytes, untouched, instead of text.

    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        if not self.binary:
            lines.check_start(name, file, self.encoding)
        yield raw.whole_file(name, file)

    def records(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[list[Any]] | BadRecord]:
        return self._read(piece, extents, raw.CHUNK_SIZE)

    def frames(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[pl.DataFrame] | BadRecord]:
        from chrysaor.formats.columns import as_frames

        return as_frames(self._read(piece, extents, lines.FRAME_SIZE))

    def _read(
        self, piece: Piece, extents: Sequence[BinaryIO], size: int
    ) -> Iterator[Batch[list[Any]] | BadRecord]:
        chunks_read = 0

        def counted_chunks() -> Iterator[bytes]:
            nonlocal chunks_read
            for chunk in self._chunks(piece, extents, size):
                chunks_read += 1
                yield chunk

        stream = raw.as_stream(counted_chunks())
        source = stream if self.binary else io.TextIOWrapper(stream, "utf-8")
        batch: list[Any] = []
        first, chunks_batched = 1, 1
        try:
            for record in self.function(source):
                batch.append(record)
                # The input consumed stands in for the records' size, which is unknown.
                if chunks_read > chunks_batched or len(batch) == _MAX_BATCH_RECORDS:
                    yield Batch(batch, numbered("record", first))
                    batch, first, chunks_batched = [], first + len(batch), chunks_read
        except Exception:
            if batch:  # An error in an earlier record comes first.
                yield Batch(batch, numbered("record", first))
            raise
        if batch:
            yield Batch(batch, numbered("record", first))

    def _chunks(self, piece: Piece, extents: Sequence[BinaryIO], size: int) -> Iterator[bytes]:
        if self.binary:
            yield from raw.chunks(piece.file, extents[0], size)
            return
        for block in self.blocks(piece, extents, size):
            for item in block.parse(_checked_utf8, lines.Block.decoding_fault):
                if isinstance(item, BadRecord):  # Only the function knows what record it spoils.
                    raise InputError(f"{piece.file}, {item.position}: {item.cause}")
                yield item


def _checked_utf8(block: lines.Block) -> bytes:
    return block.data.decode(block.codec).encode()
