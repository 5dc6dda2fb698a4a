"""The conversion of users' data, which every family shares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import latens
from latens._dates import as_days
from latens._settings import as_seed
from latens._table import as_row, as_table


def cells(column):
    """What the library would read, with None for missing."""
    values = column.values.tolist()
    if column.labels is None:
        return [None if value != value else value for value in values]  # noqa: PLR0124
    return [None if code < 0 else column.labels[code] for code in values]


@pytest.mark.parametrize(
    "data",
    [
        [1, None, 3],
        (1.0, np.nan, 3),
        [1, pd.NA, 3],
        [1, np.ma.masked, 3],
        iter([1, None, 3]),
        np.array([1, np.nan, 3], np.float16),
        np.array([1, np.nan, 3], ">f8"),
        np.ma.masked_equal([1, 2, 3], 2),
        np.ma.masked_equal([[1], [2], [3]], 2),
        pd.Series([1, None, 3], dtype="Int8"),
        pd.Series([1, None, 3], dtype=object),
        pd.array([1, None, 3]),
        {"y": [1, None, 3]},
        pd.DataFrame({"y": [1, None, 3]}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_missing_numbers(data):
    (column,) = as_table(data).columns
    assert cells(column) == [1, None, 3]


@pytest.mark.parametrize(
    "data",
    [
        ["b", None, "NA", "b"],
        ["b", np.nan, "NA", "b"],
        [b"b", pd.NA, b"NA", b"b"],
        np.ma.masked_equal(np.array(["b", "x", "NA", "b"]), "x"),
        pd.Series(["b", None, "NA", "b"]),
        pd.Series(["b", None, "NA", "b"], dtype="string"),
        pd.Categorical(["b", None, "NA", "b"]),
    ],
)
def test_missing_text(data):
    (column,) = as_table(data).columns
    assert cells(column) == ["b", None, "NA", "b"]


@pytest.mark.parametrize("text", ["GATTACA", "åäö å", ""])
def test_a_string_is_one_row_a_letter(text):
    assert cells(as_table(text).columns[0]) == list(text)


def test_readable_arrays_are_not_copied():
    matrix = np.arange(40, dtype=np.int16).reshape(10, 4)[::-2, ::2]
    assert all(np.shares_memory(column.values, matrix) for column in as_table(matrix).columns)
    frame = pd.DataFrame({"id": [7, 7, 3], "y": [1.0, 2.0, 3.0]})
    assert np.shares_memory(as_table(frame, by="id").columns[0].values, frame["y"].to_numpy())


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "?"])
@pytest.mark.parametrize("shape", [(70, 3), (70, 1), (1, 3)])
def test_a_matrix_in_any_layout_is_read_by_rows(shape, dtype):
    values = np.random.default_rng(1).poisson(1.5, shape).astype(dtype)
    rates = np.arange(1.0, 1 + shape[1])
    model = latens.hmm.Model([1], [[1]], latens.hmm.Normal([rates], [np.ones(shape[1])]))
    expected = -np.sum((values - rates) ** 2 + np.log(2 * np.pi)) / 2
    spread = np.repeat(values, 2, axis=1)[:, ::2]
    for matrix in values, np.asfortranarray(values), spread, values[::-1]:
        assert model.loglik(matrix) == pytest.approx(expected, rel=1e-12)


def test_interleaved_sequences_are_gathered_and_put_back():
    frame = pd.DataFrame({"id": list("babca"), "day": [1, 1, 1, 1, 2], "y": [0, 1, 2, 3, 4]})
    table = as_table(frame[["id", "y"]], by="id")
    assert table.rows.keys == ["b", "a", "c"]
    assert_array_equal(table.rows.lengths, [2, 2, 1])
    assert_array_equal(table.columns[0].values, [0, 2, 1, 4, 3])
    assert_array_equal(table.rows.restore(table.columns[0].values), frame["y"])
    assert as_table(frame, by=["id", "day"]).rows.keys == [("b", 1), ("a", 1), ("c", 1), ("a", 2)]
    assert as_table(frame.set_index("id")["y"], by="id").rows.keys == ["b", "a", "c"]
    assert as_table(frame["y"].to_numpy(), by=list("babca")).rows.keys == ["b", "a", "c"]


def test_columns_that_are_not_read_are_not_converted():
    table = as_table({"Y": [1, 2], "notes": [[], {}]}, only=["y"])
    assert [cells(column) for column in table.columns] == [[1, 2], [None, None]]


@pytest.mark.parametrize(
    "times",
    [
        np.array(["1970-01-03T12", "NaT"], "M8[h]"),
        pd.to_datetime(["1970-01-03 13:00+01:00", None]).to_series(),
        [pd.Timestamp("1970-01-03 12:00"), pd.NaT],
        [pd.Timestamp("1970-01-03 13:00+01:00"), None],
        pd.to_timedelta(["60h", None]),
    ],
)
def test_dates_as_days(times):
    assert cells(as_table({"t": as_days(times)}).columns[0]) == [2.5, None]


def test_one_row():
    assert [cells(column) for column in as_row({"a": "sunny", "b": 2}).columns] == [["sunny"], [2]]
    assert [cells(column) for column in as_row([1.5, None]).columns] == [[1.5], [None]]
    assert [cells(column) for column in as_row("sunny").columns] == [["sunny"]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, 2], [3, 4], [5]], {}, "row 2: has 1 values, but row 0 has 2"),
        (np.zeros((2, 3, 4)), {}, r"shape \(2, 3, 4\)"),
        ({"a": [1, 2], "b": [1]}, {}, 'column "b" has 1 rows, but column "a" has 2'),
        ({"a": [1, {}]}, {}, 'row 1: column "a" is {}'),
        (None, {}, "the data is None"),
        ([1, 2], {"lengths": [3, -1]}, r"lengths\[1\] is -1"),
        ([1, 2], {"lengths": [0.5, 1.5]}, r"lengths\[0\] is 0.5"),
        ([1, 2], {"lengths": [2], "by": [1, 1]}, "not both"),
        ([1, 2], {"by": "id"}, "no names"),
        ([1, 2], {"by": [1, 1, 2]}, "has 2 rows"),
        ({"subject": [1], "y": [1]}, {"by": "subjet"}, 'did you mean "subject"'),
        ({"id": [1, None], "y": [1, 2]}, {"by": "id"}, 'row 1: "id" is missing'),
    ],
)
def test_bad_tables(data, options, message):
    with pytest.raises(latens.InputError, match=message):
        as_table(data, **options)


def test_seeds():
    assert as_seed(np.int8(5)) == 5
    assert as_seed(None) != as_seed(None)
    generator = np.random.default_rng(1)
    assert as_seed(generator) == as_seed(np.random.default_rng(1)) != as_seed(generator)
    for seed in (-1, 2**64, 1.5, "one"):
        with pytest.raises(latens.InputError, match="seed is"):
            as_seed(seed)


def test_rows_as_dicts_with_empty_cells():
    a, b = as_table([{"a": "1", "b": ""}, {"b": "x"}]).columns
    assert (a.name, cells(a), cells(b)) == ("a", ["1", None], [None, "x"])


def test_series_with_different_indexes_are_refused():
    values = pd.Series([1, 2], index=["a", "b"])
    with pytest.raises(latens.InputError, match='"y" has another index'):
        as_table({"x": values, "y": values[::-1]})
    with pytest.raises(latens.InputError, match='"by" has another index'):
        as_table(values.to_frame("x"), by=values[::-1])


def test_many_rows_as_dicts_whose_keys_come_late():
    rows = [{"a": f"word{i % 100}" if i % 3 else float("nan")} for i in range(700)]
    rows[333]["b"] = "late"
    first, second = as_table(rows).columns
    assert cells(first) == [f"word{i % 100}" if i % 3 else None for i in range(700)]
    assert cells(second) == [None] * 333 + ["late"] + [None] * 366
