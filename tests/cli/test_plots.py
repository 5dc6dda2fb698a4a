"""--plot. The values are read back from the SVG through its own tick labels."""

import os
import re
import shlex
import xml.etree.ElementTree as ET
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from latens import hmm
from support import ROOT

EXAMPLES = ROOT / "examples"
CASINO, NILE = EXAMPLES / "casino.json", EXAMPLES / "nile.ssm"
SVG = "{http://www.w3.org/2000/svg}"


def stretches(path):
    """The points of each stretch of a path, in pixels."""
    found = []
    for verb, numbers in re.findall(r"([Mlhv])([-\d ]+)", path.get("d")):
        step = [int(number) / 10 for number in re.findall(r"-?\d+", numbers)]
        step = {"h": [*step, 0], "v": [0, *step]}.get(verb, step)
        if verb == "M":
            found.append([])
        found[-1].append(step)
    return [np.cumsum(steps, axis=0) for steps in found]


def scale(group, attribute, baseline):
    labels = [text.text.replace(",", "").replace("\N{MINUS SIGN}", "-") for text in group]
    places = [float(text.get(attribute)) - baseline for text in group]
    return np.poly1d(np.polyfit(places, [float(label) for label in labels], 1))


class Picture:
    def __init__(self, path="p.svg"):
        self.root = ET.parse(path).getroot()
        self.panels = self.root.findall(f"{SVG}g")
        self.texts = [text.text for text in self.root.iter(f"{SVG}text")]

    def axis(self, panel, name):
        return self.panels[panel].find(f"{SVG}g[@class='{name}']")

    def marks(self, panel, kind, *, y=True):
        """For each mark of a kind, its stretches in the units of the axes."""
        to_x = scale(
            self.axis(panel, "x") if len(self.axis(panel, "x")) else self.axis(-1, "x"), "x", 0
        )
        to_y = scale(self.axis(panel, "y"), "y", 4) if y else np.negative
        return [
            [np.column_stack([to_x(part[:, 0]), to_y(part[:, 1])]) for part in stretches(path)]
            for path in self.panels[panel].findall(f"{SVG}path[@class='{kind}']")
        ]


def edges(band, x):
    """A band's lower and upper edges at some places."""
    turn = band[:, 0].argmax() + 1
    return np.interp(x, *band[:turn].T), np.interp(x, *band[turn:][::-1].T)


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def write(name, header, *columns):
    lines = [",".join(map(str, cells)) for cells in zip(*columns, strict=True)]
    Path(name).write_text("\n".join([header, *lines]) + "\n")


@pytest.fixture
def levels(command):
    """A model with two levels, and 60 yearly rows from it."""
    model = hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], hmm.Normal([0, 3], [1, 1]))
    model.save("m.json")
    y = model.sample(60, seed=1).observations
    write("y.csv", "year,volume", range(1900, 1960), y)
    return y


def test_the_readme_shows_what_its_commands_make(command):
    block = re.search(r"```sh\n([^`]*--plot casino.svg[^`]*)```", (ROOT / "README.md").read_text())
    os.symlink(EXAMPLES, "examples")
    for line in block[1].splitlines():
        command(*shlex.split(line)[1:])
    made, kept = Picture("casino.svg"), Picture(ROOT / "docs" / "casino.svg")
    assert made.texts == kept.texts
    for paths in zip(*(each.root.iter(f"{SVG}path") for each in (made, kept)), strict=True):
        ours, theirs = (np.concatenate(stretches(path)) for path in paths)
        np.testing.assert_allclose(ours, theirs, atol=0.11)


@pytest.mark.parametrize("verb", [["filter"], ["smooth"], ["smooth", "--lag", 3]])
def test_states_are_drawn_at_their_times(command, levels, verb):
    probs = column(command.rows("hmm", *verb, "m.json", "y.csv", "--plot", "p.svg"), "p_1")
    picture, years = Picture(), np.arange(1900, 1960)
    ((line,),) = picture.marks(0, "line")
    np.testing.assert_allclose(np.interp(years, *line.T), levels, atol=0.06)
    np.testing.assert_allclose(edges(picture.marks(1, "band")[1][0], years)[1], probs, atol=0.005)
    shaded = [any(b[0, 0] < year < b[1, 0] for b in picture.marks(0, "boxes")[1]) for year in years]
    assert shaded == list(probs > 0.5)
    assert {"year", "volume", "state 1"} <= set(picture.texts)


def test_a_million_rows_make_a_small_file_that_keeps_a_spike(command, levels):
    y = np.random.default_rng(1).normal(size=1_000_000)
    y[[123_456, 876_543]] = 30, -20
    np.save("y.npy", y)
    for verb in (["filter"], ["smooth"], ["smooth", "--lag", 5], ["decode"]):
        command("hmm", *verb, "m.json", "y.npy", "-o", "out.npy", "--plot", "p.svg")
        assert os.path.getsize("p.svg") < 80_000
        line = max((np.concatenate(mark) for mark in Picture().marks(0, "line")), key=len)
        for row, at in ((123_456, line[:, 1].argmax()), (876_543, line[:, 1].argmin())):
            assert abs(line[at, 0] - row) < 1500 and abs(line[at, 1] - y[row]) < 0.1
        assert Picture().texts[-1].startswith("1,000,000 rows")
    command("hmm", "forecast", "m.json", "y.npy", "--steps", 5, "--plot", "p.svg")
    points = np.array([point[0] for point in Picture().marks(0, "points")[0]])
    np.testing.assert_allclose(points, np.column_stack([range(-39, 1), y[-40:]]), atol=0.03)


@pytest.mark.parametrize(
    ("spelling", "days", "label"),
    [("%Y-%m-%d", 1, "2020-01-30"), ("%d/%m/%Y", 7, "2020-07"), ("%Y-%m-%d", 100, "2030")],
)
def test_dates_label_the_axis(command, levels, spelling, days, label):
    dates = [date(2020, 1, 1) + timedelta(days * i) for i in range(60)]
    write("y.csv", "when,y", [day.strftime(spelling) for day in dates], levels)
    command("hmm", "decode", "m.json", "y.csv", "--plot", "p.svg")
    picture = Picture()
    (tick,) = (text for text in picture.axis(-1, "x") if text.text == label)
    (line,) = stretches(picture.panels[0].find(f"{SVG}path[@class='line']"))
    share = (float(tick.get("x")) - line[0, 0]) / (line[-1, 0] - line[0, 0])
    named = date.fromisoformat((label + "-01-01")[:10])
    assert share == pytest.approx((named - dates[0]) / (dates[-1] - dates[0]), abs=1e-3)


def test_labels_stay_text(command, levels):
    names = [b"<script>&amp;]]>", b"bell\x07", b"caf\xe9", "\uffff\u00e9".encode(), b"x" * 300]
    rows = [b"%s,%d" % (name, i) for name in names for i in range(3)]
    Path("y.csv").write_bytes(b"\n".join([b"g,a<b", *rows]))
    words = "gamma_poisson(1, 1)", "y.csv", "--by", "g", "--plot", "p.svg"
    command("bayes", "update", *words)
    shown = {"<script>&amp;]]>", "bell\ufffd", "caf\ufffd", "\ufffd\u00e9", "x" * 44 + "…"}
    assert shown <= set(Picture().texts)
    command("bayes", "changepoints", *words)
    assert "a<b" in Picture().texts


@pytest.mark.parametrize("verb", [["filter"], ["smooth"], ["forecast", "--steps", 5]])
@pytest.mark.parametrize("method", [[], ["--particles", 500]])
def test_bands_are_the_quantiles_and_change_no_output(command, verb, method):
    y = 1000 + np.cumsum(np.random.default_rng(1).normal(0, 90, 30))
    write("y.csv", "volume", y)
    words = "ssm", *verb, NILE, "y.csv", "--seed", 1, *method
    for more in ([], ["--quantiles", "0.1,0.5"], ["--json"]):
        assert command(*words, *more, "--plot", "p.svg") == command(*words, *more)
    rows = command.rows(*words, "--quantiles", "0.025,0.975")
    name, x = ("volume", range(1, 6)) if verb[0] == "forecast" else ("level", range(30))
    picture = Picture()
    expected = column(rows, f"{name}_q0.025"), column(rows, f"{name}_q0.975")
    np.testing.assert_allclose(edges(picture.marks(0, "band")[0][0], x), expected, atol=3)
    np.testing.assert_allclose([p[0, 1] for p in picture.marks(0, "points")[0]], y, atol=2)
    assert ("ESS" in picture.texts) == (bool(method) and name == "level")


def test_prior_against_posterior(command):
    totals = "--total", "events=12", "--total", "exposure=3"
    command("bayes", "update", "gamma_poisson(2, 1)", *totals, "--plot", "p.svg")
    (prior,), (posterior,) = Picture().marks(0, "line")
    after = stats.gamma(14, scale=1 / 4)
    np.testing.assert_allclose(prior[:, 1], stats.gamma.pdf(prior[:, 0], 2), atol=0.004)
    np.testing.assert_allclose(posterior[:, 1], after.pdf(posterior[:, 0]), atol=0.004)
    x = Picture().marks(0, "band")[0][0][:, 0]
    np.testing.assert_allclose([x.min(), x.max()], after.interval(0.95), atol=0.01)


def test_marginals(command):
    words = EXAMPLES / "greenhouse.bif", "--given", "leaves=wilted", "--plot", "p.svg"
    rows = command.rows("graph", "marginals", *words)
    picture = Picture()
    lengths = [bar[1, 0] for bar in picture.marks(0, "boxes", y=False)[0]]
    np.testing.assert_allclose(lengths, column(rows, "prob"), atol=0.001)
    labels = [text.text for text in picture.axis(0, "y")]
    assert labels == [f"{row['variable']} = {row['state']}" for row in rows]
    command("graph", "marginals", *words, "--method", "mean_field")
    assert "approximate" in Picture().texts[-1]


@pytest.mark.parametrize("online", [[], ["--online"]])
def test_changepoints(command, online):
    write("y.csv", "year,count", range(1900, 1940), [1, 2] * 10 + [12, 14] * 10)
    words = "gamma_poisson(1, 0.2)", "y.csv", *online, "--plot", "p.svg"
    rows = command.rows("bayes", "changepoints", *words)
    highest = max((spike[-1] for spike in Picture().marks(1, "line")[0]), key=lambda top: top[1])
    np.testing.assert_allclose(highest, [1920, column(rows, "prob").max()], atol=0.02)
    mean, *cuts = Picture().marks(0, "line")
    np.testing.assert_allclose(
        np.interp(range(1900, 1940), *mean[0].T), column(rows, "rate"), atol=0.06
    )
    assert [round(cut[0][0, 0]) for cut in cuts] == ([] if online else [1920])


def test_fits_and_posteriors(command, levels):
    shape = "y.csv", "--emission", "normal", "--plot", "p.svg"
    history = command.json("hmm", "fit", *shape, "--states", 2)["history"]
    ends = Picture().marks(0, "line")[0][0][[0, -1], 1]
    np.testing.assert_allclose(ends, [history[0], history[-1]], atol=0.01 * np.ptp(history))
    table = command.json("hmm", "fit", *shape, "--states", "1-2")
    drawn = [[dot[0, 1] for dot in mark] for mark in Picture().marks(0, "points")]
    np.testing.assert_allclose(drawn, [table["aic"], table["bic"]], atol=0.1)
    chains = "--draws", 50, "--chains", 2, "--seed", 1, "--plot", "p.svg"
    found = command.json("hmm", "posterior", "m.json", "y.csv", *chains)
    assert (
        f"R-hat {found['rhat']['mean'][0]:.3f}, ESS {found['ess']['mean'][0]:.0f}"
        in Picture().texts
    )
    command(
        "ssm",
        "posterior",
        EXAMPLES / "volatility.ssm",
        "-",
        *chains,
        "--warmup",
        20,
        "--particles",
        20,
        "--fixed",
        "shock_var",
        stdin="y\n1\n-1\n0.5\n",
    )
    assert {"mu", "persistence", "shock_var"} & set(Picture().texts) == {"mu", "persistence"}
    found = command.json(
        "ssm", "profile", NILE, "y.csv", "--vary", "drift_var=0.1,1,9", "--plot", "p.svg"
    )
    dots = [dot[0] for dot in Picture().marks(0, "points")[0]]
    np.testing.assert_allclose(dots, np.column_stack([[0.1, 1, 9], found["logliks"]]), atol=0.05)
    found = command.json("ssm", "fit", NILE, "y.csv", "--plot", "p.svg")
    dots = [dot[0, 1] for dot in Picture().marks(0, "points")[0]]
    np.testing.assert_allclose(dots, found["start_logliks"], atol=0.05)


def test_a_forecast_follows_its_column_under_any_name(command, levels):
    rows = command.rows("hmm", "forecast", "m.json", "y.csv", "--steps", 3, "--plot", "p.svg")
    expected = column(rows, "y_lower"), column(rows, "y_upper")
    np.testing.assert_allclose(
        edges(Picture().marks(0, "band")[0][0], [1, 2, 3]), expected, atol=0.02
    )
    assert "volume" in Picture().texts and len(Picture().panels) == 2


def test_residuals(command, levels):
    rows = command.rows("hmm", "residuals", "m.json", "y.csv", "--plot", "p.svg")
    drawn = [point[0, 1] for point in Picture().marks(0, "points")[0]]
    np.testing.assert_allclose(drawn, column(rows, "residual_y"), atol=0.01)
    lowest = Picture().marks(1, "points")[0][0][0]
    np.testing.assert_allclose(lowest, [stats.norm.ppf(0.5 / 60), min(drawn)], atol=0.02)


def test_refusals_come_before_the_work_and_spare_old_files(command, levels):
    smooth = "hmm", "smooth", "m.json", "absent.csv", "--plot"
    assert "no picture" in command.error("hmm", "loglik", *smooth[2:], "p.svg", status=2)
    assert "no picture" in command.error(*smooth, "p.svg", "--transition-counts", status=2)
    assert "must end in .svg" in command.error(*smooth, "p.png", status=2)
    assert "both name" in command.error(*smooth, "p.svg", "-o", "./p.svg", status=2)
    assert "cannot write no/p.svg" in command.error(*smooth, "no/p.svg")
    os.symlink("y.csv", "link.svg")
    assert "would replace" in command.error(*smooth[:3], "y.csv", "--plot", "link.svg", status=2)
    table = EXAMPLES / "greenhouse.bif", "--evidence", EXAMPLES / "greenhouse.csv"
    assert "one set" in command.error("graph", "marginals", *table, "--plot", "p.svg", status=2)
    Path("p.svg").write_text("old")
    command.error("hmm", "smooth", CASINO, "-", "--plot", "p.svg", stdin="roll\n1\n9\n")
    assert Path("p.svg").read_text() == "old"
    assert sorted(os.listdir()) == ["link.svg", "m.json", "p.svg", "y.csv"]


@pytest.mark.parametrize(
    "cells", [[], ["1"], ["NA", "NA"], ["5"] * 3, ["1e150", "-1e150"], ["1e-310", "0"]]
)
def test_odd_data_stays_on_the_page(command, levels, cells):
    write("y.csv", "y", cells)
    for verb in ("smooth", "decode", "forecast", "residuals"):
        command("hmm", verb, "m.json", "y.csv", "--plot", "p.svg")
        root = Picture().root
        points = np.concatenate([s for path in root.iter(f"{SVG}path") for s in stretches(path)])
        assert (points >= 0).all()
        assert (points <= [float(root.get("width")), float(root.get("height"))]).all()


@pytest.mark.parametrize(
    ("words", "more"),
    [
        (["ssm", "filter", NILE], "--method particle --particles 100"),
        (["ssm", "smooth", NILE], "--method particle --particles 100"),
        (["ssm", "forecast", NILE, "--steps", 2], "--method particle --particles 100"),
        (["bayes", "changepoints", "gamma_poisson(1, 0.001)", "--online"], "--max-runs 3"),
    ],
)
def test_an_approximate_result_says_so(words, more, command):
    for options in ([], more.split()):
        command(*words, "-", *options, "--plot", "p.svg", stdin="volume\n" + "1120\n1160\n" * 10)
        assert ("approximate" in Picture().texts[-1]) == bool(options)
