"""Exact inference on graphical models."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from harness import Cell, Job, Table, close, data_path, peak_megabytes
from latens import graph
from suites import _agrum, _uai

TITLE = "Graphical models: exact inference"
PEERS = ["pyagrum", "pytoulbar2"]

NETWORKS = (
    "alarm hepar2 win95pts hailfinder insurance pathfinder andes pigs water diabetes barley munin"
)
N_ROWS, N_PEER_ROWS = 2000, 10


def network_and_rows(name):
    path = data_path(f"graph/networks/{name}.bif.gz")
    model = graph.load(path)
    rows = np.array(model.sample(N_ROWS, seed=1))
    rows[np.random.default_rng(1).random(rows.shape) >= 0.2] = -1
    return path, model, rows


def end_to_end(found):
    return np.concatenate([found[variable] for variable in found], axis=-1)


def our_rows(name):
    _, model, rows = network_and_rows(name)
    cells = np.where(rows < 0, np.nan, rows)
    table = dict(zip(model.variables, np.ascontiguousarray(cells.T), strict=True))
    return Job(
        lambda: model.marginals(table, codes=True),
        answer=lambda found: end_to_end(found)[:N_PEER_ROWS].copy(),
        warm_up=False,
    )


def agrum_rows(name):
    path, model, rows = network_and_rows(name)
    return _agrum.evidence_rows(path, model.variables, rows[:N_PEER_ROWS])


def load_instance(name):
    model = graph.load(_uai.model_path(name))
    return model, model.load_evidence(data_path(f"graph/uai/{name}.uai.evid"))


def our_marginals(name):
    model, evidence = load_instance(name)

    def checked(found):
        np.testing.assert_allclose(found.log_z, _uai.published_log_z(name), rtol=6e-6)
        np.testing.assert_allclose(end_to_end(found), _uai.published_marginals(name), atol=1e-6)
        return end_to_end(found)

    return Job(lambda: model.marginals(evidence), answer=checked, warm_up=False)


def our_memory(name):
    model, evidence = load_instance(name)
    return Job(
        lambda: peak_megabytes(lambda: model.marginals(evidence)),
        answer=lambda result: result[0].log_z,
        figure=lambda result, _: result[1],
        once=True,
    )


def our_optimum(name):
    model, evidence = load_instance(name)

    def checked(found):
        log_weight = _uai.Instance.load(name).log_weight(found.states)
        np.testing.assert_allclose(found.log_weight, log_weight, rtol=1e-9)
        if name in _uai.optima():
            np.testing.assert_allclose(log_weight, _uai.optima()[name], rtol=0, atol=6e-4)
        return log_weight

    return Job(lambda: model.decode(evidence), answer=checked, warm_up=False)


def toulbar2_optimum(name):
    import pytoulbar2

    problems = []

    def read():
        problem = pytoulbar2.CFN(resolution=7)
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder) / "model.uai"
            plain.write_text(_uai.read_text(_uai.model_path(name)))
            problem.Read(str(plain))
        for variable, state in _uai.evidence(name).items():
            problem.Assign(variable, state)
        problems.append(problem)

    return Job(
        lambda: problems.pop().Solve()[0],
        answer=_uai.Instance.load(name).log_weight,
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
            beside(
                name, our_marginals, "pyAgrum", _agrum.marginals, agree=agree, target=1, limit=60
            )
            for name in _uai.names()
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
            for name in _uai.names()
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
