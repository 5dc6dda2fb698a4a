"""Runs the examples in the README and docs/. contributing.md gives the rules."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, data_path

BUILD = ROOT / "build" / "release"
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^((?:<!--.*-->\n+)*)```(\w*).*\n((?s:.*?))^```$", re.MULTILINE)
SET_UP = re.compile(r"^(make|pip|git|cmake|sudo)\b", re.MULTILINE)
PLACES = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
COMPILE_AND_RUN = f"cc -std=c11 -Wall -Werror main.c {shlex.join(PLACES)} -llatens -lm; ./a.out"

# Runs one page's steps in one process, so that its Python blocks share their names.
RUNNER = """
import ast, pathlib, subprocess, sys
names = {"__name__": "__main__"}
for kind, place, text in ast.literal_eval(sys.argv[1]):
    print("running", place, file=sys.stderr, flush=True)
    if kind == "file":
        pathlib.Path(place).write_text(text)
    elif kind == "python":
        exec(compile(text, place, "exec"), names)
    elif subprocess.run(["bash", "-euc", text]).returncode:
        sys.exit(place + " failed")
"""


def read_steps(page):
    """The steps of a page, as (kind, place, text), and the data sets that it asks for."""
    text, steps, data = page.read_text(), [], []
    for block in BLOCK.finditer(text):
        comments, language, code = block.groups()
        data += " ".join(re.findall(r"<!-- data: (.*?) -->", comments)).split()
        line = text.count("\n", 0, block.start(3))
        if saved := re.search(r"<!-- file: (.*?) -->", comments):
            steps.append(("file", saved[1], code))
        elif "<!-- not run -->" in comments:
            continue
        elif language == "c":
            steps += [("file", "main.c", code), ("sh", f"{page.name}:{line}", COMPILE_AND_RUN)]
        elif language == "python" or (language in ("sh", "bash") and not SET_UP.search(code)):
            steps.append((language, f"{page.name}:{line}", code))
    return steps, data


def run_page(page, folder):
    steps, data = read_steps(page)
    for name in data:
        shutil.copy(data_path(name), folder)
    if (ROOT / "examples").exists():
        shutil.copytree(ROOT / "examples", folder / "examples")
    path = os.pathsep.join(map(str, [BUILD / "cli", Path(sys.executable).parent]))
    environment = {
        **os.environ,
        "PATH": path + os.pathsep + os.environ["PATH"],
        "MPLBACKEND": "agg",
    }
    return subprocess.run(
        [sys.executable, "-c", RUNNER, repr(steps)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("page", [p for p in PAGES if read_steps(p)[0]], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("language", "code"),
    [("python", "assert x == 2"), ("sh", "test -f b"), ("c", "int main(void) { return 1; }")],
)
def test_a_broken_example_is_caught(language, code, tmp_path):
    sound = "<!-- file: a -->\n```\n1\n```\n```python\nx = 1\n```\n```sh\ntest -f a\n```\n"
    page = tmp_path / "page.md"
    page.write_text(f"{sound}```{language}\n{code}\n```\n")
    done = run_page(page, tmp_path)
    assert done.returncode != 0
    assert "running page.md:11" in done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", prose)
    assert not [target for target in targets if not (page.parent / target).exists()]
    for target, anchor in re.findall(r"\]\(([^)#:]*)#([^)]*)\)", prose):
        assert anchor in anchors_of(page.parent / target if target else page), target


def test_the_c_page_lists_every_header():
    text = (ROOT / "docs" / "c.md").read_text()
    headers = [path.name for path in (ROOT / "include" / "latens").iterdir()]
    assert [name for name in headers if f"latens/{name}" not in text] == []


def test_the_reference_pages_are_current():
    pages = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text() != text]
    assert pages and not stale, "run `make reference`"
