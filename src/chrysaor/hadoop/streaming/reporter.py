"""A program's standard error, which carries its counters and its status besides its log."""

import re
from collections import Counter
from functools import partial
from typing import IO

from chrysaor.task.spec import MAX_COUNTER_NAME, MAX_COUNTERS

_CHUNK_SIZE = 2**16
_LINE_SIZE = 4000  # No counter's line is longer, and of the log only this much is kept.


class Reporter:
    def __init__(self, prefix: str) -> None:
        start = b"^" + re.escape(prefix.encode())
        self._counter = re.compile(
            start + rb"counter: *([^,\n]*),([^,\n]*),([-+]?\d{1,19}) *\n", re.M
        )
        self._status = re.compile(start + rb"status:(.*)\n", re.M)
        self._log = self._last_status = b""
        self.counters: Counter[str] = Counter()

    @property
    def log(self) -> str:
        """The end of what the program wrote, and then its last status."""
        status = self._last_status and b"status: %s\n" % self._last_status.strip()[:_LINE_SIZE]
        return (self._log + status).decode(errors="backslashreplace")

    def listen(self, stream: IO[bytes]) -> None:
        rest = b""
        for chunk in iter(partial(stream.read, _CHUNK_SIZE), b""):
            lines, feed, rest = (rest + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
            rest = rest[:_LINE_SIZE]
            self._take(lines + feed)
        if rest:
            self._take(rest + b"\n")

    def _take(self, lines: bytes) -> None:
        # A program may count every record, so equal lines are taken together.
        for (group, name, amount), times in Counter(self._counter.findall(lines)).items():
            counter = b":".join((group, name)).decode(errors="replace")[:MAX_COUNTER_NAME]
            if counter in self.counters or len(self.counters) <= MAX_COUNTERS:
                self.counters[counter] += int(amount) * times
        lines = self._counter.sub(b"", lines)
        if statuses := self._status.findall(lines):
            self._last_status = statuses[-1]
        self._log = (self._log + self._status.sub(b"", lines))[-_LINE_SIZE:]
