"""The benchmark harness's bookkeeping. Nothing here depends on a time."""

import subprocess
import sys

from support import ROOT

SUITE = """
import os
from harness import Cell, Job, Survey, Table, Verb

TITLE, PEERS = "Trial", []

def job(answer, figure):
    return lambda: Job(lambda: answer, figure=lambda *_: figure, once=True)

def tables():
    ours = job(1, float(os.environ["FIGURE"]))
    cells = [
        Cell("right", ours, {"slow": job(1, 80), "quick": job(1, 8)}, target=3),
        Cell("also right", ours, {"quick": job(1, 64)}),
        Cell("wrong", ours, {"quick": job(2, 8)}),
    ]
    peers = {"slow": lambda n: job(n, 90 * n)(), "quick": lambda n: job(min(n, 10), 150)()}
    verb = Verb("sized", (1, 10, 100), lambda n: job(n, 10 * n)(), peers)
    return [Table("Sums", "things", cells, target=9), Survey("Verbs", [verb])]
"""
RUN = """
import pathlib, sys
sys.path.insert(1, sys.argv.pop(1))
import run
run.report.PAGE, run.suite_names = pathlib.Path("page.md"), lambda: ["trial"]
sys.exit(run.main())
"""


def test_wrong_answers_get_no_ratio_and_a_rerun_keeps_other_rows(tmp_path, monkeypatch):
    def bench(figure, *words):
        monkeypatch.setenv("FIGURE", figure)
        command = [sys.executable, "-c", RUN, ROOT / "bench", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode

    (tmp_path / "suites").mkdir()
    (tmp_path / "suites" / "trial.py").write_text(SUITE)
    page, other = tmp_path / "page.md", "<!-- other -->\n| kept |\n<!-- /other -->\n"
    page.write_text(other)
    assert bench("1") == 1
    assert bench("8", "-k", ": right") == 0
    text = page.read_text()
    assert text.startswith(other)
    assert "| right | 80.0 | 8.00 | 8.00 | 1.00 |" in text and "| 3: **missed** |" in text
    assert "| also right | - | 64.0 | 1.00 | 64.0 |" in text
    assert "| wrong | - | differs | 1.00 | - |" in text
    assert "over 2 of 3 cells: **8.00** (target 9: **missed**)" in text
    assert "| sized | 1 / 10 / 100 | 10 / 100 / 1,000 | - | - |" in text
    assert "| slow / quick | 9 / **1.5** / differs |" in text


def test_every_suite_loads():
    command = [sys.executable, ROOT / "bench" / "run.py", "--list"]
    assert "hmm Sampling" in subprocess.check_output(command, text=True)
