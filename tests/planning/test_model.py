from dataclasses import replace

import pytest
from pytest import approx

from chrysaor.planning.model import Setting, Stage, Venue, Work, forecast, forecast_loss
from chrysaor.planning.plan import MOST_CHOICES, make_plan
from chrysaor.planning.prices import HOUR, Prices
from chrysaor.planning.ranking import rank
from chrysaor.planning.record import CloudRecord, relative_slowness
from chrysaor.planning.scaling import Trial, Trials
from chrysaor.sizes import GB, MB, parse_rate

DAY = 24 * HOUR
SETTING = Setting(f=1, t=1, cores=2)
WORK = Work((Stage("map", 100, 10, 10, 2 * GB), Stage("reduce", 10, 20, 20, GB)))
PRICES = Prices(slot_hour=3.6, gb_in=1, gb_out=2, gb_month=1000)


def cloud(name, **changes):
    return replace(Venue(name, 10, 100 * MB, lacks_files=10 * GB), **changes)


def names(venues):
    return "".join(venue.name for venue in venues)


@pytest.mark.parametrize(("link", "stays"), [("20Mbit/s", True), ("1Gbit/s", False)])
def test_the_example_of_above_the_clouds(link, stays):
    work = Work((Stage("map", 1000, HOUR, HOUR, 0),))  # 500 GB at 2 instance-hours each.
    prices = Prices(slot_hour=0.10, gb_in=0.10)
    rented = Venue("rented", 1000, parse_rate(link), prices, lacks_files=500 * GB)
    plan = make_plan(work, [rented], Setting(0, 0, 20), Venue("home", 20, shares_cores=True))
    assert plan.home.seconds / HOUR == approx(50)
    assert plan.unreplicated.cost.total == approx(150, abs=0.01)
    assert plan.unreplicated.seconds / HOUR == approx(56.6 if stays else 2.1, abs=0.05)
    assert plan.stay_home is stays


def test_a_run_without_faults_by_hand():
    found = forecast(WORK, [cloud("a", prices=PRICES), cloud("b", prices=PRICES)], SETTING)
    assert found.seconds == approx(100 + 100 + 20 + 5)  # Staging, maps, reduces and delivery.
    assert found.executions == 220
    assert found.bytes_moved == approx(21 * GB, rel=1e-4)
    assert found.cost.compute == approx(2.4)
    assert found.cost.transfer_in == approx(20, rel=1e-4)
    assert found.cost.transfer_out == approx(2, rel=1e-3)
    assert found.cost.storage == approx(1000 * 26 * 225 / (730 * HOUR))
    assert found.cost.total == approx(26.63, abs=0.01)


def test_money_is_left_out_unless_every_cloud_used_has_prices():
    assert forecast(WORK, [cloud("a", prices=PRICES), cloud("b")], SETTING).cost is None
    assert forecast(WORK, [cloud(n, prices=Prices()) for n in "ab"], SETTING).cost.total == 0


def test_embedded_clouds_share_the_cores():
    team = [Venue(name, 2, shares_cores=True) for name in "ab"]
    setting = replace(SETTING, delivers=False)
    assert forecast(WORK, team, setting).seconds == 1200
    assert forecast(WORK, team[:1], replace(setting, f=0, t=0)).seconds == 600


@pytest.mark.parametrize(("f", "t", "clouds", "seats"), [(1, 0, 1, 2), (2, 1, 3, 3), (3, 1, 3, 5)])
def test_there_are_as_many_seats_as_a_quorum_needs(f, t, clouds, seats):
    team = [cloud(name) for name in "abc"[:clouds]]
    assert forecast(WORK, team, Setting(f, t, 2)).executions == 110 * seats


def test_a_lost_cloud_is_worst_when_its_successor_must_be_staged():
    team, spare = [cloud("a"), cloud("b", silence_seconds=30)], cloud("c")
    loss = forecast_loss(WORK, team, [spare], SETTING)
    assert (loss.lost, loss.clouds) == ("b", ["a", "b", "c"])
    assert loss.seconds == approx(225 + 30 + 100 + 100)
    assert loss.bytes_moved == approx(31 * GB, rel=1e-4)


def test_a_successor_copies_map_output_only_if_that_is_quicker():
    def moved(map_output):
        work = Work((Stage("map", 10, 1, 1, map_output), Stage("reduce", 10, 1000, 1000, 0)))
        team = [cloud("a", lacks_files=0), cloud("b", lacks_files=0)]
        return forecast_loss(work, team, [cloud("c")], SETTING).bytes_moved

    assert moved(GB) == approx(2 * GB, rel=1e-3)
    assert moved(50 * GB) == approx(10 * GB, rel=1e-3)


def test_a_loss_without_a_spare_falls_on_the_others_or_is_fatal():
    team = [cloud(name) for name in "abc"]
    assert forecast_loss(WORK, team, [], Setting(2, 1, 2)).executions > 330
    assert forecast_loss(WORK, team[:1], [], Setting(0, 0, 2)) is None


@pytest.mark.parametrize(
    ("changes", "order"),
    [
        ({}, "abc"),
        ({"lacks_files": 0}, "bac"),
        ({"slots": 50}, "bac"),
        ({"bytes_per_second": MB}, "acb"),
        ({"pace": 2}, "acb"),
        ({"risk": 0.5}, "acb"),
        ({"slots": 1000, "lacks_data_sets": MB}, "acb"),
    ],
    ids=str,
)
def test_what_moves_a_cloud_in_the_order(changes, order):
    venues = [cloud("a"), cloud("b", **changes), cloud("c")]
    assert names(rank(WORK, venues, SETTING, by_money=False)) == order


def test_money_prefers_the_cheap_and_doubts_the_unpriced():
    venues = [
        cloud("a"),
        cloud("b", slots=100, prices=Prices(slot_hour=2)),
        cloud("c", slots=1, prices=Prices(slot_hour=1)),
    ]
    assert names(rank(WORK, venues, SETTING, by_money=False)) == "bac"
    assert names(rank(WORK, venues, SETTING, by_money=True)) == "cba"


def test_a_plan_of_many_clouds_counts_the_choices_that_it_leaves_out():
    plan = make_plan(WORK, [cloud(f"c{n}") for n in range(25)], Setting(12, 12, 2), None)
    assert len(plan.choices) + plan.choices_left_out == 5_200_300
    assert len(plan.choices) == MOST_CHOICES and plan.choices[0].spares[0] == "c13"


def test_scaling_tells_overhead_from_work_and_sees_output_level_off():
    def trial(tasks, size):
        seconds = 0.05 * tasks + size / (10 * MB)
        return Trial(tasks, size, 100 * size**0.5, seconds, seconds / 2)

    stage = Trials(trial(2, 1000), trial(2, MB), trial(2, 2 * MB)).scaled("reduce", 10, 100 * MB)
    assert (stage.task_seconds, stage.task_cpu_seconds) == approx((1.05, 0.525))
    assert stage.output_bytes == approx(MB)


def test_a_record_fades_with_good_runs_and_with_time():
    record = CloudRecord("a")
    record.note_run(DAY, had_trouble=True, slowness=4)
    assert (record.risk(DAY), record.pace(DAY)) == (0.5, 2)
    assert record.risk(8 * DAY) == 0.25
    assert (record.risk(60 * DAY), record.pace(60 * DAY)) == (0, 1)
    for _ in range(4):
        record.note_run(DAY, had_trouble=False, slowness=1)
    assert (record.risk(DAY), record.pace(DAY)) == (0, 1)


def test_beating_a_slow_cloud_does_not_make_one_fast():
    assert relative_slowness({"a": 1, "b": 4}, {"a": 1, "b": 4}) == approx({"a": 1, "b": 4})
    assert relative_slowness({"a": 1}, {"a": 1}) == {}
