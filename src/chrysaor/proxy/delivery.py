"""Where a job's output goes. It is gathered out of sight, and appears only once it is whole."""

import errno
import os
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self, override

from chrysaor.errors import UsageError, naming
from chrysaor.home import exchange, home, make_folder, sync
from chrysaor.locks import lock
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.steps import Finale, Writes
from chrysaor.scratch import Scratch
from chrysaor.stores import open_store

SUCCESS, RECEIPT = "_SUCCESS", "_RECEIPT.json"


class Destination(ExitStack):
    """As it stands, this is nowhere: only the caller of `Job.run` gets the pairs."""

    name = ""  # Two runs with the same name would get in each other's way.
    parts: Path | None = None

    def __init__(self, *, overwrite: bool = False, pairs: Path | None = None) -> None:
        super().__init__()
        self._overwrite, self._pairs = overwrite, pairs

    def finale(self, run: str, part_name: str) -> Finale:
        writes: Writes = ("part",) * bool(self.parts) + ("pairs",) * bool(self._pairs)  # type: ignore[assignment]
        folders = [folder for folder in (self.parts, self._pairs) if folder]
        return Finale(writes, None, lambda n: [folder / part_name.format(n) for folder in folders])

    def publish(self, last: Phase, receipt: bytes) -> None:
        pass

    def obsolete(self) -> dict[str, Iterable[str]]:
        """Areas besides the run's own that nobody needs any more, with who may have them."""
        return {}

    def _taken(self, shown: object) -> UsageError:
        return UsageError(f"{shown} already exists; pass --overwrite to replace it")

    def _seal(self, receipt: bytes) -> Path:
        assert self.parts is not None
        for name, content in ((RECEIPT, receipt), (SUCCESS, b"")):
            with naming(self.parts / name):
                (self.parts / name).write_bytes(content)
            sync(self.parts / name)
        sync(self.parts)
        return self.parts


class Folder(Destination):
    def __init__(
        self, path: str, protected: Iterable[str], *, overwrite: bool, pairs: Path | None
    ) -> None:
        """`protected` are files that overwriting must not take with it."""
        super().__init__(overwrite=overwrite, pairs=pairs)
        self._shown, self._protected = path, protected
        self._path = Path(path).resolve()
        self.name = str(self._path)
        self._work = self._path.parent / f".{self._path.name}.chrysaor"

    @override
    def __enter__(self) -> Self:
        self._check_replaceable()
        make_folder(self._path.parent, 0o777, durable=True)
        self._work.mkdir(exist_ok=True)
        try:
            self.enter_context(lock(self._work / "lock"))
        except BlockingIOError, FileNotFoundError:
            raise UsageError(f"another run is writing {self._shown}") from None
        self.callback(self._tidy)
        try:
            self._restore()
            self._check_replaceable()
            self.parts = self._work / "new"
            for leftover in (self.parts, self._work / "old"):
                shutil.rmtree(leftover, ignore_errors=True)
            self.parts.mkdir()
        except BaseException:
            self.close()
            raise
        return self

    def _check_replaceable(self) -> None:
        if not self._path.exists():
            return
        if not self._path.is_dir():
            raise UsageError(f"{self._shown} is a file, and the output is a folder")
        for name in (".", str(Path.home()), str(home()), *self._protected):
            if Path(name).resolve().is_relative_to(self._path):
                what = "the working folder" if name == "." else name
                raise UsageError(f"{self._shown} holds {what}, so it cannot be the output")
        if not self._overwrite and any(self._path.iterdir()):
            raise self._taken(self._shown)
        if self._path.is_mount():
            raise UsageError(f"{self._shown} is a mount point; name a new folder inside it")

    @override
    def publish(self, last: Phase, receipt: bytes) -> None:
        new = self._seal(receipt)
        try:
            new.rename(self._path)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            if not self._overwrite:
                raise self._taken(self._shown) from None
            if not exchange(new, self._path):
                self._path.rename(self._work / "old")
                new.rename(self._path)
        sync(self._path.parent)

    def abandon(self) -> None:
        """Remove what a dead run has gathered."""
        if self._work.exists():
            self.__enter__().close()

    def _restore(self) -> None:
        """Undo a replacement that was cut short between its two renames."""
        if not os.path.lexists(self._path):
            with suppress(FileNotFoundError):
                (self._work / "old").rename(self._path)

    def _tidy(self) -> None:
        self._restore()
        for name in ("new", "old"):
            shutil.rmtree(self._work / name, ignore_errors=True)
        (self._work / "lock").unlink()
        with suppress(OSError):  # The next run may already have begun.
            self._work.rmdir()


class Objects(Destination):
    """A prefix in an object store. Those have no rename, so `_SUCCESS` says that it is whole."""

    def __init__(self, address: str, *, overwrite: bool, pairs: Path | None) -> None:
        super().__init__(overwrite=overwrite, pairs=pairs)
        self.name = address.rstrip("/")
        self._store = open_store(self.name, {})

    @override
    def __enter__(self) -> Self:
        self._check_replaceable()
        self.parts = self.enter_context(closing(Scratch(home("tmp")))).path
        return self

    def _check_replaceable(self) -> set[str]:
        old = set(self._store.list(""))
        for name in old:
            if "/" in name or not name.startswith(("part-", "_", ".")):
                raise UsageError(f"{self.name} holds {name}, so it cannot be the output")
        if SUCCESS in old and not self._overwrite:
            raise self._taken(self.name)
        if old - {RECEIPT} and RECEIPT not in old and not self._overwrite:
            raise self._taken(self.name)  # Not even the start of one of our own.
        return old

    @override
    def publish(self, last: Phase, receipt: bytes) -> None:
        folder, old = self._seal(receipt), self._check_replaceable()
        parts = sorted(path.name for path in folder.glob("part-*"))
        self._store.remove(SUCCESS)
        for name in (RECEIPT, *parts):
            self._store.put(name, folder / name, durable=True)
        for name in old - {RECEIPT, SUCCESS, *parts}:
            self._store.remove(name)
        self._store.put(SUCCESS, folder / SUCCESS, durable=True)
