"""Changepoints against a vectorised NumPy recursion."""

from functools import partial

import numpy as np

from harness import Cell, Table, close
from peers import changepoints

TITLE = "Changepoints"
PEERS = ["scipy"]
HAZARD = 1 / 250


def series(family, n, segment):
    rng = np.random.default_rng(1)
    levels = np.repeat(rng.normal(0, 2, n // segment + 1), segment)[:n]
    if family == "normal":
        return levels + rng.normal(size=n)
    return rng.poisson(3 * np.exp(levels / 4)).astype(float)


def numpy_filter(family, n, segment):
    return partial(changepoints.run_lengths, family, series(family, n, segment), HAZARD)


def latens_filter(family, n, segment):
    from latens import bayes

    y = series(family, n, segment)
    prior = bayes.NormalInverseGamma(0, 1, 1, 1) if family == "normal" else bayes.GammaPoisson(1, 1)

    def run():
        runs = bayes.online_changepoints(y, prior, HAZARD, max_runs=0)
        return runs.log_evidence, runs.run_lengths

    return run


def tables():
    cells = [
        Cell(
            f"{family}, {n:,} points, {'no changes' if segment == n else f'segments of {segment}'}",
            latens=partial(latens_filter, family, n, segment),
            peers={"NumPy": partial(numpy_filter, family, n, segment)},
            agree=close(1e-9),
            target=10 if n == 10_000 else None,
        )
        for family, n, segment in [
            ("normal", 10_000, 250),
            ("normal", 10_000, 10_000),
            ("poisson", 10_000, 250),
            ("normal", 1_000, 250),
            ("normal", 30_000, 250),
        ]
    ]
    yield Table(
        "The online filter, unpruned",
        "ms",
        cells,
        note="The log evidence and each row's most probable run length; latens also gives the mean "
        "run length and the filtered means. NumPy works in place and in logs, with tables of "
        "everything that depends only on a run's length or total.",
    )
