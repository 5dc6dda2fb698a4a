"""Maximum likelihood, against published results and closed forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import latens
from latens import ssm
from support import assert_stops_on_ctrl_c, read_data, ssm_example, threads

# Each row is normal(mean, sqrt(1 + extra)), on its own.
NORMAL = """param mean = (0.5) * 2  # the centre
param extra = 1 in (0, inf)
initial { x ~ normal(mean, 1) }
step    { x ~ normal(mean, 1) }
observe { y ~ normal(x, sqrt(extra)) }
"""
Y = np.random.default_rng(1).normal(-3, 2, 60)


def example(name, data):
    return ssm_example(name), read_data(f"ssm/{data}")


@pytest.mark.parametrize("factors", [(2, 2), (2, 0.5), (0.5, 2), (1e-4, 1e4)])
def test_nile_reaches_the_published_variances(factors):
    published = {"noise_var": 15099, "drift_var": 1469.1}
    start = {name: value * f for (name, value), f in zip(published.items(), factors, strict=True)}
    fit = ssm.fit(*example("nile", "nile"), params=start)
    assert fit.params == pytest.approx(published, rel=0.01)
    assert (fit.method, fit.exact, fit.converged, fit.warning) == ("kalman", True, True, None)


def test_consett_reaches_the_published_likelihood():
    model, data = example("consett", "consett_measles")
    fit = ssm.fit(model, data, params={"contact": 7.26, "reported": 0.111, "susceptible": 0.306})
    assert fit.loglik > -104.3 - 0.5
    assert (fit.method, fit.exact, fit.converged) == ("particle", False, True)
    assert fit.model.loglik(data, particles=50_000, seed=1) == pytest.approx(fit.loglik, abs=0.3)


def test_estimates_and_standard_errors_match_the_closed_form():
    fit = ssm.fit(ssm.Model(NORMAL), Y)
    n, variance = len(Y), Y.var()
    assert fit.params == pytest.approx({"mean": Y.mean(), "extra": variance - 1}, rel=1e-5)
    errors = {"mean": (variance / n) ** 0.5, "extra": variance * (2 / n) ** 0.5}
    assert fit.standard_errors == pytest.approx(errors, rel=1e-3)
    assert fit.loglik == pytest.approx(stats.norm.logpdf(Y, Y.mean(), Y.std()).sum())
    assert fit.aic == pytest.approx(4 - 2 * fit.loglik)
    assert fit.to_pandas().loc["extra"].tolist() == [
        fit.params["extra"],
        fit.standard_errors["extra"],
    ]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_parameter_without_a_range_may_have_any_size(unit):
    model = ssm.Model(NORMAL.replace("normal(mean,", f"normal(mean / {unit},"))
    fit = ssm.fit(model, Y, params={"mean": 0})
    assert fit.params["mean"] == pytest.approx(Y.mean() * unit, rel=1e-5)


def test_the_fitted_model_is_the_text_with_new_values():
    fit = ssm.fit(ssm.Model("\ufeff" + NORMAL), Y, fixed="extra")
    assert fit.model.text == NORMAL.replace("(0.5) * 2", repr(fit.params["mean"]))
    assert fit.model.loglik(Y) == fit.loglik
    assert np.isnan(fit.standard_errors["extra"])
    assert pickle.loads(pickle.dumps(fit)).model.params == fit.params


def test_iterated_filtering_agrees_with_the_exact_fit():
    model = ssm.Model(NORMAL)
    exact, fit = ssm.fit(model, Y), ssm.fit(model, Y, particles=1000, starts=2)
    assert fit.model.loglik(Y) > exact.loglik - 0.25
    assert abs(fit.loglik - fit.model.loglik(Y)) < 4 * fit.loglik_se < 0.4


def test_a_parameter_of_the_initial_state_alone():
    model = ssm.Model("""param start = 20 in (0, inf)
        initial { x = start }
        step    { x = 0.9 * x }
        observe { y ~ poisson(x) }""")
    decay = 0.9 ** np.arange(30)
    y = np.random.default_rng(2).poisson(100 * decay)
    fit = ssm.fit(model, y, particles=500, starts=2)
    assert fit.params["start"] == pytest.approx(y.sum() / decay.sum(), rel=0.01)


@pytest.mark.parametrize("options", [{}, {"particles": 200}])
def test_a_variance_near_zero_stays_in_its_range(options):
    fit = ssm.fit(ssm.Model(NORMAL), Y / 4, **options)
    assert 0 < fit.params["extra"] < 0.1
    if fit.exact:
        assert np.isnan(fit.standard_errors["extra"])
        assert fit.standard_errors["mean"] == pytest.approx(60**-0.5, rel=1e-3)
        assert '"extra" has no standard error' in fit.warning


def test_parameters_that_the_data_cannot_tell_apart_have_no_standard_errors():
    text = "param more = 1\nparam idle = 7\n" + NORMAL.replace("(mean,", "(mean + more,")
    fit = ssm.fit(ssm.Model(text), Y)
    assert fit.params["mean"] + fit.params["more"] == pytest.approx(Y.mean())
    assert [name for name, error in fit.standard_errors.items() if error > 0] == ["extra"]
    assert (fit.params["idle"], fit.n_free) == (7, 3)


def test_shares_keep_adding_up_to_one():
    model = ssm.Model("""param p = [0.2, 0.3, 0.5] ~ dirichlet([1, 1, 1])
        initial { x = 0 }
        step    { x = 0 }
        observe { y ~ categorical(p) }""")
    y = np.random.default_rng(3).permutation([0] * 60 + [1] * 10 + [2] * 30)
    fit = ssm.fit(model, y, particles=500, starts=2)
    assert fit.params["p"] == pytest.approx([0.6, 0.1, 0.3], abs=0.025)
    assert fit.params["p"].sum() == pytest.approx(1, abs=1e-14)
    assert fit.model.params["p"].tolist() == fit.params["p"].tolist()


def test_a_profile_and_its_interval_match_the_closed_form():
    def closed(mean):
        return stats.norm.logpdf(Y, mean, np.mean((Y - mean) ** 2) ** 0.5).sum()

    values = np.linspace(-4, -2, 9)
    profile = ssm.profile(ssm.Model(NORMAL), Y, "mean", values)
    assert profile.logliks == pytest.approx([*map(closed, values)], abs=1e-6)
    goal = closed(Y.mean()) - stats.chi2.ppf(0.95, 1) / 2
    ends = [optimize.brentq(lambda m: closed(m) - goal, Y.mean(), far) for far in (-9, 9)]
    assert profile.interval == pytest.approx(ends, abs=2e-3)
    assert profile.to_pandas()["mean"].tolist() == values.tolist()
    assert np.isnan(ssm.profile(ssm.Model(NORMAL), Y, "mean", values[:5]).interval[1])


def test_series_with_shared_and_own_parameters():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"site": rng.choice(["north", "south", "east"], 150)})
    frame["y"] = rng.normal(frame["site"].map({"north": 2, "south": -1, "east": 4}), 2)
    groups = frame.groupby("site")["y"]
    variance = ((frame["y"] - groups.transform("mean")) ** 2).mean()
    model = ssm.Model(NORMAL)
    fit = ssm.fit(model, frame, by="site", per_series="mean")
    assert fit.params["mean"] == pytest.approx(groups.mean().to_dict(), rel=1e-5)
    assert fit.params["extra"] == pytest.approx(variance - 1, rel=1e-5)
    errors = np.sqrt(variance / groups.size()).to_dict()
    assert fit.standard_errors["mean"] == pytest.approx(errors, rel=1e-3)
    assert fit.standard_errors["extra"] == pytest.approx(variance * (2 / 150) ** 0.5, rel=1e-3)
    assert model.loglik(frame[::-1], by="site", params=fit.params) == pytest.approx(fit.loglik)
    assert fit.models["east"].params["mean"] == fit.params["mean"]["east"]
    rough = ssm.fit(model, frame, by="site", per_series="mean", particles=500, starts=2)
    assert model.loglik(frame, by="site", params=rough.params) > fit.loglik - 0.5


def test_standard_errors_allow_for_what_series_share():
    model = ssm.Model("param slope = 0\ninput u\n" + NORMAL.replace("(x,", "(x + slope * u,"))
    rng = np.random.default_rng(5)
    site, u = np.repeat([0, 1, 2], 20), rng.normal(3, 1, 60)
    design = np.column_stack([u, np.eye(3)[site]])
    data = {"site": site, "u": u, "y": design @ [1, 0, 2, 4] + rng.normal(0, 2, 60)}
    fit = ssm.fit(model, data, by="site", per_series=["mean"], fixed={"extra": 3})
    errors = [fit.standard_errors["slope"], *fit.standard_errors["mean"].values()]
    assert errors == pytest.approx(np.diag(4 * np.linalg.inv(design.T @ design)) ** 0.5, rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"particles": 1100, "max_iter": 3, "starts": 1}])
def test_threads_change_no_bit(options):
    found = []
    for n in (1, 2, 7):
        with threads(n):
            fit = ssm.fit(ssm.Model(NORMAL), Y, lengths=[20, 40], per_series="mean", **options)
        found.append((fit.params, fit.loglik))
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": ["maen"]}, 'did you mean "mean"'),
        ({"fixed": ["mean", "extra"]}, "nothing to fit"),
        ({"params": {"extra": -1}}, r"must be in \(0, inf\)"),
        ({"starts": 0}, "starts is 0"),
        ({"lengths": [30, 30], "params": {"mean": [1, 2, 3]}}, "each of the 2 series"),
        ({"lengths": [30, 30], "params": {"mean": {0: 1}}}, "nothing for the series 1"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(latens.InputError, match=message):
        ssm.fit(ssm.Model(NORMAL), Y, **options)


def test_impossible_data_is_named():
    model = ssm.Model("""param p = 0.5 in (0, 1)
        initial { x ~ binomial(3, p) }
        step    { x ~ binomial(3, p) }
        observe { y ~ binomial(x, 0.5) }""")
    with pytest.raises(latens.ImpossibleError, match='row 2: .*"y" is 5'):
        ssm.fit(model, {"y": [1, 0, 5]}, particles=50)


def test_ctrl_c():
    assert_stops_on_ctrl_c(lambda: ssm.fit(ssm.Model(NORMAL), Y, particles=999, max_iter=10**7))


def test_a_model_of_few_states_is_fitted_exactly():
    model = ssm.Model("""param share = 0.5 in (0, 1)
        initial { on ~ bernoulli(share) }
        step    { on ~ bernoulli(share) }
        observe { y ~ bernoulli(0.8 * on) }""")
    fit = ssm.fit(model, [1, 0, 0, 0, 0] * 20)
    assert (fit.method, fit.exact) == ("chain", True)
    assert fit.params["share"] == pytest.approx(0.2 / 0.8, rel=1e-5)
    assert fit.standard_errors["share"] == pytest.approx(0.04 / 0.8, rel=1e-3)


@pytest.mark.parametrize("start", [(1e-6, 1e-6), (1e-3, 1e7), (1e4, 1e-12)])
def test_a_variance_that_starts_near_zero_is_not_left_there(start):
    model, data = example("nile", "nile")
    fit = ssm.fit(model, data, params={"noise_var": start[0], "drift_var": start[1]}, starts=1)
    assert fit.params == pytest.approx({"noise_var": 15099, "drift_var": 1469.1}, rel=0.01)
    assert fit.converged and not fit.warning


def test_a_start_where_the_likelihood_is_lowest_is_left():
    model = ssm.Model("param a = 0\ninitial { x = a * a }\nobserve { y ~ normal(x, 1) }")
    assert abs(ssm.fit(model, {"y": [3, 5]}, starts=1).params["a"]) == pytest.approx(2)


def test_per_series_needs_series():
    model = ssm.Model(NORMAL)
    with pytest.raises(latens.InputError, match="per_series needs data that is divided"):
        ssm.fit(model, Y, per_series="mean")
    single = ssm.fit(model, {"y": Y, "site": ["a"] * len(Y)}, by="site", per_series="mean")
    assert single.loglik == pytest.approx(ssm.fit(model, Y).loglik)


@pytest.mark.parametrize(("unit", "level", "guess"), [(100, 1000, 0), (1, 1e5, 1e5), (1e-3, 0, 0)])
def test_iterated_filtering_reaches_the_exact_maximum_in_any_units(unit, level, guess):
    model = ssm.Model("""
        param s = 0.5 in (0, inf); param r = 0.7 in (0, inf)
        param pull = 0.8 in (-1, 1); param m = 0
        initial { x ~ normal(m, s) }
        step    { x ~ normal(m + pull * (x - m), s) }
        observe { y ~ normal(x, r) }
    """)
    data = {"y": level + unit * model.sample(60, seed=3).observations["y"]}
    start = {"s": 1, "r": 1, "pull": 0.5, "m": guess}
    fit = ssm.fit(model, data, params=start, particles=1000)
    assert fit.converged
    assert model.loglik(data, params=fit.params) > ssm.fit(model, data, params=start).loglik - 0.4


@pytest.mark.parametrize("unit", [1e-30, 1e12, 1e20, 1e60])
def test_a_direct_fit_finds_data_far_from_the_scale_of_its_start(unit):
    model = ssm.Model("""
        param r = 1 in (0, inf); param m = 0
        initial { x ~ normal(m, r) }
        step    { x ~ normal(m, r) }
        observe { y ~ normal(x, r) }
    """)
    y = np.random.default_rng(1).normal(0.5, 1, 50)
    fit = ssm.fit(model, {"y": unit * y})
    assert fit.converged
    found = [fit.params["m"] / unit, fit.params["r"] / unit]
    assert found == pytest.approx([y.mean(), y.std() / np.sqrt(2)], rel=1e-3)
