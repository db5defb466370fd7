"""The proxy's own result for the canary task, with which each cloud's is compared."""

import asyncio
import queue
import tempfile
from contextlib import closing, suppress

from chrysaor.cloud.pool import Pool
from chrysaor.digests import Digest, digest_of
from chrysaor.errors import UsageError
from chrysaor.home import home, write_atomically
from chrysaor.proxy.installed import installation
from chrysaor.task.attempt import RUNS, Attempt, Failed, Outcome, Site
from chrysaor.task.spec import Task

CANARY = Task("canary", partitions=3)


class OwnCanary:
    """Remembered between runs, since it takes a worker to compute."""

    def __init__(self) -> None:
        self._path = home("canaries") / installation()
        self._fresh: asyncio.Task[Digest] | None = None

    async def agrees_with(self, manifest: Digest) -> bool:
        with suppress(FileNotFoundError):
            if self._path.read_text() == manifest:
                return True
        self._fresh = self._fresh or asyncio.create_task(asyncio.to_thread(self._compute))
        return await asyncio.shield(self._fresh) == manifest

    def _compute(self) -> Digest:
        outcomes: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        with (
            tempfile.TemporaryDirectory(prefix="chrysaor-") as store,
            closing(Pool(Site("proxy", store), 1, outcomes.put)) as pool,
        ):
            pool.start([Attempt(0, CANARY, RUNS)])
            outcome = outcomes.get()
        if isinstance(outcome, Failed):
            raise UsageError(f"this machine cannot run the canary task: {outcome.reason}")
        manifest = digest_of(outcome.manifest)
        write_atomically(self._path, manifest.encode())
        return manifest
