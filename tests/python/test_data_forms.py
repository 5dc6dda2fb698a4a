"""One table, in every form that people hold it, gives every family the same answer."""

import csv
import io
import sqlite3
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import latens
from latens import bayes, crf, graph, hmm, ssm

CLEAN = {
    "unit": ["b", "a", "b", "a", "b", "a"],
    "count": [3, 0, None, 7, 1, 2],
    "level": [0.5, -1.25, 2.0, None, 0.75, 1.5],
    "dose": [1, 2, 1, 4, 2, 3],
    "sky": ["wet", "dry", None, "wet", "wet", "dry"],
    "alarm": [True, False, True, None, False, True],
}
ROWS = [dict(zip(CLEAN, cells, strict=True)) for cells in zip(*CLEAN.values(), strict=True)]
FRAME = pd.DataFrame(CLEAN)[list(CLEAN)[::-1]]

HMM = hmm.Model(
    [0.3, 0.7],
    [[0.8, 0.2], [0.4, 0.6]],
    {
        "count": hmm.Poisson([1, 5]),
        "level": hmm.Normal([0, 1], [1, 2], coefficients=[[0.1], [0.2]], covariates="dose"),
        "sky": hmm.Categorical([[0.9, 0.1], [0.3, 0.7]], ["wet", "dry"]),
    },
)
SSM = ssm.Model("""input dose
initial { x ~ normal(0, 1) }
step { x ~ normal(x[-1] + 0.1 * dose, 1) }
observe { level ~ normal(x, 1); count ~ poisson(exp(0.1 * x)) }""")
FUNCTIONS = ssm.Model.from_functions(
    lambda rng, n, params: rng.normal(size=n),
    lambda rng, t, past, params: past[:, -1] + rng.normal(size=len(past)),
    lambda t, past, row, params: -0.5 * (row["level"] - past[:, -1]) ** 2,
)
NET = graph.bayes_net(
    {"sky": ["wet", "dry"], "alarm": ["TRUE", "FALSE"], "dose": [4, 3, 2, 1]},
    {"alarm": "sky", "dose": "alarm"},
    {"sky": [0.3, 0.7], "alarm": [[0.9, 0.1], [0.2, 0.8]], "dose": [[0.1, 0.2, 0.3, 0.4]] * 2},
)
REGRESSION = bayes.LinearRegression([0, 0], 1, 2, 1, covariates=["dose"])

JOBS = {
    "hmm": lambda data: HMM.smooth(data, by="unit").probs,
    "hmm fit": lambda data: hmm.fit(data, start=HMM, by="unit", max_iter=1, tol=0).history[0],
    "hmm forecast": lambda data: HMM.forecast(CLEAN, inputs=data, by="unit").probs,
    "ssm": lambda data: SSM.filter(data, by="unit", particles=50, seed=1).mean["x"],
    "ssm functions": lambda data: FUNCTIONS.online(particles=50, seed=1).extend(data).loglik,
    "graph": NET.log_z,
    "graph fit": lambda data: graph.fit(NET, data, max_iter=2, warm_start=True).loglik,
    "bayes": lambda data: REGRESSION.log_evidence(data, column="level"),
    "groups": lambda data: (
        bayes.groups(data, "gamma_poisson(2, 1)", "unit", column="count", exposure="dose").mean
    ),
    "changepoints": lambda data: (
        (
            bayes.changepoints(
                data, bayes.DirichletCategorical([1, 2], ["dry", "wet"]), column="sky"
            )
        ).probs
    ),
}


def as_text():
    return io.StringIO(FRAME.convert_dtypes().to_csv(index=False))


def masked(values):
    filler = next(value for value in values if value is not None)
    filled = [filler if value is None else value for value in values]
    return np.ma.array(filled, mask=[value is None for value in values])


def masked_records():
    columns = {name: masked(values) for name, values in CLEAN.items()}
    records = np.ma.empty(len(ROWS), [(name, own.dtype) for name, own in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return records


def database_rows():
    connection = sqlite3.connect(":memory:")
    FRAME.astype({"alarm": "str"}).to_sql("t", connection, index=False)
    connection.row_factory = sqlite3.Row
    rows = connection.execute("select * from t").fetchall()
    connection.close()
    return rows


def odd_arrays():
    columns = {name: FRAME[name].to_numpy() for name in FRAME}
    columns["dose"] = np.repeat(columns["dose"].astype(">u2"), 2)[::2]
    columns["level"] = columns["level"].astype(np.float32)[::-1].copy()[::-1]
    columns["count"] = np.frombuffer(b"-" + columns["count"].tobytes(), offset=1)
    return columns


def with_holes(hole):
    return {name: [hole if v is None else v for v in values] for name, values in CLEAN.items()}


TABLES = {
    "frame": lambda: FRAME,
    "nullable": FRAME.convert_dtypes,
    "arrow dtypes": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda: FRAME.astype("category"),
    "nullable categories": lambda: FRAME.convert_dtypes().astype("category"),
    "objects": lambda: FRAME.astype(object),
    "sparse": lambda: FRAME.astype(
        {"count": pd.SparseDtype(float), "dose": pd.SparseDtype(int, 1)}
    ),
    "text": lambda: pd.read_csv(as_text(), dtype=object),
    "capitals": lambda: FRAME.rename(columns=str.upper),
    "repeated index": lambda: FRAME.set_axis([5, 3, 3, 9, 0, 5]),
    "levels": lambda: FRAME.set_index(["unit", FRAME.index], drop=False).rename_axis(["u", None]),
    "periods": lambda: FRAME.set_axis(pd.period_range("2020-01", periods=6, freq="M")),
    "time zone": lambda: FRAME.set_axis(pd.date_range("2020-03-27", periods=6, tz="Europe/Oslo")),
    "polars": lambda: pl.DataFrame(CLEAN)[list(FRAME)],
    "polars categories": lambda: pl.DataFrame(CLEAN).cast(
        {"sky": pl.Enum(["dry", "wet"]), "unit": pl.Categorical, "level": pl.Decimal(6, 2)}
    ),
    "polars columns": pl.DataFrame(CLEAN).to_dict,
    "arrow": lambda: pa.table(CLEAN).select(list(FRAME)),
    "arrow batch": lambda: pa.record_batch(CLEAN),
    "arrow dictionary": lambda: pa.table(
        CLEAN | {"sky": pa.array(CLEAN["sky"]).dictionary_encode()}
    ),
    "arrow columns": lambda: {name: pa.array(values) for name, values in CLEAN.items()},
    "NA": lambda: with_holes(pd.NA),
    "NaT": lambda: with_holes(pd.NaT),
    "NaN": lambda: with_holes(np.float32("nan")),
    "masked": lambda: {name: masked(values) for name, values in CLEAN.items()},
    "masked records": masked_records,
    "masked rows": lambda: list(masked_records()),
    "odd arrays": odd_arrays,
    "decimals": lambda: CLEAN | {"dose": [Decimal(dose) for dose in CLEAN["dose"]]},
    "iterators": lambda: {name: iter(values) for name, values in CLEAN.items()},
    "views": lambda: {name: dict(enumerate(values)).values() for name, values in CLEAN.items()},
    "records": lambda: FRAME.to_records(index=False),
    "dicts": lambda: ROWS,
    "generator": lambda: (row for row in ROWS),
    "csv reader": lambda: csv.DictReader(as_text()),
    "tuples": lambda: FRAME.itertuples(index=False),
    "series": lambda: [row for _, row in FRAME.iterrows()],
    "database": database_rows,
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table(form):
    for name, job in JOBS.items():
        assert_allclose(job(TABLES[form]()), job(CLEAN), rtol=1e-12, err_msg=name)


def last_of(online, rows):
    return [online.update(row) for row in rows][-1]


@pytest.mark.parametrize(
    "form", ["dicts", "tuples", "series", "records", "masked rows", "database"]
)
def test_one_row_at_a_time(form):
    rows = list(TABLES[form]())
    assert last_of(HMM.online(), rows).loglik == pytest.approx(HMM.loglik(CLEAN))
    assert last_of(SSM.online(seed=1), rows).loglik == SSM.loglik(CLEAN, seed=1)
    prior = bayes.NormalInverseWishart([0, 1], 1, 4, 1, columns=["count", "level"])
    assert prior.log_predictive(rows[0]) == prior.log_predictive([3, 0.5])


COUNTS = [3, None, 0, 1]
COLUMNS = {
    "tuple": lambda: tuple(COUNTS),
    "generator": lambda: (count for count in COUNTS),
    "nested": lambda: [[count] for count in COUNTS],
    "text": lambda: np.array(["3", "", "0", "1.0"]),
    "bytes": lambda: np.array([b"3", b"", b"0", b"1"]),
    "half": lambda: np.array(COUNTS, float).astype(">f2"),
    "long": lambda: np.array(COUNTS, float).astype(np.longdouble),
    "masked": lambda: masked(COUNTS).astype(np.uint64),
    "masked rows": lambda: list(masked(COUNTS)[:, None]),
    "masked text": lambda: masked(["3", None, "0", "1"]),
    "index": lambda: pd.Index(COUNTS),
    "extension": lambda: pd.array(COUNTS, "UInt8"),
    "named": lambda: pd.Series(COUNTS, name="cases", dtype="int16[pyarrow]"),
    "unused category": lambda: pd.Categorical(COUNTS, [9, 3, 1, 0, -1]),
    "polars": lambda: pl.Series("cases", COUNTS),
    "pandas dictionary": lambda: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(COUNTS).dictionary_encode())
    ),
    "arrow": lambda: pa.chunked_array([COUNTS[:1], COUNTS[1:]]),
    "arrow dictionary": lambda: pa.chunked_array([pa.array(COUNTS).dictionary_encode()]),
}
COUNTER = ssm.Model(
    "initial { x = 0 } step { x ~ normal(x[-1], 1) } observe { y ~ poisson(exp(x)) }"
)
COLUMN_JOBS = {
    "hmm": hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], hmm.Poisson([1, 4])).loglik,
    "hmm symbols": hmm.Model([1], [[1]], hmm.Categorical([[0.1, 0.2, 0.7]], [3, 1, 0])).loglik,
    "ssm": lambda data: COUNTER.loglik(data, particles=50, seed=1),
    "graph": lambda data: (
        graph.Model({"a": [3, 1, 0]}, [("a", [1, 2, 7])]).log_z({"a": data}).sum()
    ),
    "bayes": bayes.GammaPoisson(2, 1).log_evidence,
}


@pytest.mark.parametrize("form", COLUMNS)
def test_a_column(form):
    for name, job in COLUMN_JOBS.items():
        if name != "graph" or form not in ("nested", "masked rows"):
            assert job(COLUMNS[form]()) == pytest.approx(job(COUNTS), rel=1e-12), name


@pytest.mark.parametrize("empty", [[], iter(()), np.zeros(0, int), pd.Series([]), pl.Series([])])
def test_no_rows(empty):
    assert COLUMN_JOBS["hmm"](empty) == 0
    assert COLUMN_JOBS["bayes"](empty) == 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.to_dict(), r'column "\w+" is \{0: .* a list of values, in order'),
        (CLEAN | {"dose": {1, 2, 3, 4, 5, 6}}, r'column "dose" is \{1, '),
        (pl.DataFrame(CLEAN).lazy(), "LazyFrame"),
        (pd.concat([FRAME, FRAME[["count", "dose"]] + 1], axis=1), "2 columns are called"),
        ([ROWS[0], list(ROWS[1].values())], "row 1: .* row 0 names its cells"),
    ],
)
@pytest.mark.parametrize("job", ["hmm", "ssm", "graph", "groups"])
def test_what_cannot_be_read_is_refused(job, data, message):
    with pytest.raises(latens.InputError, match=None if job in ("graph", "groups") else message):
        JOBS[job](data)


def test_lists_that_may_be_sequences_are_not_fitted_as_rows():
    with pytest.raises(latens.InputError, match="may be rows or sequences"):
        hmm.fit([[1, 2, 3, 4], [2, 3, 4, 5]], 1, "poisson")


@pytest.mark.parametrize("hole", [None, np.nan, pd.NA, "", np.ma.masked])
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_a_hole_in_listed_evidence_is_not_observed(hole):
    expected = NET.log_z({"sky": "wet", "dose": 1})
    assert NET.log_z(["wet", hole, 1]) == expected
    assert NET.log_z(np.array(["wet", hole, 1], object)) == expected
    assert NET.log_z([hole, True, hole]) == NET.log_z({"alarm": np.array(True)})


def test_one_set_of_evidence_goes_by_its_names():
    frame = FRAME[["dose", "alarm", "sky"]]
    for row in next(frame.itertuples(index=False)), frame.to_records(index=False)[0]:
        assert NET.log_z(row) == NET.log_z(["wet", True, 1])


def test_keys_in_another_letter_case():
    expected = HMM.loglik(FRAME, by="unit")
    assert HMM.loglik(FRAME, by=["UNIT"]) == expected
    assert HMM.loglik(FRAME.set_index("unit"), by="Unit") == expected


TIMED = ssm.Model("""time day
initial { x ~ normal(0, 1) }
step { x ~ normal(x[-1], sqrt(dt)) }
observe { y ~ normal(x, 1) }""")
GAPS, VALUES = [0, 1, 4, 6], [0.5, 1.0, -1.0, 2.0]
DAYS = [date(2020, 3, 27) + timedelta(days) for days in GAPS]
STAMPS = pd.to_datetime(DAYS)
TIMES = {
    "dates": DAYS,
    "text": [str(day) for day in DAYS],
    "nanoseconds": STAMPS.as_unit("ns").to_numpy(),
    "masked": np.ma.array(STAMPS.as_unit("ns").to_numpy()),
    "time zone": STAMPS.tz_localize("UTC").tz_convert("Europe/Oslo"),
    "periods": STAMPS.to_period("D"),
    "arrow dates": pd.array(DAYS, "date32[pyarrow]"),
    "arrow stamps": pd.Series(STAMPS.tz_localize("UTC")).astype(
        "timestamp[ns, Asia/Tokyo][pyarrow]"
    ),
    "polars": pl.Series(DAYS).cast(pl.Datetime("ns", "UTC")),
    "durations": pd.to_timedelta(GAPS, "D"),
    "listed durations": [timedelta(days) for days in GAPS],
    "polars durations": pl.Series([timedelta(days) for days in GAPS]),
}


@pytest.mark.parametrize("form", TIMES)
def test_times(form):
    times = TIMES[form]
    expected = TIMED.filter({"day": GAPS, "y": VALUES})
    filtered = TIMED.filter({"Day": times, "y": VALUES})
    assert_allclose(filtered.mean["x"], expected.mean["x"], rtol=1e-9)
    assert (filtered.times == (GAPS if "durations" in form else STAMPS)).all()
    ahead = TIMED.forecast({"day": times[:2], "y": VALUES[:2]}, times=times[2:], seed=1)
    assert_allclose(ahead.sd["x"][1] ** 2, expected.sd["x"][1] ** 2 + 5, rtol=0.2)


@pytest.mark.parametrize("form", ["dates", "time zone", "periods"])
def test_times_in_the_index(form):
    expected = TIMED.loglik({"day": GAPS, "y": VALUES})
    series = pd.Series(VALUES, TIMES[form])
    assert TIMED.loglik(series) == pytest.approx(expected)
    panel = pd.concat({"a": series, "b": series}, names=["unit", "DAY"]).to_frame("y")
    assert TIMED.loglik(panel, by="unit") == pytest.approx(2 * expected)


TAGGER = crf.Model(
    ["A", "B"], [[0, 1], [-1, 0]], {"sky:wet": {"A": 1}, "level": {"B": 0.5}, "alarm": {"A": -2}}
)


@pytest.mark.parametrize(
    "form", ["frame", "nullable", "categories", "polars", "arrow", "records", "tuples", "series"]
)
def test_a_table_is_a_sequence_of_features(form):
    expected = TAGGER.marginals(ROWS).probs
    assert_allclose(TAGGER.marginals(TABLES[form]()).probs, expected)
    assert_allclose(TAGGER.marginals([TABLES[form](), TABLES[form]()]).probs[6:], expected)


def test_a_sequences_labels():
    labels = pd.Series(list("ABBABA"))
    assert TAGGER.loglik(FRAME, labels.astype("category")) == TAGGER.loglik(ROWS, list(labels))
    with pytest.raises(latens.InputError, match="another index"):
        TAGGER.loglik(FRAME, labels[::-1])
    assert TAGGER.loglik([{"level": pd.NaT}], pa.array(["A"])) == pytest.approx(np.log(0.5))
    for unlisted in {"A", "B"}, pd.DataFrame({"A": ["B", "B"], "B": ["A", "A"]}):
        with pytest.raises(latens.InputError, match="must be a list"):
            TAGGER.loglik(ROWS[:2], unlisted)


def test_an_examples_features_and_labels():
    nodes, edges = {"u": [0.0, 1, 2, 3], "v": [1.0, 0, 5, 0]}, [[0, 1], [1, 2], [2, 3]]
    labels = [0, None, 1, 1]
    fit = graph.fit_loglinear(graph.Example(pd.DataFrame(nodes), edges, labels))
    other = graph.Example(pl.DataFrame(nodes)[["v", "u"]], edges, masked(labels))
    assert graph.fit_loglinear(other).loglik == pytest.approx(fit.loglik, abs=1e-4)
    assert fit.model.graph(other).log_z() == fit.model.graph(graph.Example(nodes, edges)).log_z()
    with pytest.raises(latens.InputError, match="labels has another index"):
        graph.Example(pd.DataFrame(nodes), edges, pd.Series(labels)[::-1])


def test_an_index_that_names_a_variable_is_evidence():
    expected = NET.log_z(FRAME)
    assert_allclose(NET.log_z(FRAME.set_index(["unit", "dose"])), expected)
    assert_allclose(
        NET.log_z(FRAME.set_index("dose"), ignore="dose"), NET.log_z(FRAME, ignore="dose")
    )


def test_draws_are_a_table_of_evidence():
    draws = NET.sample(5, seed=1)
    assert_allclose(NET.log_z(draws), NET.log_z(draws.to_pandas()))


def test_long_ids_are_never_merged():
    ids = [2**53, 2**53 + 1]
    with pytest.raises(latens.InputError, match="row 1: .* as text"):
        hmm.fit([1, *ids], 1, "categorical")
    assert len(hmm.fit(np.array(ids).astype(str), 1, "categorical").model.emission.symbols) == 2


@pytest.mark.parametrize("units", ["aab", "aba"])
@pytest.mark.parametrize("ahead", ["ab", "ba"])
def test_a_forecasts_error_counts_the_rows_of_its_own_table(units, ahead):
    model = hmm.Model([1], [[1]], {"y": hmm.Normal([0], [1], coefficients=[[1]], covariates="u")})
    data, inputs = (
        {"id": list(units), "y": [1, 2, 3], "u": [1] * 3},
        {"id": list(ahead), "u": [1, 2]},
    )
    with pytest.raises(latens.InputError, match='row 1: column "y"'):
        model.forecast(data | {"y": [1, "x", 3]}, inputs=inputs, by="id")
    with pytest.raises(latens.InputError, match='row 1: column "u"'):
        model.forecast(data, inputs=inputs | {"u": [1, None]}, by="id")
