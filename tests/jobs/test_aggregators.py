from datetime import timedelta
from decimal import Decimal

import pytest

from chrysaor import Job, agg
from chrysaor.task.values import PairError
from tests.task.specimens import NAN

LONG = Decimal("1" * 40 + ".01")  # Python's own context keeps 28 digits.


@pytest.fixture(params=[1, 1000], ids=["a split each", "one split"])
def reduce(request, write):
    def reduce(aggregator, values):
        job = Job(lambda line: [("k", values[int(line)])], reducer=aggregator)
        write("in", "\n".join(map(str, range(len(values)))))
        return dict(job.run_here("in", split_size=request.param))["k"]

    return reduce


@pytest.mark.parametrize(
    ("aggregator", "values", "expected"),
    [
        (agg.sum, [2**62, 2**62, 1], 2**63 + 1),
        (agg.sum, [-(2**63), -1], -(2**63) - 1),
        (agg.sum, [10**30, 1, -(10**30)], 1),
        (agg.sum, [LONG, Decimal("0.010"), 1], Decimal("1" * 39 + "2.020")),
        (agg.sum, [1e16, 1.0, -1e16], 1.0),
        (agg.sum, [True, True], 2),
        (agg.sum, [timedelta(hours=1), timedelta(days=1)], timedelta(hours=25)),
        (agg.mean, [2**63, 2**63 + 2, -(2**64)], 2 / 3),
        (agg.mean, [Decimal("1.00"), Decimal("2.00")], Decimal("1.50")),
        (agg.mean, [timedelta(hours=1), timedelta(hours=2)], timedelta(minutes=90)),
        (agg.min, [2**53 + 1, 2.0**53 + 2], 2**53 + 1),
        (agg.min, [1.0, NAN, 0.0], NAN),
        (agg.max, [NAN, 1.0], NAN),
        (agg.max, [Decimal("2.50"), Decimal("2.5")], Decimal("2.50")),
        (agg.count, [None, None, NAN], 3),
        (agg.first, [None, 1], None),
        (agg.last, [1, None], None),
    ],
)
def test_aggregators_are_exact(reduce, aggregator, values, expected):
    assert repr(reduce(aggregator, values)) == repr(expected)
    assert repr(list(aggregator("k", iter(values)))) == repr([("k", expected)])


@pytest.mark.parametrize(
    ("aggregator", "values", "cause"),
    [
        (agg.sum, ["1", "2"], "unsupported operand"),
        (agg.sum, [1, None], "unsupported operand"),
        (agg.sum, [Decimal(1), 0.5], "unsupported operand"),
        (agg.max, [1, "a"], "not supported"),
        (agg.sum, [Decimal("1e999999"), 1], "100,000 digits"),
    ],
)
def test_values_that_cannot_be_folded_are_refused_with_their_key(reduce, aggregator, values, cause):
    with pytest.raises(PairError, match=f"{aggregator} cannot take .* key 'k': .*{cause}"):
        reduce(aggregator, values)
