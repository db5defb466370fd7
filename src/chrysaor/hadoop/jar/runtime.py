"""Runs one task of a jar: lays out its files, has the shim run it, and packs what it wrote.

A map's segment is a series of sorted runs, each behind its size. The first segment begins with
whatever files the map wrote on the side, which the first reduce task delivers with its own.
"""

import os
import shutil
import struct
import zipfile
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, override

import msgspec

from chrysaor.digests import canonical
from chrysaor.errors import UsageError
from chrysaor.formats.base import Format
from chrysaor.hadoop import archives
from chrysaor.hadoop.jar import bundles
from chrysaor.hadoop.jar.jvm import run_shim
from chrysaor.hadoop.jar.markers import settle_marker
from chrysaor.hadoop.jar.records import Message, Record
from chrysaor.hadoop.jar.settings import (
    JOB_JAR,
    OWN_COUNTERS,
    ROOT,
    SPLITS,
    Link,
    Settings,
    counter_name,
)
from chrysaor.hadoop.jar.site import file_systems
from chrysaor.hadoop.jar.splits import Blocks
from chrysaor.sizes import MB
from chrysaor.task.runtime import Runtime
from chrysaor.task.spec import MAX_COUNTER_NAME, MAX_COUNTERS, Listed, Output
from chrysaor.task.workspace import Workspace

_RUN_HEADER = struct.Struct(">Q")
_SHIM_PROPERTIES = {
    "mapreduce.job.map.output.collector.class": "chrysaor.Sorter",
    "mapreduce.job.reduce.shuffle.consumer.plugin.class": "chrysaor.Merger",
    "mapreduce.fileoutputcommitter.algorithm.version": "2",  # A task's commit is final.
    "mapreduce.map.output.compress": "false",
}
# Hadoop's other counters measure time, memory, or the machinery that the shim replaces.
_REPEATABLE = {
    "COMBINE_INPUT_RECORDS",
    "COMBINE_OUTPUT_RECORDS",
    "MAP_INPUT_RECORDS",
    "MAP_OUTPUT_BYTES",
    "MAP_OUTPUT_RECORDS",
    "REDUCE_INPUT_GROUPS",
    "REDUCE_INPUT_RECORDS",
    "REDUCE_OUTPUT_RECORDS",
}
_MACHINERY = {
    "org.apache.hadoop.mapreduce.FileSystemCounter",
    "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter",
    "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter",
}


class JarRuntime(Runtime):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        scratch = workspace.scratch
        self._root, self._work, self._runs = scratch / ROOT, scratch / "work", scratch / "runs"
        self._settings = msgspec.msgpack.decode(workspace.program.settings, type=Settings)
        self._output = (
            self._root / self._settings.output if self._settings.output else scratch / "-"
        )

    @override
    def format(self) -> Format:
        return Blocks()

    @override
    def run(self) -> Output:
        (self.workspace.folder / ROOT).mkdir(exist_ok=True)
        (self.workspace.folder / ROOT).rename(self._root)
        self._work.mkdir()
        self._runs.touch()
        order = [*self._class_path(), *(("set", *each) for each in self._properties.items())]
        order += self._maps() if self.task.phase == "map" else ()
        order += self._whole_folders()
        given = _files_in(self._root)
        order += self._reduce() if self.task.phase == "reduce" else ()
        self._count(run_shim(self.workspace, self._work, self._properties, order))
        listing = self._listing(given)
        return self._write_files(listing) if self.task.writes else self._write_runs(listing)

    # Before the JVM

    @cached_property
    def _properties(self) -> dict[str, str]:
        own = file_systems(self._settings.schemes)
        own["mapreduce.cluster.local.dir"] = own["mapreduce.job.local.dir"] = f"{self._work}/tmp"
        for kind, is_archive in (("files", False), ("archives", True)):
            links = (link for link in self._settings.links if link.is_archive == is_archive)
            if paths := ",".join(f"file:{self._work / link.name}" for link in links):
                own[f"mapreduce.job.cache.local.{kind}"] = paths
        return self._settings.properties | own | _SHIM_PROPERTIES

    def _class_path(self) -> Iterator[Record]:
        """Also puts the distributed cache in the working folder."""
        jar, inside = self.workspace.folder / JOB_JAR, self.workspace.scratch / "jar"
        with zipfile.ZipFile(jar) as opened:
            nested = (name for name in opened.namelist() if name.startswith(("lib/", "classes/")))
            opened.extractall(inside, nested)
        paths = [jar, inside / "classes", *sorted(inside.glob("lib/*.jar"))]
        for link in self._settings.links:
            self._localize(link)
            paths += [self._work / link.name] if link.is_on_class_path else []
        return (("classes", path) for path in (*paths, self._work))

    def _localize(self, link: Link) -> None:
        source, target = self._root / link.place, self._work / link.name
        if os.path.lexists(target):
            return  # As under YARN, the first entry keeps the name.
        target.parent.mkdir(parents=True, exist_ok=True)
        if link.is_archive:
            archives.unpack(source, target)
        else:
            target.symlink_to(source)

    def _maps(self) -> Iterator[Record]:
        for place, pieces in groupby(self.task.pieces, lambda piece: piece.notes):
            path = self._root / place
            if path.exists():  # It is in the distributed cache too.
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                for piece in pieces:
                    if (start := piece.extents[0].start) > file.tell():
                        yield "hole", place, file.tell(), file.seek(start)
                    shutil.copyfileobj(self.workspace.extents(piece)[0], file, 4 * MB)
        for number, offset in self._settings.splits[self.task.number]:
            yield "map", number, f"file:{self.workspace.folder / SPLITS}", offset

    def _whole_folders(self) -> Iterator[Record]:
        """One that only another task's split names is not here."""
        for place in self._settings.folders:
            if (self._root / place).is_dir():
                yield "visible", place
        if self._settings.output:
            yield "whole", self._settings.output

    def _reduce(self) -> Iterator[Record]:
        with self._runs.open("r+b") as file:
            for segment in self.workspace.partition():
                if self.task.number == 0:
                    listing = msgspec.json.decode(segment.readline(), type=list[Listed])
                    bundles.unpack(segment, listing, self._output)
                shutil.copyfileobj(segment, file, MB)
            yield from (("run", start, start + size) for start, size in _runs_in(file))
        yield "reduce", self.task.number

    # After it

    def _count(self, result: Message) -> None:
        counters = self.workspace.counters
        for group, name, value in result.all("counter"):
            if name in _REPEATABLE if group == OWN_COUNTERS else group not in _MACHINERY:
                full_name = counter_name(group, name)
                counters[full_name] = counters.get(full_name, 0) + int(value)
                if len(full_name) > MAX_COUNTER_NAME or len(counters) > MAX_COUNTERS:
                    raise UsageError(
                        f"counter {full_name}: a task may have {MAX_COUNTERS} counters, with "
                        f"names of {MAX_COUNTER_NAME} characters"
                    )

    def _listing(self, given: set[Path]) -> list[Listed]:
        written = sorted(_files_in(self._root) - given)
        for path in written:
            if not path.is_relative_to(self._output) or path.is_relative_to(
                self._output / "_temporary"
            ):
                shown = path.relative_to(self._root).parts[2:]
                raise UsageError(
                    f"{self.task.label} left /{'/'.join(shown)} behind, which would be lost: only "
                    "the files that a task commits to the job's output folder are delivered"
                )
            settle_marker(path)
        return bundles.list_files(self._output, (str(p.relative_to(self._output)) for p in written))

    def _write_files(self, listing: list[Listed]) -> Output:
        out = self.workspace.writer(2)
        with out.segment() as segment:
            bundles.pack(self._output, listing, segment)
        with out.segment() as segment:
            segment.write(canonical(listing))
        return out.finish()

    def _write_runs(self, listing: list[Listed]) -> Output:
        partitions = self.task.partitions
        out = self.workspace.writer(partitions)
        with self._runs.open("rb") as file:
            runs = list(_runs_in(file))
            for partition in range(partitions):
                with out.segment() as segment:
                    if partition == 0:
                        segment.write(canonical(listing) + b"\n")
                        bundles.pack(self._output, listing, segment)
                    for start, size in runs[partition::partitions]:
                        file.seek(start - _RUN_HEADER.size)
                        bundles.copy(file, size and _RUN_HEADER.size + size, segment)
        return out.finish()


def _runs_in(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Where the records of each run start, and their size."""
    file.seek(0)
    while header := file.read(_RUN_HEADER.size):
        [size] = _RUN_HEADER.unpack(header)
        yield file.tell(), size
        file.seek(size, os.SEEK_CUR)


def _files_in(folder: Path) -> set[Path]:
    return {parent / name for parent, _, names in folder.walk() for name in names}
