"""Temporary folders that can be swept away once their process has died, and no sooner."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from chrysaor.home import private_folder
from chrysaor.locks import SHARED, lock

_PREFIX, _LOCK = "chrysaor-scratch-", ".lock"


class Scratch:
    def __init__(self, parent: str | Path | None) -> None:
        """Without a parent, it is in the system's temporary folder."""
        while True:
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_folder(parent))).resolve()
            with suppress(FileNotFoundError):  # A sweep came before the lock did.
                self._lock = lock(self.path / _LOCK, SHARED)
                return

    def close(self) -> None:
        with self._lock:
            shutil.rmtree(self.path, ignore_errors=True)


def sweep_scratch(parent: str | Path | None) -> int:
    """Remove this user's abandoned folders, and count them."""
    removed = 0
    for path in _folder(parent).glob(f"{_PREFIX}*"):
        with suppress(BlockingIOError, FileNotFoundError, NotADirectoryError):
            if path.lstat().st_uid == os.getuid() and not path.is_symlink():
                with lock(path / _LOCK):
                    # Out of the way first, since its maker may be just about to lock it.
                    shutil.rmtree(path.rename(f"{path}-swept"), ignore_errors=True)
                removed += 1
    return removed


def _folder(parent: str | Path | None) -> Path:
    return private_folder(Path(parent).expanduser()) if parent else Path(tempfile.gettempdir())
