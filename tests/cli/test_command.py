"""What every command shares: help, wrong usage, model files, and outputs that are never damaged."""

import gzip
import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from latens import hmm
from support import ROOT

CASINO = ROOT / "examples" / "casino.json"


def listed(text, heading):
    return re.findall(r"^  (\S+)", text.split(heading)[1].split("\n\n")[0], re.MULTILINE)


def test_every_command_has_help_with_an_example(command):
    families = listed(command("--help"), "Families:")
    assert "hmm" in families
    for family in families:
        for name in listed(command(family, "--help"), "Commands:"):
            example = command(family, name, "--help").split("Example:")[1]
            assert f"latens {family} {name}" in example


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a family"),
        (["hmm", "smoth"], 'did you mean "smooth"'),
        (["hmm", "decode", CASINO], "DATA is missing"),
        (["hmm", "summary", CASINO, "x"], "too many"),
        (["hmm", "sample", CASINO, "--row", 3], "did you mean --rows"),
        (["hmm", "sample", CASINO, "--rows", 1.5], "whole number"),
        (["hmm", "sample", CASINO, "--rows"], "needs a value"),
        (["hmm", "sample", CASINO], "--rows"),
        (["hmm", "fit", "x.csv", "--states", 2], "--emission"),
        (["hmm", "sample", CASINO, 3, "-o", "x.bed"], "BED"),
    ],
)
def test_wrong_usage(command, words, cause):
    assert cause in command.error(*words, status=2)
    assert not os.listdir()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ('"initial"', '"inital"', 'did you mean "initial"'),
        ("[0.10, 0.90]", "[0.10]", "transition[1] has length 1"),
        ("[0.10, 0.90]", "[0.10, 0.80]", "transition"),
        ("[0.5, 0.5]", '[0.5, "half"]', "initial[1]"),
        ('"categorical"', '"categoric"', "categorical"),
        ('"5", "6"', '"5"', "shape (2, 5)"),
        ("]\n}", "", "cut short"),
    ],
)
def test_faulty_models(command, old, new, cause):
    Path("m.json").write_text(CASINO.read_text().replace(old, new))
    message = command.error("hmm", "summary", "m.json")
    assert message.startswith("latens: m.json") and cause in message


def test_a_sparse_model_reads_back_to_the_same_bits(command):
    rng = np.random.default_rng(1)
    stay = rng.uniform(size=(40, 1))
    transition = stay * np.eye(40) + (1 - stay) * np.roll(np.eye(40), 1, axis=1)
    model = hmm.Model(rng.dirichlet(np.ones(40)), transition, hmm.Poisson(rng.gamma(2, size=40)))
    model.save("m.json.gz")
    saved = json.loads(gzip.decompress(Path("m.json.gz").read_bytes()))
    assert len(saved["transition"]["probs"]) == 80
    assert np.array_equal(hmm.load("m.json.gz").transition, transition)
    again = command("hmm", "fit", "-", "--start", "m.json.gz", "--max-iter", 0, stdin="1\n2\n")
    assert json.loads(again) == saved


def test_output_formats(command):
    words = ["hmm", "sample", CASINO, 50, "--seed", 1]
    text = command(*words)
    for name in ["a.csv.gz", "a.tsv", "a.json"]:
        assert not command(*words, "-o", name)
    assert gzip.decompress(Path("a.csv.gz").read_bytes()).decode() == text
    assert Path("a.tsv").read_text() == text.replace(",", "\t")
    assert json.loads(Path("a.json").read_text()) == command.json(*words)


@pytest.fixture
def old_output(command):
    """Checks afterwards that out.csv is as it was, and alone."""
    Path("out.csv").write_text("precious")
    yield "out.csv"
    assert os.listdir() == ["out.csv"] and Path("out.csv").read_text() == "precious"


def test_a_late_fault_leaves_the_old_output(command, old_output):
    text = "roll\n" + "1\n" * 500_000 + "7\n"
    message = command.error("hmm", "filter", CASINO, "-", "-o", old_output, stdin=text)
    assert ':500002: column "roll" is "7"' in message


def test_a_failed_fit_leaves_the_old_output(command, old_output):
    words = ["hmm", "fit", "-", "--states", 2, "--emission", "poisson", "-o", old_output]
    assert ':3: column "n" is -3, but a Poisson' in command.error(*words, stdin="n\n1\n-3\n2\n")


def test_a_failed_write_leaves_the_old_output(command, old_output):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    words = ["hmm", "sample", CASINO, 100_000, "-o", old_output]
    assert "cannot write out.csv" in command.error(*words, preexec_fn=limit)


def test_a_signal_leaves_the_old_output(command, old_output):
    words = [command.path, "hmm", "filter", CASINO, "-", "-o", old_output]
    with subprocess.Popen(words, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"1\n" * 1_000_000)
        process.stdin.flush()
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_a_closed_pipe_ends_the_command_quietly(command):
    words = [command.path, "hmm", "sample", CASINO, "1e12", "--seed", "1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"state,roll\n"
        process.stdout.close()
        assert process.wait() == -signal.SIGPIPE and not process.stderr.read()


def test_files_that_cannot_be_opened(command):
    assert "cannot read none.csv" in command.error("hmm", "loglik", CASINO, "none.csv")
    assert "no/x.csv" in command.error("hmm", "sample", CASINO, 3, "-o", "no/x.csv")
