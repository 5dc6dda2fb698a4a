"""The commands that learn, checked against the Python package."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from latens import graph
from support import ROOT

NET, BEDS = ROOT / "examples" / "greenhouse.bif", ROOT / "examples" / "greenhouse.csv"
PLOTS, BORDERS = ROOT / "examples" / "plots.csv", ROOT / "examples" / "borders.csv"


def test_fit_writes_the_model_and_says_what_it_lacked(command):
    frame = pd.read_csv(BEDS).assign(n=lambda rows: rows.index + 1)
    frame.to_csv("beds.csv", index=False, sep=";")
    expected = graph.fit(graph.load(NET), frame, weights="n", prior=1, seed=3)
    words = "graph", "fit", NET, "beds.csv", "--weights", "n", "--prior", 1, "--seed", 3
    assert 'never observed: "pump"' in command.run(*words, "-o", "out.bif").stderr
    for (_, a), (_, b) in zip(graph.load("out.bif").factors, expected.model.factors, strict=True):
        assert_allclose(a, b)
    found = command.json(*words)
    assert (found["loglik"], found["hidden"]) == (expected.loglik, list(expected.hidden))


def test_unseen_parents_and_bad_lines_are_named(command):
    graph.bayes_net({"a": ["x", "y"], "b": 2}, {"b": "a"}).save("net.bif")
    found = command.json("graph", "fit", "net.bif", "-", stdin="a,b\nx,0\nx,1\n")
    assert found["unseen"] == {"b": [["y"]]}
    assert ":3:" in command.error("graph", "fit", "net.bif", "-", stdin="a,b\nx,0\nw,1\n")
    # The format is refused before any row is read.
    words = "graph", "fit", "net.bif", "-", "-o", "out.net"
    assert "cannot be written" in command.error(*words, stdin="a,b\nx,0\nw,1\n")


def example(nodes, edges):
    features = edges[["hedge"]]
    ends = edges[["from", "to"]]
    kinds = edges.get("kind")
    return graph.Example(
        nodes[["spots", "damp"]], ends, nodes.label, edge_features=features, edge_kinds=kinds
    )


def test_a_loglinear_model_is_fitted_and_applied(command):
    farm = example(pd.read_csv(PLOTS), pd.read_csv(BORDERS))
    expected = graph.fit_loglinear(farm, coupling="potts").model
    command("graph", "fit-loglinear", PLOTS, BORDERS, "--coupling", "potts", "-o", "m.json")
    assert_allclose(graph.load_loglinear("m.json").node_weights, expected.node_weights)
    command("graph", "apply", "m.json", PLOTS, BORDERS, "-o", "farm.uai")
    assert_allclose(graph.load("farm.uai").log_z(), expected.graph(farm).log_z())


def test_a_fit_with_json_still_saves_its_model(command):
    command("graph", "sample", NET, "--draws", 50, "--seed", 1, "-o", "beds.csv")
    found = command.json("graph", "fit", NET, "beds.csv", "-o", "out.bif")
    assert_allclose(graph.load("out.bif").log_z(pd.read_csv("beds.csv")).sum(), found["loglik"])
    found = command.json("graph", "fit-loglinear", PLOTS, BORDERS, "-o", "m.json")
    assert_allclose(graph.load_loglinear("m.json").node_weights, found["model"]["nodes"]["weights"])


def test_examples_are_paired_by_name(command):
    nodes, edges = pd.read_csv(PLOTS), pd.read_csv(BORDERS)
    edges["kind"] = np.arange(len(edges)) % 2
    few = edges[edges.to < 10]
    pd.concat([nodes.assign(farm="a"), nodes[:10].assign(farm="b")]).to_csv("n.csv", index=False)
    pd.concat([few.assign(farm="b"), edges.assign(farm="a")]).to_csv("e.csv", index=False)
    words = "graph", "fit-loglinear", "n.csv", "e.csv", "--by", "farm"
    expected = graph.fit_loglinear([example(nodes, edges), example(nodes[:10], few)])
    assert_allclose(command.json(*words)["loglik"], expected.loglik)
    few.assign(farm="c").to_csv("e.csv", index=False)
    assert 'e.csv:2: no nodes have the farm "c"' in command.error(*words)
