"""Locks on files. They end with their process, and so tell the living from the dead."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

ALONE = fcntl.LOCK_EX | fcntl.LOCK_NB  # BlockingIOError if anybody else has the file.
SHARED = fcntl.LOCK_SH  # Waits for whoever has it alone.


def lock(path: Path, how: int = ALONE) -> BinaryIO:
    """Open the file, made if need be, and lock it until it is closed."""
    while True:
        file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)
        try:
            fcntl.flock(file, how)
        except OSError:
            file.close()
            raise
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()  # Its last owner removed it in the meantime.
