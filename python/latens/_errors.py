"""The exceptions, and the library's statuses as exceptions."""

import sys
import warnings


class Error(Exception):
    """The base of latens' own exceptions."""

    __module__ = "latens"

    row: int | None = None
    """The position of the data row at fault, from 0, where there is one."""


class InputError(Error, ValueError):
    """A model, an option or the data is not valid."""

    __module__ = "latens"


class ImpossibleError(Error, ValueError):
    """The data has probability zero under the model."""

    __module__ = "latens"


class LimitError(Error, RuntimeError):
    """The job is past a stated limit."""

    __module__ = "latens"


class ResultTooLargeError(LimitError, MemoryError):
    """There is no memory for a result, whether it is absurdly large or memory is short."""


# By the values of latens_status.
_CLASSES: dict[int, type[Exception]] = {
    1: InputError,
    2: ImpossibleError,
    3: LimitError,
    4: MemoryError,
    5: OSError,
    6: Error,
}


def from_status(status: int, message: str, row: int, errno: int) -> Exception:
    """Make the exception of a failed call; `row` is -1 and `errno` 0 where there is none."""
    if errno:
        failure = type(OSError(errno, message))(message)
        failure.errno = errno
        return failure
    error = _CLASSES[status](message if row < 0 else f"row {row}: {message}")
    if isinstance(error, Error) and row >= 0:
        error.row = row
    return error


def moved_to_row(error: Error, row: int) -> Error:
    """Make the same error about a row that has another number."""
    moved = type(error)(f"row {row}: {str(error).removeprefix(f'row {error.row}: ')}")
    moved.row = row
    return moved


def at_row(row: int, message: str) -> Exception:
    """Make an InputError about one row of the data."""
    return from_status(1, message, row, 0)


def warn(message: str) -> None:
    """Give a RuntimeWarning at the line that called latens."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
