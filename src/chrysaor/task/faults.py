"""Describes an exception from the job's own code: briefly for the vote, in full for the user."""

import sysconfig
from pathlib import Path
from traceback import StackSummary, TracebackException

from chrysaor.errors import UsageError
from chrysaor.task.spec import Fault
from chrysaor.text import clip

# These may be the machine's doing, so they are retried. They are no vote, and skip no record.
NEVER_THE_JOBS = (MemoryError, OSError, ImportError)

_PACKAGE = Path(__file__).parent.parent
_APPS = f"{_PACKAGE}/job/apps/"
_LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<frozen")


def describe(error: BaseException, folder: Path, record: str = "") -> tuple[Fault, str]:
    """`folder` is where the job's files are, which differs from cloud to cloud."""
    if isinstance(error, UsageError):
        return Fault("input", clip(str(error))), ""
    trace = TracebackException.from_exception(error)
    frames = [f for f in trace.stack if not _is_ours(f.filename)]
    own = [f for f in frames if f.filename.startswith(_APPS) or not is_library(f.filename)]
    trace.stack = StackSummary.from_list(frames[frames.index(own[0]) :] if own else [])
    code = f"{own[-1].filename}:{own[-1].lineno}".removeprefix(f"{folder}/") if own else ""
    text = "".join(trace.format()).replace(f"{folder}/", "")
    return Fault("job", type(error).__name__, clip(code), clip(record)), clip(text)


def _is_ours(filename: str) -> bool:
    return filename.startswith(f"{_PACKAGE}/") and not filename.startswith(_APPS)


def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARIES) or "/site-packages/" in filename
