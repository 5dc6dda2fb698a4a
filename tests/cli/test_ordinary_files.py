"""Every table of every family, saved as people do, gives what the clean one does."""

import csv
import html
import io
import re
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from latens import bayes, graph, hmm
from support import ROOT

NET = ROOT / "examples" / "greenhouse.bif"
DAYS = ["2024-01-13", "2024-01-14", "2024-01-15", "2024-01-16"]
COUNTS, LEVELS = [3, 0, None, 12], [1.5, -2.25, 0.5, 7.75]
SERIES = {"date": DAYS, "n": COUNTS}
INPUTS = {"date": DAYS, "été": LEVELS}
NODES = {"id": ["a", "b", "c", "d"], "label": ["ill", "well", None, "ill"], "x": LEVELS}
EDGES = {"from": ["a", "b", "c"], "to": ["b", "c", "d"], "w": LEVELS[:3]}
SEEN = {"weather": ["warm", "cool", "hot"], "leaves": ["green", None, "wilted"]}
WALK = """time date
input `été`
param s = 1
initial { x ~ normal(0, 1) }
step { x ~ normal(x, s) }
observe { n ~ normal(x + `été`, 1) }
"""
PRIOR = "gamma_poisson(1, 1)"

# Each reads its table from t.csv.
READERS = {
    "hmm data": (SERIES, "hmm smooth count.json t.csv"),
    "hmm fit": (SERIES, "hmm fit t.csv --states 1 --emission poisson --seed 1"),
    "hmm inputs": (INPUTS, "hmm forecast line.json --inputs t.csv"),
    "tracks": ({"date": DAYS, "x": LEVELS, "y": COUNTS}, "hmm steps-and-angles t.csv"),
    "ssm data": (SERIES | INPUTS, "ssm filter walk.ssm t.csv --seed 1"),
    "ssm inputs": (INPUTS, "ssm loglik walk.ssm series.csv --inputs t.csv"),
    "ssm draws": (
        {"chain": [0, 0, 1], "s": [0.5, 2, 1.25]},
        "ssm forecast walk.ssm series.csv --inputs inputs.csv --posterior t.csv --steps 1 --seed 1",
    ),
    "bayes groups": (
        SERIES | {"site": ["a", "b", "a", "b"], "area": [0.5, 2, 1, 1.5]},
        "bayes update prior.json t.csv --by site --exposure area",
    ),
    "bayes new rows": (SERIES, "bayes predict prior.json --new t.csv"),
    "changepoints": (SERIES, "bayes changepoints prior.json t.csv"),
    "evidence": (SEEN, "graph log-z net.bif --evidence t.csv"),
    "weights": (
        SEEN | {"n": [2, 0.5, 7]},
        "graph fit net.bif t.csv --weights n --warm-start --max-iter 2 --restarts 1",
    ),
    "nodes": (NODES, "graph fit-loglinear t.csv edges.csv"),
    "edges": (EDGES, "graph fit-loglinear nodes.csv t.csv"),
}


def saved(table, name=str, cell=str, missing="", end="\n", **dialect):
    file = io.StringIO()
    writer = csv.writer(file, lineterminator=end, **dialect)
    writer.writerow(map(name, table))
    for row in zip(*table.values(), strict=True):
        writer.writerow(missing if value is None else cell(value) for value in row)
    return file.getvalue()


def with_comma(value):
    return str(value).replace(".", ",")


FORMS = {
    "tabs": lambda table: saved(table, cell=with_comma, delimiter="\t"),
    "semicolons": lambda table: saved(table, cell=with_comma, delimiter=";"),
    "byte-order mark and CRLF": lambda table: "\ufeff" + saved(table, end="\r\n"),
    "quotes": lambda table: saved(table, quoting=csv.QUOTE_ALL),
    "spaces": lambda table: saved(table).replace(",", " , "),
    "blank rows": lambda table: "\n" + saved(table, end="\n\n"),
    "title": lambda table: "Survey of the north field\n\n" + saved(table),
    "letter case": lambda table: saved(table, name=str.upper),
    "accents apart": lambda table: unicodedata.normalize("NFD", saved(table)),
    "NA": lambda table: saved(table, missing="NA"),
    "#N/A": lambda table: saved(table, missing="#N/A"),
    "counts as 3.0": lambda table: saved(table, cell=lambda x: float(x) if type(x) is int else x),
}


@pytest.fixture(autouse=True)
def files(command):
    hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], {"n": hmm.Poisson([1, 10])}).save("count.json")
    line = hmm.Normal([0], [1], coefficients=[[2]], covariates=["été"], columns="n")
    hmm.Model([1], [[1]], line).save("line.json")
    bayes.GammaPoisson(1, 1).save("prior.json")
    Path("walk.ssm").write_text(WALK, "utf-8")
    Path("net.bif").write_bytes(NET.read_bytes())
    for name, table in {"series": SERIES, "inputs": INPUTS, "nodes": NODES, "edges": EDGES}.items():
        Path(f"{name}.csv").write_text(saved(table), "utf-8")


def answer(command, words, text):
    """The output in small letters, as it repeats the columns' names."""
    Path("t.csv").write_bytes(text.encode())
    return command(*words.split()).lower()


@pytest.mark.parametrize("reader", READERS)
def test_each_form_gives_the_clean_result(command, reader):
    table, words = READERS[reader]
    expected = answer(command, words, saved(table))
    for name, form in FORMS.items():
        assert answer(command, words, form(table)) == expected, name


@pytest.mark.parametrize(
    "reader", ["hmm data", "hmm inputs", "ssm data", "ssm inputs", "changepoints", "bayes new rows"]
)
def test_a_table_may_have_no_header(command, reader):
    table, words = READERS[reader]
    expected = answer(command, words, saved(table)).splitlines()
    assert answer(command, words, saved(table).partition("\n")[2]).splitlines()[-1] == expected[-1]


def test_the_clean_results_are_right(command):
    def column(reader, name):
        table, words = READERS[reader]
        return pd.read_csv(io.StringIO(answer(command, words, saved(table))))[name]

    assert list(column("hmm data", "date")) == list(column("ssm data", "date")) == DAYS
    assert_allclose(column("hmm inputs", "n_mean"), 2 * np.array(LEVELS))
    assert_allclose(column("ssm data", "x_mean")[0], (COUNTS[0] - LEVELS[0]) / 2)
    assert_allclose(column("tracks", "step")[0], np.hypot(3.75, 3))
    assert_allclose(column("bayes groups", "mean"), [4 / 1.5, 13 / 4.5])
    assert_allclose(column("bayes new rows", "log_predictive")[3], stats.nbinom.logpmf(12, 1, 0.5))
    cool = graph.load(NET).marginals()["weather"][0]
    assert_allclose(column("evidence", "log_z")[1], np.log(cool))


def test_evidence_may_keep_no_ids(command):
    words = "graph", "log-z", NET, "--evidence", "-", "--keep", ""
    assert list(command.rows(*words, stdin="id,weather\nx,hot\n")[0]) == ["status", "log_z"]


def test_no_break_spaces_may_pad_a_number(command):
    assert command.json("bayes", "update", PRIOR, "-", stdin="n\n\xa01\n2\xa0\n")["shape"] == 4


def test_python_finds_a_column_in_another_case_or_form():
    for name in "ÉTÉ", unicodedata.normalize("NFD", "été"):
        loglik = hmm.load("line.json").loglik({name: [1], "other": ["x"], "n": [2]})
        assert_allclose(loglik, stats.norm.logpdf(0))


TWINS = [
    ("sick", "SICK", "letter case"),
    ("brûlé", "BRÛLÉ", "letter case"),
    ("brûlé", unicodedata.normalize("NFD", "brûlé"), "their Unicode form"),
    ("very ill", "very\xa0ill", "their Unicode form"),
    ("sick", "sick.", "spaces, quotes, a full stop"),
    ("A", "A ", "spaces, quotes, a full stop"),
]


@pytest.mark.parametrize(("label", "twin", "difference"), TWINS)
def test_a_label_typed_twice_is_never_two_in_silence(command, label, twin, difference):
    cause = re.compile(f'"({label}|{twin})" and "({label}|{twin})" differ only in {difference}')
    labels = [label, twin, "well", label]
    text = saved(NODES | {"label": labels, "n": COUNTS[:2] * 2}, quoting=csv.QUOTE_ALL)
    fit = "graph", "fit-loglinear", "-", "edges.csv"
    assert cause.search(command.error(*fit, stdin=text))
    command(*fit, "--states", f"{label},{twin},well", stdin=text)
    grouped = "bayes", "update", PRIOR, "-", "--by", "label", "--column", "n"
    assert cause.search(command.run(*grouped, stdin=text).stderr)
    assert any(map(cause.search, hmm.fit(labels, 1, "categorical").warnings))


def test_labels_that_truly_differ_are_no_twins(command):
    labels = ["A", "a", "é", "É", "è", "e", ".", "..", "1.5", "15", "well"]
    assert not any("differ" in each for each in hmm.fit(labels, 1, "categorical").warnings)
    assert "letter case" in command.run("crf", "fit", "-", stdin="PER\ta\nPer\tb\n").stderr


def test_dates_that_cannot_be_read_are_pointed_out(command):
    words = "hmm", "loglik", "count.json", "-"
    assert "order is not checked" in command.run(*words, stdin="date,n\n3 mai 2024,1\n").stderr
    assert not command.run(*words, stdin="date,n\n20240503,1\n").stderr


HOSTILE = ["007", "1e3", "=1+1", "@x", 'a"b\\', "<b>&", "x,y;z", "12345678901234567890"]


def test_text_stays_text_in_each_format(command):
    nodes = {"id": HOSTILE, "x": range(len(HOSTILE)), "label": ["=a", "007"] * 4}
    Path("n.csv").write_text(saved(nodes))
    Path("e.csv").write_text(saved({"from": HOSTILE[:-1], "to": HOSTILE[1:]}))
    command("graph", "fit-loglinear", "n.csv", "e.csv", "-o", "m.json")
    command("graph", "apply", "m.json", "n.csv", "e.csv", "-o", "g.uai")
    assert command.json("graph", "marginals", "g.uai")["variables"] == HOSTILE
    rows = command.rows("graph", "marginals", "g.uai", "--plot", "p.svg")
    guarded = ["'" * (name[0] in "=@") + name for name in HOSTILE]
    assert [row["variable"] for row in rows[::2]] == guarded
    assert [row["state"] for row in rows[:2]] == ["007", "'=a"]
    shown = " ".join(ElementTree.parse("p.svg").getroot().itertext())
    assert all(name in shown for name in HOSTILE[:-1])
    dot = command("graph", "convert", "g.uai", "--format", "dot")
    quoted = {re.sub(r"\\(.)", r"\1", each) for each in re.findall(r'"((?:[^"\\]|\\.)*)"', dot)}
    assert set(map(html.unescape, quoted)) >= set(HOSTILE)
