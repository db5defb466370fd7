"""The quorum rule, against what it is meant to achieve."""

from itertools import combinations, product

import pytest

from chrysaor.protocol.events import Seat
from chrysaor.protocol.quorum import has_quorum, seats_per_cloud

BUDGETS = list(product(range(4), repeat=2))


def could_all_be_wrong(seats, f, t):
    """Try every set of liars: could they and accidents in the other seats explain these votes?"""
    clouds = {seat.cloud for seat in seats}
    return any(
        len(liars) + sum(seat.cloud not in liars for seat in seats) <= max(f, t)
        for count in range(t + 1)
        for liars in combinations(clouds, count)
    )


@pytest.mark.parametrize(("f", "t"), BUDGETS)
def test_accepts_exactly_what_no_faults_within_the_budget_can_explain(f, t):
    for counts in product(range(5), repeat=5):
        seats = [Seat(cloud, n) for cloud, k in zip("abcde", counts, strict=True) for n in range(k)]
        assert has_quorum(seats, f, t) == (not could_all_be_wrong(seats, f, t)), counts


@pytest.mark.parametrize(("f", "t"), BUDGETS)
def test_honest_clouds_reach_a_quorum_by_themselves(f, t):
    seats = [Seat(cloud, n) for cloud in "abcd"[: t + 1] for n in range(seats_per_cloud(f, t))]
    assert has_quorum(seats, f, t)


def test_a_seat_counts_once():
    assert not has_quorum([Seat("a", 0), Seat("a", 0)], f=1, t=0)
    assert has_quorum([Seat("a", 0), Seat("a", 1)], f=1, t=0)
