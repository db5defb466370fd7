"""The fixed set of schedules, and proof that the simulator notices a broken protocol."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from chrysaor.protocol.ballot import Ballot
from chrysaor.protocol.coordinator import Coordinator
from simulation import data
from simulation.__main__ import sweep
from simulation.cloud import Cloud
from simulation.data import Manifest
from simulation.invariants import Referee, Violation
from simulation.proxy import Proxy

SEEDS = range(10_000)
RARE_SEEDS = (
    101_527,  # Eight clouds, and the one that needs an output keeps stalling.
    380_076,  # The same.
    765_007,  # After a power cut, three copies at once find that one cloud has lost an output.
    945_656,  # A cloud goes down each time that it begins to compute a lost output again.
)


def test_the_fixed_schedules_break_no_invariant():
    endings = Counter()
    for seed in (*SEEDS, *RARE_SEEDS):
        try:
            endings[Proxy(seed).run()] += 1
        except Exception as error:
            error.add_note(f"replay it: python -m simulation --seed {seed}")
            raise
    assert set(endings) == {"verified", "JobFailed", "NotDeterministic", "NoQuorum"}


def test_a_seed_replays_exactly_whatever_the_order_of_sets():
    program = "from simulation.__main__ import replay\nfor seed in range(200): replay(seed)"
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
        )
        for hash_seed in "12"
    )
    assert b"Outvoted" in first
    assert first == second


# Planted bugs


def a_repeat_counts_as_a_second_vote(patch):
    count, tally = Ballot.count, Counter()

    def count_attempts(ballot, run, vote, now):
        tally[ballot, vote] += 1
        enough = max(ballot._rules.f, ballot._rules.t) + 1
        return count(ballot, run, vote, now) or tally[ballot, vote] >= enough

    patch.setattr(Ballot, "count", count_attempts)


def bytes_are_not_checked_on_reading(patch):
    patch.setattr(data, "is_intact", lambda blob, manifest: True)


def counters_come_from_one_replica(patch):
    digest = Manifest.digest
    patch.setattr(Manifest, "digest", lambda self: digest(self._replace(counters=data.TRUE)))


def the_list_of_files_comes_from_one_replica(patch):
    digest = Manifest.digest
    patch.setattr(Manifest, "digest", lambda self: digest(self._replace(files=data.TRUE)))


def a_reduce_vote_counts_although_its_input_was_outvoted(patch):
    """The outvoted cloud is not repaired, and reduces the map output that it made itself."""
    outvote, keep, made = Coordinator._outvote, Cloud.keep, {}

    def outvote_without_repair(coordinator, task, cloud):
        outvote(coordinator, task, cloud)
        coordinator._supply.produced(cloud, task)

    def remember(cloud, manifest, is_rotten):
        made[cloud, manifest.output.task] = manifest
        keep(cloud, manifest, is_rotten)

    def own_manifest(cloud, output):
        return made.get((cloud, output), cloud._accepted[output])

    patch.setattr(Coordinator, "_outvote", outvote_without_repair)
    patch.setattr(Cloud, "keep", remember)
    patch.setattr(Cloud, "manifest_of_input", own_manifest)
    # This check would stop each run sooner, before the bug had done its harm.
    patch.setattr(Referee, "_was_given", lambda *_: True)


def the_quorum_shrinks_in_an_outage(patch):
    on_down = Coordinator._on_down

    def make_do(coordinator, cloud):
        for ballot in coordinator._ballots.values():
            rules = ballot._rules
            ballot._rules = replace(rules, f=max(rules.f - 1, 0), t=max(rules.t - 1, 0))
        on_down(coordinator, cloud)

    patch.setattr(Coordinator, "_on_down", make_do)


def recovery_gives_up_early(patch):
    patch.setattr("chrysaor.protocol.ballot.ROUNDS", 1)


def recovery_never_gives_up(patch):
    patch.setattr("chrysaor.protocol.ballot.ROUNDS", 10**9)


@pytest.mark.parametrize(
    ("plant", "harm"),
    [
        (a_repeat_counts_as_a_second_vote, "a wrong result was accepted"),
        (bytes_are_not_checked_on_reading, "wrong bytes were delivered"),
        (bytes_are_not_checked_on_reading, "a wrong result was accepted"),
        (counters_come_from_one_replica, "a wrong result was accepted"),
        (the_list_of_files_comes_from_one_replica, "a wrong result was accepted"),
        (a_reduce_vote_counts_although_its_input_was_outvoted, "a wrong result was accepted"),
        (the_quorum_shrinks_in_an_outage, "a wrong result was accepted"),
        (recovery_gives_up_early, "the job did not finish"),
        (recovery_never_gives_up, "unbounded attempts"),
    ],
)
def test_a_planted_bug_is_caught_by_the_fixed_schedules(plant, harm, monkeypatch):
    plant(monkeypatch)
    assert any(complaint(seed).startswith(harm) for seed in SEEDS)


def complaint(seed):
    try:
        Proxy(seed).run()
    except Violation as violation:
        return str(violation)
    return ""


def test_a_failure_prints_its_seed(monkeypatch, capsys):
    bytes_are_not_checked_on_reading(monkeypatch)
    seed = next(filter(complaint, SEEDS))
    assert sweep(range(seed + 1)) == 1
    assert f"python -m simulation --seed {seed}\n" in capsys.readouterr().out
