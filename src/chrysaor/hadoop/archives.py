"""Archives that are unpacked into each task's working folder, and nowhere else."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from chrysaor.errors import UsageError
from chrysaor.sizes import GB, format_size

MAX_UNPACKED_SIZE = 2 * GB
MAX_MEMBERS = 200_000

_ZIP, _TAR = (".zip", ".jar"), (".tar", ".tar.gz", ".tgz")


def check(name: str, content: bytes) -> None:
    """On the proxy, so that no cloud is started for an archive that tasks would refuse."""
    if not name.lower().endswith(_ZIP + _TAR):
        raise UsageError(f"{name}: an archive's name ends in one of {', '.join(_ZIP + _TAR)}")
    with _opened(name, io.BytesIO(content)) as archive:
        if isinstance(archive, zipfile.ZipFile):
            _check_members(name, ((each.filename, each.file_size) for each in archive.filelist))
        else:
            _check_members(name, ((tarfile.data_filter(m, "/-").name, m.size) for m in archive))


def unpack(path: Path, folder: Path) -> None:
    folder.mkdir()
    with path.open("rb") as file, _opened(path.name, file) as archive:
        if isinstance(archive, tarfile.TarFile):
            archive.extractall(folder, filter="data")
            return
        for member in archive.filelist:
            target = Path(archive.extract(member, folder))
            if member.external_attr >> 16 & 0o100:
                target.chmod(0o755)


def _check_members(name: str, members: Iterable[tuple[str, int]]) -> None:
    total = 0
    for count, (member, size) in enumerate(members, 1):
        if member.startswith("/") or ".." in PurePosixPath(member).parts:
            raise UsageError(f"{name}: its member {member} would lie outside its folder")
        if (total := total + size) > MAX_UNPACKED_SIZE or count > MAX_MEMBERS:
            raise UsageError(
                f"{name} unpacks to more than {format_size(MAX_UNPACKED_SIZE)} or {MAX_MEMBERS:,} "
                "files, in every task; install it in the clouds"
            )


@contextmanager
def _opened(name: str, file: BinaryIO) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
    try:
        if name.lower().endswith(_ZIP):
            with zipfile.ZipFile(file) as zipped:
                yield zipped
        else:
            with tarfile.open(fileobj=file) as tarred:
                yield tarred
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UsageError(f"{name} cannot be unpacked: {error}") from None
