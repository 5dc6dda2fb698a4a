"""Changepoints against a vectorised NumPy recursion."""

from functools import partial

import numpy as np

from harness import Cell, Table, close

TITLE = "Changepoints"
PEERS = ["scipy"]
HAZARD = 1 / 250


def series(family, n, segment):
    rng = np.random.default_rng(1)
    levels = np.repeat(rng.normal(0, 2, n // segment + 1), segment)[:n]
    if family == "normal":
        return levels + rng.normal(size=n)
    return rng.poisson(3 * np.exp(levels / 4)).astype(float)


def normal_steps(y):
    """Yield each row's log density for every start, under NormalInverseGamma(0, 1, 1, 1).

    What depends only on a run's length is tabulated, and log(scale) is carried from row to row.
    """
    from scipy.special import gammaln

    n = len(y)
    rows = np.arange(n - 1, -1, -1.0)
    kappa, shape = 1 + rows, 1 + rows / 2
    constant = gammaln(shape + 0.5) - gammaln(shape) - 0.5 * np.log(2 * np.pi * (1 + 1 / kappa))
    shift, gain, power = 1 / (kappa + 1), kappa / (kappa + 1) / 2, shape + 0.5
    means, scales, terms = np.zeros(n), np.ones(n), np.zeros(n)
    for t, x in enumerate(y):
        mean, scale, term, table = means[: t + 1], scales[: t + 1], terms[: t + 1], n - 1 - t
        residual = x - mean
        mean += residual * shift[table:]
        residual *= residual
        residual *= gain[table:]
        scale += residual
        density = term + constant[table:]
        np.log(scale, out=term)
        term *= power[table:]
        density -= term
        yield density


def poisson_steps(y):
    """The same under GammaPoisson(1, 1), with log-gamma and the logs of the rates tabulated."""
    from scipy.special import gammaln

    n = len(y)
    log_gamma = gammaln(1 + np.arange(y.sum() + 1))
    log_rate = np.log(np.arange(n + 1, 1, -1.0))
    totals, terms = np.zeros(n, np.intp), np.zeros(n)
    for t, x in enumerate(y.astype(np.intp)):
        total = totals[: t + 1]
        total += x
        term = log_gamma.take(total)
        term -= (total + 1.0) * log_rate[n - 1 - t :]
        density = term - terms[: t + 1]
        density -= log_gamma[x]
        terms[: t + 1] = term
        yield density


def numpy_filter(family, n, segment):
    y, steps = series(family, n, segment), normal_steps if family == "normal" else poisson_steps
    log_odds = np.log(HAZARD / (1 - HAZARD))

    def run():
        log_weights, run_lengths, total = np.zeros(n), np.empty(n, int), -log_odds
        for t, density in enumerate(steps(y)):
            live = log_weights[: t + 1]
            live[t] = total + log_odds
            live += density
            best = live.argmax()
            run_lengths[t] = t - best
            np.subtract(live, live[best], out=density)
            # NumPy's exp is many times slower where it underflows.
            np.maximum(density, -600, out=density)
            total = live[best] + np.log(np.exp(density, out=density).sum())
        return total + (n - 1) * np.log1p(-HAZARD), run_lengths

    return run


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
