"""What a job's own code can ask of the task that it runs in."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import index
from typing import Any

from chrysaor.errors import UsageError
from chrysaor.task.spec import MAX_COUNTER_NAME, MAX_COUNTERS

_REQUIRED: Any = object()
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(slots=True)
class Context:
    params: Mapping[str, Any] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    file: str = ""


current = Context()


def count(name: str, amount: int = 1) -> None:
    """Add to a counter. Counters are voted on, and count once however many replicas ran."""
    counters = current.counters
    if name not in counters:
        if not isinstance(name, str) or len(name) > MAX_COUNTER_NAME:
            raise ValueError(f"a counter's name is a str of at most {MAX_COUNTER_NAME} characters")
        if len(counters) == MAX_COUNTERS:
            raise ValueError(f"a task can have at most {MAX_COUNTERS} counters")
        counters[name] = 0
    counters[name] += index(amount)


def param(name: str, default: Any = _REQUIRED) -> Any:
    """A job parameter. Text from the command line is converted to the type of the default.

    For a list, tuple, set or dict, the text is JSON.
    """
    if name not in current.params:
        if default is _REQUIRED:
            raise UsageError(f"the job needs a parameter: pass --param {name}=VALUE")
        return default
    value = current.params[name]
    if not isinstance(value, str) or default is _REQUIRED or default is None:
        return value
    kind = type(default)
    try:
        return _convert(value, kind)
    except ValueError, KeyError, TypeError, ArithmeticError:
        raise UsageError(f"--param {name}: {value!r} is not a valid {kind.__name__}") from None


def _convert(text: str, kind: Any) -> Any:
    if kind is bool:
        return _TRUTH[text.lower()]
    if kind in (list, tuple, set, frozenset, dict):
        parsed = json.loads(text)
        if not isinstance(parsed, dict if kind is dict else list):
            raise ValueError
        return kind(parsed)
    return getattr(kind, "fromisoformat", kind)(text)


def source() -> str:
    """The name of the file that the mapper's current record came from."""
    return current.file
