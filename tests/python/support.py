"""Aids that the tests of every family share."""

import os
import pickle
import resource
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

import latens

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES, STORED = ROOT / "examples", ROOT / "tests" / "python" / "stored"
SANITIZED = "LATENS_SANITIZED" in os.environ


def data_path(name):
    """A file of the public data sets. Skips the test where they are absent, except in CI."""
    folder = Path(os.environ.get("LATENS_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        absent(f"the data sets are not in {folder}; set LATENS_DATA")
    return folder / name


def read_data(name):
    return pd.read_csv(data_path(f"{name}.csv"))


def ssm_example(name):
    return latens.ssm.load(EXAMPLES / f"{name}.ssm")


@contextmanager
def threads(n):
    latens.set_threads(n)
    try:
        yield
    finally:
        latens.set_threads(None)


def repickled(value):
    return pickle.loads(pickle.dumps(value))


def on_threads(job, counts=(1, 3)):
    """What `job` returns with each number of threads."""
    results = []
    for count in counts:
        with threads(count):
            results.append(job())
    return results


@contextmanager
def progress_to(listener):
    before = latens.set_progress(listener)
    try:
        yield
    finally:
        latens.set_progress(before)


def copies_during(run, path, every):
    """What `run` returns, and the distinct contents seen in the checkpoint that it writes.

    A quick job or a busy machine may show only the last. Then it runs again, saving every step.
    """

    def back_up(copies, done):
        while not done.wait(0.001):
            copies.extend([path.read_bytes()] if path.exists() else [])

    for seconds in [every] + [0] * 20:
        path.unlink(missing_ok=True)
        copies, done = [], threading.Event()
        copier = threading.Thread(target=back_up, args=(copies, done))
        copier.start()
        try:
            whole = run(checkpoint=path, checkpoint_every=seconds)
        finally:
            done.set()
            copier.join()
        if len(distinct := list(dict.fromkeys([*copies, path.read_bytes()]))) > 1:
            return whole, distinct
    return pytest.fail("the job was never saved before its end")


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
