"""Two states of every family of emissions, and SciPy's version of each."""

from types import SimpleNamespace

import numpy as np
from scipy import stats

from latens import hmm

TRANSITION = [[0.93, 0.07], [0.1, 0.9]]


def mixture(weights, parts):
    """A mixture of SciPy's distributions, with the methods that the tests use."""

    def mixed(method):
        return lambda x: sum(
            w * getattr(part, method)(x) for w, part in zip(weights, parts, strict=True)
        )

    return SimpleNamespace(
        cdf=mixed("cdf"), sf=mixed("sf"), logpdf=lambda x: np.log(mixed("pdf")(x))
    )


def with_zeros(base):
    def make(*parameters):
        *own, zero_mass = parameters
        positive, rest = base(*own), 1 - zero_mass
        return SimpleNamespace(
            cdf=lambda x: (x >= 0) * (zero_mass + rest * positive.cdf(x)),
            sf=lambda x: np.where(x >= 0, rest * positive.sf(x), 1),
            logpdf=lambda x: np.where(
                x == 0, np.log(zero_mass), np.log(rest) + positive.logpdf(x + (x == 0) / 2)
            ),
        )

    return make


def von_mises(mean, concentration):
    own = stats.vonmises(concentration, mean)
    return SimpleNamespace(
        cdf=lambda x: own.cdf(x) - own.cdf(-np.pi),
        sf=lambda x: own.cdf(np.pi) - own.cdf(x),
        logpdf=own.logpdf,
    )


SCIPY = {
    "normal": stats.norm,
    "poisson": stats.poisson,
    "bernoulli": stats.bernoulli,
    "binomial": lambda n, p: stats.binom(int(n), p),
    "multinomial": lambda n, probs: stats.multinomial(int(n), probs),
    "neg_binomial": lambda mean, size: stats.nbinom(size, size / (size + mean)),
    "student_t": stats.t,
    "normal_mixture": lambda weights, mean, sd: mixture(weights, list(map(stats.norm, mean, sd))),
    "von_mises": von_mises,
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "lognormal": lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog)),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "beta": stats.beta,
}
SCIPY |= {
    f"zero_{name}": with_zeros(SCIPY[name])
    for name in ("gamma", "lognormal", "weibull", "exponential", "beta")
}

ZEROS = [0.25, 0.05]
EMISSIONS = {
    emission.family: emission
    for emission in (
        hmm.Normal([0, 3], [1, 1.5]),
        hmm.Poisson([3, 14]),
        hmm.Bernoulli([0.1, 0.85]),
        hmm.Binomial(30, [0.2, 0.55]),
        hmm.Multinomial(12, [[0.1, 0.3, 0.6], [0.5, 0.3, 0.2]]),
        hmm.NegBinomial([3, 30], [2, 5]),
        hmm.StudentT([3, 5], [0, 4], [1, 0.7]),
        hmm.NormalMixture([[0.3, 0.7], [0.6, 0.4]], [[-2, 1], [4, 8]], [[0.5, 0.8], [1, 0.7]]),
        hmm.VonMises([-2, 0.5], [1.5, 6]),
        hmm.Gamma([0.8, 5], [2, 1]),
        hmm.Lognormal([-1, 1.5], [0.8, 0.5]),
        hmm.Weibull([0.9, 3], [0.6, 5]),
        hmm.Exponential([5, 0.3]),
        hmm.Beta([0.8, 9], [5, 3]),
        hmm.ZeroGamma([0.8, 5], [2, 1], ZEROS),
        hmm.ZeroLognormal([-1, 1.5], [0.8, 0.5], ZEROS),
        hmm.ZeroWeibull([0.9, 3], [0.6, 5], ZEROS),
        hmm.ZeroExponential([5, 0.3], ZEROS),
        hmm.ZeroBeta([0.8, 9], [5, 3], ZEROS),
    )
}


def model_of(emission):
    return hmm.Model([0.5, 0.5], TRANSITION, emission)


def in_scipy(emission):
    """SciPy's distribution for each state."""
    by_state = zip(*emission.parameters.values(), strict=True)
    return [SCIPY[emission.family](*values) for values in by_state]


def log_densities(emission, y):
    return np.stack(
        [(getattr(own, "logpmf", None) or own.logpdf)(y) for own in in_scipy(emission)], axis=1
    )
