"""The conjugate verbs as one would write them in NumPy, SciPy and pandas."""

import json
from pathlib import Path

import numpy as np


def special():
    from scipy import special

    return special


def rate_mean(y):
    return (2 + y.sum()) / (1 + len(y))


def rate_evidence(y):
    shape, log_gamma = 2 + y.sum(), special().gammaln
    return log_gamma(shape) - shape * np.log(1 + len(y)) - log_gamma(y + 1).sum()


def rate_next(y):
    log_gamma = special().gammaln
    return log_gamma(y + 2) - log_gamma(y + 1) - (y + 2) * np.log(2)


def level_mean(y):
    y = y[~np.isnan(y)]
    mean, _ = y.mean(), y.var()
    return mean * len(y) / (1 + len(y))


def level_next(y):
    return special().gammaln(2.5) - 0.5 * np.log(8 * np.pi) - 2.5 * np.log1p(y * y / 8)


def level_draws(n, seed):
    rng = np.random.Generator(np.random.SFC64(seed))
    return np.sqrt(2 / rng.standard_gamma(2, n)) * rng.standard_normal(n)


def shares(symbols, column):
    alpha = 1 + column.value_counts(sort=False).reindex(symbols, fill_value=0).to_numpy()
    return alpha / alpha.sum()


def share_intervals(alpha):
    return tuple(special().betaincinv(alpha, alpha.sum() - alpha, p) for p in (0.025, 0.975))


def vector_mean(rows):
    mean = rows.mean(axis=0)
    centred = rows - mean
    _ = centred.T @ centred
    return mean * len(rows) / (1 + len(rows))


def regression(rows):
    design = rows.copy()
    design[:, 0] = 1
    return np.linalg.solve(np.eye(13) + design.T @ design, design.T @ rows[:, 0])


def compare(first, second):
    rng = np.random.Generator(np.random.SFC64(1))
    a, b = rng.beta(*first, 100_000), rng.beta(*second, 100_000)
    np.quantile([b - a, b / a], [0.025, 0.5, 0.975], axis=1)
    return (b > a).mean()


def through_json(alpha):
    Path("peer.json").write_text(json.dumps({"alpha": alpha.tolist()}))
    return np.array(json.loads(Path("peer.json").read_text())["alpha"])


def groups(empirical, table):
    """The lower end of each shop's interval."""
    from scipy import optimize

    yes, trials = table.groupby("shop", sort=False).sum().to_numpy(float).T
    no, functions, prior = trials - yes, special(), (1, 1)

    def loss(logs):
        (a, b), psi = np.exp(logs), functions.psi
        shared = psi(a + b) - psi(a + b + trials).mean()
        slopes = [
            a * (psi(a + yes).mean() - psi(a) + shared),
            b * (psi(b + no).mean() - psi(b) + shared),
        ]
        return functions.betaln(a, b) - functions.betaln(a + yes, b + no).mean(), -np.array(slopes)

    if empirical:
        prior = np.exp(optimize.minimize(loss, [0, 0], jac=True, method="L-BFGS-B").x)
    return functions.betaincinv(prior[0] + yes, prior[1] + no, [[0.025], [0.975]])[0]
