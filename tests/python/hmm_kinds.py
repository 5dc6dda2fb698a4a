"""One hidden Markov model of every kind, and the options of `fit` that give its shape."""

import numpy as np
import pandas as pd

from latens import hmm

STICKY = [[0.9, 0.1], [0.2, 0.8]]
SECOND_ORDER = [[[0.9, 0.1], [0.5, 0.5]], [[0.6, 0.4], [0.1, 0.9]]]
ONWARD = [[0, 0.7, 0.3], [0.5, 0, 0.5], [0.9, 0.1, 0]]
SLOPES = [[[0, 0.8], [-0.5, 0]], [[0, 0.3], [0.6, 0]]]


def normal(n_states=2, **more):
    return {"y": hmm.Normal(4 * np.arange(n_states), np.ones(n_states), **more)}


def ring(n_states, stay=0.7):
    states = np.arange(n_states)
    values = np.repeat([1 - stay, stay], n_states)
    return hmm.Sparse(np.tile(states, 2), np.r_[(states + 1) % n_states, states], values)


MODELS = {
    "stationary": hmm.Model("stationary", STICKY, normal(), ["low", "high"]),
    "second order": hmm.Model([0.3, 0.7], SECOND_ORDER, normal()),
    "sparse": hmm.Model(np.full(5, 0.2), ring(5), normal(5)),
    "sparse and stationary": hmm.Model("stationary", ring(40), normal(40)),
    "mostly zeros": hmm.Model(np.full(40, 1 / 40), ring(40).toarray(), normal(40)),
    "moving transitions": hmm.Model(
        [0.5, 0.5],
        STICKY,
        normal(),
        transition_covariates=["x", "z"],
        transition_coefficients=SLOPES,
        transition_centres=[0.25, -1 / 3],
    ),
    "regression": hmm.Model(
        [0.5, 0.5], STICKY, normal(coefficients=[[1, 0.5], [-1, 0]], covariates=["x", "z"])
    ),
    "lags": hmm.Model([0.5, 0.5], STICKY, normal(ar=[[0.5, -0.2], [0.1, 0.2]])),
    "centred lags": hmm.Model("stationary", STICKY, normal(ar=[0.4, 0.4], centred=True)),
    "dwell times": hmm.Model(
        [0.2, 0.3, 0.5], ONWARD, normal(3), dwell=hmm.Poisson([2, 5, 3]), longest_dwell=20
    ),
    "listed dwell times": hmm.Model(
        [0.5, 0.5],
        [[0, 1], [1, 0]],
        normal(),
        dwell=hmm.Categorical([[0.1, 0.6, 0.3], [0.2, 0.2, 0.6]]),
    ),
    "spread dwell times": hmm.Model(
        "stationary", [[0, 1], [1, 0]], normal(), dwell=hmm.NegBinomial([3, 6], [2, 1])
    ),
    "trials": hmm.Model([0.5, 0.5], STICKY, {"y": hmm.Binomial(p=[0.1, 0.9], trials="n")}),
    "all at once": hmm.Model(
        [0.5, 0.5],
        SECOND_ORDER,
        {
            ("y", "w"): hmm.Normal(
                [[0, 1], [4, 5]],
                np.ones((2, 2)),
                ar=np.full((2, 2, 1), 0.3),
                coefficients=np.full((2, 2, 1), -0.5),
                covariates="x",
            ),
            "side": hmm.Categorical([[0.9, 0.1], [0.3, 0.7]], "HT"),
        },
        transition_covariates="x",
        transition_coefficients=[[[[0, 0.5], [0.2, 0]], [[0, -0.4], [0.7, 0]]]],
    ),
}

SHAPES = {
    "stationary": {"states": ["low", "high"], "initial": "stationary"},
    "second order": {"states": 2, "order": 2},
    "moving transitions": {"states": 2, "transition_covariates": ["x", "z"]},
    "regression": {"states": 2, "emission_covariates": ["x", "z"], "tied": ["sd"]},
    "trials": {"states": 2, "emission": "binomial", "trials": "n"},
    "lags": {"states": 2, "lags": 2},
    "centred lags": {"states": 2, "lags": 1, "centred": True, "tied": ["ar", "sd"]},
    "dwell times": {"states": 3, "dwell": "poisson", "longest_dwell": 20},
    "listed dwell times": {"states": 2, "dwell": "categorical", "longest_dwell": 3},
}


def inputs_for(model, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        name: rng.integers(5, 12, n_rows) if name == "n" else rng.normal(size=n_rows)
        for name in model.inputs
    }
    return pd.DataFrame(columns) if columns else None


def simulate(model, n_rows, seed=1):
    return model.sample(n_rows, inputs=inputs_for(model, n_rows), seed=seed).to_pandas()
