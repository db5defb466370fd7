"""Pipes lines through one of the job's programs, and judges how it ended."""

import errno
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from subprocess import PIPE, Popen
from typing import IO

from chrysaor.hadoop.streaming.input import full_name, line_blocks
from chrysaor.hadoop.streaming.properties import as_variables
from chrysaor.hadoop.streaming.reporter import Reporter
from chrysaor.hadoop.streaming.settings import CANNOT_RUN, PYTHON, SIGNALLED, Command, Settings
from chrysaor.task.runtime import FaultError
from chrysaor.task.spec import MAX_COUNTERS, Fault, Task
from chrysaor.task.workspace import Workspace

_BLOCK_SIZE = 2 * 2**20  # A read waits for this much, so timing never decides where blocks end.
_NOT_FOUND = 127  # As a shell reports it.


class Programs:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self._step, self._workspace = settings.steps[workspace.task.step], workspace
        own = as_variables(_properties_of(workspace.task))
        self._environment = os.environ | self._step.variables | own

    def pipe(
        self, role: str, command: Command, blocks: Iterable[bytes], *, is_heard: bool = True
    ) -> Iterator[bytes]:
        """The program's output, in blocks of whole lines. Its counters count if it `is_heard`."""
        process, reporter = self._start(role, command), Reporter(self._step.reporter_prefix)
        assert process.stdin and process.stdout and process.stderr
        feeding = _in_thread(partial(_feed, blocks, process.stdin))
        listening = _in_thread(partial(reporter.listen, process.stderr))
        try:
            chunks = iter(partial(process.stdout.read, _BLOCK_SIZE), b"")
            yield from line_blocks(f"the {role}'s output", chunks)
            feeding.result()
            listening.result()
            status = process.wait()
        finally:
            process.kill()
        process.stdout.close()
        process.stderr.close()
        self._judge(role, status, reporter.log)
        print(reporter.log, end="", file=sys.stderr)
        if is_heard:
            self._count(role, reporter)

    def _start(self, role: str, command: Command) -> Popen[bytes]:
        name, *arguments = (sys.executable if word == PYTHON else word for word in command)
        path = os.pathsep.join([str(self._workspace.folder), *os.get_exec_path(self._environment)])
        if (program := shutil.which(name, path=path)) is None:
            raise FileNotFoundError(
                f"the {role} {name} is not a program here; ship it with -files, or install it"
            )

        def start(*words: str) -> Popen[bytes]:
            return Popen(words, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=self._environment)

        try:
            return start(program, *arguments)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                cause = f"{error.strerror}; look at its #! line"
                raise OSError(f"the {role} {name} cannot start: {cause}") from None
            return start("/bin/sh", program, *arguments)  # As Java does, for want of a #! line.

    def _judge(self, role: str, status: int, log: str) -> None:
        """Only an exit that the program chose is a vote. The rest may be the machine's doing."""
        number = -status if status < 0 else status - SIGNALLED
        if number in signal.valid_signals():
            cause = f"was ended by a signal: {signal.strsignal(number)}"
            raise ChildProcessError(f"the {role} {cause}\n{log}")
        if status in (CANNOT_RUN, _NOT_FOUND):
            raise ChildProcessError(f"the {role} could not run (exit status {status})\n{log}")
        if status and not self._step.ignores_status:
            raise FaultError(Fault("job", f"exit status {status}", f"the {role}", self._file), log)

    def _count(self, role: str, reporter: Reporter) -> None:
        counters = self._workspace.counters
        for name, amount in reporter.counters.items():
            counters[name] = counters.get(name, 0) + amount
        if len(counters) > MAX_COUNTERS:
            fault = Fault("job", f"more than {MAX_COUNTERS} counters", f"the {role}", self._file)
            raise FaultError(fault, "")

    @property
    def _file(self) -> str:
        return "".join(piece.file for piece in self._workspace.task.pieces)


def _properties_of(task: Task) -> dict[str, object]:
    """They follow from the task alone, so that each replica sees the same."""
    job = f"0000000000000_{task.step + 1:04d}"
    name = f"{job}_{task.phase[0]}_{task.number:06d}"
    properties: dict[str, object] = {
        "mapreduce.job.id": f"job_{job}",
        "mapreduce.task.id": f"task_{name}",
        "mapreduce.task.attempt.id": f"attempt_{name}_0",
        "mapreduce.task.partition": task.number,
        "mapreduce.task.ismap": "true" if task.phase == "map" else "false",
    }
    if task.phase == "map":
        file, start, size = f"/step-{task.step}/part-{task.number:05d}", 0, 0
        for piece in task.pieces:
            file, start, size = full_name(piece), piece.extents[0].start, piece.size
        properties |= {
            "mapreduce.map.input.file": f"file:{file}",
            "mapreduce.map.input.start": start,
            "mapreduce.map.input.length": size,
        }
    return properties


def _feed(blocks: Iterable[bytes], stdin: IO[bytes]) -> None:
    """A program may stop reading, as `head` does. Bad input must show all the same."""
    try:
        for block in blocks:
            with suppress(BrokenPipeError):
                stdin.write(block)
    finally:
        with suppress(BrokenPipeError):
            stdin.close()


def _in_thread(work: Callable[[], None]) -> Future[None]:
    """A daemon, since a pipe may be held open by something that the program started."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
