"""Aids that the tests of every family share."""

import os
import resource
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import latens

ROOT = Path(__file__).resolve().parents[2]
SANITIZED = "LATENS_SANITIZED" in os.environ


def data_path(name):
    """A file of the public data sets. Skips the test where they are absent, except in CI."""
    folder = Path(os.environ.get("LATENS_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        absent(f"the data sets are not in {folder}; set LATENS_DATA")
    return folder / name


@contextmanager
def threads(n):
    latens.set_threads(n)
    try:
        yield
    finally:
        latens.set_threads(None)


def assert_stops_on_ctrl_c(job):
    """`job` must be one library call that would run for minutes, and has started within 0.2 s."""
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            job()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    # Python raises the interrupt after a call that ignored it, too.
    assert time.monotonic() - start < 60


def cap_memory(size):
    """Caps this process's addresses, unless a sanitizer needs them."""
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (size, size))
