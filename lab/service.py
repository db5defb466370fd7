"""What every service has: a temporary folder, free ports, and processes that end with it."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template
from typing import Self
from urllib.request import ProxyHandler, build_opener

LAB = Path(__file__).resolve().parent
TEMPLATES = LAB / "templates"
INSTALLED = LAB.parent / ".lab"
HOST = "127.0.0.1"
CLOUDS = ("a", "b", "c")
START_TIMEOUT_SECONDS = 180

# Servers and their workers find this interpreter, and the commands installed beside it, first.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

http = build_opener(ProxyHandler({}))


class Missing(Exception):
    """Something that a service needs is not installed."""


def require(path: Path, remedy: str) -> Path:
    if not path.exists():
        raise Missing(f"{path} is missing: {remedy}")
    return path


def render(template: str, **values: object) -> str:
    return Template((TEMPLATES / template).read_text()).substitute(values)


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Service:
    """Runs from entering its `with` block to leaving it."""

    folder: Path
    """Holds the configuration, the data and one `NAME.log` for each process."""

    env: dict[str, str]
    """The variables that a client needs on top of its own."""

    def __enter__(self) -> Self:
        self.env = {}
        self._keepers: dict[str, subprocess.Popen[bytes]] = {}
        with ExitStack() as self._cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix=f"lab-{type(self).__name__.lower()}-"))
            self._cleanup.callback(shutil.rmtree, self.folder)
            self._cleanup.callback(lambda: self._kill(*self._keepers))
            self._start()
            self._started = self._cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._started.close()

    def _start(self) -> None:
        raise NotImplementedError

    def _port(self) -> int:
        """Reserves a port. While it is bound but not listening, only a server that asks for it by
        number can have it, so labs that start side by side do not race."""
        holder = self._cleanup.enter_context(socket.socket())
        holder.bind((HOST, 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return int(holder.getsockname()[1])

    def _write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def _spawn(self, name: str, *command: object, env: Mapping[str, str] = {}) -> None:
        keeper = [sys.executable, "-IS", LAB / "keeper.py", os.getpid(), self.folder]
        with (self.folder / f"{name}.log").open("ab") as log:
            self._keepers[name] = subprocess.Popen(
                [str(word) for word in (*keeper, *command)],
                cwd=self.folder,
                env={**os.environ, "PATH": PATH, **self.env, **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # A signal to the owner's process group must leave the keeper to clean up.
                start_new_session=True,
            )

    def _kill(self, *names: str) -> None:
        keepers = [self._keepers.pop(name) for name in names]
        for keeper in keepers:
            keeper.terminate()
        for keeper in keepers:
            keeper.wait()

    def _wait_until(self, ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with suppress(OSError):
                if ready():
                    return
            if dead := [
                name for name, keeper in self._keepers.items() if keeper.poll() is not None
            ]:
                raise RuntimeError(f"{dead[0]} exited\n{self._log_tail(dead[0])}")
            time.sleep(0.1)
        tails = "\n".join(map(self._log_tail, self._keepers))
        raise TimeoutError(f"{type(self).__name__} did not come up\n{tails}")

    def _log_tail(self, name: str) -> str:
        log = (self.folder / f"{name}.log").read_text(errors="replace")
        return f"--- {name}.log\n{log[-4000:]}"
