"""A table of many jobs, each at three sizes and through all three interfaces."""

import functools
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.cells import COMMAND, Cell, close

LEAST_RATIO = 2


@dataclass
class Cost:
    """What no implementation could avoid."""

    multiply_adds: float = 0
    bytes: float = 0
    """Read and written."""


@dataclass
class Verb:
    """One row of a Survey. Each function is given the size, and sets up as for a Cell."""

    name: str
    sizes: tuple[int, int, int]
    """Tiny, usual, and ten times usual, in whatever the work is proportional to."""
    latens: Callable[[int], Any]
    peers: Mapping[str, Callable[[int], Any]] = field(default_factory=dict)
    command: Callable[[int], Sequence[Any]] | None = None
    """Writes the inputs in the current folder, and returns the arguments of `latens`."""
    cost: Callable[[int], Cost] | None = None
    agree: Callable[[Any, Any], bool] = field(default_factory=close)
    peer_sizes: int = 3
    """How many of the sizes the peers run, where they are too slow for all."""
    limit: float = 30

    def at(self, size):
        def command():
            line = [COMMAND, *map(str, self.command(size))]
            return functools.partial(run_command, line)

        sized = {name: functools.partial(peer, size) for name, peer in self.peers.items()}
        return Cell(self.name, functools.partial(self.latens, size), {**sized, "command": command})


@dataclass
class Survey:
    title: str
    cells: Sequence[Verb]
    note: str = ""
    unit = "ms, at each size"
    target = None


def run_command(line):
    done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())


@functools.cache
def _native_functions():
    modules = [m for name, m in sys.modules.items() if name.startswith("latens._native")]
    return {id(value) for module in modules for value in vars(module).values()}


def seconds_in_c(function):
    """Call `function`; return the seconds that it spent inside the extension module."""
    native, clock = _native_functions(), time.perf_counter
    total, starts = 0.0, []

    def watch(_frame, event, called):
        nonlocal total
        now = clock()
        if id(called) not in native or not event.startswith("c_"):
            return
        if event == "c_call":
            starts.append(clock())
        elif len(starts) > 1:
            starts.pop()
        else:
            total += now - starts.pop()

    sys.setprofile(watch)
    try:
        function()
    finally:
        sys.setprofile(None)
    return total


def _best_seconds(function):
    def once():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return min(once() for _ in range(8))


def machine_rates():
    """The Cost of one second: a BLAS matrix product on every core, and a large copy on one."""
    matrix = np.ones((1024, 1024))
    source, copy = np.ones(1 << 23), np.ones(1 << 23)
    return Cost(
        len(matrix) ** 3 / _best_seconds(lambda: matrix @ matrix),
        2 * source.nbytes / _best_seconds(lambda: np.copyto(copy, source)),
    )


@dataclass
class Findings:
    """Milliseconds, or the words that say why there are none, in lists with an item a size."""

    python: list = field(default_factory=list)
    c: list = field(default_factory=list)
    command: list = field(default_factory=list)
    megabytes: list = field(default_factory=list)
    peers: list = field(default_factory=list)
    """The fastest peer's name and figure."""
    limit: float | None = None
    faults: list = field(default_factory=list)
