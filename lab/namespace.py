"""A network namespace that has loopback and nothing else."""

import fcntl
import os
import socket
import struct
from pathlib import Path

SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def is_allowed() -> bool:
    """Tries in a child, since a refusal halfway would leave this process with no network at all."""
    if not (child := os.fork()):
        try:
            isolate()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def isolate() -> None:
    """Moves this single-threaded process into a fresh namespace, or raises OSError."""
    user, group = os.geteuid(), os.getegid()
    os.unshare(os.CLONE_NEWNET | os.CLONE_NEWUTS | (os.CLONE_NEWUSER if user else 0))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    # The machine's own name may resolve to an address that does not exist in here.
    socket.sethostname("localhost")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
