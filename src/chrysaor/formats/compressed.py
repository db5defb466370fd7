"""Decompression in bounded memory, chosen by a file's suffix."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from chrysaor.errors import InputError

_BY_SUFFIX = {
    "gz": "gzip",
    "bgz": "gzip",
    "bz2": "bz2",
    "xz": "xz",
    "zst": "zstd",
    "zstd": "zstd",
    "deflate": "zlib",
}
_STEP = 64 * 2**10


def compression_of(name: str) -> str | None:
    _, dot, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def decompress(name: str, file: BinaryIO) -> Iterator[bytes]:
    """The content of all members of a compressed file, in chunks of no fixed size."""
    compression = compression_of(name)
    damage: tuple[type[Exception], ...]
    if compression == "gzip":
        import gzip
        import zlib

        content: Iterator[bytes] = iter(partial(gzip.GzipFile("", "rb", 0, file).read, _STEP), b"")
        damage = (gzip.BadGzipFile, zlib.error)
    elif compression == "zlib":
        import zlib

        content, damage = _zlib_members(file), (zlib.error,)
    elif compression == "bz2":
        from bz2 import BZ2Decompressor

        content, damage = _members(file, BZ2Decompressor), (OSError,)
    elif compression == "xz":
        from lzma import LZMADecompressor, LZMAError

        content, damage = _members(file, LZMADecompressor), (LZMAError,)
    else:
        from compression.zstd import ZstdDecompressor, ZstdError

        content, damage = _members(file, ZstdDecompressor), (ZstdError,)
    try:
        yield from content
    except (EOFError, *damage) as error:
        if getattr(error, "errno", None):  # The machine's fault, not the file's.
            raise
        raise InputError(
            f"{name}: the file is cut short or damaged, or is not {compression} as its name says"
        ) from error


def _members(file: BinaryIO, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    # `bz2.open` and `lzma.open` take a damaged later member for padding, and silently stop.
    data = b""
    while data := data or file.read(_STEP):
        if not (data := data.lstrip(b"\0")):
            continue
        decompressor = new_decompressor()
        yield decompressor.decompress(data, _STEP)
        while not decompressor.eof:
            data = b""
            if decompressor.needs_input and not (data := file.read(_STEP)):
                raise EOFError
            yield decompressor.decompress(data, _STEP)
        data = decompressor.unused_data


def _zlib_members(file: BinaryIO) -> Iterator[bytes]:
    """What Hadoop's default codec writes."""
    import zlib

    data = b""
    while data := data or file.read(_STEP):
        decompressor = zlib.decompressobj()
        while not decompressor.eof:
            data = data or file.read(_STEP)
            if not (content := decompressor.decompress(data, _STEP)) and not data:
                raise EOFError
            yield content
            data = decompressor.unconsumed_tail
        data = decompressor.unused_data
