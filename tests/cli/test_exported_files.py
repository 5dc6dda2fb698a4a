"""Files as other programs export them give the right answer, or a message that leads to it."""

from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest

from latens import InputError, ssm

DAYS = [date(2020, 1, 1) + timedelta(days) for days in range(8)]
SALES = [1450, 974, 2310, 1003, 988, 1200, 2751, 1999]
SUM = sum(SALES)
GERMAN = [f"{value:,}".replace(",", ".") for value in SALES]
TOWNS = ["Ayr", "Bath", "Cork", "Derby", "Ely", "Fife", "Gap", "Hull"]


def table(header, *columns, separator=","):
    rows = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    return [header, *rows] if header else rows


def saved(lines):
    Path("t.csv").write_text("\n".join(lines) + "\n", "utf-8")
    return "t.csv"


def adding(lines):
    return "bayes", "update", "gamma_exponential(1, 1)", saved(lines)


def sum_of(command, lines, *options):
    return command.json(*adding(lines), *options)["rate"] - 1


def fitting(lines, family="normal"):
    return "hmm", "fit", saved(lines), "--states=1", "--emission", family


@pytest.mark.parametrize(
    "lines",
    [
        table("y", GERMAN),
        table("day\ty", DAYS, GERMAN, separator="\t"),
        table("version;y", ["1.2"] * 8, GERMAN, separator=";"),
        table("Monat;y", ["01.2020", "02.2020"], ["6.000", "6.675"], separator=";"),
        table("Datum\ty", ["01.01.2020", "02.01.2020"], ["6.000", "6.675"], separator="\t"),
    ],
)
def test_thousands_are_not_taken_for_decimals(command, lines):
    assert "--decimal" in command.error(*adding(lines), "--column=y")
    assert sum_of(command, lines, "--column=y", "--decimal=,") == SUM


@pytest.mark.parametrize("values", [["1.450", "2.125"], ["1.451", "12"], ["1.450", "0", "3.000"]])
def test_three_decimals_need_no_option(command, values):
    assert sum_of(command, table("y", values)) == pytest.approx(sum(map(float, values)))


@pytest.mark.parametrize(
    ("first", "at", "label"),
    [
        (DAYS, 1, "Total"),
        (DAYS, 7, "Jan Total"),
        (DAYS, 9, "2020 total"),
        (DAYS, 9, "Total 2020"),
        (DAYS, 9, "SD"),
        (TOWNS, 1, "Total"),
        (TOWNS, 3, "Bath Total"),
        (TOWNS, 9, "Insgesamt"),
        (TOWNS, 9, "Average"),
        (TOWNS, 9, "Total (all towns)"),
    ],
)
def test_a_total_is_refused_wherever_it_stands(command, first, at, label):
    lines = table("what,y", first, SALES)
    assert sum_of(command, lines, "--column=y") == SUM
    lines.insert(at, f"{label},{SUM}")
    message = command.error(*adding(lines), "--column=y")
    assert f"t.csv:{at + 1}: " in message
    assert "a total" in message


def test_a_total_may_stand_among_the_years(command):
    lines = table("state,year,y", ["Ohio"] * 9, [*range(2010, 2018), "Total"], [*SALES, SUM])
    assert "t.csv:10: this row is a total" in command.error(*adding(lines), "--column=y")


@pytest.mark.parametrize("name", ["Total Energies", "Colgate Total", "total"])
def test_a_name_may_hold_the_word_total(command, name):
    assert sum_of(command, table("what,y", [name, *TOWNS[1:]], SALES), "--column=y") == SUM


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_header_of_a_joined_file_is_no_symbol(command, mark):
    lines = table(mark + "sky,wind", ["sun", "rain"] * 4, ["calm", "gale"] * 4)
    assert "t.csv:10: this row repeats the header" in command.error(
        *fitting(lines * 2, "categorical")
    )


@pytest.mark.parametrize("code", [".a", ".Z", "._", "#NULL!", "#NV"])
def test_the_missing_codes_of_other_programs(command, code):
    assert sum_of(command, table("date,y", DAYS, [code, *SALES[1:]])) == SUM - SALES[0]


def test_the_header_of_an_unnamed_series_is_no_value(command):
    lines = table("0", map(float, SALES))
    assert "--header yes" in command.error(*adding(lines))
    assert command.json(*adding(lines), "--header=yes")["shape"] == 1 + len(SALES)
    assert sum_of(command, table("0", SALES)) == SUM


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_bedgraph_may_have_a_track_line(command, separator):
    track = separator.join(["track", "type=bedGraph", "name=a", "color=0,0,0"])
    bins = table("", ["chr1"] * 8, range(8), range(1, 9), SALES, separator=separator)
    assert sum_of(command, ["browser position chr1:1-8", track, *bins], "--column=3") == SUM


@pytest.mark.parametrize("index", ["Unnamed: 0.1", "...1", "rownames"])
def test_an_index_that_was_saved_again_is_not_fitted(command, index):
    found = command.json(*fitting(table(f"{index},y", range(8), SALES)))
    assert found["model"]["emissions"][0]["mean"] == [pytest.approx(SUM / 8)]


def test_a_last_symbol_may_be_called_average(command):
    lines = table("rating,y", ["Good", "Average"] * 3 + ["Poor", "Average"], SALES)
    found = command.json(*fitting(lines, "categorical"), "--column=rating")
    emission = found["model"]["emissions"][0]
    assert emission["probs"][0][emission["symbols"].index("Average")] == pytest.approx(0.5)


def test_fastq_is_not_a_column_of_symbols(command):
    reads = [line for i in range(30) for line in (f"@read{i}", "ACGT", "+", "II#I")]
    assert "FASTQ" in command.error(*fitting(reads, "categorical"), "--header=no")


def test_series_that_share_their_dates_are_not_one(command):
    dates = sorted(DAYS[:4] * 2)
    stacked = fitting(table("Date,Symbol,y", dates, ["KO", "PEP"] * 4, SALES))
    assert '"Symbol" seems to tell several series apart' in command.error(*stacked, "--column=y")
    assert "8 rows in 2 sequences" in command.run(*stacked, "--by=Symbol").stderr
    command(*fitting(table("Date,half,y", dates, ["AM", "PM"] * 4, SALES)), "--column=y")


def test_regions_that_share_their_weeks_are_not_one(command):
    weeks = sorted([1, 2, 3, 4] * 2)
    lines = table("REGION,YEAR,WEEK,y", ["Region 1", "Region 2"] * 4, [2020] * 8, weeks, SALES)
    assert '"REGION" seems to tell' in command.error(*fitting(lines), "--column=y")


def test_the_chromosomes_of_a_bedgraph_are_not_one_series(command):
    names, starts = sorted(["chr1", "chr2"] * 4), [0, 1, 2, 3] * 2
    words = (
        *fitting(table("", names, starts, [1, 2, 3, 4] * 2, SALES, separator="\t")),
        "--column=3",
    )
    assert '"0" seems to tell' in command.error(*words)
    assert "8 rows in 2 sequences" in command.run(*words, "--by=0").stderr


def test_a_model_with_a_time_does_not_run_patients_together(command):
    Path("m.ssm").write_text(
        "time date\ninitial { x ~ normal(0, 1) }\nobserve { y ~ normal(x, 1) }"
    )
    words = "ssm", "loglik", "m.ssm", saved(table("date,patient,y", DAYS, "aaaabbbb", SALES))
    assert '"patient" seems to tell' in command.error(*words)
    with pytest.raises(InputError, match='"patient" seems to tell'):
        ssm.load("m.ssm").loglik(pd.read_csv("t.csv"))


def test_a_list_does_not_set_the_decimal_mark(command):
    lines = table("tags,y", ['"1,2"'] * 2, ["1.250", "2.125"])
    assert "--decimal" in command.error(*adding(lines), "--column=y")
    assert sum_of(command, lines, "--column=y", "--decimal=.") == 3.375


def test_an_id_of_events_does_not_hide_that_of_animals(command):
    header = "event-id,timestamp,y,individual-local-identifier"
    message = command.error(*fitting(table(header, range(8), DAYS, SALES, "aaaabbbb")))
    assert '"individual-local-identifier" seems to tell' in message


@pytest.mark.parametrize("above", [[], ["# sent_id = 1"], ["1-2\tdu" + "\t_" * 8]])
def test_conllu_is_not_labelled_by_its_word_numbers(command, above):
    words = ["1\tde\tde\tADP\t_\t_\t2\tcase\t_\t_", "2\tle\tle\tDET\t_\t_\t0\troot\t_\t_"]
    assert "CoNLL-U" in command.error("crf", "fit", saved(above + words), "-o", "m.crf")
