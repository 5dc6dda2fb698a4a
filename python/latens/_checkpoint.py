"""What ``checkpoint=`` and ``checkpoint_every=`` do around a job, and filters that are saved."""

import logging
import os
import signal
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeAlias, TypedDict, TypeVar

from latens._errors import InputError
from latens._forms import is_dask
from latens._native import checkpoint as native

CheckpointPath: TypeAlias = "str | os.PathLike[str] | None"
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Saving(TypedDict, total=False):
    """The keywords that `resumable` takes."""

    checkpoint: CheckpointPath
    """A file in which the work is saved, and from which the same call resumes."""
    checkpoint_every: float | None
    """The seconds between saves; 60."""


class _Terminated(BaseException):
    """Unwinds a job, which saves it, before the signal in `args` ends the process."""


def _raise_terminated(number: int, _frame: object) -> None:
    raise _Terminated(number)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Put off the signals that would end the process at once, unless the program handles them."""
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if is_main and signal.getsignal(number) == signal.SIG_DFL
    ]
    try:
        for number in fatal:
            signal.signal(number, _raise_terminated)
        yield
    except _Terminated as stop:
        signal.signal(stop.args[0], signal.SIG_DFL)
        signal.raise_signal(stop.args[0])
        raise SystemExit(128 + stop.args[0]) from None  # process 1 outlives its own signals
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _saving(path: CheckpointPath, every: float | None, tag: str | None) -> Iterator[None]:
    raised: list[BaseException] = []

    def listen(is_warning: int, text: bytes) -> None:
        try:
            if is_warning:
                warnings.warn(text.decode(errors="replace"), RuntimeWarning, stacklevel=2)
            else:
                logging.getLogger("latens").info("%s", text.decode(errors="replace"))
        except BaseException as error:  # the library cannot carry it
            raised.append(error)

    with _unwinding_on_signals():
        native.begin(path, every, tag, listen)
        try:
            yield
        finally:
            native.end()
        if raised:
            raise raised[0]


def checkpointing(
    path: CheckpointPath, every: float | None, tag: str | None = None
) -> AbstractContextManager[None]:
    """Save and resume the jobs of a ``with`` block, within which `as_seed` must be called.

    `tag` stands for what the library cannot see of a job, such as a model's Python functions.
    """
    if path is not None:
        return _saving(path, every, tag)
    if every is not None:
        raise InputError("checkpoint_every needs checkpoint, the file to write")
    return nullcontext()


def resumable(verb: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Run a verb under `checkpointing`, with the tag of its model if that has a ``_tag`` method."""

    @wraps(verb)
    def run(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        if "checkpoint" not in keywords and "checkpoint_every" not in keywords:
            return verb(*arguments, **keywords)
        path: Any = keywords.pop("checkpoint", None)
        every: Any = keywords.pop("checkpoint_every", None)
        if path is not None and any(map(is_dask, (*arguments, *keywords.values()))):
            raise InputError("answers by partition are not saved; leave checkpoint out")
        find_tag = getattr(arguments[0] if arguments else keywords.get("model"), "_tag", None)
        with checkpointing(path, every, find_tag(keywords) if path and find_tag else None):
            return verb(*arguments, **keywords)

    return run


class Saveable(ABC):
    """An online filter whose state can go to a file, or with `__reduce__` into a pickle."""

    @abstractmethod
    def _to_bytes(self) -> bytes: ...

    @abstractmethod
    def _from_bytes(self, saved: bytes) -> None: ...

    def __setstate__(self, saved: bytes) -> None:
        self._from_bytes(saved)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the filter's state to a file, which is replaced whole or not at all."""
        native.write_state(path, self._to_bytes())

    def restore(self, path: str | os.PathLike[str]) -> Self:
        """Go on from the state that a filter with the same model and options saved."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path is {path!r:.80}, but a file's path is needed")
        try:
            self._from_bytes(Path(path).read_bytes())
        except InputError as error:
            raise InputError(f"{os.fspath(path)}: {error}") from None
        return self
