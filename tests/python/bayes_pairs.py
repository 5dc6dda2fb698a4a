"""A prior and data for each conjugate pair, with SciPy's densities."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest
from scipy import stats

from latens import bayes

X = np.array([[0.5, -1.0], [1.5, 0.3], [-0.7, 0.8], [2.0, 2.5], [0.1, -0.4]])
PRECISION = np.array([[2.0, 0.3, 0.1], [0.3, 1.0, -0.2], [0.1, -0.2, 1.5]])
SCALE = np.array([[2.0, 0.5], [0.5, 1.0]])
TRIALS = np.array([5, 8, 40, 1, 0])
EXPOSURE = np.array([1.0, 0.5, 2.0, 30.0, 0.25])


@dataclass
class Case:
    """A prior and data, with the densities of the unknowns and of the data given them."""

    prior: bayes.Prior
    data: Any
    log_prior: Any
    log_likelihood: Any
    roles: dict = field(default_factory=dict)

    def part(self, rows):
        return np.asarray(self.data)[rows], {key: value[rows] for key, value in self.roles.items()}


def beta(q, p):
    return stats.beta.logpdf(p, q.a, q.b)


def gamma(q, rate):
    return stats.gamma.logpdf(rate, q.shape, scale=1 / q.rate)


def dirichlet(q, probs):
    return stats.dirichlet.logpdf(probs, q.alpha)


def normal_inverse_gamma(q, mean, variance):
    spread = stats.invgamma.logpdf(variance, q.shape, scale=q.scale)
    return spread + stats.norm.logpdf(mean, q.mean, np.sqrt(variance / q.kappa))


def normal_inverse_wishart(q, mean, cov):
    spread = stats.invwishart.logpdf(cov, q.df, q.scale)
    return spread + stats.multivariate_normal.logpdf(mean, q.mean, cov / q.kappa)


def regression(q, coefficients, variance):
    cov = variance * np.linalg.inv(q.precision)
    spread = stats.invgamma.logpdf(variance, q.shape, scale=q.scale)
    return spread + stats.multivariate_normal.logpdf(coefficients, q.mean, cov)


BERNOULLI = Case(bayes.BetaBernoulli(2, 3), [1, 0, 1, 1, 0], beta, stats.bernoulli.logpmf)
BINOMIAL = Case(
    bayes.BetaBinomial(2.5, 3),
    [2, 8, 11, 0, 0],
    beta,
    lambda y, p: stats.binom.logpmf(y, TRIALS, p),
    {"trials": TRIALS},
)
GEOMETRIC = Case(
    bayes.BetaGeometric(4, 2), [0, 3, 1, 40, 2], beta, lambda y, p: stats.geom.logpmf(y + 1, p)
)
NEG_BINOMIAL = Case(
    bayes.BetaNegBinomial(5, 2, 2.5),
    [0, 3, 1, 40, 2],
    beta,
    lambda y, p: stats.nbinom.logpmf(y, 2.5, p),
)
CATEGORICAL = Case(
    bayes.DirichletCategorical([1, 2, 7]), [0, 2, 2, 1, 0], dirichlet, lambda y, p: np.log(p[y])
)
MULTINOMIAL = Case(
    bayes.DirichletMultinomial([1.5, 2, 0.7]),
    [[1, 0, 2], [0, 0, 0], [30, 2, 5], [1, 1, 1], [0, 4, 0]],
    dirichlet,
    lambda y, p: stats.multinomial.logpmf(y, y.sum(axis=1), p),
)
POISSON = Case(
    bayes.GammaPoisson(2, 1),
    [3, 0, 3, 70, 1],
    gamma,
    lambda y, rate: stats.poisson.logpmf(y, rate * EXPOSURE),
    {"exposure": EXPOSURE},
)
EXPONENTIAL = Case(
    bayes.GammaExponential(3, 2),
    [0.5, 0, 2.5, 1, 0.1],
    gamma,
    lambda y, rate: stats.expon.logpdf(y, scale=1 / rate),
)
KNOWN_SD = Case(
    bayes.NormalNormal(1, 2, 0.7),
    X[:, 0],
    lambda q, mean: stats.norm.logpdf(mean, q.mean, q.sd),
    lambda y, mean: stats.norm.logpdf(y, mean, 0.7),
)
NORMAL = Case(
    bayes.NormalInverseGamma(0.5, 1.5, 4, 3),
    X[:, 0],
    normal_inverse_gamma,
    lambda y, mean, variance: stats.norm.logpdf(y, mean, np.sqrt(variance)),
)
JOINT_NORMAL = Case(
    bayes.NormalInverseWishart([0.5, -1], 1.5, 9, SCALE),
    X,
    normal_inverse_wishart,
    stats.multivariate_normal.logpdf,
)
REGRESSION = Case(
    bayes.LinearRegression([0.5, 1, -1], PRECISION, 4, 3),
    [2.0, 1.1, -1.5, 0.4, 1.0],
    regression,
    lambda y, b, variance: stats.norm.logpdf(y, b[0] + X @ b[1:], np.sqrt(variance)),
    {"covariates": X},
)
UNIFORM = Case(
    bayes.ParetoUniform(5, 2),
    [0.5, 3, 1, 2.9, 0],
    lambda q, high: stats.pareto.logpdf(high, q.shape, scale=q.scale),
    lambda y, high: stats.uniform.logpdf(y, 0, high),
)
CASES = [BERNOULLI, BINOMIAL, GEOMETRIC, NEG_BINOMIAL, CATEGORICAL, MULTINOMIAL, POISSON]
CASES += [EXPONENTIAL, KNOWN_SD, NORMAL, JOINT_NORMAL, REGRESSION, UNIFORM]
each_pair = pytest.mark.parametrize("case", CASES, ids=lambda case: case.prior.family)


def draws_of(prior, n, seed=1):
    drawn = prior.sample(n, seed=seed)
    return list(drawn.values()) if isinstance(drawn, dict) else [drawn]
