import gzip
from pathlib import Path

import numpy as np
import pytest

from latens import crf

TEXT = "NAME\tw=Ada\tcap\nO\tw=\\:\\\\\tsize:-0.5\n\nO\tw=ran\nNAME\tw=Bob\tcap:2\nO\n"
ROWS = [
    [["w=Ada", "cap"], {"w=:\\": 1, "size": -0.5}],
    [["w=ran"], {"w=Bob": 1, "cap": 2}, []],
]
LABELS = [["NAME", "O"], ["O", "NAME", "O"]]


def test_the_commands_give_what_python_does(command):
    Path("train.txt").write_text(TEXT)
    options = ["--l1", 0.01, "--l2", 0.1, "--all-labels", "--all-transitions"]
    summary = command.json("crf", "fit", "train.txt", *options, "-o", "model.crf")
    fit = crf.fit(ROWS, LABELS, l1=0.01, l2=0.1, all_labels=True, all_transitions=True)
    assert summary == {key: getattr(fit, key) for key in summary}
    assert summary["converged"]
    assert crf.load("model.crf").weights == fit.model.weights

    files = "model.crf", "train.txt"
    assert command("crf", "decode", *files).splitlines()[::4] == ["sequence,row,label", "1,1,NAME"]
    assert command.json("crf", "decode", *files)["labels"] == LABELS
    probs = fit.model.marginals(crf.read("train.txt")).probs
    assert [float(row["p_O"]) for row in command.rows("crf", "marginals", *files)] == [*probs[:, 1]]
    command("crf", "marginals", *files, "-o", "probs.npy")
    assert np.array_equal(np.load("probs.npy"), probs)
    assert float(command("crf", "loglik", *files)) == fit.model.loglik(ROWS, LABELS)
    assert command.json("crf", "evaluate", *files)["support"] == [2, 3]
    assert command.rows("crf", "decode", "model.crf", "-", stdin="\tcap\n")[0]["label"] == "NAME"


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\t \t\n").encode(),
        TEXT.replace("\t", " \t ").encode(),
        ("\ufeff\n" + TEXT.replace("\n\n", "\n\n\n\n").rstrip()).encode(),
        gzip.compress(TEXT.encode(), mtime=0),
    ],
    ids=["crlf", "cr", "empty fields", "spaces", "mark and blank lines", "gzip"],
)
def test_a_file_saved_another_way_gives_the_same_model(command, text):
    assert command("crf", "fit", "-", stdin=text) == command("crf", "fit", "-", stdin=TEXT)


def test_lines_may_cross_the_reader_s_window(tmp_path):
    path = tmp_path / "long.txt"
    path.write_bytes(b"a\tx\r\n" * 300_000 + b"\r\na" + b"\tx" * 400_000)
    data = crf.read(path)
    assert data.lengths.tolist() == [300_000, 1]
    assert crf.Model(["a"], [[0]], {"x": {"a": 1}}).marginals(data).log_z == pytest.approx(700_000)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEXT + "O\tw=http://a\n", 'bad.txt:7: in "w=http://a", what follows the colon'),
        (TEXT + "O\tsize:0,5\n", "not a number such as 0.5"),
        (TEXT + "\tw=a\n", "bad.txt:7: there is no label"),
        ("My tagged corpus\n" + TEXT, 'bad.txt:1: "My tagged corpus" is not a row'),
        (TEXT.replace("\t", ","), "tabs between them"),
        (TEXT.replace("\t", "|"), "no row has features"),
        (TEXT.encode("utf-16").decode("latin-1"), "UTF-8"),
        ("@weight:2\n" + TEXT, "not supported"),
        ("", "no rows"),
    ],
)
def test_bad_data_is_named_and_the_old_model_stays(command, text, words):
    Path("bad.txt").write_bytes(text.encode("latin-1"))
    Path("model.crf").write_text("old")
    assert words in command.error("crf", "fit", "bad.txt", "-o", "model.crf")
    assert Path("model.crf").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["bad.txt", "model.crf"]


def test_the_files_in_the_wrong_order(command):
    Path("train.txt").write_text(TEXT)
    assert "train.txt is not a CRF model" in command.error("crf", "decode", "train.txt", "-")


def test_labels_in_the_wrong_place(command):
    Path("train.txt").write_text(TEXT)
    assert "warning" not in command.run("crf", "fit", "train.txt", "-o", "m.crf").stderr
    decode = "crf", "decode", "m.crf", "-"
    assert '"w=Ada" stands as a label' in command.error(*decode, stdin="w=Ada\tcap\nw=ran\n")
    assert [row["label"] for row in command.rows(*decode, stdin="?\tw=Ada\tcap\n")] == ["NAME"]
    last = "".join(f"word{i}\t{'NAME' if i % 3 else 'O'}\n" for i in range(12))
    assert "none of the model's labels or features" in command.error(*decode, stdin=last)
    assert "must start with its label" in command.run("crf", "fit", "-", stdin=last).stderr
