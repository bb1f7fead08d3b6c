"""The exceptions that Relievo raises."""


class RelievoError(Exception):
    """The base class of Relievo's exceptions."""


class ArgumentError(RelievoError, ValueError):
    """An argument has an invalid shape or value. The message names it."""


class ArgumentTypeError(ArgumentError, TypeError):
    """An argument has the wrong type or dtype, or is unknown."""


class ProcessingError(RelievoError, RuntimeError):
    """An input is unusable, or a stage or a file operation failed."""


class CancelledError(RelievoError):
    """The interpreter's exit stopped a call on a daemon thread."""
