"""Compressed parts whose bytes are the same in every cloud.

A machine's own zlib may be one of several that compress differently, so this uses PyArrow's.
"""

import bz2
import os
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from chrysaor.hadoop.streaming.settings import Codec

_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"  # No time, and no operating system.
_GZIP_TRAILER_SIZE = 8
_ZLIB_HEADER = b"\x78\xda"


def compress(blocks: Iterable[bytes], codec: Codec, out: BinaryIO, scratch: Path) -> None:
    if codec == "bz2":
        with bz2.open(out, "wb") as stream:
            stream.writelines(blocks)
        return

    import pyarrow as pa

    path, checksum = scratch / "compressed", zlib.adler32(b"")
    with pa.CompressedOutputStream(str(path), "zstd" if codec == "zst" else "gzip") as stream:
        for block in blocks:
            stream.write(block)
            checksum = zlib.adler32(block, checksum)
    with path.open("r+b") as file:
        if codec == "deflate":  # The same stream as gzip's, in another wrapping.
            file.seek(-_GZIP_TRAILER_SIZE, os.SEEK_END)
            file.write(checksum.to_bytes(4))
            file.truncate()
        if codec != "zst":
            file.seek(len(_GZIP_HEADER))
            out.write(_GZIP_HEADER if codec == "gz" else _ZLIB_HEADER)
        shutil.copyfileobj(file, out)
