"""`chrysaor doctor` lays each fault at the right door. One run examines many clouds."""

import re
import sys
from pathlib import Path

import pytest

import lab
from tests.harness import Cli


def findings(output):
    """For each cloud, its part of the output."""
    return dict(re.findall(r"^cloud (\S+)\n((?:  .*\n)+)", output, re.MULTILINE))


def test_sound_clouds_are_ready_and_keep_nothing(cli, clouds, dask, sshd, rabbitmq, s3):
    clouds.add("a", engine=dask, link=sshd)
    clouds.add("b", link=rabbitmq, store=s3)
    clouds.replicate("logs", cli.folder / cli.write("log.txt", "x\n"))
    keys = {
        name: cli("agent", "--key", env={"CHRYSAOR_HOME": f"{clouds.folder}/{name}/home"}).stdout
        for name in "ab"
    }
    clouds.set("a", key=keys["a"].strip())
    output = cli("doctor", "--clouds", clouds.path).stdout
    found = findings(output)
    checks = ["link", "key", "store", "engine", "versions", "canary", "replicas.logs"]
    assert re.findall(r"^  ok +(\S+)", found["a"], re.MULTILINE) == checks
    assert f'add key = "{keys["b"].strip()}"' in found["b"]
    assert output.endswith("Ready: 3 clouds, enough for t=1\n")
    assert not any(clouds.open(name).list("") for name in "abc")


def other_python(folder, name, script):
    (folder / name).write_text(f'#!/bin/sh\n{script}\nexec "{sys.executable}" "$@"\n')
    (folder / name).chmod(0o755)
    return {"python": str(folder / name)}


FAULTS = {
    "no-command": ("link", "cannot run /no/such/ssh"),
    "no-agent": ("link", "run the command in `link` by hand", "/no/such/chrysaor"),
    "no-listener": ("link", "`chrysaor agent --broker` runs in the cloud", "no agent is listening"),
    "chatty": ("link", "such as a login script"),
    "wrong-key": ("link", "not the one that is pinned", "chrysaor agent --key"),
    "bad-address": ("agent", "`store`", "webhdfs://localhost:9870/data"),
    "bad-login": ("store", "`store_options`", "SignatureDoesNotMatch"),
    "twin": ("store", "the store of cloud sound too"),
    "typo": ("engine", "`engine_options`", "`wokers`"),
    "no-python": ("canary", "/no/such/python"),
    "other-bytes": ("canary", "other bytes than the proxy's; install"),
    "short": ("replicas.logs", "differs from that of cloud sound", "log.txt"),
}


@pytest.fixture(scope="module")
def diagnosis(tmp_path_factory, dask, sshd, rabbitmq, s3):
    cli = Cli(tmp_path_factory.mktemp("doctor"))
    # A Python whose random numbers differ, as another release's might.
    cli.write("odd/sitecustomize.py", "import random\nrandom.gauss = lambda: 0.5\n")
    odd = other_python(cli.folder, "python", f"export PYTHONPATH={cli.folder}/odd")
    with lab.Clouds(patience=60) as clouds:
        for name in ("sound", "short"):
            clouds.add(name)
        clouds.replicate("logs", cli.folder / cli.write("log.txt", "one\ntwo\n"))
        Path(clouds.tables["short"]["replicas"]["logs"], "log.txt").write_text("one\n")
        clouds.add("twin")
        clouds.set("twin", store=clouds.tables["sound"]["store"])
        for name in ("no-command", "no-agent", "no-listener", "chatty", "bad-address"):
            clouds.add(name)
        clouds.set("no-command", link="/no/such/ssh")
        clouds.set("no-agent", link=" ".join([*sshd.command, "/no/such/chrysaor agent"]))
        clouds.set("no-listener", link=rabbitmq.url("c", user="proxy", tls=False))
        clouds.set("chatty", link=f"sh -c 'echo Welcome; {clouds.tables['chatty']['link']}'")
        clouds.set("bad-address", store="hdfs://localhost:8020/data")
        clouds.add("bad-login")
        options = s3.options | {"secret_access_key": "${WRONG}"}
        clouds.set("bad-login", store="s3://cloud-a/doctor", store_options=options)
        clouds.add("wrong-key", key="ab" * 32)
        clouds.add("typo", engine_options={"wokers": 2})
        clouds.add("no-python", engine=dask, engine_options={"python": "/no/such/python"})
        clouds.add("other-bytes", engine=dask, engine_options=odd)
        ran = cli("doctor", "--clouds", clouds.path, env={"WRONG": "hunter2hunter2"}, status=2)
    assert "hunter2" not in ran.stdout + ran.stderr
    return findings(ran.stdout)


@pytest.mark.parametrize("cloud", FAULTS)
def test_a_fault_is_named_with_its_remedy(diagnosis, cloud):
    check, *words = FAULTS[cloud]
    assert re.findall(r"^  FAIL +(\S+)", diagnosis[cloud], re.MULTILINE) == [check]
    assert all(each in diagnosis[cloud] for each in words), diagnosis[cloud]
