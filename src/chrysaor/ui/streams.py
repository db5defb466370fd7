"""Writing to standard streams whose reader may have gone, as `head` does."""

import os
import select
import sys
from pathlib import Path
from typing import TextIO

from chrysaor.text import printable


def say(text: str) -> None:
    """A line for standard error. If nobody reads it, neither the job nor its status changes."""
    try:
        sys.stderr.write(f"{printable(text)}\n")
    except BrokenPipeError:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stderr.fileno())


def has_no_reader(stream: TextIO) -> bool:
    poll = select.poll()
    poll.register(stream, select.POLLERR | select.POLLHUP)
    return bool(poll.poll(0))
