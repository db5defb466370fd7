"""Makes a workload of Streaming steps and the files that travel with them."""

__lazy_modules__ = ["chrysaor.hadoop.archives"]

import glob
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from chrysaor.errors import UsageError
from chrysaor.hadoop.archives import check
from chrysaor.hadoop.streaming.input import Lines
from chrysaor.hadoop.streaming.settings import Settings, Step
from chrysaor.job.shipping import Shipment
from chrysaor.proxy.workload import StepShape, Workload
from chrysaor.task.spec import Program

_ARCHIVES = ".archives"


def make_workload(
    name: str,
    steps: Sequence[Step],
    shipment: Shipment,
    files: Iterable[str],
    archives: Iterable[str],
) -> Workload:
    """`files` and `archives` are as Hadoop takes them: `PATH` or `PATH#NAME`."""
    for path, inside in named_files(files):
        shipment.add_as(Path(inside), path)
    folders: dict[str, str] = {}
    for path, folder in named_files(archives):
        if folder in folders or any(file.split("/")[0] == folder for file in shipment.files):
            raise UsageError(f"two different files would both be shipped as {folder}")
        if not path.is_file():
            raise UsageError(f"the archive {path} is not a file")
        folders[folder] = f"{_ARCHIVES}/{folder}/{path.name}"
        shipment.add_as(Path(folders[folder]), path)
        check(path.name, shipment.files[folders[folder]])

    codec = steps[-1].codec
    shipment.packages.add("chrysaor.hadoop.streaming.runtime")
    if codec:  # Its version decides the bytes, so the handshake should list it.
        shipment.packages.add("pyarrow")
    settings = Settings(tuple(steps), folders)
    try:
        encoded = msgspec.msgpack.encode(settings, order="sorted")
    except UnicodeEncodeError as error:
        raise UsageError(f"{error.object!a} is not UTF-8, as every option must be") from None
    return Workload(
        name,
        Program("streaming", encoded, shipment.files),
        [
            StepShape(s.reducers > 0, s.reducers, bool(s.combiner) or s.reducer == "aggregate")
            for s in steps
        ],
        {"": Lines(Path.cwd())},
        tuple(sorted(shipment.packages)),
        part_name="part-{:05d}" + (f".{codec}" if codec else ""),
        packs_pieces=False,  # A mapper is told which file it reads.
        sources=shipment.sources,
    )


def local_path(address: str) -> str:
    return address.removeprefix("file://").removeprefix("file:")


def named_files(addresses: Iterable[str]) -> Iterator[tuple[Path, str]]:
    for address in addresses:
        pattern, _, name = local_path(address).partition("#")
        if "://" in pattern:
            raise UsageError(f"{address}: only the proxy's own files are shipped; copy it here")
        if "/" in name or name in (".", "..", _ARCHIVES):
            raise UsageError(f"{address}: what follows # must be a plain file name")
        found = [pattern] if pattern and Path(pattern).exists() else glob.glob(pattern)  # noqa: PTH207
        if not found:
            raise UsageError(f"the job's side file {pattern} does not exist")
        for path in map(Path, sorted(found)):
            yield path, name or (path.resolve() if path.name in ("", "..") else path).name
