"""Which files a job reads, in which order, and which of them share a task."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from chrysaor.errors import InputError
from chrysaor.formats.base import Piece

MAX_PIECES_PER_TASK = 1000

_WILDCARD = re.compile(r"[*?[]")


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
    pattern = "/".join(part for part in pattern.split("/") if part not in ("", "."))
    names = sorted(names, key=_parts)
    literal = any(f"{name}/".startswith(f"{pattern}/") for name in names)
    matcher = _matcher(glob.escape(pattern) if literal else pattern)
    selected = [name for name in names if matcher.fullmatch(f"{name}/")]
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
    if os.path.lexists(pattern) or not _WILDCARD.search(pattern):
        paths = [pattern]
    else:
        matcher = _matcher(os.path.normpath(pattern))
        paths = [
            path
            for path in glob.glob(pattern, recursive=True)  # noqa: PTH207 (keeps names as typed)
            if matcher.fullmatch(f"{os.path.normpath(path)}/")
        ]
    # `**` matches a folder and the files in it, which is not naming those twice.
    files = dict(file for path in paths for file in _walk(path, Path(path).resolve(), ()))
    if not files:
        raise InputError(f"{pattern} matches no file (names that start with _ or . are left out)")
    return sorted(files.items(), key=lambda file: _parts(file[0]))


def _walk(name: str, real_path: Path, parents: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    mode = os.stat(name).st_mode  # noqa: PTH116
    if stat.S_ISREG(mode):
        if not os.access(name, os.R_OK):
            raise InputError(f"{name} cannot be read: Permission denied")
        if re.search("[\ud800-\udfff]", name):
            raise InputError(f"{name!a}: the file's name is not UTF-8; rename it")
        yield name, real_path
    elif not stat.S_ISDIR(mode):
        raise InputError(
            f"{name} is not a regular file; input is read more than once, so save it to a file"
        )
    elif real_path in parents:
        raise InputError(f"{name} is a link to a folder that contains it")
    else:
        for entry in sorted(os.scandir(name), key=lambda entry: entry.name):
            if not entry.name.startswith(("_", ".")):
                target = real_path / entry.name
                target = target.resolve() if entry.is_symlink() else target
                yield from _walk(entry.path, target, (*parents, real_path))


def _matcher(pattern: str) -> re.Pattern[str]:
    """Matches "name/" for what the pattern names and for all that is visible below it."""
    visible_levels = r"(?:[^_./][^/]*/)*"
    expression = ""
    for part in pattern.split("/") if pattern else ():
        if part == "**":
            expression += visible_levels
        else:
            guard = "(?![_.])" if _WILDCARD.match(part) else ""
            translated = glob.translate(part, include_hidden=True, seps="/")
            expression += guard + translated.removesuffix(r"\z") + "/"
    return re.compile(expression + visible_levels)


def _parts(name: str) -> list[str]:
    return name.split("/")
