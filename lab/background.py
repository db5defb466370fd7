"""A lab that outlives the command that started it, for trying things by hand."""

import fcntl
import os
import shlex
import signal
import sys
import traceback
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn, TextIO

from lab.service import INSTALLED, Missing, Service


def start(name: str, services: Iterable[Service]) -> None:
    """Forks an owner for the services, and returns once it has printed how to reach them."""
    INSTALLED.mkdir(exist_ok=True)
    with _pid_file(name).open("a+") as pid_file:
        if not _try_lock(pid_file):
            sys.exit(f"The lab {name!r} is running: stop it, or choose another --name")
        ready, announce = os.pipe()
        if not os.fork():
            _own(services, pid_file, announce)
    os.close(announce)
    if not os.read(ready, 1):
        sys.exit(1)


def stop(name: str) -> None:
    if _pid_file(name).exists():
        with _pid_file(name).open() as pid_file:
            # The owner holds the lock while it lives, so a stale id is never signalled.
            if not _try_lock(pid_file):
                os.kill(int(pid_file.read()), signal.SIGTERM)
                fcntl.flock(pid_file, fcntl.LOCK_EX)


def _own(services: Iterable[Service], pid_file: TextIO, announce: int) -> NoReturn:
    os.setsid()
    pid_file.truncate(0)
    print(os.getpid(), file=pid_file, flush=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        with ExitStack() as running:
            for service in services:
                _describe(running.enter_context(service))
            # Let go of the caller's pipes, or `$(python -m lab start)` would never return.
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(nowhere, stream)
            os.write(announce, b"!")
            while True:
                signal.pause()
    except Missing as missing:
        print(missing, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _describe(service: Service) -> None:
    """Prints shell commands that export the service's variables and its addresses."""
    prefix = f"LAB_{type(service).__name__}_"
    details = {
        (prefix + name).upper(): str(value)
        for name, value in vars(service).items()
        if isinstance(value, str | int | Path) and not name.startswith("_")
    }
    for name, value in (service.env | details).items():
        print(f"export {name}={shlex.quote(value)}", flush=True)


def _pid_file(name: str) -> Path:
    return INSTALLED / f"{name}.pid"


def _try_lock(file: TextIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
