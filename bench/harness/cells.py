"""The description of what is measured."""

import ctypes
import importlib
import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ROOT / "build" / "release" / "cli" / "latens"
PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass
class Job:
    """One contender's way to do a cell. Only `run` is timed."""

    run: Callable[[], Any]
    answer: Callable[[Any], Any] = lambda result: result
    """Turns what `run` returns into numbers, arrays, or tuples of them, for comparison."""
    before: Callable[[], Any] | None = None
    """Called before each `run`, for a job that uses up its input."""
    warm_up: bool = True
    """False lets the first call count, for a slow job that has nothing to compile or cache."""
    once: bool = False
    """True takes the first call's figure alone, as for memory that later calls would reuse."""
    figure: Callable[[Any, float], float] | None = None
    """Makes the figure, in the table's unit, from a result and its seconds. Less is better."""


def close(rtol=1e-9, atol=0.0):
    """An `agree` for numbers, arrays, and tuples of them."""

    def agree(ours, theirs):
        if isinstance(ours, tuple):
            return all(agree(*pair) for pair in zip(ours, theirs, strict=True))
        return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol, atol)

    return agree


@dataclass
class Cell:
    """One row of a table. A set-up function returns a Job, or just the function to time."""

    name: str
    latens: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    work: float = 1
    """The steps, rows or particles of one call, by which its time is divided."""
    agree: Callable[[Any, Any], bool] = field(default_factory=close)
    """Given latens' answer and another, tells whether they are the same."""
    target: float | None = None
    """The least ratio to the fastest peer; with no peers, the largest figure."""
    limit: float = 120
    """Seconds for set-up and the first call, after which a contender has not finished."""


@dataclass
class Table:
    title: str
    unit: str
    """Starts with s, ms, us or ns, as in "ns a step", unless every Job has a `figure`."""
    cells: Sequence[Cell]
    note: str = ""
    """What is computed, and the peers' settings."""
    target: float | None = None
    """The least geometric mean of the ratios."""
    columns: Sequence[str] = ()
    """Several figures from one run of latens alone, whose Job is `once` and has a tuple of them."""


class MissingDataError(Exception):
    pass


def data_path(name):
    """A file of the public data sets. The cell, or the suite, is skipped where they are absent."""
    folder = ROOT / os.environ.get("LATENS_DATA", ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        raise MissingDataError(f"the data sets are not in {folder}; set LATENS_DATA")
    return folder / name


def read_table(name, n_rows=None):
    """The columns of a public CSV file of numbers."""
    table = np.genfromtxt(data_path(name), delimiter=",", names=True)[:n_rows]
    return {column: table[column].copy() for column in table.dtype.names}


def _resident_megabytes(key):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) * 1024 / 1e6


def peak_megabytes(function):
    """Call `function`; return its result, and how far it raised resident memory. Linux only."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # or the function could use freed pages that are still resident, unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident_megabytes("VmRSS")
    result = function()
    return result, _resident_megabytes("VmHWM") - before


def memory_job(function, output_megabytes=0):
    """A Job whose figure is the rise in resident memory, beyond that of its output."""
    return Job(
        lambda: peak_megabytes(function),
        answer=lambda result: result[0],
        figure=lambda result, _: max(result[1] - output_megabytes, 0),
        once=True,
    )


def suite_names():
    return sorted(suite.name for suite in pkgutil.iter_modules([str(ROOT / "bench" / "suites")]))


def load_suite(name):
    return importlib.import_module(f"suites.{name}")
