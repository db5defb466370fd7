import subprocess
import sys
import time
from pathlib import Path

from lab.service import LAB, listening

OWNER = """
import lab, sys
with lab.Sshd() as sshd:
    print(sshd.folder, sshd.port, flush=True)
    sys.stdin.read()
"""


def test_nothing_outlives_a_killed_test_run(sshd):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], cwd=LAB.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        folder, port = owner.stdout.readline().decode().split()
        assert listening(int(port))
        owner.kill()
    deadline = time.monotonic() + 30
    while Path(folder).exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not listening(int(port))
    assert subprocess.check_output([*sshd.command, "echo", "still here"]) == b"still here\n"
