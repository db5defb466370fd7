"""Puts into words why a job ended without output."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from chrysaor.digests import Digest
from chrysaor.errors import (
    ChrysaorError,
    InputError,
    JobError,
    NoQuorumError,
    NotDeterministicError,
    UsageError,
)
from chrysaor.proxy.connection import Answered
from chrysaor.proxy.fleet import Fleet, MisconfiguredError
from chrysaor.proxy.inputs import changed
from chrysaor.proxy.link import OutageError
from chrysaor.proxy.phase import Source
from chrysaor.task.attempt import Attempt, Failed
from chrysaor.task.spec import Output, Task
from chrysaor.text import one_line, printable, quoted

type Disagreements = Mapping[str, tuple[Output | None, Output | None]]  # Two outputs, by cloud.

_USUAL_CAUSES = (
    "Look for clocks, uuids, os.urandom, id(), process ids, threads, or anything that is read "
    "from outside the job."
)


class Verdicts:
    def __init__(self, fleet: Fleet, t: int) -> None:
        self._fleet, self._t = fleet, t
        self._failures: dict[str, str] = {}  # The last one of each cloud.
        self._unreadable: dict[Digest, set[str]] = {}  # Of replicated input.

    def note_failure(self, cloud: str, source: Source, failure: Failed) -> None:
        self._failures[cloud] = f"{source.task.label} in cloud {cloud}:\n{quoted(failure.reason)}"
        if source.number not in source.phase.replicas:
            return
        for piece in source.task.pieces:
            for digest in {extent.digest for extent in piece.extents} & set(failure.unreadable):
                self._unreadable.setdefault(digest, set()).add(cloud)
                if len(self._unreadable[digest]) == len(self._fleet.clouds):
                    raise changed(piece.file)

    def job_failed(self, task: Task, last_vote: Answered) -> ChrysaorError:
        """The first line was voted on. The traceback is one cloud's word, and is set off."""
        finished, fault = last_vote.finished, last_vote.finished.manifest.fault
        assert fault is not None
        error: ChrysaorError = InputError(printable(fault.what))
        if fault.kind == "job":
            where = f" at {fault.code}" if fault.code else ""
            record = f", on {fault.record}" if fault.record else ""
            headline = one_line(f"{task.label} failed with {fault.what}{where}{record}")
            told = quoted(finished.log + finished.traceback)
            error = JobError(f"{headline}\ncloud {last_vote.vote.cloud} says:\n{told}")
        return error

    def no_quorum(self, task: str, reason: str) -> ChrysaorError:
        down = self._fleet.down
        lines = [f"cloud {name} is out:\n{quoted(str(error))}" for name, error in down.items()]
        if sum(isinstance(error, MisconfiguredError) for error in down.values()) > self._t:
            return UsageError("\n".join(["the clouds are not set up for this job", *lines]))
        headline = f"no quorum for {task}, so there is no output: {reason}"
        return NoQuorumError("\n".join([headline, *lines, *self._failures.values()]))

    async def not_deterministic(self, source: Source, seen: Disagreements) -> NotDeterministicError:
        headline = (
            f"the job is probably not deterministic: {source.task.label} gave different results "
            f"from one run to the next in {' and in '.join(f'cloud {name}' for name in seen)}"
        )
        for cloud, (first, second) in seen.items():
            if difference := await self._difference(cloud, source, first, second):
                return NotDeterministicError(f"{headline}\n{difference}\n{_USUAL_CAUSES}")
        return NotDeterministicError(f"{headline}\n{_USUAL_CAUSES}")

    async def _difference(
        self, cloud: str, source: Source, first: Output | None, second: Output | None
    ) -> str:
        if first is None or second is None:
            return "It fails, but not in the same way every time."
        if first == second:
            return "Its records are the same, but its counters or skipped records are not."
        area = source.phase.area or self._fleet.area
        attempt = Attempt(0, Task("compare", outputs=(first, second)), area)
        with suppress(OutageError, TimeoutError):
            async with asyncio.timeout(6 * self._fleet.clouds[cloud].patience_seconds):
                ending = await (await self._fleet.connection(cloud)).execute(attempt)
                if isinstance(ending, Answered) and ending.finished.log:
                    return f"The first record that differs:\n{quoted(ending.finished.log)}"
        return ""
