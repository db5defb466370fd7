"""Input as Hadoop's TextInputFormat reads it: lines of bytes, in no particular encoding."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NoReturn, override

from msgspec.structs import replace

from chrysaor.errors import InputError
from chrysaor.formats import raw
from chrysaor.formats.base import Format, Piece


class Lines(Format):
    def __init__(self, folder: Path = Path("/")) -> None:
        self._folder = folder  # Clouds learn of it only if a file's name is relative to it.

    @override
    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        if name.lower().endswith((".snappy", ".lz4")):
            raise InputError(f"{name}: Hadoop's Snappy and LZ4 files are not supported; unpack it")
        notes = "" if Path(name).is_absolute() else self._folder.as_uri()
        return (replace(piece, notes=notes) for piece in raw.cut_lines(name, file, split_size))

    def blocks(self, piece: Piece, extents: Sequence[BinaryIO]) -> Iterator[bytes]:
        start = piece.extents[0].start
        chunks = raw.chunks(piece.file, extents[0])
        head = next(chunks, b"").removeprefix(b"" if start else BOM_UTF8)
        return line_blocks(piece.file, chain([head], chunks), start)

    @override
    def records(self, piece: Piece, extents: Sequence[BinaryIO]) -> NoReturn:
        raise TypeError("Streaming's input is piped to a program, not parsed")

    frames = records


def full_name(piece: Piece) -> str:
    """Hadoop tells a mapper its file's absolute path."""
    return os.path.normpath(Path.from_uri(piece.notes) / piece.file if piece.notes else piece.file)


def line_blocks(name: str, chunks: Iterable[bytes], start: int = 0) -> Iterator[bytes]:
    """Blocks of whole lines. Hadoop ends a line at LF, CR or CRLF, and hands it on with LF."""
    for block in raw.whole_lines(name, chunks, start):
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield block if block.endswith(b"\n") else block + b"\n"
