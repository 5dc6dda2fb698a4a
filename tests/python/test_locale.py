"""A host program's locale changes nothing that is read or stored."""

import os
import subprocess
import sys

from support import ROOT

PROGRAM = """
import locale, pathlib, sys
from latens import bayes, graph, hmm, ssm

locale.setlocale(locale.LC_ALL, sys.argv[1])
print(locale.localeconv()["decimal_point"])
examples = pathlib.Path(sys.argv[2])

def stored(module, model, name):
    model.save(name)
    print(pathlib.Path(name).read_text())
    return module.load(name)

net = graph.load(examples / "greenhouse.bif")
for name in "net.UAI", "net.BIF", "net.XML":
    print(stored(graph, net, name).log_z({"leaves": "wilted"}))
model = hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], {"wind": hmm.Normal([0.25, 3], [1, 1.5])})
print(stored(hmm, model, "model.json").loglik({"WIND": ["0.5", "1e-1", "2.75"]}))
print(stored(bayes, bayes.GammaPoisson(2.5, 0.5), "prior.json").log_evidence([3, 0]))
print(ssm.load(examples / "nile.ssm").loglik({"volume": [1100.5, 1000]}))
"""


def test_turkish_with_its_decimal_comma_and_dotless_i(tmp_path):
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "UTF-8", tmp_path / "tr_XX"], check=True)
    plain, turkish = (
        subprocess.check_output(
            [sys.executable, "-c", PROGRAM, name, ROOT / "examples"],
            cwd=tmp_path,
            env={**os.environ, "LOCPATH": str(tmp_path)},
            text=True,
        )
        for name in ("C", "tr_XX")
    )
    assert (plain[0], turkish[0]) == (".", ",")
    assert plain[1:] == turkish[1:]
