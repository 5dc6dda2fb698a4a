"""The conjugate pairs against SciPy's densities, quadrature and Monte Carlo."""

import pickle
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

from latens import InputError, bayes
from support import threads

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


CASES = [
    Case(bayes.BetaBernoulli(2, 3), [1, 0, 1, 1, 0], beta, stats.bernoulli.logpmf),
    Case(
        bayes.BetaBinomial(2.5, 3),
        [2, 8, 11, 0, 0],
        beta,
        lambda y, p: stats.binom.logpmf(y, TRIALS, p),
        {"trials": TRIALS},
    ),
    Case(
        bayes.BetaGeometric(4, 2), [0, 3, 1, 40, 2], beta, lambda y, p: stats.geom.logpmf(y + 1, p)
    ),
    Case(
        bayes.BetaNegBinomial(5, 2, 2.5),
        [0, 3, 1, 40, 2],
        beta,
        lambda y, p: stats.nbinom.logpmf(y, 2.5, p),
    ),
    Case(
        bayes.DirichletCategorical([1, 2, 7]), [0, 2, 2, 1, 0], dirichlet, lambda y, p: np.log(p[y])
    ),
    Case(
        bayes.DirichletMultinomial([1.5, 2, 0.7]),
        [[1, 0, 2], [0, 0, 0], [30, 2, 5], [1, 1, 1], [0, 4, 0]],
        dirichlet,
        lambda y, p: stats.multinomial.logpmf(y, y.sum(axis=1), p),
    ),
    Case(
        bayes.GammaPoisson(2, 1),
        [3, 0, 3, 70, 1],
        gamma,
        lambda y, rate: stats.poisson.logpmf(y, rate * EXPOSURE),
        {"exposure": EXPOSURE},
    ),
    Case(
        bayes.GammaExponential(3, 2),
        [0.5, 0, 2.5, 1, 0.1],
        gamma,
        lambda y, rate: stats.expon.logpdf(y, scale=1 / rate),
    ),
    Case(
        bayes.NormalNormal(1, 2, 0.7),
        X[:, 0],
        lambda q, mean: stats.norm.logpdf(mean, q.mean, q.sd),
        lambda y, mean: stats.norm.logpdf(y, mean, 0.7),
    ),
    Case(
        bayes.NormalInverseGamma(0.5, 1.5, 4, 3),
        X[:, 0],
        normal_inverse_gamma,
        lambda y, mean, variance: stats.norm.logpdf(y, mean, np.sqrt(variance)),
    ),
    Case(
        bayes.NormalInverseWishart([0.5, -1], 1.5, 9, SCALE),
        X,
        normal_inverse_wishart,
        stats.multivariate_normal.logpdf,
    ),
    Case(
        bayes.LinearRegression([0.5, 1, -1], PRECISION, 4, 3),
        [2.0, 1.1, -1.5, 0.4, 1.0],
        regression,
        lambda y, b, variance: stats.norm.logpdf(y, b[0] + X @ b[1:], np.sqrt(variance)),
        {"covariates": X},
    ),
    Case(
        bayes.ParetoUniform(5, 2),
        [0.5, 3, 1, 2.9, 0],
        lambda q, high: stats.pareto.logpdf(high, q.shape, scale=q.scale),
        lambda y, high: stats.uniform.logpdf(y, 0, high),
    ),
]
each_pair = pytest.mark.parametrize("case", CASES, ids=lambda case: case.prior.family)


def draws_of(prior, n, seed=1):
    drawn = prior.sample(n, seed=seed)
    return list(drawn.values()) if isinstance(drawn, dict) else [drawn]


def assert_same(first, second):
    assert type(first) is type(second)
    for name in first._parameters:
        np.testing.assert_allclose(getattr(first, name), getattr(second, name), rtol=1e-12)


def test_published_cases():
    ones = [1] * 7 + [0] * 3
    assert bayes.BetaBernoulli(2, 3).update(ones) == bayes.BetaBernoulli(9, 6)
    assert bayes.BetaBernoulli(2, 3).log_evidence(ones) == pytest.approx(-7.314219887)
    assert bayes.GammaPoisson(2, 1).update([3, 0, 3]) == bayes.GammaPoisson(8, 4)
    assert bayes.GammaPoisson(2, 1).log_evidence([3, 0, 3]) == pytest.approx(-6.148712466)
    normal = bayes.NormalInverseGamma(0, 1, 2, 2)
    assert normal.update([1, 2, 3]) == bayes.NormalInverseGamma(1.5, 4, 3.5, 4.5)
    assert normal.log_evidence([1, 2, 3]) == pytest.approx(-6.126965705)
    sizes = bayes.DirichletCategorical([1, 2, 7], ["small", "medium", "large"])
    assert sizes.update(["small", "small"]).alpha.tolist() == [3, 2, 7]
    assert sizes.log_predictive("large") == pytest.approx(np.log(0.7))


@each_pair
def test_prior_times_likelihood_is_evidence_times_posterior(case):
    posterior = case.prior.update(case.data, **case.roles)
    evidence = case.prior.log_evidence(case.data, **case.roles)
    for point in zip(*draws_of(posterior, 4), strict=True):
        likelihood = case.log_likelihood(np.asarray(case.data), *point).sum()
        joint = case.log_prior(case.prior, *point) + likelihood
        assert joint - case.log_prior(posterior, *point) == pytest.approx(evidence, abs=1e-9)


@each_pair
def test_the_evidence_is_the_product_of_the_predictives(case):
    current, total = case.prior, 0.0
    for row in range(len(case.data)):
        data, roles = case.part([row])
        total += current.log_predictive(data, **roles)[0]
        current = current.update(data, **roles)
    assert total == pytest.approx(case.prior.log_evidence(case.data, **case.roles), abs=1e-11)
    assert_same(current, case.prior.update(case.data, **case.roles))


@each_pair
def test_weights_repeat_rows_and_statistics_merge(case):
    weights = np.array([2, 0, 30_000, 1, 700])
    data, roles = case.part(np.repeat(np.arange(5), weights))
    parts = [case.part(rows) for rows in np.array_split(np.repeat(np.arange(5), weights), 3)]
    merged = sum(pickle.loads(pickle.dumps(case.prior.statistics(d, **r))) for d, r in parts)
    assert merged.count == weights.sum()
    evidence = case.prior.log_evidence(case.data, weights=weights, **case.roles)
    assert case.prior.log_evidence(data, **roles) == pytest.approx(evidence, rel=1e-11)
    assert case.prior.log_evidence(merged) == pytest.approx(evidence, rel=1e-11)
    assert_same(
        case.prior.update(merged), case.prior.update(case.data, weights=weights, **case.roles)
    )


@each_pair
def test_empty_and_missing_data_change_nothing(case):
    assert case.prior.update([]) == case.prior
    assert case.prior.log_evidence([]) == 0
    holed = np.asarray(case.data, float).copy()
    holed[1] = np.nan
    data, roles = case.part([0, 2, 3, 4])
    assert_same(case.prior.update(holed, **case.roles), case.prior.update(data, **roles))
    assert case.prior.log_predictive(holed, **case.roles)[1] == 0


@each_pair
def test_summaries_agree_with_draws(case):
    n = 100_000
    posterior = case.prior.update(case.data, **case.roles)
    flat = np.hstack([part.reshape(n, -1) for part in draws_of(posterior, n)])
    summary = posterior.summary(0.9)
    assert (abs(flat.mean(axis=0) - summary.mean) < 4.5 * summary.sd / n**0.5).all()
    np.testing.assert_allclose(flat.std(axis=0), summary.sd, rtol=0.03)
    known = ~np.isnan(summary.lower)
    for share in ((flat < summary.lower).mean(axis=0), (flat > summary.upper).mean(axis=0)):
        np.testing.assert_allclose(share[known], 0.05, atol=4.5 * (0.05 * 0.95 / n) ** 0.5)


@each_pair
def test_the_mode_is_the_densest_point(case):
    posterior = case.prior.update(case.data, **case.roles)
    mode = list(posterior._layout.split(posterior.summary().mode).values())
    top = case.log_prior(posterior, *mode)
    for point in zip(*draws_of(posterior, 12), strict=True):
        near = [m + 1e-3 * (x - m) for m, x in zip(mode, point, strict=True)]
        assert case.log_prior(posterior, *near) < top


@pytest.mark.parametrize(
    ("prior", "setting"),
    [(case.prior, {}) for case in (CASES[0], *CASES[2:5])]
    + [(CASES[1].prior, {"trials": 7}), (CASES[6].prior, {"exposure": 2.5})]
    + [(bayes.DirichletCategorical([0.001, 0.002, 0.3]), {})],
)
def test_predictive_draws_have_the_predictive_probabilities(prior, setting):
    values, counts = np.unique(prior.sample_predictive(50_000, 1, **setting), return_counts=True)
    expected = 50_000 * np.exp(prior.log_predictive(values, **setting))
    common = expected > 20
    assert expected[common].sum() > 49_000
    assert (abs(counts - expected)[common] < 4.5 * np.sqrt(expected[common])).all()


@pytest.mark.parametrize(
    ("prior", "setting"),
    [(case.prior, {}) for case in (*CASES[7:10], CASES[12])]
    + [(CASES[11].prior, {"covariates": [2.0, -1.0]})],
)
def test_predictive_draws_have_the_predictive_density(prior, setting):
    edges = np.quantile(prior.sample_predictive(50_000, 1, **setting), [0.05, 0.35, 0.65, 0.95])
    for low, high in pairwise(edges):
        mass, _ = integrate.quad(
            lambda y: np.exp(prior.log_predictive(y, **setting)), low, high, epsabs=1e-4
        )
        assert mass == pytest.approx(0.3, abs=0.009)


def test_predictive_draws_of_vectors():
    counts = CASES[5].prior.sample_predictive(50_000, 1, trials=4)
    rows, seen = np.unique(counts, axis=0, return_counts=True)
    expected = 50_000 * stats.dirichlet_multinomial.pmf(rows, CASES[5].prior.alpha, 4)
    assert (abs(seen - expected) < 4.5 * np.sqrt(expected)).all()
    points = CASES[10].prior.sample_predictive(200_000, 1)
    np.testing.assert_allclose(np.cov(points.T), SCALE / 6 * (1 + 1 / 1.5), rtol=0.03)


def test_totals_stand_for_rows():
    y, design = np.array(CASES[11].data), np.column_stack([np.ones(5), X])
    normal = {"n": 5, "mean": X[:, 0].mean(), "sd": X[:, 0].std(ddof=1)}
    totals = {
        0: {"successes": 3, "trials": 5},
        2: {"successes": 5, "trials": 51},
        4: {"counts": [2, 1, 2]},
        7: {"events": 5, "exposure": 4.1},
        8: normal,
        9: normal,
        10: {"n": 5, "mean": X.mean(axis=0), "cov": np.cov(X.T)},
        11: {"n": 5, "xx": design.T @ design, "xy": design.T @ y, "yy": y @ y},
        12: {"n": 5, "largest": 3},
    }
    for index, given in totals.items():
        prior, data, roles = CASES[index].prior, CASES[index].data, CASES[index].roles
        assert_same(prior.update(**given), prior.update(data, **roles))
        assert prior.log_evidence(**given) == pytest.approx(prior.log_evidence(data, **roles))
    for index, given, row, roles in [
        (1, {"successes": 3, "trials": 9}, 3, {"trials": 9}),
        (5, {"counts": [2, 0, 5]}, [2, 0, 5], {}),
        (6, {"events": 7, "exposure": 2.5}, 7, {"exposure": 2.5}),
    ]:
        prior = CASES[index].prior
        assert prior.log_evidence(**given) == pytest.approx(prior.log_predictive(row, **roles))
    waits = bayes.BetaNegBinomial(5, 2, 3)
    assert waits.log_evidence(successes=3, trials=7) == pytest.approx(waits.log_predictive(4))


def test_a_billion_observations_lose_no_digits():
    flat, n = bayes.BetaBinomial(1, 1), 10**9
    assert flat.log_evidence(successes=4 * 10**8, trials=n) == pytest.approx(-np.log(n + 1), 1e-13)
    posterior = flat.update(successes=4 * 10**8, trials=n)
    next_one = np.log(posterior.a / (n + 2))
    assert posterior.log_predictive(1, trials=1) == pytest.approx(next_one, abs=1e-12)
    counts = bayes.GammaPoisson(3 * n, n)
    assert counts.log_predictive(0) == pytest.approx(-3 * n * np.log1p(1 / n), abs=1e-12)
    normal = bayes.NormalInverseGamma(0, n, n / 2, n / 2)
    assert normal.log_evidence([1.0]) == pytest.approx(stats.norm.logpdf(1), abs=3e-9)


def test_data_far_from_zero_gives_what_it_does_near_zero():
    rng = np.random.default_rng(1)
    y = np.round(rng.normal(size=(100_000, 2)) * 2**16) / 2**16
    for make, data, roles in [
        (lambda at: bayes.NormalNormal(at, 2, 1), y[:, 0], {}),
        (lambda at: bayes.NormalInverseGamma(at, 1, 2, 2), y[:, 0], {}),
        (lambda at: bayes.NormalInverseWishart([at, at], 1, 4, 1), y, {}),
        (lambda at: bayes.LinearRegression([at, 0], 1, 2, 2), y[:, 0], {"covariates": y[:, 1]}),
    ]:
        near, far = make(0), make(1e9)
        assert far.log_evidence(data + 1e9, **roles) == pytest.approx(
            near.log_evidence(data, **roles), abs=1e-3
        )
        np.testing.assert_allclose(
            far.update(data + 1e9, **roles).sd, near.update(data, **roles).sd, rtol=1e-7
        )
    stamps = bayes.LinearRegression([0, 0], 1e-30, 1, 1).update(y[:, 0], covariates=y[:, 1] + 1e9)
    assert stamps.mean[1] == pytest.approx(np.polyfit(y[:, 1], y[:, 0], 1)[0], rel=1e-5)
    assert pickle.loads(pickle.dumps(stamps)).sd.tolist() == stamps.sd.tolist()


@pytest.mark.parametrize("a", [0.01, 0.5, 1, 7, 300, 99_000, 2e5, 1e9])
def test_intervals_at_every_size(a):
    for level in (0.01, 0.95, 1 - 1e-9):
        tail = (1 - level) / 2
        pairs = [(bayes.GammaPoisson(a, 3), stats.gamma(a, scale=1 / 3))]
        pairs += [(bayes.BetaBernoulli(a, b), stats.beta(a, b)) for b in (0.3, 40, 3e5, 1e9)]
        pairs += [(bayes.NormalInverseGamma(1, 1, a + 1, a + 1), stats.t(2 * a + 2, 1))]
        for prior, peer in pairs[a > 1e6 :]:
            expected = peer.ppf(tail), peer.isf(tail)
            np.testing.assert_allclose(prior.interval(level), expected, rtol=1e-7, atol=1e-300)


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
    counts, poisson, geometric = [0, 9, 1, 0, 14], CASES[6].prior, CASES[2].prior
    gap = poisson.log_evidence(counts) - geometric.log_evidence(counts)
    assert bayes.log_bayes_factor(counts, poisson, geometric) == pytest.approx(gap)
    table = {"y": CASES[11].data, "u": X[:, 0], "v": X[:, 1]}
    both = bayes.LinearRegression([0, 0, 0], 1, 2, 2, covariates=["u", "v"])
    one = bayes.LinearRegression([0, 0], 1, 2, 2, covariates=["v"])
    gap = one.log_evidence(table, column="y") - both.log_evidence(table)
    assert bayes.log_bayes_factor(table, one, both) == pytest.approx(gap)
    with pytest.raises(InputError, match="one gives probabilities, the other densities"):
        bayes.log_bayes_factor(counts, poisson, CASES[9].prior)


def simulate_groups(prior, n_groups, size):
    """Rows for groups whose unknowns are drawn from the prior."""
    rng, parts = (
        np.random.default_rng(3),
        [np.repeat(p, size, 0) for p in draws_of(prior, n_groups)],
    )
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


@pytest.mark.parametrize("index", [1, 5, 6, 8, 9, 10, 11, 12])
def test_empirical_bayes_finds_the_prior_that_made_the_groups(index):
    truth, lengths = CASES[index].prior, [8] * 1500
    data, roles = simulate_groups(truth, 1500, 8)
    fit = bayes.groups(data, truth, lengths=lengths, empirical=True, **roles)
    assert fit.converged
    assert fit.warning is None
    assert fit.log_evidence > bayes.groups(data, truth, lengths=lengths, **roles).log_evidence
    for name in truth._parameters:
        np.testing.assert_allclose(getattr(fit.prior, name), getattr(truth, name), 0.2, 0.2)


def test_empirical_bayes_reaches_the_maximum():
    y, _ = simulate_groups(CASES[1].prior, 60, 1)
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


@each_pair
def test_priors_survive_text_files_and_pickling(case, tmp_path):
    posterior = case.prior.update(case.data, **case.roles)
    posterior.save(tmp_path / "prior.json")
    assert bayes.load(tmp_path / "prior.json") == posterior
    assert bayes.parse(posterior.to_text()) == posterior
    assert pickle.loads(pickle.dumps(posterior)) == posterior


def test_threads_change_no_bits():
    y = np.random.default_rng(1).normal(size=100_000)
    results = []
    for n_threads in (1, 3):
        with threads(n_threads):
            posterior = CASES[9].prior.update(y)
            results.append((posterior, posterior.sample(9000, seed=1)["mean"].tolist()))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.GammaPoisson(0, 1), "gamma_poisson's shape is 0, but it must be positive"),
        (lambda: bayes.DirichletCategorical([1, np.nan]), r"alpha\[1\] is nan"),
        (lambda: bayes.DirichletCategorical([1, 1], "abc"), "has 3 symbols"),
        (lambda: bayes.NormalInverseWishart([0, 0], 1, 1, 1), "df must be more than"),
        (lambda: bayes.NormalInverseWishart([0, 0], 1, 3, [[1, 2], [2, 1]]), "positive definite"),
        (lambda: bayes.NormalInverseWishart([0, 0], 1, 3, [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: CASES[0].prior.update([0, 2]), "row 1: the value is 2, but without trials"),
        (lambda: CASES[0].prior.update(successes=3, trials=2), "more than its trials"),
        (lambda: CASES[0].prior.update([1], exposure=2), "takes no exposure"),
        (lambda: CASES[0].prior.update([1], weights=[-1]), "a weight must be"),
        (lambda: CASES[1].prior.update([1]), "needs the trials"),
        (lambda: CASES[4].prior.update([3]), "not one of"),
        (lambda: CASES[6].prior.update([1, 2.5]), "row 1: .* a Poisson count must be a whole"),
        (lambda: CASES[6].prior.update([1], exposure=0), "its exposure is 0"),
        (lambda: CASES[9].prior.update([np.inf]), "must be a finite number"),
        (lambda: CASES[10].prior.update([[1, None]]), "is missing, but the row needs"),
        (lambda: CASES[11].prior.update([1.0]), "reads 2 covariates, but there are 0"),
        (lambda: CASES[9].prior.update(CASES[6].prior.statistics([1])), "are for gamma_poisson"),
        (lambda: CASES[9].prior.interval(95), "level is 95"),
        (lambda: bayes.parse("gamma_poison(1, 1)"), 'did you mean "gamma_poisson"'),
        (lambda: bayes.parse("gamma_poisson(1 1)"), r"a comma or \) at character 17"),
        (lambda: bayes.parse("gamma_poisson(1)"), "rate is not given"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_labelled_totals_and_parameters_go_by_their_labels():
    counts = pd.Series(list("bbba")).value_counts()
    letters = bayes.DirichletCategorical([1, 1], symbols="ab")
    assert letters.update(counts=counts) == letters.update(list("bbba"))
    assert letters.update(counts={"b": 3, "a": 1}) == letters.update(list("bbba"))
    assert list(bayes.DirichletCategorical(counts, symbols="ab").alpha) == [1, 3]
    digits = bayes.DirichletCategorical([1, 1])
    assert list(digits.update(counts=pd.Series([1, 1, 0]).value_counts()).alpha) == [2, 3]
    with pytest.raises(InputError, match="is labelled"):
        letters.update(counts={"b": 3, "c": 1})
    frame = pd.DataFrame(X, columns=["y", "x"])
    joint = bayes.NormalInverseWishart([0, 0], 1, 4, 1, columns=["x", "y"])
    after = joint.update(n=5, mean=frame.mean(), cov=frame.cov())
    np.testing.assert_allclose(after.scale, joint.update(frame).scale)
    assert bayes.NormalInverseWishart(frame.mean(), 1, 4, frame.cov()).columns == ("y", "x")
    line = bayes.LinearRegression({"z": 2, "const": 0, "x": 1}, 1, 1, 1, covariates=["x", "z"])
    assert list(line.mean) == [0, 1, 2]


def test_a_posterior_remembers_the_columns_that_made_it():
    frame = pd.DataFrame(X, columns=["x", "z"]).assign(y=TRIALS, id=list("aabbb"))
    line, roles = bayes.LinearRegression([0, 0, 0], 1, 1, 1), {"covariates": ["x", "z"]}
    after = line.update(frame, column="y", **roles)
    swapped = after.log_predictive(frame, column="y", covariates=["z", "x"])
    np.testing.assert_allclose(swapped, after.log_predictive(TRIALS, covariates=X))
    assert bayes.groups(frame, line, by="id", column="y", **roles)["a"].covariates == ("x", "z")
    joint = bayes.NormalInverseWishart([0, 0], 1, 4, 1).update(frame[["x", "z"]])
    np.testing.assert_allclose(joint.update(frame[["z", "x"]]).mean, joint.update(X).mean)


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


@pytest.mark.parametrize("level", [0.01, 0.9, 0.999, 1 - 1e-9])
def test_intervals_at_any_shapes(level):
    tail = (1 - level) / 2
    for a, b in np.exp(np.random.default_rng(1).uniform(-2, 11, (200, 2))):
        ends = (
            bayes.BetaBernoulli(a, b).interval(level)[0],
            *bayes.GammaPoisson(a, 1).interval(level),
        )
        expected = (
            special.betaincinv(a, b, tail),
            special.gammaincinv(a, tail),
            special.gammainccinv(a, tail),
        )
        np.testing.assert_allclose(ends, expected, 1e-11)
