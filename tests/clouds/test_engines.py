"""One conformance suite for every engine, each behind a real agent and on real servers."""

import json
import os
import re
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from chrysaor.cloud.engines import warm
from chrysaor.cloud.messages import Farewell, Welcome
from chrysaor.digests import digest
from chrysaor.formats.base import Extent, Piece
from chrysaor.stores import open_store
from chrysaor.task.attempt import Attempt, Failed, Finished, Site
from lab.java import QUICK_START, loopback_flags
from lab.service import HOST, http
from tests.clouds.probing import AREA, CANARY, Cloud, eventually, is_running

ENGINES = ["local", "dask", "spark", "hadoop"]
CLUSTERS = ENGINES[1:]
SECRET = "a-credential-that-must-not-leak"
SECOND_HOST = "127.0.0.2"
HADOOP_TIMEOUT_SECONDS = 8


@dataclass
class Setup:
    engine: str
    site: Site
    options: dict
    env: dict = field(default_factory=dict)

    def open(self, folder, **options):
        return Cloud(folder, self.site, self.engine, self.options | options, self.env)


def set_up(engine, request, folder):
    site = Site("a", str(folder / "store"), {"aws_secret_access_key": SECRET})
    if engine == "local":
        return Setup(engine, site, {"workers": 2})
    server = request.getfixturevalue(engine)
    if engine == "dask":
        return Setup(engine, site, {"address": server.address})
    if engine == "spark":
        return Setup(engine, site, {"master": server.master_url}, server.env)
    store = f"{server.store_url}/user/{server.user}/{folder.name}"
    options = site.store_options | {"user": server.user}
    site = msgspec.structs.replace(site, store=store, store_options=options)
    return Setup(engine, site, {"containers": 2}, server.env)


def packed_environment(folder):
    """Options that ship an interpreter to Hadoop's containers."""
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nFROM_ARCHIVE=yes exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    with tarfile.open(folder / "env.tar.gz", "w:gz") as archive:
        archive.add(python, "bin/python")
    return {"archives": [f"{folder}/env.tar.gz#env"], "python": "env/bin/python"}


def hdfs(hadoop, path, operation):
    url = f"{hadoop.webhdfs_url}/webhdfs/v1{path}?op={operation}&user.name={hadoop.user}"
    with http.open(url) as reply:
        return json.load(reply)


def job_files(hadoop):
    home = hdfs(hadoop, f"/user/{hadoop.user}", "LISTSTATUS")["FileStatuses"]["FileStatus"]
    return {each["pathSuffix"]: each for each in home if each["pathSuffix"].startswith("chrysaor-")}


def running_applications(hadoop):
    return [app for app in hadoop.applications() if app["finalStatus"] == "UNDEFINED"]


def mailboxes(site):
    names = open_store(site.store, site.store_options).list(AREA)
    return [name for name in names if name.startswith("mailbox")]


def command_lines():
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield file.read_bytes()
        except OSError:
            continue


@pytest.fixture(scope="module", params=ENGINES)
def session(request, tmp_path_factory):
    """One agent's life, and what was seen during it. Hadoop's jobs take too long to repeat."""
    engine = request.param
    folder = tmp_path_factory.mktemp(engine)
    setup, options = set_up(engine, request, folder), {}
    if engine == "hadoop":
        timeouts = {
            "mapreduce.task.timeout": HADOOP_TIMEOUT_SECONDS * 1000,
            "mapreduce.task.timeout.check-interval-ms": 500,
            "mapreduce.task.progress-report.interval": 500,
        }
        options = packed_environment(folder) | {"settings": timeouts}
    with setup.open(folder, **options) as cloud:
        assert isinstance(cloud.greeting, Welcome), cloud.greeting
        seen = SimpleNamespace(cloud=cloud, engine=engine, site=setup.site)
        run_a_mixed_job(cloud, seen, request)
        cancel_and_close(cloud, seen)
    return seen


def run_a_mixed_job(cloud, seen, request):
    twin = cloud.probe("twin")
    quick = {
        "canary": cloud.attempt(CANARY),
        "twin": cloud.attempt(twin),
        "other twin": cloud.attempt(twin, seat=1),
        "crash": cloud.attempt(cloud.probe("crash", "crash")),
    }
    if cloud.engine != "local":  # Its worker is the agent.
        quick["killer"] = cloud.attempt(cloud.probe("killer", "kill its worker once"))
    slow = cloud.attempt(cloud.probe("slow", "wait"))
    cloud.start(*quick.values(), slow)
    seen.outcomes = {name: cloud.outcome(attempt) for name, attempt in quick.items()}
    cloud.running("slow")
    seen.command_lines = list(command_lines())
    if cloud.engine == "hadoop":
        seen.job_files = job_files(request.getfixturevalue("hadoop"))
        time.sleep(HADOOP_TIMEOUT_SECONDS + 2)
    seen.slow_ended_early = slow.id in cloud.outcomes
    cloud.let_go("slow")
    seen.outcomes["slow"] = cloud.outcome(slow)


def cancel_and_close(cloud, seen):
    seen.stopped = [cloud.attempt(cloud.probe(name, "wait")) for name in ("first", "second")]
    cloud.start(*seen.stopped)
    first, second = cloud.running("first")["pid"], cloud.running("second")["pid"]
    cloud.cancel(seen.stopped[0])
    eventually(lambda: not is_running(first))
    seen.sibling_survived = is_running(second)
    cloud.close()
    eventually(lambda: not is_running(second))


@pytest.fixture(scope="module")
def true_canary(tmp_path_factory):
    site = Site("here", str(tmp_path_factory.mktemp("store")))
    return warm.run_attempt(site, Attempt(0, CANARY, AREA), lambda: False).manifest


def test_it_writes_the_same_bytes(session, true_canary):
    assert session.outcomes["canary"].manifest == true_canary
    stored = open_store(session.site.store, session.site.store_options).list(AREA)
    assert stored[true_canary.output.digest].size == true_canary.output.size


def test_equal_attempts_are_separate_executions(session):
    assert session.outcomes["twin"].manifest == session.outcomes["other twin"].manifest
    assert session.outcomes["twin"].manifest.fault is None
    assert len(session.cloud.traces("twin")) == 2


def test_attempts_have_the_fixed_environment(session):
    env = session.cloud.running("twin")["env"]
    assert (env["PYTHONHASHSEED"], env["TZ"], env["CHRYSAOR_CLOUD"]) == ("0", "UTC", "a")
    assert not [name for name in env if name.startswith("mapreduce_")]
    assert ("FROM_ARCHIVE" in env) == (session.engine == "hadoop")


def test_a_worker_keeps_its_warm_parent(session):
    names = ("twin", "crash", "killer", "slow")
    traces = [trace for name in names for trace in session.cloud.traces(name)]
    workers = {trace["worker"] for trace in traces}
    assert len({trace["parent"] for trace in traces}) == len(workers) < len(traces)


def test_outcomes_arrive_while_a_slow_attempt_runs_once(session):
    assert not session.slow_ended_early
    assert isinstance(session.outcomes["slow"], Finished)
    assert len(session.cloud.traces("slow")) == 1


def test_a_crashed_attempt_fails_alone_and_a_crashed_worker_is_retried(session):
    failed = {name for name, outcome in session.outcomes.items() if isinstance(outcome, Failed)}
    assert failed == {"crash"}
    assert "killed" in session.outcomes["crash"].reason
    if session.engine != "local":
        assert isinstance(session.outcomes["killer"], Finished)
        assert len(session.cloud.traces("killer")) == 2


def test_cancelling_and_closing_end_just_their_processes(session):
    assert session.sibling_survived
    assert not {attempt.id for attempt in session.stopped} & session.cloud.outcomes.keys()
    assert len(session.cloud.traces("first")) == len(session.cloud.traces("second")) == 1


def test_nothing_is_left_behind(session, request):
    assert mailboxes(session.site) == []
    if session.engine == "hadoop":
        hadoop = request.getfixturevalue("hadoop")
        assert job_files(hadoop) == {}
        eventually(lambda: not running_applications(hadoop))
        ends = {app["name"]: app["finalStatus"] for app in hadoop.applications()}
        assert ends["Chrysaor canary-0 and 5 more"] == "SUCCEEDED"


def test_credentials_stay_out_of_sight(session, request):
    assert not [line for line in session.command_lines if SECRET.encode() in line]
    assert SECRET not in json.dumps(session.cloud.running("slow")["env"])
    if session.engine != "local":
        # Hadoop's history, in HDFS, has each job's configuration.
        files = request.getfixturevalue(session.engine).folder.rglob("*")
        assert not [f for f in files if f.is_file() and is_leak(f)]
    if session.engine == "hadoop":
        inputs = [file for name, file in session.job_files.items() if name.endswith(".in")]
        assert [file["permission"] for file in inputs] == ["600"]


def is_leak(file):
    """HDFS takes a moment to free the blocks of a job's private input, which has been removed."""
    try:
        data = file.read_bytes()
    except FileNotFoundError:
        return False
    return SECRET.encode() in data and not data.startswith(b'{"site"')


@pytest.mark.parametrize("engine", ENGINES)
def test_work_ends_with_a_killed_agent(engine, request, tmp_path):
    with set_up(engine, request, tmp_path).open(tmp_path) as cloud:
        cloud.start(cloud.attempt(cloud.probe("orphan", "wait")))
        orphan = cloud.running("orphan")["pid"]
        cloud.agent.kill()
        eventually(lambda: not is_running(orphan))
    if engine == "hadoop":
        hadoop = request.getfixturevalue("hadoop")
        eventually(lambda: not running_applications(hadoop) and not job_files(hadoop))
        latest = max(hadoop.applications(), key=lambda app: app["startedTime"])
        assert latest["finalStatus"] == "KILLED"


@pytest.mark.parametrize("engine", CLUSTERS)
def test_a_job_that_dies_fails_each_attempt_with_the_reason(engine, request, tmp_path):
    setup = set_up(engine, request, tmp_path)
    cheaper = {"hadoop": {"containers": 1}, "spark": {"master": "local[1]"}}.get(engine, {})
    with setup.open(tmp_path, python="/no/such/python", **cheaper) as cloud:
        attempts = [cloud.attempt(CANARY), cloud.attempt(CANARY)]
        cloud.start(*attempts)
        for attempt in attempts:
            reason = cloud.outcome(attempt).reason
            assert "/no/such/python" in reason
            assert len(reason) < 1000


@pytest.mark.parametrize("engine", CLUSTERS)
def test_an_unreachable_engine_says_what_to_do(engine, request, tmp_path):
    setup = set_up(engine, request, tmp_path)
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        nowhere = f"{HOST}:{closed.getsockname()[1]}"
        impatient = {"distributed.comm.timeouts.connect": "0.2s"}
        options, advice = {
            "dask": ({"address": f"tcp://{nowhere}", "settings": impatient}, "correct `address`"),
            "spark": ({"master": f"spark://{nowhere}"}, "correct `master`"),
            "hadoop": ({"settings": {"yarn.resourcemanager.address": nowhere}}, "mapred job -list"),
        }[engine]
        with setup.open(tmp_path, **options) as cloud:
            assert isinstance(cloud.greeting, Farewell)
    assert nowhere.removeprefix(HOST) in cloud.greeting.reason
    assert advice in cloud.greeting.reason
    assert len(cloud.greeting.reason) < 600


def test_a_misspelt_option_is_named(tmp_path):
    with Cloud(tmp_path, Site("a", str(tmp_path)), "hadoop", {"archive": []}) as cloud:
        assert "`archive`" in cloud.greeting.reason
        assert "archives" in cloud.greeting.reason


@contextmanager
def second_host(engine, server, folder):
    """One more worker, at another address. Attempts that run there have SECOND_HOST set."""
    env = os.environ | server.env | {"SECOND_HOST": "yes"}
    if engine == "dask":
        env["DASK_TEMPORARY_DIRECTORY"] = str(folder)
        command = [sys.executable, "-m", "dask", "worker", server.address, "--no-nanny"]
        command += ["--no-dashboard", "--dashboard-address", f"{SECOND_HOST}:0"]
    else:
        env["SPARK_DAEMON_JAVA_OPTS"] = f"{loopback_flags(folder)} {QUICK_START}"
        env["SPARK_LOCAL_IP"] = env["SPARK_LOCAL_HOSTNAME"] = SECOND_HOST
        command = [f"{env['SPARK_HOME']}/bin/spark-class", "org.apache.spark.deploy.worker.Worker"]
        command += ["--cores", "1", "--webui-port", "0", "--work-dir", folder / "work"]
    command += ["--host", SECOND_HOST, *([server.master_url] if engine == "spark" else [])]
    log = folder / "worker.log"
    with log.open("w") as file, subprocess.Popen(command, env=env, stderr=file) as worker:
        try:
            eventually(lambda: re.search("Registered to:|registered with master", log.read_text()))
            yield worker
        finally:
            worker.terminate()


def on_second_host(cloud, name):
    return sorted("SECOND_HOST" in trace["env"] for trace in cloud.traces(name))


def run_to_the_end(cloud, attempts):
    cloud.start(*attempts)
    assert not [end for end in map(cloud.outcome, attempts) if isinstance(end, Failed)]


def await_both_hosts(cloud):
    """Spark's executors join a while after its driver has started."""
    probe = cloud.probe("scout")

    def has_seen_both():
        run_to_the_end(cloud, [cloud.attempt(probe) for _ in range(3)])
        return set(on_second_host(cloud, "scout")) == {False, True}

    eventually(has_seen_both)


@pytest.mark.parametrize("engine", ["dask", "spark"])
def test_seats_go_to_different_hosts_and_tasks_to_their_input(engine, hadoop, request, tmp_path):
    with (
        second_host(engine, request.getfixturevalue(engine), tmp_path),
        set_up(engine, request, tmp_path).open(tmp_path) as cloud,
    ):
        await_both_hosts(cloud)
        tasks = {f"task{n}": cloud.probe(f"task{n}") for n in range(4)}
        run_to_the_end(cloud, [cloud.attempt(t, seat) for t in tasks.values() for seat in (0, 1)])
        run_to_the_end(cloud, [cloud.attempt(task, seat=1) for task in tasks.values()])
        for name in tasks:
            assert on_second_host(cloud, name) == [False, True, True]

        replica = f"{hadoop.store_url}/replicas/{engine}"
        (tmp_path / "in").write_bytes(b"line\n")
        open_store(replica, {}).put("in", tmp_path / "in")
        piece = Piece("in", (Extent(0, 5, digest(b"line\n")),))
        for n in range(6):  # The DataNode is on the first host, which is always free.
            task = msgspec.structs.replace(cloud.probe("reader"), number=n, pieces=(piece,))
            run_to_the_end(
                cloud, [msgspec.structs.replace(cloud.attempt(task), input_root=replica)]
            )
        assert on_second_host(cloud, "reader") == [False] * 6


def test_dask_seats_a_latecomer_elsewhere_and_notices_a_lost_host(dask, request, tmp_path):
    with (
        second_host("dask", dask, tmp_path) as worker,
        set_up("dask", request, tmp_path).open(tmp_path) as cloud,
    ):
        tasks = {f"task{n}": cloud.probe(f"task{n}") for n in range(8)}
        for seat in (0, 1):
            run_to_the_end(cloud, [cloud.attempt(task, seat) for task in tasks.values()])
        for name in tasks:
            assert on_second_host(cloud, name) == [False, True]

        waiting = cloud.probe("waiting", "wait")
        seats = [cloud.attempt(waiting, seat) for seat in (0, 1)]
        cloud.start(*seats)
        eventually(lambda: len(cloud.traces("waiting")) == 2)
        worker.kill()
        assert "have left" in cloud.outcome(seats[1]).reason


def test_an_idle_worker_lets_its_warm_parent_go(tmp_path, monkeypatch):
    monkeypatch.setattr(warm, "IDLE_SECONDS", 0.1)
    with Cloud(tmp_path, Site("a", str(tmp_path / "store")), "local", {}) as cloud:
        warm.run_attempt(cloud.site, cloud.attempt(cloud.probe("once")), lambda: False)
    eventually(lambda: not is_running(cloud.running("once")["parent"]))
