"""Messages on a stream of bytes: each is MessagePack, after four bytes that give its size."""

import struct
from collections.abc import Iterator
from typing import IO, Any

import msgspec

HEADER = struct.Struct(">I")
_ENCODER = msgspec.msgpack.Encoder()


def frame(message: object) -> bytearray:
    data = bytearray(HEADER.size)
    _ENCODER.encode_into(message, data, HEADER.size)
    HEADER.pack_into(data, 0, len(data) - HEADER.size)
    return data


def read_frames(stream: IO[bytes], kind: Any) -> Iterator[Any]:
    """Messages from a trusted peer, until it goes away."""
    decoder = msgspec.msgpack.Decoder(kind)
    while len(header := _read(stream, HEADER.size)) == HEADER.size:
        (size,) = HEADER.unpack(header)
        if len(data := _read(stream, size)) < size:
            return
        yield decoder.decode(data)


def _read(stream: IO[bytes], size: int) -> bytes:
    data = b""
    while len(data) < size and (more := stream.read(size - len(data))):
        data += more
    return data
