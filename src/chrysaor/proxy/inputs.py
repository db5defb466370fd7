"""What a user names as input, and how files on the proxy's side are cut into splits."""

import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from chrysaor.digests import Digest, digest_of
from chrysaor.errors import InputError, UsageError
from chrysaor.formats.base import Piece
from chrysaor.formats.listing import list_files, pack
from chrysaor.proxy.options import Options
from chrysaor.proxy.steps import Split, split_size_for
from chrysaor.proxy.workload import Workload
from chrysaor.sizes import MB
from chrysaor.text import suggestion

DATA_SET, REPLICAS = "dataset:", "replicas:"
_PIECE_SIZE = 4 * MB  # Staged, checked and sampled as one, and small enough to stay in the cache.


@dataclass
class Inputs:
    """Each kind by the name of the job's input that it feeds."""

    files: dict[str, list[str]] = field(default_factory=dict)
    replicas: list[tuple[str, str, str]] = field(default_factory=list)  # And its name and pattern.
    data_sets: list[tuple[str, str]] = field(default_factory=list)

    @property
    def all_files(self) -> list[str]:
        return [file for files in self.files.values() for file in files]


def name_inputs(arguments: Iterable[str], names: Collection[str]) -> dict[str, list[str]]:
    """Sort out a command line's `NAME=PATH` arguments, if the job has named inputs."""
    if "" in names:
        return {"": list(arguments)}
    named: dict[str, list[str]] = {}
    for argument in arguments:
        name, equals, path = argument.partition("=")
        named.setdefault(name if equals else "", []).append(path)
    return named


def find_inputs(given: Mapping[str, Sequence[str]], names: Collection[str]) -> Inputs:
    if given.keys() != set(names) and "" in (*given, *names):
        wanted = " ".join(f"{name}=PATH" for name in names)
        raise UsageError(
            "this job's input has no name" if "" in names else f"name each input: {wanted}"
        )
    for name in given.keys() - set(names):
        raise UsageError(f"the job has no input called {name}; {suggestion(name, names)}")
    inputs = Inputs()
    for name in names:
        if not given.get(name):
            raise UsageError(f"the job needs its input {name}".rstrip())
        patterns = []
        for text in given[name]:
            if text.startswith(DATA_SET):
                inputs.data_sets.append((name, text.removeprefix(DATA_SET)))
            elif text.startswith(REPLICAS):
                replica, _, pattern = text.removeprefix(REPLICAS).partition("/")
                inputs.replicas.append((name, replica, pattern))
            elif "://" in text:
                raise UsageError(
                    f"{text}: the proxy reads only its own files. List each cloud's copy under "
                    "`replicas` in clouds.toml, and give replicas:NAME as the input"
                )
            else:
                patterns.append(text)
        inputs.files[name] = list_files(patterns)
    return inputs


def piece_size_for(split_size: int, workload: Workload) -> int:
    return split_size // -(-split_size // _PIECE_SIZE) if workload.packs_pieces else split_size


def into_splits(
    source: str, pieces: Iterable[Piece], split_size: int, workload: Workload, replica: str | None
) -> list[Split]:
    # A piece ends with a whole record, so each is a little larger than was asked for.
    groups = pack(pieces, split_size * 17 // 16 if workload.packs_pieces else -1)
    return [Split(source, group, replica) for group in groups]


class LocalFiles:
    def __init__(
        self, inputs: Inputs, workload: Workload, options: Options, root: Path | None = None
    ) -> None:
        self.root = root or Path.cwd()
        self._files, self._workload = inputs.files, workload
        statuses = {file: self._status(file) for file in inputs.all_files}
        self._statuses = statuses
        self.size = sum(size for size, _ in statuses.values())
        self.split_size = split_size_for(self.size, options)
        self.hashed = 0  # Bytes, so far.
        self._pieces: dict[tuple[str, str], list[Piece]] = {}
        self.abandoned = threading.Event()  # Ends the cutting, which runs in a thread.

    @property
    def piece_size(self) -> int:
        return piece_size_for(self.split_size, self._workload)

    @property
    def sizes(self) -> dict[str, dict[str, int]]:
        """Of each file, for each of the job's inputs that has any."""
        return {
            source: {file: self._statuses[file][0] for file in files}
            for source, files in self._files.items()
            if files
        }

    @cached_property
    def fingerprint(self) -> Digest:
        """A hint that the same pieces would be cut as before, from the files' sizes and dates."""
        return digest_of([os.fsencode(self.root), self._statuses, self.piece_size])

    def cut(self) -> list[Split]:
        splits = []
        for source, files in self._files.items():
            for file in files:
                self._pieces[source, file] = list(self.cut_file(source, file, self.piece_size))
            pieces = (piece for file in files for piece in self._pieces[source, file])
            splits += into_splits(source, pieces, self.split_size, self._workload, None)
        return splits

    def check_unchanged(self) -> None:
        """Tasks read only what was hashed, but a file that has grown since is no longer whole."""
        for (source, file), pieces in self._pieces.items():
            if (
                self._status(file) != self._statuses[file]
                and list(self.cut_file(source, file, self.piece_size)) != pieces
            ):
                raise changed(file)

    def cut_file(self, source: str, file: str, piece_size: int) -> Iterator[Piece]:
        with (self.root / file).open("rb") as opened:
            for piece in self._workload.formats[source].cut(file, opened, piece_size):
                if self.abandoned.is_set():
                    raise InterruptedError
                self.hashed += piece.size
                yield piece

    def _status(self, file: str) -> tuple[int, int]:
        try:
            status = os.stat(os.path.join(self.root, file))  # noqa: PTH116, PTH118 (many files)
        except FileNotFoundError:
            raise changed(file) from None
        return status.st_size, status.st_ctime_ns


def changed(file: str) -> InputError:
    return InputError(f"{file} changed while the job was running; run it again once it is at rest")
