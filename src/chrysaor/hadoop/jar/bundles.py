"""A task may write any number of files. They travel as their contents, and a listing."""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from chrysaor.errors import JobError
from chrysaor.sizes import MB
from chrysaor.task.spec import Listed


def list_files(folder: Path, names: Iterable[str]) -> list[Listed]:
    listing = []
    for name in sorted(names):
        with (folder / name).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            listing.append(Listed(name, file.tell(), digest))
    return listing


def pack(folder: Path, listing: Sequence[Listed], target: BinaryIO) -> None:
    for each in listing:
        with (folder / each.name).open("rb") as file:
            shutil.copyfileobj(file, target, MB)


def unpack(source: BinaryIO, listing: Sequence[Listed], folder: Path) -> None:
    for each in listing:
        with new_file(folder, each.name).open("wb") as file:
            copy(source, each.size, file)


def new_file(folder: Path, name: str) -> Path:
    """The name is a cloud's word, which without replication nobody has checked."""
    if "\0" in name or {"", ".", ".."} & set(name.split("/")):
        raise JobError(f"a task wrote {name!r}, which is no name for a file of the output")
    path = folder / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except FileExistsError, NotADirectoryError:
        raise JobError(f"{name} was written twice; each task needs file names of its own") from None
    return path


def copy(source: BinaryIO, size: int, target: BinaryIO) -> None:
    while size and (data := source.read(min(size, MB))):
        size -= target.write(data)
