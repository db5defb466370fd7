"""A store in HDFS."""

import getpass
import os
import posixpath
from contextlib import suppress
from pathlib import Path

import msgspec

from chrysaor.stores.base import Entry
from chrysaor.stores.webhdfs import WebHdfs


class _Status(msgspec.Struct, rename="camel"):
    path_suffix: str
    type: str
    length: int
    modification_time: int


class Block(msgspec.Struct):
    offset: int
    length: int
    hosts: frozenset[str]
    names: frozenset[str]  # The same DataNodes, as ADDRESS:PORT.

    @property
    def holders(self) -> frozenset[str]:
        """By name and by address, since an engine may know a host by either."""
        return self.hosts | {name.rpartition(":")[0] for name in self.names}


class HdfsStore:
    def __init__(
        self,
        authority: str,
        root: str,
        *,
        tls: bool,
        user: str | None = None,
        delegation_token: str | None = None,
        ca_file: str | None = None,
    ) -> None:
        if delegation_token:
            login = {"delegation": delegation_token}
        else:
            login = {"user.name": user or os.environ.get("HADOOP_USER_NAME") or getpass.getuser()}
        self._call = WebHdfs(authority, tls=tls, login=login, ca_file=ca_file).call
        self._root = root

    def read(self, name: str, start: int, size: int) -> bytes:
        path = self._path(name)
        try:
            data = self._call("GET", "OPEN", path, offset=start, length=size)
        except OSError as error:
            # HDFS takes a read at or past the end for an error.
            if "out of the range" in str(error) and start >= self._size(path):
                return b""
            raise
        if len(data) > size or (len(data) < size and start + len(data) < self._size(path)):
            raise OSError(f"HDFS sent {len(data)} bytes of {path} when asked for {size}")
        return data

    def put(self, name: str, file: Path, *, durable: bool = False) -> None:
        path = self._path(name)
        folder = posixpath.dirname(path)
        draft = posixpath.join(folder, f".{os.urandom(8).hex()}")
        flags = "create,sync_block" if durable else "create"
        # A folder that CREATE makes in passing would be as open as its parent.
        self._call("PUT", "MKDIRS", folder, permission="700")
        try:
            with file.open("rb") as upload:
                self._call("PUT", "CREATE", draft, upload, permission="600", createflag=flags)
            if self._size(draft) != file.stat().st_size:
                raise OSError(f"HDFS did not take all of {path}")
            reply = self._call("PUT", "RENAME", draft, destination=path, renameoptions="OVERWRITE")
            if reply and not _decode(reply, dict[str, bool]).get("boolean"):
                raise OSError(f"HDFS refused to rename a file to {path}")
        except OSError:
            with suppress(OSError):
                self._call("DELETE", "DELETE", draft)
            raise
        file.unlink()

    def list(self, folder: str) -> dict[str, Entry]:
        entries, unvisited = {}, [""]
        while unvisited:
            parent = unvisited.pop()
            with suppress(FileNotFoundError):
                reply = self._call("GET", "LISTSTATUS", self._path(f"{folder}/{parent}"))
                listing = _decode(reply, dict[str, dict[str, tuple[_Status, ...]]])
                for status in listing["FileStatuses"]["FileStatus"]:
                    name = posixpath.join(parent, status.path_suffix)
                    if status.type == "DIRECTORY":
                        unvisited.append(name)
                    elif status.path_suffix:  # A file lists itself, with no name.
                        entries[name] = Entry(status.length, status.modification_time / 1000)
        return entries

    def remove(self, name: str) -> None:
        self._call("DELETE", "DELETE", self._path(name), recursive="true")

    def blocks(self, name: str) -> tuple[Block, ...]:
        reply = self._call("GET", "GETFILEBLOCKLOCATIONS", self._path(name))
        kind = dict[str, dict[str, tuple[Block, ...]]]
        return _decode(reply, kind)["BlockLocations"]["BlockLocation"]

    def _size(self, path: str) -> int:
        reply = self._call("GET", "GETFILESTATUS", path)
        return _decode(reply, dict[str, _Status])["FileStatus"].length

    def _path(self, name: str) -> str:
        return "/" + "/".join(filter(None, f"{self._root}/{name}".split("/")))


def _decode[T](reply: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(reply, type=kind)
    except msgspec.DecodeError as error:
        raise OSError(f"the server does not speak WebHDFS: {error}") from None
