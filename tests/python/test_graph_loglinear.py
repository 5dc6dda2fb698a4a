"""Conditional random fields on any graph."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from latens import graph
from support import on_threads

GRAPHS = [(4, [[0, 1], [1, 2], [3, 2], [3, 0], [0, 2]]), (3, [[0, 1], [2, 1]]), (1, [])]


def random_cases(rng, count, missing=0.0):
    cases = []
    for i in range(count):
        n, edges = GRAPHS[i % 3]
        labels = np.where(rng.random(n) < missing, np.nan, rng.integers(0, 3, n))
        cases.append(
            {
                "nodes": rng.normal(size=(n, 2)),
                "edges": edges,
                "labels": labels,
                "edge_features": rng.normal(size=(len(edges), 1)),
                "node_kinds": rng.integers(0, 2, n),
                "edge_kinds": rng.integers(0, 2, len(edges)),
            }
        )
    return cases


def design(case):
    """Every labelling, and the features by which it multiplies each weight."""
    states = np.array(list(itertools.product(range(3), repeat=len(case["nodes"]))))
    every = np.arange(len(states))
    nodes, edges = np.zeros((len(states), 2, 3, 3)), np.zeros((len(states), 2, 2, 3, 3))
    for v, (x, kind) in enumerate(zip(case["nodes"], case["node_kinds"], strict=True)):
        nodes[every, kind, :, states[:, v]] += [1, *x]
    for (a, b), x, kind in zip(
        case["edges"], case["edge_features"], case["edge_kinds"], strict=True
    ):
        edges[every, kind, :, states[:, a], states[:, b]] += [1, *x]
    return states, np.hstack([nodes.reshape(len(states), -1), edges.reshape(len(states), -1)])


def measure(cases, weights, pseudo):
    """The log likelihood at each column of `weights`."""
    total = 0
    for case in cases:
        states, features = design(case)
        mass = np.exp(features @ weights)
        agree = (states == case["labels"]) | np.isnan(case["labels"])
        rests = [np.delete(agree, v, 1).all(1) for v in range(agree.shape[1])]
        for rest in rests if pseudo else [np.ones(len(states))]:
            total += np.log(agree.all(1) @ mass / (rest @ mass))
    return total


def flat(model):
    return np.concatenate([model.node_weights, model.edge_weights], axis=None)


@pytest.mark.parametrize(("method", "missing"), [("exact", 0), ("exact", 0.3), ("pseudo", 0)])
@pytest.mark.parametrize(("count", "l1"), [(6, 0), (105, 1)])
def test_a_fit_is_stationary_by_finite_differences(method, missing, count, l1):
    cases = random_cases(np.random.default_rng(count), count, missing)
    examples = [graph.Example(**case) for case in cases]
    fit = graph.fit_loglinear(examples, states=3, method=method, l1=l1, l2=0.5, tol=1e-14)
    w = flat(fit.model)
    steps = 1e-5 * np.eye(len(w))
    values = measure(cases, w[:, None] + np.c_[steps, -steps, 0 * w], method == "pseudo")
    slopes = (values[: len(w)] - values[len(w) : -1]) / 2e-5 - w
    assert fit.converged
    assert_allclose(fit.loglik, values[-1])
    assert_allclose(slopes[w != 0], l1 * np.sign(w[w != 0]), atol=1e-3)
    assert (abs(slopes[w == 0]) <= l1 + 1e-3).all()
    features = design(cases[0])[1]
    assert_allclose(fit.model.graph(examples[0]).log_z(), np.log(np.exp(features @ w).sum()))


def test_without_edges_it_gives_the_shares_of_labels():
    fit = graph.fit_loglinear(graph.Example(5, [], ["b", "a", "b", "b", None]), l2=0)
    assert fit.model.states == ("a", "b")
    assert_allclose(fit.model.graph(graph.Example(1, [])).marginals()["0"], [0.25, 0.75], atol=1e-5)


TRUE = graph.LogLinear([[[0, 0.3], [0, 1.0]]], [[np.eye(2) * 0.5, np.eye(2) * -0.3]])


def simulate(count, side):
    rng, edges = np.random.default_rng(5), graph.grid_edges(side, side)
    for seed in range(count):
        nodes, features = rng.normal(size=side * side), rng.random(len(edges))
        model = TRUE.graph(graph.Example(nodes, edges, edge_features=features))
        labels = np.array(model.sample(1, seed=seed))[0]
        yield graph.Example(nodes, edges, labels, edge_features=features)


@pytest.fixture(scope="module")
def grids():
    return list(simulate(400, 4))


@pytest.mark.parametrize("method", ["exact", "bp", "pseudo"])
def test_weights_are_recovered_with_the_same_bits_on_any_threads(grids, method):
    fits = on_threads(lambda: graph.fit_loglinear(grids, coupling="potts", method=method, l2=0.01))
    model = fits[0].model
    assert (fits[0].converged, fits[0].exact, fits[0].n_parameters) == (True, method == "exact", 6)
    assert_array_equal(flat(model), flat(fits[1].model))
    assert_allclose(np.diff(model.node_weights), np.diff(TRUE.node_weights), atol=0.1)
    assert_allclose(model.edge_weights, TRUE.edge_weights, atol=0.2)


def test_couplings_tie_the_tables():
    examples = [graph.Example(**case) for case in random_cases(np.random.default_rng(0), 30)]
    fits = [graph.fit_loglinear(examples, coupling=name) for name in ("potts", "symmetric", "full")]
    potts, symmetric, _ = (fit.model.edge_weights for fit in fits)
    assert_array_equal(potts, potts[..., :1, :1] * np.eye(3))
    assert_array_equal(symmetric, symmetric.swapaxes(2, 3))
    assert [fit.n_parameters for fit in fits] == [22, 42, 54]


def test_a_model_keeps_its_names_and_bits(tmp_path):
    nodes = pd.DataFrame({"u": [1.0, 2, 3], "v": [0.0, 1, 0]})
    model = graph.fit_loglinear(graph.Example(nodes, [[0, 1]], ["no", "yes", "yes"])).model
    model.save(tmp_path / "m.json")
    swapped = graph.Example(nodes[["v", "u"]], [[0, 1]])
    for copy in graph.load_loglinear(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(flat(copy), flat(model))
        assert (copy.states, copy.node_features) == (("no", "yes"), ("u", "v"))
        assert copy.graph(swapped).log_z() == model.graph(graph.Example(nodes, [[0, 1]])).log_z()


FILE = """{"format": "latens-loglinear", "version": 1, "states": ["a", "b"],
"nodes": {"features": ["x"], "weights": [[[0, 1], [0, 2]]]},
"edges": {"weights": [[[[1, 0], [0, 1]]]]}}"""


def test_version_1_opens(tmp_path):
    (tmp_path / "m.json").write_text(FILE)
    network = graph.load_loglinear(tmp_path / "m.json").graph(graph.Example([0, 1], [[0, 1]]))
    assert_allclose(network.log_z({"0": "b", "1": "b"}), 5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('n": 1', 'n": 2', "version"),
        ('"b"]', '"b", "c"]', "nodes: .*shaped"),
        ('"b"', '"a"', '"a"'),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(FILE.replace(old, new))
    with pytest.raises(latens.InputError, match=message):
        graph.load_loglinear(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"edges": [[0, 2]]}, {}, "example 1: edge 0 is"),
        ({"nodes": [1, np.nan]}, {}, "example 1: feature 0 of node 1 is nan"),
        ({"nodes": [[1, 2], [3, 4]]}, {}, "example 1: nodes has shape"),
        ({"labels": [0]}, {}, "1 labels for 2 nodes"),
        ({"labels": None}, {}, "example 1"),
        ({"labels": [0, 2]}, {"states": 2}, "row 3"),
        ({"labels": [0, None]}, {"method": "pseudo"}, "node 1 of example 1 has no label"),
        ({"edge_kinds": [-1]}, {}, "example 1: edge_kinds"),
        ({}, {"coupling": "ising"}, "full, symmetric, potts"),
        ({}, {"l1": np.nan}, "l1 is nan"),
    ],
)
def test_bad_input_is_named(change, options, message):
    good = {"nodes": [1, 2], "edges": [[0, 1]], "labels": [0, 1]}
    with pytest.raises(latens.InputError, match=message):
        graph.fit_loglinear([graph.Example(**good), graph.Example(**good | change)], **options)


def test_a_feature_that_the_first_example_lacks_is_refused():
    frame = pd.DataFrame({"x": [1, 2], "y": [0, 1]})
    examples = [graph.Example(nodes, [[0, 1]], [0, 1]) for nodes in (frame[["x"]], frame)]
    with pytest.raises(latens.InputError, match=r"example 1 has the features \['x', 'y'\]"):
        graph.fit_loglinear(examples)


@pytest.mark.parametrize(("unit", "level"), [(1e-3, 0), (1, 2000), (0.1, 1e4)])
def test_the_penalty_does_not_silence_a_feature_in_other_units(unit, level):
    rng, n = np.random.default_rng(1), 200
    labels = (np.sin(np.arange(n) / 9) > 0).astype(int)
    edges, kinds = np.c_[np.arange(n - 1), np.arange(1, n)], np.arange(n) % 2
    on_nodes, on_edges = (
        (x - x.mean()) / x.std() for x in (labels + rng.normal(0, 0.8, n), rng.normal(size=n - 1))
    )

    def marginals(unit, level):
        features = {"edge_features": level + unit * on_edges, "node_kinds": kinds}
        example = graph.Example(level + unit * on_nodes, edges, labels=labels, **features)
        fit = graph.fit_loglinear([example], coupling="symmetric")
        assert fit.converged
        return fit.model.graph(example).marginals().to_numpy()

    np.testing.assert_allclose(marginals(unit, level), marginals(1, 0), atol=1e-3)
