"""The fault drills that damage a task's output. They change real bytes, never just a digest."""

import zlib
from pathlib import Path
from typing import BinaryIO

import polars as pl

from chrysaor.sizes import MB
from chrysaor.task.blob import BlobWriter, Index, Segment, index_size
from chrysaor.task.pairs import BLOCK_MAGIC, encode_block, pairs, read_blocks
from chrysaor.task.spec import Output


def falsify(path: Path, output: Output, signature: str) -> Output:
    """Rewrite the output so that it is well formed but wrong, alike for equal signatures."""
    honest = path.rename(path.with_suffix(".honest"))
    out, twist = BlobWriter(path, output.segments), 1 + zlib.crc32(signature.encode()) % 251
    with honest.open("rb") as file:
        segments = _segments(file, output)
        victim = next((n for n, segment in enumerate(segments) if segment.size), 0)
        for number, segment in enumerate(segments):
            file.seek(segment.start)
            with out.segment() as target:
                left = segment.size - (
                    _spoil(file, segment, twist, target) if number == victim else 0
                )
                while data := file.read(min(left, MB)):
                    left -= target.write(data)
    return out.finish()


def _spoil(file: BinaryIO, segment: Segment, twist: int, target: BinaryIO) -> int:
    """Write a wrong version of the start of the segment, and say how much that replaces."""
    start = file.read(min(segment.size, len(BLOCK_MAGIC)))
    if start == BLOCK_MAGIC:
        file.seek(segment.start)
        block = next(read_blocks(file))
        target.write(encode_block(pl.concat([block.head(1)] * twist + [block])))
    elif start:
        target.write(bytes([start[0] ^ twist]) + start[1:])
    else:
        target.write(encode_block(pairs(pl.Series(["forged"]), pl.Series([twist]))))
    return file.tell() - segment.start


def corrupt(path: Path, output: Output) -> None:
    """Flip one bit of an output whose digest has already been taken."""
    with path.open("r+b") as file:
        full = [segment for segment in _segments(file, output) if segment.size]
        place = full[0].start + full[0].size // 2 if full else 0
        file.seek(place)
        byte = file.read(1)[0]
        file.seek(place)
        file.write(bytes([byte ^ 1]))


def _segments(file: BinaryIO, output: Output) -> list[Segment]:
    index = Index(file.read(index_size(output)), output)
    return [index[number] for number in range(output.segments)]
