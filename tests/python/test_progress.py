"""What long calls show of their progress."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import latens
from latens import hmm, ssm
from support import ROOT

NILE = ssm.load(ROOT / "examples/nile.ssm")
FLOWS = {"volume": np.random.default_rng(0).normal(1000, 100, 10**6)}
WIDE = hmm.Model(
    np.full(600, 1 / 600), np.full((600, 600), 1 / 600), hmm.Poisson(np.arange(1, 601))
)
# It would take minutes, and stops itself.
PROGRAM = f"""
import latens, signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
model, data = latens.ssm.load({str(ROOT / "examples/nile.ssm")!r}), {{"volume": [1e3] * 10**6}}
signal.setitimer(signal.ITIMER_REAL, 1.6)
try:
    model.loglik(data, particles=50_000)
except KeyboardInterrupt:
    pass
"""
LINE = r"filter: \d+%, objective -[\d.]+, about [\d.]+ \w+ left"


@pytest.mark.parametrize(
    ("run", "job"),
    [
        (lambda: NILE.loglik(FLOWS, particles=20_000), "filter"),
        (lambda: NILE.loglik(FLOWS, particles=200, replicates=50), "replicates"),
        (lambda: NILE.loglik(FLOWS, particles=20_000, lengths=[10**5] * 10), "series"),
        (lambda: WIDE.loglik(np.ones(10**7, "u1")), "forward"),
    ],
)
def test_a_function_is_told_the_time_left_and_can_stop_the_call(run, job):
    seen = []

    def listen(progress):
        seen.append(progress)
        if progress.job == job and progress.seconds_left > 0:
            raise StopIteration

    before = latens.set_progress(listen)
    try:
        with pytest.raises(StopIteration):
            run()
    finally:
        latens.set_progress(before)
    shares = [each.share for each in seen if each.job == job and each.total]
    assert shares == sorted(shares)
    assert 0 < shares[-1] < 1
    assert re.fullmatch(f"{job}: .*, about .* left", seen[-1].text)


def test_a_terminal_is_drawn_on_and_a_pipe_is_not():
    words, environment = [sys.executable, "-c", PROGRAM], os.environ | {"TERM": "xterm"}
    screen, terminal = pty.openpty()
    with (
        subprocess.Popen(words, stderr=terminal, env=environment),
        subprocess.Popen(words, stderr=subprocess.PIPE, env=environment) as piped,
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert piped.communicate()[1] == b""
    assert re.search(LINE, shown.decode())
    assert shown.endswith(b"\r\033[K")


def test_a_notebook_gets_one_output_that_is_updated_and_emptied():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PROGRAM)])
    shown = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            if message["msg_type"].endswith("display_data"):
                shown.append(message["content"]["data"]["text/html"])
            return super().process_message(message, *rest)

    Client(notebook, timeout=120).execute()
    assert re.fullmatch(f'<progress value="[\\d.]+"></progress> {LINE}', shown[-2])
    assert [output.data["text/plain"] for output in notebook.cells[0].outputs] == [""]
