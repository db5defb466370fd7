"""Whatever one cloud sends, the proxy stays small and the job finishes on the others."""

import re
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from chrysaor.sizes import MB
from tests.harness import prose
from tests.trust import hostile
from tests.trust.linked import cloud, write_clouds
from tests.trust.traced import ROUNDS

MAX_MEMORY, MAX_CPU_SECONDS = 250 * MB, 10  # Of the proxy's own process.
TEXT = prose(100)
TWO_STEPS = """
    from chrysaor import Job, agg

    job = Job(lambda line: [(word, 1) for word in line.split()], reducer=agg.sum).then(
        reducer=agg.identity, partitioner="range"
    )
"""
BREACHES = {
    "huge": "something other than a message",
    "deep": "malformed",
    "wide": "malformed",
    "truncated": "link closed",
    "bomb": "malformed",
    "flood": "flooded",
    "long_text": "malformed",
    "path": "malformed",
    "twice": "not asked",
    "unasked": "not asked",
    "other_task": "a task that it was not given",
    "other_seat": "had not signed",
    "farewell": "by a liar",
}


def enemy(cli, kind, *seed, patience=0.5):
    command = (sys.executable, hostile.__file__, kind, *seed)
    return cloud(cli, kind.lower(), command, patience=patience)


def usage(pid):
    status, stat = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "stat"))
    ticks = sum(map(int, stat.rpartition(")")[2].split()[11:13]))
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024, ticks / 100


def survive(cli, enemies, *options, job="wordcount", maps=2):
    """The enemies come first, so they are the first to be given work."""
    clouds = write_clouds(cli, *enemies, cloud(cli, "a"), cloud(cli, "b"))
    shape = ("--split-size", len(TEXT.encode()) // maps + 1)
    command = ("run", job, cli.write("in.txt", TEXT), "-o", "out", "--json", "--clouds", clouds)
    with (cli.folder / "log").open("w") as log, (cli.folder / "report").open("w") as report:
        proxy = cli.start(*command, *shape, *options, stdout=report, stderr=log)
    memory, seconds, deadline = 0, 0, time.monotonic() + 200
    while proxy.poll() is None:
        with suppress(OSError, TypeError):  # It has just ended.
            memory, seconds = usage(proxy.pid)
        if memory > MAX_MEMORY or seconds > MAX_CPU_SECONDS or time.monotonic() > deadline:
            proxy.kill()
        time.sleep(0.05)
    ran = cli.finish(proxy, None)
    ran.stdout, ran.stderr = ((cli.folder / n).read_bytes().decode() for n in ("report", "log"))
    print(f"the proxy took {memory // MB} MB and {seconds} s")
    assert ran.status == 0, ran.stderr[-3000:]
    assert sorted(cli.lines()) == sorted(f"{w}\t{n}" for w, n in Counter(TEXT.split()).items())
    assert (ran.stdout + ran.stderr).replace("\n", "").isprintable()
    assert "\nVerified: by a liar" not in ran.stderr
    assert not [*cli.folder.rglob("escaped"), *cli.folder.parent.parent.glob("escaped")]
    assert not any(ran.report["clouds"][name]["outvoted"] for name in "ab")
    return ran.report["clouds"]


def test_each_breach_of_the_protocol_puts_its_cloud_out(cli):
    clouds = survive(cli, [enemy(cli, kind, patience=60) for kind in BREACHES])
    for kind, reason in BREACHES.items():
        assert clouds[kind]["outages"] and reason in clouds[kind]["reason"], kind


def test_one_accident_in_the_canary_puts_no_cloud_out(cli):
    clouds = survive(cli, [enemy(cli, "Unlucky", patience=60)], "-f", 2)
    assert clouds["unlucky"]["executions"] and not clouds["unlucky"]["outages"]


def test_a_message_that_never_ends(cli):
    assert survive(cli, [enemy(cli, "Endless")])["a"]["executions"]


def test_an_agent_that_never_greets_and_floods_its_standard_error(cli):
    assert not survive(cli, [enemy(cli, "Coy")])["coy"]["executions"]


@pytest.mark.parametrize("replication", ["task", "job"])
def test_votes_of_the_largest_size(cli, replication):
    bloated = enemy(cli, "Bloated", patience=60)
    clouds = survive(cli, [bloated], "--replication", replication, maps=16)
    assert "far larger" in clouds["bloated"]["reason"]


def test_blobs_that_are_longer_than_their_manifest_says(cli):
    assert survive(cli, [enemy(cli, "Greedy", patience=60)])["greedy"]["bad_copies"]


def test_a_blob_that_never_ends(cli):
    assert survive(cli, [enemy(cli, "Sluggish")])["sluggish"]["executions"]


def test_a_replica_of_a_whole_job_that_claims_huge_outputs(cli):
    job = cli.write("two_steps.py", TWO_STEPS)
    clouds = survive(cli, [enemy(cli, "Boastful")], "--replication", "job", job=job)
    assert 1000 < clouds["boastful"]["executions"] < 5000


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_fuzz(cli, seed):
    options = ("--replication", ["task", "job", "task"][seed % 3], "--reducers", 2)
    job = cli.write("two_steps.py", TWO_STEPS)
    clouds = survive(cli, [enemy(cli, "Fuzzing", seed, patience=1)], *options, job=job, maps=8)
    assert clouds["fuzzing"]["executions"] >= 8
