"""Learning the tables of Bayes nets, against pyAgrum."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from harness import Cell, Job, Table, close
from latens import graph
from peers import agrum
from problems.graphs import as_columns, codes, load_network

TITLE = "Graphical models: learning"
PEERS = ["pyagrum"]

UPDATES, PRIOR = 2, 0.01


def network_and_rows(name, count, missing):
    path, model = load_network(name)
    halfway = {scope[-1]: (table + 1 / table.shape[-1]) / 2 for scope, table in model.factors}
    states = {name: model.states(name) for name in model.variables}
    parents = {scope[-1]: scope[:-1] for scope, _ in model.factors}
    return path, graph.bayes_net(states, parents, halfway), codes(model, count, missing)


def write_rows(folder, model, rows):
    names = [np.array([*model.states(v), "?"]) for v in model.variables]
    cells = np.stack([own[column] for own, column in zip(names, rows.T, strict=True)], axis=1)
    path = Path(folder) / "rows.csv"
    path.write_text("".join(",".join(line) + "\n" for line in [model.variables, *cells.tolist()]))
    return str(path)


def ours(name, count, missing):
    _, model, rows = network_and_rows(name, count, missing)
    table = as_columns(model, rows)
    options = {"prior": PRIOR, "warm_start": True, "max_iter": UPDATES, "tol": 0, "codes": True}
    return Job(
        lambda: graph.fit(model, table, **options),
        lambda fit: np.concatenate([values for _, values in fit.model.factors], axis=None),
    )


def theirs(name, count, missing):
    path, model, rows = network_and_rows(name, count, missing)
    gum, network = agrum.load_network(path)
    for scope, table in model.factors:
        own = network.cpt(scope[-1])
        own.fillWith(table.transpose([scope.index(v) for v in own.names[::-1]]).ravel().tolist())
    with tempfile.TemporaryDirectory() as folder:
        learner = gum.BNLearner(write_rows(folder, model, rows), network, ["?"])
    learner.useSmoothingPrior(PRIOR)
    if missing:
        learner.useEMWithRateCriterion(1e-30, 0)
        learner.EMsetMaxIter(UPDATES)

    def tables(fitted):
        found = []
        for scope, _ in model.factors:
            found.append(fitted.cpt(scope[-1]).reorganize(list(scope[::-1])).toarray())
        return np.concatenate(found, axis=None)

    return Job(lambda: learner.learnParameters(network), tables, warm_up=False)


def tables():
    cases = {
        "alarm, 200,000 complete rows": ("alarm", 200_000, 0),
        "alarm, 200 rows, 20% missing": ("alarm", 200, 0.2),
        "insurance, 200 rows, 50% missing": ("insurance", 200, 0.5),
        "water, 200 rows, 5% missing": ("water", 200, 0.05),
    }
    cells = [
        Cell(name, partial(ours, *case), {"pyAgrum": partial(theirs, *case)}, agree=close(0, 1e-5))
        for name, case in cases.items()
    ]
    yield Table(
        "Tables of a Bayes net",
        "ms",
        cells,
        note=f"Counting, or {UPDATES} EM updates from the same start, with {PRIOR} added to each "
        "count. latens' time includes reading its arrays; pyAgrum has read its file beforehand.",
    )
