"""Every command reports a full disk, keeps the old output, and ends quietly on a closed pipe."""

import os
import resource
import signal
from pathlib import Path

import pytest

from support import ROOT

FOLDERS = {"in": "tests/faults/inputs", "seeds": "tests/fuzz/seeds"}
FOLDERS |= {"stored": "tests/python/stored", "examples": "examples"}
LINES = (ROOT / FOLDERS["in"] / "commands.txt").read_text().splitlines()
COMMANDS = [line.split() for line in LINES if line[:1].isalpha() and "--checkpoint" not in line]


@pytest.fixture(params=COMMANDS, ids=lambda words: "-".join(words[:2]))
def words(request, command):
    for name, folder in FOLDERS.items():
        Path(name).symlink_to(ROOT / folder)
    return request.param


def test_failed_writes(command, words):
    plain, name = (words[:-2], words[-1]) if "-o" in words else (words, "out.txt")
    with open("/dev/full", "wb") as full:
        message = command.error(*plain, stdout=full)
    assert "cannot write standard output: No space left" in message

    reading, writing = os.pipe()
    os.close(reading)
    message = command.error(*plain, "--quiet", stdout=writing, status=-signal.SIGPIPE)
    assert "latens:" not in message
    message = command.error(*plain, stdout=writing, restore_signals=False)
    os.close(writing)
    assert "cannot write standard output: Broken pipe" in message

    Path(name).write_text("old")
    message = command.error(
        *plain, "-o", name, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
    )
    assert f"{name}: File too large" in message
    assert Path(name).read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {name, *FOLDERS}


@pytest.mark.parametrize("asked", ["--help", "--version", "hmm --help", "hmm fit --help"])
def test_help_on_a_full_disk(command, asked):
    with open("/dev/full", "wb") as full:
        assert "No space left" in command.error(*asked.split(), stdout=full)
