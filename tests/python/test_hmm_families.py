"""The families of emissions: densities, fits, intervals and limits."""

import pickle

import numpy as np
import pytest
from scipy import stats

import latens
from hmm_families import EMISSIONS, TRANSITION, log_densities, model_of
from latens import hmm

every_family = pytest.mark.parametrize("family", EMISSIONS)


def fit_as(family, y, states=2, **options):
    return hmm.fit(y, states, family, trials=30 if family == "binomial" else None, **options)


def loglik_of(log_likelihoods):
    return hmm.Chain([0.5, 0.5], TRANSITION, log_likelihoods).loglik()


@pytest.mark.parametrize(
    "emission",
    [
        *EMISSIONS.values(),
        hmm.Gamma([1, 5000], [1e-6, 2]),
        hmm.Beta([0.05, 900], [0.05, 2000]),
        hmm.Weibull([0.2, 2000], [1e-5, 3]),
        hmm.NegBinomial([0.01, 20_000], [0.01, 40]),
        hmm.NegBinomial([900, 5], [0.3, 1e3]),
        hmm.Binomial([9000, 20], [0.3, 1]),
        hmm.StudentT([0.3, 1e4], [0, 1e3], [1e-3, 2]),
        hmm.VonMises([9, 0], [1e-9, 1e5]),
    ],
    ids=lambda emission: emission.family,
)
def test_densities_match_scipy(emission):
    model = model_of(emission)
    y = model.sample(333, seed=1).observations.astype(float)
    with np.errstate(all="ignore"):
        expected = np.nan_to_num(log_densities(model.emission, y), nan=-np.inf, neginf=-np.inf)
    y[::7], expected[::7] = np.nan, 0
    assert model.loglik(y) == pytest.approx(loglik_of(expected), rel=1e-10)


@every_family
def test_models_come_back_the_same(family, tmp_path):
    model = model_of(EMISSIONS[family])
    model.save(tmp_path / "model.json")
    y = model.sample(50, seed=2).observations
    for copy in (hmm.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.loglik(y) == model.loglik(y)


@every_family
def test_a_fit_is_the_maximum_and_recovers_the_truth(family):
    truth = model_of(EMISSIONS[family])
    y = truth.sample(4000, seed=3).observations.astype(float)
    y[::11] = np.nan
    fit = fit_as(family, y)
    assert fit.converged
    assert not fit.warnings
    assert fit.loglik >= truth.loglik(y)
    found, errors = fit.model.emission.parameters, fit.standard_errors.emission.parameters
    for name, values in truth.emission.parameters.items():
        assert np.all(abs(found[name] - values) <= 4 * errors[name])
        for step in (0.01, -0.01) if name not in {"n", "probs", "weights"} else ():
            moved = type(truth.emission)(**{**found, name: found[name] + step * errors[name]})
            assert hmm.Model(fit.model.initial, fit.model.transition, moved).loglik(y) < fit.loglik


@every_family
def test_intervals_cover(family):
    truth, covered, n_sets = model_of(EMISSIONS[family]), [], 100
    for seed in range(n_sets):
        fit = hmm.fit(truth.sample(1500, seed=seed).observations, start=truth, standard_errors=True)
        lower, upper = fit.lower.emission.parameters, fit.upper.emission.parameters
        inside = [
            ((lower[name] <= values) & (values <= upper[name])).ravel()
            for name, values in truth.emission.parameters.items()
            if name != "n"
        ]
        covered.append(np.concatenate(inside).mean())
    assert np.mean(covered) == pytest.approx(0.95, abs=3.5 * stats.sem(covered))


def test_a_column_of_trials():
    n = np.random.default_rng(1).integers(0, 60, 3000) ** 2 * 2
    truth = model_of(hmm.Binomial(p=[0.2, 0.3], trials="n", columns="k"))
    k = np.ravel(truth.sample(3000, seed=1, inputs={"n": n}).observations)
    data = {"k": k, "n": n}
    expected = stats.binom.logpmf(k[:, None], n[:, None], [0.2, 0.3])
    assert truth.loglik(data) == pytest.approx(loglik_of(expected), rel=1e-11)
    fit = hmm.fit(data, 2, "binomial", trials="n")
    assert np.all(abs(fit.model.emission.p - [0.2, 0.3]) < 4 * fit.standard_errors.emission.p)
    with pytest.raises(latens.InputError, match="is 5, but a binomial count cannot be more"):
        truth.loglik({"k": [1, 5], "n": [1, 4]})


def test_a_multinomial_row_has_its_own_total_and_may_have_gaps():
    model = hmm.Model([1], [[1]], hmm.Multinomial(1, [[0.2, 0.3, 0.5]]))
    rows = [[20, 1, 2], [3, np.nan, 1], [0, 0, 0]]
    expected = stats.multinomial.logpmf(rows[0], 23, [0.2, 0.3, 0.5]) + stats.binom.logpmf(
        3, 4, 2 / 7
    )
    assert model.loglik(rows) == pytest.approx(expected)
    share = 23 / 26
    assert hmm.fit(rows, 1, "multinomial").model.emission.probs[0] == pytest.approx(
        [22 / 23 * share, 1 / 23, 22 / 23 * (1 - share)], abs=1e-4
    )


@pytest.mark.parametrize(
    ("family", "limit"),
    [("neg_binomial", "poisson"), ("student_t", "normal"), ("zero_gamma", "gamma")],
)
def test_a_fit_that_runs_to_a_limit_converges(family, limit):
    for seed in range(8):
        y = model_of(EMISSIONS[limit]).sample(500, seed=seed).observations
        fit = hmm.fit(y, 2, family)
        assert fit.converged
        assert fit.loglik > hmm.fit(y, 2, limit).loglik - 1e-5


@pytest.mark.parametrize(
    "family",
    [
        "gamma",
        "lognormal",
        "weibull",
        "beta",
        "von_mises",
        "student_t",
        "normal_mixture",
        "zero_gamma",
    ],
)
def test_a_collapse_is_reported(family):
    y = np.r_[np.full(40, 0.5), np.random.default_rng(1).uniform(0.05, 0.95, 60)]
    fit = hmm.fit(y, 2, family, known=np.arange(100) // 40 > 0, codes=True)
    assert np.isfinite(fit.loglik)
    assert any("collapsed" in warning for warning in fit.warnings)


@pytest.mark.parametrize("family", ["gamma", "lognormal", "weibull", "exponential", "student_t"])
def test_units_do_not_matter(family):
    y = model_of(EMISSIONS[family]).sample(500, seed=4).observations
    plain = hmm.fit(y, 2, family).loglik
    for unit in (1e-9, 1e9):
        assert hmm.fit(y * unit, 2, family).loglik + 500 * np.log(unit) == pytest.approx(plain)


@pytest.mark.parametrize("family", ["zero_gamma", "bernoulli", "poisson"])
def test_a_value_that_the_starts_never_see(family):
    y = np.random.default_rng(1).gamma(2, size=30_000) * (family == "zero_gamma")
    y[1000] = family != "zero_gamma"
    assert np.isfinite(hmm.fit(y, 1, family).loglik)


@pytest.mark.parametrize(
    ("family", "value", "message"),
    [
        ("gamma", 0, "zero_gamma allows zeros"),
        ("weibull", 0, "zero_weibull allows zeros"),
        ("lognormal", -1, "cannot be negative"),
        ("zero_exponential", -1, "cannot be negative"),
        ("beta", 0, "zero_beta allows zeros"),
        ("zero_beta", 1, "must be below 1"),
        ("von_mises", 90, "radians"),
        ("bernoulli", 2, "must be 0 or 1"),
        ("binomial", 31, "number of trials"),
        ("neg_binomial", 0.5, "whole number"),
    ],
)
def test_a_bad_value_is_named_with_its_mend(family, value, message):
    y = model_of(EMISSIONS[family]).sample(200, seed=5).observations.astype(float)
    y[131] = value
    with pytest.raises(latens.InputError, match=f"131.* is {value}, but .*{message}"):
        fit_as(family, y)


def test_an_unknown_family_is_answered_with_all_of_them():
    with pytest.raises(latens.InputError, match=r"categorical.*zero_beta"):
        hmm.fit([1, 2, 3], 2, "gama")


@pytest.mark.parametrize(
    ("family", "tied"),
    [("student_t", "df"), ("zero_gamma", "zero_mass"), ("normal_mixture", "weights")],
)
def test_a_collapse_is_reported_with_ties(family, tied):
    y = np.r_[np.full(40, 0.5), np.random.default_rng(1).uniform(0.05, 0.95, 60)]
    fit = hmm.fit(y, 2, family, tied=tied, known=np.arange(100) >= 40, codes=True)
    assert fit.collapsed
    assert fit.loglik < 1000


@pytest.mark.parametrize(
    "emission",
    [
        hmm.Exponential([1e5, 1e2, 1, 1e-4]),
        hmm.Lognormal([-8, -4, 0, 7], [0.3, 1, 0.5, 2.5]),
        hmm.Gamma([2, 50, 5, 1], [100, 80, 1, 0.001]),
        hmm.NegBinomial([0.3, 4, 40, 9000], [2, 20, 5, 0.5]),
        hmm.NegBinomial([0.3, 270, 1000, 3900], [10, 10, 30, 5]),
        hmm.StudentT([1, 1.2, 8, 1], [-6, -1, 1, 6], [0.5, 0.2, 0.3, 1]),
    ],
    ids=lambda emission: emission.family,
)
def test_states_that_differ_by_orders_of_magnitude(emission):
    truth = hmm.Model(np.full(4, 0.25), 0.9 * np.eye(4) + 0.025, emission)
    y = truth.sample(1000, seed=1).observations
    fit = hmm.fit(y, 4, emission.family)
    assert fit.converged
    assert not fit.collapsed
    assert fit.loglik > hmm.fit(y, start=truth).loglik - 0.01
