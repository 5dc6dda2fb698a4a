"""The command on every kind of hidden Markov model, against Python."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmm_kinds import MODELS, SHAPES, inputs_for, simulate
from latens import hmm

LONG = 300_000  # more rows than a block holds


def table(text):
    return pd.DataFrame(np.genfromtxt(text.splitlines(), None, delimiter=",", names=True))


def inputs_words(model, inputs):
    if not model.inputs:
        return []
    inputs.to_csv("inputs.csv", index=False)
    return ["--inputs", "inputs.csv"]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_verb(command, model):
    model.save("m.json")
    frame = simulate(model, 80)
    words = inputs_words(model, inputs_for(model, 80))
    command("hmm", "sample", "m.json", 80, "--seed", 1, *words, "-o", "d.csv")
    assert Path("d.csv").read_text() == frame.to_csv(
        index=False, float_format=lambda x: repr(float(x))
    )
    on = ["m.json", "d.csv"]
    assert float(command("hmm", "loglik", *on)) == model.loglik(frame)
    assert_array_equal(table(command("hmm", "filter", *on)), model.filter(frame).probs)
    smoothed = model.smooth(frame, transition_counts=True)
    assert_allclose(table(command("hmm", "smooth", *on, "--lag", 80)), smoothed.probs, atol=1e-12)
    counts = getattr(smoothed.transition_counts, "values", smoothed.transition_counts)
    listed = table(command("hmm", "smooth", *on, "--transition-counts")).filter(regex="^to_|count")
    assert_array_equal(listed.to_numpy().ravel(), counts.ravel())
    found = command.json("hmm", "smooth", *on)["transition_counts"]
    assert_array_equal(found["counts"] if isinstance(found, dict) else found, counts)
    assert command.json("hmm", "decode", *on)["states"] == model.decode(frame).states.tolist()
    future = inputs_for(model, 3, seed=5)
    done = command.run("hmm", "forecast", *on, "--steps", 3, "--json", *inputs_words(model, future))
    found, forecast = json.loads(done.stdout), model.forecast(frame, 3, inputs=future)
    assert_array_equal(np.array(found["mean"], float), forecast.mean)
    assert found["exact"] == forecast.exact == ("approximate" not in done.stderr)
    assert "stationary" in command.json("hmm", "summary", "m.json")
    assert command("hmm", "fit", "d.csv", "--start", "m.json", "--max-iter", 0) == model.to_json()


@pytest.mark.parametrize("kind", ["centred lags", "listed dwell times", "moving transitions"])
def test_a_sequence_that_spans_blocks(command, kind):
    model = MODELS[kind]
    model.save("m.json")
    frame, future = simulate(model, LONG), inputs_for(model, 2, seed=5)
    words = []
    if model.inputs:
        np.save("inputs.npy", inputs_for(model, LONG))
        words = ["--inputs", "inputs.npy"]
    command("hmm", "sample", "m.json", LONG, "--seed", 1, *words, "-o", "d.npy")
    assert_array_equal(np.load("d.npy").reshape(LONG, -1), frame.drop(columns="state"))
    on = ["m.json", "d.npy"]
    assert float(command("hmm", "loglik", *on)) == pytest.approx(model.loglik(frame), rel=1e-12)
    command("hmm", "filter", *on, "-o", "p.npy")
    assert_allclose(np.load("p.npy"), model.filter(frame).probs, atol=1e-10)
    found = command.json("hmm", "forecast", *on, "--steps", 2, *inputs_words(model, future))
    assert_allclose(found["mean"], model.forecast(frame, 2, inputs=future).mean, atol=1e-9)


def test_sequences_with_memory_are_drawn_whole(command):
    model, lengths = MODELS["second order"], [100_000, 0, 150_000, 200_000, 5]
    model.save("m.json")
    words = ["--lengths", ",".join(map(str, lengths)), "--seed", 1]
    command("hmm", "sample", "m.json", *words, "-o", "d.npy")
    assert_array_equal(np.load("d.npy"), model.sample(lengths=lengths, seed=1).observations)


@pytest.mark.parametrize("kind", SHAPES)
def test_the_options_of_fit_are_pythons(command, kind):
    frame = simulate(MODELS[kind], 300).drop(columns="state")
    frame.to_csv("d.csv", index=False)
    options, words = {"emission": "normal", "level": 0.9} | SHAPES[kind], []
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}"]
        words += [] if value is True else [",".join(map(str, np.atleast_1d(value)))]
    found = command.json("hmm", "fit", "d.csv", *words)
    fit = hmm.fit(frame, **options)
    assert (found["model"], found["method"]) == (json.loads(fit.model.to_json()), fit.method)
    for key in ("standard_errors", "lower", "upper", "on_boundary"):
        own = getattr(fit, key)
        assert_array_equal(np.array(found[key]["transition"], float), own.transition)
        for name, values in own.emission.parameters.items():
            assert_array_equal(np.array(found[key]["emissions"][0][name], float), values)


def test_options_by_column_known_states_and_fixed_numbers(command):
    model = MODELS["all at once"]
    frame = simulate(model, 200)
    frame["state"] = frame["state"].cat.rename_categories(["on", "off"]).where(frame.index % 3 == 0)
    frame.to_csv("d.csv", index=False)
    words = ["--emission", "y,w=normal", "--emission", "side=categorical", "--known", "state"]
    words += ["--lags", "y=1", "--emission-covariates", "W=x", "--transition-covariates", "x"]
    both = ("y", "w")
    fit = hmm.fit(
        frame,
        emission={both: "normal", "side": "categorical"},
        known="state",
        lags={both: 1},
        emission_covariates={both: "x"},
        transition_covariates="x",
    )
    assert command.json("hmm", "fit", "d.csv", *words)["loglik"] == pytest.approx(fit.loglik)
    model.save("m.json")
    held = command.json(
        "hmm", "fit", "d.csv", "--start", "m.json", "--fixed", "y.ar,transition[0,1]"
    )
    fit = hmm.fit(frame, start=model, fixed=["y.ar", "transition[0,1]"])
    assert held["model"] == json.loads(fit.model.to_json())


def test_covariates_in_a_file_without_a_header(command):
    frame = simulate(MODELS["regression"], 200)
    frame[["x", "y", "z"]].to_csv("d.csv", index=False, header=False)
    words = ["--states", 2, "--emission", "normal", "--emission-covariates", "0,2"]
    command("hmm", "fit", "d.csv", *words, "-o", "m.json")
    fit = hmm.fit(frame, 2, "normal", column="y", emission_covariates=["x", "z"])
    assert float(command("hmm", "loglik", "m.json", "d.csv")) == pytest.approx(fit.loglik)


def test_inputs_are_matched_to_their_sequences(command):
    model = MODELS["regression"]
    model.save("m.json")
    inputs = inputs_for(model, 6).assign(id=list("ababab"))
    words = ["--by", "id", *inputs_words(model, inputs)]
    command("hmm", "sample", "m.json", *words, "--seed", 1, "-o", "d.csv")
    frame, draw = table(Path("d.csv").read_text()), model.sample(inputs=inputs, by="id", seed=1)
    assert_array_equal(frame[["id", "y", "x"]], draw.to_pandas()[["sequence", "y", "x"]])
    found = command.json("hmm", "sample", "m.json", *words, "--seed", 1)
    assert (found["states"], found["observations"]) == (draw.states.tolist(), frame["y"].tolist())
    future = inputs_for(model, 4, seed=5).assign(id=list("baab"))
    inputs_words(model, future)
    found = command.json("hmm", "forecast", "m.json", "d.csv", *words)
    assert_array_equal(found["mean"], model.forecast(frame, inputs=future, by="id").mean)
    inputs_words(model, future[:3])
    assert 'id "a"' in command.error("hmm", "forecast", "m.json", "d.csv", *words)
    Path("inputs.csv").write_text("id,x,z\na,1,2\nb,NA,3\n")
    message = command.error("hmm", "forecast", "m.json", "d.csv", *words)
    assert 'inputs.csv:3: column "x" is missing' in message


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("sample m.json 5", 1, "--inputs FILE"),
        ("sample m.json 5 --inputs d.csv", 1, "20 rows, but 5"),
        ("sample m.json 5 --by x", 2, "--by divides"),
        ("forecast m.json d.csv", 1, "--inputs FILE"),
        ("fit d.csv --start m.json --lags 1", 2, "either --lags or --start"),
        ("fit d.csv --states 2 --emission normal --order 0", 2, "--tied transition"),
        ("fit d.csv --states 2 --emission y=normal,x=gamma", 2, "repeat --emission"),
        ("fit d.csv --states 2 --emission normal --sort-by size", 1, '"mean" or "spread"'),
        ("fit d.csv --states 2 --emission normal --centred", 2, "needs --lags"),
        ("fit d.csv --states 2 --emission normal --lags q=1", 2, "names a column"),
        ("fit d.csv --states 2 --emission normal --initial even", 2, "stationary"),
        ("fit d.csv --states 2 --emission normal --tied sigma", 1, 'no parameter "sigma"'),
        ("fit d.csv --states 2 --emission normal --known mood", 1, 'no column "mood"'),
        ("fit d.csv --states 2 --emission y=normal --emission-covariates y", 1, '"y"'),
    ],
)
def test_bad_options(command, words, status, cause):
    MODELS["regression"].save("m.json")
    simulate(MODELS["regression"], 20).to_csv("d.csv", index=False)
    assert cause in command.error("hmm", *words.split(), status=status)
