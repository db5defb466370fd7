from decimal import Decimal
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chrysaor.task.columns import to_column
from chrysaor.task.ordering import comparable, sort_key, sort_keys
from chrysaor.task.values import PairError
from tests.task.specimens import FAMILIES, HASHABLE, NAN, NUMBERS, identity_in_a_dict

ORDERED = FAMILIES | {"numbers": NUMBERS}
ODD = {
    "NaN": [1.0, NAN, -NAN, float("inf")],
    "NaN in a pair": [(NAN, 1), (-NAN, 0), (2.0, 5)],
    "anything": HASHABLE,
    "anything in a pair": [(key, 0) for key in HASHABLE],
}


def test_sort_keys_are_equal_when_a_dict_says_so():
    keys = [(sort_key(key), {identity_in_a_dict(key)}) for key in HASHABLE]
    for (first, one), (second, other) in product(keys, repeat=2):
        assert (first == second) == (one == other), (one, other)


@pytest.mark.parametrize("keys", ORDERED.values(), ids=ORDERED)
def test_keys_sort_as_in_python(keys):
    assert repr(sorted(keys, key=sort_key)) == repr(sorted(keys))
    pairs = list(product(keys[:12], repeat=2))
    assert sorted(pairs, key=sort_key) == sorted(pairs)


numbers = st.integers() | st.floats(allow_nan=False) | st.decimals(allow_nan=False)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(numbers) | st.lists(st.lists(st.text("\0\1\2a", max_size=3), max_size=3)))
def test_generated_keys_sort_as_in_python(keys):
    assert repr(sorted(keys, key=sort_key)) == repr(sorted(keys))


@pytest.mark.parametrize("keys", (ORDERED | ODD).values(), ids=ORDERED | ODD)
def test_columns_agree_with_single_keys(keys):
    for some in keys, keys[:1], [(key, "x") for key in keys]:
        expected = list(map(sort_key, some))
        assert sort_keys(to_column(some)).to_list() == expected
        ranks = comparable(to_column(some)).to_frame("rank").with_row_index()
        ordered = ranks.sort("rank", maintain_order=True)
        assert ordered["index"].to_list() == sorted(range(len(some)), key=expected.__getitem__)
        assert len(ordered["rank"].rle()) == len(ranks.group_by("rank").len()) == len(set(expected))


def test_a_vast_exponent_is_refused_before_it_is_spelled_out():
    with pytest.raises(PairError, match="exponent"):
        sort_key(Decimal("1e999999999"))
