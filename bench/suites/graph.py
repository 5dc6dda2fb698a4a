"""Exact inference on graphical models."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from harness import Cell, Job, Table, close, memory_job
from latens import graph
from peers import agrum
from problems import uai
from problems.graphs import as_columns, codes, end_to_end, load_instance, load_network

TITLE = "Graphical models: exact inference"
PEERS = ["pyagrum", "pytoulbar2"]

NETWORKS = (
    "alarm hepar2 win95pts hailfinder insurance pathfinder andes pigs water diabetes barley munin"
)
N_ROWS, N_PEER_ROWS = 2000, 10


def network_and_rows(name):
    path, model = load_network(name)
    return path, model, codes(model, N_ROWS, 0.8)


def our_rows(name):
    _, model, rows = network_and_rows(name)
    table = as_columns(model, rows)
    return Job(
        lambda: model.marginals(table, codes=True),
        answer=lambda found: end_to_end(found)[:N_PEER_ROWS].copy(),
        warm_up=False,
    )


def agrum_rows(name):
    path, model, rows = network_and_rows(name)
    return agrum.evidence_rows(path, model.variables, rows[:N_PEER_ROWS])


def our_marginals(name):
    model, evidence = load_instance(name)

    def checked(found):
        np.testing.assert_allclose(found.log_z, uai.published_log_z(name), rtol=6e-6)
        np.testing.assert_allclose(end_to_end(found), uai.published_marginals(name), atol=1e-6)
        return end_to_end(found)

    return Job(lambda: model.marginals(evidence), answer=checked, warm_up=False)


def our_memory(name):
    model, evidence = load_instance(name)
    return memory_job(lambda: model.marginals(evidence).log_z)


def our_optimum(name):
    model, evidence = load_instance(name)

    def checked(found):
        log_weight = uai.Instance.load(name).log_weight(found.states)
        np.testing.assert_allclose(found.log_weight, log_weight, rtol=1e-9)
        if name in uai.optima():
            np.testing.assert_allclose(log_weight, uai.optima()[name], rtol=0, atol=6e-4)
        return log_weight

    return Job(lambda: model.decode(evidence), answer=checked, warm_up=False)


def toulbar2_optimum(name):
    import pytoulbar2

    problems = []

    def read():
        problem = pytoulbar2.CFN(resolution=7)
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder) / "model.uai"
            plain.write_text(uai.read_text(uai.model_path(name)))
            problem.Read(str(plain))
        for variable, state in uai.evidence(name).items():
            problem.Assign(variable, state)
        problems.append(problem)

    return Job(
        lambda: problems.pop().Solve()[0],
        answer=uai.Instance.load(name).log_weight,
        before=read,
        warm_up=False,
    )


def our_tree(n_states, is_chain):
    random, n = np.random.default_rng(2), 1_000_000
    children = np.arange(1, n)
    edges = np.stack([children - 1 if is_chain else random.integers(children), children], axis=1)
    model = graph.pairwise(random.random((n, n_states)), edges, random.random((n_states, n_states)))
    return Job(model.marginals, answer=lambda found: found.log_z)


def beside(name, ours, peer, theirs, **options):
    return Cell(name, partial(ours, name), {peer: partial(theirs, name)}, **options)


def tables():
    agree = close(0, 1e-5)
    yield Table(
        "Rows of evidence",
        "us a row",
        [
            beside(name, our_rows, "pyAgrum", agrum_rows, work=N_ROWS, agree=agree, target=2)
            for name in NETWORKS.split()
        ],
        note="Every marginal of a Bayes net, with a random fifth of each row observed. latens does "
        f"{N_ROWS:,} rows, and its compiling counts. pyAgrum's LazyPropagation does the first "
        f"{N_PEER_ROWS}. Here and below it has one thread, with which it is quickest.",
        target=100,
    )
    yield Table(
        "UAI marginals",
        "ms",
        [
            beside(name, our_marginals, "pyAgrum", agrum.marginals, agree=agree, target=1, limit=60)
            for name in uai.names()
        ],
        note="Every marginal of the UAI 2014 instances, with the search for an order counted, and "
        "checked, like log Z, against the published answers. pyAgrum's ShaferShenoyMRFInference "
        "gets a minute and 8 GiB.",
        target=30,
    )
    yield Table(
        "UAI memory",
        "MB",
        [Cell("linkage_23", partial(our_memory, "linkage_23"), target=8000)],
        note="The peak while finding every marginal of the hardest instance.",
    )
    yield Table(
        "UAI decoding",
        "ms",
        [
            beside(name, our_optimum, "toulbar2", toulbar2_optimum, agree=close(0, 1e-3), limit=10)
            for name in uai.names()
        ],
        note="The most probable assignment. toulbar2 proves it by search and bounds. It gets 10 s, "
        "and its reading of the file does not count.",
    )
    yield Table(
        "Forests",
        "ms",
        [
            Cell(f"{shape}, {n_states} states", partial(our_tree, n_states, shape == "chain"))
            for shape, n_states in [("chain", 2), ("chain", 8), ("random tree", 2)]
        ],
        note="Every marginal of a million variables.",
    )
