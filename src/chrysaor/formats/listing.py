"""Which files a job reads, in which order, and which of them share a task."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import Path

from chrysaor.errors import InputError
from chrysaor.formats.base import Piece

MAX_PIECES_PER_TASK = 1000

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = ("_", ".")

# The parts of a pattern that the rest of a path must match, in each way that it has matched so
# far. With no part left, the path so far is named, and so is all that is visible below it.
type _Wanted = set[tuple[str, ...]]


def list_files(patterns: Sequence[str]) -> list[str]:
    """The local files that the patterns name, pattern by pattern, each one's in order of name.

    A file that is reached twice is refused: neither counting it twice nor once is safe to assume.
    """
    found: dict[Path, str] = {}
    for pattern in patterns:
        try:
            for name, real_path in _expand(pattern):
                if real_path in found:
                    also = "" if found[real_path] == name else f" (also as {found[real_path]})"
                    raise InputError(f"{name} is in the input twice{also}; name it once")
                found[real_path] = name
        except FileNotFoundError as error:
            raise InputError(f"{error.filename}: there is no such file or folder") from None
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None
    return list(found.values())


def select(names: Iterable[str], pattern: str) -> list[str]:
    """The names in a store's listing that a file, folder or glob stands for; "" is all of it."""
    parts = tuple(part for part in pattern.split("/") if part not in ("", "."))
    paths = sorted(tuple(name.split("/")) for name in names)
    if any(path[: len(parts)] == parts for path in paths):
        parts = tuple(_WILDCARD.sub(r"[\g<0>]", part) for part in parts)
    selected = ["/".join(path) for path in paths if () in reduce(_advance, path, {parts})]
    if not selected:
        raise InputError(f"{pattern or '.'} matches no file")
    return selected


def pack(pieces: Iterable[Piece], split_size: int) -> list[tuple[Piece, ...]]:
    """Group neighbouring pieces into tasks of at most `split_size` bytes, or of one piece."""
    tasks: list[list[Piece]] = []
    room = 0
    for piece in pieces:
        size = piece.size
        if not tasks or size > room or len(tasks[-1]) == MAX_PIECES_PER_TASK:
            tasks.append([])
            room = split_size
        tasks[-1].append(piece)
        room -= size
    return [tuple(task) for task in tasks]


def _expand(pattern: str) -> list[tuple[str, Path]]:
    if not pattern:
        raise InputError("an input's name is empty")
    root = pattern
    parts: tuple[str, ...] = ()
    if (wildcard := _WILDCARD.search(pattern)) and not os.path.lexists(pattern):
        root = pattern[: pattern.rfind("/", 0, wildcard.start()) + 1]
        parts = tuple(filter(None, pattern[len(root) :].split("/")))
    if not (files := list(_walk(root, Path(root).resolve(), {parts}, ()))):
        raise InputError(f"{pattern} matches no file (names that start with _ or . are left out)")
    return files


def _walk(
    name: str, real_path: Path, wanted: _Wanted, parents: tuple[Path, ...]
) -> Iterator[tuple[str, Path]]:
    """Unlike `glob.glob`, this does not pass over a folder that it cannot read."""
    try:
        mode = Path(name).stat().st_mode
    except FileNotFoundError:
        if () in wanted:
            raise
        return
    if stat.S_ISDIR(mode):
        if real_path in parents:
            raise InputError(f"{name} is a link to a folder that contains it")
        for entry in sorted(os.scandir(name or "."), key=lambda entry: entry.name):
            if below := _advance(wanted, entry.name):
                target = real_path / entry.name
                target = target.resolve() if entry.is_symlink() else target
                child = entry.path if name else entry.name
                yield from _walk(child, target, below, (*parents, real_path))
    elif () in wanted:
        if not stat.S_ISREG(mode):
            raise InputError(
                f"{name} is not a regular file; input is read more than once, so save it to a file"
            )
        if not os.access(name, os.R_OK):
            raise InputError(f"{name} cannot be read: Permission denied")
        if re.search("[\ud800-\udfff]", name):
            raise InputError(f"{name!a}: the file's name is not UTF-8; rename it")
        yield name, real_path


def _advance(wanted: _Wanted, name: str) -> _Wanted:
    """What is still wanted one level down, at `name`."""
    visible = not name.startswith(_HIDDEN)
    below: _Wanted = set()
    for parts in wanted:
        if not parts or parts[0] == "**":
            below |= {parts} if visible else set()
            below |= _advance({parts[1:]}, name) if parts else set()
        elif (visible or parts[0].startswith(_HIDDEN)) and fnmatchcase(name, parts[0]):
            below.add(parts[1:])
    return below
