"""The ways in which a run can end badly, each with its exit status."""


class ChrysaorError(Exception):
    """A failure that the user can act on. Its message is complete without a traceback."""

    exit_status: int


class JobError(ChrysaorError):
    """The job's own code failed."""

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
