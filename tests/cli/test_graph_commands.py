"""latens graph: the answers are checked against the Python package, which has its own tests."""

import gzip
import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from latens import graph
from support import ROOT, data_path

NET = ROOT / "examples" / "greenhouse.bif"
BEDS = ROOT / "examples" / "greenhouse.csv"
MODEL = graph.load(NET)
WILTED = ("--given", "leaves=wilted")


def table(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])


def assert_same_table(text, frame):
    pd.testing.assert_frame_equal(table(text), table(frame.to_csv(index=False)), atol=1e-13)


def test_single_queries(command):
    evidence = {"leaves": "wilted"}
    assert float(command("graph", "log-z", NET, *WILTED)) == MODEL.log_z(evidence)
    for verb, options, expected in [
        ("marginals", [], MODEL.marginals(evidence)),
        ("marginals", ["--targets", "soil,pump"], MODEL.marginals(evidence, ["soil", "pump"])),
        ("decode", [], MODEL.decode(evidence)),
        ("decode", ["--targets", "roots"], MODEL.decode(evidence, "roots")),
        ("joint", ["--targets", "soil,pump"], MODEL.joint(["soil", "pump"], evidence)),
        ("sample", ["--draws", 20, "--seed", 3], MODEL.sample(20, evidence, seed=3)),
    ]:
        assert_same_table(command("graph", verb, NET, *WILTED, *options), expected.to_pandas())


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("verb", ["marginals", "decode"])
def test_json_keys_are_the_python_attributes(command, verb, rows):
    found = command.json("graph", verb, NET, *(("--evidence", BEDS) if rows else WILTED))
    expected = getattr(MODEL, verb)(pd.read_csv(BEDS) if rows else {"leaves": "wilted"})
    found.pop("index", None)
    assert {"variables", "exact", "method"} < set(found)
    for key, value in found.items():
        wanted = getattr(expected, key)
        if isinstance(value, dict):
            assert value == {name: np.asarray(item).tolist() for name, item in wanted.items()}
        else:
            assert value == np.asarray(wanted).tolist()


def test_factor_marginals_leave_out_soft_evidence(command):
    options = ("--soft", "sensor=1,3", "--do", "pump=broken")
    expected = MODEL.factor_marginals(soft={"sensor": [1, 3]}, do={"pump": "broken"})
    found = command.json("graph", "factor-marginals", NET, *options)
    assert found["factors"] == [[list(scope), p.tolist()] for scope, p in expected.factors]
    rows = table(command("graph", "factor-marginals", NET, *options))
    assert_allclose(rows.prob, expected.to_pandas().prob)
    assert rows.iloc[5].tolist()[:3] == [2, "weather pump soil", "cool working dry"]


def test_plan(command):
    rows = command.rows("graph", "plan", NET, "--given", "soil=dry")
    assert [(r["fixed"], r["components"], r["width"]) for r in rows] == [
        ("nothing", "1", "2"),
        ("the evidence", "3", "1"),
    ]
    found = command.json("graph", "plan", NET, "--suggest", 1)
    assert found["operations"] == found["before"]["operations"] == MODEL.plan().operations
    assert list(found["suggestions"]) == list(MODEL.plan(suggest=1).suggestions) != []


def test_a_conditioned_model_is_saved_and_queried(command):
    command("graph", "condition", NET, "--given", "soil=dry", "-o", "rest.uai.gz")
    log_z = float(command("graph", "log-z", "rest.uai.gz", *WILTED))
    assert log_z == pytest.approx(MODEL.log_z({"soil": "dry", "leaves": "wilted"}), abs=1e-13)
    drawing = command("graph", "condition", NET, "--given", "soil=dry", "--format", "dot")
    assert drawing == MODEL.condition({"soil": "dry"}).to_text("dot")
    assert "soil" not in command.json("graph", "condition", NET, "--given", "soil=dry")["states"]


def test_convert(command):
    command("graph", "convert", NET, "-o", "net.xml")
    assert command("graph", "convert", "net.xml", "--format", "bif") == MODEL.to_text("bif")
    assert command("graph", "convert", "-", stdin=NET.read_text()) == MODEL.to_text("uai")
    command("graph", "convert", NET, *WILTED, "-o", "e.evid")
    assert Path("e.evid").read_text() == "1 4 2\n"


def test_the_competitions_outputs(command):
    path = data_path("graph/uai/Promedus_24.uai")
    for verb, suffix in [("marginals", "MAR"), ("log-z", "PR")]:
        command("graph", verb, path, "--evidence", f"{path}.evid", "-o", f"out.{suffix}")
        found, published = (Path(f"{p}.{suffix}").read_text().split() for p in ("out", path))
        assert found[0] == published[0] == suffix
        assert_allclose(np.array(found[1:], float), np.array(published[1:], float), atol=1e-5)
    assert command("graph", "decode", NET, "--uai") == MODEL.decode().to_uai()


@pytest.mark.parametrize("name", ["e.evid", "e.EVID.gz"])
def test_an_evidence_file_of_several_samples_is_a_batch(command, name):
    text = b"2\n1 4 2\n2 0 0 5 1\n"
    Path(name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    found = command.json("graph", "log-z", NET, "--evidence", name)
    assert_allclose(found["log_z"], MODEL.log_z(MODEL.load_evidence(name)))
    assert "one set of evidence" in command.error("graph", "sample", NET, "--evidence", name)


def test_rows_go_on_past_an_impossible_one(command):
    text = "id,pump,soil,note\na,broken,soaked,x\nb,working,NA,y\nc,,dry,z\n"
    done = command.run("graph", "marginals", NET, "--evidence", "-", stdin=text)
    assert_same_table(
        done.stdout, MODEL.marginals(pd.read_csv(io.StringIO(text)), keep="id").to_pandas()
    )
    assert done.stdout.splitlines()[1].startswith("a,impossible,-inf,,")
    assert all(words in done.stderr for words in ('"pump", "soil"', '"note"', "1 impossible"))
    found = command.json("graph", "log-z", NET, "--evidence", "-", stdin=text)
    assert found["log_z"][:2] == [None, pytest.approx(math.log(0.95))]


def test_a_table_of_many_blocks(command):
    frame = MODEL.sample(150_000, seed=1).to_pandas()[["weather", "leaves", "sensor"]]
    frame.loc[::3, "leaves"] = None
    frame.to_csv("rows.csv", index=False)
    command("graph", "marginals", NET, "--evidence", "rows.csv", "-o", "out.npy")
    expected = MODEL.marginals(frame)
    assert_allclose(np.load("out.npy"), np.hstack([expected[v] for v in expected]), atol=1e-14)
    command("graph", "decode", NET, "--evidence", "rows.csv", "--targets", "pump", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), MODEL.decode(frame, "pump").states)
    with Path("rows.csv").open("a") as file:
        file.write("warm,purple,low\n")
    message = command.error("graph", "log-z", NET, "--evidence", "rows.csv", "-o", "out.csv")
    assert 'rows.csv:150002: column "leaves" is "purple"' in message
    assert not Path("out.csv").exists()


def test_declared_states_are_matched_by_name_and_are_never_missing(command):
    states = {"a": ["None", "NA", "x"], "b": [5, 4, 3], "c=d": ["<=1", "a=b", "1,5"]}
    graph.Model(states, [(v, [1, 2, 4]) for v in states]).save("m.uai")
    rows = "a,b\nNone,5\nNA,3.0\n,NA\n"
    found = command.json("graph", "log-z", "m.uai", "--evidence", "-", stdin=rows)
    assert_allclose(np.exp(found["log_z"]), [7, 56, 343])
    found = command.json("graph", "log-z", "m.uai", "--evidence", "-", "--codes", stdin="b\n2\n")
    assert_allclose(np.exp(found["log_z"]), [196])
    for given, z in [("c=d=a=b", 98), ("c=d=1,5", 196), ("b=4", 98)]:
        assert math.exp(
            float(command("graph", "log-z", "m.uai", "--given", given))
        ) == pytest.approx(z)


def test_impossible_evidence(command):
    given = ("--given", "pump=broken", "--given", "soil=soaked")
    assert command("graph", "log-z", NET, *given) == "-inf\n"
    assert "probability zero" in command.error("graph", "marginals", NET, *given)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("marginals net.bif --given leafs=green", 1, 'no variable "leafs"'),
        ("marginals net.bif --given leaves=0", 1, "set codes"),
        ("marginals net.bif --given pump=broken --given pump=working", 1, "given both"),
        ("marginals net.bif --evidence typo.csv", 1, 'typo.csv: column "sensr" names no variable'),
        ("marginals net.bif --evidence beds.csv --given sensor=low", 1, "has a column too"),
        ("marginals net.bif --soft pump=1,2,3", 1, "it has 2 states"),
        ("marginals net.bif --max-operations 10", 1, "out of reach"),
        ("marginals net.bif --method guess", 1, 'no method "guess"'),
        ("marginals net.bif --targets pump --uai", 1, "every variable"),
        ("marginals beds.csv", 1, "beds.csv:1:1: expected the start of a model"),
        ("marginals absent.bif", 1, "absent.bif"),
        ("condition net.bif --given pump=broken -o rest.bif", 1, "write it as UAI"),
        ("marginals net.bif --json --uai", 2, "not both"),
        ("marginals net.bif --keep id", 2, "need a table"),
        ("convert net.bif --given pump=broken", 2, "use condition"),
        ("marginals", 2, "MODEL"),
    ],
)
def test_mistakes(command, words, status, message):
    shutil.copy(NET, "net.bif")
    shutil.copy(BEDS, "beds.csv")
    Path("typo.csv").write_text("leaves,sensr\ngreen,low\n")
    assert message in command.error("graph", *words.split(), status=status)


@pytest.mark.parametrize("shape", ["chain", "ladder", "sliced", "net"])
def test_draws_made_in_blocks_are_those_made_at_once(command, shape):
    rng, n, options = np.random.default_rng(1), 20_000, {}
    if shape == "net":
        tables = {0: [0.5, 0.5]} | dict.fromkeys(range(1, n), ((0.8, 0.2), (0.3, 0.7)))
        model = graph.bayes_net([2] * n, {v: [v // 2] for v in range(3, n)} | {1: 0, 2: 0}, tables)
    else:
        side = {"chain": (1, 1), "ladder": (2, 3), "sliced": (12, 12)}[shape]
        grid = graph.grid(rng.random((*side, 2)), [[2, 1], [1, 2]])
        model = graph.Model([2] * n, [*grid.factors, ([n - 2, n - 1], [[1, 2], [3, 4]])])
        options = {"memory": 20_000_000} if shape == "sliced" else {}
    model.save("m.uai")
    words = [f"--{name}={value}" for name, value in options.items()]
    command("graph", "sample", "m.uai", "--draws=850", "--seed=2", "-o", "draws.npy", *words)
    assert_array_equal(
        np.load("draws.npy"), graph.load("m.uai").sample(850, seed=2, **options).states
    )


def test_a_row_that_may_name_the_variables_in_another_order_is_refused(command):
    graph.Model([2, 2], []).save("m.uai")
    words = ["graph", "log-z", "m.uai", "--evidence=-"]
    assert "may number the columns or be data" in command.error(*words, stdin="1;0\n0;0\n")


@pytest.mark.parametrize("method", ["cut", "expansion", "swap", "trws", "icm", "local", "best"])
def test_decoding_methods(command, tmp_path, method):
    nodes = np.random.default_rng(1).random((5, 5, 2))
    graph.grid(nodes, [[2, 1], [1, 2]]).save(tmp_path / "grid.uai")
    expected = graph.load(tmp_path / "grid.uai").decode({7: 1}, method=method)
    arguments = ["decode", tmp_path / "grid.uai", "--given", "7=1", "--method", method, "--json"]
    found = json.loads(command("graph", *arguments))
    assert found["states"] == expected.states.tolist()
    for key in ["method", "exact", "log_weight", "bound", "gap"]:
        assert found[key] == getattr(expected, key)


def test_a_row_with_nothing_observed_is_answered(command):
    text = "leaves,soil\n,\nwilted,\n,\n"
    rows = command.rows("graph", "log-z", NET, "--evidence=-", stdin=text)
    assert_allclose([float(row["log_z"]) for row in rows], MODEL.log_z(table(text)), atol=1e-12)


def test_several_variables_in_one_given(command):
    assert "repeat the option" in command.error(
        "graph", "log-z", NET, "--given=soil=dry,pump=broken"
    )


@pytest.mark.parametrize("verb", ["log-z", "marginals", "decode"])
def test_a_table_given_as_in_the_other_families(command, verb):
    assert "--evidence FILE" in command.error("graph", verb, NET, "rows.csv", status=2)
