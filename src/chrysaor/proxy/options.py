"""The options of a run. The command line and `Job.run` share their names and their checks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from chrysaor.errors import UsageError
from chrysaor.outputs import OUTPUT_FORMATS
from chrysaor.protocol.events import Rules
from chrysaor.sizes import GB, MB, parse_size
from chrysaor.task.attempt import MIN_MEMORY
from chrysaor.task.spec import MAX_PARTITIONS, MAX_SKIPPED
from chrysaor.text import suggestion

type Replication = Literal["task", "job", "none"]
type PathLike = str | os.PathLike[str]

MAX_FAULTS = 12  # Embedded clouds are named by letters.

_RANGES = {
    "f": (0, MAX_FAULTS),
    "t": (0, MAX_FAULTS),
    "repeats": (0, 100),
    "reducers": (1, MAX_PARTITIONS),
    "skip_bad_records": (0, MAX_SKIPPED),
}
_CHOICES = {
    "prefer": ("time", "money"),
    "replication": ("task", "job", "none"),
    "output_format": OUTPUT_FORMATS,
}


@dataclass(kw_only=True)
class Options:
    clouds: PathLike | None = None
    only: Sequence[str] = ()  # Labels, all of which a cloud must have.
    prefer: Literal["time", "money"] | None = None
    f: int = 1
    t: int = 1
    repeats: int = 1
    replication: Replication = "task"
    inject: Sequence[str] = ()
    reducers: int | None = None
    split_size: int | None = None
    memory: int = GB
    task_timeout: float = 6 * 3600
    params: Mapping[str, Any] = field(default_factory=dict)
    files: Sequence[PathLike] = ()
    encoding: str | None = None
    skip_bad_records: int = 0
    output_format: str | None = None
    overwrite: bool = False
    json: bool = False
    quiet: bool = False
    serve: bool = False
    report: PathLike | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From what a user typed: sizes may be text, and one item may stand for a list."""
        known, values = {each.name for each in fields(cls)}, {}
        for name, value in given.items():
            if name not in known:
                raise UsageError(f"there is no option {name}; {suggestion(name, known)}")
            if value is None:
                continue
            if name in ("split_size", "memory"):
                value = parse_size(value)
            elif name in ("only", "inject", "files") and isinstance(value, (str, os.PathLike)):
                value = [value]
            values[name] = value
        return cls(**values)

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and (type(value) is not int or not least <= value <= most):
                raise UsageError(f"{_flag(name)} is a number from {least} to {most}, not {value!r}")
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise UsageError(f"{_flag(name)} cannot be {value}; {suggestion(value, choices)}")
        if not 0 < self.task_timeout < 1e8:
            raise UsageError("--task-timeout is a positive number of seconds")
        if self.memory < MIN_MEMORY:
            raise UsageError(f"--memory must be at least {MIN_MEMORY // MB}MB")

    @property
    def rules(self) -> Rules:
        f, t = (0, 0) if self.replication == "none" else (self.f, self.t)
        return Rules(f, t, self.repeats, self.task_timeout)


def _flag(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
