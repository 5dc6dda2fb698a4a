"""Comparing two posteriors, and two models."""

import numpy as np
import pytest
from scipy import special, stats

from bayes_pairs import GEOMETRIC, NORMAL, POISSON, REGRESSION, X
from latens import InputError, bayes


@pytest.mark.parametrize(
    ("a", "b", "of"),
    [
        (bayes.BetaBernoulli(1, 1), bayes.BetaBernoulli(1, 1), None),
        (bayes.BetaBernoulli(121, 881), bayes.BetaBernoulli(151, 851), None),
        (bayes.BetaBernoulli(9, 0.5), bayes.BetaBernoulli(3, 2), None),
        (bayes.BetaBernoulli(4e8, 6e8), bayes.BetaBernoulli(4e8 + 2e4, 6e8), None),
        (bayes.GammaPoisson(0.5, 2), bayes.GammaPoisson(40, 100), None),
        (bayes.ParetoUniform(5, 2), bayes.ParetoUniform(9, 2.2), None),
        (bayes.NormalNormal(1e9, 1, 1), bayes.NormalNormal(1e9 + 1, 2, 1), None),
        (bayes.NormalInverseGamma(0, 2, 3, 3), bayes.NormalInverseGamma(1, 9, 5, 2), "mean"),
        (bayes.NormalInverseGamma(0, 2, 6, 3), bayes.NormalInverseGamma(1, 9, 5, 2), "variance"),
    ],
)
def test_compare_agrees_with_draws(a, b, of):
    n, found = 400_000, bayes.compare(a, b, 0.9, of)
    x, y = (q.sample(n, seed)[of] if of else q.sample(n, seed) for q, seed in ((a, 1), (b, 2)))
    checks = [(y > x, found.prob_greater), (y - x, found.difference)]
    checks += [(np.maximum(y - x, 0), found.loss_a), (np.maximum(x - y, 0), found.loss_b)]
    checks += [
        (y - x < end, p) for end, p in zip(found.difference_interval, (0.05, 0.95), strict=True)
    ]
    if of == "mean" or isinstance(a, bayes.NormalNormal):
        assert np.isnan(found.lift)
    else:
        ends = (*found.lift_interval, found.lift)
        checks += [(y / x - 1 < end, p) for end, p in zip(ends, (0.05, 0.95, 0.5), strict=True)]
    for values, expected in checks:
        assert abs(values.mean() - expected) < 4.5 * values.std() / n**0.5


def test_compare_agrees_with_closed_forms():
    flat = bayes.compare(bayes.BetaBernoulli(1, 1), bayes.BetaBernoulli(1, 1))
    assert flat.loss_a == pytest.approx(1 / 6, abs=1e-10)
    assert flat.difference_interval[1] == pytest.approx(1 - 0.05**0.5, abs=1e-9)
    rates = bayes.compare(bayes.GammaPoisson(8, 4), bayes.GammaPoisson(30, 9))
    assert rates.prob_greater == pytest.approx(special.betainc(8, 30, 4 / 13), abs=1e-10)
    lifts = stats.betaprime(30, 8, scale=4 / 9).ppf([0.025, 0.975]) - 1
    np.testing.assert_allclose(rates.lift_interval, lifts, rtol=1e-8)


def test_bayes_factors():
    tosses, flat = [1] * 9 + [0] * 3, bayes.BetaBernoulli(1, 1)
    fair = flat.log_evidence(tosses) - 12 * np.log(0.5)
    assert bayes.log_bayes_factor(tosses, flat, 0.5) == pytest.approx(fair)
    counts, poisson, geometric = [0, 9, 1, 0, 14], POISSON.prior, GEOMETRIC.prior
    gap = poisson.log_evidence(counts) - geometric.log_evidence(counts)
    assert bayes.log_bayes_factor(counts, poisson, geometric) == pytest.approx(gap)
    table = {"y": REGRESSION.data, "u": X[:, 0], "v": X[:, 1]}
    both = bayes.LinearRegression([0, 0, 0], 1, 2, 2, covariates=["u", "v"])
    one = bayes.LinearRegression([0, 0], 1, 2, 2, covariates=["v"])
    gap = one.log_evidence(table, column="y") - both.log_evidence(table)
    assert bayes.log_bayes_factor(table, one, both) == pytest.approx(gap)
    with pytest.raises(InputError, match="one gives probabilities, the other densities"):
        bayes.log_bayes_factor(counts, poisson, NORMAL.prior)
