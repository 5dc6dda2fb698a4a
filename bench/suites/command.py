"""The `latens` command on a million-row CSV, beside a script that uses pandas and hmmlearn."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from harness import COMMAND, Cell, Job, Table, close
from latens import hmm

TITLE = "The command line"
PEERS = ["hmmlearn==0.3.3", "pandas"]
N_ROWS = 1_000_000
UPDATES = 10

PEER_SCRIPT = """
import json, sys
import numpy as np
import pandas as pd
from hmmlearn import hmm

verb, updates = sys.argv[1], int(sys.argv[2])
spec = json.load(open("model.json"))
emission = spec["emissions"][0]
settings = dict(implementation="scaling", init_params="", n_iter=updates, tol=-np.inf)
passes_through = verb in ("smooth", "decode")
data = pd.read_csv("data.csv", usecols=None if passes_through else ["y"])
y = data.pop("y").to_numpy()[:, None]
if emission["family"] == "categorical":
    model = hmm.CategoricalHMM(len(spec["initial"]), **settings)
    model.emissionprob_ = np.array(emission["probs"])
else:
    model = hmm.GaussianHMM(len(spec["initial"]), covars_prior=0, **settings)
    model.means_ = np.array(emission["mean"], float)[:, None]
    model.covars_ = np.array(emission["sd"], float)[:, None] ** 2
model.startprob_, model.transmat_ = np.array(spec["initial"]), np.array(spec["transition"])

if verb == "loglik":
    print(model.score(y), file=open("out", "w"))
elif verb == "fit":
    json.dump({"transition": model.fit(y).transmat_.tolist()}, open("out", "w"))
else:
    answer = model.predict_proba(y) if verb == "smooth" else model.decode(y)[1]
    pd.concat([data, pd.DataFrame(answer)], axis=1).to_csv("out", index=False)
"""


def make_files(is_normal):
    """A folder with model.json and data.csv."""
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    if is_normal:
        transition = 0.85 * np.eye(3) + 0.05
        model = hmm.Model([0.3, 0.3, 0.4], transition, {"y": hmm.Normal([0, 2, 5], [1, 1, 2])})
        y = model.sample(N_ROWS, seed=1).to_pandas()["y"].tolist()
        times = (np.datetime64("2020-01-01T00:00") + np.arange(N_ROWS)).astype(str).tolist()
        lines = ["time,y", *(f"{time},{value}" for time, value in zip(times, y, strict=True))]
    else:
        dice = hmm.Categorical([[1 / 6] * 6, [0.11, 0.09, 0.1, 0.12, 0.08, 0.5]])
        model = hmm.Model([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], {"y": dice})
        lines = ["y", *map(str, model.sample(N_ROWS, seed=1).to_pandas()["y"])]
    model.save(folder / "model.json")
    (folder / "data.csv").write_text("\n".join(lines) + "\n")
    return folder


def read_answer(verb, folder, _):
    """Paths are compared by the share of each state, since several may be equally probable."""
    if verb == "loglik":
        return float((folder / "out").read_text())
    if verb == "fit":
        return np.array(json.loads((folder / "out").read_text())["transition"])
    last = np.array(
        [row.rpartition(",")[2] for row in (folder / "out").read_text().split()[1:]], float
    )
    return last if verb == "smooth" else np.bincount(last.astype(int)) / N_ROWS


def process_job(words, verb, is_normal):
    folder = make_files(is_normal)
    return Job(
        partial(subprocess.run, words, cwd=folder, check=True, stderr=subprocess.DEVNULL),
        partial(read_answer, verb, folder),
        before=partial((folder / "out").unlink, missing_ok=True),
    )


def cell(verb, is_normal):
    words = ["model.json", "data.csv"]
    if verb == "fit":
        words = ["--start", *words, "--max-iter", str(UPDATES), "--tol", "0"]
    ours = [COMMAND, "hmm", verb, *words, "-o", "out"]
    theirs = [sys.executable, "-c", PEER_SCRIPT, verb, str(UPDATES)]
    label = "3 states, times and normal values" if is_normal else "2 states, rolls of a die"
    return Cell(
        f"{verb}, {label}",
        partial(process_job, ours, verb, is_normal),
        {"pandas and hmmlearn": partial(process_job, theirs, verb, is_normal)},
        agree=close(0, 1e-3) if verb == "decode" else close(1e-9, 1e-8),
        target=5,
    )


def tables():
    verbs = ["loglik", "smooth", "decode", "fit"]
    yield Table(
        "A million-row CSV, whole process",
        "ms",
        [cell(verb, is_normal) for is_normal in (False, True) for verb in verbs],
        note="From the start of the process, Python's imports included, to its end.\n"
        f"smooth and decode write a CSV with a row for each row, and fit makes {UPDATES} updates.",
    )
