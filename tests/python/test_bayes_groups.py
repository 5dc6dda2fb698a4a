"""Posteriors by group, and empirical Bayes."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from bayes_pairs import (
    BINOMIAL,
    JOINT_NORMAL,
    KNOWN_SD,
    MULTINOMIAL,
    NORMAL,
    POISSON,
    REGRESSION,
    UNIFORM,
    draws_of,
)
from latens import InputError, bayes


def simulate_groups(prior, n_groups, size):
    """Rows for groups whose unknowns are drawn from the prior."""
    rng = np.random.default_rng(3)
    parts = [np.repeat(p, size, 0) for p in draws_of(prior, n_groups)]
    noise = rng.normal(size=(n_groups * size, 2))
    return {
        "beta_binomial": lambda p: (rng.binomial(10, p), {"trials": 10}),
        "gamma_poisson": lambda rate: (rng.poisson(rate), {}),
        "dirichlet_multinomial": lambda probs: (rng.multinomial(5, probs), {}),
        "normal_normal": lambda mean: (mean + 0.7 * noise[:, 0], {}),
        "normal_inverse_gamma": lambda mean, variance: (mean + variance**0.5 * noise[:, 0], {}),
        "normal_inverse_wishart": lambda mean, cov: (
            mean + (np.linalg.cholesky(cov) @ noise[..., None])[..., 0],
            {},
        ),
        "linear_regression": lambda b, variance: (
            b[:, 0] + (b[:, 1:] * noise).sum(axis=1) + rng.normal(0, variance**0.5),
            {"covariates": noise},
        ),
        "pareto_uniform": lambda high: (rng.uniform(0, high), {}),
    }[prior.family](*parts)


@pytest.mark.parametrize(
    "case",
    [BINOMIAL, MULTINOMIAL, POISSON, KNOWN_SD, NORMAL, JOINT_NORMAL, REGRESSION, UNIFORM],
    ids=lambda case: case.prior.family,
)
def test_empirical_bayes_finds_the_prior_that_made_the_groups(case):
    truth, lengths = case.prior, [8] * 1500
    data, roles = simulate_groups(truth, 1500, 8)
    fit = bayes.groups(data, truth, lengths=lengths, empirical=True, **roles)
    assert fit.converged
    assert fit.warning is None
    assert fit.log_evidence > bayes.groups(data, truth, lengths=lengths, **roles).log_evidence
    for name in truth._parameters:
        np.testing.assert_allclose(getattr(fit.prior, name), getattr(truth, name), 0.2, 0.2)


def test_empirical_bayes_reaches_the_maximum():
    y, _ = simulate_groups(BINOMIAL.prior, 60, 1)
    best = optimize.minimize(lambda x: -stats.betabinom.logpmf(y, 10, *np.exp(x)).sum(), [0, 0])
    fit = bayes.groups(y, bayes.BetaBinomial(1, 1), np.arange(60), empirical=True, trials=10)
    np.testing.assert_allclose([fit.prior.a, fit.prior.b], np.exp(best.x), rtol=1e-4)


@pytest.mark.parametrize("shape", [0.3, 40])
def test_empirical_bayes_reaches_the_maximum_of_rates(shape):
    rng = np.random.default_rng(1)
    rates, exposure = rng.gamma(shape, 20 / shape, 301), rng.uniform(0.5, 2, 301)
    counts, waits = rng.poisson(rates * exposure), rng.exponential(1 / np.repeat(rates, 30))
    waits[:30] = 0
    for pair, data, roles in (
        (bayes.GammaPoisson, counts, {"lengths": [1] * 301, "exposure": exposure}),
        (bayes.GammaExponential, waits, {"lengths": [30] * 301}),
    ):
        fit = bayes.groups(data, pair(1, 1), empirical=True, **roles)
        assert fit.converged
        for step in ([1, 0], [0, 1], [1, 1], [-1, 0], [0, -1], [-1, -1]):
            near = pair(*np.exp(np.multiply(step, 1e-3)) * [fit.prior.shape, fit.prior.rate])
            assert bayes.groups(data, near, **roles).log_evidence < fit.log_evidence


def test_groups_that_do_not_differ_keep_honest_intervals():
    fit = bayes.groups([5] * 20, bayes.BetaBinomial(1, 1), np.arange(20), empirical=True, trials=10)
    assert "no more than chance" in fit.warning
    assert fit.prior.a + fit.prior.b == pytest.approx(202)


def test_groups_by_a_column():
    frame = pd.DataFrame({"arm": list("baba"), "won": [3, 1, 4, 0], "n": [10, 10, 5, 2]})
    prior = bayes.BetaBinomial(1, 1)
    arms = bayes.groups(frame, prior, "arm", trials="n")
    assert [arms["b"], arms["a"]] == [bayes.BetaBinomial(8, 9), bayes.BetaBinomial(2, 12)]
    assert arms.to_pandas().loc["a", "upper"] == arms["a"].interval()[1]
    pooled = prior.log_evidence(frame.won, trials=frame.n)
    assert arms.log_bayes_factor == pytest.approx(arms.log_evidence - pooled)
    frame.loc[2, "won"] = 6
    with pytest.raises(InputError, match='row 2: column "won" is 6, but its trials are only 5'):
        bayes.groups(frame, prior, "arm", trials="n")


def test_empirical_bayes_rules_out_nothing_for_being_unseen():
    table = {"id": list("aabbcc"), "y": [0] * 6}
    for prior in (bayes.GammaPoisson(1, 1), bayes.BetaBernoulli(1, 1)):
        found = bayes.groups(table, prior, by="id", empirical=True)
        assert found.prior == prior.update(table["y"])
        assert "no more than chance" in found.warning
    pure = bayes.groups(table | {"y": [0, 0, 1, 1, 0, 0]}, prior, by="id", empirical=True)
    assert "only one outcome" in pure.warning
    three = bayes.DirichletCategorical([1, 1, 1])
    found = bayes.groups(table | {"y": [0, 0, 1, 1, 0, 1]}, three, by="id", empirical=True)
    assert found.prior.mean[2] > 0.05
