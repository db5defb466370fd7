"""The warm parent: imports the libraries once, and forks a fresh process for each attempt.

It reads a `Site` and then `Run` and `Stop` messages, and writes an outcome for each attempt. It
never runs a job's code or a Polars query itself, so it has no state to pass on to its children.
"""

import gc
import os
import selectors
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import msgspec

import chrysaor.outputs.text
import chrysaor.task.python  # noqa: F401 (loaded once here, not once in each child)
from chrysaor.cloud.frames import frame, read_frames
from chrysaor.cloud.messages import Run, Stop
from chrysaor.scratch import Scratch
from chrysaor.stores import open_store
from chrysaor.task.attempt import Attempt, Failed, Finished, Outcome, Site
from chrysaor.task.execute import execute
from chrysaor.text import MAX_TEXT, clip


@dataclass
class _Child:
    pid: int
    attempt: int
    scratch: Scratch
    pipe: int


class WarmParent:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        # Nothing that a library or a job prints may reach the messages.
        self._orders = os.fdopen(os.dup(0), "rb", buffering=0)
        self._outcomes = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._site: Site = next(read_frames(self._orders, Site))
        self._queue: dict[int, Attempt] = {}
        self._children: dict[int, _Child] = {}
        self._selector = selectors.PollSelector()
        self._lifeline, self._lifeline_end = os.pipe()

    def serve(self) -> None:
        for package in self._site.packages:
            with suppress(Exception):  # The canary task reports it.
                import_module(package)
        gc.freeze()
        orders = read_frames(self._orders, Run | Stop)
        self._selector.register(self._orders, selectors.EVENT_READ)
        try:
            while True:
                key, _ = self._selector.select()[0]
                if key.data:
                    self._conclude(key.data)
                elif order := next(orders, None):
                    self._obey(order)
                else:
                    return
                while self._queue and len(self._children) < self._slots:
                    self._start(self._queue.pop(next(iter(self._queue))))
        finally:
            for child in list(self._children.values()):
                self._end(child)

    def _obey(self, order: Run | Stop) -> None:
        if isinstance(order, Run):
            self._queue |= {attempt.id: attempt for attempt in order.attempts}
            return
        for attempt in order.attempts:
            self._queue.pop(attempt, None)
            if attempt in self._children:
                self._end(self._children[attempt])

    def _start(self, attempt: Attempt) -> None:
        try:
            scratch = Scratch(self._site.scratch)
        except OSError as error:
            return self._report(Failed(attempt.id, f"no scratch folder: {error}"))
        for address in filter(None, (self._site.store, attempt.input_root)):
            with suppress(Exception):  # Its client is loaded once, here. The child reports errors.
                open_store(address, self._site.store_options)
        pipe, pipe_end = os.pipe()
        # Polars has one idle thread from the moment that it is imported, and it holds no lock.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pid = os.fork()
        if pid == 0:
            self._be_child(attempt, scratch.path, pipe_end)
        os.close(pipe_end)
        with suppress(OSError):  # The child does the same, and whichever is first will do.
            os.setpgid(pid, pid)
        child = self._children[attempt.id] = _Child(pid, attempt.id, scratch, pipe)
        self._selector.register(pipe, selectors.EVENT_READ, child)

    def _be_child(self, attempt: Attempt, scratch: Path, pipe: int) -> NoReturn:
        try:
            os.setpgid(0, 0)
            for descriptor in (self._lifeline_end, self._orders.fileno(), self._outcomes.fileno()):
                os.close(descriptor)
            threading.Thread(target=self._die_with_parent, daemon=True).start()
            signal.setitimer(signal.ITIMER_REAL, self._site.timeout_seconds)
            log = os.open(scratch / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
            gc.set_threshold(100_000)  # A task makes many short-lived tuples, and few cycles.
            outcome = execute(self._site, attempt, scratch)
            with suppress(OSError):
                sys.stdout.flush()
            with open(pipe, "wb") as file:
                file.write(frame(outcome))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _die_with_parent(self) -> None:
        os.read(self._lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    def _conclude(self, child: _Child) -> None:
        outcome: Outcome | None = None
        with open(child.pipe, "rb", closefd=False) as pipe, suppress(msgspec.DecodeError):
            outcome = next(read_frames(pipe, Outcome), None)
        log = _tail(child.scratch.path / "log")
        if isinstance(outcome, Finished):
            outcome = msgspec.structs.replace(outcome, log=log)
        if outcome:
            self._report(outcome)
        status = self._end(child)
        if not outcome:
            self._report(Failed(child.attempt, clip(f"{_cause_of_death(status)}\n{log}".rstrip())))

    def _end(self, child: _Child) -> int:
        """Leave nothing of the attempt, not even the processes that it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        _, status = os.waitpid(child.pid, 0)
        self._selector.unregister(child.pipe)
        os.close(child.pipe)
        child.scratch.close()
        del self._children[child.attempt]
        return os.waitstatus_to_exitcode(status)

    def _report(self, outcome: Outcome) -> None:
        self._outcomes.write(frame(outcome))
        self._outcomes.flush()


def _tail(log: Path) -> str:
    with suppress(OSError), log.open("rb") as file:
        start = file.seek(max(log.stat().st_size - MAX_TEXT + 10, 0))
        return clip(("[...]" if start else "") + file.read(MAX_TEXT).decode(errors="replace"))
    return ""


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGALRM:
        return "it ran past the task timeout"
    if status == -signal.SIGKILL:
        return "its process was killed, perhaps for lack of memory"
    if status < 0:
        return f"its process was ended by a signal: {signal.strsignal(-status)}"
    return f"its process ended with status {status}"


if __name__ == "__main__":
    with suppress(BrokenPipeError, StopIteration):
        WarmParent(slots=int(sys.argv[1])).serve()
    os._exit(0)
