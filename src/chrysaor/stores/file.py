"""A blob in any store, as a seekable file."""

import io
import os
from collections.abc import Buffer
from typing import BinaryIO, override

from chrysaor.sizes import MB
from chrysaor.stores.base import Store


def open_blob(store: Store, name: str, size: int) -> BinaryIO:
    return io.BufferedReader(_RawBlob(store, name, size), buffer_size=4 * MB)


class _RawBlob(io.RawIOBase):
    def __init__(self, store: Store, name: str, size: int) -> None:
        self._store, self._name, self._size = store, name, size
        self._position = 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    @override
    def readinto(self, buffer: Buffer, /) -> int:
        view = memoryview(buffer)
        size = min(len(view), self._size - self._position)
        data = self._store.read(self._name, self._position, size) if size > 0 else b""
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
