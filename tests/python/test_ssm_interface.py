"""What latens.ssm takes and gives: tables, inputs, parameters, results and errors."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import latens
from latens import ssm
from support import ROOT, assert_stops_on_ctrl_c, on_threads

LEVEL = ssm.Model("""param noise = 1 in (0, inf)
    initial { x ~ normal(0, 1) }
    step { x ~ normal(x, 1) }
    observe { y ~ normal(x, noise); report twice = 2 * x }""")
Y = [0.3, 1.4, None, -0.6, 2.1]


def reader(declarations):
    """A model that shows its input at the start of each row's last step, and at the row."""
    return ssm.Model(f"""{declarations}
        initial {{ x = u }}
        step {{ x = u }}
        observe {{ y ~ normal(x, 1); report seen = u }}""")


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ssm")), ids=lambda path: path.stem)
def test_each_example_filters_its_own_sample_alike_on_any_threads(path):
    model = ssm.load(path)
    times = {"london": 1950 + np.arange(1, 5) / 52}.get(path.stem, np.arange(15.0, 19))
    inputs = {"time": [1949, 1951], "pop": [3e6] * 2, "birthrate": [5e4] * 2}
    options = {"inputs": inputs if model.inputs else None, "seed": 1}
    horizon = {"times": times} if model.time else {"steps": 4}
    data = model.sample(**horizon, **options).to_pandas()
    results = on_threads(
        lambda: model.filter(data, particles=5001, **options).to_pandas(), (1, 2, 7)
    )
    assert np.isfinite(results[0].increment).all()
    assert results[0].equals(results[1])
    assert results[0].equals(results[2])


@pytest.mark.parametrize("replicates", [1, 3])
def test_summaries_are_those_of_the_kept_particles(replicates):
    result = LEVEL.filter(Y, particles=700, replicates=replicates, seed=1, keep_particles=True)
    x, weights = result.particles["x"], result.weights
    mean = (weights * x).sum(axis=1)
    assert weights.sum(axis=1) == pytest.approx(1)
    assert result.mean["twice"] == pytest.approx(2 * mean)
    assert result.sd["x"] ** 2 == pytest.approx((weights * x**2).sum(axis=1) - mean**2)
    assert result.ess == pytest.approx(1 / (weights**2).sum(axis=1))
    assert result.increments.sum() == pytest.approx(result.loglik)
    quantile = np.quantile(x, 0.31, axis=1, weights=weights, method="inverted_cdf")
    assert list(result.quantile("x", 0.31)) == list(quantile)
    assert list((result.parents != np.arange(x.shape[1])).any(axis=1)) == list(result.resampled)


def test_replicates_give_the_jackknife_standard_error():
    estimate = LEVEL.loglik(Y, particles=20, replicates=6, seed=1)
    assert estimate == pytest.approx(special.logsumexp(estimate.logliks) - np.log(6))
    without = [special.logsumexp(np.delete(estimate.logliks, i)) for i in range(6)]
    assert estimate.standard_error == pytest.approx(np.sqrt(5 * np.var(without)))


def test_later_rows_never_change_the_filter():
    whole, start = (LEVEL.filter(rows, seed=1, method="particle") for rows in (Y, Y[:2]))
    assert list(whole.mean["x"][:2]) == list(start.mean["x"])


def test_a_run_without_a_seed_reports_one():
    first = LEVEL.filter(Y, method="particle")
    again = LEVEL.loglik(Y, seed=first.seed, method="particle")
    assert again == first.loglik != LEVEL.loglik(Y, method="particle")


def test_frames_keep_their_index_and_models_survive_storage(tmp_path):
    frame = pd.DataFrame({"note": list("abcde"), "Y": Y}, index=list("vwxyz"))
    result = LEVEL.smooth(frame, quantiles=[0.5], draws=3, seed=1)
    assert list(result.to_pandas().index) == list("vwxyz")
    assert list(result.to_pandas())[:3] == ["x_mean", "x_sd", "x_q0.5"]
    assert result.paths["x"].shape == (3, 5)
    LEVEL.save(tmp_path / "level.ssm")
    for copy in (ssm.load(tmp_path / "level.ssm"), pickle.loads(pickle.dumps(LEVEL))):
        assert copy.loglik(Y, seed=1) == LEVEL.loglik(Y) == pytest.approx(result.loglik, 1e-14)
    assert list(pickle.loads(pickle.dumps(result)).quantile("x", 0.1)) == list(
        result.quantile("x", 0.1)
    )


def test_vector_states_keep_their_shape_and_history():
    model = ssm.Model("""param start = [1, 2]
        initial { v = start }
        step { v = v[-1] + v[-2] }
        observe { [a, b] ~ normal(v, 1) }""")
    result = model.filter({"a": [1] * 4, "b": [1] * 4}, params={"start": [1, 10]}, seed=1)
    assert result.mean["v"].tolist() == [[1, 10], [2, 20], [3, 30], [5, 50]]
    assert model.sample(4, draws=6, seed=1).paths["v"].shape == (6, 4, 2)
    assert "v.(1)_mean" in result.to_pandas()


def test_observation_history_reaches_filters_and_forecasts():
    model = ssm.Model(
        "initial { x = 0; y[-1] = 5 }\nstep { x = y[-1] }\nobserve { y ~ normal(y[-1] + 1, 0.001) }"
    )
    data = [6.001, 7, 8.002]
    assert model.loglik(data, seed=1) == pytest.approx(
        stats.norm.logpdf(np.diff([5, *data]), 1, 0.001).sum()
    )
    ahead = model.forecast(data, 2, seed=1)
    assert ahead.mean["y"] == pytest.approx([9.002, 10.002], abs=1e-4)
    assert ahead.mean["x"] == pytest.approx([8.002, 9.002], abs=1e-4)
    assert model.sample(2, seed=1)["y"] == pytest.approx([6, 7], abs=0.01)


def test_inputs_hold_or_are_interpolated():
    data, inputs = {"s": [0, 1, 4], "y": [0, 0, 0]}, {"s": [0, 2, 4], "u": [10, 20, 60]}
    held = reader("time s by 1\ninput u").filter(data, inputs=inputs, seed=1)
    assert (list(held.mean["x"]), list(held.mean["seen"])) == ([10, 10, 20], [10, 10, 60])
    model = reader("time s by 1\ninput u interpolated")
    linear = model.filter(data, inputs=inputs, seed=1)
    assert (list(linear.mean["x"]), list(linear.mean["seen"])) == ([10, 10, 40], [10, 15, 60])
    with pytest.raises(latens.InputError, match='"u" is interpolated, and not known after time 4'):
        model.forecast(data, times=[5], inputs=inputs)
    with pytest.raises(latens.InputError, match='"u" is not known before time 0'):
        model.filter({"s": [-1], "y": [0]}, inputs=inputs)


def test_a_forecast_takes_the_inputs_that_follow_the_data():
    model, data = reader("input u"), {"y": [0, 0], "u": [1, 2]}
    assert list(model.forecast(data, 2, inputs={"u": [3, 4]}).mean["seen"]) == [3, 4]
    online = model.online()
    online.extend(data)
    assert list(online.forecast(2, inputs={"u": [3, 4]}).mean["seen"]) == [3, 4]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        pd.to_datetime,
        lambda days: np.array(days, "M8[D]"),
        lambda days: pd.to_datetime(days).date,
    ],
)
def test_dates_count_in_days(convert):
    model = ssm.Model(
        "time day by 1\ninitial { x = 0 }\nstep { x = x + 1 }\nobserve { y ~ normal(x, 1) }"
    )
    data = {"day": convert(["2024-02-22", "2024-02-29", "2024-03-07"]), "y": [0, 7, 14]}
    assert list(model.filter(data).mean["x"]) == [0, 7, 14]
    assert model.forecast(data, 1).times[0] == np.datetime64("2024-03-14")
    assert model.forecast(data, times=convert(["2024-03-09"])).mean["x"][0] == 16


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([0, 2], name="Day"),
        pd.to_datetime(["2024-02-28", "2024-03-01"]),
        pd.to_timedelta([0, 48], "h").rename("day"),
    ],
)
def test_an_index_may_hold_the_times(index):
    model = ssm.Model("time day\ninitial { x = 0 }\nstep { x = dt }\nobserve { y ~ normal(x, 1) }")
    result = model.filter(pd.DataFrame({"y": [0, 1]}, index)).to_pandas()
    assert list(result.x_mean) == [0, 2]
    assert result.index.equals(index)
    with pytest.raises(latens.InputError, match='no column "day"'):
        model.filter(pd.DataFrame({"y": [0, 1]}))


def test_the_online_filter_gives_covariances_and_survives_an_error():
    online = LEVEL.online(seed=1, method="particle", quantiles=[0.5])
    online.update(Y[0])
    with pytest.raises(latens.InputError, match="row 1"):
        online.update({"y": "high"})
    update = online.update(pd.Series({"y": Y[1]}))
    batch = LEVEL.filter(Y[:2], seed=1, method="particle")
    assert update.loglik == batch.loglik
    assert update.cov == pytest.approx(batch.sd["x"][1] ** 2 * np.array([[1, 2], [2, 4]]))
    assert update.quantile("x", 0.5) == batch.quantile("x", 0.5)[1]
    assert list(online.forecast(2).mean["y"]) == list(
        LEVEL.forecast(Y[:2], 2, seed=1, method="particle").mean["y"]
    )


def test_no_rows_have_likelihood_one():
    for verb in (LEVEL.filter, LEVEL.smooth):
        result = verb({"y": []})
        assert (result.loglik, len(result.to_pandas())) == (0, 0)


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        ({"z": [1]}, {}, latens.InputError, '"y"'),
        (Y, {"params": {"nois": 1}}, latens.InputError, 'did you mean "noise"'),
        (Y, {"params": {"noise": -1}}, latens.InputError, "noise.*-1"),
        (Y, {"params": {"noise": [1, 2]}}, latens.InputError, "takes 1 value"),
        (Y, {"particles": 0}, latens.InputError, "at least 1"),
        (Y, {"particles": -5}, latens.InputError, "particles"),
        (Y, {"particles": 10**12}, latens.LimitError, "limit"),
        (Y, {"resampling": "sistematic"}, latens.InputError, 'did you mean "systematic"'),
        (Y, {"ess_threshold": 500}, latens.InputError, "from 0 to 1"),
        (Y, {"quantiles": [5]}, latens.InputError, "from 0 to 1"),
        (Y, {"inputs": {"u": [1]}}, latens.InputError, "declares none"),
        (Y, {"particle": 5}, TypeError, "particles"),
    ],
)
def test_bad_arguments_are_named(data, options, error, words):
    with pytest.raises(error, match=words):
        LEVEL.filter(data, **options)


@pytest.mark.parametrize(
    ("times", "error", "words"),
    [
        ([0, 2, 1], latens.InputError, "row 2: time runs backwards, from 2 to 1"),
        ([0, None, 1], latens.InputError, "row 1: .*missing"),
        ([0, 1, 1e12], latens.LimitError, "row 2: .*steps"),
    ],
)
def test_bad_times_are_named(times, error, words):
    with pytest.raises(error, match=words):
        reader("time s by 1\ninput u").filter({"s": times, "y": [0] * 3, "u": [0] * 3})


def test_ctrl_c_stops_a_filter():
    assert_stops_on_ctrl_c(lambda: LEVEL.loglik(np.zeros(10**6), particles=100_000))


def test_dates_and_numbers_are_not_mixed():
    text = "time day {}\ninput u\ninitial {{ x = 0 }}\nstep {{ x = x + u * dt }}"
    data = pd.DataFrame({"day": pd.to_datetime(["2021-01-31", "2021-02-02"]), "u": 1})
    assert list(ssm.Model(text.format("from 2021-01-31")).filter(data).mean["x"]) == [0, 2]
    with pytest.raises(latens.InputError, match=r'the number 0; .* "from 2021-01-31"'):
        ssm.Model(text.format("from 0")).filter(data)
    model = ssm.Model(text.format(""))
    with pytest.raises(latens.InputError, match="data are dates, but those of the inputs are num"):
        model.filter(data[["day"]], inputs={"day": [0], "u": [1]})
    with pytest.raises(latens.InputError, match="20210131 to 20210202 are numbers but look like"):
        model.filter(data.assign(day=[20210131, 20210202]))
    assert list(model.filter(data[["day"]], inputs=data.set_index("day").u).mean["x"]) == [0, 2]


def test_one_column_does_not_serve_for_two_names():
    model = ssm.Model("initial { x = 0 }\nobserve { y ~ normal(x, 1); Y ~ normal(x, 2) }")
    with pytest.raises(latens.InputError, match='there is no column "Y"'):
        model.loglik({"y": [1]})


def test_a_function_that_returns_nothing_is_named():
    model = ssm.Model.from_functions(
        initial=lambda _, n, __: np.zeros(n), step=lambda *_: None, observe=lambda *_: 0
    )
    with pytest.raises(latens.InputError, match="from step is None"):
        model.loglik(Y)


def test_line_ends():
    text = "# a note\ninitial { x = 0 }\n"
    assert ssm.Model(text.replace("\n", "\r\n")).filter({"y": [1]}).mean["x"] == [0]
    assert ssm.Model(text.replace("\n", "\r")).filter({"y": [1]}).mean["x"] == [0]


@pytest.mark.parametrize("draw", ["normal(0, 1)", "bernoulli(0.5)"])
@pytest.mark.parametrize("value", ["log(x - 0.5)", "1 + (x - 0.5)^0.5", "sqrt(-t - 1)", "0 / 0"])
def test_a_state_that_becomes_nan_stops_the_run(draw, value):
    text = """initial {{ x ~ {draw}; s = 0 }}
              step    {{ x ~ {draw}; s = {value}{mend} }}
              observe {{ y ~ normal(x, 1) }}"""
    model, data = ssm.Model(text.format(draw=draw, value=value, mend="")), {"y": [0, 1]}
    for run in (model.filter, model.smooth, lambda data: model.sample(2, draws=100, seed=1)):
        with pytest.raises(latens.InputError, match=r'line 2.*state "s" becomes NaN'):
            run(data)
    mended = ssm.Model(text.format(draw=draw, value=value, mend="; s = 3"))
    assert mended.filter(data).mean["s"][1] == 3


def test_dividing_a_state_by_a_parameter_stays_linear():
    model = ssm.Model("""param k = 2
                         initial { x ~ normal(1, 1) }
                         step    { x = x / k }
                         observe { y ~ normal(x, 1) }""")
    assert model.loglik({"y": [0, 1]}).method == "kalman"


EXTREMES = """
    initial {{ n ~ bernoulli(0.5); x = log(n) }}
    step {{ n ~ bernoulli(0.5); x = log(n) }}
    observe {{
      y ~ bernoulli({chance})
      report up = -x
      report always = log(0 * n)
      report both = (n - 0.5) / 0
      report huge = (2 * n - 1) * 1.5e308
    }}"""


@pytest.mark.parametrize(
    "options",
    [
        {"method": "chain"},
        {"particles": 37},
        {"particles": 3000},
        {"particles": 700, "replicates": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("verb", ["filter", "smooth", "forecast"])
def test_infinite_values_have_the_right_summaries(verb, options):
    def run(chance):
        more = {"steps": 2} if verb == "forecast" else {}
        method = getattr(ssm.Model(EXTREMES.format(chance=chance)), verb)
        return method({"y": [1, 1]}, quantiles=[0.1, 0.9], seed=1, **options, **more)

    found, inf = run(0.5), np.inf
    expected = {  # mean, sd and the two quantiles
        "x": (-inf, inf, -inf, 0),
        "up": (inf, inf, 0, inf),
        "always": (-inf, 0, -inf, -inf),
        "both": (np.nan, np.nan, -inf, inf),
    }
    for name, values in expected.items():
        parts = found.mean[name], found.sd[name], *found.quantile(name, [0.1, 0.9])
        np.testing.assert_array_equal(np.transpose(parts), [values] * 2, name)
    np.testing.assert_allclose(found.mean["huge"] / 1.5e308, 2 * found.mean["n"] - 1, atol=1e-12)
    assert (found.sd["huge"] > 1e308).all()
    if verb != "forecast":
        ruled_out = run("0.5 * n")
        assert not ruled_out.mean["x"].any()
        assert not ruled_out.sd["x"].any()


def test_covariances_with_infinite_values():
    def cov(chance):
        model = ssm.Model(EXTREMES.format(chance=chance))
        found = model.online(particles=2000, seed=1).update({"y": 1}).cov
        return pd.DataFrame(found, model.scalars, model.scalars)

    found = cov(0.5)
    assert found.loc["n", "n"] == pytest.approx(0.25, abs=0.01)
    assert found.loc["x", "x"] == np.inf
    assert np.isnan(found.loc["x", "n"])
    assert not found["always"].to_numpy().any()
    assert not cov("0.5 * n").to_numpy().any()
