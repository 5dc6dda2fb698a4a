"""The conjugate pairs against SciPy's densities, quadrature and Monte Carlo."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from bayes_pairs import (
    BERNOULLI,
    BINOMIAL,
    CATEGORICAL,
    EXPONENTIAL,
    GEOMETRIC,
    JOINT_NORMAL,
    KNOWN_SD,
    MULTINOMIAL,
    NEG_BINOMIAL,
    NORMAL,
    POISSON,
    REGRESSION,
    SCALE,
    TRIALS,
    UNIFORM,
    X,
    draws_of,
    each_pair,
)
from latens import InputError, bayes
from support import threads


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
    [(case.prior, {}) for case in (BERNOULLI, GEOMETRIC, NEG_BINOMIAL, CATEGORICAL)]
    + [(BINOMIAL.prior, {"trials": 7}), (POISSON.prior, {"exposure": 2.5})]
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
    [(case.prior, {}) for case in (EXPONENTIAL, KNOWN_SD, NORMAL, UNIFORM)]
    + [(REGRESSION.prior, {"covariates": [2.0, -1.0]})],
)
def test_predictive_draws_have_the_predictive_density(prior, setting):
    edges = np.quantile(prior.sample_predictive(50_000, 1, **setting), [0.05, 0.35, 0.65, 0.95])
    for low, high in pairwise(edges):
        mass, _ = integrate.quad(
            lambda y: np.exp(prior.log_predictive(y, **setting)), low, high, epsabs=1e-4
        )
        assert mass == pytest.approx(0.3, abs=0.009)


def test_predictive_draws_of_vectors():
    counts = MULTINOMIAL.prior.sample_predictive(50_000, 1, trials=4)
    rows, seen = np.unique(counts, axis=0, return_counts=True)
    expected = 50_000 * stats.dirichlet_multinomial.pmf(rows, MULTINOMIAL.prior.alpha, 4)
    assert (abs(seen - expected) < 4.5 * np.sqrt(expected)).all()
    points = JOINT_NORMAL.prior.sample_predictive(200_000, 1)
    np.testing.assert_allclose(np.cov(points.T), SCALE / 6 * (1 + 1 / 1.5), rtol=0.03)


def test_totals_stand_for_rows():
    y, design = np.array(REGRESSION.data), np.column_stack([np.ones(5), X])
    normal = {"n": 5, "mean": X[:, 0].mean(), "sd": X[:, 0].std(ddof=1)}
    totals = [
        (BERNOULLI, {"successes": 3, "trials": 5}),
        (GEOMETRIC, {"successes": 5, "trials": 51}),
        (CATEGORICAL, {"counts": [2, 1, 2]}),
        (EXPONENTIAL, {"events": 5, "exposure": 4.1}),
        (KNOWN_SD, normal),
        (NORMAL, normal),
        (JOINT_NORMAL, {"n": 5, "mean": X.mean(axis=0), "cov": np.cov(X.T)}),
        (REGRESSION, {"n": 5, "xx": design.T @ design, "xy": design.T @ y, "yy": y @ y}),
        (UNIFORM, {"n": 5, "largest": 3}),
    ]
    for case, given in totals:
        prior, data, roles = case.prior, case.data, case.roles
        assert_same(prior.update(**given), prior.update(data, **roles))
        assert prior.log_evidence(**given) == pytest.approx(prior.log_evidence(data, **roles))
    for case, given, row, roles in [
        (BINOMIAL, {"successes": 3, "trials": 9}, 3, {"trials": 9}),
        (MULTINOMIAL, {"counts": [2, 0, 5]}, [2, 0, 5], {}),
        (POISSON, {"events": 7, "exposure": 2.5}, 7, {"exposure": 2.5}),
    ]:
        prior = case.prior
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
            posterior = NORMAL.prior.update(y)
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
        (lambda: BERNOULLI.prior.update([0, 2]), "row 1: the value is 2, but without trials"),
        (lambda: BERNOULLI.prior.update(successes=3, trials=2), "more than its trials"),
        (lambda: BERNOULLI.prior.update([1], exposure=2), "takes no exposure"),
        (lambda: BERNOULLI.prior.update([1], weights=[-1]), "a weight must be"),
        (lambda: BINOMIAL.prior.update([1]), "needs the trials"),
        (lambda: CATEGORICAL.prior.update([3]), "not one of"),
        (lambda: POISSON.prior.update([1, 2.5]), "row 1: .* a Poisson count must be a whole"),
        (lambda: POISSON.prior.update([1], exposure=0), "its exposure is 0"),
        (lambda: NORMAL.prior.update([np.inf]), "must be a finite number"),
        (lambda: JOINT_NORMAL.prior.update([[1, None]]), "is missing, but the row needs"),
        (lambda: REGRESSION.prior.update([1.0]), "reads 2 covariates, but there are 0"),
        (lambda: NORMAL.prior.update(POISSON.prior.statistics([1])), "are for gamma_poisson"),
        (lambda: NORMAL.prior.interval(95), "level is 95"),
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
