"""Graphical models with known answers, and small inputs on which other tools go wrong."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latens
from latens import graph
from support import data_path

REFERENCE = json.loads((Path(__file__).parent / "graph_reference.json").read_text())
QUICK_INSTANCES = [
    *("CSP_12", "CSP_13", "DBN_11", "Grids_11", "Grids_12", "ObjectDetection_11"),
    *("ObjectDetection_74", "Pedigree_11", "Pedigree_12", "Promedus_13", "Promedus_24"),
    *("Promedus_26", "Promedus_33", "Segmentation_11"),
]


def small(name):
    return graph.load(data_path(f"graph/small/{name}"))


def test_conditioning_folds_edges_into_nodes_and_the_constant():
    rng = np.random.default_rng(1)
    nodes = {v: rng.random(3) for v in (1, 2, 3, 4)}
    edges = {pair: rng.random((3, 3)) for pair in [(1, 3), (1, 4), (2, 3), (2, 4), (3, 4)]}
    whole = graph.Model(dict.fromkeys(nodes, 3), [*nodes.items(), *edges.items()])
    a, b = 2, 1
    rest = whole.condition({3: a, 4: b})
    assert rest.variables == ("1", "2")
    assert [scope for scope, _ in rest.factors] == [("1",), ("2",)]
    for v, (_, table) in zip((1, 2), rest.factors, strict=True):
        assert_allclose(table, nodes[v] * edges[v, 3][:, a] * edges[v, 4][:, b], rtol=1e-15)
    constant = nodes[3][a] * nodes[4][b] * edges[3, 4][a, b]
    assert rest.log_constant == pytest.approx(math.log(constant), abs=1e-14)
    joint = np.einsum("i,j,k,l,ik,il,jk,jl,kl->ijkl", *nodes.values(), *edges.values())
    assert rest.log_z() == pytest.approx(math.log(joint[:, :, a, b].sum()), abs=1e-13)
    plan = whole.plan({3: a, 4: b})
    assert (plan.before.components, plan.before.width) == (1, 2)
    assert (plan.variables, plan.components, plan.width) == (2, 2, 0)


def test_the_small_chain():
    model = small("small.uai")
    found = model.marginals()
    assert math.exp(found.log_z) == pytest.approx(3790, rel=1e-13)
    expected = [0.359630606860, 0.843007915567, 0.486279683377, 0.881002638522]
    assert_allclose(found.to_numpy()[:, 0], expected, atol=1e-12)
    best = model.decode()
    assert best.states.tolist() == [1, 0, 0, 0]
    assert math.exp(best.log_weight) == pytest.approx(972, rel=1e-13)
    for given in (model.marginals({0: 1, 2: 1}), model.condition({0: 1, 2: 1}).marginals()):
        assert math.exp(given.log_z) == pytest.approx(1287, rel=1e-13)
        assert_allclose([given["1"][0], given["3"][0]], [9 / 13, 9 / 11], atol=1e-14)


def test_a_loop_and_a_chain_with_its_end_observed():
    loop = small("small_loop.uai").marginals()
    assert math.exp(loop.log_z) == pytest.approx(5290, rel=1e-13)
    assert loop["0"][0] == pytest.approx(0.485633270321, abs=1e-12)
    chain = small("chain.uai").marginals({9: 5})
    assert math.exp(chain.log_z) == pytest.approx(0.016581158940, abs=1e-12)
    assert_allclose(chain["0"][:3], [0.099374, 0.198748, 0.701877], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "log_z", "tolerance"),
    [
        ("small/bus_loop.uai.gz", 16.475285394, 1e-9),
        ("small/plane_6x40.uai", 487.185022950, 1e-9),
        ("small/overflow.uai", 921.727184, 1e-6),
        ("small/disconnected.uai", math.log(72), 1e-13),
        ("small/duplicate.uai", math.log(10), 1e-13),
        ("small/triangle.uai", math.log(28), 1e-13),
        ("uai-odd/sat-grid-pbl-0010.cnf.uai", -math.inf, 0),
    ],
)
def test_log_z(name, log_z, tolerance):
    assert graph.load(data_path(f"graph/{name}")).log_z() == pytest.approx(log_z, abs=tolerance)


def test_the_relational_instance():
    model = graph.load(data_path("graph/uai-odd/relational_3.uai.gz"))
    evidence = model.load_evidence(data_path("graph/uai-odd/relational_3.uai.evid"))
    assert model.log_z(evidence) / math.log(10) == pytest.approx(376.716566, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "best"), [("pedigree9.uai.gz", -282.997), ("GeomSurf-7-gm256.uai.gz", -1078.430)]
)
def test_published_optima(name, best):
    found = graph.load(data_path(f"graph/uai-odd/{name}")).decode()
    assert found.log_weight == pytest.approx(best, abs=6e-4)


@pytest.mark.parametrize("name", QUICK_INSTANCES)
def test_competition_instances(name):
    path = data_path(f"graph/uai/{name}.uai")
    model = graph.load(path)
    evidence = model.load_evidence(f"{path}.evid")
    found = model.marginals(evidence)
    published = Path(f"{path}.MAR").read_text().split()
    written = found.to_uai().split()
    assert written[0] == published[0]
    assert_allclose(np.array(written[1:], float), np.array(published[1:], float), atol=2e-6)
    log10_z = float(Path(f"{path}.PR").read_text().split()[1])
    assert found.log_z / math.log(10) == pytest.approx(log10_z, rel=1e-5)
    optima = pd.read_csv(path.with_name("optima.tsv"), sep="\t", index_col=0).best_log_weight
    best = model.decode(evidence)
    assert model.log_z(best.assignment) == pytest.approx(best.log_weight, abs=1e-9)
    if name in optima:
        assert best.log_weight == pytest.approx(optima[name], abs=6e-4)


def test_all_the_networks_have_a_reference():
    assert sorted(path.name for path in data_path("graph/networks").iterdir()) == sorted(REFERENCE)


@pytest.mark.parametrize("name", REFERENCE)
def test_networks_agree_with_a_peer(name):
    model = graph.load(data_path(f"graph/networks/{name}"))
    evidence, marginals = REFERENCE[name]["evidence"], REFERENCE[name]["marginals"]
    alone = model.marginals(evidence, marginals)
    in_a_table = model.marginals(pd.DataFrame([evidence] * 2), marginals)
    assert_allclose([alone.log_z, *in_a_table.log_z], REFERENCE[name]["log_z"], atol=1e-5)
    for target, probs in marginals.items():
        assert set(probs) <= set(model.states(target))
        expected = [probs.get(state, 0) for state in model.states(target)]
        assert_allclose([alone[target], *in_a_table[target]], [expected] * 3, atol=1e-5)


def test_rows_of_a_bif_are_matched_by_their_labels():
    model = small("row_order.bif")
    assert model.marginals()["B"][model.states("B").index("y")] == pytest.approx(0.65)


def test_numeric_state_names_are_names():
    model = graph.load(data_path("graph/networks/munin2.bif.gz"))
    name = next(v for v in model.variables if model.states(v) == ("5", "4", "3", "2", "1", "0"))
    prior = model.marginals(targets=name)[name]
    for cells in ([5, 1], [5.0, 1.0], ["5", "1"], pd.Categorical([5, 1])):
        assert_allclose(np.exp(model.log_z(pd.DataFrame({name: cells}))), prior[[0, 4]])
    assert_allclose(np.exp(model.log_z({name: [5, 1]}, codes=True)), prior[[5, 1]])
    assert math.exp(model.log_z({name: 1})) == pytest.approx(prior[4])


def test_impossible_evidence_is_found_from_another_component():
    model = small("impossible.uai")
    evidence = model.load_evidence(data_path("graph/small/impossible.uai.evid"))
    assert model.log_z(evidence) == model.condition(evidence).log_z() == -math.inf
    for query in (model.marginals, model.decode):
        with pytest.raises(latens.ImpossibleError, match="evidence has probability zero"):
            query(evidence, targets=["2"])
    with pytest.raises(latens.ImpossibleError):
        model.sample(1, evidence)


def test_recovery_after_underflow():
    tables = {i: [[0.1, 0.9], [0.9, 0.1]][:: 1 if i < 1000 else -1] for i in range(2000)}
    model = graph.bayes_net(
        dict.fromkeys(["coin", *tables], 2),
        dict.fromkeys(tables, "coin"),
        {"coin": [0.5, 0.5], **tables},
    )
    evidence = dict.fromkeys(tables, 0)
    for found in (
        model.marginals(evidence),
        model.condition(evidence).marginals(),
        model.marginals([evidence] * 20, "coin"),
    ):
        assert_allclose(found["coin"], 0.5, atol=1e-12)
        assert_allclose(found.log_z, -2407.945609, atol=1e-6, rtol=0)


def test_large_costs():
    model = graph.Model([2], [([0], [-800, -801])], log=True)
    assert_allclose(model.marginals()[0], [0.731059, 0.268941], atol=1e-6)
    assert model.log_factors[0][1].tolist() == [-800, -801]
    with pytest.raises(latens.LimitError, match="use log_factors"):
        _ = model.factors


def test_a_variable_in_no_factor_is_uniform_and_a_repeated_factor_counts_twice():
    model = small("disconnected.uai")
    (alone,) = set(model.variables) - {v for scope, _ in model.factors for v in scope}
    assert_allclose(model.marginals()[alone], 1 / len(model.states(alone)))
    assert_allclose(small("duplicate.uai").marginals()[0], [0.1, 0.9])


def test_marginal_map_is_not_part_of_the_map():
    model = small("map_vs_mmap.uai")
    assert model.decode().states.tolist() == [0, 1]
    alone = model.decode(targets=[0])
    assert alone.states.tolist() == [1]
    assert math.exp(alone.log_weight - model.log_z()) == pytest.approx(8 / 15)


def test_the_default_is_exact_on_a_frustrated_loop():
    best = small("frustrated.uai").decode()
    assert (best.exact, best.method, best.bound) == (True, "exact", best.log_weight)
    assert math.exp(best.log_weight) == pytest.approx(4)


def test_a_wide_grid_is_refused_with_its_cost():
    model = graph.grid(np.ones((60, 60, 2)), [[2, 1], [1, 2]])
    for query in (model.log_z, model.marginals):
        with pytest.raises(latens.LimitError, match=r"width \d+ .* operations .* fix some"):
            query()
    assert not model.plan().feasible
    stripes = np.full((60, 60), np.nan)
    stripes[::5] = 0
    assert model.plan(stripes.ravel()).feasible
