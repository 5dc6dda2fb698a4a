"""Write tests/python/graph_reference.json: pyAgrum's answers on the public Bayes nets.

    pip install pyagrum pgmpy
    python scripts/graph_reference.py ../shared/data/graph/networks

Each net gets some evidence from a draw of its own, so that the evidence is possible. pgmpy answers
for a net that pyAgrum cannot read.
"""

import gzip
import json
import math
import random
import sys
import tempfile
from pathlib import Path

import pyagrum

OUTPUT = Path(__file__).resolve().parents[1] / "tests" / "python" / "graph_reference.json"
OBSERVED, TARGETS = 8, 6


def choose(names, seed):
    names = sorted(names)
    random.Random(seed).shuffle(names)
    count = min(OBSERVED, len(names) // 3)
    return names[:count], names[count : count + TARGETS]


def ask_pyagrum(path):
    net = pyagrum.loadBN(str(path))
    observed, targets = choose(net.names(), path.name)
    pyagrum.initRandom(1)
    draw = pyagrum.generateSample(net, 1, with_labels=True)[0].iloc[0]
    evidence = {name: str(draw[name]) for name in observed}
    engine = pyagrum.LazyPropagation(net)
    engine.setEvidence(evidence)
    engine.setTargets(set(targets))
    marginals = {
        name: dict(zip(net.variable(name).labels(), engine.posterior(name).tolist(), strict=True))
        for name in targets
    }
    return evidence, engine.evidenceProbability(), marginals


def ask_pgmpy(path):
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    net = BIFReader(str(path)).get_model()
    observed, targets = choose(net.nodes, path.name)
    engine = VariableElimination(net)
    joint = engine.query(observed, show_progress=False)
    evidence = dict(joint.assignment([joint.values.argmax()])[0])
    marginals = {}
    for name in targets:
        found = engine.query([name], evidence, show_progress=False)
        marginals[name] = dict(zip(found.state_names[name], found.values.tolist(), strict=True))
    return evidence, joint.values.max(), marginals


def answer(packed, folder):
    path = folder / packed.stem
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    try:
        peer, (evidence, probability, marginals) = "pyAgrum", ask_pyagrum(path)
    except pyagrum.GumException:
        peer, (evidence, probability, marginals) = "pgmpy", ask_pgmpy(path)
    return {
        "peer": peer,
        "evidence": evidence,
        "log_z": round(math.log(probability), 8),
        "marginals": {
            name: {state: round(p, 8) for state, p in probs.items() if round(p, 8)}
            for name, probs in marginals.items()
        },
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            f"{json.dumps(packed.name)}: {json.dumps(answer(packed, Path(folder)))}"
            for packed in sorted(Path(sys.argv[1]).glob("*.bif.gz"))
        ]
    OUTPUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
