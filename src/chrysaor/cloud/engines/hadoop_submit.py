"""Sees one Streaming job through, and prints what went wrong with it.

This is a process of its own because a YARN job outlives its client. It reads a `StreamingJob`, and
kills the job if its input then ends without `LET_IT_FINISH`, as it does when the agent is killed.
"""

import os
import re
import select
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from chrysaor.cloud.frames import read_frames

LET_IT_FINISH = b"."
_PATIENCE_SECONDS = 120
_ACCEPTED = re.compile(r"Running job: (job_\w+)")
_COMPLAINT = re.compile(r"error|exception|failed|killed", re.IGNORECASE)


class StreamingJob(Struct, frozen=True):
    hadoop: str
    mapred: str
    jar: str
    flags: list[str]  # For every command but the job's own.
    arguments: list[str]
    input: bytes


class Submitter:
    def __init__(self, job: StreamingJob) -> None:
        self._job = job
        name = f"chrysaor-{os.urandom(8).hex()}"  # In the user's home on HDFS.
        self._input, self._output = f"{name}.in", f"{name}.out"
        self._job_id = ""
        self._accepted = threading.Event()
        self._released = threading.Event()

    def run(self) -> str:
        try:
            # The input holds the store's credentials.
            private = ["-D", "fs.permissions.umask-mode=077"]
            put = self._fs(*private, "-put", "-", self._input, input=self._job.input)
            if put.returncode:
                return f"cannot write to the user's home on HDFS: {_text(put.stderr)}"
            if select.select([0], [], [], 0)[0]:  # Abandoned already.
                return ""
            log = self._stream()
            if self._released.is_set():
                return ""
            said = _text(self._fs("-cat", f"{self._output}/part-*").stdout)
            said = "\n".join(dict.fromkeys(line.rstrip() for line in said.splitlines()))
            if reason := said or complaints(log):
                return f"Hadoop's {self._job_id or 'job'} failed: {reason}"
            return ""
        finally:
            self._fs("-rm", "-r", "-f", "-skipTrash", self._input, self._output)

    def _stream(self) -> Iterable[str]:
        job, log = self._job, deque[str](maxlen=10_000)
        paths = ["-input", self._input, "-output", self._output]
        with subprocess.Popen(
            [job.hadoop, "jar", job.jar, *job.arguments, *paths],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            env=os.environ | {"HADOOP_ROOT_LOGGER": "INFO,console"},  # It logs the job's id.
        ) as client:
            threading.Thread(target=self._await_release, args=[client], daemon=True).start()
            for line in client.stderr or ():
                log.append(line)
                if accepted := _ACCEPTED.search(line):
                    self._job_id = accepted[1]
                    self._accepted.set()
        return log

    def _await_release(self, client: subprocess.Popen[str]) -> None:
        is_abandoned = os.read(0, 1) != LET_IT_FINISH
        self._released.set()
        if is_abandoned and self._accepted.wait(_PATIENCE_SECONDS):
            with suppress(subprocess.TimeoutExpired):
                kill = [self._job.mapred, "job", *self._job.flags, "-kill", self._job_id]
                subprocess.run(kill, capture_output=True, timeout=_PATIENCE_SECONDS)
        if is_abandoned:
            client.kill()

    def _fs(self, *arguments: str, input: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [self._job.hadoop, "fs", *self._job.flags, *arguments]
        return subprocess.run(command, input=input, capture_output=True, timeout=_PATIENCE_SECONDS)


def complaints(log: Iterable[str], most: int = 5) -> str:
    """The last lines of a Hadoop command's log that tell of trouble, without Java's stacks."""
    lines = dict.fromkeys(line.strip() for line in log if not line.startswith(("\t", " ")))
    return "\n".join([line for line in lines if _COMPLAINT.search(line)][-most:])


def _text(output: bytes) -> str:
    return output.decode(errors="replace").strip()


if __name__ == "__main__":
    with open(0, "rb", buffering=0, closefd=False) as orders:
        sys.stdout.write(Submitter(next(read_frames(orders, StreamingJob))).run())
