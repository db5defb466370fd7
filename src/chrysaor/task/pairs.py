"""Pairs in bulk: frames with a `key` and a `value` column, cut to size and stored as blocks.

Every cut is placed by the weight of the pairs, never by free memory, so that each cloud cuts in
the same places.
"""

import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import BinaryIO

import polars as pl

from chrysaor.sizes import MB
from chrysaor.task.columns import common_dtype, to_objects, weight_of, widen

type Pairs = pl.DataFrame
type Dtypes = tuple[pl.DataType, pl.DataType]

RUN_WEIGHT = 64 * MB  # How much is partitioned or sorted at once.
BLOCK_WEIGHT = 2 * MB  # How much is merged, or turned into Python objects, at once.
_WORKING_WEIGHT = 40  # What a pair takes besides, in ranks and hash tables, while in a run.

BLOCK_MAGIC = b"\x89chrysao"
_BLOCK_HEADER = struct.Struct(">8sQ")


def pairs(keys: pl.Series, values: pl.Series) -> Pairs:
    return pl.DataFrame({"key": keys, "value": values})


def as_tuples(frame: Pairs) -> Iterator[tuple[object, object]]:
    return zip(to_objects(frame["key"]), to_objects(frame["value"]), strict=True)


def dtypes_of(frame: Pairs) -> Dtypes:
    return frame["key"].dtype, frame["value"].dtype


def common_dtypes(all_dtypes: Iterable[Dtypes]) -> Dtypes:
    keys, values = zip(*all_dtypes, strict=True)
    return reduce(common_dtype, keys), reduce(common_dtype, values)


def conform(frame: Pairs, dtypes: Dtypes) -> Pairs:
    if dtypes_of(frame) == dtypes:
        return frame
    return pairs(widen(frame["key"], dtypes[0]), widen(frame["value"], dtypes[1]))


def concat(frames: Sequence[Pairs]) -> Pairs:
    dtypes = common_dtypes(map(dtypes_of, frames))
    return pl.concat([conform(frame, dtypes) for frame in frames])


def weigh(frame: Pairs) -> int:
    return weight_of(frame["key"]) + weight_of(frame["value"])


def runs(frames: Iterable[Pairs], weight: int | None = None) -> Iterator[Pairs]:
    """Join neighbouring frames until each weighs `weight`, or else is as much as can be sorted."""
    return _joined(frames, weight, 0) if weight else _joined(frames, RUN_WEIGHT, _WORKING_WEIGHT)


def runs_to_group(frames: Iterable[Pairs]) -> Iterator[Pairs]:
    """Lighter than runs to sort, since grouping holds several copies of each distinct key."""
    return _joined(frames, RUN_WEIGHT * 5 // 8, _WORKING_WEIGHT)


def _joined(frames: Iterable[Pairs], weight: int, extra_per_pair: int) -> Iterator[Pairs]:
    held: list[Pairs] = []
    held_weight = 0
    for frame in frames:
        if len(frame):
            held.append(frame)
            held_weight += weigh(frame) + extra_per_pair * len(frame)
        if held_weight >= weight:
            run, held, held_weight = concat(held), [], 0
            yield run
            del run  # Or it would stay in memory while the next one is gathered.
    if held:
        yield concat(held)


def blocks(frame: Pairs) -> Iterator[Pairs]:
    """Cut a frame into slices of about a block's weight."""
    count = weigh(frame) // BLOCK_WEIGHT
    if count < 2 or len(frame) < 2:
        yield frame
    else:
        for part in frame.iter_slices(-(-len(frame) // count)):
            yield from blocks(part)  # The heavy pairs may all be in one slice.


def encode_block(frame: Pairs) -> bytes:
    """A header and an Arrow stream, in the old layout: string views would show their history."""
    buffer = io.BytesIO()
    buffer.seek(_BLOCK_HEADER.size)
    frame.rechunk().write_ipc_stream(buffer, compat_level=pl.CompatLevel.oldest())
    size = buffer.tell() - _BLOCK_HEADER.size
    buffer.seek(0)
    buffer.write(_BLOCK_HEADER.pack(BLOCK_MAGIC, size))
    return buffer.getvalue()


def read_blocks(file: BinaryIO) -> Iterator[Pairs]:
    while header := file.read(_BLOCK_HEADER.size):
        _, size = _BLOCK_HEADER.unpack(header)
        yield pl.read_ipc_stream(file.read(size))
