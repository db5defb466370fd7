"""A Dask scheduler and two workers of one thread each."""

import sys
from importlib.util import find_spec

from lab.service import HOST, Missing, Service, listening

WORKERS = 2


class Dask(Service):
    address: str

    def _start(self) -> None:
        if not find_spec("distributed"):
            raise Missing("distributed is missing: install Chrysaor's extra `dask`")
        port = self._port()
        self.address = f"tcp://{HOST}:{port}"
        dask = [sys.executable, "-m", "dask"]
        loopback = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        env = {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        self._spawn("scheduler", *dask, "scheduler", *loopback, "--port", port, env=env)
        workers = ["--nworkers", WORKERS, "--nthreads", 1, "--memory-limit", 0]
        self._spawn("workers", *dask, "worker", self.address, *loopback, *workers, env=env)
        self._wait_until(lambda: listening(port) and self._registered() == WORKERS)

    def _registered(self) -> int:
        # Read from the log, so that the lab never imports an engine's client into a test's process.
        return (self.folder / "workers.log").read_text().count("Registered to:")
