import pytest

from chrysaor.proxy import history
from chrysaor.ui.cli import main
from tests.harness import eventually
from tests.ui.reports import large_report


@pytest.fixture
def status(cli, monkeypatch, capsys):
    monkeypatch.setenv("CHRYSAOR_HOME", str(cli.home))

    def lines():
        assert main(["status"]) == 0
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    return lines


def test_status_follows_a_job_and_keeps_each_clouds_record(cli, gated, status):
    assert status() == [["No", "job", "has", "run", "yet."]]
    process = cli.start(*gated.arguments, "--json", "--inject", "lie:a:map")
    eventually(lambda: status()[-1][2:6] == ["job.py", "out", "running", "1/2"])
    gated.open()
    report = cli.finish(process).report

    _, job, _, _, a, b, _ = status()
    assert job[4:6] == ["verified", "2/2"] and job[-2:] == ["outvoted:", "a"]
    assert [a[0], *a[3:8]] == ["a", "1", str(report["clouds"]["a"]["executions"]), "1", "0", "0"]
    assert (a[-1], b[-1]) == ("50%", "0%")
    [kept] = cli("status", "--json").report["jobs"]
    assert all(kept[key] == report[key] for key in ("tasks", "executions", "seconds", "started"))


def test_a_killed_job_is_not_listed_as_running(cli, gated, status):
    process = cli.start(*gated.arguments)
    eventually(lambda: "running" in status()[-1])
    process.kill()
    gated.open()
    cli.finish(process, status=-9)
    assert "failed" in status()[-1] and status()[-1][-4:] == ["its", "proxy", "was", "killed"]


def test_the_history_is_bounded_and_survives_damage(cli, status, monkeypatch):
    monkeypatch.setattr(history, "KEPT", 3)
    report = large_report(1)
    for number in range(5):
        report.job = f"\x1b[2J{number}"
        with history.listed(lambda: report):
            pass
    kept = sorted((cli.home / "jobs").iterdir())
    assert len(kept) == 3
    kept[0].write_text('{"job": ')
    assert [line[2] for line in status()[1:]] == [r"\x1b[2J4", r"\x1b[2J3"]
