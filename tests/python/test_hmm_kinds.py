"""Covariates, history, lags, dwell times and sparse transitions, as Python sees them."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import latens
from hmm_kinds import MODELS, SHAPES, SLOPES, STICKY, inputs_for, normal, ring, simulate
from latens import hmm

every_kind = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@every_kind
def test_nothing_is_lost_in_storage(model, tmp_path):
    frame = simulate(model, 60)
    model.save(tmp_path / "model.json")
    for other in (
        hmm.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        model.replace(),
    ):
        assert (other.loglik(frame), other.to_json()) == (model.loglik(frame), model.to_json())
        assert type(other.transition) is type(model.transition)
        assert other.stationary_start == model.stationary_start
        assert simulate(other, 60).equals(frame)


@every_kind
def test_the_online_filter_agrees_with_the_other_verbs(model):
    frame, future = simulate(model, 40), inputs_for(model, 3, seed=5)
    online = model.online(lag=4)
    for row in frame[:10].to_dict("records"):
        online.update(row)
    rest = online.extend(frame[10:])
    assert_allclose(rest.probs, model.filter(frame).probs[10:], atol=1e-12)
    assert online.loglik == pytest.approx(model.loglik(frame), abs=1e-9)
    assert_allclose(online.smooth().probs, model.smooth(frame).probs[-5:], atol=1e-12)
    forecast = model.forecast(frame, 3, inputs=future)
    assert_allclose(online.forecast(3, inputs=future).to_pandas(), forecast.to_pandas(), atol=1e-9)
    has_lags = any("ar" in emission for emission in json.loads(model.to_json())["emissions"])
    assert forecast.exact != has_lags and model.forecast(frame, inputs=inputs_for(model, 1)).exact


@every_kind
def test_every_lagged_row_is_smoothed_from_the_rows_so_far(model):
    frame = simulate(model, 90)
    expected = [model.smooth(frame[:end]).probs[-8] for end in range(8, 91)]
    assert_allclose(model.online(lag=7).extend(frame).lagged[7:], expected, atol=1e-12)


@every_kind
def test_a_deep_lag_gives_the_rows_that_smoothing_does(model):
    lag, frame = 300, simulate(model, 1000)
    lagged = model.online(lag=lag).extend(frame).lagged
    for end in (301, 302, 365, 600, 601, 602, 901, 1000):
        expected = model.smooth(frame[:end]).probs[-1 - lag]
        assert_allclose(lagged[end - 1], expected, atol=1e-11)


def test_a_deep_lag_reaches_all_the_way_in_a_chain_that_is_slow_to_forget():
    model = hmm.Model([0.5, 0.5], [[0.999, 0.001], [0.002, 0.998]], hmm.Normal([0, 0.1], [1, 1]))
    y = model.sample(300, seed=1).observations
    expected = [model.smooth(y[:end]).probs[-71] for end in range(71, 301)]
    assert_allclose(model.online(lag=70).extend(y).lagged[70:], expected, atol=1e-12)


def test_lagged_rows_follow_a_state_that_comes_back_from_underflow():
    steps = 0.9 * np.eye(5) + 0.1 * np.roll(np.eye(5), 1, axis=1)
    model = hmm.Model(np.full(5, 0.2), steps, hmm.Normal(2.0 * np.arange(5), np.ones(5)))
    y = model.sample(200, seed=1).observations
    y[[50, 51, 120, 122]] = -500, 900, 700, -2000
    expected = [model.smooth(y[:end]).probs[-7] for end in range(7, 201)]
    assert_allclose(model.online(lag=6).extend(y).lagged[6:], expected, atol=1e-9)


@every_kind
def test_paths_and_counts_are_in_the_users_states(model):
    frame = simulate(model, 300)
    smoothed = model.smooth(frame, transition_counts=True)
    counts = np.asarray(smoothed.transition_counts)
    assert counts.shape == model.transition.shape
    arrivals = counts.reshape(-1, len(model.states)).sum(axis=0)
    assert_allclose(arrivals, smoothed.probs[1:].sum(axis=0), atol=1e-9)
    truth = frame["state"].cat.codes
    assert (model.decode(frame).states == truth).mean() > 0.85
    assert (model.sample_paths(frame, 2, seed=1) == truth.to_numpy()).mean() > 0.8


@every_kind
def test_a_fit_from_the_model_keeps_its_shape(model):
    frame = simulate(model, 600)
    fit = pickle.loads(pickle.dumps(hmm.fit(frame, start=model, standard_errors=True)))
    assert fit.loglik == pytest.approx(fit.model.loglik(frame), abs=1e-8)
    assert fit.loglik > model.loglik(frame)
    assert json.loads(fit.model.to_json()).keys() == json.loads(model.to_json()).keys()
    table = fit.estimates().dropna()
    assert table.index.is_unique and table["on_boundary"].dtype == bool
    assert (table["lower"] <= table["estimate"]).all() and (
        table["estimate"] <= table["upper"]
    ).all()
    assert fit.standard_errors.transition.shape == model.transition.shape


@pytest.mark.parametrize("kind", SHAPES)
def test_each_option_of_fit_recovers_its_model(kind):
    model = MODELS[kind]
    fit = hmm.fit(simulate(model, 1500), column="y", **({"emission": "normal"} | SHAPES[kind]))
    assert fit.converged and fit.model.states == model.states
    table = fit.estimates().assign(truth=model.to_pandas().unstack()).drop("initial")
    if model.transition_covariates:
        table = table.drop(["to_0", "to_1"])  # they belong to other centres
    assert (abs(table["estimate"] - table["truth"]) <= 4 * table["standard_error"] + 1e-12).all()


def test_standard_errors_and_intervals_of_one_state_have_closed_forms():
    y = np.random.default_rng(1).normal(3, 2, 400)
    fit = hmm.fit(y, 1, "normal", level=0.8)
    error = y.std() / 20
    assert_allclose(fit.standard_errors.emission.mean, error, rtol=1e-4)
    assert_allclose(fit.standard_errors.emission.sd, error / 2**0.5, rtol=1e-4)
    assert_allclose(fit.upper.emission.mean, y.mean() + stats.norm.ppf(0.9) * error, rtol=1e-5)
    assert hmm.fit(y, 1, "normal", standard_errors=False).standard_errors is None


def test_a_free_start_lies_on_a_boundary():
    fit = hmm.fit(simulate(MODELS["stationary"], 500)["y"], 2, "normal")
    assert fit.on_boundary.initial.all() and np.isnan(fit.standard_errors.initial).all()
    assert not fit.on_boundary.transition.any() and not fit.on_boundary.emission.mean.any()


def test_fixed_numbers_stay_and_direct_finds_the_same_fit():
    model = MODELS["stationary"].replace(initial=[0.5, 0.5])
    y = simulate(model, 500)["y"]
    fit = hmm.fit(y, start=model, fixed=["initial", "transition[0]", "y.mean[1]"], tied="sd")
    assert fit.model.transition[0].tolist() == STICKY[0] and fit.model.emission.mean[1] == 4
    assert fit.n_parameters == 3 and fit.standard_errors.emission.mean[1] == 0
    em, direct = (hmm.fit(y, start=model, direct=way) for way in (False, True))
    assert (em.method, direct.method) == ("em", "direct")
    assert direct.loglik == pytest.approx(em.loglik, abs=1e-5)


def test_known_states_by_name_or_by_value_in_interleaved_sequences():
    model = MODELS["stationary"]
    frame = model.sample(lengths=[100, 100], seed=2).to_pandas()
    frame = frame.iloc[np.arange(200).reshape(2, 100).T.ravel()]
    options = {"emission": "normal", "by": "sequence"}
    means = frame.groupby("state")["y"].mean()
    for fit in (
        hmm.fit(frame, known="state", **options),
        hmm.fit(frame, known=frame["state"], **options),
        hmm.fit(frame, known=list(frame["state"]), column="y", **options),
        hmm.fit(frame, known="STATE", start=model, by="sequence"),
    ):
        assert_allclose(fit.model.emission.mean, means[list(fit.model.states)], atol=1e-5)
    above = hmm.fit(frame["y"], emission="normal", known=frame["y"] > 2).model.emission.mean
    assert_allclose(above, frame["y"].groupby(frame["y"] > 2).mean())
    few = frame["state"].where(np.arange(200) < 20)
    fit = hmm.fit(frame, ["high", "low"], known=few, column="y", **options)
    assert_allclose(fit.model.emission.mean, [4, 0], atol=0.4)


def test_options_by_column():
    frame = simulate(MODELS["all at once"], 400)
    families = {("y", "w"): "normal", "side": "categorical"}
    each = {"lags": {("y", "w"): 2}, "emission_covariates": {("y", "w"): "x"}}
    fit = hmm.fit(frame, 2, families, centred=True, restarts=2, **each)
    emission = fit.model.emission["y", "w"]
    assert (emission.ar.shape, emission.covariates, emission.centred) == ((2, 2, 2), ("x",), True)
    assert {"ar_w_2", "coefficients_y_x", "probs_side_H"} <= set(fit.to_pandas())


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix, sparse.dia_array])
def test_scipy_matrices_are_sparse_transitions(form):
    dense = MODELS["mostly zeros"]
    model = dense.replace(transition=form(dense.transition))
    frame = simulate(dense, 100)
    assert_array_equal(model.transition.tocsr().toarray(), dense.transition)
    assert_allclose(model.smooth(frame).probs, dense.smooth(frame).probs, atol=1e-12)


def test_ten_thousand_sparse_states_stay_small():
    model = hmm.Model(np.full(10_000, 1e-4), ring(10_000), normal(10_000))
    assert len(pickle.dumps(model)) < 1e6 and len(model.to_json()) < 1e6
    frame = simulate(model, 20)
    assert hmm.Model.from_json(model.to_json()).loglik(frame) == model.loglik(frame)


def test_a_files_sparse_entries_come_in_any_order():
    saved = json.loads(MODELS["sparse"].to_json())
    saved["transition"] = {key: values[::-1] for key, values in saved["transition"].items()}
    assert hmm.Model.from_json(json.dumps(saved)).to_json() == MODELS["sparse"].to_json()


def test_inputs_are_matched_to_their_sequences():
    model = MODELS["regression"].replace(emission=normal(coefficients=[100, 100], covariates="x"))
    inputs = pd.DataFrame({"id": list("abab"), "X": [1, 2, 3, 4]}, index=list("pqrs"))
    frame = model.sample(inputs=inputs, by="id", seed=1).to_pandas()
    assert (list(frame.index), list(frame["sequence"])) == (list("pqrs"), list("abab"))
    assert_allclose(frame["y"], 100 * frame["x"], atol=10)
    future = pd.DataFrame({"sequence": list("bcaba"), "x": [5, 0, 6, 7, 8]})
    forecast = model.forecast(frame, inputs=future, by="sequence")
    assert_allclose(forecast.mean, [[600, 800], [500, 700]], atol=4)
    assert_array_equal(
        model.forecast(frame, inputs=[6, 8, 5, 7], by="sequence").mean, forecast.mean
    )
    with pytest.raises(latens.InputError, match="1 rows for sequence 'a'"):
        model.forecast(frame, inputs=future[:4], by="sequence")
    with pytest.raises(latens.InputError, match='row 3: column "x" is missing'):
        model.forecast(frame, inputs=future.replace(7, np.nan), by="sequence")


FRAME = simulate(MODELS["regression"], 50)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"initial": "steady"}, '"stationary"'),
        ({"initial": [0.5, 0.5]}, 'fixed=["initial"]'),
        ({"tied": ["sigma"]}, 'no parameter "sigma"'),
        ({"fixed": ["sd"]}, "start"),
        ({"lags": -1}, "lags is -1"),
        ({"lags": {"y": 1}}, "lags is a dict"),
        ({"centred": True}, "lags"),
        ({"emission": "poisson", "lags": 1}, "cannot have lags"),
        ({"trials": 5}, "no trials"),
        ({"components": 2}, "no components"),
        ({"transition_covariates": ["xx"]}, 'no column "xx"'),
        ({"emission_covariates": ["y"]}, '"y"'),
        ({"dwell": "gamma"}, "dwell times cannot be"),
        ({"dwell": "poisson", "order": 2}, "cannot go with"),
        ({"order": 0}, "order is 0"),
        ({"longest_dwell": 9}, "longest_dwell"),
        ({"known": "mood"}, 'no column "mood"'),
        ({"known": [0, 1]}, "known has 2 rows"),
        ({"known": FRAME["state"][::-1]}, "another index"),
        ({"direct": "never"}, "True, False or None"),
        ({"direct": False, "initial": "stationary"}, "EM alone"),
        ({"level": 95}, "level is 95"),
        ({"emission": None, "column": None, "start": MODELS["lags"], "lags": 2}, "lags goes with"),
    ],
)
def test_bad_options_of_fit(options, cause):
    with pytest.raises(latens.InputError) as caught:
        hmm.fit(FRAME, 2, **({"emission": "normal", "column": "y"} | options))
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"initial": "uniform"}, '"stationary"'),
        ({"transition": np.eye(2)}, "stationary"),
        ({"transition": np.ones((2, 3, 2))}, "shape"),
        ({"transition": sparse.eye_array(2, 3)}, "square"),
        ({"transition": ring(3), "initial": [0.5, 0.5]}, "initial has 2"),
        ({"transition": hmm.Sparse([0, 1, 1], [0, 1, 1], [1, 0.5, 0.5])}, "repeated"),
        ({"transition": hmm.Sparse([0, 1], [0, 2], [1, 1])}, "there are 2 states"),
        ({"transition_covariates": "x"}, "go together"),
        ({"transition_covariates": "x", "transition_coefficients": SLOPES}, "(1, 2, 2)"),
        ({"dwell": hmm.Poisson([1, 2])}, "must be 0"),
        ({"dwell": "poisson"}, "hmm.Normal"),
        ({"emission": normal(coefficients=[1, 2])}, "name its covariates"),
        ({"emission": hmm.Normal([0, 1], [1, 1], coefficients=[1, 2], covariates="x")}, "name"),
    ],
)
def test_bad_arguments_of_a_model(changes, cause):
    with pytest.raises(latens.InputError) as caught:
        MODELS["stationary"].replace(**changes)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("stationary", {"initial": "uniform"}, '"stationary"'),
        ("sparse and stationary", {"states": None}, '"states"'),
        ("second order", {"transition": np.ones((2, 1, 2)).tolist()}, '"transition" must be'),
        ("sparse", {"transition": {"from": [0, 0], "to": [1, 1], "probs": [1, 1]}}, "twice"),
        ("sparse", {"transition": {"from": [], "to": [], "probs": []}}, "row 0"),
        ("moving transitions", {"transition_covariates": ["x"]}, "has length 2"),
        ("moving transitions", {"transition_coefficients": STICKY}, "an array like"),
        ("dwell times", {"longest_dwell": 2.5}, "whole number"),
        ("dwell times", {"dwell": "poisson"}, "dwell: an object"),
        ("dwell times", {"dwell": None}, "longest_dwell"),
    ],
)
def test_bad_files(kind, changes, cause):
    with pytest.raises(latens.InputError) as caught:
        hmm.Model.from_json(json.dumps(json.loads(MODELS[kind].to_json()) | changes))
    assert cause in str(caught.value)


def test_inputs_are_needed_exactly_where_the_model_reads_them():
    model = MODELS["regression"]
    for call, cause in [
        (lambda: model.sample(5), "needs inputs"),
        (lambda: model.forecast(FRAME), "needs inputs"),
        (lambda: model.forecast(FRAME, 2, inputs=FRAME), "50 rows, but 2"),
        (lambda: model.loglik(FRAME.drop(columns="z")), 'no column "z"'),
        (lambda: MODELS["lags"].sample(inputs=FRAME), "takes no inputs"),
    ]:
        with pytest.raises(latens.InputError, match=cause):
            call()


def test_long_visits_keep_their_length_by_default():
    emission = hmm.Normal([0, 2], [1, 1])
    model = hmm.Model([0.5, 0.5], [[0, 1], [1, 0]], emission, dwell=hmm.Poisson([3, 7]))
    assert model.longest_dwell == 50
    model = model.replace(dwell=hmm.Poisson([80, 150]))
    assert_allclose(model.dwell_times, [81, 151], rtol=1e-3)
    y = model.sample(1500, seed=1).observations
    fit = hmm.fit(y, 2, "normal", dwell="poisson", restarts=2)
    assert_allclose(fit.model.dwell.rate, [80, 150], rtol=0.1)
    assert fit.loglik > model.loglik(y)
    assert "outlast" not in str(fit)
    assert "outlast" in str(hmm.fit(y, 2, "normal", dwell="poisson", longest_dwell=9, restarts=1))
    with pytest.raises(latens.LimitError, match="reach past 5000 rows"):
        model.replace(dwell=hmm.Poisson([3, 1e5]))


def test_the_long_run_of_a_large_sparse_chain():
    """Around a ring, each state's share is in proportion to the length of a visit."""
    n = 3000
    leave, states = np.random.default_rng(1).uniform(0.1, 0.9, n), np.arange(n)
    places = np.r_[states, states], np.r_[states, (states + 1) % n]
    steps = sparse.coo_array((np.r_[1 - leave, leave], places))
    model = hmm.Model(np.eye(1, n)[0], steps, hmm.Poisson(np.ones(n)))
    assert_allclose(model.stationary, 1 / leave / (1 / leave).sum())
    dense = np.random.default_rng(1).dirichlet(np.ones(150), 150)
    shares = hmm.Model("stationary", dense, hmm.Poisson(np.ones(150))).initial
    assert_allclose(shares @ dense, shares)


def test_a_fit_leaves_out_ids_unless_they_are_asked_for():
    frame = pd.DataFrame({"year": range(1900, 1906), "count": [1, 2, 1, 9, 8, 9]})
    fit = hmm.fit(frame, 2, "poisson")
    assert fit.model.columns == ("count",)
    assert 'column "year" was left out' in str(fit)
    assert hmm.fit(frame, 1, "poisson", column=["year", "count"]).model.columns == ("year", "count")
    assert hmm.fit(frame["year"], 1, "poisson").model.columns == ("year",)


def test_a_tie_never_moves_a_fixed_number():
    start = hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], hmm.Normal([0, 4], [1, 2]))
    with pytest.raises(latens.InputError, match="both tied and fixed"):
        hmm.fit([0, 1, 4, 5], start=start, tied=["sd"], fixed=["sd[0]"])


def test_a_visit_can_end_when_the_chance_of_that_is_too_small_for_a_double():
    model = hmm.Model(
        [1, 0], [[0, 1], [1, 0]], hmm.Normal([0, 100], [1, 1]), dwell=hmm.Poisson([800, 3])
    )
    y = [0, 100, 100]
    expected = -800 + np.log1p(-np.exp(-3)) + 3 * stats.norm.logpdf(0)
    assert_allclose([model.loglik(y), model.decode(y).logprob], expected, rtol=1e-12)
    counts = model.smooth(y, transition_counts=True).transition_counts
    assert_allclose(counts, [[0, 1], [0, 1]], atol=1e-12)


@pytest.mark.parametrize("far", [720, 999])
def test_a_covariate_can_make_a_step_too_unlikely_for_a_double(far):
    model = hmm.Model(
        [1, 0],
        np.full((2, 2), 0.5),
        {"y": hmm.Categorical(np.eye(2))},
        transition_covariates=["x"],
        transition_coefficients=[[[0, 1], [1, 0]]],
    )
    rows = pd.DataFrame({"y": [0] + [1] * 19, "x": [0, -far] + [0] * 18})
    expected = -far + 18 * np.log(0.5)
    assert_allclose([model.loglik(rows), model.decode(rows).logprob], expected, rtol=1e-13)
    counts = model.smooth(rows, transition_counts=True).transition_counts
    assert_allclose(counts, [[0, 1], [0, 18]], atol=1e-11)
    online = model.online(lag=1)
    online.extend(rows[:1])
    assert_allclose(online.extend(rows[1:]).lagged, np.eye(2)[rows.y[:-1]], atol=1e-11)
    assert_allclose(online.loglik, expected, rtol=1e-13)
