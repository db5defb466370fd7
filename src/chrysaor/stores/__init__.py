"""Stores, chosen by the scheme of their address. A kind's client is imported when first used."""

import re
from collections.abc import Mapping
from pathlib import Path

from chrysaor.errors import UsageError
from chrysaor.stores.base import Store
from chrysaor.stores.folder import FolderStore

_ADDRESS = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?P<authority>[^/]*)(?P<path>.*)", re.DOTALL)
# For each scheme of an object store, what the names of that vendor's own settings start with.
VENDORS = {"s3": "aws_", "s3a": "aws_", "gs": "google_"} | dict.fromkeys(
    ("az", "abfs", "abfss"), "azure_"
)
HDFS_OPTIONS = ("user", "delegation_token", "ca_file")


def open_store(address: str, options: Mapping[str, str]) -> Store:
    """Makes no connection and starts no thread, so a process may fork afterwards.

    One set of options serves all of a cloud's addresses: each store takes those that are meant for
    its kind. A bad address or option is a UsageError.
    """
    match = _ADDRESS.fullmatch(address)
    if not match:
        return FolderStore(Path(address).expanduser())
    scheme, authority, path = match["scheme"].lower(), match["authority"], match["path"]
    if scheme == "file" and not authority:
        return FolderStore(Path(path))
    if not authority or ":" in authority.rpartition("@")[0] or "?" in address:
        raise UsageError(
            f"a store's address is {scheme}://HOST_OR_BUCKET/PATH; credentials go in its options"
        )
    if scheme in ("webhdfs", "swebhdfs"):
        from chrysaor.stores.hdfs import HdfsStore

        own = {name: options[name] for name in HDFS_OPTIONS if name in options}
        return HdfsStore(authority, path, tls=scheme == "swebhdfs", **own)
    if scheme in VENDORS:
        try:
            from chrysaor.stores.objects import open_objects
        except ModuleNotFoundError as error:
            raise UsageError(f"{address} needs obstore; install chrysaor[objects]") from error

        others = tuple(set(VENDORS.values()) - {VENDORS[scheme]})
        settings = (
            (name, value)
            for name, value in options.items()
            if name not in HDFS_OPTIONS and not name.lower().startswith(others)
        )
        return open_objects(f"{scheme}://{authority}", path.strip("/"), tuple(settings))
    if scheme == "hdfs":
        host = authority.partition(":")[0]
        raise UsageError(
            f"HDFS is reached through the NameNode's HTTP port: instead of {address}, write"
            f" webhdfs://{host}:9870{path} (the port is in dfs.namenode.http-address)"
        )
    raise UsageError(
        f"no store has the scheme {scheme}://. Use a folder, webhdfs://, swebhdfs://, s3://, gs://"
        " or az://"
    )
