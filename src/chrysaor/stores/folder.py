"""A store in a folder, local or shared."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from chrysaor.home import private_folder, sync
from chrysaor.stores.base import Entry


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, name: str, start: int, size: int) -> bytes:
        with (self._root / name).open("rb") as file:
            file.seek(start)
            return file.read(size)

    def put(self, name: str, file: Path, *, durable: bool = False) -> None:
        target = self._root / name
        # A move from another file system is a copy, which readers must not see half done.
        draft = private_folder(target.parent, durable=durable) / f".{os.urandom(8).hex()}"
        try:
            file.chmod(0o600)
            file.move(draft)
            if durable:
                sync(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        if durable:
            sync(target.parent)

    def list(self, folder: str) -> dict[str, Entry]:
        top, entries = self._root / folder, {}
        for parent, _, names in top.walk(on_error=_unless_missing, follow_symlinks=True):
            for name in names:
                with suppress(FileNotFoundError):
                    status = (parent / name).stat()
                    relative = (parent / name).relative_to(top).as_posix()
                    entries[relative] = Entry(status.st_size, status.st_mtime)
        return entries

    def remove(self, name: str) -> None:
        target = self._root / name
        if target.is_dir():
            shutil.rmtree(target, onexc=lambda _, __, error: _unless_missing(error))
        else:
            target.unlink(missing_ok=True)


def _unless_missing(error: BaseException) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
