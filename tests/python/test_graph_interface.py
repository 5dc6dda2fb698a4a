"""How latens.graph takes models and evidence, and what it hands back."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from latens import graph
from support import assert_stops_on_ctrl_c, on_threads

STATES = {"rain": ["TRUE", "FALSE"], "grass": ["dry", "wet", "None"], "score": [5, 4, 3]}
PARENTS = {"grass": ["rain"], "score": ["grass"]}
TABLES = {
    "rain": [0.2, 0.8],
    "grass": [[0, 0.9, 0.1], [0.7, 0.2, 0.1]],
    "score": [[0.5, 0.25, 0.25], [0.1, 0.1, 0.8], [0, 0, 1]],
}
NET = graph.bayes_net(STATES, PARENTS, TABLES)
RAIN_IF_WET = 0.18 / 0.34


def test_a_model_reads_back():
    assert NET.variables == ("rain", "grass", "score")
    assert NET.states("score") == ("5", "4", "3")
    assert repr(NET) == "<Bayes net of 3 variables, 3 factors>"
    scope, table = NET.factors[1]
    assert (scope, table.tolist()) == (("rain", "grass"), TABLES["grass"])
    with pytest.raises(ValueError, match="read-only"):
        table[0, 0] = 1


def test_numbered_variables_keep_their_names_after_conditioning():
    rest = graph.Model(range(1, 13), []).condition({0: 0, 3: 1, 11: 2})
    assert [len(rest.states(name)) for name in (1, "4", 10.0, "1e1")] == [2, 5, 11, 11]
    for name in (0, 3, 11, -1, 1.5, "x"):
        with pytest.raises(latens.InputError, match=f'no variable "{name}"'):
            rest.states(name)


def test_fixing_everything_leaves_a_constant():
    best = NET.decode()
    rest = NET.condition(best.assignment)
    assert (rest.variables, rest.factors) == ((), ())
    assert rest.log_constant == rest.marginals().log_z == pytest.approx(math.log(0.8 * 0.7 * 0.5))


def test_a_model_keeps_its_own_copy_of_the_tables():
    table = np.array([1.0, 3.0])
    model = graph.Model([2], [(0, table)])
    table[0] = 9
    assert_allclose(model.marginals()[0], [0.25, 0.75])


@pytest.mark.parametrize(
    "evidence",
    [
        {"grass": "wet"},
        {"grass": np.str_("wet"), "rain": None, "score": math.nan},
        pd.Series({"grass": "wet", "rain": pd.NA}),
        [None, "wet", None],
    ],
)
def test_forms_of_one_query(evidence):
    found = NET.marginals(evidence)
    assert found["rain"][0] == pytest.approx(RAIN_IF_WET)
    assert found["grass"].tolist() == [0, 1, 0]
    assert (found.exact, found.method, type(found.log_z)) == (True, "exact", float)


@pytest.mark.parametrize(
    "rows",
    [
        pd.DataFrame({"grass": ["wet", None, "None"]}),
        pd.DataFrame({"grass": pd.Categorical(["wet", None, "None"], ["unused", "wet", "None"])}),
        {"GRASS": ["wet", math.nan, "None"], "rain": None},
        [{"grass": "wet"}, {}, {"grass": "None", "rain": None}],
        [[None, "wet", None], [None] * 3, [None, "None", None]],
    ],
)
def test_forms_of_a_table(rows):
    found = NET.marginals(rows)
    assert_allclose(found["rain"][:, 0], [RAIN_IF_WET, 0.2, 0.2])
    assert_allclose(np.exp([found.log_z, NET.log_z(rows)]), [[0.34, 1, 0.1]] * 2)


@pytest.mark.parametrize(
    "cells",
    [
        ["TRUE", "FALSE"],
        ["True", "false"],
        [True, False],
        pd.array([True, False, None]),
        pd.Series([None, True, False], dtype=object),
    ],
)
def test_truth_values_find_the_states_that_pandas_read_them_from(cells):
    frame = pd.DataFrame({"rain": cells})
    assert_allclose(np.exp(NET.log_z(frame))[frame.rain.notna()], [0.2, 0.8])
    assert math.exp(NET.log_z({"rain": frame.rain.dropna().iloc[0]})) == pytest.approx(0.2)


def test_numbers_are_never_positions_unless_asked():
    for evidence in ({"rain": 0}, {"rain": [0, 1]}, {"score": 1}, {"score": [5, 1]}):
        with pytest.raises(latens.InputError, match="set codes"):
            NET.log_z(evidence)
    assert math.exp(NET.log_z({"rain": 0}, codes=True)) == pytest.approx(0.2)
    assert (
        NET.log_z({"score": 5.0})
        == NET.log_z({"score": "5"})
        == NET.log_z({"score": 0}, codes=True)
    )


def test_a_table_keeps_its_index_and_reports_its_columns():
    frame = pd.DataFrame(
        {"id": [7, 8], "rain": "TRUE", "grass": ["wet", "None"], "score": 5, "note": "x"},
        index=["p", "p"],
    )
    found = NET.marginals(frame, targets=["rain"], keep=["id"])
    assert (found.used, found.ignored) == (("grass", "score"), ("id", "rain", "note"))
    table = found.to_pandas()
    assert list(table) == ["id", "status", "log_z", "rain=TRUE", "rain=FALSE"]
    assert (list(table.index), list(table.id)) == (["p", "p"], [7, 8])
    assert list(table.status) == ["ok", "impossible"]
    assert_allclose(table["rain=TRUE"], [RAIN_IF_WET, math.nan])
    assert table.log_z.iloc[1] == -math.inf
    best = NET.decode(frame, targets="rain", ignore="score").to_pandas()
    assert list(best.rain) == ["TRUE", "FALSE"]


def test_tables_with_no_rows_or_only_the_target():
    assert NET.marginals(pd.DataFrame({"grass": []}))["rain"].shape == (0, 2)
    assert_allclose(NET.marginals({"rain": ["TRUE"] * 2}, "rain")["rain"], [[0.2, 0.8]] * 2)


def test_a_bad_cell_far_down_names_its_row():
    cells = np.full(700_000, 5.0)
    cells[654_321] = 2.5
    with pytest.raises(latens.InputError, match='row 654321: column "score" is 2.5') as caught:
        NET.log_z({"score": cells})
    assert caught.value.row == 654_321


def test_a_row_out_of_reach_is_named():
    model = graph.grid(np.ones((12, 12, 2)), [[2, 1], [1, 2]])
    cells = np.zeros((7400, 144))
    cells[7300] = np.nan
    for query in (model.log_z, model.decode):
        with pytest.raises(latens.LimitError, match="row 7300: exact inference is out of reach"):
            query(cells, max_operations=1e4)


def test_rows_give_the_same_bits_on_any_threads():
    rng = np.random.default_rng(4)
    model = graph.grid(rng.random((4, 5, 3)), rng.random((3, 3)))
    cells = np.where(rng.random((1500, 20)) < 0.3, rng.integers(3, size=(1500, 20)), np.nan)
    answers = on_threads(lambda: (model.marginals(cells).to_numpy(), model.decode(cells).states))
    assert_array_equal(answers[0][0], answers[1][0])
    assert_array_equal(answers[0][1], answers[1][1])


def test_results_by_name_and_as_tables():
    found = NET.marginals({"grass": "wet"}, ["score", "rain"])
    assert list(dict(found)) == ["score", "rain"] and "grass" not in found
    assert_allclose(found.to_numpy(), [[0.1, 0.1, 0.8], [RAIN_IF_WET, 1 - RAIN_IF_WET, 0]])
    assert found.to_pandas().iloc[2].tolist() == ["score", "3", pytest.approx(0.8)]
    for name, words in (("grass", "not among the targets"), ("rian", 'did you mean "rain"')):
        with pytest.raises(KeyError, match=words):
            found[name]
    best = NET.decode()
    assert best.assignment == {"rain": "FALSE", "grass": "dry", "score": "5"}
    assert best.to_pandas().state.tolist() == ["FALSE", "dry", "5"]
    joint = NET.joint(["grass", "rain"]).to_pandas()
    assert joint.iloc[2].tolist() == ["wet", "TRUE", pytest.approx(0.18)]
    factors = NET.factor_marginals(soft={"rain": [1, 0]}).to_pandas()
    assert factors.factor.max() == 2
    assert factors.iloc[3].tolist() == [1, ("rain", "grass"), ("TRUE", "wet"), pytest.approx(0.9)]
    assert_array_equal(pickle.loads(pickle.dumps(found))["rain"], found["rain"])


def test_draws_report_their_seed_and_serve_as_evidence():
    draws = NET.sample(50, {"score": 3})
    assert_array_equal(draws, NET.sample(50, {"score": 3}, seed=draws.seed))
    assert set(draws["score"]) == {"3"}
    assert np.isfinite(NET.log_z(draws.to_pandas())).all()
    assert NET.sample(0, seed=np.random.default_rng(1)).states.shape == (0, 3)


def test_a_plan_suggests_the_hub():
    table = [[2, 1], [1, 2]]
    ring = [(i, (i + 1) % 8) for i in range(8)]
    model = graph.pairwise(np.ones((9, 2)), ring + [(i, 8) for i in range(8)], table)
    plan = model.plan(suggest=1)
    assert (plan.width, list(plan.suggestions)) == (3, ["8"])
    assert plan.suggestions["8"].width == model.plan({8: 0}).width == 2
    steps = model.plan({8: 0}, suggest=1).to_pandas()
    assert (list(steps.index[:2]), list(steps.width)) == (["nothing", "the evidence"], [3, 2, 1])


def test_a_memory_limit_changes_the_plan_and_not_the_answer():
    model = graph.grid(np.random.default_rng(5).random((12, 12, 2)), [[2, 1], [1, 2]])
    memory = model.plan().bytes / 4
    sliced = model.plan(memory=memory)
    assert sliced.bytes <= memory and sliced.slices > 1
    assert_allclose(model.marginals(memory=memory).to_numpy(), model.marginals().to_numpy())


def test_ctrl_c_stops_a_query():
    model = graph.grid(np.ones((28, 28, 2)), [[2, 1], [1, 2]])
    assert_stops_on_ctrl_c(lambda: model.marginals(memory=1e9, max_operations=1e18))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: NET.marginals({"rian": "TRUE"}), 'no variable "rian"; did you mean "rain"'),
        (lambda: NET.marginals({"grass": "damp"}), '"grass" has no state "damp"; its states are'),
        (lambda: NET.marginals({"gras": ["wet"], "score": [5]}), 'did you mean "grass"'),
        (lambda: NET.marginals({"Grass": ["wet"], "GRASS": ["dry"]}), "two columns"),
        (lambda: graph.Model({"ab": 2, "AB": 2}, []).log_z({"Ab": [0]}), "did you mean"),
        (lambda: NET.marginals({"colour": ["red"]}), "no column names a variable"),
        (lambda: NET.marginals({"grass": ["wet"]}, keep="id"), '"id"'),
        (lambda: NET.marginals({"grass": "wet"}, keep="id"), "need a table"),
        (lambda: NET.marginals({"grass": ["wet"], "score": [5, 4]}), "has 2 rows"),
        (lambda: NET.marginals(np.zeros((4, 2))), "2 columns without names"),
        (lambda: NET.marginals({"score": [5]}).to_uai(), "for one set of evidence"),
        (lambda: NET.marginals(["TRUE"]), "1 values, but there are 3 variables"),
        (lambda: NET.marginals("rows.csv"), "a dict of states by variable or a table"),
        (lambda: NET.marginals(targets=["rain", "rain"]), 'include "rain" twice'),
        (lambda: NET.marginals(method="exacts"), 'no method "exacts"'),
        (lambda: NET.marginals(memory=-1), "memory is -1"),
        (lambda: NET.marginals(soft={"rain": [1, 2, 3]}), '"rain" has 2 states'),
        (lambda: NET.marginals(soft={"rain": [1, -2]}), "the weight -2"),
        (lambda: NET.condition({"rain": ["TRUE"]}), "one state for each variable"),
        (lambda: NET.condition({"rain": "TRUE"}).do({"score": 5}), "do needs a Bayes net"),
        (lambda: graph.Model([2], []).log_z({0: 0, "0": 1}), 'names "0" twice'),
        (lambda: graph.Model({"a": 0}, []), '"a": a variable needs at least one state'),
        (lambda: graph.Model({"a": "xy"}, []), "a list of names"),
        (lambda: graph.Model({"a": ["x", "x"]}, []), '"x" is named twice'),
        (lambda: graph.Model({"a": 2}, [("b", [1, 1])]), 'no variable "b"'),
        (lambda: graph.Model({"a": 2}, [("a", [1, -1])]), "entry 1 is -1.*set log"),
        (lambda: graph.Model({"a": 2}, [("a", [1, None])]), "entry 1 is"),
        (lambda: graph.Model([2, 3], [([0, 1], np.ones((3, 2)))]), r"\(3, 2\), but \(2, 3\)"),
        (lambda: graph.Model([2, 2], [({0, 1}, np.ones((2, 2)))]), "its order matters"),
        (lambda: graph.pairwise(np.ones((2, 2)), [(0, 2)], np.ones((2, 2))), r"edge 0 is \(0, 2\)"),
        (lambda: graph.pairwise(np.ones((2, 2)), [(0, 1)], np.ones((2, 2, 2))), "tables has shape"),
        (lambda: graph.grid(np.ones((2, 2)), np.ones((2, 2))), "height, width, states"),
        (lambda: graph.bayes_net(STATES, PARENTS, {**TABLES, "rain": [1, 1]}), "add up to 2"),
        (lambda: graph.bayes_net(STATES, {}, {"rain": [1, 0]}), '"grass" has no table'),
        (lambda: graph.bayes_net([2, 2], [[1], [0]], [np.eye(2)] * 2), "no cycle"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(latens.InputError, match=words):
        call()


def test_limits_and_unknown_keywords():
    with pytest.raises(latens.LimitError, match="name fewer targets"):
        graph.Model([2] * 40, []).joint(range(40))
    with pytest.raises(TypeError, match="unexpected keyword 'target'"):
        NET.marginals(target="rain")


def test_labelled_tables_are_matched_by_their_labels():
    grass = pd.DataFrame(TABLES["grass"], STATES["rain"], STATES["grass"]).iloc[::-1, [2, 0, 1]]
    net = graph.bayes_net(
        STATES, PARENTS, TABLES | {"grass": grass, "rain": {"FALSE": 0.8, "TRUE": 0.2}}
    )
    assert net.to_text("bif") == NET.to_text("bif")
    by_name = pd.Series({3: 7, 4: 2, 5: 1})
    assert NET.log_z(soft={"score": by_name}) == NET.log_z(soft={"score": [1, 2, 7]})
    with pytest.raises(latens.InputError, match=r"is labelled \['yes', 'no'\], but needs"):
        NET.log_z(soft={"rain": pd.Series({"yes": 1, "no": 2})})
    with pytest.raises(latens.InputError, match="is labelled"):
        graph.Model({"a": [1, 0]}, [("a", pd.Series([1, 2]))])


def test_a_kept_column_gives_way_to_a_result_of_its_name():
    rows = pd.DataFrame({"rain": ["FALSE"], "grass": ["wet"], "status": [1]})
    frame = NET.decode(rows, targets="rain", keep=["rain", "status"]).to_pandas()
    assert list(frame) == ["input_rain", "input_status", "status", "log_weight", "rain"]


def test_marginals_show_their_probabilities():
    assert repr(NET.marginals(targets="rain")).endswith("probs={'rain': [0.2, 0.8]})")
    strip = graph.grid(np.ones((1, 9, 2)), np.ones((2, 2)))
    assert repr(strip.marginals()).endswith("'4': [0.5, 0.5], '5': [0.5, 0.5], ...})")
    assert repr(strip.marginals(targets=[8, 2])).endswith("{'8': [0.5, 0.5], '2': [0.5, 0.5]})")
    assert repr(strip.marginals(targets=())).endswith("probs={})")
    assert repr(NET.marginals([{"rain": None}] * 3, "rain")).endswith("{'rain': <array (3, 2)>})")


def test_a_refusal_names_only_methods_that_answer():
    model = graph.grid(np.ones((3, 3, 2)), [[2, 1], [1, 2]])
    with pytest.raises(latens.LimitError, match="approximate method: ") as refusal:
        model.decode({0: [0]}, max_operations=1)
    for method in str(refusal.value).rpartition(": ")[2].split(", "):
        assert list(model.decode({0: 0}, method=method).states) == [0] * 9
    with pytest.raises(latens.LimitError, match=r"raise the operations limit$"):
        model.joint([0, 8], max_operations=1)
