"""Describes an exception from the job's own code: briefly for the vote, in full for the user."""

import sysconfig
from pathlib import Path
from traceback import FrameSummary, StackSummary, TracebackException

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
    if type(error) is RuntimeError and isinstance(error.__cause__, StopIteration):
        error = error.__cause__  # This one knows where in the job it came from.
    trace = TracebackException.from_exception(error)
    own = _trim(trace)
    # The methods that `dataclass` generates are in no file.
    own = [frame for frame in own if frame.filename != "<string>"] or own
    code = f"{own[-1].filename}:{own[-1].lineno}".removeprefix(f"{folder}/") if own else ""
    text = "".join(trace.format()).replace(f"{folder}/", "")
    return Fault("job", type(error).__name__, clip(code), clip(record)), clip(text)


def _trim(trace: TracebackException) -> list[FrameSummary]:
    """Make each traceback of a chain start in the job's own code, and return those frames."""
    for other in filter(None, (trace.__cause__, trace.__context__, *(trace.exceptions or ()))):
        _trim(other)
    frames = [f for f in trace.stack if not _is_ours(f.filename)]
    own = [f for f in frames if f.filename.startswith(_APPS) or not is_library(f.filename)]
    trace.stack = StackSummary.from_list(frames[frames.index(own[0]) :] if own else [])
    return own


def _is_ours(filename: str) -> bool:
    return filename.startswith(f"{_PACKAGE}/") and not filename.startswith(_APPS)


def is_library(filename: str) -> bool:
    is_installed = "/site-packages/" in filename or "/dist-packages/" in filename
    # Compiled code names its source as it was when it was built: msgpack/_unpacker.pyx.
    is_compiled = filename.endswith((".pyx", ".pxi", ".pxd", ".c"))
    return filename.startswith(_LIBRARIES) or is_installed or is_compiled
