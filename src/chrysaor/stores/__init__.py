"""Stores, chosen by the scheme of their address."""

from collections.abc import Mapping
from pathlib import Path

from chrysaor.stores.base import Store
from chrysaor.stores.folder import FolderStore


def open_store(address: str, options: Mapping[str, str]) -> Store:
    return FolderStore(Path(address).expanduser())
