import time

import pytest

from chrysaor.errors import UsageError
from chrysaor.planning.model import Stage, Work
from chrysaor.proxy import history
from chrysaor.proxy.inputs import find_inputs
from chrysaor.proxy.options import Options
from chrysaor.proxy.python_jobs import from_file
from chrysaor.proxy.report import Execution
from chrysaor.proxy.reputation import remembered
from chrysaor.proxy.run import Run
from tests.harness import prose

EU = 'labels = ["eu"]\n'
TEXT = prose(200)


@pytest.fixture
def prepared(cli, monkeypatch):
    """A run that has not started, as the command line would make it."""
    monkeypatch.setenv("CHRYSAOR_HOME", str(cli.home))
    monkeypatch.chdir(cli.folder)
    cli.write("in.txt", TEXT)

    def prepare(clouds="clouds.toml", **given):
        options = Options(clouds=clouds, **given)
        return Run(from_file("wordcount", options), find_inputs({"": ["in.txt"]}, [""]), options)

    return prepare


def order(run):
    return "".join(cloud.name for cloud in run.clouds)


def test_a_confined_job_reaches_no_other_cloud_even_in_recovery(cli, linked, contacted):
    tempting = "slots = 1000\nbandwidth = '100GB/s'"
    arguments = "wordcount", cli.write("in.txt", TEXT), *linked(x=tempting, a=EU, b=EU, c=EU)
    report = cli.run(*arguments, "--only", "eu", "--inject", "outage:a:reduce").report
    assert report["clouds"]["c"]["executions"] and "x" not in report["clouds"]
    # Now only the forbidden cloud could save the job.
    drills = "--inject", "garbage:a", "--inject", "lie:b"
    cli.run(*arguments, "--only", "eu", *drills, out="other", status=4)
    assert contacted() == "abc" and not (cli.folder / "x").exists()
    assert TEXT[:200].encode() in (cli.folder / "a.received").read_bytes()  # The tap does work.


@pytest.mark.parametrize("command", ["run", "plan"])
def test_too_few_clouds_are_refused_before_anything_moves(cli, linked, contacted, command):
    arguments = "wordcount", cli.write("in.txt", TEXT), *linked(x="", a=EU, b=EU), "-o", "out"
    ran = cli(command, *arguments, "--only", "eu", status=2)
    assert "t=1 needs 3 clouds with the label eu, and clouds.toml has 2" in ran.stderr
    assert contacted() == "" and not (cli.folder / "out").exists()


def test_the_cheapest_start_and_the_next_cheapest_is_the_spare(cli, linked, contacted):
    prices = {"a": 4, "b": 3, "c": 1, "d": 2}
    clouds = linked(**{name: f"prices.gb_in = {price}e6" for name, price in prices.items()})
    arguments = *clouds, "--prefer", "money", "--inject", "garbage:d"
    ran = cli.run("wordcount", cli.write("in.txt", TEXT), *arguments)
    assert list(ran.report["clouds"]) == ["c", "d", "b", "a"] and contacted() == "bcd"
    bill = sum(prices[name] * c["bytes_in"] / 1e3 for name, c in ran.report["clouds"].items())
    assert ran.report["cost"]["total"] == pytest.approx(bill)
    assert f"about {bill:,.2f}" in ran.stderr


def test_a_run_leaves_a_record_that_steers_the_next(cli, linked, prepared):
    clouds = linked(a="", b="", c="", d="")
    assert order(prepared()) == "abcd"
    cli.run("wordcount", "in.txt", *clouds, "--inject", "lie:a:map")
    assert order(prepared()) == "bcda"
    assert order(prepared(inject=["lie:a"])) == "abcd"

    linked(d="", c="", b="", a="")
    assert order(prepared()) == "cbda"  # They still have the input.
    history.forget_staged(prepared().clouds)
    assert order(prepared()) == "dcba"


def test_a_cloud_that_was_slow_by_the_proxys_clock_is_passed_over(linked, prepared):
    linked(a="", b="", c="")
    run = prepared()
    with remembered(run.chooser, run.tracker):
        for name, seconds in {"a": 60, "b": 10}.items():
            run.tracker.cloud_up(name, "")
            claimed = Execution("map-0", name, 0, seconds, "verified", "vote", seconds=1 / seconds)
            run.tracker.report.timeline.append(claimed)
        run.tracker.finished(None)
    assert order(prepared()) == "bca"


def test_embedded_clouds_keep_their_order(prepared):
    with history.amending(prepared(None).clouds[0]) as records:
        records["a"].note_run(time.time(), had_trouble=True, slowness=10)
    assert order(prepared(None)) == "abc"


def test_a_run_chooses_by_the_sample_that_plan_took(linked, prepared):
    linked(a="prices.slot_hour = 1", b="prices.gb_in = 1", c="prices = {slot_hour = 9, gb_in = 9}")
    run = prepared(prefer="money")
    assert order(run) == "abc"
    history.remember_work(run.chooser.job, Work((Stage("map", 1, 3600, 3600, 0),)))
    assert order(prepared(prefer="money")) == "bac"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("", "--prefer money needs clouds that have `prices`"),
        ('bandwidth = "20Mb/s"', "'20Mb/s' is not a bandwidth"),
        ("slots = 0", r"clouds\.a\.slots"),
        ("prices.hour = 1", "unknown field `hour`"),
        ("prices.gb_in = nan", r"clouds\.a\.prices\.gb_in"),
    ],
)
def test_bad_settings_are_named(linked, prepared, setting, message):
    linked(a=setting, b="", c="")
    with pytest.raises(UsageError, match=message):
        prepared(prefer="money")
