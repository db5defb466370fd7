"""Text files as blocks of whole lines that know their encoding and their place in the file."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import BinaryIO

from chrysaor.errors import InputError, UsageError
from chrysaor.formats import raw
from chrysaor.formats.base import BadRecord, Piece

FRAME_SIZE = 2 * 2**20

# UTF-32 comes first, as its mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"\x1f\x8b": "gzip data; its name must end in .gz",
    b"\xfd7zXZ\0": "xz data; its name must end in .xz",
    b"\x28\xb5\x2f\xfd": "zstd data; its name must end in .zst",
    b"PAR1\x15": 'Parquet; use format="parquet"',
    b"PK\3\4": "a ZIP archive or a spreadsheet; unpack it, or save it as CSV",
}

# Undecodable input stays undecodable when it is turned into UTF-8, and so spoils only its line.
codecs.register_error("chrysaor.spoil", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class Block:
    """Whole lines, with their endings."""

    data: bytes
    encoding: str  # The file's. Unless that `is_splittable`, `data` has been turned into UTF-8.
    offset: int
    first_line: int | None  # Only known when the piece starts the file.

    @property
    def codec(self) -> str:
        return self.encoding if is_splittable(self.encoding) else "utf-8"

    def with_line_feeds(self) -> bytes:
        """The data with every line ending turned into a line feed."""
        if b"\r" not in self.data:
            return self.data
        shortened = self.data.replace(b"\r", b"")
        if len(self.data) - len(shortened) == self.data.count(b"\r\n"):
            return shortened
        return self.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def lines(self) -> list[str]:
        lines = self.with_line_feeds().decode(self.codec).split("\n")
        if not lines[-1]:
            lines.pop()
        return lines

    def as_utf8(self) -> bytes:
        """Like `with_line_feeds`, and in UTF-8 unless the file breaks its own encoding."""
        data = self.with_line_feeds()
        return data if self.codec == "utf-8" else data.decode(self.codec).encode()

    def locate(self, line: int) -> str:
        if self.first_line is None:
            return f"the line at byte {self.offset + self.starts[line]}"
        return f"line {self.first_line + line}"

    @cached_property
    def starts(self) -> list[int]:
        """Where each line starts in `data`, and where the last one ends."""
        return list(accumulate(map(len, self.data.splitlines(keepends=True)), initial=0))

    def part(self, first: int, end: int) -> Block:
        start = self.starts[first]
        line = self.first_line and self.first_line + first
        return Block(self.data[start : self.starts[end]], self.encoding, self.offset + start, line)

    def tail(self, first: int) -> Block:
        count = len(self.starts) - 1
        return self.part(min(first, count), count)

    def decoding_fault(self) -> str | None:
        try:
            self.data.decode(self.codec)
        except UnicodeDecodeError as error:
            what = "the text"
            if is_splittable(self.encoding):
                what = f"0x{self.data[error.start]:02x} at byte {self.offset + error.start}"
            example = "utf-8" if self.encoding == "cp1252" else "cp1252"
            return (
                f"{what} is not {self.encoding}; "
                f"name the file's encoding, such as --encoding {example}"
            )
        return None

    def parse[Parsed](
        self, parser: Callable[[Block], Parsed], fault: Callable[[Block], str | None]
    ) -> Iterator[Parsed | BadRecord]:
        """Parse all lines at once or, after a `ValueError`, the runs between those at fault."""
        try:
            parsed = parser(self)
        except ValueError:
            yield from self._parse_around_faults(parser, fault)
        else:
            yield parsed

    def _parse_around_faults[Parsed](
        self, parser: Callable[[Block], Parsed], fault: Callable[[Block], str | None]
    ) -> Iterator[Parsed | BadRecord]:
        first, count = 0, len(self.starts) - 1
        for line in range(count):
            if cause := fault(self.part(line, line + 1)):
                if first < line:
                    yield parser(self.part(first, line))
                yield BadRecord(self.locate(line), cause)
                first = line + 1
        if first < count:
            yield parser(self.part(first, count))


def canonical_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding, "replace")  # Refuses codecs such as "hex", unlike `codecs.lookup`.
    except LookupError, ValueError:
        raise UsageError(
            f"unknown encoding {encoding!r}; common ones are utf-8, utf-16, cp1252 and latin-1"
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


@cache
def is_splittable(encoding: str) -> bool:
    """Whether a byte below 128 is always that ASCII character, so any line can be decoded alone."""
    if encoding == "utf-8":
        return True
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return all(decoder.decode(bytes([byte])) == chr(byte) for byte in range(128)) and all(
        decoder.decode(bytes([byte])) >= "\x80" for byte in range(128, 256)
    )


def cut(name: str, file: BinaryIO, split_size: int, encoding: str) -> Iterator[Piece]:
    check_start(name, file, encoding)
    if is_splittable(encoding):
        yield from raw.cut_lines(name, file, split_size)
    else:
        yield raw.whole_file(name, file)


def check_start(name: str, file: BinaryIO, encoding: str) -> None:
    """Refuse a file that declares itself as something else: parts might decode, into nonsense."""
    head = next(raw.chunks(name, file, 6), b"")
    for signature, advice in _NOT_TEXT.items():
        if head.startswith(signature):
            raise InputError(f"{name}, byte 0: this is not text but {advice}")
    declared = next((it for mark, it in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)
    if declared and not encoding.startswith(declared):
        raise InputError(
            f"{name}, byte 0: the byte order mark says {declared}, not {encoding}; "
            f"use --encoding {declared}"
        )
    if head and not declared and encoding in ("utf-16", "utf-32"):
        raise InputError(
            f"{name}, byte 0: there is no byte order mark, which {encoding} needs; "
            f"use --encoding {encoding}-le or {encoding}-be if the file is {encoding}"
        )


def blocks(
    name: str, file: BinaryIO, encoding: str, size: int, offset: int = 0, line: int | None = 1
) -> Iterator[Block]:
    """Read an extent that starts at this offset and line, leaving out a byte order mark."""
    chunks = raw.chunks(name, file, size)
    if not is_splittable(encoding):
        texts = codecs.iterdecode(chunks, encoding, "chrysaor.spoil")
        chunks = (text.encode("utf-8", "surrogatepass") for text in texts)
    previous = b""
    for data in raw.whole_lines(name, chunks, offset):
        if line:
            line += _count_line_ends(previous)
        if offset == 0 and data.startswith(codecs.BOM_UTF8):
            data, offset = data.removeprefix(codecs.BOM_UTF8), len(codecs.BOM_UTF8)
        if data:
            yield Block(data, encoding, offset, line)
        offset += len(data)
        previous = data


def _count_line_ends(data: bytes) -> int:
    count = len(data) - len(data.replace(b"\n", b""))  # Four times as fast as `bytes.count`.
    if b"\r" in data:
        count += len(data) - len(data.replace(b"\r", b"")) - data.count(b"\r\n")
    return count


@dataclass(frozen=True, kw_only=True)
class Encoded:
    """The option that every format of text has."""

    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoding", canonical_encoding(self.encoding))

    def blocks(self, piece: Piece, extents: Sequence[BinaryIO], size: int) -> Iterator[Block]:
        # Counting lines while cutting would cost half as much again as hashing, so later pieces
        # give their positions in bytes.
        start = piece.extents[0].start
        return blocks(piece.file, extents[0], self.encoding, size, start, None if start else 1)
