"""Where Chrysaor keeps its own files on this machine."""

__lazy_modules__ = ["ctypes"]

import ctypes
import os
from pathlib import Path

from chrysaor.errors import naming


def make_folder(folder: Path, mode: int, *, durable: bool) -> Path:
    """Make the folder and any missing parent. A durable one survives a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent, mode, durable=durable)
        folder.mkdir(mode, exist_ok=True)
        if durable:
            sync(folder.parent)
    return folder


def private_folder(folder: Path, *, durable: bool = False) -> Path:
    """One that only its owner can enter."""
    return make_folder(folder, 0o700, durable=durable)


def home(*names: str) -> Path:
    """A folder under `$CHRYSAOR_HOME`, which is `~/.local/state/chrysaor` by default."""
    state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    root = Path(os.environ.get("CHRYSAOR_HOME") or f"{state}/chrysaor")
    return private_folder(root.expanduser().absolute().joinpath(*names), durable=True)


def sync(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: Path, data: bytes, *, replace: bool = True) -> None:
    """Write a private file that appears whole or not at all."""
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        with naming(path):
            draft.touch(mode=0o600)
            draft.write_bytes(data)
            sync(draft)
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step, if the system can. Linux can, except on network file systems."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    here, swap = -100, 2  # AT_FDCWD and RENAME_EXCHANGE
    return bool(renameat2) and not renameat2(here, bytes(first), here, bytes(second), swap)  # type: ignore[misc]
