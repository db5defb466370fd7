"""Runs one server and sees to it that nothing of it outlives its owner.

    python keeper.py OWNER_PID FOLDER COMMAND...

Servers detach their children (YARN's containers, sshd's sessions), so a process group is not
enough. The keeper adopts every orphan, and kills all its descendants by id when it is told to stop,
when the server dies, or when the owner is gone.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import sys
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
WAKE_UPS = {signal.SIGTERM, signal.SIGCHLD}


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def watch(server: int, owner: int) -> None:
    while os.getppid() == owner:
        woken = signal.sigtimedwait(WAKE_UPS, 0.25)
        if woken and woken.si_signo == signal.SIGTERM:
            return
        while ended := os.waitpid(-1, os.WNOHANG)[0]:
            if ended == server:
                return


def keep(owner: int, folder: str, command: list[str]) -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, WAKE_UPS)
    server = os.posix_spawnp(
        command[0], command, os.environ, setsigmask=(), setsigdef=(signal.SIGPIPE,)
    )
    watch(server, owner)
    while generation := children():
        for pid in generation:
            os.kill(pid, signal.SIGKILL)
        for pid in generation:
            os.waitpid(pid, 0)
    if os.getppid() != owner:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
