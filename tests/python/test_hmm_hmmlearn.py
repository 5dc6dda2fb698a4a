"""Conversion to and from hmmlearn, whose own answers are the reference."""

import numpy as np
import pytest
from hmmlearn import hmm as theirs
from numpy.testing import assert_allclose, assert_array_equal

import latens
from hmm_kinds import MODELS, STICKY
from latens import hmm

RNG = np.random.default_rng(1)
LEVELS = np.repeat(RNG.integers(2, size=20), 10)[:, None]
NUMBERS = RNG.normal(3 * LEVELS, 1 + LEVELS, (200, 3))
SHAPES = ["spherical", "diag", "full", "tied"]
SOURCES = [
    ("CategoricalHMM", {}, RNG.binomial(4, 0.2 + 0.6 * LEVELS)),
    ("PoissonHMM", {}, RNG.poisson(2 + 5 * LEVELS, (200, 2))),
    ("MultinomialHMM", {"n_trials": 6}, RNG.multinomial(6, (np.eye(3) + 1)[LEVELS[:, 0]] / 4)),
    *(("GaussianHMM", {"covariance_type": shape}, NUMBERS) for shape in SHAPES),
    *(("GMMHMM", {"covariance_type": shape, "n_mix": 3}, NUMBERS[:, :1]) for shape in SHAPES),
]


def assert_same_answers(model, other, y):
    lengths = [len(y) - 50, 50]
    loglik, probs = other.score_samples(y, lengths)
    assert model.loglik(y, lengths=lengths) == pytest.approx(loglik, rel=1e-10)
    assert_allclose(model.smooth(y, lengths=lengths).probs, probs, atol=1e-9)
    assert_array_equal(model.decode(y, lengths=lengths).states, other.predict(y, lengths))


@pytest.mark.parametrize(("kind", "options", "y"), SOURCES)
def test_a_fitted_model_converts_and_converts_back(kind, options, y):
    source = getattr(theirs, kind)(2, n_iter=2, random_state=1, **options).fit(y)
    model = hmm.from_hmmlearn(source)
    assert_same_answers(model, source, y)
    assert_same_answers(model, hmm.to_hmmlearn(model), y)
    assert_same_answers(hmm.from_hmmlearn(hmm.to_hmmlearn(model)), source, y)


def test_hmmlearn_goes_on_from_the_converted_parameters():
    model = hmm.Model([0.4, 0.6], STICKY, {"a": hmm.Poisson([2, 6]), "b": hmm.Poisson([1, 9])})
    y = SOURCES[1][2]
    other = hmm.to_hmmlearn(model).set_params(n_iter=1).fit(y)
    fit = hmm.fit(y, start=model, max_iter=1, tol=0)
    assert_allclose(fit.model.transition, other.transmat_, rtol=1e-9)
    assert_allclose(fit.model.emission["b"].rate, other.lambdas_[:, 1], rtol=1e-9)


def test_a_sparse_model_with_a_stationary_start_converts():
    model = MODELS["sparse and stationary"]
    y = model.sample(100, seed=1).observations[:, None]
    assert_same_answers(model, hmm.to_hmmlearn(model), y)


def test_what_the_other_side_cannot_hold_is_refused():
    mixed = hmm.Model([0.5, 0.5], STICKY, [hmm.Poisson([1, 2]), hmm.Normal([0, 1], [1, 1])])
    beyond = [MODELS[kind] for kind in ("second order", "lags", "regression", "dwell times")]
    for model in [mixed, *beyond]:
        with pytest.raises(latens.InputError, match="hmmlearn has no"):
            hmm.to_hmmlearn(model)
    with pytest.raises(latens.InputError, match="no startprob_"):
        hmm.from_hmmlearn(theirs.GaussianHMM(2))
    with pytest.raises(latens.InputError, match="GaussianHMM"):
        hmm.from_hmmlearn(mixed)
