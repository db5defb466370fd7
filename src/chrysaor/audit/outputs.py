"""Finds an output's receipt, and compares the output with it."""

import os
from collections.abc import Sequence
from pathlib import Path

from chrysaor.audit.opening import MAX_RECEIPT_SIZE, refuted
from chrysaor.digests import digest
from chrysaor.errors import UsageError
from chrysaor.formats.raw import hash_extent
from chrysaor.proxy.data_sets import read_record
from chrysaor.proxy.delivery import RECEIPT, SUCCESS
from chrysaor.proxy.inputs import DATA_SET
from chrysaor.proxy.receipt import Subject, Tasks
from chrysaor.sizes import format_size
from chrysaor.stores import open_store
from chrysaor.stores.file import open_blob


class Parts:
    """A folder, or a prefix in a store."""

    def __init__(self, address: str) -> None:
        self._store = open_store(address, {})
        if "://" in address:
            self._sizes = {name: entry.size for name, entry in self._store.list("").items()}
        else:
            self._sizes = _sizes_in(Path(address).expanduser())
        if RECEIPT not in self._sizes:
            raise refuted(f"{address} has no {RECEIPT}")
        if self._sizes[RECEIPT] > MAX_RECEIPT_SIZE:
            raise refuted(f"the receipt is larger than {format_size(MAX_RECEIPT_SIZE)}")
        self.receipt = self._store.read(RECEIPT, 0, self._sizes[RECEIPT])

    def compare(self, subjects: Sequence[Subject], last: Tasks) -> None:
        if not all(voted.segments and voted.task.writes[:1] == ("part",) for voted in last):
            raise refuted("the receipt's last tasks wrote no parts")
        present = set(self._sizes)
        if last[0].is_listed:
            parts = {file.name: (file.size, file.digest) for voted in last for file in voted.files}
            # A jar's driver and committer add files of their own, which Hadoop's readers skip.
            present = {name for name in present if not name.startswith(("_", "."))}
        else:
            parts = {s.name: voted.segments[0] for s, voted in zip(subjects, last, strict=True)}
        for name in sorted(present - {*parts, RECEIPT, SUCCESS}):
            raise refuted(f"{name} is not in the receipt")
        for name, (size, wanted) in {**parts, SUCCESS: (0, digest(b""))}.items():
            if name not in self._sizes:
                raise refuted(f"{name} is missing")
            if self._sizes[name] != size or self._digest(name) != wanted:
                raise refuted(f"{name} has changed")

    def _digest(self, name: str) -> str:
        with open_blob(self._store, name, self._sizes[name]) as file:
            return hash_extent(file, 0, self._sizes[name]).digest


class Stored:
    """A data set. Its bytes are in the clouds, and whoever reads them checks them."""

    def __init__(self, address: str) -> None:
        if not (record := read_record(address.removeprefix(DATA_SET))):
            raise UsageError(f"there is no {address}")
        self._record, self.receipt = record, bytes(record.receipt)
        self.outputs = [result.manifest.result for result in record.results]

    def compare(self, subjects: Sequence[Subject], last: Tasks) -> None:
        kept = self._record.tasks, [result.manifest for result in self._record.results]
        if kept != ([voted.task for voted in last], [voted.manifest for voted in last]):
            raise refuted("the data set's record names other outputs than its receipt does")


def open_output(address: str) -> Parts | Stored:
    return Stored(address) if address.startswith(DATA_SET) else Parts(address)


def _sizes_in(top: Path) -> dict[str, int]:
    sizes, folders = {}, [top]
    while folders:
        for entry in os.scandir(folders.pop()):
            path = Path(entry.path)
            name = str(path.relative_to(top))
            if entry.is_dir(follow_symlinks=False) and any(path.iterdir()):
                folders.append(path)
            elif entry.is_file():
                sizes[name] = entry.stat().st_size
            else:  # A pipe or a device might never end.
                raise refuted(f"{name} is not a regular file")
    return sizes
