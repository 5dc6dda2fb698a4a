"""A table as people really save it reads like a clean one, or is refused by its cause."""

import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest

YEARS = [1900, 1901, 1902, 1903, 1904, 1905]
VALUES = [13, 14.5, -8, 1200.25, 16, 0.125]
CLEAN = "year,y\n" + "".join(f"{a},{b}\n" for a, b in zip(YEARS, VALUES, strict=True))
BODY = CLEAN.partition("\n")[2]
ALONE = "".join(f"{value}\n" for value in VALUES)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def model(command):
    emission = {"column": "y", "family": "normal", "mean": [-1e4], "sd": [1]}
    model = {"format": "latens-hmm", "version": 1, "initial": [1], "transition": [[1]]}
    Path("m.json").write_text(json.dumps(model | {"emissions": [emission]}))


@pytest.fixture
def read(command, model):
    """The numbers that the command saw, worked back from each row's log density."""

    def read(data, *words):
        logs = np.array(
            command.json("hmm", "filter", "m.json", "-", *words, stdin=data)["increments"]
        )
        values = np.sqrt(np.abs(-2 * logs - np.log(2 * np.pi))) - 1e4
        return [
            None if abs(log) < 1e-9 else round(v, 6) for log, v in zip(logs, values, strict=True)
        ]

    return read


@pytest.fixture
def refusal(command, model):
    return lambda data, *words: command.error("hmm", "loglik", "m.json", "-", *words, stdin=data)


ORDINARY = {
    "clean": CLEAN,
    "no last line end": CLEAN[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  " + CLEAN.replace(",", "    ").replace("\n", " \n "),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "German thousands": GERMAN.replace("1200,25", "1.200,25"),
    "French thousands": GERMAN.replace("1200,25", "1\u202f200,25"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "sep line": "sep=;\n" + GERMAN,
    "byte-order mark": "\ufeff" + "y\n" + ALONE,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": ("y\n" + ALONE).replace("\n", "\r\r\n"),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "spaces": CLEAN.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + " \n",
    "empty cells": CLEAN.replace("\n", "\n,\n"),
    "units": "year,y\n,-\n" + BODY,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "year,y\n" + BODY.replace("\n", ",\n"),
    "title": "Quakes, by year\nSource: here\n\n" + CLEAN,
    "padded title": "Quakes,\n,\n" + CLEAN,
    "comments": "# made today\n# year y\n" + BODY.replace(",", " "),
    "letter case": CLEAN.replace("year,y", "YEAR,Y"),
    "exponents": CLEAN.replace("13", "1.3E+01").replace("16", "+16.0"),
    "one column": "y\n" + ALONE + "\n\n",
    "one column with a title": "The quakes\ny\n" + ALONE,
    "one column with decimal commas": "y\n" + ALONE.replace(".", ","),
    "one column with separators": ("y\n" + ALONE).replace("\n", ",\n"),
    "no header": ALONE,
    "an index from pandas": ",y\n" + BODY,
    "Latin-1": CLEAN.replace("year", "année").encode("latin-1"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_tables(command, read, name):
    data = ORDINARY[name]
    assert read(data, "--keep", "") == VALUES
    # With no name to go by, the layout must be found from the file alone.
    if name != "Latin-1":
        fit = command.json("hmm", "fit", "-", "--states", 1, "--emission", "normal", stdin=data)
        assert fit["model"]["emissions"][0]["mean"] == pytest.approx([np.mean(VALUES)])


def test_missing_values(read):
    marks = ["", "NA", "N/A", "n/a", "NaN", "null", "None", "#N/A", "<NA>", ".", "-", "?", '""']
    text = "t,y\n" + "".join(f"{t},{mark}\n" for t, mark in enumerate([1, *marks, 2]))
    assert read(text) == [1, *[None] * len(marks), 2]
    assert read('y\n1\n""\nNA\n2\n') == [1, None, None, 2]
    assert read("NA\n1\n2\n") == [None, 1, 2]
    assert read("y\n1\n-999\n", "--missing=-999") == [1, None]
    assert read("y\nTRUE\nfalse\n") == [1, 0]


AMBIGUOUS = [
    ("y\n1\n\n2\n", ":3:", "--empty-lines", {"missing": [1, None, 2], "skip": [1, 2]}),
    ("x,y\n1,1\n,\n2,2\n", ":3:", "--empty-lines", {"missing": [1, None, 2], "skip": [1, 2]}),
    ("t;y\n1;1,234\n2;5\n", ":2:", "--decimal", {",": [1.234, 5], ".": [1234, 5]}),
    ("t;y\n1;1.234\n2;5\n", ":2:", "--decimal", {",": [1234, 5], ".": [1.234, 5]}),
    ("1,5\n2,25\n", ":1:", "--decimal", {",": [1.5, 2.25]}),
]


@pytest.mark.parametrize(("text", "place", "option", "readings"), AMBIGUOUS)
def test_ambiguity_names_the_option_that_settles_it(read, refusal, text, place, option, readings):
    message = refusal(text)
    assert place in message and option in message
    for value, expected in readings.items():
        assert read(text, option, value) == expected


def test_numbered_columns(read, refusal):
    assert read("0,1,2,3\n5,6,7,8\n", "--column", 1) == [6]
    assert "--header" in refusal("0,1,2\n5,6,7\n", "--column", 1)
    assert read("0,1,2\n5,6,7\n", "--column", 1, "--header", "no") == [1, 6]
    assert read("9\n9\ny\n1\n", "--skip", 2) == [1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN + "1906\n", ":8: this row has 1 field,"),
        (CLEAN + "1906,1,5\n", ":8: this row has 3 fields"),
        ("year,y\n1900,1,5\n1901,2,5\n1902,3,5\n", ":2: this row has 3 fields"),
        (CLEAN.replace("13", "many"), ':2: column "y" is "many"'),
        (CLEAN.replace("16", "1 6"), ':6: column "y" is "1 6"'),
        (CLEAN + '1906,"1\n1907,2\n', ":8: a quote is opened"),
        (CLEAN + "Total,1236\n", ":8: this row is a total"),
        (CLEAN + CLEAN, ":8: this row repeats the header"),
        ('note,y\n"a\nb",1\n\nc,inf\n', ':5: column "y" is inf'),
        ("y,Y,y\n1,2,3\n", '2 columns are called "y"'),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_faults_name_their_place(refusal, data, cause):
    assert cause in refusal(data)


@pytest.mark.parametrize(
    "text", ["count\n#DIV/0!\n1\n2\n", "a,b\nx,y\n1,2\n3,4\n", "a,b\n1,?!\n1,2\n3,4\n"]
)
def test_a_faulty_first_row_is_not_taken_for_the_header(command, text):
    words = ["hmm", "fit", "-", "--states", 1, "--emission", "normal"]
    assert "input:2:" in command.error(*words, stdin=text)


@pytest.mark.parametrize("top", ["", "sky\n", "Weather log\n\nsky\n", "# notes\nsky\n"])
def test_columns_of_text(command, top):
    text = top + "light rain\nNone\nNA\nlight rain\nsun\nNone\n" * 4
    fit = command.json("hmm", "fit", "-", "--states", 1, "--emission", "categorical", stdin=text)
    emission = fit["model"]["emissions"][0]
    assert emission.get("column") == ("sky" if top else None)
    shares = dict(zip(emission["symbols"], emission["probs"][0], strict=True))
    assert shares == pytest.approx({"light rain": 0.4, "None": 0.4, "sun": 0.2})


@pytest.mark.parametrize("dates", ["2020-01-31 12:00", "31/01/2020", "1/2/2020", '"Jan 5, 2020"'])
def test_dates_pass_through_as_written(command, model, dates):
    output = command("hmm", "decode", "m.json", "-", stdin=f"when,x,y\n{dates},1,2\n")
    assert output == f"when,state\n{dates},0\n"


@pytest.mark.parametrize("threads", [1, 3])
def test_awkward_text_across_pieces(command, model, threads):
    """Python's csv module is the oracle, on many windows whose cuts fall inside quotes."""
    rng = np.random.default_rng(threads)
    parts = np.array(["a", "é", ",", ";", '"', "\n", "\r\n", "\n\n", "1,2\n", " x ", "\t", "007"])
    notes = ["n" + "".join(row) for row in parts[rng.integers(0, len(parts), (60_000, 8))]]
    notes[30_000] = "long\n" * 300_000
    csv.field_size_limit(2**22)
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [("id", "y"), *((n, 1) for n in notes)]
    )
    words = ["hmm", "decode", "m.json", "-", "--threads", threads]
    assert [row["id"] for row in command.rows(*words, stdin=file.getvalue())] == notes
    line = file.getvalue().count("\n") + 1
    for value in ["x", "inf"]:
        message = command.error("hmm", "loglik", *words[2:], stdin=file.getvalue() + f"a,{value}\n")
        assert f"input:{line}:" in message


@pytest.mark.parametrize("title", ["", "January 2024\n", "Q1 2024,\n"])
def test_a_date_may_be_a_title_or_a_name(command, title):
    update = "bayes", "update", "gamma_poisson(1, 1)", "-"
    daily = title + "date,n\n2024-01-01,3\n2024-01-02,4\n"
    assert command.json(*update, stdin=daily)["shape"] == 8
    wide = title + "id,Feb 2024\na,3\nb,4\n"
    assert command.json(*update, "--column", "Feb 2024", stdin=wide)["shape"] == 8
    assert command.json(*update, stdin=wide)["shape"] == 8


def test_a_letter_among_numbered_symbols_is_no_header(command):
    words = ["hmm", "fit", "-", "--states", 1, "--emission", "categorical"]
    assert command.json(*words, stdin="X\n1\n2\n1\nX\n2\n")["n_observations"] == 6
    assert command.json(*words, "--symbols", "1,X", stdin="X\n1\n1\n")["n_observations"] == 3


def test_a_series_may_be_called_total(read):
    assert read("id,y\nnorth,1\nTotal,2\nTotal,3\n", "--by", "id") == [1, 2, 3]


def test_formulas_stay_text(command, model):
    output = command("hmm", "decode", "m.json", "-", stdin="id,y\n=1+1,0\n-5,0\n@x,0\n")
    assert output == "id,state\n'=1+1,0\n-5,0\n'@x,0\n"
    again = command.json("hmm", "decode", "m.json", "-", "--column", "state", stdin=output)
    assert again["index"]["id"] == ["=1+1", "-5", "@x"]


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "i8", ">i2", "i1", "u4", "u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(read, dtype, order):
    array = np.array([[1, 2], [3, 4], [1, 6]], dtype, order=order)
    assert read(as_npy(array), "--column", 1) == [2, 4, 6]
    assert read(as_npy(array), "--by", 0) == [2, 4, 6]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (as_npy(np.zeros(9))[:-1], "cut short"),
        (as_npy(np.zeros(9))[:40], "cut short"),
        (as_npy(np.zeros(9)) * 2, "goes on"),
        (as_npy(np.zeros((2, 2, 2))), "3 dimensions"),
        (as_npy(np.array(["a"])), "type"),
        (as_npy(np.array([0, np.inf])), "row 1:"),
        (">a\nACGT\nAC!T\n", ':3: "!"'),
    ],
    ids=range(7),
)
def test_faults_in_other_formats(refusal, data, cause):
    assert cause in refusal(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN + "Sum,1236\n", ":8: the last row is a total or a note"),
        (CLEAN + ",1236\n", ":8: the last row is a total or a note"),
        (CLEAN + ",\nSource: survey of 1999,\n", ":9: the last row is a total or a note"),
        (CLEAN.replace("1902", "#1902"), ":4: this row starts with #"),
        ("y\n-\n" + ALONE, ":2: this row may give units"),
        ("year,y\nAD,-\n" + BODY, ":2: this row may give units"),
    ],
)
def test_rows_that_are_not_data_are_refused(refusal, data, message):
    assert message in refusal(data)


def test_odd_rows_that_are_data_are_read(read):
    assert read("y\n-\n1\n-\n") == [None, 1, None]
    assert read("y\n-\n1\n", "--missing=-") == [None, 1]
    assert read("id,y\nann,-\nbob,1\n#3,2\n") == [None, 1, 2]
    assert read("chrom,y\n1,1\n2,2\n#N/A,3\nX,4\n") == [1, 2, 3, 4]
    assert read("x,y\n1,1\n2,2\nNA,3\n") == [1, 2, 3]


def test_a_first_value_is_not_taken_for_a_name_in_silence(command):
    fit = ["hmm", "fit", "-", "--states=1", "--emission=categorical", "--json"]
    done = command.run(*fit, stdin="sky\n" + "sun\nrain\n" * 20)
    assert ':1: "sky" is read as the column\'s name' in done.stderr
    rare = "hail\n" + "sun\n" * 30 + "fog\nsnow\nsleet\nmist\n"
    assert ':1: "hail" may be the column\'s name or' in command.error(*fit, stdin=rare)
    assert json.loads(command(*fit, "--header=no", stdin=rare))["n_observations"] == 35
    assert json.loads(command(*fit, "--column=hail", stdin=rare))["n_observations"] == 34
    assert "--header" in command.error(*fit, stdin="hail\nsun\nrain\nsun\nrain\n")
    late = "hail\n" + "sun\n" * 2000 + "hail\n"
    assert "is also among its values" in command.error(*fit, stdin=late)
    assert ':1: "<5" may be the column\'s name or' in command.error(*fit, stdin="<5\n7\n8\n")


def test_symbols_that_differ_in_case_are_reported(command):
    fit = ["hmm", "fit", "-", "--states=1", "--emission=categorical", "--column=sky"]
    (warning,) = command.json(*fit, stdin="sky\nSun\nsun\nsun\n")["warnings"]
    assert warning.startswith('"Sun" and "sun" differ only in letter case')


def test_an_output_never_replaces_an_input(command, model):
    Path("data.csv").write_text(CLEAN)
    Path("link.csv").symlink_to("data.csv")
    before = Path("m.json").read_text()
    fit = ["hmm", "fit", "data.csv", "--start=m.json"]
    for output in ("./data.csv", "link.csv", "m.json"):
        words = ["hmm", "decode", "m.json", "data.csv", "-o", output]
        assert "would replace a file" in command.error(*words, status=2)
    assert "would replace a file" in command.error(*fit, "-o", "data.csv", status=2)
    assert "does not write .xlsx" in command.error(*fit, "-o", "fit.xlsx", status=2)
    assert (Path("data.csv").read_text(), Path("m.json").read_text()) == (CLEAN, before)
    command(*fit, "-o", "m.json")
    assert Path("m.json").read_text() != before


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("others", [0, 1])
def test_row_names_as_r_writes_them(read, separator, others):
    lines = [['"y"'] + ['"z"'] * others]
    lines += [[f'"{i + 1}"', str(value)] + ["7"] * others for i, value in enumerate(VALUES)]
    assert read("".join(separator.join(line) + "\n" for line in lines)) == VALUES


@pytest.mark.parametrize(
    "text",
    ['"y","z"\n"1",2,3\n"1",4,5\n', "y,z\n1,2,3\n2,4,5\n", '"y","z"\n"1",2,3\n"2",4\n'],
)
def test_another_short_header_is_refused(refusal, text):
    assert "but the header has 2" in refusal(text)


@pytest.mark.parametrize(
    ("cell", "advice"),
    [("0.76%", "without %"), ("$3", "currency"), ("(2.25)", "brackets"), ("No", "1 and 0")],
)
def test_a_formatted_value_is_not_taken_for_a_missing_one(refusal, cell, advice):
    message = refusal(f"year,y\n1900,{cell}\n")
    assert advice in message
    assert "--missing" not in message


def test_the_header_of_a_bed_file(command):
    rows = [f"{c}\t{i * 10}\t{i * 10 + 10}\t{i + 2}\n" for c in "12" for i in range(3)]
    Path("bins.bed").write_text("#chrom\tchromStart\tchromEnd\tdepth\n" + "".join(rows))
    command(
        "hmm", "fit", "bins.bed", "--states=1", "--emission=poisson", "--by=#chrom", "-o", "m.json"
    )
    decode = "hmm", "decode", "m.json", "bins.bed", "--bed"
    assert "#chrom" in command.error(*decode)
    assert command(*decode, "--by=#chrom") == "1\t0\t30\t0\n2\t0\t30\t0\n"


@pytest.mark.parametrize("cell", ["-999", "-999.0", "-999,00", "-9.99e2"])
def test_a_number_that_marks_missing_values_in_any_spelling(read, cell):
    assert read(f"year;y\n1900;{cell}\n1901;-99\n", "--missing=-999") == [None, -99]


@pytest.mark.parametrize("margin", ["All", "Sum"])
def test_the_margins_of_pandas_and_r(refusal, margin):
    assert "a total or a note" in refusal(f"region,y\nnorth,3\nsouth,4\n{margin},7\n")


def test_a_name_in_another_encoding(refusal):
    assert "not UTF-8" in refusal("Jahr;Fälle\n2001;1\n".encode("latin-1"), "--column=Fälle")
