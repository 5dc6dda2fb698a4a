"""Input past the limits of docs/limits.md is refused, and within them taken, under a cap."""

import gzip
import json
import re
import resource
import struct
import subprocess
from pathlib import Path

import pytest

from support import ROOT, cap_memory

CASINO = ROOT / "examples" / "casino.json"
GREENHOUSE = ROOT / "examples" / "greenhouse.bif"
NILE = ROOT / "examples" / "nile.ssm"
CRF = ROOT / "tests" / "python" / "stored" / "crf_1.crf"
DEEP = 200_000

# The command that reads each kind of file, which is called "in".
READERS = {
    "hmm": ["hmm", "summary", "in"],
    "prior": ["bayes", "update", "./in"],
    "graph": ["graph", "log-z", "in"],
    "evidence": ["graph", "log-z", GREENHOUSE, "--evidence", "in.evid"],
    "ssm": ["ssm", "sample", "in", "--steps", 1],
    "crf": ["crf", "decode", "in", ROOT / "examples" / "names.txt"],
    "tagged": ["crf", "decode", CRF, "in"],
    "table": ["hmm", "loglik", CASINO, "in"],
}


def cap():
    cap_memory(600 << 20)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def refusal(command, words, **options):
    message = command.error(*words, "--threads", 1, preexec_fn=cap, **options)
    assert "out of memory" not in message
    return message


def refusal_of_file(command, kind, content):
    for name in ["in", "in.evid"]:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return refusal(command, READERS[kind])


def npy(shape, order=False):
    header = repr({"descr": "<f8", "fortran_order": order, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(8)


def hmm(**keys):
    emissions = [{"family": "poisson", "rate": [1, 2]}]
    model = {"format": "latens-hmm", "version": 1, "initial": [1, 0], "emissions": emissions}
    return json.dumps(model | {"transition": [[0, 1], [1, 0]]} | keys)


def bif(parents, body):
    names = [f"v{i}" for i in range(parents + 1)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}\n" for name in names)
    return text + f"probability (v0 | {', '.join(names[1:])}) {{ {body} }}"


def ssm(expression, more=""):
    return f"{more}initial {{ x = 0 }}\nstep {{ x = {expression} }}\nobserve {{ y ~ normal(x, 1) }}"


def scope(n):
    return f"MARKOV {n} {'1 ' * n} 1 {n} {' '.join(map(str, range(n)))} 1 1"


def laughs():
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    return f'<!DOCTYPE BIF [<!ENTITY e0 "ha">{entities}]><BIF><NETWORK><NAME>&e12;</NAME>'


FILES = {
    "variables": ("graph", "MARKOV 2000000000 2 2", "cut short"),
    "states": ("graph", "MARKOV 1 2000000 0", "past the limit"),
    "all states": ("graph", "MARKOV 2000 " + "1000000 " * 2000 + "0", "states in all"),
    "factors": ("graph", "MARKOV 1 2 2000000000 1 0", "cut short"),
    "uai table": ("graph", "MARKOV 2 16000 16000 1 2 0 1 256000000 1", "cut short"),
    "huge count": ("graph", "MARKOV " + "9" * 30, "too large"),
    "bif states": ("graph", "variable a { type discrete [2000000000] { x, y }; }", "2000000000"),
    "bif table": ("graph", bif(26, "table 0.5;"), "could hold"),
    "bif default": ("graph", bif(40, "default 0.5, 0.5;"), "past the limit"),
    "bif scope": ("graph", bif(70, "default 0.5, 0.5;"), "past the limit"),
    "bif braces": ("graph", "network n " + "{" * DEEP, "file ends"),
    "net brackets": ("graph", "net { x = " + "(" * DEEP, "file ends"),
    "xml entities": ("graph", laughs(), "amplification"),
    "xml nesting": ("graph", "<BIF>" + "<a>" * DEEP, "nested"),
    "uai scope": ("graph", scope(65), "limit of 64"),
    "samples": ("evidence", "2000000000 1 0 0 1", "4 numbers follow"),
    "json nesting": ("hmm", '{"a": ' + "[" * DEEP, "depth"),
    "array nesting": ("hmm", hmm(initial=json.loads("[" * 99 + "1" + "]" * 99)), "initial"),
    "hmm states": ("hmm", hmm(initial=[0] * 10_001), "10000"),
    "dwell": ("hmm", hmm(longest_dwell=1e9, dwell={"family": "poisson", "rate": [1, 1]}), "limit"),
    "crf labels": ("crf", "latens-crf\t1\nlabels\t2000000000\n", "in:2"),
    "crf features": ("crf", "latens-crf\t1\nlabels\t1\nX\t0\nfeatures\t1000000000\n", "in:"),
    "npy rows": ("table", npy((10**12,)), "cut short"),
    "npy by columns": ("table", npy((10**12, 1), order=True), "cut short"),
    "npy columns": ("table", npy((1, 10**9)), "columns"),
    "npy overflow": ("table", npy((2**62, 2**62)), "too large"),
    "npy header": ("table", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "too long"),
    "fasta name": ("table", ">" + "a" * 5000 + "\nA\n", "4095"),
    "long model": ("ssm", "#" * (2 << 20), "limit"),
    "long name": ("ssm", ssm("a" * 300), "200"),
    "brackets": ("ssm", ssm("(" * DEEP), "200"),
    "signs": ("ssm", ssm("-" * DEEP + "1"), "200"),
    "powers": ("ssm", ssm("x^" * DEEP + "x"), "200"),
    "conditions": ("ssm", ssm("if x then 1 else " * 20_000 + "x"), "200"),
    "elements": ("ssm", ssm("sum(zeros(100000, 100000))"), "16384"),
    "lag": ("ssm", ssm("x[-1000000000]"), "100000"),
    "operations": ("ssm", ssm("sum((x + m) @ (x - m))", "param m = zeros(128, 128)\n"), "500000"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit(command, name):
    kind, content, words = FILES[name]
    assert words in refusal_of_file(command, kind, content)


def nested_xml(depth):
    variable = "<VARIABLE><NAME>v</NAME><OUTCOME>a</OUTCOME></VARIABLE>"
    table = "<DEFINITION><FOR>v</FOR><TABLE>1</TABLE></DEFINITION>"
    filling = "<a>" * (depth - 2) + "</a>" * (depth - 2)
    return f"<BIF><NETWORK>{variable}{table}{filling}</NETWORK></BIF>"


WITHIN = {
    "scope": ("graph", lambda: scope(64)),
    "xml nesting": ("graph", lambda: nested_xml(1000)),
    "fasta name": ("table", lambda: ">" + "a" * 4095 + "\n1\n"),
    "row": ("table", lambda: "id,roll\n" + "a" * (63 << 20) + ",1\nb,2\n"),
    "title": ("table", lambda: "# A note\n" * 99 + "id,roll\na,1\nb,2\n"),
    "number": ("table", lambda: "roll\n1." + "0" * 126 + "\n2\n"),
    "crf line": ("tagged", lambda: "X\t" + "a" * (63 << 20) + "\n"),
}


@pytest.mark.parametrize("name", WITHIN)
def test_a_file_within_a_limit(command, name):
    kind, content = WITHIN[name]
    Path("in").write_text(content())
    assert command(*READERS[kind], "--threads", 1, preexec_fn=cap)


def test_a_model_is_refused_by_its_size_on_the_disk(command):
    with Path("in").open("w") as file:
        file.write("MARKOV" + " " * (1 << 20))
        file.truncate(8 << 30)
    assert "8 GiB" in refusal(command, READERS["graph"])


def test_too_many_cells_of_evidence(command):
    Path("in").write_text("MARKOV 20000 " + "2 " * 20_000 + "0")
    Path("in.evid").write_text("20000\n" + "0\n" * 20_000)
    assert "cells" in refusal(command, ["graph", "log-z", "in", "--evidence", "in.evid"])


def test_a_wide_table_takes_time_and_memory_by_its_width(command):
    n = 100_000
    emission = {"family": "poisson", "columns": [f"v{i}" for i in range(n)], "rate": [[1] * n] * 2}
    Path("model.json").write_text(hmm(emissions=[emission]))
    rows = [[f"V{i}" for i in reversed(range(n))], *[["0"] * n] * 3]
    Path("in").write_text("A title\n\n" + "".join(",".join(row) + "\n" for row in rows))
    loglik = command("hmm", "loglik", "model.json", "in", "--threads", 1, preexec_fn=cap)
    assert float(loglik) == pytest.approx(-3 * n)


def test_wide_evidence_takes_time_and_memory_by_its_width(command):
    n = 30_000
    Path("model.bif").write_text(
        "".join(
            f"variable v{i} {{ type discrete [2] {{ a, b }}; }}\n"
            f"probability (v{i}) {{ table 1, 0; }}\n"
            for i in range(n)
        )
    )
    rows = [[f"V{i}" for i in range(n)], *[["a"] * n] * 3]
    Path("in").write_text("".join(",".join(row) + "\n" for row in rows))
    found = command.rows(
        "graph", "log-z", "model.bif", "--evidence", "in", "--threads", 1, preexec_fn=cap
    )
    assert [float(row["log_z"]) for row in found] == [0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "start", "filling", "words"),
    [
        ("hmm", "{", " ", "unpack it first"),
        ("graph", "MARKOV", " ", "unpack it first"),
        ("crf", "latens-crf\t1\n", "\n", "unpack it first"),
        ("ssm", "#", "a", "limit"),
        ("tagged", "X\t", "a", "64 MiB"),
        ("table", "roll\n", "1", "64 MiB"),
        ("table", 'roll\n1\n"', "1" * 63 + "\n", "64 MiB"),
        ("table", ">", "a", "4095"),
    ],
)
def test_a_small_file_that_unpacks_to_gigabytes(command, kind, start, filling, words):
    megabyte = gzip.compress(filling.encode() * ((1 << 20) // len(filling)))
    assert words in refusal_of_file(command, kind, gzip.compress(start.encode()) + megabyte * 4096)


@pytest.mark.parametrize("kind", READERS)
def test_endless_zero_bytes(command, kind):
    for name in ["in", "in.evid"]:
        Path(name).symlink_to("/dev/zero")
    assert re.match(r"latens: (\./)?in\b", refusal(command, READERS[kind]))


@pytest.mark.parametrize("kind", ["hmm", "graph", "crf"])
def test_endless_data_in_the_place_of_a_model(command, kind):
    with subprocess.Popen(["yes", "1,2"], stdout=subprocess.PIPE) as rows:
        Path("in").symlink_to(f"/dev/fd/{rows.stdout.fileno()}")
        message = refusal(command, READERS[kind], pass_fds=[rows.stdout.fileno()])
    assert message.startswith(("latens: in:1:", "latens: in is not a CRF model"))


@pytest.mark.parametrize("length", [(1 << 18) - 5, 1 << 19])
@pytest.mark.parametrize("comment", ["#{}\n", "/*{}*/"])
def test_a_model_may_start_with_a_long_comment(command, comment, length):
    text = comment.format(" " * (length - len(comment) + 2)).replace("#", "//")
    Path("in").write_text(text + GREENHOUSE.read_text())
    assert command(*READERS["graph"]) == command("graph", "log-z", GREENHOUSE)


FIT = ["hmm", "fit", "rows.csv", "--emission", "normal", "--states"]
OPTIONS = {
    "states": [*FIT, 100_000],
    "order": [*FIT, 2, "--order", 60],
    "lags": [*FIT, 2, "--lags", "1e9"],
    "restarts": [*FIT, 2, "--restarts", "1e9"],
    "dwell": [*FIT, 2, "--dwell", "poisson", "--longest-dwell", "1e9"],
    "lag": ["hmm", "smooth", CASINO, "rows.csv", "--column", "volume", "--lag", "1e12"],
    "particles": ["ssm", "loglik", NILE, "rows.csv", "--particles", "1e12"],
    "replicates": ["ssm", "loglik", NILE, "rows.csv", "--particles", "1e6", "--replicates", "1e6"],
    "steps": ["ssm", "sample", ROOT / "examples" / "flu.ssm", "--times", "1e12"],
    "nested prior": ["bayes", "update", "dirichlet_categorical(" + "[" * 50_000],
}


def test_too_many_times(command):
    words = ["ssm", "sample", ROOT / "examples" / "flu.ssm", "--times", "1:2e9"]
    assert "at most 1e+09" in refusal(command, words, status=2)


@pytest.mark.parametrize("name", OPTIONS)
def test_an_option_past_a_limit(command, name):
    Path("rows.csv").write_text("volume\n" + "1\n2\n4\n" * 9)
    expected = "dirichlet" if name == "nested prior" else "limit"
    assert expected in refusal(command, OPTIONS[name])
