"""Threads, the kernel set and seeds."""

from typing import TypeAlias

import numpy as np

from latens._native import core

Seed: TypeAlias = "int | np.integer | np.random.Generator | None"


def set_threads(n: int | None) -> None:
    """Set the threads of all later calls. Results never depend on it.

    0 or None restores the default: ``LATENS_THREADS``, or else the cores that the process may use.
    """
    core.set_threads(0 if n is None else n)


def threads() -> int:
    """Return the number of threads that calls use."""
    return core.threads()


def simd() -> str:
    """Return the kernel set in use: "avx512", "avx2" or "base"."""
    return core.simd()


def as_seed(seed: Seed) -> int:
    """Return the number that repeats a run: a fresh one for None, the next of a Generator."""
    if seed is not None and not isinstance(seed, int) and isinstance(seed, np.random.Generator):
        return int(seed.integers(2**53))
    return core.seed(seed)
