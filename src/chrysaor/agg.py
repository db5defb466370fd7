"""Ready-made reducers. Each brings its own combiner and works on whole columns where it can.

    Job(mapper=words, reducer=agg.sum)

Integers and Decimals add up exactly. Floats add up as Python's `sum` adds them, split by split.
A NaN among a key's values makes its sum, mean, min and max NaN.
"""

import builtins
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from decimal import Context, Inexact, InvalidOperation, localcontext
from functools import partial
from typing import Any, Literal

__all__ = ["count", "first", "identity", "last", "max", "mean", "min", "sum"]

MAX_DIGITS = 100_000  # Of a Decimal sum. Without a limit, 1E+999999999 + 1 would fill the memory.
_EXACT = Context(prec=MAX_DIGITS, traps=[Inexact, InvalidOperation])


@dataclass(frozen=True, repr=False)
class Aggregator:
    """Folds a key's values into one. Folding parts, and then their results, gives the same."""

    name: Literal["sum", "count", "mean", "min", "max", "first", "last"]
    fold: Callable[[Iterable[Any]], Any]
    # For those that fold something other than the values themselves.
    prepare: Callable[[Any], Any] | None = None
    finish: Callable[[Any], Any] | None = None

    def __call__(self, key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        with exactly():
            state = self.fold(map(self.prepare, values) if self.prepare else values)
        yield key, self.finish(state) if self.finish else state

    def __reduce__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"agg.{self.name}"


def exactly() -> Any:
    """Keep Decimal sums from being rounded to 28 digits."""
    return localcontext(_EXACT)


def _add(values: Iterable[Any]) -> Any:
    rest = iter(values)
    first = next(rest)
    # From 0, as Python's own sum starts, wherever that can be added to.
    return builtins.sum(rest, first if type(first) is timedelta else 0 + first)


def _add_states(states: Iterable[tuple[Any, int]]) -> tuple[Any, int]:
    count = 0

    def totals() -> Iterator[Any]:
        nonlocal count
        for total, part in states:
            count += part
            yield total

    return _add(totals()), count


def _best(beats: Callable[[Any, Any], bool], values: Iterable[Any]) -> Any:
    # Around a NaN, what the built-in `min` returns would depend on where the input was split.
    rest = iter(values)
    best = next(rest)
    for value in rest:
        if best == best and (value != value or beats(value, best)):
            best = value
    return best


sum = Aggregator("sum", _add)
count = Aggregator("count", builtins.sum, prepare=lambda _: 1)
mean = Aggregator("mean", _add_states, lambda value: (value, 1), lambda state: state[0] / state[1])
min = Aggregator("min", partial(_best, operator.lt))
max = Aggregator("max", partial(_best, operator.gt))
first = Aggregator("first", lambda values: next(iter(values)))
last = Aggregator("last", lambda values: deque(values, maxlen=1)[0])


def identity(key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """Pass every pair on, so that the step only sorts."""
    for value in values:
        yield key, value
