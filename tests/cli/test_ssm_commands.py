"""The ssm commands, which must give what Python does."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latens import ssm
from support import ROOT

FIBONACCI = ROOT / "examples" / "fibonacci.ssm", ROOT / "examples" / "fibonacci.csv"
TEXT = """param gain = [1, 1]
time day by 1
input u
initial { v ~ normal([0, 5], 1) }
step { v ~ normal(v + gain * u, 1) }
observe { y ~ normal(sum(v), 1); report m = [[1, 2], [3, 4]] * v.(0) }
"""
DATA = "note,day,Y,u\na,2024-02-27,5.5,1\nb,2024-02-29,,0\nc,2024-03-02,9,2\n"
MODEL = ssm.Model(TEXT)
FRAME = pd.read_csv(io.StringIO(DATA))
WORDS = ["m.ssm", "data.csv", "--seed=3", "--particles=40", "--replicates=2", "--param=gain=2,-1"]
OPTIONS = {"seed": 3, "particles": 40, "replicates": 2, "params": {"gain": [2, -1]}}


@pytest.fixture(autouse=True)
def files(command):
    Path("m.ssm").write_text(TEXT)
    Path("data.csv").write_text(DATA)


def frame_of(text):
    return pd.read_csv(io.StringIO(text))


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert list(found) == [str(key) for key in expected]
        for key, value in expected.items():
            assert_same(found[str(key)], value)
    elif np.asarray(expected).dtype.kind == "M":
        assert list(np.array(found, "M8[us]")) == list(expected)
    else:
        assert found == np.asarray(expected).tolist()


def test_the_first_fibonacci_term(command):
    done = command.run("ssm", "smooth", *FIBONACCI, "--particles", "100000", "--seed", 1)
    assert frame_of(done.stdout).x_mean[0] == pytest.approx(4.947, abs=0.03)
    assert "lowest effective sample size" in done.stderr
    loglik = command("ssm", "loglik", *FIBONACCI, "--particles", "100000", "--seed", 1)
    assert float(loglik) == pytest.approx(-21.484, abs=0.05)


@pytest.mark.parametrize(
    ("verb", "words", "options"),
    [
        (
            "filter",
            "--keep-particles --resampling residual --ess-threshold 1",
            {"keep_particles": True, "resampling": "residual", "ess_threshold": 1},
        ),
        ("smooth", "--draws 5", {"draws": 5}),
        ("forecast", "--steps 2", {"steps": 2}),
    ],
)
def test_json_holds_the_attributes_of_the_python_result(command, verb, words, options):
    found = command.json("ssm", verb, *WORDS, *words.split(), "--quantiles", "0.1,0.9")
    result = getattr(MODEL, verb)(FRAME, **OPTIONS, **options, quantiles=[0.1, 0.9])
    found.pop("index", None)
    assert set(found) == {name for name in vars(result) if name[0] != "_"} - {"cov"}
    for key, value in found.items():
        assert_same(value, getattr(result, key))


@pytest.mark.parametrize("verb", ["filter", "smooth", "forecast"])
def test_tables_are_those_of_python(command, verb):
    words, options = (["--steps", 2], {"steps": 2}) if verb == "forecast" else ([], {})
    found = frame_of(command("ssm", verb, *WORDS, *words, "--quantiles", "0.5"))
    expected = getattr(MODEL, verb)(FRAME, **OPTIONS, **options, quantiles=0.5).to_pandas()
    found["day"] = pd.to_datetime(found.day)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def test_draws_and_particles_come_as_long_tables(command):
    paths = frame_of(command("ssm", "smooth", *WORDS, "--draws", 4))
    assert list(paths.draw) == list(np.repeat(range(4), 3))
    assert list(paths.day) == list(FRAME.day) * 4
    expected = MODEL.smooth(FRAME, draws=4, **OPTIONS).paths["v"]
    assert list(paths["v.(1)"]) == list(expected[..., 1].ravel())
    cloud = frame_of(command("ssm", "filter", *WORDS, "--keep-particles"))
    kept = MODEL.filter(FRAME, keep_particles=True, **OPTIONS)
    assert list(cloud.day) == list(np.repeat(FRAME.day, 80))
    assert list(cloud["v.(1)"]) == list(kept.particles["v"][..., 1].ravel())
    assert list(cloud.weight) == list(kept.weights.ravel())
    assert list(cloud.parent) == list(kept.parents.ravel())


def test_a_sample_takes_steps_times_or_data_and_can_be_filtered(command):
    drawn = command("ssm", "sample", FIBONACCI[0], "--steps", 5, "--seed", 1)
    model = ssm.load(FIBONACCI[0])
    y = model.sample(5, seed=1)["y"]
    assert list(frame_of(drawn).y) == list(y)
    loglik = command("ssm", "loglik", FIBONACCI[0], "-", "--seed", 1, stdin=drawn)
    assert float(loglik) == model.loglik(y, seed=1)
    assert len(command.rows("ssm", "sample", *FIBONACCI)) == 7
    flu = ROOT / "examples" / "flu.ssm"
    for times in ("1:2:0.5", "1,1.5,2"):
        assert list(frame_of(command("ssm", "sample", flu, "--times", times)).day) == [1, 1.5, 2]
    like = command.json("ssm", "sample", "m.ssm", "data.csv", "--seed", 1, "--draws", 2)
    expected = MODEL.sample(times=FRAME.day, inputs=FRAME, seed=1, draws=2)
    assert_same(like["observations"], expected.observations)
    assert like["times"] == list(FRAME.day)


def test_inputs_may_have_their_own_file_and_data_no_header(command):
    expected = command("ssm", "loglik", *WORDS)
    FRAME[["day", "u"]].to_csv("inputs.csv", index=False)
    FRAME[["day", "Y"]].to_csv("data.csv", index=False)
    assert command("ssm", "loglik", *WORDS, "--inputs", "inputs.csv") == expected
    assert '"u"' in command.error("ssm", "loglik", *WORDS)
    FRAME[["day", "Y", "u"]].to_csv("data.csv", index=False, header=False)
    assert command("ssm", "loglik", *WORDS) == expected


def test_a_fault_in_interleaved_inputs_names_its_line(command):
    Path("data.csv").write_text("id,day,y\na,1,1\nb,1,1\na,2,1\nb,2,1\n")
    Path("u.csv").write_text("id,day,u\na,1,1\nb,1,1\nb,0,1\na,2,1\n")
    assert "u.csv:4: " in command.error("ssm", "loglik", *WORDS, "--by=id", "--inputs=u.csv")


def test_faults_name_the_file_and_the_line(command):
    Path("data.csv").write_text(DATA.replace("03-02", "02-01"))
    message = command.error("ssm", "filter", *WORDS)
    assert "data.csv:4: time runs backwards, from 2024-02-29 to 2024-02-01" in message
    Path("counts.csv").write_text("y\n4\n-3\n")
    assert "counts.csv:3: " in command.error("ssm", "smooth", FIBONACCI[0], "counts.csv")
    Path("m.ssm").write_text(TEXT.replace("gain * u", "gian * u"))
    assert "m.ssm:5:" in command.error("ssm", "filter", *WORDS)


@pytest.mark.parametrize(
    "words", ["", "--steps 1 --times 1", "--times 5:1", "--steps 1 --param gain=high"]
)
def test_wrong_usage(command, words):
    assert "--" in command.error("ssm", "forecast", "m.ssm", "data.csv", *words.split(), status=2)


@pytest.mark.parametrize("times", [(202351, 202352, 202401), (202311, 202312, 202401)])
def test_weeks_and_months_packed_into_numbers(command, times):
    Path("data.csv").write_text("day,y,u\n" + "".join(f"{time},1,1\n" for time in times))
    assert "look like weeks or months" in command.error("ssm", "loglik", *WORDS)


def test_dates_and_numbers_are_not_mixed(command):
    Path("u.csv").write_text("day,u\n0,1\n")
    assert "write both alike" in command.error("ssm", "loglik", *WORDS, "--inputs=u.csv")
    Path("data.csv").write_text("day,y,u\n20240229,1,1\n20240301,1,1\n")
    assert "look like dates" in command.error("ssm", "loglik", *WORDS)
    packed = command("ssm", "loglik", *WORDS, "--date-format=%Y%m%d")
    Path("data.csv").write_text("day,y,u\n2024-02-29,1,1\n2024-03-01,1,1\n")
    assert command("ssm", "loglik", *WORDS) == packed


def test_a_range_of_dates(command):
    rows = command.rows("ssm", "forecast", *WORDS, "--times=2024-03-03:2024-03-17:7")
    assert [row["day"] for row in rows] == ["2024-03-03", "2024-03-10", "2024-03-17"]


@pytest.mark.parametrize(
    ("words", "draws"),
    [
        (["loglik"], False),
        (["filter"], False),
        (["smooth"], False),
        (["smooth", "--draws=2"], True),
        (["smooth", "--json"], True),
        (["loglik", "--method=particle"], True),
    ],
)
def test_a_fresh_seed_is_reported_only_if_something_is_drawn(command, words, draws):
    done = command.run("ssm", words[0], "m.ssm", "data.csv", *words[1:])
    assert (done.returncode, "add --seed" in done.stderr) == (0, draws)


@pytest.mark.parametrize("line", ["observe { Reported cases ~ poisson(x) }", "time Week ending"])
def test_a_name_with_a_space_needs_backquotes(command, line):
    Path("m.ssm").write_text(f"initial {{ x = 1 }}\n{line}\n")
    assert "`backquotes`" in command.error("ssm", "sample", "m.ssm", "--steps=1")
