"""Applies `chrysaor.agg` to frames: in Polars where that is exact, and in Python otherwise."""

from collections.abc import Callable, Iterable, Iterator
from decimal import Inexact
from typing import Any, cast

import polars as pl

from chrysaor.agg import MAX_DIGITS, Aggregator, exactly
from chrysaor.task.columns import fields_of, is_tuple, to_column, to_objects, tuple_column
from chrysaor.task.groups import aggregate, gather
from chrysaor.task.ordering import comparable
from chrysaor.task.pairs import Pairs, concat, pairs, runs_to_group
from chrysaor.task.records import describe_key
from chrysaor.task.values import PairError

_ORDERED = (pl.Int64, pl.String, pl.Date)


def prepare(aggregator: Aggregator, frame: Pairs) -> Pairs:
    if aggregator.prepare is None:
        return frame
    ones = pl.repeat(1, len(frame), dtype=pl.Int64, eager=True)
    states = ones if aggregator.name == "count" else tuple_column([frame["value"], ones])
    return pairs(frame["key"], states)


def fold(aggregator: Aggregator, frame: Pairs, *, in_order: bool = True) -> Pairs:
    if (expression := _exact_expression(aggregator, frame["value"])) is not None:
        return aggregate(frame, expression, in_order=in_order)
    with exactly():
        return concat([_fold_each(aggregator, keys, groups) for keys, groups in gather(frame)])


def fold_runs(fold_one: Callable[[Pairs], Pairs], frames: Iterable[Pairs]) -> Iterator[Pairs]:
    """Runs that shrink to little are folded once more, together. `fold_one` need keep no order."""
    held: list[Pairs] = []

    def release() -> Pairs:
        joined = held[0] if len(held) == 1 else fold_one(concat(held))
        held.clear()
        keys = comparable(joined["key"])
        return joined.sort(keys.hash(), keys)  # Any fixed order will do, and this one is cheap.

    for run in runs_to_group(frames):
        held.append(fold_one(run))
        is_enough = 3 * sum(map(len, held)) > 2 * len(run)
        del run
        if is_enough:
            yield release()
    if held:
        yield release()


def _fold_each(aggregator: Aggregator, keys: pl.Series, groups: Iterable[Iterable[Any]]) -> Pairs:
    states: list[Any] = []
    try:
        states += map(aggregator.fold, groups)
    except (TypeError, ArithmeticError) as error:
        key = describe_key(to_objects(keys)[len(states)])
        cause = f"the sum needs over {MAX_DIGITS:,} digits" if isinstance(error, Inexact) else error
        raise PairError(f"{aggregator} cannot take the values of {key}: {cause}") from None
    return pairs(keys, to_column(states))


def finish(aggregator: Aggregator, frame: Pairs) -> Pairs:
    if aggregator.finish is None:
        return frame
    return pairs(frame["key"], to_column(list(map(aggregator.finish, to_objects(frame["value"])))))


def _exact_expression(aggregator: Aggregator, values: pl.Series) -> pl.Expr | None:
    # Floats are left out: how Polars rounds their sums and orders NaN is not how Python does.
    value = pl.col("value")
    match aggregator.name:
        case "first":
            return value.first()
        case "last":
            return value.last()
        case "min" if values.dtype in _ORDERED:
            return value.min()
        case "max" if values.dtype in _ORDERED:
            return value.max()
        case "sum" | "count" if _cannot_overflow(values):
            return value.sum()
        case "mean" if is_tuple(values.dtype) and all(map(_cannot_overflow, fields_of(values))):
            return pl.struct(value.struct["0"].sum(), value.struct["1"].sum()).alias("value")
    return None


def _cannot_overflow(values: pl.Series) -> bool:
    if values.dtype != pl.Int64:
        return False
    largest = max(-cast(int, values.min()), cast(int, values.max()))
    return largest * len(values) < 2**63
