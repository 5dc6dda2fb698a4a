"""The hmm commands, against published answers and a plain NumPy reference."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from latens import hmm
from support import ROOT, data_path

CASINO = ROOT / "examples" / "casino.json"
STAY = np.array([[0.9, 0.1], [0.1, 0.9]])
# More than one block of any command.
LONG = 600_000


def save_model(emission, initial=(0.5, 0.5), transition=STAY, **more):
    model = {"format": "latens-hmm", "version": 1, "initial": initial, **more}
    model |= {"transition": np.asarray(transition).tolist(), "emissions": [emission]}
    Path("m.json").write_text(json.dumps(model))


@pytest.fixture
def normal(command):
    save_model({"column": "y", "family": "normal", "mean": [0, 3], "sd": [1, 1]})


def reference(y):
    """The log-likelihood, and the filtered and smoothed states, of the `normal` model."""
    emit = np.nan_to_num(norm.pdf(np.asarray(y, float)[:, None], [0, 3]), nan=1)
    forward, backward = 0.5 * emit, np.ones_like(emit)
    for t in range(1, len(y)):
        forward[t] = forward[t - 1] @ STAY * emit[t]
        backward[-t - 1] = STAY @ (emit[-t] * backward[-t])
    total = forward[-1].sum()
    return np.log(total), forward / forward.sum(1, keepdims=True), forward * backward / total


def probs(rows):
    return np.array([[row["p_0"], row["p_1"]] for row in rows], float)


def test_durbins_casino(command):
    data = data_path("hmm/casino_durbin.csv")
    assert float(command("hmm", "loglik", CASINO, data)) == pytest.approx(-516.927712279, abs=1e-9)
    rows = command.rows("hmm", "decode", CASINO, data, "--keep", "viterbi")
    assert len(rows) == 300
    assert all(row["state"][0].upper() == row["viterbi"] for row in rows)
    assert command.json("hmm", "decode", CASINO, data)["logprob"] == pytest.approx(-539.494002646)


def test_earthquakes(command):
    data = data_path("hmm/earthquakes.csv")
    fit = ["hmm", "fit", data, "--states", 3, "--emission", "poisson"]
    done = command.run(*fit, "--column", "count", "-o", "quakes.json")
    assert "-328.5275" in done.stderr and not done.stdout
    model = json.loads(Path("quakes.json").read_text())
    assert_allclose(model["emissions"][0]["rate"], [13.1337, 19.7131, 29.7096], atol=1e-3)
    report = command.json(*fit, "-o", "again.json")
    assert report["model"] == model == json.loads(Path("again.json").read_text())
    assert_allclose([report["aic"], report["bic"]], [679.055, 708.456], atol=1e-3)
    assert report["loglik"] == pytest.approx(float(command("hmm", "loglik", "quakes.json", data)))
    assert command.rows("hmm", "decode", "quakes.json", data)[5] == {"year": "1905", "state": "2"}
    runs = command.rows("hmm", "decode", "quakes.json", data, "--segments")
    assert list(runs[1].values()) == ["5", "11", "2", "1905", "1910"]


def test_lambda_phage_as_bed(command):
    data = data_path("hmm/lambda_phage.fa")
    shares = [[0.3, 0.2, 0.2, 0.3], [0.2, 0.3, 0.3, 0.2]]
    emission = {"family": "categorical", "symbols": list("ACGT"), "probs": shares}
    save_model(emission, transition=[[0.999, 0.001], [0.001, 0.999]], states=["at", "gc"])
    assert float(command("hmm", "loglik", "m.json", data)) == pytest.approx(-66925.277634, abs=1e-6)
    report = command.json("hmm", "fit", data, "--start", "m.json", "-o", "m.json")
    assert report["loglik"] == pytest.approx(-66678.071275, abs=1e-4)
    command("hmm", "decode", "m.json", data, "-o", "runs.bed")
    runs = [line.split("\t") for line in Path("runs.bed").read_text().splitlines()]
    assert [int(run[2]) for run in runs] == [176, 22499, 31224, 33186, 38365, 46493, 48502]
    assert runs[1] == ["gi|9626243|ref|NC_001416.1|", "176", "22499", "gc"]


def test_mixed_emissions_by_series(command):
    data = data_path("hmm/speed.csv")
    words = ["--emission", "rt=normal", "--emission", "corr=categorical", "--by", "series"]
    report = command.json("hmm", "fit", data, "--states", 2, *words, "-o", "m.json")
    assert [e["column"] for e in report["model"]["emissions"]] == ["rt", "corr"]
    assert report["loglik"] > -296.115107102
    parts = command.rows("hmm", "loglik", "m.json", data, "--by", "series", "--per-sequence")
    assert [part["series"] for part in parts] == ["1", "2", "3"]
    assert sum(float(part["loglik"]) for part in parts) == pytest.approx(report["loglik"])
    ahead = command.rows("hmm", "forecast", "m.json", data, "--by", "series", "--steps", 2)
    assert ",".join(ahead[5]) == "series,step,p_0,p_1,rt_mean,rt_sd,rt_lower,rt_upper,corr=0,corr=1"


def test_filter_smooth_and_forecast(command, normal):
    y = [0, 1.5, np.nan, 3, 2, -1]
    text = "\n".join(map(str, ["y", *y]))
    loglik, filtered, smoothed = reference(y)
    rows = command.rows("hmm", "filter", "m.json", "-", "--increments", stdin=text)
    assert_allclose(probs(rows), filtered)
    assert sum(float(row["increment"]) for row in rows) == pytest.approx(loglik)
    result = command.json("hmm", "filter", "m.json", "-", stdin=text)
    assert_allclose(result["predicted"][1:], filtered[:-1] @ STAY)
    result = command.json("hmm", "smooth", "m.json", "-", stdin=text)
    assert_allclose(result["probs"], smoothed)
    assert result["loglik"] == pytest.approx(loglik)
    command("hmm", "smooth", "m.json", "-", "--transition-counts", "-o", "n.npy", stdin=text)
    assert_allclose(np.load("n.npy").sum(1), smoothed[:-1].sum(0))
    ahead = command.json("hmm", "forecast", "m.json", "-", "--steps", 2, stdin=text)
    assert_allclose(ahead["probs"], [filtered[-1] @ STAY, filtered[-1] @ STAY @ STAY])
    assert_allclose(ahead["mean"], np.array(ahead["probs"]) @ [0, 3])
    assert command.json("hmm", "forecast", "m.json")["probs"] == [[0.5, 0.5]]


@pytest.mark.parametrize("lag", [0, 1, 3, 20])
def test_fixed_lag(command, normal, lag):
    parts = np.split(np.random.default_rng(lag).normal(1.5, 1, 13), [8, 9])
    text = "id,y\n" + "".join(f"{i},{y}\n" for i, part in enumerate(parts) for y in part)
    rows = command.rows("hmm", "smooth", "m.json", "-", "--lag", lag, "--by", "id", stdin=text)
    expected = [reference(y[: t + lag + 1])[2][t] for y in parts for t in range(len(y))]
    assert_allclose(probs(rows), expected)


def test_interleaved_ids_keep_the_order_of_the_file(command, normal):
    text = (
        "id,date,y\na,2020-01-01,0\nb,2020-01-01,3\nb,2020-01-02,3\na,2020-01-03,0\nb,2020-01-04,3"
    )
    words = ["m.json", "-", "--by", "id"]
    assert float(command("hmm", "loglik", *words, stdin=text)) == pytest.approx(-6.291847187613)
    rows = command("hmm", "decode", *words, stdin=text).splitlines()
    assert rows == ["id,date,state", *text.replace(",3", ",1").splitlines()[1:]]
    result = command.json("hmm", "decode", *words, stdin=text)
    assert result["states"] == [0, 1, 1, 0, 1] and result["index"]["id"] == list("abbab")
    assert "standard input:5:" in command.error("hmm", "decode", *words, stdin=text[:-16] + "inf")


def test_blocks_join_up(command, normal):
    command("hmm", "sample", "m.json", LONG, "--seed", 3, "-o", "y.npy")
    model, y = hmm.load("m.json"), np.load("y.npy")
    assert np.array_equal(y, model.sample(LONG, seed=3).observations)
    command("hmm", "sample", "m.json", LONG, "--seed", 3, "-o", "y.csv")
    for data in ["y.npy", "y.csv"]:
        assert float(command("hmm", "loglik", "m.json", data)) == pytest.approx(
            model.loglik(y), 1e-12
        )
        command("hmm", "filter", "m.json", data, "-o", "p.npy")
        assert np.abs(np.load("p.npy") - model.filter(y).probs).max() < 1e-12
    command("hmm", "decode", "m.json", "y.csv", "-o", "states.npy")
    assert np.array_equal(np.load("states.npy"), model.decode(y).states)
    ahead = command.rows("hmm", "forecast", "m.json", "y.npy")
    assert_allclose(probs(ahead), model.forecast(y, steps=1).probs)


def test_a_lag_reaches_across_blocks(command, normal):
    y = np.random.default_rng(1).normal(1.5, 1, 180_000)
    Path("y.csv").write_text("t,y\n" + "".join(f"{t},{value}\n" for t, value in enumerate(y)))
    command("hmm", "smooth", "m.json", "y.csv", "--lag", 2, "-o", "p.csv")
    result = np.loadtxt("p.csv", delimiter=",", skiprows=1)
    assert np.array_equal(result[:, 0], np.arange(len(y)))
    emit, ahead = norm.pdf(y[:, None], [0, 3]), np.ones((len(y), 2))
    for _ in range(2):
        ahead[:-1] = (emit * ahead)[1:] @ STAY
    expected = hmm.load("m.json").filter(y).probs * ahead
    assert np.abs(result[:, 1:] - expected / expected.sum(1, keepdims=True)).max() < 1e-12


def test_fasta_records_across_blocks(command):
    lengths = [5, 0, 2**18 - 5, 300_000, 0, 7, 1, 0]
    shares = [[0.4, 0.1, 0.1, 0.4], [0.1, 0.4, 0.4, 0.1]]
    save_model({"family": "categorical", "symbols": list("ACGT"), "probs": shares})
    codes = np.random.default_rng(2).integers(0, 5, sum(lengths))
    parts = np.split(np.frombuffer(b"aCGtN", np.uint8)[codes], np.cumsum(lengths)[:-1])
    Path("s.fa").write_bytes(
        b"".join(b">r%d x\n%s\n" % (i, p.tobytes()) for i, p in enumerate(parts))
    )
    model, y = hmm.load("m.json"), np.where(codes < 4, codes, np.nan)
    rows = command.rows("hmm", "loglik", "m.json", "s.fa", "--per-sequence")
    assert [row["sequence"] for row in rows] == [f"r{i}" for i in range(len(lengths))]
    expected = [model.loglik(part, codes=True) for part in np.split(y, np.cumsum(lengths)[:-1])]
    assert_allclose([float(row["loglik"]) for row in rows], expected, rtol=1e-11)
    command("hmm", "smooth", "m.json", "s.fa", "-o", "p.npy")
    expected = model.smooth(y, lengths=lengths, codes=True).probs
    assert np.abs(np.load("p.npy") - expected).max() < 1e-12
    tail = command("hmm", "filter", "m.json", "s.fa")[-1000:].splitlines()[-9:]
    assert [line.split(",")[:2] for line in tail[:2]] == [["r3", "299999"], ["r5", "0"]]
    assert len(command.rows("hmm", "forecast", "m.json", "s.fa")) == len(lengths)


def test_impossible_data(command):
    save_model({"family": "categorical", "probs": [[1, 0], [0, 1]]}, [1, 0], np.eye(2))
    for text, line in [("0\n1\n", 2), ("0\n" * 300_000 + "1\n" + "0\n" * 300_000, 300_001)]:
        assert command("hmm", "loglik", "m.json", "-", stdin=text) == "-inf\n"
        assert command.json("hmm", "loglik", "m.json", "-", stdin=text) == {"loglik": None}
        assert '"7"' in command.error("hmm", "loglik", "m.json", "-", stdin=text + "7\n")
        for verb in ["filter", "smooth", "decode", "forecast", "sample-paths"]:
            assert f"input:{line}: " in command.error("hmm", verb, "m.json", "-", stdin=text)


def test_groups(command):
    emission = {"family": "categorical", "symbols": list("ACG"), "probs": np.eye(3).tolist()}
    save_model(emission, [1 / 3] * 3, np.full((3, 3), 1 / 3), states=list("acg"))
    words, text = ["hmm", "decode", "m.json", "-", "--group", "x=c,g"], ">p\nACGA\n>q\nGGC\n"
    assert command(*words, "--only", "x", "--bed", stdin=text) == "p\t1\t3\tx\nq\t0\t3\tx\n"
    assert "".join(row["state"] for row in command.rows(*words, stdin=text)) == "axxaxxx"
    runs = command.json(*words, "--segments", stdin=text)["segments"]
    assert runs["end"] == [1, 3, 4, 3] and [runs["names"][k] for k in runs["state"]] == list("axax")
    assert '"t"' in command.error(*words, "--group", "y=t", stdin=text)
    assert "twice" in command.error(*words, "--group", "y=c", stdin=text)


def test_sampling(command, normal):
    done = command.run("hmm", "sample", CASINO, "--lengths", "3,0,2")
    seed = re.search(r"--seed (\d+)", done.stderr)[1]
    assert done.stdout == command("hmm", "sample", CASINO, "--lengths", "3,0,2", "--seed", seed)
    assert [line[0] for line in done.stdout.splitlines()] == list("s00022")
    draw = command.json("hmm", "sample", CASINO, "--rows", "1e5", "--seed", 1)
    assert np.mean(np.array(draw["observations"]) == 6) == pytest.approx(5 / 18, abs=0.01)
    words = ["hmm", "sample-paths", "m.json", "-", "--draws", 4000, "--seed", 1]
    paths = np.array(command.json(*words, stdin="0\n1.5\n3\n")["paths"])
    assert_allclose(paths.mean(0), reference([0, 1.5, 3])[2][:, 1], atol=4 * 0.5 / 4000**0.5)
    command(*words, "-o", "paths.npy", stdin="0\n1.5\n3\n")
    assert np.array_equal(np.load("paths.npy"), paths.T)


def test_choosing_columns(command, normal):
    words = ["hmm", "loglik", "m.json", "-"]
    expected = command(*words, stdin="y\n4\n5\n")
    assert command(*words, "--column", "b", stdin="y,b\n0,4\n0,5\n") == expected
    assert command(*words, "--column", 1, stdin="0.5,4\n0,5\n") == expected
    assert "--column" in command.error(*words, stdin="0.5,4\n0,5\n")
    assert '"a", "b"' in command.error(*words, stdin="a,b\n0,4\n0,5\n")
    text = "".join(f"{i % 7 / 3},x,{i % 4}\n" for i in range(40))
    families = ["--emission", "2=poisson", "--emission", "0=normal"]
    fit = command.json("hmm", "fit", "-", "--states", 2, *families, "-o", "m.json", stdin=text)
    assert float(command(*words, stdin=text)) == pytest.approx(fit["loglik"])


def test_summary(command):
    assert "loaded" in command("hmm", "summary", CASINO)
    result = command.json("hmm", "summary", CASINO)
    assert_allclose([result["stationary"], result["dwell_times"]], [[2 / 3, 1 / 3], [20, 10]])


def test_demo(command):
    path = f"{Path(command.path).parent}:{os.environ['PATH']}"
    text = subprocess.check_output(
        ["bash", ROOT / "examples/demo.sh"], env={"PATH": path}, text=True
    )
    fitted, true, blind = map(float, re.findall(r"([\d.]+)%", text))
    assert fitted > true - 1 > blind + 5
