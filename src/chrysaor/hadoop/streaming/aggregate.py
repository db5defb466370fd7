"""`-reducer aggregate`: a key is `TYPE:name`, and its type says what becomes of its values."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import polars as pl

from chrysaor.hadoop.streaming.records import shown, through_java
from chrysaor.task.pairs import Pairs, pairs
from chrysaor.task.runtime import FaultError
from chrysaor.task.spec import Fault
from chrysaor.text import suggestion

_VALUE = pl.col("value")


class _Aggregator(NamedTuple):
    fold: Callable[[Pairs], Pairs]  # Into fewer pairs of the same meaning.
    report: Callable[[Pairs], Pairs] = lambda folded: folded


def fold(frame: Pairs) -> Pairs:
    frame = pairs(through_java(frame["key"]), through_java(frame["value"]))
    return pl.concat(aggregator.fold(own) for aggregator, own in _by_type(frame))


def report(frame: Pairs) -> Pairs:
    """The results for a frame that holds all the values of its keys, in the order of those."""
    results = pl.concat(each.report(each.fold(own)) for each, own in _by_type(frame))
    keys = frame.select(pl.col("key").unique(maintain_order=True))
    ordered = keys.join(results, "key", maintain_order="left")
    return ordered.with_columns(key=pl.col("key").str.splitn(":", 2).struct[1])


def _by_type(frame: Pairs) -> list[tuple[_Aggregator, Pairs]]:
    types, names = frame["key"].str.splitn(":", 2).struct.unnest()
    for key in frame["key"].filter(names.is_null() | ~types.is_in(list(_AGGREGATORS))).head(1):
        hint = suggestion(key.partition(":")[0], _AGGREGATORS)
        raise _fault("a key that is not TYPE:name", key, f"Its type is unknown; {hint}")
    groups = frame.with_columns(type=types).partition_by("type", as_dict=True, include_key=False)
    return [(_AGGREGATORS[name], own) for (name,), own in groups.items()]


def _fault(what: str, key: str, explanation: str) -> FaultError:
    return FaultError(Fault("job", what, "aggregate", f"key {shown(key[:200])}"), explanation)


def _parsed(frame: Pairs, texts: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    numbers = texts.cast(dtype, strict=False)
    for key, value in frame.filter(numbers.is_null()).head(1).rows():
        kind = "a 64-bit integer" if dtype is pl.Int64 else "a number"
        raise _fault(f"a value that is not {kind}", key, f"The value is {shown(value[:200])!r}")
    return numbers


def _per_key(frame: Pairs, value: pl.Expr) -> Pairs:
    return frame.group_by("key", maintain_order=True).agg(value.alias("value"))


def _fold_longs(value: pl.Expr, frame: Pairs) -> Pairs:
    numbers = frame.with_columns(_parsed(frame, frame["value"], pl.Int64))
    return _per_key(numbers, value).cast({"value": pl.String})


def _fold_doubles(frame: Pairs) -> Pairs:
    numbers = frame.with_columns(_parsed(frame, frame["value"].str.strip_chars(), pl.Float64))
    # One addition after another, as in Java. A plain sum would choose an order of its own.
    return _per_key(numbers, _VALUE.cum_sum().last()).cast({"value": pl.String})


def _report_doubles(folded: Pairs) -> Pairs:
    totals = folded["value"].cast(pl.Float64) + 0.0
    return pairs(folded["key"], pl.Series(map(_java_double, totals), dtype=pl.String))


def _fold_strings(value: pl.Expr, frame: Pairs) -> Pairs:
    # Java compares UTF-16, which puts U+E000 to U+FFFF last. These bytes are free in UTF-8.
    leads, last = ["\xee", "\xef"], ["\xfe", "\xff"]
    chosen = _per_key(frame.with_columns(_VALUE.str.replace_many(leads, last)), value)
    return chosen.with_columns(_VALUE.str.replace_many(last, leads))


def _fold_histogram(frame: Pairs) -> Pairs:
    """A value is an item, or an item, a tab and how often it occurred."""
    item, count = frame["value"].str.extract_groups("^(.*)\t(.*)$").struct.unnest()
    items = frame.with_columns(
        item.fill_null(frame["value"]).alias("item"),
        _parsed(frame, count.fill_null("1"), pl.Int64).alias("value"),
    )
    totals = items.group_by("key", "item", maintain_order=True).agg(_VALUE.sum())
    return totals.select("key", value=pl.concat_str("item", "value", separator="\t"))


def _report_histogram(folded: Pairs) -> Pairs:
    groups = _per_key(folded, _VALUE.str.extract("\t([^\t]*)$").cast(pl.Int64).sort())
    return pairs(groups["key"], pl.Series(map(_statistics, groups["value"].to_list())))


def _statistics(counts: list[int]) -> str:
    mean = float(sum(counts)) / len(counts)
    squares = reduce(add, ((count - mean) * (count - mean) for count in counts))
    deviation = math.sqrt(squares / len(counts))
    ranks = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
    return "\t".join([*map(str, ranks), _java_double(mean), _java_double(deviation)])


def _java_double(number: float) -> str:
    if not math.isfinite(number):
        return str(Decimal(number).copy_abs() if math.isnan(number) else Decimal(number))
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():e}".partition("e")
    return f"{digits}{'' if '.' in digits else '.0'}E{int(exponent)}"


_AGGREGATORS = {
    "LongValueSum": _Aggregator(partial(_fold_longs, _VALUE.sum())),
    "LongValueMax": _Aggregator(partial(_fold_longs, _VALUE.max())),
    "LongValueMin": _Aggregator(partial(_fold_longs, _VALUE.min())),
    "DoubleValueSum": _Aggregator(_fold_doubles, _report_doubles),
    "StringValueMax": _Aggregator(partial(_fold_strings, _VALUE.max())),
    "StringValueMin": _Aggregator(partial(_fold_strings, _VALUE.min())),
    "UniqValueCount": _Aggregator(
        lambda frame: frame.unique(keep="first", maintain_order=True),
        lambda folded: _per_key(folded, pl.len().cast(pl.String)),
    ),
    "ValueHistogram": _Aggregator(_fold_histogram, _report_histogram),
}
