"""The ways in which a run can end badly, each with its exit status."""

from collections.abc import Iterator
from contextlib import contextmanager


class ChrysaorError(Exception):
    """A failure that the user can act on. Its message is complete without a traceback."""

    exit_status: int


class JobError(ChrysaorError):
    """The job's own code failed."""

    exit_status = 1


class VerificationError(ChrysaorError):
    """An output is not what its receipt says, or the receipt does not prove it."""

    exit_status = 1


class UsageError(ChrysaorError):
    """Bad options or configuration."""

    exit_status = 2


class InputError(UsageError):
    """The input cannot be read as it is."""


class NotDeterministicError(ChrysaorError):
    """Clouds disagree with themselves, so no vote can succeed."""

    exit_status = 3


class NoQuorumError(ChrysaorError):
    """Too many clouds are faulty or out of reach."""

    exit_status = 4


@contextmanager
def naming(path: object) -> Iterator[None]:
    """A failed write does not know its file, and the user must learn which disk is full."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def blaming_the_machine() -> Iterator[None]:
    """A full disk or a missing permission is for the user to mend, and needs no traceback."""
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise UsageError(cause) from error
