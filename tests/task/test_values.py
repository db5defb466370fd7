from collections import Counter, defaultdict
from dataclasses import make_dataclass
from typing import NamedTuple

import numpy as np
import pytest

from chrysaor.task.collect import collect
from chrysaor.task.columns import to_column, to_objects
from chrysaor.task.pairs import as_tuples, concat, encode_block, pairs
from chrysaor.task.values import MAX_NESTING, PairError, find_class, pack, unpack
from tests.task.specimens import EVERYTHING, FAMILIES, INF, NAN


def collected(*yielded):
    return [pair for frame in collect(yielded) for pair in as_tuples(frame)]


@pytest.mark.parametrize("items", [*FAMILIES.values(), EVERYTHING], ids=[*FAMILIES, "all"])
def test_a_column_gives_back_what_went_in(items):
    assert repr(to_objects(to_column(items))) == repr(items)


def test_each_type_survives_alone_and_when_columns_are_joined():
    frames = [pairs(to_column([item]), to_column([(item, 1)])) for item in EVERYTHING]
    expected = [(item, (item, 1)) for item in EVERYTHING]
    assert repr([pair for frame in frames for pair in as_tuples(frame)]) == repr(expected)
    assert repr(list(as_tuples(concat(frames)))) == repr(expected)


def test_types_may_change_after_any_number_of_pairs():
    yielded = [(item, item) for item in EVERYTHING for _ in range(37)]
    assert repr(collected(yielded)) == repr(yielded)


def test_equal_pairs_give_equal_bytes_whatever_their_history():
    items = [(f"a long string, number {n}", n % 2 == 0, None, n / 2) for n in range(50)]
    whole = pairs(to_column(items), to_column([True] * 50))
    fresh = pairs(to_column(items[3:20]), to_column([True] * 17))
    assert encode_block(whole[3:20]) == encode_block(fresh)
    assert encode_block(concat([whole[3:9], whole[9:20]])) == encode_block(fresh)
    assert len({encode_block(pairs(*[to_column([n])] * 2)) for n in (NAN, -NAN, INF - INF)}) == 1
    assert pack({8, 0}) == pack({0, 8})


def test_a_value_is_kept_as_it_was_when_it_was_yielded():
    def growing():
        seen = []
        for n in range(200):
            seen.append(n)
            yield (n, seen) if n > 150 else (n, 0), seen

    keys, values = zip(*collected(growing()), strict=True)
    assert list(map(len, values)) == list(range(1, 201))
    assert [len(seen) for _, seen in keys[151:]] == list(range(152, 201))


def test_subclasses_and_numpy_scalars_become_the_built_in_type():
    given = [Counter("aa"), defaultdict(list), np.int64(1), np.uint64(2**64 - 1), np.float32(0.5)]
    assert repr(unpack(pack(given))) == repr([{"a": 2}, {}, 1, 2**64 - 1, 0.5])


@pytest.mark.parametrize("value", [object(), 1j, np.zeros(2), range(3), [len], (n for n in "a")])
def test_other_types_are_refused_by_name(value):
    with pytest.raises(PairError, match="cannot be of type"):
        collected([(1, value)])


@pytest.mark.parametrize(
    "result", [("a", 1), "ab", ["ab"], [{"k": 1, "v": 2}], [(1, 2, 3)], [1], 5]
)
def test_what_is_not_pairs_is_never_taken_for_them(result):
    with pytest.raises(PairError, match=r"\(key, value\) pair"):
        collected(result)


@pytest.mark.parametrize("wrap", [lambda x: (x,), lambda x: [x], lambda x: {"k": x}])
def test_nesting_has_a_limit(wrap):
    value = 0
    for depth in range(1, 20_000):
        value = wrap(value)
        if depth == MAX_NESTING:
            assert collected([(value, value)]) == [(value, value)]
    with pytest.raises(PairError, match="nested"):
        collected([(1, value)])


def test_a_value_that_holds_itself_is_refused():
    loop = []
    loop += [(loop,), (loop,)]
    with pytest.raises(PairError, match="holds itself"):
        pack(loop)


@pytest.mark.parametrize("define", [make_dataclass, NamedTuple])
@pytest.mark.parametrize("fields", ["a", "abc", "ac"])
def test_a_class_whose_fields_have_changed_is_refused(define, fields):
    packed = pack(define("Changing", [("a", int), ("b", int)])(1, 2))
    changed = define("Changing", [(name, int) for name in fields])
    find_class.cache_clear()
    with pytest.raises(PairError, match=f"{changed.__name__} with the fields a, b"):
        unpack(packed)
