"""Files that a release wrote open in every later one. Add to stored/, and never rewrite it."""

import numpy as np
import pytest

from latens import bayes, crf, graph, hmm
from support import STORED

ROWS = {"y": [0.5, 2, 1.5], "n": [0, 3, 2], "s": ["a", "b", "a"], "x": [0, 1, 3]}


def of_hmm(path):
    return hmm.load(path).loglik(ROWS)


def of_loglinear(path):
    model = graph.load_loglinear(path)
    return np.abs(model.node_weights).sum() + np.abs(model.edge_weights).sum()


# What each file gave in the release that wrote it.
ANSWERS = {
    "hmm_covariates_1.json": (of_hmm, -10.491637617),
    "hmm_dwell_1.json": (of_hmm, -4.29259359458),
    "hmm_sparse_1.json": (of_hmm, -4.457593443),
    "prior_1.json": (lambda path: bayes.load(path).log_evidence([[1, 1]]), -3.14783040899),
    "crf_1.crf": (
        lambda path: crf.load(path).decode([{"w": "a"}, {"w": "b"}]).logprob,
        -0.463593234232,
    ),
    "graph_names_1.uai": (lambda path: graph.load(path).log_z({"b": "high"}), 2.48490664979),
    "loglinear_1.json": (of_loglinear, 4.45013781649),
}


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("*.*")))
def test_a_stored_file_gives_what_it_gave(name):
    read, expected = ANSWERS[name]
    assert read(STORED / name) == pytest.approx(expected, rel=1e-10)
