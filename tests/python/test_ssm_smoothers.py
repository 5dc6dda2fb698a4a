"""The particle smoothers, against the Kalman smoother at every row."""

import numpy as np
import pytest
from scipy import stats

import latens
from latens import ssm
from support import on_threads, ssm_example

NILE = ssm_example("nile")
OU2 = ssm_example("ou2")
LAGGED = ssm.Model("""
    initial { x ~ normal(0, 1) }
    step    { let u ~ normal(0, 2); x = 0.6 * x - u / 3 - 0.5 * x[-2] }
    observe { y ~ normal(x + 0.8 * x[-1], 1) }""")
DRIFTING = ssm.Model("""
    time day by 0.5
    initial { x ~ normal(0, 1) }
    step    { x ~ normal(x - 0.2 * x * dt, sqrt(dt)) }
    observe { y ~ normal(x, 1) }""")


def simulate(model, n_rows, gap=1):
    if not model.time:
        return model.sample(n_rows, seed=5).observations
    times = np.cumsum(np.broadcast_to(gap, n_rows))
    return model.sample(times=times, seed=5).observations | {model.time: times}


def assert_near(ours, exact, n_particles):
    """The filter's own error comes on top of that of a sample of the effective size."""
    for name in exact.mean:
        error = np.sqrt(1 / ours.ess + 4 / n_particles)
        off = (ours.mean[name] - exact.mean[name]) / exact.sd[name] / error
        assert abs(off).max() < 6
        assert np.mean(off**2) < 2
        assert abs(np.mean(ours.sd[name] / exact.sd[name]) - 1) < 0.03


@pytest.mark.parametrize(
    ("model", "gap", "options", "smoother"),
    [
        (NILE, 1, {"replicates": 2}, "backward"),
        (OU2, 1, {}, "backward"),
        (LAGGED, 1, {}, "backward"),
        (DRIFTING, np.resize([0.5, 0, 0.2], 150), {}, "backward"),
        (DRIFTING, 1, {}, "fixed_lag"),
        (NILE, 1, {"lag": 16}, "fixed_lag"),
    ],
)
def test_every_row_agrees_with_kalman(model, gap, options, smoother):
    data = simulate(model, 150, gap)
    ours = model.smooth(data, particles=4000, seed=1, **options)
    assert (ours.smoother, ours.lag > 0, ours.exact) == (smoother, smoother == "fixed_lag", False)
    assert_near(ours, model.smooth(data, draws=0), 4000)


@pytest.mark.parametrize("model", [NILE, DRIFTING])
def test_the_first_of_1000_rows_does_not_collapse(model):
    data, options = simulate(model, 1000), {"particles": 1000, "seed": 1, "draws": 1}
    ours, exact = model.smooth(data, **options), model.smooth(data, draws=0)
    traced = model.smooth(data, smoother="ancestry", **options)
    assert traced.ancestors[0] < 10 < 20 < ours.ancestors[0]
    assert traced.loglik == ours.loglik
    assert_near(ours, exact, 1000)


def test_backward_paths_are_joint_draws():
    data = simulate(LAGGED, 30)
    ours = LAGGED.smooth(data, particles=20_000, draws=20_000, seed=1).paths["x"]
    exact = LAGGED.smooth(data, draws=20_000, seed=1).paths["x"]
    assert abs(np.corrcoef(ours.T) - np.corrcoef(exact.T)).max() < 0.08


def test_a_state_is_solved_for_its_draw_with_the_jacobian():
    """The same model twice: the scale of the draw depends on the state, in two spellings."""
    text = "initial {{ x ~ lognormal(0, 1) }} step {{ {} }} observe {{ y ~ normal(log(x), 2) }}"
    direct = ssm.Model(text.format("x ~ lognormal(log(x) / 2, 0.1 + x / (1 + x))"))
    solved = ssm.Model(
        text.format("let u ~ normal(0, 1); x = sqrt(x) * exp((0.1 + x / (1 + x)) * u)")
    )
    data = simulate(direct, 20)
    traced = direct.smooth(data, particles=200_000, seed=2, smoother="ancestry", quantiles=[0.5])
    ours = solved.smooth(data, particles=20_000, seed=1, smoother="backward", quantiles=[0.5])
    assert ours.quantile("x", 0.5) == pytest.approx(traced.quantile("x", 0.5), rel=0.06)


def test_functions_with_a_step_density_go_backward():
    functions = ssm.Model.from_functions(
        lambda rng, n, params: rng.normal(0, 1e7**0.5, n),
        lambda rng, t, past, params: rng.normal(past[:, -1], 1469.1**0.5),
        lambda t, past, row, params: stats.norm.logpdf(row["volume"], past[:, -1], 15099**0.5),
        step_logpdf=lambda t, past, state, params: -((state - past[:, -1]) ** 2) / 2 / 1469.1,
    )
    data = simulate(NILE, 60)
    ours, exact = functions.smooth(data, seed=1), NILE.smooth(data)
    assert ours.smoother == "backward"
    assert (abs(ours.mean["x"] - exact.mean["level"]) < 0.2 * exact.sd["level"]).all()


@pytest.mark.parametrize("options", [{"particles": 3000}, {"particles": 3000, "lag": 5}, {}])
def test_the_same_bits_on_any_threads(options):
    data = simulate(LAGGED, 40)
    results = on_threads(lambda: LAGGED.smooth(data, seed=1, **options))
    assert np.array_equal(results[0].paths["x"], results[1].paths["x"])
    assert np.array_equal(results[0].mean["x"], results[1].mean["x"])


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("x ~ normal(x, 1)", 'state "v" has no draw of its own'),
        ("let u ~ gamma(2, 1); x ~ normal(x, u); v ~ normal(v, 1)", "cannot be worked out"),
        ("let u ~ normal(0, 1); x = x + u * u; v ~ normal(v, 1)", '"x" cannot be solved'),
        ("x ~ normal(x, 1); v ~ normal(v, 0)", "sd is 0"),
    ],
)
def test_a_step_without_a_density_is_traced(step, reason):
    model = ssm.Model(
        f"initial {{ x = 0; v = 1 }} step {{ {step} }} observe {{ y ~ laplace(x + v, 1) }}"
    )
    assert model.smooth([1, 2, 3], seed=1).smoother == "ancestry"
    with pytest.raises((latens.InputError, latens.LimitError), match=reason):
        model.smooth([1, 2, 3], smoother="backward")


def test_the_summary_does_not_depend_on_the_paths():
    data = simulate(NILE, 20)
    none, many = (NILE.smooth(data, particles=30, draws=draws, seed=1) for draws in (0, 700))
    assert np.array_equal(none.mean["level"], many.mean["level"])


def test_options_that_contradict_each_other():
    with pytest.raises(latens.InputError, match="needs particles"):
        NILE.smooth([1], method="kalman", smoother="backward")
    with pytest.raises(latens.InputError, match="has none"):
        NILE.smooth([1], smoother="ancestry", lag=3)


def test_an_observation_with_a_draw_of_its_own_is_not_scored_again():
    states = "initial { x ~ normal(0, 1) }\nstep { x ~ normal(0.5 * x, 1) }\n"
    model = ssm.Model(states + "observe { let e ~ normal(0, 1.2); y ~ normal(x[-1] + e, 0.5) }")
    summed = ssm.Model(states + "observe { y ~ normal(x[-1], 1.3) }")
    data = {"y": [0.5, 2, -2, 3]}
    found, exact = model.smooth(data, particles=40_000, seed=1), summed.smooth(data)
    assert found.mean["x"] == pytest.approx(exact.mean["x"], abs=0.12)
    assert found.sd["x"] == pytest.approx(exact.sd["x"], abs=0.08)
    with pytest.raises(latens.LimitError, match="makes a draw of its own, and reads earlier"):
        model.smooth(data, smoother="backward")


@pytest.mark.parametrize(("drift", "is_slow"), [(0.01, True), (0.5, False)])
def test_a_short_lag_is_not_kept_for_a_state_that_outlasts_it(drift, is_slow):
    model = ssm.Model(f"""
        initial {{ c ~ normal(0, 1); x ~ normal(0, 1) }}
        step {{
          let u ~ normal(0, 1); let w ~ normal(0, 1)
          c = c + {drift} * (u + w); x ~ normal(0.5 * x, 1)
        }}
        observe {{ y ~ normal(c + x, 1) }}
    """)
    data = model.sample(400, seed=1).observations
    exact, found = model.smooth(data), model.smooth(data, particles=10_000, seed=1)
    assert (0 < found.lag < 60) != is_slow
    assert np.sqrt(np.mean(((found.mean["c"] - exact.mean["c"]) / exact.sd["c"]) ** 2)) < 0.35


@pytest.mark.parametrize("seed", [1, 3])
def test_a_state_that_never_forgets_is_noticed_in_a_long_series(seed):
    model = ssm.Model("""
        initial { c ~ normal(0, 1); x ~ normal(0, 1) }
        step { let u ~ normal(0, 1); let w ~ normal(0, 1); x = 0.5 * x + 0.7 * (u + w) }
        observe { y ~ normal(c + x, 1) }
    """)
    found = model.smooth(model.sample(1500, seed=1).observations, particles=5000, seed=seed)
    assert (found.lag > 80, found.warning is not None) == (True, True)
