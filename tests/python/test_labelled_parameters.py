"""Parameters that label their entries go by those labels; and what is made survives a pickle."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import latens
from latens import bayes, crf, graph, hmm, ssm
from support import repickled

STATES = ["wet", "dry"]
STEPS = pd.DataFrame([[0.9, 0.1], [0.3, 0.7]], STATES, STATES)


def test_an_emissions_rows_follow_the_states():
    rate = pd.Series({"Dry": 1.0, "Wet": 5.0})
    for emission in hmm.Poisson(rate), hmm.Poisson(dict(rate)), copy.deepcopy(hmm.Poisson(rate)):
        assert_array_equal(hmm.Model([1, 0], STEPS, emission).emission.rate, [5, 1])
    probs = pd.DataFrame([[0.2, 0.8], [0.6, 0.4]], STATES[::-1], ["x", "y"])
    model = hmm.Model([1, 0], STEPS.to_numpy(), hmm.Categorical(probs, ["y", "x"]), STATES)
    assert_array_equal(model.emission.probs, [[0.4, 0.6], [0.8, 0.2]])


def test_an_emissions_parameters_follow_its_columns_and_each_other():
    mean = pd.DataFrame([[1, 2], [3, 4]], ["p", "q"], ["a", "b"])
    emission = hmm.Normal(mean, mean.iloc[::-1, ::-1] * 10)
    found = hmm.Model([1, 0], np.eye(2), emission).emission
    assert_array_equal([found.mean, found.sd], [mean, mean * 10])
    found = hmm.Model([1, 0], np.eye(2), {("b", "a"): emission}).emission
    assert_array_equal([found.mean, found.sd / 10], [[[2, 1], [4, 3]]] * 2)


def test_emissions_follow_the_first_labels_of_unnamed_states():
    wet_first, dry_first = hmm.Poisson({"wet": 5, "dry": 1}), hmm.Poisson({"dry": 2, "wet": 7})
    model = hmm.Model([1, 0], np.eye(2), {"a": wet_first, "b": dry_first})
    assert_array_equal([model.emission["a"].rate, model.emission["b"].rate], [[5, 1], [7, 2]])


def test_an_emissions_labelled_columns_are_found_in_the_data():
    model = hmm.Model([1], [[1]], hmm.Poisson(pd.DataFrame({"a": [1.0], "b": [9.0]})))
    assert model.loglik(pd.DataFrame({"b": [8], "a": [0]})) == model.loglik([[0, 8]])


@pytest.mark.parametrize(
    "make",
    [
        lambda: hmm.Model([1, 0], STEPS, hmm.Poisson({"arid": 1, "wet": 5})),
        lambda: hmm.Model([1, 0], np.eye(2), hmm.Poisson({2: 1, 1: 5})),
        lambda: hmm.Model([1, 0], np.eye(2), hmm.Normal({"p": 0, "q": 1}, {"q": 1, "r": 2})),
        lambda: hmm.Model(
            [1], [[1]], {("a", "b"): hmm.Poisson(pd.DataFrame({"b": [1], "c": [2]}))}
        ),
        lambda: hmm.Chain([1, 0], STEPS, pd.DataFrame({"arid": [0], "wet": [0]})),
        lambda: hmm.Chain([1, 0], np.eye(2), pl.DataFrame({"2": [0], "1": [0]})),
    ],
)
def test_labels_that_match_nothing_are_refused(make):
    with pytest.raises(latens.InputError, match="is labelled"):
        make()


def test_a_chain():
    rows = np.log([[0.1, 0.5], [0.7, 0.2], [0.3, 0.4]])
    expected = hmm.Chain([0.2, 0.8], STEPS.to_numpy(), rows).smooth().probs
    initial, columns = pd.Series({"dry": 0.8, "wet": 0.2}), {"dry": rows[:, 1], "wet": rows[:, 0]}
    for table in pd.DataFrame(columns), pl.DataFrame(columns):
        chain = hmm.Chain(initial, STEPS[STATES[::-1]], table, states=STATES)
        assert_array_equal(chain.smooth().probs, expected)


def test_a_crfs_transitions():
    assert_array_equal(crf.Model(STATES, STEPS.iloc[::-1, ::-1], {}).transition, STEPS)


CASES = pd.DataFrame(
    [(a, b) for a, b, n in [(1, 1, 1), (1, 0, 2), (0, 1, 3), (0, 0, 4)] for _ in range(n)],
    columns=["a", "b"],
).astype(bool)


@pytest.mark.parametrize(
    "table",
    [
        pd.crosstab(CASES.a, CASES.b),
        pd.crosstab(CASES.b, CASES.a),
        CASES.groupby(["a", "b"]).size(),
        CASES.value_counts(["b", "a"]),
    ],
)
def test_a_factor_from_counts(table):
    model = graph.Model({"a": ["TRUE", "FALSE"], "b": ["TRUE", "FALSE"]}, [(["a", "b"], table)])
    assert_array_equal(model.factors[0][1], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CASES[1:].value_counts(), "each combination"),
        (pd.crosstab(CASES.a, CASES.b), "is labelled"),
        (pd.Series([1, 2, 3, 4], list("wxyz")), "labels for 1 axes"),
    ],
)
def test_labels_that_do_not_fit_are_refused(table, message):
    with pytest.raises(latens.InputError, match=message):
        graph.Model({"a": ["yes", "no"], "b": ["yes", "no"]}, [(["a", "b"], table)])


def test_counts_of_numbers():
    prior = bayes.DirichletCategorical([1, 1, 1])
    counts = pd.Series([2, 2, 2, None, 0, 0, 1]).value_counts()
    assert_array_equal(prior.update(counts=counts).alpha, [3, 2, 4])
    with pytest.raises(latens.InputError, match="is labelled"):
        prior.update(counts=counts.set_axis([3, 1, 2]))


def test_a_setting_of_covariates():
    prior = bayes.LinearRegression([0, 1, 10], 1, 2, 1, covariates=["u", "v"])
    expected = prior.sample_predictive(3, 1, covariates=[1, 2])
    for setting in {"v": 2, "u": 1}, pd.DataFrame({"v": [2], "u": [1]}):
        assert_array_equal(prior.sample_predictive(3, 1, covariates=setting), expected)


def test_masks_and_times_are_not_taken_for_numbers():
    rows = list(np.ma.masked_equal([[0.5, 0.5], [1, 0]], 1))
    with pytest.raises(latens.InputError, match="transition"):
        hmm.Model([1, 0], rows, hmm.Poisson([1, 2]))
    with pytest.raises(latens.InputError, match="rate holds times"):
        hmm.Poisson(np.array([1, 2], "m8[ns]"))
    with pytest.raises(latens.InputError, match="'no', but True or False"):
        latens.normalize([1, 2], log="no")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: crf.Model(STATES, None, {}), "transition has shape"),
        (lambda: crf.Model(["a", None], np.eye(2), {}), "a label is None"),
        (
            lambda: ssm.Model.from_functions(
                lambda _, n, __: np.zeros(n), print, print, inputs=[None]
            ),
            r"inputs\[0\] is None",
        ),
        (lambda: graph.Model({"a": pd.Series(["x", None]).unique()}, []), r'"a"\]\[1\] is'),
        (lambda: graph.grid_edges(-1, -2), "is -1"),
    ],
)
def test_what_is_missing_is_refused(make, message):
    with pytest.raises(latens.InputError, match=message):
        make()


def test_pickles():
    groups = bayes.groups([1, 2, 3], bayes.GammaPoisson(1, 1), by=list("aba"))
    assert repickled(repickled(groups))["a"] == bayes.GammaPoisson(5, 3)
    paths = hmm.Model([1, 0], STEPS, hmm.Poisson([1, 2])).sample_paths([1, 2], 3)
    assert (repickled(paths).seed, repickled(paths).tolist()) == (paths.seed, paths.tolist())
    assert not repickled(hmm.Sparse([0], [0], [1])).values.flags.writeable


def test_a_filters_pickle_has_the_options_that_it_started_with():
    model = ssm.Model("""param gain = 1
    input u
    initial { x = 0 } step { x ~ normal(x[-1] + gain * u, 1) } observe { y ~ normal(x, 1) }""")
    params, inputs = {"gain": 2}, {"u": [1, 1, 1]}
    online = model.online(params=params, inputs=inputs)
    online.update(0)
    params["gain"], inputs["u"][:] = 5, [7, 7, 7]
    assert copy.copy(online).update(1).loglik == online.update(1).loglik


def test_models_and_their_parts_cannot_be_changed():
    model = graph.LogLinear(np.zeros((1, 1, 2)), np.zeros((1, 1, 2, 2)))
    for part, name in (model, "node_weights"), (hmm.Sparse([0], [0], [1]), "values"):
        with pytest.raises(AttributeError, match="immutable"):
            setattr(part, name, 0)
        with pytest.raises(AttributeError, match="immutable"):
            delattr(part, name)
