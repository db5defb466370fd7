"""What votes cost, and what they keep from the user."""

import pytest


def executions(report):
    return {name: cloud["executions"] for name, cloud in report["clouds"].items()}


def outvoted(report):
    return {name: sorted(c["outvoted_on"]) for name, c in report["clouds"].items() if c["outvoted"]}


def test_without_a_fault_two_clouds_run_each_task_and_the_spare_is_not_even_started(clean):
    report, _ = clean
    assert report["tasks"] == {"map": 4, "reduce": 2}
    assert executions(report) == {"a": 6, "b": 6, "c": 0}
    assert report["executions"] == 12
    assert report["clouds"]["c"]["state"] == "unused"
    assert (report["state"], report["resumed"], outvoted(report)) == ("verified", 0, {})


@pytest.mark.parametrize(
    ("options", "replicas"),
    [
        ("-f 2 -t 0", {"a": 3}),
        ("-f 2 -t 1", {"a": 1, "b": 1, "c": 1}),
        ("-f 1 -t 2", {"a": 1, "b": 1, "c": 1, "d": 0, "e": 0}),
        ("--replication job", {"a": 1, "b": 1, "c": 0}),
        ("--replication none", {"a": 1, "b": 0, "c": 0}),
    ],
)
def test_each_task_runs_as_often_as_the_rules_say(cli, wordcount, clean, options, replicas):
    report = wordcount(*options.split()).report
    assert executions(report) == {name: 6 * count for name, count in replicas.items()}
    assert report["state"] == ("unverified" if "none" in options else "verified")
    assert cli.parts() == clean[1]


@pytest.mark.parametrize("drill", ["lie:a:map-40", "lie:b:reduce-9"])
def test_one_corrupt_task_of_eighty_costs_at_most_three_executions(cli, drill):
    cli.write("in.txt", "".join(f"{n:09} {n * n % 997:09}\n" for n in range(640)))
    ran = cli.run("wordcount", "in.txt", "--split-size", 200, "--reducers", 16, "--inject", drill)
    _, cloud, task = drill.split(":")
    assert ran.report["tasks"] == {"map": 64, "reduce": 16}
    assert 160 < ran.report["executions"] <= 163
    assert outvoted(ran.report) == {cloud: [task]}
    assert f"outvoted on {task}" in ran.stderr


def test_job_level_replication_repeats_the_whole_job_for_one_fault(cli, wordcount, clean):
    report = wordcount("--replication", "job", inject=["flip:a:reduce-1"]).report
    assert report["executions"] >= 12 + 6
    assert outvoted(report) == {"a": ["reduce-1"]}
    assert cli.parts() == clean[1]


def test_a_lie_counts_once_however_often_it_is_repeated(cli, wordcount, clean):
    report = wordcount("--repeats", 5, inject=["lie:a:reduce-0"]).report
    [dispute] = report["disputes"]
    lies = [e["vote"] for e in dispute["executions"] if e["cloud"] == "a" and e["vote"]]
    assert len(lies) >= 5 and len(set(lies)) == 1 and lies[0] != dispute["accepted"]
    assert cli.parts() == clean[1]


def test_two_colluding_clouds_lose_at_t_2(cli, wordcount, clean):
    report = wordcount("-t", 2, inject=["lie:a", "lie:b"]).report
    votes = [
        {e["cloud"]: e["vote"] for e in d["executions"] if e["vote"]} for d in report["disputes"]
    ]
    assert any(vote.get("a") == vote.get("b", "none") for vote in votes)
    assert outvoted(report).keys() == {"a", "b"}
    assert cli.parts() == clean[1]


def test_the_same_drill_does_reach_the_user_without_replication(cli, wordcount, clean):
    ran = wordcount("--replication", "none", inject=["lie:a:map-1"])
    assert "Not verified" in ran.stderr
    assert cli.parts() != clean[1]


@pytest.mark.parametrize(
    "drills",
    [
        ["swap:a:reduce", "swap:b:reduce", "swap:c:reduce"],
        ["outage:a", "garbage:b"],
        ["lie:a", "outage:b"],
        ["lie:a", "lie:b"],
    ],
    ids=" ".join,
)
def test_with_too_many_bad_clouds_there_is_no_output(cli, wordcount, drills):
    ran = wordcount(inject=drills, status=4)
    assert ran.report["state"] == "failed"
    assert "no output" in ran.stderr and "Traceback" not in ran.stderr
    assert sorted(path.name for path in cli.folder.iterdir()) == [".home", "in.txt"]
