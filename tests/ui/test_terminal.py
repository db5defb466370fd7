import os
import pty
import re
import select
from contextlib import suppress

from chrysaor.proxy.config import embedded
from chrysaor.proxy.options import Options
from chrysaor.proxy.tracker import Tracker
from chrysaor.task.spec import Task
from chrysaor.ui import progress
from tests.harness import eventually

CONTROL = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


def test_a_terminal_gets_a_live_display_and_then_the_summary(cli, gated):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "100"}
    process = cli.start(*gated.arguments, "--json", "--inject", "lie:a:map", stderr=theirs, env=env)
    os.close(theirs)
    shown = bytearray()

    def has(pattern):
        with suppress(OSError):  # The other end has closed.
            while select.select([ours], [], [], 0)[0]:
                shown.extend(os.read(ours, 2**16))
        return re.search(pattern, CONTROL.sub("", shown.decode(errors="replace")))

    eventually(lambda: has(r"reduce .*0/1\s+cloud a .* 1 outvoted\s+cloud b +up +1 running"))
    gated.open()
    eventually(lambda: has("Verified: out"))
    assert cli.finish(process).report["state"] == "verified"
    assert has("[\r\n]cloud a was outvoted on map-0\r\n")
    raw = shown.decode()
    assert raw.index(HIDE_CURSOR) < raw.rindex(SHOW_CURSOR) < raw.index("Verified")
    os.close(ours)


def test_without_a_terminal_progress_is_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_EVERY_SECONDS", 0.01)
    tracker, written = Tracker("job", "out", Options(), [embedded("a")]), []
    tracker.phase_began("map", tasks := [Task("map", number=n) for n in range(2)])
    tracker.started("a", tasks[0])
    with progress.watching(tracker, Options()):
        eventually(lambda: written.append(capsys.readouterr().err) or written[-1])
        tracker.cloud_down("a", "\x1b[2Jgone")
    assert re.match(r"\d+ s: map 0/2, a: 1 running, 0 B moved\n", written[-1])
    rest = capsys.readouterr().err
    assert "cloud a is out:\n  | \\x1b[2Jgone\n" in rest and "\x1b" not in rest


def test_a_plain_run_loads_no_display_and_no_cost_model(cli):
    arguments = "wordcount", cli.write("in.txt", "x\n")
    loaded = cli.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "chrysaor.ui.progress" in loaded
    assert not re.search(r"\| +(rich|http\.server|chrysaor\.(ui\.page|planning\.model))\b", loaded)
