"""Parquet, split by row groups. Each piece also carries the file's footer."""

import io
import os
from collections.abc import Buffer, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec

from chrysaor.errors import InputError, UsageError
from chrysaor.formats import lines, raw
from chrysaor.formats.base import Batch, Extent, Format, Piece, numbered

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa
    import pyarrow.parquet as pq


@dataclass(frozen=True, kw_only=True)
class Parquet(Format):
    """A `dict` per row, with the file's own types. Frames have the file's columns."""

    columns: Sequence[str] | None = None  # Read only these.

    def __post_init__(self) -> None:
        if self.columns is not None:
            names = tuple(self.columns)
            if isinstance(self.columns, str) or not names or len(set(names)) < len(names):
                raise UsageError("Parquet(columns=...) must be a list of different names")
            object.__setattr__(self, "columns", names)

    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        size = file.seek(0, os.SEEK_END)
        if not size:
            yield raw.whole_file(name, file)
            return
        with _refusing_damage(name):
            parquet = _open(file)
            self._check_columns(name, parquet.schema_arrow.names)
            _check_column_chunks(parquet.metadata, size)
            groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
            spans = [_span(group) for group in groups]
        file.seek(size - 8)
        footer = raw.hash_extent(file, size - 8 - int.from_bytes(file.read(4), "little"), size)
        in_order = all(
            one[1] <= next_one[0] for one, next_one in pairwise([*spans, (footer.start, size)])
        )
        first = start = rows_before = 0

        def piece(end_group: int, end: int) -> Piece:
            notes = msgspec.json.encode((first, end_group, rows_before)).decode()
            return Piece(name, (raw.hash_extent(file, start, end), footer), notes)

        for index, (offset, _) in enumerate(spans):
            if in_order and index and offset - start >= split_size:
                yield piece(index, offset)
                rows_before += sum(group.num_rows for group in groups[first:index])
                first, start = index, offset
        yield piece(len(groups), footer.start)

    def records(self, piece: Piece, extents: Sequence[BinaryIO]) -> Iterator[Batch[list[Any]]]:
        from chrysaor.formats.arrow import as_records

        for batch in self._batches(piece, extents, raw.CHUNK_SIZE):
            yield Batch(as_records(piece.file, batch.rows), batch.locate)

    def frames(self, piece: Piece, extents: Sequence[BinaryIO]) -> Iterator[Batch[pl.DataFrame]]:
        from chrysaor.formats.arrow import as_frame

        for batch in self._batches(piece, extents, lines.FRAME_SIZE):
            yield Batch(as_frame(piece.file, batch.rows), batch.locate)

    def _batches(
        self, piece: Piece, extents: Sequence[BinaryIO], size: int
    ) -> Iterator[Batch[pa.RecordBatch]]:
        if not piece.size:
            return
        first, end, rows_before = msgspec.json.decode(piece.notes, type=tuple[int, int, int])
        with _refusing_damage(piece.file):
            footer = piece.extents[-1]
            parts = list(zip(piece.extents, extents, strict=True))
            file = _SparseFile(footer.start + footer.size, parts)
            parquet = _open(file)
            for index in range(first, end):
                group = parquet.metadata.row_group(index)
                # A dictionary can make a row far smaller on disk than it is in memory.
                row_size = max(group.total_byte_size // max(group.num_rows, 1), 64)
                rows = max(size // row_size, 1)
                exact = self._without_loss(piece.file, file, parquet, index)
                for batch in exact.iter_batches(rows, [index], self.columns, use_threads=False):
                    batch.validate(full=True)
                    chosen = batch.select(self.columns) if self.columns else batch
                    yield Batch(chosen, numbered("row", rows_before + 1))
                    rows_before += batch.num_rows

    def _without_loss(
        self, name: str, file: _SparseFile, parquet: pq.ParquetFile, group: int
    ) -> pq.ParquetFile:
        """The reader that gets a row group's INT96 times right, as Spark and Hive write them.

        In microseconds PyArrow drops digits, and in nanoseconds it wraps years past 2262 around.
        """
        import pyarrow.compute as pc

        paths = [
            column.path
            for column in parquet.schema
            if column.physical_type == "INT96"
            and (not self.columns or {column.path, column.path.split(".")[0]} & {*self.columns})
        ]
        if not paths:
            return parquet
        in_nanoseconds = _open(file, "ns", parquet.metadata)
        has_nanoseconds = wraps = False
        for coarse, fine in zip(
            _times(parquet, group, paths), _times(in_nanoseconds, group, paths), strict=True
        ):
            has_nanoseconds |= not pc.multiply(coarse, 1000).equals(fine)
            wraps |= (pc.max(pc.abs(coarse)).as_py() or 0) >= 2**63 // 1000
        if has_nanoseconds and wraps:
            raise InputError(
                f"{name}: times have both nanoseconds and years outside 1678 to 2261; "
                "leave them out with Parquet(columns=[...])"
            )
        return in_nanoseconds if has_nanoseconds else parquet

    def _check_columns(self, name: str, present: list[str]) -> None:
        for column in self.columns or present:
            if (count := present.count(column)) != 1:
                raise InputError(
                    f"{name}: {count or 'no'} columns are named {column!a}; "
                    "choose others with Parquet(columns=[...])"
                )


class _SparseFile(io.RawIOBase):
    """A piece's extents at their places in the file. PyArrow reads ahead, so the rest is zeros."""

    def __init__(self, size: int, parts: list[tuple[Extent, BinaryIO]]) -> None:
        self._size = size
        self._parts = parts
        self._position = 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)[: max(self._size - self._position, 0)]
        view[:] = bytes(len(view))
        for extent, file in self._parts:
            start = max(extent.start, self._position)
            end = min(extent.start + extent.size, self._position + len(view))
            if start < end:
                file.seek(start - extent.start)
                view[start - self._position : end - self._position] = file.read(end - start)
        self._position += len(view)
        return len(view)


def _open(
    file: BinaryIO | _SparseFile, int96_unit: str = "us", metadata: pq.FileMetaData | None = None
) -> pq.ParquetFile:
    import pyarrow.parquet as pq

    return pq.ParquetFile(
        file,
        metadata=metadata,
        coerce_int96_timestamp_unit=int96_unit,
        buffer_size=raw.CHUNK_SIZE,
        pre_buffer=False,
        page_checksum_verification=True,
    )


class _FooterIsSound(Exception):
    pass


class _NoPages(_SparseFile):
    def readinto(self, buffer: Buffer) -> int:
        raise _FooterIsSound


def _check_column_chunks(metadata: pq.FileMetaData, size: int) -> None:
    """Let a reader plan its reads, and stop it at the first.

    Damage that raises an exception here would abort the process in `RowGroupMetaData.column`.
    """
    import pyarrow.parquet as pq

    reader = pq.ParquetFile(_NoPages(size, []), metadata=metadata, pre_buffer=True)
    with suppress(_FooterIsSound):
        next(reader.iter_batches(use_threads=False), None)


def _span(group: pq.RowGroupMetaData) -> tuple[int, int]:
    """Where a row group's pages start and end."""
    columns = [group.column(index) for index in range(group.num_columns)]
    starts = [column.dictionary_page_offset or column.data_page_offset for column in columns]
    ends = [start + it.total_compressed_size for start, it in zip(starts, columns, strict=True)]
    return min(starts, default=0), max(ends, default=0)


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise  # The machine's fault, not the file's.
        raise InputError(
            f"{name}: the file is cut short, damaged or encrypted, or is not Parquet"
        ) from error


def _times(parquet: pq.ParquetFile, group: int, paths: list[str]) -> Iterator[pa.Array]:
    """The timestamps in some columns, however deeply nested, as integers."""
    import pyarrow as pa

    for batch in parquet.iter_batches(row_groups=[group], columns=paths, use_threads=False):
        arrays = batch.columns
        while arrays:
            array = arrays.pop()
            if pa.types.is_timestamp(array.type):
                yield array.cast(pa.int64())
            elif pa.types.is_struct(array.type):
                arrays += array.flatten()
            elif hasattr(array, "values"):
                arrays.append(array.values)
