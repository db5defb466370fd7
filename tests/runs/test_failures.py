"""What a user is told when a run cannot succeed."""

import re
import signal

import pytest

from chrysaor.ui.cli import main
from tests.harness import eventually

BUGGY = """
    from chrysaor import Job

    def ratio(line):
        yield line, 1 / int(line)

    job = Job(mapper=ratio)
"""
ERRATIC = """
    import uuid
    from chrysaor import Job

    job = Job(mapper=lambda line: [(line, uuid.uuid4().hex if line == "third" else "fixed")])
"""
FAILS_EVERYWHERE = """
    import os, time
    from chrysaor import Job

    def fail(line):
        time.sleep(0 if line == os.environ["CHRYSAOR_CLOUD"] else 1)
        raise KeyError(line)

    job = Job(mapper=fail)
"""
SLOW = """
    import os, subprocess
    from chrysaor import Job, param

    def wait(line):
        child = subprocess.Popen(["sleep", "600"])
        open(f"{param('folder')}/{os.environ['CHRYSAOR_CLOUD']}.started", "w").close()
        child.wait()

    job = Job(mapper=wait)
"""


def test_a_bug_in_the_job_shows_one_traceback_with_the_record(cli):
    job, text = cli.write("buggy.py", BUGGY), cli.write("in.txt", "4\n2\n0\n1\n")
    ran = cli.run(job, text, "--inject", "outage:a", status=1)
    assert "ZeroDivisionError at buggy.py:5, on in.txt, line 3" in ran.stderr
    assert ran.stderr.count("Traceback") == ran.stderr.count('File "') == 1
    assert "yield line, 1 / int(line)" in ran.stderr
    assert not (cli.folder / "out").exists()


def test_whole_jobs_that_stop_at_different_tasks_still_report_the_bug(cli):
    job, text = cli.write("buggy.py", FAILS_EVERYWHERE), cli.write("in.txt", "a\nb\nc\n")
    clouds = "".join(f"[clouds.{name}]\nengine_options.workers = 3\n" for name in "abc")
    options = ("--split-size", 2, "--clouds", cli.write("clouds.toml", clouds))
    ran = cli.run(job, text, *options, "--replication", "job", status=1)
    place = "(line 1|the line at byte [24])"  # Any of the three tasks may be the first to fail.
    assert re.search(f"KeyError at buggy.py:7, on in.txt, {place}", ran.stderr)


@pytest.mark.parametrize("replication", ["task", "job"])
def test_a_job_that_is_not_deterministic_is_shown_its_first_differing_record(cli, replication):
    job, text = cli.write("erratic.py", ERRATIC), cli.write("in.txt", "first\nsecond\nthird\n")
    ran = cli.run(job, text, "--replication", replication, status=3)
    assert "probably not deterministic" in ran.stderr
    assert ran.stderr.count("third") == 2 and "second" not in ran.stderr
    assert not any(cloud["outvoted"] for cloud in ran.report["clouds"].values())
    assert not (cli.folder / "out").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_no_process_outlives_the_proxy(cli, ending):
    job, text = cli.write("slow.py", SLOW), cli.write("in.txt", "x\n")
    proxy = cli.start("run", job, text, "-o", "out", "--param", f"folder={cli.folder}")
    eventually(lambda: len(list(cli.folder.glob("*.started"))) == 2)
    assert len(cli.processes()) >= 9  # Each cloud has an agent, a parent, a task and its child.
    proxy.send_signal(ending)
    ran = cli.finish(proxy, -ending)
    eventually(lambda: not cli.processes())
    assert "Traceback" not in ran.stderr
    assert not (cli.folder / "out").exists()


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("rum", "did you mean run?"),
        ("run wordcount in.txt", "required: -o/--output"),
        ("run wordcount missing.txt -o out", "missing.txt: there is no such file"),
        ("run wordcont in.txt -o out", "no such job"),
        ("run in.txt in.txt -o out", "not a job"),
        ("run empty.py in.txt -o out", "defines no job"),
        ("run wordcount in.txt -o taken", "pass --overwrite"),
        ("run wordcount in.txt -o in.txt --overwrite", "is a file"),
        ("run wordcount taken/old -o taken --overwrite", "holds taken/old"),
        ("run wordcount in.txt -o . --overwrite", "holds the working folder"),
        ("run wordcount in.txt -o in.txt/out", "in.txt"),
        ("run wordcount in.txt -o out -f -1", "-f is a number from 0"),
        ("run wordcount in.txt -o out -t two", "invalid int value"),
        ("run wordcount in.txt -o out --reducers 0", "--reducers is a number from 1"),
        ("run wordcount in.txt -o out --split-size big", "not a size"),
        ("run wordcount in.txt -o out --replication jobs", "did you mean job?"),
        ("run wordcount in.txt -o out --inject lies:a", "did you mean lie?"),
        ("run wordcount in.txt -o out --inject lie:z", "the clouds are a, b, c"),
        ("run wordcount in.txt -o out --inject lie:a:3", "map-3"),
        ("run wordcount in.txt -o out --param k", "NAME=VALUE"),
        ("run wordcount in.txt -o out --clouds none.toml", "none.toml: No such file"),
        ("run wordcount in.txt -o out --encoding klingon", "klingon"),
        ("run wordcount dataset:none -o out", "there is no dataset:none"),
        ("generate sort 1kB -o in.txt", "File exists"),
    ],
)
def test_bad_usage_gets_one_line(cli, monkeypatch, capsys, command, complaint):
    monkeypatch.chdir(cli.folder)
    for name in ("in.txt", "empty.py", "taken/old"):
        cli.write(name, "# kept\n")
    assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("chrysaor: ") and complaint in line
    assert (cli.folder / "taken/old").read_text() == (cli.folder / "in.txt").read_text()
    assert not (cli.folder / "out").exists()
