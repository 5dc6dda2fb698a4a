"""The changepoint recursions, vectorised in NumPy."""

import numpy as np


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


def forward(family, y, hazard):
    """Each row's log evidence so far, without the chance of staying, and likeliest run length."""
    steps = normal_steps(y) if family == "normal" else poisson_steps(y)
    log_odds = np.log(hazard / (1 - hazard))
    log_weights, totals, lengths = np.zeros(len(y)), np.empty(len(y)), np.empty(len(y), int)
    total = -log_odds
    for t, density in enumerate(steps):
        live = log_weights[: t + 1]
        live[t] = total + log_odds
        live += density
        best = live.argmax()
        lengths[t] = t - best
        np.subtract(live, live[best], out=density)
        # NumPy's exp is many times slower where it underflows.
        np.maximum(density, -600, out=density)
        total = totals[t] = live[best] + np.log(np.exp(density, out=density).sum())
    return totals, lengths


def run_lengths(family, y, hazard):
    """With the log evidence first."""
    totals, lengths = forward(family, y, hazard)
    return totals[-1] + (len(y) - 1) * np.log1p(-hazard), lengths


def evidence(family, y, hazard):
    return run_lengths(family, y, hazard)[0]


def change_probs(family, y, hazard):
    before, after = forward(family, y, hazard)[0], forward(family, y[::-1], hazard)[0]
    return np.append(0, np.exp(before[:-1] + after[-2::-1] - before[-1]) * hazard / (1 - hazard))


def panel_evidence(table, hazard):
    """Every series at once, forwards and backwards, under NormalInverseGamma(0, 1, 1, 1)."""
    from scipy.special import gammaln as log_gamma

    y, log_odds = table["y"].to_numpy().reshape(-1, 20).T, np.log(hazard / (1 - hazard))
    y = np.hstack([y, y[::-1]])
    means, scales, log_weights = np.zeros_like(y), np.ones_like(y), np.zeros_like(y)
    total = -log_odds
    for t, x in enumerate(y):
        mean, scale, live = means[: t + 1], scales[: t + 1], log_weights[: t + 1]
        kappa = np.arange(t + 1.0, 0, -1)[:, None]
        shape, residual = (kappa + 1) / 2, x - mean
        live[t] = total + log_odds
        live += shape * np.log(scale) + (
            log_gamma(shape + 0.5) - log_gamma(shape) - 0.5 * np.log(2 * np.pi * (1 + 1 / kappa))
        )
        mean += residual / (kappa + 1)
        scale += residual**2 * (kappa / (kappa + 1) / 2)
        live -= (shape + 0.5) * np.log(scale)
        top = live.max(axis=0)
        total = top + np.log(np.exp(live - top).sum(axis=0))
    return (total + 19 * np.log1p(-hazard)).sum() / 2
