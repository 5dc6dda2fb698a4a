"""Write tests/c/dist/reference.txt, the right answers for the scalar distributions.

Needs SciPy and mpmath. From the repository's root:

    python scripts/dist_reference.py > tests/c/dist/reference.txt

Each case has three lines: the family and its arguments; a count, then pairs of x and SciPy's
P(X <= x); a count, then pairs of x and the log density. SciPy's own log densities lose digits to
cancellation at large arguments, so those written are the textbook formulas in 60 digits, and each
is checked here against SciPy's.
"""

import math

import mpmath as mp
import numpy as np
from mpmath import log, loggamma
from scipy import stats

mp.mp.dps = 60
INF = math.inf
TAIL = [1e-4, 1e-3, 0.01, 0.05, 0.15, 0.3]
LEVELS = [*TAIL, 0.5, *(1 - p for p in reversed(TAIL))]


def log_beta(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def log_choose(n, k):
    return loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1)


def log_normal(x, mean, sd):
    return log(mp.npdf(x, mean, sd))


def log_between(low, high):
    return log(mp.ncdf(-low) - mp.ncdf(-high) if low > 0 else mp.ncdf(high) - mp.ncdf(low))


def log_student_t(x, df, location, scale):
    z = (x - location) / scale
    return -log_beta(df / 2, 0.5) - log(df) / 2 - log(scale) - (df + 1) / 2 * log(1 + z * z / df)


def log_neg_binomial(k, mean, size):
    total = mean + size
    return log_choose(k + size - 1, k) + size * log(size / total) + k * log(mean / total)


class RoundedNormal:
    """SciPy's normal, rounded to a count."""

    def __init__(self, mean, sd):
        self.normal = stats.norm(mean, sd)

    def ppf(self, p):
        return np.maximum(np.round(self.normal.ppf(p)), 0)

    def cdf(self, k):
        return self.normal.cdf(k + 0.5)

    def logpmf(self, k):
        return np.log(self.normal.sf(k - 0.5) - self.normal.sf(k + 0.5) if k else self.cdf(k))


# name: SciPy's distribution, the log density, and the arguments to try.
FAMILIES = {
    "normal": (stats.norm, log_normal, [(0, 1), (1e9, 1), (-3, 1e-6), (2, 1e150)]),
    "lognormal": (
        lambda m, s: stats.lognorm(s, scale=math.exp(m)),
        lambda x, m, s: log_normal(log(x), m, s) - log(x),
        [(0, 1), (5, 0.01), (-20, 30)],
    ),
    "student_t": (
        stats.t,
        log_student_t,
        [(0.1, 0, 1), (1, 2, 3), (2, 0, 1), (4.5, -1, 0.1), (40, 0, 1), (1e9, 0, 1)],
    ),
    "laplace": (
        stats.laplace,
        lambda x, m, s: -abs(x - m) / s - log(2 * s),
        [(0, 1), (-7, 1e-3)],
    ),
    "uniform": (
        lambda low, high: stats.uniform(low, high - low),
        lambda _x, low, high: -log(high - low),
        [(0, 1), (-3, 1e6)],
    ),
    "exponential": (
        lambda rate: stats.expon(scale=1 / rate),
        lambda x, rate: log(rate) - rate * x,
        [(1,), (1e-9,), (3e8,)],
    ),
    "gamma": (
        lambda a, rate: stats.gamma(a, scale=1 / rate),
        lambda x, a, rate: a * log(rate) + (a - 1) * log(x) - rate * x - loggamma(a),
        [(a, 2.5) for a in (1e-3, 0.02, 0.355, 0.999, 1, 1.79, 6, 15.9, 16, 400, 1e6, 1e9)],
    ),
    "inverse_gamma": (
        lambda a, scale: stats.invgamma(a, scale=scale),
        lambda x, a, scale: a * log(scale) - (a + 1) * log(x) - scale / x - loggamma(a),
        [(1e-3, 1e-3), (0.5, 1), (2.5, 0.025), (1e6, 3)],
    ),
    "beta": (
        stats.beta,
        lambda x, a, b: (a - 1) * log(x) + (b - 1) * log(1 - x) - log_beta(a, b),
        [
            (1e-3, 2e-3),
            (0.5, 0.5),
            (1, 1),
            (0.3, 4),
            (3, 0.7),
            (20, 1.5),
            (2, 1e7),
            (1e8, 3e8),
        ],
    ),
    "weibull": (
        lambda k, scale: stats.weibull_min(k, scale=scale),
        lambda x, k, scale: log(k / scale) + (k - 1) * log(x / scale) - (x / scale) ** k,
        [(0.05, 1), (1, 2), (3.5, 1e4), (1e4, 7)],
    ),
    "von_mises": (
        lambda mean, k: stats.vonmises(k, loc=mean),
        lambda x, mean, k: k * mp.cos(x - mean) - log(2 * mp.pi * mp.besseli(0, k)),
        [*((0, k) for k in (1e-9, 0.3, 2, 19.9, 20)), (1, 700), (-2, 1e5), (0.5, 1e8)],
    ),
    "truncated_normal": (
        lambda m, s, low, high: stats.truncnorm((low - m) / s, (high - m) / s, m, s),
        lambda x, m, s, low, high: log_normal(x, m, s) - log_between((low - m) / s, (high - m) / s),
        [
            *((0, 1, *ends) for ends in [(-INF, INF), (0, INF), (-0.69, INF), (-0.71, 0.72)]),
            *((0, 1, *ends) for ends in [(-0.6, 0.65), (-0.01, 0.03), (-9, -8), (40, INF)]),
            (3, 2, -INF, -4),
            (0, 1, 5, 5.001),
            (1, 0.01, 11, 12),
        ],
    ),
    "bernoulli": (
        stats.bernoulli,
        lambda k, p: log(p if k else 1 - p),
        [(0.3,), (0.9995,)],
    ),
    "binomial": (
        stats.binom,
        lambda k, n, p: log_choose(n, k) + k * log(p) + (n - k) * log(1 - p),
        [
            *((n, 0.5) for n in (1, 7, 63, 64, 65, 1e9)),
            *((n, 0.08) for n in (20, 399, 401, 5000)),
            *((1e9, p) for p in (1e-12, 1e-9, 3.1e-8, 3.3e-8, 1e-4, 0.77, 1 - 1e-8)),
            (100, 0.9993),
            (900, 0.85),
        ],
    ),
    "poisson": (
        stats.poisson,
        lambda k, rate: k * log(rate) - rate - loggamma(k + 1),
        [
            (r,)
            for r in (
                1e-9,
                0.002,
                0.7,
                5,
                19.7,
                31.99,
                32,
                47.3,
                333.3,
                4000,
                99900,
                1e6,
                1e9,
            )
        ],
    ),
    "neg_binomial": (
        lambda mean, size: stats.nbinom(size, size / (size + mean)),
        log_neg_binomial,
        [(1e-3, 1), (3, 0.01), (4, 0.5), (30, 10), (900, 1408), (5, 1e7), (1e6, 300)],
    ),
    "beta_binomial": (
        stats.betabinom,
        lambda k, n, a, b: log_choose(n, k) + log_beta(k + a, n - k + b) - log_beta(a, b),
        [(1, 2, 3), (10, 1e-3, 1e-3), (40, 0.5, 2), (500, 30, 12), (60, 1e6, 2e6)],
    ),
    "rounded_normal": (
        RoundedNormal,
        lambda k, m, s: log_between((k - 0.5 - m) / s if k else -mp.inf, (k + 0.5 - m) / s),
        [(-1, 2), (0.4, 0.3), (12.3, 4), (500, 60), (1e6, 1e4)],
    ),
}


def bin_edges(name, peer):
    """Quantiles, but for those where doubles are too sparse to tell neighbouring draws apart."""
    with np.errstate(divide="ignore"):
        edges = peer.ppf(LEVELS)
    if name == "beta":
        edges = np.append(edges[edges < 1 - 1e-6], [1e-100, 1e-10, 0.5])
    if name in {"gamma", "inverse_gamma", "beta"}:
        edges = edges[(edges > 1e-290) & (edges < 1e290)]
    edges = np.unique([float(f"{x:.13g}") for x in edges])
    return [x for x in edges if 0 < peer.cdf(x) < 1]


def checked_log_density(peer, formula, x, args):
    exact = float(formula(mp.mpf(x), *map(mp.mpf, args)))
    theirs = peer.logpmf(x) if is_count(peer) else peer.logpdf(x)
    slack = 1e-9 + 1e-14 * min(1e9, max(abs(a) for a in args))
    if not math.isclose(exact, theirs, rel_tol=1e-9, abs_tol=slack):
        message = f"{args} at {x}: {exact}, but SciPy has {theirs}"
        raise ValueError(message)
    return exact


def is_count(peer):
    return hasattr(peer, "logpmf")


def main():
    for name, (make_peer, formula, cases) in FAMILIES.items():
        for args in cases:
            peer = make_peer(*args)
            edges = bin_edges(name, peer)
            points = sorted({*edges[::3], edges[-1] + 1} if is_count(peer) else {*edges[::3]})
            print(name, *(repr(float(a)) for a in args))
            print(len(edges), *(f"{x:.13g} {peer.cdf(x):.11g}" for x in edges))
            logs = [checked_log_density(peer, formula, x, args) for x in points]
            print(
                len(points),
                *(f"{x:.13g} {y:.16g}" for x, y in zip(points, logs, strict=True)),
            )


if __name__ == "__main__":
    main()
