"""latens graph with an approximate method: each answer says how it was reached."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latens import graph

TRIANGLE = graph.Model(
    dict.fromkeys("abc", 2), [(list(pair), [[2, 1], [1, 2]]) for pair in ("ab", "bc", "ac")]
)


@pytest.fixture
def ask(command):
    TRIANGLE.save("triangle.uai")
    return lambda verb, *words: command.run("graph", verb, "triangle.uai", *words)


def test_log_z_states_its_method_and_bounds(command, ask):
    done = ask("log-z", "--method", "bp")
    assert np.exp(float(done.stdout)) == pytest.approx(27)
    assert "approximate, by bp; converged" in done.stderr
    assert "the exact value is from -inf to 3.37" in ask("log-z", "--method", "trw").stderr
    found = command.json(
        "graph", "log-z", "triangle.uai", "--method", "mean_field", "--max-iter", 1
    )
    assert found["lower"] == found["log_z"] == TRIANGLE.log_z(method="mean_field", max_iter=1)
    assert (found["upper"], found["converged"], found["exact"]) == (None, False, False)


def test_gibbs_reports_a_seed_that_repeats_it(command, ask):
    found = command.json("graph", "marginals", "triangle.uai", "--method", "gibbs")
    same = TRIANGLE.marginals(method="gibbs", seed=found["seed"])
    assert found["probs"]["b"] == same["b"].tolist()
    assert (found["rhat"], found["ess"], found["log_z"]) == (same.rhat, same.ess, None)
    assert "not mixed" in ask("marginals", "--method", "gibbs", "--max-iter", 5).stderr
    drawn = ask("sample", "--method", "gibbs", "--draws", 9, "--seed", 1)
    assert "approximate, by gibbs" in drawn.stderr
    states = TRIANGLE.sample(9, method="gibbs", seed=1).states
    assert pd.read_csv(io.StringIO(drawn.stdout)).to_numpy().tolist() == states.tolist()


def test_rows_have_their_own_bounds(command, ask):
    Path("rows.csv").write_text("a,id\n1,x\n,y\n")
    words = ("--evidence", "rows.csv", "--method", "trw", "--damping", 0.2)
    expected = TRIANGLE.marginals({"a": [1, None]}, method="trw", damping=0.2)
    written = pd.read_csv(io.StringIO(ask("marginals", *words).stdout))
    for column in ("lower", "upper", "converged", "c=1"):
        assert written[column].tolist() == pytest.approx(expected.to_pandas()[column].tolist())
    found = command.json("graph", "log-z", "triangle.uai", *words)
    assert found["upper"] == expected.upper.tolist()
    assert (found["converged"], found["exact"]) == ([True, True], False)
