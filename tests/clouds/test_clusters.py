"""Whole jobs on Hadoop, Spark and Dask at once, each with another link and another store."""

import re

import pytest

import lab

CLIENTS = {"dask", "distributed", "pyspark", "py4j", "pika", "obstore", "polars", "pyarrow"}


@pytest.fixture(scope="module")
def clusters(hadoop, spark, dask, sshd, rabbitmq, s3):
    with lab.Clouds() as clouds:
        clouds.add("a", engine=hadoop, link=sshd, store=hadoop, engine_options={"containers": 1})
        clouds.add("b", engine=spark, link=rabbitmq, store=s3)
        clouds.add("c", engine=dask, link=sshd)
        yield clouds


@pytest.mark.parametrize("app", ["wordcount", "webdatascan", "sort"])
def test_three_engines_give_the_bytes_of_embedded_clouds(clusters, cli, app):
    cli("generate", app, "1500kB", "-o", "in.txt")
    job = app, "in.txt", "--split-size", "500kB", "--reducers", 2
    cli.run(*job, out="embedded")
    # With f=2, no task is accepted until all three clouds have voted alike.
    env = clusters.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    ran = cli.run(*job, "--clouds", clusters.path, "-f", 2, env=env)
    assert any(cli.lines()) and cli.parts() == cli.parts("embedded")
    for cloud in ran.report["clouds"].values():
        assert cloud["executions"] >= sum(ran.report["tasks"].values())
        assert cloud["outvoted"] == cloud["bad_copies"] == 0

    imported_by_the_proxy = set(re.findall(r"^import time:.*\| +(\w+)", ran.stderr, re.MULTILINE))
    assert "msgspec" in imported_by_the_proxy and not CLIENTS & imported_by_the_proxy
    assert not any(secret in ran.stdout + ran.stderr for secret in clusters.env.values())
    assert not any(clusters.open(name).list("runs") for name in "abc")
