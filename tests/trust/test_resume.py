"""The proxy may die at any moment, and the same command goes on from its journal."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress

import pytest

from chrysaor.proxy import run
from chrysaor.proxy.installed import sources_of
from tests.harness import Cli, eventually
from tests.trust.linked import cloud, write_clouds
from tests.trust.traced import JOB, MAPS, ROUNDS, TASKS, Traced

OLD = {"part-00000": b"old\n"}


def kill_somewhere(job, generator, *options):
    """Progress and not the clock picks the moment, so a busy machine sees the same spread."""
    cli = job.cli
    goal = min(len(job.journalled()) + generator.choice([0, 1, 2, 3, 4]), TASKS)
    pause = generator.uniform(0, 0.03 if goal > len(job.journalled()) else 0.5)
    is_machine_lost = generator.random() < 0.5
    proxy = cli.start(*job.command, "-o", "out", *options)
    deadline = time.monotonic() + 120
    while len(job.journalled()) < goal and proxy.poll() is None and time.monotonic() < deadline:
        time.sleep(0.004)
    time.sleep(pause)
    proxy.kill()
    for pid in cli.processes() if is_machine_lost else ():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    ran = cli.finish(proxy, None)
    print(f"status {ran.status} with {len(job.journalled())} tasks in the journal")
    assert ran.status in (0, -signal.SIGKILL), ran.stderr
    eventually(lambda: not cli.processes())


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_killed_again_and_again_it_repeats_nothing_and_shows_nothing_partial(cli, here, seed):
    job, generator, out = Traced(cli), random.Random(seed), cli.folder / "out"
    overwrite = ["--overwrite"] * (seed % 2)
    if overwrite:
        cli.write("out/part-00000", OLD["part-00000"])
        cli.write("out/_SUCCESS", "")
    while True:
        if len(accepted := job.journalled()) < TASKS:
            kill_somewhere(job, generator, *overwrite)
        else:
            here(cli, *job.command, "-o", "out", *overwrite)
        assert not accepted & job.take_trace()
        if out.exists() and cli.parts() != OLD:
            break
        assert out.exists() == bool(overwrite)
        assert accepted <= job.journalled()
    assert cli.parts() == job.parts()
    check = ("--clouds", "clouds.toml", "--input", "in.txt", "--job", "job.py")
    shown = here(cli, "verify", "out", *check, "--param", f"trace={cli.folder / 'trace'}").stdout
    assert shown.count(" = 1\n") == TASKS, "each task is counted once"


class Died(BaseException):
    pass


@pytest.fixture
def die_at_the_end(here, monkeypatch):
    """Run until all is accepted, and leave what a proxy leaves that dies before it publishes."""

    def die(*_):
        raise Died

    def until_the_end(cli, *command, out="out"):
        with monkeypatch.context() as patch, pytest.raises(Died):
            patch.setattr(run, "make_receipt", die)
            here(cli, *command, "-o", out)

    return until_the_end


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Paths are part of a job, so the tests that share one interrupted run share its folder."""
    return Traced(Cli(tmp_path_factory.mktemp("resume"))), tmp_path_factory.mktemp("kept") / "all"


@pytest.fixture
def interrupted(place, die_at_the_end):
    job, kept = place
    if not kept.exists():
        die_at_the_end(job.cli, *job.command)
        assert len(job.take_trace()) == len(job.journalled()) == TASKS
        job.cli.folder.copy(kept, follow_symlinks=False, preserve_metadata=True)
    shutil.rmtree(job.cli.folder)
    kept.copy(job.cli.folder, follow_symlinks=False, preserve_metadata=True)
    return job


def resume(here, job, *options):
    return here(job.cli, *job.command, "-o", "out", *options).report


def test_a_resumed_run_only_delivers_and_then_leaves_nothing(interrupted, here):
    report, cli = resume(here, interrupted), interrupted.cli
    assert (report["resumed"], report["executions"]) == (TASKS, 0)
    assert cli.parts() == interrupted.parts() and len(report["counters"]) == TASKS
    for pattern in (".home/journals/*", ".home/claims/*", "?/store/runs/*", ".out*"):
        assert not list(cli.folder.glob(pattern))


def rewrite_unnoticeably(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


@pytest.mark.parametrize(
    ("file", "old", "new", "total"), [("in.txt", "7", "9", 60), ("job.py", "* 2", "* 3", 84)]
)
def test_a_change_at_the_same_size_and_time_is_seen(interrupted, here, file, old, new, total):
    rewrite_unnoticeably(interrupted.cli.folder / file, old, new)
    assert resume(here, interrupted)["resumed"] == 0
    assert interrupted.cli.parts() == interrupted.parts(total)


@pytest.mark.parametrize("options", ["--param k=1", "-f 2", "--output-format jsonl"])
def test_other_options_start_afresh(interrupted, here, options):
    assert resume(here, interrupted, *options.split())["resumed"] == 0
    assert len(interrupted.take_trace()) == TASKS


def test_an_installed_package_is_known_by_its_content(cli, monkeypatch):
    cli.write("site/rates/__init__.py", "RATE = 2\n")
    monkeypatch.syspath_prepend(cli.folder / "site")
    before = sources_of(["rates.tables"])
    rewrite_unnoticeably(cli.folder / "site/rates/__init__.py", "2", "3")
    assert sources_of(["rates.tables"]) != before


def test_votes_lapse_with_a_clouds_key(interrupted, here):
    cli = interrupted.cli
    (cli.folder / "a/keys/agent").unlink()
    write_clouds(cli)
    assert resume(here, interrupted)["resumed"] == 0
    here(cli, "verify", "out", "--clouds", "clouds.toml")


def test_votes_of_embedded_clouds_do_not_pass_for_real_ones(cli, here, die_at_the_end):
    command = ("run", "wordcount", cli.write("in.txt", "a b\n"), "--json")
    die_at_the_end(cli, *command)
    tables = (cloud(cli, name).replace("key = ", "# ") for name in "abc")
    ran = here(cli, *command, "-o", "out", "--clouds", write_clouds(cli, *tables))
    assert ran.report["resumed"] == 0


def test_a_whole_job_that_won_its_vote_is_not_repeated(cli, here, die_at_the_end):
    job = Traced(cli)
    die_at_the_end(cli, *job.command, "--replication", "job")
    report = resume(here, job, "--replication", "job")
    assert (report["resumed"], report["executions"]) == (TASKS, 0)
    here(cli, "verify", "out", "--clouds", "clouds.toml")


def test_a_data_set_is_resumed_too(cli, here, die_at_the_end):
    job = Traced(cli)
    die_at_the_end(cli, *job.command, out="dataset:sums")
    report = here(cli, *job.command, "-o", "dataset:sums").report
    assert (report["resumed"], report["executions"]) == (TASKS, 0)
    here(cli, "verify", "dataset:sums", "--clouds", "clouds.toml", "--input", "in.txt")


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_a_power_cut_may_tear_whatever_was_not_synced(interrupted, here, seed):
    cli, generator = interrupted.cli, random.Random(seed)
    blobs = sorted(cli.folder.glob("?/store/runs/*/*"))
    for path in [*cli.home.glob("journals/*"), *generator.sample(blobs, len(blobs) // 2)]:
        data = path.read_bytes()
        cut = generator.randrange(len(data) // 2, len(data))
        path.write_bytes(data[:cut] + bytes(generator.choice([0, len(data) - cut])))
    left = len(interrupted.journalled())
    assert MAPS / 2 <= resume(here, interrupted)["resumed"] == left < TASKS
    assert cli.parts() == interrupted.parts()
    here(cli, "verify", "out", "--clouds", "clouds.toml")


def test_a_damaged_entry_costs_only_its_own_task(interrupted, here):
    [journal] = interrupted.cli.home.glob("journals/*")
    rewrite_unnoticeably(journal, '"map-3":1', '"map-3":7')
    report = resume(here, interrupted)
    assert report["counters"]["map-3"] == 1 and interrupted.take_trace() == {"map-3"}


def test_a_second_run_is_refused_and_does_the_first_no_harm(cli, here, tmp_path_factory):
    job, gate = Traced(cli), cli.folder / "gate"
    os.mkfifo(gate)
    waiting = f"        if line == '0': os.close(os.open({str(gate)!r}, os.O_RDONLY))\n"
    cli.write("job.py", "    import os" + JOB.replace("(line):\n", f"(line):\n{waiting}"))
    first = cli.start(*job.command, "-o", "out")
    eventually(lambda: list(cli.folder.glob("a/store/runs/*/*")))
    (cli.folder / "alias").symlink_to("out")
    elsewhere = Cli(tmp_path_factory.mktemp("another-home"))
    for other, out in ((cli, "out"), (cli, "alias"), (elsewhere, cli.folder / "out")):
        second = ("run", "wordcount", cli.folder / "in.txt", "-o", out, "--overwrite")
        assert "another run is writing" in here(other, *second, status=2).stderr
    opened = os.open(gate, os.O_RDWR)
    cli.finish(first)
    os.close(opened)
    assert cli.parts() == job.parts()


def test_an_old_output_survives_a_job_that_fails(cli, here):
    cli.write("out/part-00000", OLD["part-00000"])
    cli.write("out/_SUCCESS", "")
    job = Traced(cli)
    cli.write("in.txt", "1\nx\n")
    here(cli, *job.command, "-o", "out", "--overwrite", status=1)
    assert cli.parts() == OLD and not list(cli.folder.glob(".out*"))
