"""Drawing the progress of long calls, in a terminal or a notebook."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from latens._errors import InputError

_QUIET_SECONDS = 0.7
_REDRAW_SECONDS = 0.2


class Progress(NamedTuple):
    """How far a long call has got. A figure that is not known is NaN."""

    job: str
    """The stage in hand, such as "fit" or "reading"."""
    done: int
    total: int
    """0 when it is not known."""
    at_most: bool
    """Whether the job may converge sooner, so that `total` and `seconds_left` are upper bounds."""
    share: float
    """Of the total, from 0 to 1."""
    objective: float
    seconds: float
    """Since the call began."""
    seconds_left: float
    """In this stage, at its recent pace."""
    text: str
    """All this as one line."""


Progress.__module__ = "latens"
Choice: TypeAlias = bool | Callable[[Progress], object]

_choice: Choice = os.environ.get("LATENS_PROGRESS") != "0"


def set_progress(progress: Choice) -> Choice:
    """Choose what long calls do with their progress, and return the previous choice.

    True draws it in a terminal or a notebook, and nowhere else; it is the default unless
    ``LATENS_PROGRESS`` is 0. False draws nothing. A function is called instead, with a `Progress`,
    about 20 times a second on the thread of the call, which stops with any exception it raises.
    """
    global _choice
    if not isinstance(progress, bool) and not callable(progress):
        raise InputError(f"progress is {progress!r}, but it must be True, False or a function")
    previous, _choice = _choice, progress
    return previous


class _Terminal:
    def __init__(self) -> None:
        self.stream = sys.stderr

    def draw(self, progress: Progress | None) -> None:
        """Draw a line that does not wrap, or with None clear it."""
        width = os.get_terminal_size(self.stream.fileno()).columns or 80
        self.stream.write(f"\r{progress.text[: width - 1] if progress else ''}\033[K")
        self.stream.flush()


class _Notebook:
    def __init__(self) -> None:
        self.handle: Any = None

    def draw(self, progress: Progress | None) -> None:
        """Update one output in place, or with None empty it."""
        content = {"text/plain": progress.text if progress else "", "text/html": ""}
        if progress:
            known = progress.total and not progress.at_most
            value = f' value="{progress.share:.4f}"' if known else ""
            content["text/html"] = f"<progress{value}></progress> {progress.text}"
        if self.handle:
            self.handle.update(content, raw=True)
        else:
            # The handle comes first, so that an output is emptied even if Ctrl-C stops `display`.
            self.handle = sys.modules["IPython.display"].DisplayHandle()
            self.handle.display(content, raw=True)


def _find_screen() -> _Terminal | _Notebook | None:
    if threading.current_thread() is not threading.main_thread():
        return None
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    if getattr(shell, "kernel", None):
        return _Notebook()
    with suppress(AttributeError, ValueError):
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            return _Terminal()
    return None


class Watcher:
    """What the extension module tells of one call. A screen that fails does not stop the call."""

    def __init__(self) -> None:
        self.screen = _find_screen()
        self.next_drawing = _QUIET_SECONDS
        self.drawn = False

    def update(self, *fields: Any) -> None:
        """Take the fields of a Progress."""
        progress = Progress(*fields)
        if callable(_choice):
            _choice(progress)
        elif _choice and self.screen and progress.seconds >= self.next_drawing:
            self.next_drawing = progress.seconds + _REDRAW_SECONDS
            self.drawn = True
            with suppress(OSError, ValueError):
                self.screen.draw(progress)

    def close(self) -> None:
        """Remove what has been drawn."""
        if self.screen and self.drawn:
            with suppress(OSError, ValueError):
                self.screen.draw(None)
