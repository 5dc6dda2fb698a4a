"""What long calls show of their progress."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import nbclient
import nbformat
import numpy as np
import pytest

from latens import hmm
from support import EXAMPLES, progress_to, ssm_example

NILE = ssm_example("nile")
FLOWS = {"volume": np.random.default_rng(0).normal(1000, 100, 10**6)}
WIDE = hmm.Model(
    np.full(600, 1 / 600), np.full((600, 600), 1 / 600), hmm.Poisson(np.arange(1, 601))
)
# It would take minutes, and waits to be interrupted.
PROGRAM = f"""
import latens, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
model, data = latens.ssm.load({str(EXAMPLES / "nile.ssm")!r}), {{"volume": [1e3] * 10**6}}
try:
    print(flush=True)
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

    with progress_to(listen), pytest.raises(StopIteration):
        run()
    shares = [each.share for each in seen if each.job == job and each.total]
    assert shares == sorted(shares)
    assert 0 < shares[-1] < 1
    assert re.fullmatch(f"{job}: .*, about .* left", seen[-1].text)


def test_a_terminal_is_drawn_on_and_a_pipe_is_not():
    def start(stderr):
        words, environment = [sys.executable, "-c", PROGRAM], os.environ | {"TERM": "xterm"}
        return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=stderr, env=environment)

    screen, terminal = pty.openpty()
    with start(subprocess.PIPE) as piped:
        piped.stdout.readline()  # so it has run for longer than the other
        with start(terminal) as drawing:
            os.close(terminal)
            shown, running = b"", [piped, drawing]
            with suppress(OSError):
                while chunk := os.read(screen, 4096):
                    shown += chunk
                    while running and re.search(LINE, shown.decode()):
                        running.pop().send_signal(signal.SIGINT)
        os.close(screen)
        assert piped.communicate()[1] == b""
    assert not running
    assert shown.endswith(b"\r\033[K")


def test_a_notebook_gets_one_output_that_is_updated_and_emptied():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PROGRAM)])
    shown = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            if message["msg_type"].endswith("display_data"):
                shown.append(message["content"]["data"]["text/html"])
                if sum(" left" in html for html in shown) == 1 and " left" in shown[-1]:
                    os.kill(self.km.provisioner.pid, signal.SIGINT)
            return super().process_message(message, *rest)

    Client(notebook, timeout=120).execute()
    assert re.fullmatch(f'<progress value="[\\d.]+"></progress> {LINE}', shown[-2])
    displays = [output for output in notebook.cells[0].outputs if output.get("name") != "stdout"]
    assert [output.data["text/plain"] for output in displays] == [""]
