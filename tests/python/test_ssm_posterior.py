"""Posterior draws, against quadrature and conjugate results."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import latens
from latens import ssm
from support import assert_stops_on_ctrl_c, threads

AR = ssm.Model("""param pull = 0.5 in (-1, 1) ~ normal(0, 1)
param noise = 1 in (0, inf) ~ gamma(4, 4)
initial { x ~ normal(0, 1) }
step    { x ~ normal(pull * x, 1) }
observe { y ~ normal(x, noise) }
""")
Y = np.array([0.4, 1.9, 2.6, 0.3, 1.8, -0.9, -2.2, -0.5])
LEVELS = ssm.Model("""param centre = 0 ~ normal(0, 2)
param level = 0 ~ normal(centre, 1)
initial { x ~ normal(level, 1) }
step    { x ~ normal(level, 1) }
observe { y ~ normal(x, 1) }
""")


def assert_moments(draws, mean, sd):
    """Within 4 standard errors, for an effective sample of a tenth of the draws."""
    error = 4 * sd / (draws.size / 10) ** 0.5
    assert draws.mean() == pytest.approx(mean, abs=error)
    assert draws.std() == pytest.approx(sd, abs=error)


@pytest.fixture(scope="module")
def quadrature():
    """On a grid: the weights, the parameters, and the first state's mean and variance."""
    steps = (np.arange(80) + 0.5) / 80
    pull, noise = (a.ravel() for a in np.meshgrid(2 * steps - 1, 4 * steps))
    lags = np.subtract.outer(np.arange(len(Y)), np.arange(len(Y)))
    spread = np.tril(pull[:, None, None] ** np.abs(lags))
    states = spread @ spread.transpose(0, 2, 1)
    inverse = np.linalg.inv(states + noise[:, None, None] ** 2 * np.eye(len(Y)))
    weights = np.sqrt(np.linalg.det(inverse)) * np.exp(-(inverse @ Y @ Y) / 2)
    weights *= stats.norm.pdf(pull) * stats.gamma.pdf(noise, 4, scale=1 / 4)
    gain = np.einsum("gi,gij->gj", states[:, 0], inverse)
    variance = 1 - (gain * states[:, 0]).sum(axis=1)
    return weights / weights.sum(), {"pull": pull, "noise": noise}, gain @ Y, variance


@pytest.mark.parametrize("options", [{}, {"method": "particle"}, {"particles": 24}])
def test_draws_and_paths_agree_with_quadrature(quadrature, options):
    weights, params, first, variance = quadrature
    found = ssm.posterior(AR, Y, seed=1, draws=5000, paths=1000, **options)
    for name, values in params.items():
        mean = weights @ values
        assert_moments(found.draws[name], mean, (weights @ (values - mean) ** 2) ** 0.5)
    mean = weights @ first
    paths = found.paths["x"][:, :, 0]
    assert_moments(paths, mean, (weights @ (variance + (first - mean) ** 2)) ** 0.5)
    # A path goes with its draw: the less the noise, the nearer it is to the datum.
    noise = found.draws["noise"][:, found.path_draws]
    assert stats.spearmanr(noise.ravel(), np.abs(paths - Y[0]).ravel())[0] > 0.2
    assert found.exact == (not options)
    assert found.warning is None or "particles" in options


def test_the_jacobian_is_included_for_every_kind_of_range():
    model = ssm.Model("""param rate = 1 in (0, inf) ~ gamma(0.7, 1)
        param share = 0.5 in [0, 1] ~ beta(0.8, 3)
        param below = 0 in (-inf, 2) ~ normal(2, 1)
        param parts = [0.2, 0.3, 0.5] ~ dirichlet([1, 2, 4])
        initial { x = 0 }
        step    { x = 0 }
        observe { y ~ poisson(rate) }""")
    draws = ssm.posterior(model, [0] * 9, seed=1, draws=8000, particles=1, paths=0).draws
    assert draws["rate"].min() > 0
    for found, truth in [
        (draws["rate"], stats.gamma(0.7, scale=1 / 10)),
        (draws["share"], stats.beta(0.8, 3)),
        (2 - draws["below"], stats.halfnorm()),
        *((draws["parts"][..., i], stats.beta(a, 7 - a)) for i, a in enumerate([1, 2, 4])),
    ]:
        assert_moments(found, truth.mean(), truth.std())


def test_the_particles_follow_from_the_noise():
    y = AR.sample(200, seed=2).observations["y"]
    options = {"seed": 1, "draws": 50, "warmup": 60, "chains": 2, "fixed": {"noise": 0.7}}
    stuck = ssm.posterior(AR, y, particles=16, **options)
    assert stuck.loglik_sd > 2
    assert "with 16 particles" in stuck.warning
    found = ssm.posterior(AR, y, method="particle", **options)
    params = {"noise": 0.7, **found.mean}
    runs = AR.loglik(y, params=params, particles=found.n_particles, replicates=60, seed=1)
    assert 0.6 < runs.logliks.std() < 1.5
    assert found.loglik_sd == pytest.approx(runs.logliks.std(), rel=0.4)


@pytest.mark.parametrize("options", [{}, {"method": "particle"}])
def test_series_with_a_hierarchical_prior(options):
    frame = pd.DataFrame({"id": list("abcabcab"), "y": [3.1, -1, 0.4, 2.2, 0.3, 1.5, 4, -0.8]})
    found = ssm.posterior(LEVELS, frame, by="id", per_series="level", seed=1, draws=3000, **options)
    prior = 4 + np.diag([0.0, 1, 1, 1])
    design = np.eye(4)[[1 + "abc".index(key) for key in frame["id"]]]
    cov = np.linalg.inv(np.linalg.inv(prior) + design.T @ design / 2)
    mean = cov @ design.T @ frame["y"] / 2
    for i, draws in enumerate([found.draws["centre"], *found.draws["level"].transpose(2, 0, 1)]):
        assert_moments(draws, mean[i], cov[i, i] ** 0.5)
    assert list(found.summary().index) == ["centre", "level[a]", "level[b]", "level[c]"]
    states = (design @ mean + frame["y"].to_numpy()) / 2
    assert found.paths["x"].mean(axis=(0, 1)) == pytest.approx(states, abs=0.3)

    later = frame[frame["id"] != "a"][::-1]
    future = LEVELS.forecast(later, 1, by="id", params=found, draws=4000, seed=1, **options)
    assert future.series == ["b", "c"]
    assert future.mean["y"] == pytest.approx(mean[2:], abs=0.15)
    assert future.sd["y"] == pytest.approx((2 + np.diag(cov)[2:]) ** 0.5, abs=0.07)


def test_a_sample_takes_a_draw_for_each_path_and_the_fixed_values():
    found = ssm.posterior(LEVELS, [5.0], fixed={"centre": 9}, seed=1)
    assert list(found.draws) == ["level"]
    drawn = LEVELS.sample(2, draws=4000, params=found, seed=1).observations["y"]
    expected = np.array([[2 + 2 / 3, 2 / 3], [2 / 3, 2 + 2 / 3]])
    assert drawn.mean() == pytest.approx(9 - 4 / 3, abs=0.12)
    assert np.cov(drawn.T) == pytest.approx(expected, abs=0.25)
    with pytest.raises(latens.InputError, match="only forecast and sample"):
        LEVELS.filter([1.0], params=found)


def test_a_parameter_without_a_prior_is_named():
    model = ssm.Model(AR.text.replace(" ~ gamma(4, 4)", ""))
    with pytest.raises(latens.InputError, match='parameter "noise" has no prior'):
        ssm.posterior(model, Y)
    assert list(ssm.posterior(model, Y, fixed="noise", draws=10).draws) == ["pull"]


def test_values_that_the_model_refuses_are_reported():
    model = ssm.Model(AR.text.replace(" in (0, inf) ~ gamma(4, 4)", " ~ normal(0, 1)"))
    found = ssm.posterior(model, Y, seed=1, draws=300)
    assert found.draws["noise"].min() > 0
    assert "the model refused them" in found.warning


@pytest.mark.parametrize("warmup", [0, 1, 5, 40])
def test_threads_change_no_bit(warmup):
    found = []
    for n in (1, 2, 7):
        with threads(n):
            drawn = ssm.posterior(AR, Y, seed=5, draws=30, warmup=warmup, method="particle")
        found.append((drawn.draws["pull"].tobytes(), drawn.paths["x"].tobytes()))
    assert found[0] == found[1] == found[2]
    assert len(np.unique(drawn.draws["pull"])) > 8


def test_ctrl_c():
    assert_stops_on_ctrl_c(lambda: ssm.posterior(AR, Y, particles=10**5, draws=10**5))


def test_a_prior_that_rules_out_the_start_is_named():
    model = ssm.Model("""
        param level = 0 ~ normal(0, 1)
        param spread = 5 in (0, 10) ~ uniform(1, 2)
        initial { x ~ normal(level, 1) }
        observe { y ~ normal(x, spread) }""")
    with pytest.raises(latens.InputError, match='the prior of parameter "spread" rules out'):
        ssm.posterior(model, [1, 2], seed=1)


@pytest.mark.parametrize(("unit", "level"), [(1e-6, 0), (1, 1e6)])
def test_draws_do_not_depend_on_the_units(unit, level):
    def means(unit, level):
        model = ssm.Model(f"""
            param pull = 0.5 in (-1, 1) ~ uniform(-1, 1)
            param s = {unit} in (0, inf) ~ lognormal(log({unit}), 1)
            param m = {level} ~ normal({level}, 100 * {unit})
            initial {{ x ~ normal(m, s) }}
            step    {{ x ~ normal(m + pull * (x - m), s) }}
            observe {{ y ~ normal(x, {unit} / 2) }}
        """)
        y = level + unit * np.random.default_rng(1).normal(size=100)
        draws = ssm.posterior(model, {"y": y}, seed=1).draws
        return [draws["pull"].mean(), draws["s"].mean() / unit, (draws["m"].mean() - level) / unit]

    assert means(unit, level) == pytest.approx(means(1, 0), abs=0.03)
