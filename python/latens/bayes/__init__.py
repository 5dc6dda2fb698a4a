"""Conjugate Bayesian inference, and changepoints.

>>> prior = GammaPoisson(shape=2, rate=1)
>>> prior.update([3, 0, 3])
GammaPoisson(shape=8, rate=4)
"""

from latens.bayes._changepoints import Changepoints, Online, Runs, changepoints, online_changepoints
from latens.bayes._compare import Comparison, compare, log_bayes_factor
from latens.bayes._groups import Groups, groups
from latens.bayes._pairs import (
    BetaBernoulli,
    BetaBinomial,
    BetaGeometric,
    BetaNegBinomial,
    DirichletCategorical,
    DirichletMultinomial,
    GammaExponential,
    GammaPoisson,
    LinearRegression,
    NormalInverseGamma,
    NormalInverseWishart,
    NormalNormal,
    ParetoUniform,
)
from latens.bayes._prior import Prior, Statistics, Summary, load, parse

__all__ = [
    "BetaBernoulli",
    "BetaBinomial",
    "BetaGeometric",
    "BetaNegBinomial",
    "Changepoints",
    "Comparison",
    "DirichletCategorical",
    "DirichletMultinomial",
    "GammaExponential",
    "GammaPoisson",
    "Groups",
    "LinearRegression",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "NormalNormal",
    "Online",
    "ParetoUniform",
    "Prior",
    "Runs",
    "Statistics",
    "Summary",
    "changepoints",
    "compare",
    "groups",
    "load",
    "log_bayes_factor",
    "online_changepoints",
    "parse",
]
