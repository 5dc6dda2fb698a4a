"""fit, profile, posterior and --by, which must give what Python does."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latens import ssm

MODEL = ssm.Model("""param level = 1 ~ normal(0, 3)
param sds = [1, 2] in (0, inf) ~ lognormal(0, 1)
initial { x ~ normal(level, sds.(0)) }
step    { x ~ normal(level + 0.5 * (x - level), sds.(0)) }
observe { y ~ normal(x, sds.(1)) }
""")
FRAME = pd.DataFrame({"id": list("baab" * 10), "y": np.random.default_rng(1).integers(0, 12, 40)})
WORDS = ["m.ssm", "data.csv", "--by=id"]
OWN = ["--per-series=level", "--fixed=sds.(0)"]
OPTIONS = {"by": "id", "per_series": "level", "fixed": "sds.(0)"}


@pytest.fixture(autouse=True)
def files(command):
    MODEL.save("m.ssm")
    FRAME.to_csv("data.csv", index=False)


def test_fit(command):
    fit = ssm.fit(MODEL, FRAME, **OPTIONS)
    command("ssm", "fit", *WORDS, *OWN, "-o", "fit.csv")
    pd.testing.assert_frame_equal(pd.read_csv("fit.csv", index_col=0), fit.to_pandas())
    found = command.json("ssm", "fit", *WORDS, *OWN)
    assert set(found) == {name for name in vars(fit) if name[0] != "_"}
    assert found["params"]["level"] == fit.params["level"]
    assert "for each series" in command.error("ssm", "fit", *WORDS, *OWN, "-o", "new.ssm")
    command("ssm", "fit", *WORDS, "--particles=50", "--max-iter=3", "-o", "new.ssm")
    rough = ssm.fit(MODEL, FRAME, by="id", particles=50, max_iter=3)
    assert Path("new.ssm").read_text() == rough.model.text


def test_profile(command):
    profile = ssm.profile(MODEL, FRAME, "sds.(1)", [1, 3, 6], **OPTIONS)
    words = ["ssm", "profile", *WORDS, *OWN, "--vary", "sds.(1)=1,3,6"]
    command(*words, "-o", "profile.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("profile.csv"), profile.to_pandas(), check_dtype=False
    )
    assert command.json(*words)["interval"] == list(profile.interval)
    assert "--vary" in command.error(*words[:-2], status=2)


def test_posterior_and_a_forecast_from_it(command):
    drawn = ssm.posterior(MODEL, FRAME, **OPTIONS, draws=40, paths=2, seed=1)
    words = ["ssm", "posterior", *WORDS, *OWN, "--draws=40", "--seed=1"]
    assert "R-hat" in command.run(*words, "-o", "draws.csv").stderr
    assert pd.read_csv("draws.csv")["level[a]"].tolist() == pytest.approx(
        drawn.draws["level"][..., 1].ravel()
    )
    found = command.json(*words, "--paths=2")
    assert found["draws"]["level"] == drawn.draws["level"].tolist()
    assert found["paths"]["x"] == drawn.paths["x"].tolist()
    assert found["rhat"]["level"]["a"] == drawn.rhat["level"][1]
    rows = command.rows(*words, "--paths=2")
    assert [float(row["x"]) for row in rows] == drawn.paths["x"].ravel().tolist()

    expected = MODEL.forecast(FRAME, 2, by="id", params=drawn, seed=2)
    words = ["ssm", "forecast", *WORDS, "--steps=2", "--seed=2", "--posterior=draws.csv"]
    found = command.json(*words)
    assert (found["mean"]["y"], found["series"]) == (expected.mean["y"].tolist(), expected.series)
    assert [row["id"] for row in command.rows(*words)] == expected.series
    assert [row["id"] for row in command.rows(*words, "--draws=2")] == expected.series * 2


@pytest.mark.parametrize("verb", ["filter", "smooth"])
def test_rows_of_several_series_keep_the_order_of_the_file(command, verb):
    options = {"by": "id", "params": {"level": {"a": 7, "b": 4}}, "particles": 30, "seed": 1}
    expected = getattr(MODEL, verb)(FRAME, **options)
    words = ["ssm", verb, *WORDS, "--param=level=4,7", "--particles=30", "--seed=1"]
    found = command.json(*words)
    assert found["mean"]["x"] == expected.mean["x"].tolist()
    assert found["ess"] == expected.ess.tolist()
    assert found["min_ess_row"] == expected.min_ess_row
    means = [float(row["x_mean"]) for row in command.rows(*words[:-2])]
    assert means == command.json(*words[:-2])["mean"]["x"]


def test_inputs_for_each_series(command):
    model = ssm.Model("input u\n" + MODEL.text.replace("normal(x,", "normal(x + u,"))
    model.save("m.ssm")
    inputs = FRAME.assign(u=range(40))[["id", "u"]]
    inputs.to_csv("inputs.csv", index=False)
    words = ["ssm", "loglik", *WORDS, "--inputs=inputs.csv"]
    assert float(command(*words)) == model.loglik(FRAME.assign(u=range(40)), by="id")
    inputs.sort_values("id").to_csv("inputs.csv", index=False)
    assert 'series 1 should be "b"' in command.error(*words)


def test_saving_a_fit_also_shows_its_estimates(command):
    fit = ssm.fit(MODEL, FRAME, by="id", fixed="sds.(0)")
    words = "ssm", "fit", *WORDS, "--fixed=sds.(0)", "-o", "new.ssm"
    level, spread = fit.params["level"], fit.standard_errors["level"]
    assert f"level = {level:.6g}, with standard error {spread:.3g}" in command.run(*words).stderr
    assert command.json(*words)["params"]["level"] == level
    assert Path("new.ssm").read_text() == fit.model.text


def test_an_impossible_first_row_points_to_the_start_of_time(command):
    text = "initial { n = 0 }\nstep { n ~ poisson(3) }\nobserve { y ~ poisson(n) }\n"
    Path("m.ssm").write_text(text)
    assert "sees the initial state" in command.error(
        "ssm", "filter", "m.ssm", "-", "--particles=9", stdin="y\n4\n"
    )
    assert (
        "no particle explains"
        in command.run("ssm", "loglik", "m.ssm", "-", "--particles=9", stdin="y\n4\n").stderr
    )
