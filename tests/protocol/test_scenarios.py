"""What each kind of trouble costs. Unless a test says otherwise, f = t = 1 and c is the spare."""

from collections import Counter
from itertools import count, product
from math import inf

import pytest

from chrysaor.protocol.coordinator import Coordinator
from chrysaor.protocol.events import (
    Accept,
    AttemptFailed,
    Cancel,
    CancelCopy,
    CloudDown,
    CloudTraits,
    Copy,
    JobFailed,
    Known,
    NoQuorum,
    NotDeterministic,
    Outvoted,
    PhaseAdded,
    PhaseDone,
    Rules,
    Start,
    TaskId,
    Tick,
    Voted,
)
from simulation.script import RIGHT, Play, Script, map_reduce

JOB = map_reduce(64, 16)
FAULT_FREE_ATTEMPTS = 2 * (64 + 16)
MAP, REDUCE = TaskId(0, 3), TaskId(1, 2)
PATIENCE = CloudTraits("a").patience_seconds


def play(phases=JOB, **script):
    return Play(Script(phases=phases, **script))


def succeed(phases=JOB, **script):
    run = play(phases, **script)
    assert run.ending == PhaseDone(len(phases) - 1)
    assert {accept.manifest for accept in run.issued(Accept)} <= {RIGHT}
    return run


def at(cloud, task, outcome, times=inf):
    """That outcome for one task in one cloud, and the right one everywhere else."""
    seen = count()
    return lambda *where: outcome if where == (cloud, task) and next(seen) < times else RIGHT


def extra_attempts(run):
    return len(run.attempts()) - FAULT_FREE_ATTEMPTS


def copied_to(run, cloud):
    copies = [copy for copy in run.issued(Copy) if copy.target == cloud]
    return sorted((output, copy.segment) for copy in copies for output in copy.outputs)


def known(tasks, holders):
    return dict.fromkeys(range(tasks), Known(RIGHT, frozenset(holders)))


def steps(count, tasks):
    chain = [{n: [TaskId(phase, n)] for n in range(tasks)} for phase in range(count - 1)]
    return [PhaseAdded(tasks), *(PhaseAdded(tasks, reads) for reads in chain)]


# No fault


@pytest.mark.parametrize(("f", "t"), list(product(range(4), repeat=2)))
def test_no_fault_costs_one_job_per_cloud_and_phase_and_leaves_spares_idle(f, t):
    replicas = max(f, t) + 1
    run = succeed(rules=Rules(f, t), clouds="abcdefg")
    assert set(Counter(run.attempts()).values()) == {replicas}
    assert [start.cloud for start in run.issued(Start)] == list("abcd"[:replicas]) * 2
    assert {copy.target for copy in run.issued(Copy)} == {None}
    assert not run.issued(Cancel)


def test_one_cloud_holds_every_seat_when_no_cloud_may_fail():
    run = succeed(rules=Rules(f=2, t=0), clouds="a")
    assert {len(accept.seats) for accept in run.issued(Accept)} == {3}
    assert len(run.attempts()) == 3 * (64 + 16)


def test_outputs_are_delivered_as_they_are_accepted():
    kinds = [type(command) for command in succeed([PhaseAdded(8, deliver=True)]).commands]
    assert kinds[2:-1] == [Accept, Copy] * 8


def test_a_phase_without_tasks_is_done_at_once():
    assert succeed(map_reduce(0, 1)).attempts() == [TaskId(1, 0)] * 2


# Wrong votes


@pytest.mark.parametrize("task", [MAP, REDUCE])
def test_a_flip_is_repeated_in_the_same_clouds(task):
    run = succeed(outcome=at("a", task, "wrong", times=1))
    assert extra_attempts(run) == 2
    assert run.issued(Outvoted) == [Outvoted(task, "a")]
    assert not run.attempts("c")


def test_a_lie_about_a_map_is_settled_by_the_spare_and_repaired_by_a_copy():
    run = succeed(outcome=at("a", MAP, "wrong"), output_size=10**9)
    assert extra_attempts(run) == 3
    assert run.attempts("c") == [MAP]
    assert copied_to(run, "a") == [(MAP, None)]
    assert run.coordinator.holders(MAP) == {"a", "b", "c"}


def test_a_spare_gets_only_the_segment_of_the_reduce_that_it_takes():
    run = succeed(outcome=at("a", REDUCE, "wrong"), output_size=10**9)
    assert extra_attempts(run) == 3
    assert copied_to(run, "c") == [(TaskId(0, n), REDUCE.number) for n in range(64)]


@pytest.mark.parametrize("repeats", [0, 1, 3])
def test_repeats_come_before_the_spare(repeats):
    run = succeed(rules=Rules(repeats=repeats), outcome=at("a", MAP, "wrong"))
    assert extra_attempts(run) == 2 * repeats + 1


def test_a_cloud_that_keeps_lying_loses_its_seats_in_this_phase_and_the_next():
    run = succeed(map_reduce(1000, 16), outcome=lambda cloud, _: "wrong" if cloud == "a" else RIGHT)
    assert len(run.issued(Outvoted)) < 30
    assert len(run.issued(Start)) < 15
    assert {task.phase for task in run.attempts("a")} == {0}


def test_a_suspect_is_still_used_when_the_quorum_needs_it():
    flipped = set()

    def flips_each_once(cloud, task):
        if cloud == "b" or task in flipped:
            return RIGHT
        flipped.add(task)
        return "wrong"

    run = succeed(outcome=flips_each_once, events=[(0, CloudDown("c"))])
    assert len(run.issued(Outvoted)) == 64 + 16


@pytest.mark.parametrize(("size", "is_copied"), [(1_000, True), (10**9, False)])
def test_a_successor_copies_or_computes_whichever_is_cheaper(size, is_copied):
    run = succeed(events=[(3.25, CloudDown("a"))], output_size=size)
    maps = [TaskId(0, n) for n in range(64)]
    assert copied_to(run, "c") == ([(task, None) for task in maps] if is_copied else [])
    assert [task for task in run.attempts("c") if task.phase == 0] == ([] if is_copied else maps)


def test_two_colluding_clouds_are_outvoted_at_t_2():
    run = succeed(
        rules=Rules(t=2), clouds="abcde", outcome=lambda c, _: "wrong" if c in "ab" else RIGHT
    )
    assert {outvoted.cloud for outvoted in run.issued(Outvoted)} == {"a", "b"}


def test_only_the_first_answer_of_the_cloud_that_was_asked_counts():
    coordinator = Coordinator(Rules(), [CloudTraits(name) for name in "abc"])
    ours, theirs = (s.attempts[0].id for s in coordinator.handle(PhaseAdded(1), 0))
    for event in (
        Voted("a", ours, RIGHT),
        Voted("a", ours, "wrong"),
        Voted("a", theirs, RIGHT),
        Voted("c", theirs, RIGHT),
        Voted("a", 99, RIGHT),
        AttemptFailed("a", theirs),
    ):
        assert coordinator.handle(event, 0) == []
    accept, done = coordinator.handle(Voted("b", theirs, RIGHT), 0)
    assert (accept.manifest, done) == (RIGHT, PhaseDone(0))


def test_a_wrong_vote_that_crosses_its_cancellation_is_outvoted():
    coordinator = Coordinator(Rules(), [CloudTraits(name) for name in "abc"])
    slow, quick = (s.attempts[0].id for s in coordinator.handle(PhaseAdded(1), 0))
    coordinator.handle(Voted("b", quick, RIGHT), 1)
    (backup,) = coordinator.handle(Tick(), 60)
    assert Cancel("a", [slow]) in coordinator.handle(Voted("c", backup.attempts[0].id, RIGHT), 61)
    assert coordinator.handle(Voted("a", slow, "wrong"), 62) == [Outvoted(TaskId(0, 0), "a")]


# Bad bytes


def test_a_bad_segment_costs_a_copy_and_the_reduce_that_read_it():
    run = succeed(outcome=at("a", REDUCE, [MAP], times=1), output_size=10**9)
    assert copied_to(run, "a") == [(MAP, None)]
    assert extra_attempts(run) == 1


def test_a_bad_stored_map_output_is_copied_once_however_many_reduces_trip_over_it():
    tripped = set()

    def trips_once(cloud, task):
        if cloud != "a" or task.phase == 0 or task in tripped:
            return RIGHT
        tripped.add(task)
        return [MAP]

    run = succeed(outcome=trips_once)
    assert copied_to(run, "a") == [(MAP, None)]
    assert extra_attempts(run) == 16
    assert not run.attempts("c")


def test_a_bad_copy_at_delivery_is_taken_from_the_other_voter():
    run = succeed(is_bad=lambda *where: where == ("a", REDUCE))
    assert [copy.source for copy in run.issued(Copy) if REDUCE in copy.outputs] == ["a", "b"]
    assert extra_attempts(run) == 0


def test_lost_outputs_are_computed_again_by_one_replica_back_through_the_lineage():
    phases = [
        PhaseAdded(3, known=known(3, "")),
        PhaseAdded(2, shuffles=0, known=known(2, "")),
        PhaseAdded(1, {0: [TaskId(1, 1)]}, deliver=True, known=known(1, "")),
    ]
    assert succeed(phases).attempts() == [(0, 0), (0, 1), (0, 2), (1, 1), (2, 0)]


def test_a_recomputation_that_contradicts_the_manifest_is_outvoted():
    task = TaskId(0, 0)
    run = succeed([PhaseAdded(1, deliver=True, known=known(1, ""))], outcome=at("a", task, "no"))
    assert run.issued(Outvoted) == [Outvoted(task, "a")]
    assert run.coordinator.holders(task) == {"b"}


def test_a_lost_data_set_ends_the_job():
    stored = PhaseAdded(1, deliver=True, known=known(1, "ab"), computable=False)
    run = play([stored], is_bad=lambda *_: True)
    assert "no cloud can hand it over" in run.ending.reason


def test_work_goes_to_the_clouds_that_hold_its_input():
    run = succeed([PhaseAdded(64, known=known(64, "bc")), JOB[1]])
    assert [start.cloud for start in run.issued(Start)] == ["b", "c"]


def test_false_claims_of_bad_input_cost_little():
    run = succeed(outcome=lambda cloud, task: [MAP] if cloud == "a" and task.phase else RIGHT)
    assert len(copied_to(run, "a")) <= 5
    assert len(run.attempts("a")) <= 64 + 3 * 16
    assert not run.issued(Outvoted)


# Slowness


@pytest.mark.parametrize(
    "script",
    [
        {"seconds": lambda cloud, task: 2 if cloud == "a" else 1},
        {"seconds": lambda cloud, task: 1, "workers": {"a": 1, "b": 3}},
        {"seconds": lambda cloud, task: 600 if task == MAP else 1},
        {"seconds": lambda cloud, task: 600 if task == MAP else 1, "workers": {"a": 1, "b": 3}},
        {"seconds": lambda cloud, task: (600 if task == REDUCE else 1) * (1 + (cloud == "b") / 3)},
        {"seconds": lambda cloud, task: 4 if cloud == "a" and task == MAP else 0.01},
        {"copy_seconds": lambda copy: 60},
    ],
    ids=["half speed", "fewer workers", "skew", "behind skew", "uneven skew", "hiccup", "link"],
)
def test_honest_slowness_calls_no_spare(script):
    assert extra_attempts(succeed(**script)) == 0


@pytest.mark.parametrize("task", [TaskId(0, 0), TaskId(0, 63), REDUCE])
def test_one_stalled_task_gets_one_backup(task):
    run = succeed(seconds=lambda *where: inf if where == ("a", task) else 0.1)
    assert run.attempts("c") == [task]
    assert extra_attempts(run) == 1
    assert PATIENCE < run.seconds < succeed().seconds + 2 * PATIENCE
    assert not run.issued(Outvoted)


@pytest.mark.parametrize("seconds", [inf, 4], ids=["stalls", "drips"])
def test_a_cloud_that_is_slow_in_everything_is_overtaken_once(seconds):
    run = succeed(seconds=lambda cloud, _: seconds if cloud == "a" else 0.1)
    assert run.seconds < 2 * succeed().seconds + 2 * PATIENCE
    assert {task.phase for task in run.attempts("a")} == {0}
    assert len(run.issued(Start)) <= 7


def test_a_stall_in_every_phase_is_not_waited_for_in_every_phase():
    run = succeed(steps(10, 8), seconds=lambda c, task: inf if (c, task.number) == ("a", 0) else 0)
    assert run.seconds < 3 * PATIENCE


def test_a_slow_source_is_raced_and_then_avoided():
    phases = [PhaseAdded(100, deliver=True)] * 5
    run = succeed(phases, copy_seconds=lambda copy: inf if copy.source == "a" else 0.01)
    assert run.seconds < succeed(phases).seconds + 2 * PATIENCE
    assert len(run.issued(CancelCopy)) == sum(copy.source == "a" for copy in run.issued(Copy)) > 0


def test_a_slow_last_source_is_raced_by_a_recomputation():
    run = succeed(
        [PhaseAdded(1, deliver=True, known=known(1, "a"))],
        copy_seconds=lambda copy: inf if copy.source == "a" else 0.01,
    )
    assert run.attempts() == run.attempts("b") == [TaskId(0, 0)]


def test_the_timeout_spares_attempts_that_are_only_queued():
    rules = Rules(task_timeout_seconds=3)
    assert extra_attempts(succeed(rules=rules, seconds=lambda *_: 2)) == 0


def test_the_timeout_ends_a_task_that_never_finishes_anywhere():
    run = play(rules=Rules(task_timeout_seconds=3), seconds=lambda _, t: inf if t == MAP else 0.1)
    assert run.ending.task == MAP
    assert "a timed out after 3 s" in run.ending.reason


# Failure


def test_a_failed_attempt_is_retried_in_place_and_then_elsewhere():
    assert extra_attempts(succeed(outcome=at("a", MAP, [], times=1))) == 1
    run = succeed(outcome=at("a", MAP, []))
    assert (run.attempts("a").count(MAP), run.attempts("c")) == (3, [MAP])


def test_a_task_that_fails_everywhere_has_no_quorum():
    run = play(outcome=lambda _, task: [] if task == MAP else RIGHT)
    assert run.ending == NoQuorum(MAP, "no result got enough votes: a failed; b failed; c failed")
    assert all(4 <= run.attempts(cloud).count(MAP) <= 6 for cloud in "abc")


def test_too_few_clouds_end_the_job_at_once():
    run = play(events=[(1, CloudDown("c")), (1, CloudDown("a"))])
    assert run.seconds == 1
    assert run.ending.reason == "t=1 needs 2 of the clouds, and 1 can be reached (down: a, c)"


def test_the_jobs_own_error_needs_a_quorum():
    assert succeed(outcome=at("a", MAP, "error")).issued(Outvoted) == [Outvoted(MAP, "a")]
    run = play(outcome=lambda _, task: "error" if task == MAP else RIGHT)
    assert run.ending == run.commands[-1] == JobFailed(MAP)
    assert run.issued(Accept)[-1].manifest == "error"
    assert run.coordinator.handle(Tick(), 10**6) == []


@pytest.mark.parametrize(("rules", "clouds"), [(Rules(), "abc"), (Rules(t=0), "a")])
def test_a_job_that_is_not_deterministic_is_told_so_early_and_no_cloud_is_blamed(rules, clouds):
    results = map(str, count())
    run = play(map_reduce(1000, 1), rules=rules, clouds=clouds, outcome=lambda *_: next(results))
    assert isinstance(run.ending, NotDeterministic)
    assert len(run.ending.witnesses) > rules.t
    assert not run.issued(Outvoted)
    assert len(run.attempts()) < 4100
