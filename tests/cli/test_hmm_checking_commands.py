"""The commands that check a model, against Python."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hmm_families import EMISSIONS, model_of
from hmm_kinds import MODELS, simulate
from latens import hmm


def frame(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("family", EMISSIONS)
def test_every_family_is_fitted_checked_and_forecast(command, family):
    data = model_of(EMISSIONS[family]).sample(400, seed=1).to_pandas().drop(columns="state")
    data = data.add_prefix("y")
    data.to_csv("d.csv", index=False)
    trials = {"trials": 30} if family == "binomial" else {}
    words = [word for name in data for word in ("--column", name)] + ["--trials", 30] * len(trials)
    command("hmm", "fit", "d.csv", "--states", 2, "--emission", family, *words, "-o", "m.json")
    model = hmm.load("m.json")
    assert model.loglik(data) == pytest.approx(hmm.fit(data, 2, family, **trials).loglik)
    assert_allclose(
        frame(command("hmm", "residuals", "m.json", "d.csv")), model.residuals(data).to_pandas()
    )
    ahead = frame(command("hmm", "forecast", "m.json", "d.csv", "--steps", 2, "--level", 0.8))
    assert_allclose(ahead.iloc[:, 1:], model.forecast(data, 2, level=0.8).to_pandas())


def test_residuals_by_sequence(command):
    model = MODELS["all at once"]
    model.save("m.json")
    data = simulate(model, 200).assign(id=np.arange(200) % 3)
    data.to_csv("d.csv", index=False)
    result = command.json("hmm", "residuals", "m.json", "d.csv", "--by", "id")
    assert_allclose(np.array(result["residuals"], float), model.residuals(data, by="id").residuals)


def test_comparing_states(command):
    counts = model_of(EMISSIONS["poisson"]).sample(300, seed=1).observations
    pd.DataFrame({"count": counts}).to_csv("d.csv", index=False)
    words = "hmm", "fit", "d.csv", "--emission", "poisson", "--states"
    done = command.run(*words, "1-3", "-o", "best.json")
    expected = hmm.fit(counts, range(1, 4), "poisson").to_pandas()
    assert_allclose(frame(done.stdout).set_index("states"), expected.astype(float))
    assert "BIC prefers 2" in done.stderr
    assert len(hmm.load("best.json").states) == command.json(*words, "1,2")["by_bic"] == 2
    assert "upwards" in command.error(*words, "3-1", status=2)


def test_steps_and_angles(command):
    text = "id,e,n\na,0,0\nb,5,5\na,3,4\nb,5,6\na,3,9\n"
    words = "hmm", "steps-and-angles", "-", "--x", "e", "--y", "n", "--by", "id"
    moves = frame(command(*words, stdin=text))
    assert list(moves) == ["id", "step", "angle"]
    assert_allclose(moves["step"], [5, 1, 5, np.nan, np.nan])
    assert_allclose(moves["angle"], [np.nan, np.nan, np.arctan2(3, 4), np.nan, np.nan])
    assert ":7:" in command.error(*words, "--lonlat", stdin=text + "b,5,95\n")
