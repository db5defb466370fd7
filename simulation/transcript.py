"""Events and commands as short text that is the same in every process."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass

from chrysaor.protocol.events import Attempt, Seat, TaskId


def describe(value: object) -> str:
    match value:
        case TaskId(phase, number):
            return f"{phase}.{number}"
        case Seat(cloud, number):
            return f"{cloud}{number}"
        case Attempt(id, task, seat):
            return f"#{id}:{describe(task)}/{seat}"
        case frozenset():
            return "{" + " ".join(sorted(map(describe, value))) + "}"
        case Mapping():
            return "{" + " ".join(f"{key}:{describe(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return "[" + " ".join(map(describe, value)) + "]"
        case _ if is_dataclass(value):
            items = (f"{f.name}={describe(getattr(value, f.name))}" for f in fields(value))
            return f"{type(value).__name__}({' '.join(items)})"
        case _:
            return str(value)
