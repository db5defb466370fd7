"""A data set stays in the clouds, and must still be there when it is needed."""

import shutil

from chrysaor.proxy import run
from chrysaor.ui.cli import main

IDENTITY = """
    from chrysaor import Job

    job = Job(mapper=lambda word, count: [(word, count)])
"""
COUNTS = ["a\t2", "b\t1", "c\t1"]


def test_a_whole_job_reads_it_although_one_of_its_holders_stalls(cli):
    cli.run("wordcount", cli.write("in.txt", "a b c a\n"), out="dataset:counts")
    job = cli.write("identity.py", IDENTITY)
    cli.run(job, "dataset:counts", "--replication", "job", "--inject", "stall:a")
    assert sorted(cli.lines()) == COUNTS


def test_a_resumed_run_computes_again_what_the_clouds_have_lost(cli, monkeypatch):
    def fill_the_disk(*_):
        raise OSError("no space left")

    command = ("wordcount", cli.write("in.txt", "a b c a\n"))
    with monkeypatch.context() as patch:
        patch.chdir(cli.folder)
        patch.setenv("CHRYSAOR_HOME", str(cli.home))
        patch.setattr(run, "make_receipt", fill_the_disk)
        assert main(["run", *command, "-o", "dataset:counts"]) == 2
    for cloud in "ab":
        shutil.rmtree(cli.home / "clouds" / cloud / "datasets")

    report = cli.run(*command, out="dataset:counts").report
    assert (report["resumed"], report["executions"]) == (1, 2)
    cli.run(cli.write("identity.py", IDENTITY), "dataset:counts")
    assert sorted(cli.lines()) == COUNTS
