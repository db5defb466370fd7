"""`chrysaor clean` removes what dead jobs left, and nothing else."""

import signal

from tests.clouds.gated import TEXT, GatedRun
from tests.harness import Cli, eventually


def runs(clouds, name):
    return {blob.partition("/")[0] for blob in clouds.open(name).list("runs")}


def dead_run(cli, clouds):
    run = GatedRun(cli, clouds, "reduce", out="dead")
    run.proxy.kill()
    cli.finish(run.proxy, -signal.SIGKILL)
    eventually(lambda: not cli.processes())


def test_a_dead_job_goes_while_a_live_job_and_a_data_set_stay(cli, clouds, s3):
    clouds.add("a", store=s3)
    where = "--clouds", clouds.path
    cli.run("wordcount", cli.write("in.txt", TEXT), *where, out="dataset:kept")
    stored = clouds.open("a").list("datasets")
    dead_run(cli, clouds)
    dead = runs(clouds, "a")
    live = GatedRun(cli, clouds, "reduce")

    ran = cli("clean", *where, "--staged", status=4)
    assert "cloud a: removed 1 dead run" in ran.stdout and "may be in use" in ran.stdout
    assert len(runs(clouds, "a")) == 1 and runs(clouds, "a") == runs(clouds, "b") != dead
    assert not list(cli.folder.glob(".dead*"))
    assert not any(cloud["bad_copies"] for cloud in live.finish().values())

    assert "of staged input" in cli("clean", *where, "--staged").stdout
    assert clouds.open("a").list("") == {f"datasets/{k}": v for k, v in stored.items()} != {}


def test_what_cannot_be_cleaned_now_is_remembered(cli, clouds):
    dead_run(cli, clouds)
    (cli.folder / "colleague").mkdir()
    Cli(cli.folder / "colleague")("clean", "--clouds", clouds.path)
    assert "needs another --clouds" in cli("clean").stdout
    assert runs(clouds, "a") and runs(clouds, "b")

    clouds.kill("a")
    assert "but not all" in cli("clean", "--clouds", clouds.path, status=4).stdout
    assert runs(clouds, "a") and not runs(clouds, "b")
    clouds.add("a")
    cli("clean", "--clouds", clouds.path)
    assert not runs(clouds, "a") and not list((cli.home / "claims").iterdir())
