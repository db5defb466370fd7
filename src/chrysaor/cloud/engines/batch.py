"""What Hadoop and Spark have in common: a logical job is one batch job, followed by its mailbox."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from chrysaor.cloud.engines import Report
from chrysaor.cloud.engines.mailbox import Assignment, Mailbox
from chrysaor.stores import open_store
from chrysaor.task.attempt import Attempt, Failed, Site
from chrysaor.text import clip

_CLOSE_SECONDS = 30
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
_NO_OUTCOME = "the engine's job ended without its outcome; do the workers see the same store?"


class Submission(Protocol):
    @property
    def ended(self) -> Future[str]:
        """What went wrong with the job, if anything is known to."""

    def release(self, *, kill: bool) -> None:
        """No more outcomes are wanted. Unless it is killed, the job ends by itself."""


@dataclass(eq=False)
class _LogicalJob:
    mailbox: Mailbox
    wanted: set[int]
    cancelled: set[int] = field(default_factory=set)
    announced: int = 0  # How many of the cancelled attempts the mailbox lists.


class BatchEngine(ABC):
    def __init__(self, site: Site, report: Report, most_tasks: int | None = None) -> None:
        self._site, self._report, self._most_tasks = site, report, most_tasks
        self._store = open_store(site.store, site.store_options)
        self._lock = threading.Lock()
        self._jobs: dict[_LogicalJob, threading.Thread] = {}

    @abstractmethod
    def _submit(self, title: str, assignments: list[Assignment]) -> Submission:
        """Start a job whose tasks each pass one of the assignments, in JSON, to `carry_out`."""

    def start(self, attempts: Sequence[Attempt]) -> None:
        # In the run's area, so that it is swept away with it if this agent is killed.
        mailbox = Mailbox(self._store, f"{attempts[0].area}/mailbox-{os.urandom(8).hex()}")
        job = _LogicalJob(mailbox, {attempt.id for attempt in attempts})
        with self._lock:
            self._jobs[job] = threading.Thread(target=self._run, args=(job, attempts), daemon=True)
            self._jobs[job].start()

    def cancel(self, attempts: Sequence[int]) -> None:
        with self._lock:
            for job in self._jobs:
                job.cancelled |= job.wanted.intersection(attempts)
                job.wanted.difference_update(attempts)

    def close(self) -> None:
        with self._lock:
            threads = list(self._jobs.values())
            wanted = [attempt for job in self._jobs for attempt in job.wanted]
        self.cancel(wanted)
        deadline = time.monotonic() + _CLOSE_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())

    def _run(self, job: _LogicalJob, attempts: Sequence[Attempt]) -> None:
        count = min(len(attempts), self._most_tasks or len(attempts))
        shares = (list(attempts[n::count]) for n in range(count))
        assignments = [Assignment(self._site, job.mailbox.folder, share) for share in shares]
        title = attempts[0].task.label + (f" and {len(attempts) - 1} more" if attempts[1:] else "")
        try:
            submission = self._submit(title, assignments)
            try:
                self._follow(job, submission.ended)
            finally:
                submission.release(kill=bool(job.wanted or job.cancelled))
            reason = submission.ended.result() or _NO_OUTCOME
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
        for attempt in sorted(job.wanted):
            self._report(Failed(attempt, clip(reason)))
        with suppress(OSError):
            job.mailbox.remove()
        with self._lock:
            del self._jobs[job]

    def _follow(self, job: _LogicalJob, ended: Future[str]) -> None:
        pause, is_over = _SHORTEST_PAUSE, False
        while job.wanted and not is_over:
            is_over = bool(wait([ended], pause).done)
            before = len(job.wanted)
            try:
                self._exchange_mail(job)
            except OSError:
                if is_over:
                    raise
            is_quiet = len(job.wanted) == before
            pause = min(pause * 1.05, _LONGEST_PAUSE) if is_quiet else _SHORTEST_PAUSE
        with suppress(OSError):  # For tasks that start before the job is killed.
            self._announce_cancelled(job)

    def _exchange_mail(self, job: _LogicalJob) -> None:
        self._announce_cancelled(job)
        for outcome in job.mailbox.outcomes(sorted(job.wanted)):
            with self._lock:
                is_wanted = outcome.attempt in job.wanted
                job.wanted.discard(outcome.attempt)
            if is_wanted:
                self._report(outcome)

    def _announce_cancelled(self, job: _LogicalJob) -> None:
        if len(cancelled := sorted(job.cancelled)) > job.announced:
            job.mailbox.cancel(cancelled)
            job.announced = len(cancelled)
