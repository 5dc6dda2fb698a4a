"""Hidden Markov models the slow, plain way, all in logs; and random models to try."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from latens import hmm

logsumexp = np.logaddexp.reduce


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def textbook(means=(0, 3), initial=(0.5, 0.5), transition=((0.9, 0.1), (0.1, 0.9))):
    return hmm.Model(initial, transition, hmm.Normal(means, [1, 1]))


def casino():
    probs = [[1 / 6] * 6, [0.1] * 5 + [0.5]]
    emission = hmm.Categorical(probs, symbols=range(1, 7))
    return hmm.Model([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], emission, ["fair", "loaded"])


def log_likelihoods(emission, y):
    """(T, K), from SciPy's densities. A missing cell counts for nothing."""
    y = np.asarray(y, float).reshape(len(y), -1)
    seen = ~np.isnan(y)
    if emission.family == "multi_normal":
        out = np.zeros((len(y), len(emission.mean)))
        for mask in np.unique(seen[seen.any(axis=1)], axis=0):
            rows = (seen == mask).all(axis=1)
            for k, (mean, cov) in enumerate(zip(emission.mean, emission.cov, strict=True)):
                marginal = stats.multivariate_normal(mean[mask], cov[np.ix_(mask, mask)])
                out[rows, k] = marginal.logpdf(y[rows][:, mask])
        return out
    y = np.nan_to_num(y)
    if emission.family == "categorical":
        return np.where(seen, log(emission.probs).T[y[:, 0].astype(int)], 0)
    parameters = [values.reshape(len(values), -1) for values in emission.parameters.values()]
    density = {"poisson": stats.poisson.logpmf, "normal": stats.norm.logpdf}[emission.family]
    return np.where(seen[:, None], density(y[:, None], *parameters), 0).sum(axis=2)


class Answer(NamedTuple):
    loglik: float
    increments: np.ndarray
    predicted: np.ndarray
    filtered: np.ndarray
    smoothed: np.ndarray
    counts: np.ndarray
    best: float


def solve(initial, transition, rows):
    """One sequence. `transition` is (K, K), or (T - 1, K, K)."""
    n_rows, n = rows.shape
    steps = np.broadcast_to(log(transition), (n_rows - 1, n, n))
    predicted, filtered, increments = np.empty((n_rows, n)), np.empty((n_rows, n)), np.empty(n_rows)
    predicted[0] = log(initial)
    best = predicted[0] + rows[0]
    for t in range(n_rows):
        if t:
            predicted[t] = logsumexp(filtered[t - 1][:, None] + steps[t - 1])
            best = (best[:, None] + steps[t - 1]).max(axis=0) + rows[t]
        increments[t] = logsumexp(predicted[t] + rows[t])
        filtered[t] = predicted[t] + rows[t] - increments[t]
    backward, counts = np.zeros((n_rows, n)), np.zeros((n, n))
    for t in range(n_rows - 2, -1, -1):
        onward = steps[t] + rows[t + 1] + backward[t + 1] - increments[t + 1]
        backward[t] = logsumexp(onward, axis=1)
        counts += np.exp(filtered[t][:, None] + onward)
    probs = np.exp([predicted, filtered, filtered + backward])
    return Answer(increments.sum(), increments, *probs, counts, best.max())


def solve_all(initial, transition, rows, lengths):
    parts = [solve(initial, transition, part) for part in np.split(rows, np.cumsum(lengths)[:-1])]
    joined = (
        np.concatenate(values) if name in Answer._fields[1:5] else sum(values)
        for name, values in zip(Answer._fields, zip(*parts, strict=True), strict=True)
    )
    return Answer(*joined)


def path_logprob(initial, transition, rows, path, lengths):
    steps = np.asarray(transition)[np.roll(path, 1), path]
    firsts = np.cumsum(lengths) - lengths
    steps[firsts] = np.asarray(initial)[path[firsts]]
    return log(steps).sum() + rows[np.arange(len(path)), path].sum()


def random_chain(rng, kind, n):
    initial, weights = rng.dirichlet(np.ones(n)), rng.exponential(size=(n, n))
    if kind == "sparse":
        weights = weights * (rng.random((n, n)) < 0.25) + np.roll(np.eye(n), 1, axis=1)
    elif kind == "left-to-right":
        initial, weights = np.eye(n)[0], np.eye(n) + np.eye(n, k=1) * 0.02
    elif kind == "sticky":
        weights = np.eye(n) + weights * 10.0 ** -rng.integers(3, 200, (n, n))
    return initial, weights / weights.sum(axis=1, keepdims=True)


def random_emission(rng, family, n):
    if family == "categorical":
        return hmm.Categorical(rng.dirichlet(np.ones(5), n))
    if family == "poisson":
        return hmm.Poisson(rng.gamma(2, 8, n))
    if family == "normal":
        return hmm.Normal(rng.normal(0, 2, (n, 2)), rng.uniform(0.3, 2, (n, 2)))
    root = rng.normal(size=(n, 3, 6))
    return hmm.MultiNormal(rng.normal(0, 2, (n, 3)), root @ root.transpose(0, 2, 1) / 6)
