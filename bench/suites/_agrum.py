"""pyAgrum's side of the graph suite."""

import math
import resource
import tempfile
from pathlib import Path

import numpy as np

from harness import Job
from suites import _uai

MOST_BYTES = 8 << 30


def import_agrum():
    import pyagrum

    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    pyagrum.setNumberOfThreads(1)  # its quickest setting: more threads slow it down
    return pyagrum


def _markov_field(instance, log_z):
    """Built table by table, as pyAgrum reads the axes of a UAI table in the wrong order.

    The tables are scaled so that Z is 1, since it would otherwise overflow.
    """
    gum = import_agrum()
    scale = math.exp(-log_z / len(instance.factors))
    merged = {}
    for scope, table in instance.factors:
        key = tuple(sorted(scope))
        merged[key] = merged.get(key, 1) * scale * table.transpose(np.argsort(scope))
    field = gum.MarkovRandomField()
    for variable, n_states in enumerate(instance.n_states):
        field.add(gum.RangeVariable(str(variable), "", 0, n_states - 1))
    field.beginTopologyTransformation()
    for scope, table in merged.items():
        field.addFactor([str(v) for v in reversed(scope)]).fillWith(table.ravel().tolist())
    field.endTopologyTransformation()
    return gum, field


def marginals(name):
    instance, given = _uai.Instance.load(name), _uai.evidence(name)
    gum, field = _markov_field(instance, _uai.published_log_z(name))
    tree = gum.JunctionTreeGenerator().junctionTree(field)
    entries = max(math.prod(instance.n_states[v] for v in tree.clique(c)) for c in tree.nodes())
    if not given and 8 * entries >= MOST_BYTES:
        raise MemoryError("its largest clique alone would not fit")

    def run():
        inference = gum.ShaferShenoyMRFInference(field)
        inference.setEvidence(given)
        try:
            inference.makeInference()
            return np.concatenate([inference.posterior(v).toarray() for v in range(field.size())])
        except Exception as error:
            if "bad_alloc" in str(error):
                raise MemoryError from error
            raise

    return Job(run, warm_up=False)


def load_network(path):
    gum = import_agrum()
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / path.stem
        plain.write_text(_uai.read_text(path))
        return gum, gum.loadBN(str(plain))


def evidence_rows(path, names, rows):
    """`rows` holds the positions of states, with -1 where a variable is not observed."""
    gum, network = load_network(path)
    nodes = [network.idFromName(name) for name in names]
    cases = [{n: s for n, s in zip(nodes, row, strict=True) if s >= 0} for row in rows.tolist()]
    inference = gum.LazyPropagation(network)

    def answer(case):
        inference.setEvidence(case)
        inference.makeInference()
        return np.concatenate([inference.posterior(node).toarray() for node in nodes])

    return Job(
        lambda: np.array([answer(case) for case in cases]),
        figure=lambda _, seconds: 1e6 * seconds / len(cases),
        warm_up=False,
    )
