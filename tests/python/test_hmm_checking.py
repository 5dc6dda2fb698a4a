"""Pseudo-residuals, and the intervals of forecasts."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import latens
from hmm_families import EMISSIONS, in_scipy, model_of
from hmm_kinds import MODELS, inputs_for, simulate
from latens import hmm

one_column = pytest.mark.parametrize(
    "family", [name for name in EMISSIONS if name != "multinomial"]
)
continuous_kinds = pytest.mark.parametrize("kind", [kind for kind in MODELS if kind != "trials"])


def mixed(emission, weights, method, x):
    return sum(
        w * getattr(own, method)(x) for w, own in zip(weights.T, in_scipy(emission), strict=True)
    )


def alone(emission):
    return hmm.Model([1], [[1]], emission)


@one_column
def test_residuals_match_scipy(family):
    model = model_of(EMISSIONS[family])
    y = model.sample(5000, seed=1).observations
    weights = model.filter(y).predicted
    has_mass = (y.dtype.kind == "i") | (y == 0)
    place = (
        mixed(model.emission, weights, "cdf", y)
        + mixed(model.emission, weights, "cdf", y - has_mass)
    ) / 2
    assert model.residuals(y).residuals == pytest.approx(stats.norm.ppf(place), abs=1e-7)


@continuous_kinds
def test_residuals_of_a_right_model_are_white_noise(kind):
    model = MODELS[kind]
    z = model.residuals(simulate(model, 10_000)).to_pandas()["y"].dropna().to_numpy()
    assert len(z) >= 9998
    assert stats.kstest(z, "norm").pvalue > 1e-3
    assert abs(np.corrcoef(z[1:], z[:-1])[0, 1]) < 0.04


def log_integral(own, x, end):
    """The log of a tail that may be far below the least double."""
    area = integrate.quad(lambda t: np.exp(own.logpdf(t) - own.logpdf(x)), *sorted([x, end]))[0]
    return own.logpdf(x) + np.log(area)


@pytest.mark.parametrize(
    ("emission", "x", "end"),
    [
        (hmm.Normal([0], [1]), -9, -20),
        (hmm.Normal([0], [1]), 500, 501),
        (hmm.Gamma([3], [1]), 90, 200),
        (hmm.Gamma([3], [1]), 2000, 2100),
        (hmm.Gamma([300], [1]), 1, 0),
        (hmm.Beta([5], [800]), 0.9, 0.95),
        (hmm.Weibull([2], [1]), 40, 42),
        (hmm.Lognormal([0], [0.01]), 2, 2.01),
        (hmm.StudentT([900], [0], [1]), -100, -120),
        (hmm.VonMises([0], [3000]), 2, 2.1),
    ],
)
def test_far_residuals_are_finite_and_right(emission, x, end):
    expected = np.sign(x - end) * special.ndtri_exp(log_integral(in_scipy(emission)[0], x, end))
    assert alone(emission).residuals([x]).residuals[0] == pytest.approx(expected, abs=1e-4)


def test_far_counts_and_mixtures():
    log_masses = stats.poisson.logpmf(np.arange(900, 950), 4)
    expected = -special.ndtri_exp(special.logsumexp(log_masses, b=np.r_[0.5, np.ones(49)]))
    assert alone(hmm.Poisson([4])).residuals([900]).residuals[0] == pytest.approx(
        expected, abs=1e-4
    )
    z = model_of(hmm.Normal([0, 3], [1, 1])).residuals([53]).residuals[0]
    assert z == pytest.approx(-special.ndtri_exp(stats.norm.logsf(50) + np.log(0.5)))


def test_residuals_of_joint_columns_trials_and_gaps():
    def middle(k, n, p):
        return stats.norm.ppf(stats.binom.cdf(k, n, p) - stats.binom.pmf(k, n, p) / 2)

    counts = alone(hmm.Multinomial(1, [[0.2, 0.3, 0.5]])).residuals([[2, 7, 1], [3, np.nan, 1]])
    assert counts.residuals[0] == pytest.approx(middle([2, 7, 1], 10, [0.2, 0.3, 0.5]))
    assert counts.residuals[1] == pytest.approx(
        [middle(3, 4, 2 / 7), np.nan, middle(1, 4, 5 / 7)], nan_ok=True
    )
    trials = alone(hmm.Binomial(p=[0.3], trials="n", columns="k"))
    assert np.asarray(trials.residuals({"k": [2, 2], "n": [5, 50]})) == pytest.approx(
        middle(2, [5, 50], 0.3)
    )
    joint = alone(hmm.MultiNormal([[1, 2]], [[[4, 1], [1, 9]]]))
    assert joint.residuals([[3, -4]]).residuals[0] == pytest.approx([1, -2])
    assert np.isnan(alone(hmm.Categorical([[0.5, 0.5]])).residuals([0, 1]).residuals).all()


def test_residuals_keep_the_order_of_interleaved_sequences():
    model = model_of(EMISSIONS["normal"])
    frame = pd.DataFrame({"id": list("abab"), "y": [0.1, 3.0, 0.5, 2.0]}, index=list("wxyz"))
    result = model.residuals(frame, by="id").to_pandas()
    assert result.loc[["x", "z"]].to_numpy().ravel() == pytest.approx(
        model.residuals([3.0, 2.0]).residuals
    )


@one_column
@pytest.mark.parametrize("level", [0.2, 0.95, 0.999999])
def test_intervals_are_the_quantiles_of_the_mixture(family, level):
    model = model_of(EMISSIONS[family])
    ahead = model.forecast(model.sample(30, seed=2).observations, 4, level=level)

    def cdf(x):
        below = (
            mixed(model.emission, ahead.probs, "cdf", ahead.mean - np.pi)
            if family == "von_mises"
            else 0
        )
        return mixed(model.emission, ahead.probs, "cdf", x) - below

    for x, p in ((ahead.lower, (1 - level) / 2), (ahead.upper, (1 + level) / 2)):
        assert np.all(cdf(x) >= p - 1e-10)
        assert np.all(cdf(np.nextafter(x, -1) - 1e-14 * abs(x)) <= p + 1e-10)


@pytest.mark.parametrize("family", EMISSIONS)
def test_forecast_moments_match_draws(family):
    model = model_of(EMISSIONS[family])
    ahead = model.forecast(np.zeros((0, 3 if family == "multinomial" else 1)))
    y = model.sample(lengths=np.ones(100_000, int), seed=1).observations
    mean, sd = y.mean(axis=0), y.std(axis=0)
    if family == "von_mises":
        mean, sd = stats.circmean(y, np.pi, -np.pi), stats.circstd(y)
    assert ahead.mean[0] == pytest.approx(mean, abs=0.015 * np.max(sd))
    assert ahead.sd[0] == pytest.approx(sd, rel=0.03)


@pytest.mark.parametrize(
    "emission",
    [
        hmm.Gamma([0.01], [1]),
        hmm.StudentT([0.1], [0], [1]),
        hmm.Poisson([1e9]),
        hmm.Poisson([0]),
        hmm.Beta([0.05], [0.05]),
        hmm.Lognormal([0], [40]),
        hmm.Normal([1e9], [1e-3]),
    ],
    ids=lambda emission: emission.family,
)
def test_intervals_of_extreme_distributions(emission):
    ahead = alone(emission).forecast([], level=0.8)
    expected = in_scipy(emission)[0].ppf([0.1, 0.9])
    assert [ahead.lower[0], ahead.upper[0]] == pytest.approx(expected, rel=1e-8, abs=0)


def test_intervals_with_lags_come_from_simulated_futures():
    ahead = alone(hmm.Normal([0], [1], ar=[0.5])).forecast([4.0], 3)
    sd = np.sqrt(np.cumsum(0.25 ** np.arange(3)))
    assert not ahead.exact
    assert ahead.upper[0] == pytest.approx(2 + stats.norm.ppf(0.975))
    assert ahead.upper == pytest.approx([2, 1, 0.5] + 1.96 * sd, abs=0.06)
    assert ahead.lower == pytest.approx([2, 1, 0.5] - 1.96 * sd, abs=0.06)


@continuous_kinds
def test_a_value_at_the_end_of_an_interval_has_that_residual(kind):
    model = MODELS[kind]
    data = simulate(model, 41)
    future = inputs_for(model, 41)
    ahead = model.forecast(data[:40], level=0.9, inputs=None if future is None else future[40:])
    data.loc[40, "y"] = ahead.to_pandas()["y_upper"].iloc[0]
    assert model.residuals(data).to_pandas()["y"].iloc[-1] == pytest.approx(stats.norm.ppf(0.95))


def test_a_bad_level_is_refused():
    with pytest.raises(latens.InputError, match="level is 95"):
        model_of(EMISSIONS["normal"]).forecast([1.0], level=95)
