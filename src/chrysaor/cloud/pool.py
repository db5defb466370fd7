"""Starts a warm parent and talks to it. Every engine runs attempts through this."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from chrysaor.cloud.frames import frame, read_frames
from chrysaor.cloud.messages import Run, Stop
from chrysaor.task.attempt import Attempt, Failed, Outcome, Site

_ENVIRONMENT = {
    # What could otherwise make honest workers disagree.
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONINTMAXSTRDIGITS": "0",
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "POLARS_MAX_THREADS": "1",
    "POLARS_ENGINE_AFFINITY": "in-memory",  # The other engine adds floats in a random order.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # A short-lived process spends much of its time on page faults, unless its pages are huge.
    # Allocator threads would not survive the fork.
    "_RJEM_MALLOC_CONF": "background_thread:false,narenas:1,thp:always,dirty_decay_ms:-1",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=33554432"
    ":glibc.malloc.trim_threshold=67108864:glibc.malloc.top_pad=4194304",
}


class Pool:
    """Runs up to `slots` attempts at once. `report` is called from another thread."""

    def __init__(
        self,
        site: Site,
        slots: int,
        report: Callable[[Outcome], None],
        python: str = sys.executable,
    ) -> None:
        self._site, self._slots, self._report, self._python = site, slots, report, python
        self._lock = threading.Lock()
        self._launch()

    def _launch(self) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("POLARS_")}
        self._process = subprocess.Popen(
            [self._python, "-P", "-m", "chrysaor.cloud.worker", str(self._slots)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=inherited | _ENVIRONMENT,
        )
        self._unanswered: set[int] = set()
        self._alive = True
        self._send(self._site)
        threading.Thread(target=self._listen, daemon=True).start()

    def start(self, attempts: Sequence[Attempt]) -> None:
        with self._lock:
            if not self._alive:
                self._launch()
            self._unanswered.update(attempt.id for attempt in attempts)
            self._send(Run(list(attempts)))

    def cancel(self, attempts: Sequence[int]) -> None:
        with self._lock:
            self._unanswered.difference_update(attempts)
            self._send(Stop(list(attempts)))

    def close(self) -> None:
        with self._lock, suppress(BrokenPipeError):
            self._unanswered.clear()
            assert self._process.stdin is not None
            self._process.stdin.close()
        self._process.wait()

    def _send(self, message: object) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # The listener finds out, and fails the attempts.
            self._process.stdin.write(frame(message))
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        for outcome in read_frames(self._process.stdout, Outcome):
            self._unanswered.discard(outcome.attempt)
            self._report(outcome)
        status = self._process.wait()
        with self._lock:
            self._alive, lost = False, sorted(self._unanswered)
        for attempt in lost:
            self._report(Failed(attempt, f"the worker process ended with status {status}"))
