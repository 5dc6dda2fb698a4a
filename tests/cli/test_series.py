"""What a table's dates, ids and coordinates say is heeded, and never silently passed over."""

import datetime
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from latens import InputError, bayes, graph, hmm, ssm
from support import ROOT

COUNTS = [1, 0, 2, 1, 9, 12, 8, 11]
MODEL = hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], {"n": hmm.Poisson([1, 10])})
WALK = "initial { x ~ normal(0, 1) }\nstep { x ~ normal(x, 1) }\nobserve { n ~ normal(x, 1) }\n"
DAYS = pd.date_range("2020-01-10", periods=len(COUNTS), name="date")
FRAME = pd.DataFrame({"n": COUNTS}, DAYS)
PRIOR = "gamma_poisson(1, 1)"
COMMANDS = [
    ("hmm", "loglik", "m.json", "-"),
    ("hmm", "decode", "m.json", "-"),
    ("hmm", "forecast", "m.json", "-"),
    ("hmm", "fit", "-", "--states", 2, "--emission", "poisson"),
    ("ssm", "filter", "walk.ssm", "-"),
    ("bayes", "changepoints", PRIOR, "-"),
]
CALLS = [
    MODEL.loglik,
    MODEL.smooth,
    lambda data, **options: hmm.fit(data, 2, "poisson", column="n", **options),
    ssm.Model(WALK).filter,
    lambda data, **options: bayes.changepoints(
        data, bayes.GammaPoisson(1, 1), column="n", **options
    ),
]


@pytest.fixture(autouse=True)
def models(command):
    MODEL.save("m.json")
    Path("walk.ssm").write_text(WALK)


@pytest.mark.parametrize("words", COMMANDS)
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%m/%d/%Y", "%b %d, %Y"])
def test_the_newest_row_may_not_come_first(command, words, spelling):
    command(*words, stdin=FRAME.to_csv(date_format=spelling))
    backwards = FRAME[::-1].to_csv(date_format=spelling)
    assert ':3: column "date" runs backwards' in command.error(*words, stdin=backwards)
    command(*words, "--any-order", stdin=backwards)


SPELLINGS = {
    "W": ["%G-W%V", "%GW%V", "%G-W%V-%u", "%GW%V%u", "%G w%-V", "Week %V %G", "%G-%V", "%Y-W%U"],
    "MS": ["%Y-%m", "%Y/%-m", "%YM%m", "%b %Y", "%B %Y", "%Y %^b", "%m/%Y", "%b-%y", "%b-%Y"],
    "QS": ["%YQ{q}", "%Y-Q{q}", "%Y q{q}", "Q{q} %Y", "Q{q}/%Y"],
    "D": ["%d.%m.%Y", "%-m/%-d/%y", "%d/%m/%y", "%y/%m/%d", "%d-%b-%y", "%A, %B %-d, %Y", "%Y%m%d"],
    "7h": ["%m/%d/%Y %-I:%M %p", "%F %T UTC", "%FT%T.%fZ", "%a, %d %b %Y %T +0100"],
    "s": ["%F %T"],
}


@pytest.mark.parametrize(
    ("step", "spelling"), [(step, each) for step in SPELLINGS for each in SPELLINGS[step]]
)
def test_each_spelling_of_a_date_shows_its_order(command, step, spelling):
    days = pd.date_range("1999-12-01", periods=60, freq=step)
    times = [day.strftime(spelling).format(q=day.quarter) for day in days]
    name = "date" if spelling == "%Y%m%d" else "when"
    frame = pd.DataFrame({name: times, "n": 1})
    rows = command.rows(*COMMANDS[1], stdin=frame.to_csv(index=False))
    assert [row[name] for row in rows] == times
    assert "runs backwards" in command.error(*COMMANDS[0], stdin=frame[::-1].to_csv(index=False))
    for form in (lambda rows: rows, lambda rows: rows.to_dict("list")):
        assert MODEL.loglik(form(frame)) == MODEL.loglik([1] * 60)
        with pytest.raises(InputError, match="runs backwards"):
            MODEL.loglik(form(frame[::-1]))


@pytest.mark.parametrize(
    ("times", "days"),
    [
        (["2020-W53", "2021-W01-3", "2024W05"], ["2020-12-28", "2021-01-06", "2024-01-29"]),
        (["2023Q4", "2024-H2", "Sept 2024"], ["2023-10-01", "2024-07-01", "2024-09-01"]),
        (["1/2/2024", "29/2/2024 12:30 AM"], ["2024-02-01", "2024-02-29T00:30:00"]),
        (["1900-03-01 23:00-0130", "2nd Mar 2000"], ["1900-03-02T00:30:00", "2000-03-02"]),
    ],
)
def test_a_period_is_its_first_day(command, times, days):
    Path("t.ssm").write_text("time date\n" + WALK)
    frame = pd.DataFrame({"date": times, "n": 1})
    assert command.json("ssm", "filter", "t.ssm", "-", stdin=frame.to_csv())["times"] == days
    assert (ssm.load("t.ssm").filter(frame).times == np.array(days, "M8[s]")).all()


@pytest.mark.parametrize("time", ["2025-W53", "1/31/24", "2024-13", "2023-02-29", "1/2/2024"])
def test_an_unsure_date_is_no_time(command, time):
    Path("t.ssm").write_text("time date\n" + WALK)
    words = "ssm", "loglik", "t.ssm", "-"
    assert "--date-format" in command.error(*words, stdin=f"date,n\n{time},1\n")
    with pytest.raises(InputError, match=time):
        ssm.load("t.ssm").loglik({"date": [time], "n": [1]})


@pytest.mark.parametrize("spelling", ["%G-W%V", "%Y-%W"])
def test_a_format_that_would_lose_the_week_is_refused(command, spelling):
    words = *COMMANDS[0], "--date-format", spelling
    assert "need no option" in command.error(*words, stdin=FRAME.to_csv(), status=2)


@pytest.mark.parametrize("spelling", ["%F %H:%M", "%d/%m/%Y %H:%M"])
def test_one_early_date_in_a_long_file_is_found(command, spelling):
    times = list(pd.date_range("2001-01-01", periods=40_000, freq="2h").strftime(spelling))
    times[39_001] = times[38_999]
    frame = pd.DataFrame({"date": times, "n": 1})
    assert ':39003: column "date" runs' in command.error(*COMMANDS[0], stdin=frame.to_csv())
    for rows in (frame, frame.astype({"date": object})):
        with pytest.raises(InputError, match="row 39001: "):
            MODEL.loglik(rows)


def test_weeks_may_go_round_but_not_count_down(command):
    frame = pd.DataFrame({"year": 2024, "week": [51, 52, 1, 2, 3, 4, 5, 6], "n": COUNTS})
    assert float(command(*COMMANDS[0], stdin=frame.to_csv())) == MODEL.loglik(frame)
    assert '"week" runs backwards' in command.error(*COMMANDS[0], stdin=frame[::-1].to_csv())
    with pytest.raises(InputError, match='"week" runs backwards'):
        MODEL.loglik(frame[::-1])


@pytest.mark.parametrize("end", ["\r", "\r\n", "\r\r\n"])
def test_a_model_may_have_any_line_ends(command, end):
    text = "# a walk\n\n" + WALK
    Path("ends.ssm").write_bytes(text.replace("\n", end).encode())
    expected = command("ssm", "loglik", "walk.ssm", "-", stdin=FRAME.to_csv())
    assert command("ssm", "loglik", "ends.ssm", "-", stdin=FRAME.to_csv()) == expected
    Path("ends.ssm").write_bytes(text.replace("(x, 1)", "(z, 1)").replace("\n", end).encode())
    assert "ends.ssm:4:19:" in command.error("ssm", "sample", "ends.ssm", "--steps", 1)


@pytest.mark.parametrize("words", COMMANDS)
def test_stacked_series_need_by(command, words):
    stacked = pd.concat([FRAME.assign(site_id="a"), FRAME.assign(site_id="b")]).to_csv()
    assert ':10: column "date" runs backwards' in command.error(*words, stdin=stacked)
    command(*words, "--by", "site_id", stdin=stacked)


@pytest.mark.parametrize(
    "times",
    [
        ["2020-10-25 02:30", "2020-10-25 02:59", "2020-10-25 02:00"],  # the clock is put back
        ["01/01/2020", "10/01/2020", "01/02/2020"],  # the day may come first
        ["01/01/2020", "01/10/2020", "02/01/2020"],
        ["2020-01-01", "NA", "2020-01-01"],
    ],
)
def test_times_that_may_be_in_order_are_taken(command, times):
    data = "date,n\n" + "".join(f"{time},1\n" for time in times)
    assert_allclose(float(command(*COMMANDS[0], stdin=data)), MODEL.loglik([1, 1, 1]))
    assert MODEL.loglik({"date": times, "n": [1, 1, 1]}) == MODEL.loglik([1, 1, 1])


def test_order_is_checked_far_down_and_only_where_it_matters(command):
    data = "Year,n\n" + "".join(f"{year},1\n" for year in [*range(300_000), 5])
    assert ':300002: column "Year" runs' in command.error(*COMMANDS[0], stdin=data)
    command("bayes", "update", PRIOR, "-", stdin=data)
    stacked = "date,n\n" + "2020-01-02,1\n" * 100_000 + "2020-01-01,1\n" * 100
    assert 'column "date" runs' in command.error(*COMMANDS[0], stdin=stacked)
    assert bayes.GammaPoisson(1, 1).update(FRAME[::-1]).shape == 1 + sum(COUNTS)


@pytest.mark.parametrize(
    ("words", "call"), list(zip(COMMANDS[:2] + COMMANDS[3:], CALLS, strict=True))
)
def test_several_series_are_not_run_together(command, words, call):
    for ids in ("aabb", "abab"):
        frame = pd.DataFrame({"patient": list(ids), "n": COUNTS[2:6]})
        data = frame.to_csv(index=False)
        assert ':4: column "patient" seems to tell several' in command.error(*words, stdin=data)
        command(*words, "--by", "patient", stdin=data)
        command(*words, "--any-order", stdin=data)
        for form in (frame, frame.to_dict("list"), frame.set_index("patient")):
            with pytest.raises(InputError, match='row 2: "patient" seems to tell several'):
                call(form)
            call(form, by="patient")
        call(frame, lengths=[2, 2])


@pytest.mark.parametrize("ids", [[None, "a", None, "b"], ["a", "a", None, "a"], [None] * 4])
def test_empty_cells_are_no_ids(command, ids):
    frame, expected = pd.DataFrame({"event_id": ids, "n": COUNTS[:4]}), MODEL.loglik(COUNTS[:4])
    assert MODEL.loglik(frame) == MODEL.loglik(frame.to_dict("list")) == expected
    assert_allclose(float(command(*COMMANDS[0], stdin=frame.to_csv(index=False))), expected)


@pytest.mark.parametrize("ids", ["abcd", "aaaa"])
def test_ids_of_rows_or_of_one_series_pass(command, ids):
    frame = pd.DataFrame({"id": list(ids), "n": 1})
    found = float(command(*COMMANDS[0], stdin=frame.to_csv(index=False)))
    assert MODEL.loglik(frame) == MODEL.loglik([1] * 4) == pytest.approx(found)


def without(times, first, last):
    return times[(times < first) | (times > last)]


EVERY_DAY = pd.date_range("2020-01-01", "2020-12-31")
HOURS = pd.date_range("2020-01-01", "2020-02-29", freq="h")
OPEN_HOURS = HOURS[(HOURS.day_of_week < 5) & (HOURS.hour >= 9) & (HOURS.hour < 17)]
SPRING = pd.date_range("2020-03-01", "2020-03-10", freq="5min", tz="EST5EDT").tz_localize(None)
MONTHS = pd.date_range("2000-01-01", periods=99, freq="MS")
EVENTS = (
    pd.Timestamp("2000")
    + pd.to_timedelta(np.cumsum(np.random.default_rng(1).lognormal(0, 2, 5000)).round(), "D") / 2
)


@pytest.mark.parametrize(
    ("times", "skips"),
    [
        (without(EVERY_DAY, "2020-03-01", "2020-03-31"), True),
        (without(EVERY_DAY, "2020-03-01", "2020-03-08"), True),
        (without(EVERY_DAY, "2020-03-01", "2020-03-07"), False),
        (without(EVERY_DAY[EVERY_DAY.day_of_week < 5], "2020-01-24", "2020-02-02"), False),
        (without(EVERY_DAY[EVERY_DAY.day_of_week < 5], "2020-03-01", "2020-03-31"), True),
        (without(HOURS, "2020-02-01", "2020-02-02"), True),
        (without(HOURS[np.arange(len(HOURS)) % 37 > 0], "2020-02-01", "2020-02-03"), True),
        (OPEN_HOURS, False),
        (without(OPEN_HOURS, "2020-02-01", "2020-02-20"), True),
        (SPRING, False),
        (SPRING + pd.Timedelta(hours=9), True),
        (MONTHS, False),
        (without(MONTHS, "2003-01-01", "2003-12-01"), True),
        (EVENTS, False),
    ],
)
def test_a_hole_in_regular_dates_is_not_one_step(command, times, skips):
    series = pd.Series(1, times.rename("date"), name="n")
    expected = MODEL.loglik(series.to_numpy())
    if skips:
        row = 1 + np.diff(times).argmax()
        with pytest.raises(InputError, match=f'row {row}: "date" skips many steps'):
            MODEL.loglik(series)
        message = command.error(*COMMANDS[0], stdin=series.to_csv())
        assert f':{row + 2}: column "date" skips many steps' in message
        assert MODEL.loglik(series, lengths=[row, len(series) - row]) < 0
    else:
        assert MODEL.loglik(series) == expected
    words = ["--any-order"] * skips
    assert float(command(*COMMANDS[0], *words, stdin=series.to_csv())) == pytest.approx(expected)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.tz_localize("Europe/Paris"),
        lambda frame: frame.reset_index(),
        lambda frame: frame.to_period("D"),
        lambda frame: frame.assign(when=frame.index.date).reset_index(drop=True),
        lambda frame: pd.read_csv(io.StringIO(frame.to_csv())),
        lambda frame: pd.read_csv(io.StringIO(frame.to_csv(date_format="%m/%d/%Y"))),
        lambda frame: frame.assign(year=frame.index.day + 2000).reset_index(drop=True),
        lambda frame: {
            **frame.to_dict("list"),
            "date": [datetime.date(2020, 1, day) for day in frame.index.day],
        },
    ],
)
def test_python_refuses_times_that_run_backwards(call, form):
    call(form(FRAME))
    with pytest.raises(InputError, match="runs backwards") as caught:
        call(form(FRAME[::-1]))
    assert caught.value.row == 1
    stacked = pd.concat([FRAME.assign(site="a"), FRAME.assign(site="b")])
    call(form(stacked), by="site")
    call(form(stacked.sort_index()), by="site")
    with pytest.raises(InputError, match=r"row 8: .* runs backwards"):
        call(form(stacked))


def test_python_segments_keep_their_dates():
    runs = MODEL.decode(FRAME).segments().to_pandas()
    assert [*runs.first_date, *runs.last_date] == [*DAYS[[0, 4, 3, 7]]]


def test_a_file_name_is_not_fitted_letter_by_letter():
    with pytest.raises(InputError, match="names a file"):
        hmm.fit("genome.fa", 2, "categorical")


def test_bed_has_the_coordinates_of_a_table_of_bins(command):
    bins = "".join(f"chr2\t{500 * i}\t{500 * i + 500}\t{n}\n" for i, n in enumerate(COUNTS, 1))
    words = "hmm", "decode", "m.json", "-", "--bed"
    expected = "chr2\t500\t2500\t0\nchr2\t2500\t4500\t1\n"
    named = "chrom\tStart\tEnd\tn\n" + bins
    assert command(*words, "--by", "chrom", stdin=named) == expected
    mirrored = "".join("\t".join(line.split()[::-1]) + "\n" for line in named.splitlines())
    assert command(*words, "--by", "chrom", stdin=mirrored) == expected
    assert "--by chrom" in command.error(*words, stdin=named)
    bare = *words, "--by", 0, "--column", 3
    assert "--keep START" in command.error(*bare, stdin=bins)
    assert command(*bare, "--keep", 1, "--keep", 2, stdin=bins) == expected
    assert command(*bare, "--keep", "", stdin=bins) == "chr2\t0\t4\t0\nchr2\t4\t8\t1\n"
    assert command(*words, stdin=FRAME.assign(id=range(8)).to_csv()).startswith("sequence\t0\t4")


def test_a_forecast_keeps_the_dates_of_its_inputs(command):
    emission = hmm.Normal([0], [1], coefficients=[[1]], covariates=["x"], columns="n")
    hmm.Model([1], [[1]], emission).save("r.json")
    Path("in.csv").write_text("id,date,x\nb,2020-02-01,5\na,2020-03-01,7\n")
    words = "hmm", "forecast", "r.json", "-", "--inputs", "in.csv", "--by", "id"
    past = "id,x,n\na,1,1\nb,2,2\n"
    rows = [(row["id"], row["date"], row["n_mean"]) for row in command.rows(*words, stdin=past)]
    assert rows == [("a", "2020-03-01", "7"), ("b", "2020-02-01", "5")]
    assert command.json(*words, stdin=past)["index"] == {"date": ["2020-03-01", "2020-02-01"]}


def test_columns_named_as_degrees_are_degrees():
    track = {"location-long": [10, 11, 11], "location-lat": [60, 60, 61]}
    expected = hmm.steps_and_angles(np.array([*track.values()]).T, lonlat=True).step
    assert_allclose(hmm.steps_and_angles(track).step, expected)
    with pytest.raises(InputError, match="other way round"):
        hmm.steps_and_angles({"Lat": [60, 60], "Lon": [10, 11]})


def test_edges_name_nodes_by_their_ids(command):
    plain = ROOT / "examples" / "plots.csv", ROOT / "examples" / "borders.csv"
    nodes, edges = map(pd.read_csv, plain)
    fit = "graph", "fit-loglinear"
    expected = command.json(*fit, *plain, "-o", "m.json")["loglik"]
    nodes.assign(node=nodes.index)[::-1].to_csv("n.csv", index=False)
    assert_allclose(command.json(*fit, "n.csv", plain[1])["loglik"], expected)

    nodes.assign(ID=[f"p{i}" for i in nodes.index])[::-1].to_csv("n.csv", index=False)
    assert "--ignore ID" in command.error(*fit, "n.csv", plain[1])
    edges[["from", "to"]] = "p" + edges[["from", "to"]].astype(str)
    edges.to_csv("e.csv", index=False)
    command("graph", "apply", "m.json", *plain, "-o", "plain.uai")
    command("graph", "apply", "m.json", "n.csv", "e.csv", "-o", "named.uai")
    found = graph.load("named.uai").marginals()["p3"]
    assert_allclose(found, graph.load("plain.uai").marginals()["3"])


@pytest.mark.parametrize("data", ["0,id\n3,a\n4,b\n", "animal_id,0\na,3\nb,4\n", "3,a\n4,b\n"])
def test_a_numbered_column_beside_an_id_has_a_header(command, data):
    column = ("--column", 0) if "id" not in data else ()
    command("bayes", "update", PRIOR, "-", *column, "-o", "p.json", stdin=data)
    assert bayes.load("p.json").rate == 3


def test_inputs_out_of_order_are_refused_at_their_own_line(command):
    Path("t.ssm").write_text(
        "time date\ninput u\n" + WALK.replace("n ~ normal(x", "n ~ normal(x + u")
    )
    FRAME.rename(columns={"n": "u"})[::-1].to_csv("u.csv")
    words = "ssm", "loglik", "t.ssm", "-", "--inputs", "u.csv"
    assert 'u.csv:3: column "date" runs backwards' in command.error(*words, stdin=FRAME.to_csv())
    with pytest.raises(InputError, match="from 2020-01-17 to 2020-01-16"):
        ssm.load("t.ssm").loglik(FRAME, inputs=pd.read_csv("u.csv"))


def test_a_padded_title_is_no_row_with_an_id(command):
    for data in "Report,\n,\nid,n\na,3\nb,4\n", "id,n\nc,\na,3\nb,4\n", "c,\na,3\nb,4\n":
        column = () if "id" in data else ("--column", 1)
        assert command.json("bayes", "update", PRIOR, "-", *column, stdin=data)["shape"] == 8


@pytest.mark.parametrize(
    ("row", "edge", "cause"),
    [
        ("c,SICK,3", "1", '"SICK" and "sick" differ only in letter case'),
        ("Total,,3", "1", "n.csv:4: the last row is a total"),
        ("c,sick,3", "NA", 'e.csv:2: column "w" is missing'),
    ],
)
def test_faults_of_nodes_and_edges_are_named(command, row, edge, cause):
    Path("n.csv").write_text(f"id,label,x\na,sick,1\nb,well,2\n{row}\n")
    Path("e.csv").write_text(f"from,to,w\na,b,{edge}\n")
    assert cause in command.error("graph", "fit-loglinear", "n.csv", "e.csv")


def test_future_inputs_may_come_in_turn():
    emission = hmm.Normal([0], [1], coefficients=[[1]], covariates=["x"], columns="n")
    future = pd.DataFrame({"x": [1, 2, 3, 4]}, DAYS[[0, 4, 0, 4]])
    past = {"x": [1, 1], "n": [1, 1]}
    ahead = hmm.Model([1], [[1]], emission).forecast(past, lengths=[1, 1], inputs=future)
    assert_allclose(ahead.mean, [[1, 2], [3, 4]])


def test_weights_may_not_have_another_index():
    rows = pd.DataFrame({"a": ["x", "y"], "w": [3, 1]})
    net = graph.bayes_net({"a": ["x", "y"]}, {})
    assert_allclose(graph.fit(net, rows[["a"]], weights=rows.w).counts["a"], [3, 1])
    with pytest.raises(InputError, match="weights has another index"):
        graph.fit(net, rows[["a"]], weights=rows.w[::-1])


def test_a_collapsed_filter_is_pointed_out_even_when_quiet(command):
    Path("walk.ssm").write_text(WALK)
    words = ("ssm", "loglik", "walk.ssm", "-", "--particles", 500, "--seed", 1, "--quiet")
    assert "unreliable" in command.run(*words, stdin="n\n0\n90\n").stderr
    assert not command.run(*words, stdin="n\n0\n1\n").stderr
