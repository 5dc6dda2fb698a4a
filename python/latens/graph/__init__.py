"""Bayes nets and Markov networks: conditioning, exact and approximate inference, and fitting.

>>> from latens import graph
>>> g = graph.Model({"a": 2, "b": ["low", "high"]}, [(["a", "b"], [[1, 3], [2, 9]])])
>>> g.marginals({"b": "high"})["a"]
array([0.25, 0.75])
"""

from latens.graph._constructors import bayes_net, grid, pairwise
from latens.graph._fit import Fit, fit
from latens.graph._loglinear import (
    Example,
    LogLinear,
    LogLinearFit,
    fit_loglinear,
    grid_edges,
    load_loglinear,
)
from latens.graph._model import Model, load
from latens.graph._outcome import LogZ
from latens.graph._query import Options
from latens.graph._results import Cost, Decoded, Draws, FactorMarginals, Joint, Marginals, Plan

__all__ = [
    "Cost",
    "Decoded",
    "Draws",
    "Example",
    "FactorMarginals",
    "Fit",
    "Joint",
    "LogLinear",
    "LogLinearFit",
    "LogZ",
    "Marginals",
    "Model",
    "Options",
    "Plan",
    "bayes_net",
    "fit",
    "fit_loglinear",
    "grid",
    "grid_edges",
    "load",
    "load_loglinear",
    "pairwise",
]
