"""The jobs on graphical models, as pyAgrum does them."""

import math
import resource
import tempfile
from pathlib import Path

import numpy as np

from harness import Job
from harness.chance import repeated
from problems import uai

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
    instance, given = uai.Instance.load(name), uai.evidence(name)
    gum, field = _markov_field(instance, uai.published_log_z(name))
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
        plain.write_text(uai.read_text(path))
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


def bayes_net(parts):
    gum = import_agrum()
    net = gum.BayesNet()
    for name, states in parts.states.items():
        net.add(gum.LabelizedVariable(name, "", states))
    net.beginTopologyTransformation()
    for name, parents in parts.parents.items():
        for parent in reversed(parents):
            net.addArc(parent, name)
    net.endTopologyTransformation()
    for name, table in parts.tables.items():
        net.cpt(name).fillWith(table.ravel().tolist())
    return net


def _ask(inference, verb, given, names):
    inference.setEvidence(given)
    if verb == "log_z":
        return np.log(inference.evidenceProbability())
    inference.makeInference()
    return np.concatenate([inference.posterior(name).toarray() for name in names])


def query(parts, verb, given):
    gum, net = import_agrum(), bayes_net(parts)
    return lambda: _ask(gum.LazyPropagation(net), verb, given, parts.states)


def scaled_rows(parts, verb, frame, most):
    """The first rows, with their time scaled to the whole table. Setting up is not timed."""
    gum, net = import_agrum(), bayes_net(parts)
    inference = gum.LazyPropagation(net)
    cases = [row.dropna().to_dict() for _, row in frame[:most].iterrows()]

    def run():
        return np.array([_ask(inference, verb, case, parts.states) for case in cases])

    return Job(run, figure=lambda _, seconds: 1e3 * seconds * len(frame) / len(cases))


def sample(parts, count):
    """Its answer is the mean position of each variable's state."""
    gum, net = import_agrum(), bayes_net(parts)

    def run(seed):
        gum.initRandom(seed)
        generator = gum.BNDatabaseGenerator(net)
        generator.drawSamples(count)
        return generator

    def means(generator):
        return generator.to_pandas(with_labels=False)[list(parts.states)].astype(float).mean()

    return repeated(run, means)


def counted(parts, frame):
    gum, net = import_agrum(), bayes_net(parts)

    def run():
        learner = gum.BNLearner(frame, net)
        learner.useSmoothingPrior(1)
        return learner.learnParameters(net)

    return run
