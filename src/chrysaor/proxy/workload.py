"""All that the proxy needs to know about a job, whatever kind of program it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from chrysaor.digests import digest
from chrysaor.formats.base import Format
from chrysaor.task.spec import Blob, Program


@dataclass(frozen=True)
class StepShape:
    reduces: bool
    reducers: int | None = None  # If the job fixes their number.
    combines: bool = False  # Whether map output is likely to be far smaller than its input.
    is_sampled: bool = False  # Whether its partitioner needs a sample of the keys.


@dataclass(frozen=True)
class Workload:
    name: str
    program: Program
    steps: Sequence[StepShape]
    formats: Mapping[str, Format]  # By the name of the input; "" if there is only one.
    packages: tuple[str, ...] = ()  # What workers must be able to import.
    part_name: str = "part-{:05d}"
    packs_pieces: bool = True  # Whether a map task may read several pieces, and so several files.
    writes_table: bool = False  # Whether all of its parts must have the same columns.
    sources: Sequence[Path] = ()  # The files that it was made of, which no output may replace.

    @cached_property
    def encoded(self) -> bytes:
        return msgspec.msgpack.encode(self.program, order="sorted")

    @cached_property
    def blob(self) -> Blob:
        return Blob(digest(self.encoded), len(self.encoded))
