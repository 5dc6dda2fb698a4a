"""Comparing answers that are random."""

from functools import partial

import numpy as np

from harness.cells import Job

N_SEEDS = 16


def repeated(run, summary=lambda result: result):
    """A Job that times `run(seed)`, and whose answer is the `summary` from each of many seeds."""
    return Job(
        partial(run, 1),
        lambda _: np.array([summary(run(seed)) for seed in range(1, N_SEEDS + 1)], float),
    )


def within_errors(ours, theirs):
    """The `agree` of repeated jobs: their means differ by no more than chance explains.

    A single number may be 5.2 standard errors off. Over many, the mean square must near 2.
    """
    if ours.shape != theirs.shape:
        return False
    gaps = ours.mean(axis=0) - theirs.mean(axis=0)
    variances = (ours.var(axis=0, ddof=1) + theirs.var(axis=0, ddof=1)) / N_SEEDS
    rounding = 1e-12 * (1 + ours.mean(axis=0) ** 2)
    return np.mean(gaps**2 / (variances + rounding)) < 2 + 25 / np.sqrt(gaps.size)


def quartiles(draws):
    return np.quantile(draws, [0.25, 0.5, 0.75])


def path_summary(path):
    """Where a series lies, how widely, and how far it moves in a step."""
    path = np.ravel(path)
    return path.mean(), path.std(), np.abs(np.diff(path)).mean()
