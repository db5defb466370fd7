"""SequenceFiles and Avro files divide their records with a marker that each writer draws at random.

Here it becomes a digest of the file's content, so that honest replicas write the same bytes. As
with the random one, no record can be expected to contain it.
"""

import hashlib
import mmap
import re
import struct
from contextlib import suppress
from pathlib import Path

_SIZE = 16
_SEQUENCE_FILE, _AVRO = b"SEQ\x06", b"Obj\x01"
_CLASS_NAME = re.compile(rb"[\w.$\[;\x80-\xff]+")


def settle_marker(path: Path) -> None:
    if path.stat().st_size <= _SIZE:
        return
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        if not (marker := _marker_of(data)):
            return
        content, places, start = hashlib.sha256(), [], 0
        with memoryview(data) as view:
            while (found := data.find(marker, start)) >= 0:
                content.update(view[start:found])
                places.append(found)
                start = found + _SIZE
            content.update(view[start:])
        for place in places:
            data[place : place + _SIZE] = content.digest()[:_SIZE]


def _marker_of(data: mmap.mmap) -> bytes | None:
    magic = data.read(4)
    with suppress(ValueError, struct.error):  # It only begins like one.
        if magic == _AVRO:
            return _avro_marker(data)
        if magic == _SEQUENCE_FILE:
            return _sequence_file_marker(data)
    return None


def _avro_marker(data: mmap.mmap) -> bytes | None:
    """It ends the header and each block, and so the file."""
    names = set()
    while count := _avro_number(data):  # Its metadata, in blocks.
        if count < 0:
            _avro_number(data)  # The block's size.
        for _ in range(abs(count)):
            names.add(_avro_bytes(data))
            _avro_bytes(data)
    marker = data.read(_SIZE)
    return marker if b"avro.schema" in names and marker == data[-_SIZE:] else None


def _avro_bytes(data: mmap.mmap) -> bytes:
    if not 0 <= (size := _avro_number(data)) <= len(data) - data.tell():
        raise ValueError
    return data.read(size)


def _avro_number(data: mmap.mmap) -> int:
    """Seven bits to a byte, lowest first, and the lowest of all is the sign."""
    bits = 0
    for shift in range(0, 64, 7):
        byte = data.read_byte()
        bits |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (bits >> 1) ^ -(bits & 1)
    raise ValueError


def _sequence_file_marker(data: mmap.mmap) -> bytes | None:
    classes = [_text(data), _text(data)]
    is_compressed, is_in_blocks = struct.unpack("BB", data.read(2))
    classes += [_text(data)] if is_compressed else []
    if max(is_compressed, is_in_blocks) > 1 or not all(map(_CLASS_NAME.fullmatch, classes)):
        return None
    for _ in range(2 * struct.unpack(">I", data.read(4))[0]):  # Its metadata.
        _text(data)
    marker: bytes = struct.unpack(f"{_SIZE}s", data.read(_SIZE))[0]
    return marker


def _text(data: mmap.mmap) -> bytes:
    """Its length is one of Hadoop's variable-length integers."""
    first = data.read_byte()
    if first >= 0x90 or 0x80 <= first < 0x8C:
        raise ValueError
    return data.read(first if first < 0x80 else int.from_bytes(data.read(0x90 - first)))
