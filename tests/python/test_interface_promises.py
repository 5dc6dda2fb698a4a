"""What every family promises: indexes, seeds, pickles, and messages that name the place."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import latens
from latens import bayes, crf, graph, hmm, ssm
from latens._columns import as_cells
from support import repickled

COUNTS = hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], {"y": hmm.Poisson([1, 4])})
TAGGER = crf.Model(["A", "B"], np.eye(2), {"word:a": {"A": 3}, "word:b": {"B": 3}})
WORDS = pd.DataFrame({"word": list("abba")}, pd.Index([7, 5, 9, 2], name="place"))
NET = graph.Model({"a": 2, "b": ["low", "high"]}, [(["a", "b"], [[1, 2], [3, 4]])])
DRIVEN = ssm.Model("""time day
input u
initial { x ~ normal(0, 1) } step { x ~ normal(x[-1] + u, 1) } observe { y ~ normal(x, 1) }""")


@pytest.mark.parametrize(
    "make",
    [
        lambda: WORDS,
        lambda: [WORDS[:1], WORDS[1:]],
        lambda: iter([WORDS[:3], WORDS[3:]]),
        lambda: repickled(crf.Data(WORDS)),
        lambda: pd.Series(WORDS.to_dict("records"), WORDS.index),
    ],
)
def test_a_crf_keeps_the_index(make):
    decoded, marginals = TAGGER.decode(make()).to_pandas(), TAGGER.marginals(make()).to_pandas()
    assert decoded.label.to_dict() == {7: "A", 5: "B", 9: "B", 2: "A"}
    pd.testing.assert_index_equal(marginals.index, WORDS.index)


def test_a_crf_counts_rows_unless_all_have_an_index():
    found = TAGGER.marginals([[{"word": "a"}], WORDS[:2]]).to_pandas()
    assert found.index.tolist() == [(0, 0), (1, 0), (1, 1)]


@pytest.mark.parametrize("value", [1, -0.5])
def test_crf_data_survives_a_pickle(value):
    rows = [[{"é\0": value, "": 1}, {}], [], [["f", "f"], {b"\xff": 1}]]
    data = crf.Data(rows, [["A", ""], [], ["A", None]])
    model = crf.Model(["A", "B"], np.eye(2), {"f": {"A": 1}, "word": {"B": 2}})
    assert pickle.dumps(repickled(data)) == pickle.dumps(data)
    assert_array_equal(model.marginals(repickled(data)).probs, model.marginals(rows).probs)
    labelled = crf.Data([{"word": value}, ["f"]], ["B", "A"])
    assert model.loglik(copy.copy(labelled)) == model.loglik(labelled)
    assert model.decode(repickled(labelled)).labels == model.decode(labelled).labels
    assert len(repickled(crf.Data([]))) == 0


def test_a_damaged_or_newer_pickle_of_crf_data_is_refused():
    version, single, indexes, packed = crf.Data([{"f": 2}, {"g": 1}], ["A", "B"]).__getstate__()
    empty = crf.Data.__new__(crf.Data)
    for i in range(1, len(packed)):
        short = (*packed[:i], packed[i][:-1], *packed[i + 1 :])
        with pytest.raises(latens.InputError, match="damaged"):
            empty.__setstate__((version, single, indexes, short))
    with pytest.raises(latens.InputError, match="version 2"):
        empty.__setstate__((version + 1,))


@pytest.mark.parametrize("seed", [None, 5, np.random.default_rng(1)])
def test_a_priors_draws_report_their_seed(seed):
    one, two = bayes.GammaPoisson(2, 1), bayes.NormalInverseGamma(0, 1, 2, 1)
    letters = bayes.DirichletCategorical([1, 1], symbols="ab")
    for draw in one.sample, two.sample, one.sample_predictive, letters.sample_predictive:
        drawn = repickled(draw(50, seed))
        np.testing.assert_equal(draw(50, drawn.seed), drawn)
    assert one.sample().shape == (1000,)
    assert type(one.sample(3).mean()) is np.float64


def test_expected_changes():
    found = bayes.changepoints([1, 0, 1, 9, 8, 9], bayes.GammaPoisson(1, 1), 0.2)
    assert found.expected_changes == pytest.approx(found.count_probs @ np.arange(6))


def test_models_are_immutable():
    for model in COUNTS, TAGGER, NET, DRIVEN, bayes.GammaPoisson(1, 1):
        with pytest.raises(AttributeError):
            repickled(model).weights = None


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"u": [1, 1, 1, "x", 1]}, "the inputs: row 3: "),
        ({"u": [1, 1, "x", 1, 1]}, "the inputs: row 2: "),
        ({"day": [1, 1, 2, 2, 0]}, "the inputs: row 4: time runs backwards, from 2 to 0"),
    ],
)
def test_an_error_in_interleaved_inputs_names_the_users_row(fault, message):
    data = {"id": list("abab"), "day": [1, 1, 2, 2], "y": [1, 2, 3, 4]}
    inputs = {"id": list("babab"), "day": [1, 1, 2, 2, 3], "u": [1] * 5}
    with pytest.raises(latens.InputError, match=message) as caught:
        DRIVEN.filter(data, by="id", inputs=inputs | fault)
    assert caught.value.row is None


def test_python_warns_of_what_the_command_notes():
    with pytest.warns(RuntimeWarning, match='"Ann" and "ann" differ only in letter case') as seen:
        COUNTS.loglik({"id": ["Ann", "ann"], "y": [1, 2]}, by="id")
    assert seen[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="Unicode form"):
        COUNTS.loglik([1, 2], by=np.array(["Zo\u00eb", "Zoe\u0308"]))
    with pytest.warns(RuntimeWarning, match='labels "Noun" and "NOUN"'):
        crf.fit([["f"], ["g"]], ["Noun", "NOUN"])
    for table in pd.DataFrame, pl.DataFrame:
        with pytest.warns(RuntimeWarning, match='"3 mai 2020" is not read as a date'):
            COUNTS.loglik(table({"date": ["3 mai 2020", "2 mai 2020"], "y": [1, 2]}))
    # Any warning here would fail the test.
    COUNTS.loglik({"year": ["2020", "2021"], "y": [1, 2]})
    COUNTS.loglik([1] * 6, by=["a", "A", "x\0y", "x\0z", "\ud800", 3])


class Costly:
    """A table that records the columns which are converted whole."""

    columns = ("note", "when", "y", "id", "b")

    def __init__(self, when):
        self.cells = {"note": "pq", "when": when, "y": [1, 2], "id": "rs", "b": ["low", "high"]}
        self.converted = set()

    def __getitem__(self, name):
        table = self

        class Column(list):
            def __array__(self, dtype=None, copy=None):
                table.converted.add(name)
                return np.array(list(self))

        return Column(self.cells[name])


def test_only_the_columns_that_are_read_are_converted():
    table = Costly(["2020-01-01", "2020-01-02"])
    assert NET.log_z(table).tolist() == pytest.approx(np.log([4, 6]))
    assert table.converted == {"b"}
    table.converted.clear()
    assert COUNTS.loglik(table, by="ID") == COUNTS.loglik([1, 2], lengths=[1, 1])
    assert table.converted == {"when", "y", "id"}
    with pytest.raises(latens.InputError, match="runs backwards"):
        COUNTS.loglik(Costly(["2020-01-02", "2020-01-01"]))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%m/%d/%Y %H:%M", "%d %b %Y %H:%M", None])
@pytest.mark.parametrize("row", [255, 256, 700])
def test_the_row_out_of_order_is_found_in_any_block(form, row):
    times = pd.Series(pd.date_range("2020-01-01", periods=800, freq="2h"))
    times[row] = times[row - 2]
    cells = times.dt.strftime(form) if form else times
    listed = [None if i % 100 == 50 else cell for i, cell in enumerate(cells)]
    for column in cells, listed:
        with pytest.raises(latens.InputError, match="runs backwards") as caught:
            COUNTS.loglik({"when": column, "y": np.ones(800)})
        assert caught.value.row == row


@pytest.mark.parametrize(
    "value",
    [[1, 2], [1, 2.5], [[1], (2,)], [[[np.nan, -1]]], [2**53 + 1], [2**63], [1, True], [[], []]],
)
def test_lists_are_read_as_numpy_reads_them(value):
    assert_array_equal(as_cells(value), np.asarray(value), strict=True)


def test_ragged_lists_are_refused_however_long_their_first_row():
    for rows in [[1, 2], [3]], [[1, 2], 3], [[[0] * 10**5] * 10**5] + [1] * 10**5:
        assert latens._native.lists.as_numbers(rows) is None


def test_edges_may_name_nodes():
    model = graph.LogLinear(np.zeros((1, 1, 2)), np.ones((1, 1, 2, 2)))
    example = graph.Example(3, [[30.0, 10], [10, 20]], node_ids=[10, 20, 30])
    assert [tuple(scope) for scope, _ in model.graph(example).factors[3:]] == [
        ("2", "0"),
        ("0", "1"),
    ]
    with pytest.raises(latens.InputError, match='edge 1 ends at "c"'):
        graph.Example(2, [["a", "b"], ["b", "c"]], node_ids="ab")


def test_grid_edges():
    assert graph.grid_edges(2, 3).tolist() == [
        [0, 1],
        [1, 2],
        [3, 4],
        [4, 5],
        [0, 3],
        [1, 4],
        [2, 5],
    ]
    assert graph.grid_edges(0, 3).shape == graph.grid_edges(1, 1).shape == (0, 2)
    with pytest.raises(latens.LimitError):
        graph.grid_edges(2**32 - 1, 2**32 - 1)


@pytest.mark.parametrize(
    ("call", "option"),
    [
        (lambda: COUNTS.loglik([1], codes=pd.NA), "codes"),
        (lambda: COUNTS.loglik([1], per_sequence="yes"), "per_sequence"),
        (lambda: COUNTS.decode([1]).segments(2), "groups"),
        (lambda: COUNTS.online().restore(3), "path"),
        (lambda: hmm.Normal([0], [1], centred="no"), "centred"),
        (lambda: hmm.Poisson([1], columns=np.array(2)), "columns"),
        (lambda: ssm.Model.from_functions(print, None, print), "step"),
        (lambda: ssm.Model.from_functions(print, print, print, inputs=3), "inputs"),
        (lambda: graph.Model({"a": 2}, None), "factors"),
        (lambda: graph.bayes_net({"a": 2}, 1), "parents"),
        (lambda: graph.fit_loglinear(None), "examples"),
        (lambda: crf.Model(2, np.eye(2), {}), "labels"),
        (lambda: crf.Model("AB", np.eye(2), {"f": 1}), "weights"),
        (lambda: bayes.GammaPoisson(1, 1).interval(None), "level"),
        (lambda: bayes.GammaPoisson(1, 1).interval(of=[]), "of"),
        (lambda: latens.normalize([1], axis=pd.NA), "axis"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(call, option):
    with pytest.raises(latens.InputError, match=f"^{option} is "):
        call()
