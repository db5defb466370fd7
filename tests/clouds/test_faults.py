"""Real damage to a cloud, its link or its store, in the middle of a job."""

import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.clouds.gated import COUNTS, SHAPE, TEXT, GatedRun
from tests.harness import eventually

# Stands between the proxy and a real agent, and passes each vote on as a second cloud's too.
VENTRILOQUIST = """
    import subprocess, sys
    from pathlib import Path
    from chrysaor.cloud.frames import frame, read_frames
    from chrysaor.cloud.messages import Reply, Signed
    from chrysaor.digests import digest_of
    from chrysaor.signing import Signer, ballot

    trick, agent, stolen_key = sys.argv[1:]
    for reply in read_frames(subprocess.Popen(agent, stdout=subprocess.PIPE).stdout, Reply):
        replies = [reply]
        if isinstance(reply, Signed) and reply.finished.attempt:
            vote = ballot(digest_of(reply.finished.manifest), 1)
            forged = Signed(reply.finished, Signer(Path(stolen_key)).sign(vote))
            replies = [forged] if trick == "instead" else [reply, forged]
        sys.stdout.buffer.write(b"".join(map(frame, replies)))
        sys.stdout.buffer.flush()
"""


def ssh_client(cli):
    [pid] = (p for p in cli.processes() if Path(f"/proc/{p}/comm").read_text() == "ssh\n")
    return pid


@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_a_cloud_is_killed(cli, clouds, sshd, phase):
    clouds.add("a", link=sshd)
    run = GatedRun(cli, clouds, phase)
    clouds.kill("a")
    report = run.finish()
    assert (report["a"]["state"], report["a"]["outvoted"]) == ("down", 0)
    assert report["c"]["executions"] > 0


def test_a_link_is_cut_and_opened_again(cli, clouds, sshd):
    clouds.add("a", link=sshd)
    run = GatedRun(cli, clouds, "map")
    old = clouds.processes("a")
    os.kill(ssh_client(cli), signal.SIGKILL)
    eventually(lambda: not set(old) & set(clouds.processes("a")))
    run.hear("cloud a is back")
    assert run.finish()["a"]["outages"] == 1


def test_a_link_freezes_without_closing(cli, clouds, sshd):
    clouds.add("a", link=sshd, patience=1.5)
    run = GatedRun(cli, clouds, "reduce")
    os.kill(ssh_client(cli), signal.SIGSTOP)
    run.hear("it was silent")
    assert run.finish()["a"]["outvoted"] == 0
    eventually(lambda: not cli.processes() and not clouds.processes("a"))


def test_the_broker_restarts_under_both_working_clouds(cli, clouds, rabbitmq):
    for name in "ab":
        clouds.add(name, link=rabbitmq)
    run = GatedRun(cli, clouds, "map")
    with rabbitmq.killed():
        run.open_gate()  # So the last votes are cast while there is no broker.
    report = run.finish()
    assert (report["a"]["outages"], report["b"]["outages"], report["c"]["state"]) == (
        0,
        0,
        "unused",
    )


@pytest.mark.parametrize("server", ["hadoop", "s3"])
def test_blobs_are_overwritten_after_the_vote(cli, clouds, server, request):
    clouds.add("a", store=request.getfixturevalue(server))
    for name in "ab":
        clouds.set(name, engine_options={"workers": 1})  # So all maps but the last have voted.
    run = GatedRun(cli, clouds, "map")
    for name in clouds.open("a").list("runs"):
        clouds.flip_a_bit("a", f"runs/{name}")
    report = run.finish()
    assert report["a"]["bad_copies"] > 0 == report["b"]["bad_copies"]
    assert clouds.open("a").list("runs") == {}


@pytest.mark.parametrize(
    ("trick", "reason"), [("instead", "had not signed"), ("as well", "was not asked")]
)
def test_an_agent_cannot_vote_as_another_cloud_even_with_its_key(cli, clouds, trick, reason):
    script = cli.write("ventriloquist.py", VENTRILOQUIST)
    key = clouds.folder / "b/home/keys/agent"
    cli("agent", "--key", env={"CHRYSAOR_HOME": str(key.parent.parent)})
    link = [sys.executable, script, trick, clouds.tables["a"]["link"], str(key)]
    clouds.set("a", link=shlex.join(link))
    job = "wordcount", cli.write("in.txt", TEXT), *SHAPE
    report = cli.run(*job, "--clouds", clouds.path, "--inject", "lie:a").report["clouds"]
    assert reason in report["a"]["reason"]
    assert sorted(cli.lines()) == COUNTS


def test_one_agent_behind_two_links_is_one_cloud(cli, clouds):
    clouds.set("b", link=f"env {clouds.tables['a']['link']}")
    clouds.kill("c")
    ran = cli.run("wordcount", cli.write("in.txt", TEXT), "--clouds", clouds.path, status=4)
    assert "so the two share a login" in ran.stderr
    assert not (cli.folder / "out").exists()
