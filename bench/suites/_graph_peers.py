"""The peers of the graph survey. Each is given latens' own form of the problem."""

import numpy as np

from harness import Job
from suites._agrum import import_agrum


def agrum_net(parts):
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


def agrum_query(parts, verb, given):
    gum, net = import_agrum(), agrum_net(parts)
    return lambda: _ask(gum.LazyPropagation(net), verb, given, parts.states)


def agrum_rows(parts, verb, frame, most=20):
    """The first rows, with their time scaled to the whole table."""
    gum, net = import_agrum(), agrum_net(parts)
    cases = [row.dropna().to_dict() for _, row in frame[:most].iterrows()]

    def run():
        inference = gum.LazyPropagation(net)
        return np.array([_ask(inference, verb, case, parts.states) for case in cases])

    return Job(run, figure=lambda _, seconds: 1e3 * seconds * len(frame) / len(cases))


def agrum_sample(parts, count):
    generator = import_agrum().BNDatabaseGenerator
    net = agrum_net(parts)
    return lambda: generator(net).drawSamples(count)


def agrum_count(parts, frame):
    gum, net = import_agrum(), agrum_net(parts)

    def run():
        learner = gum.BNLearner(frame, net)
        learner.useSmoothingPrior(1)
        return learner.learnParameters(net)

    return run


def _neighbours(planes):
    """The sum over the four neighbours of (K, H, W) planes."""
    sums = np.zeros_like(planes)
    sums[:, 1:] += planes[:, :-1]
    sums[:, :-1] += planes[:, 1:]
    sums[:, :, 1:] += planes[:, :, :-1]
    sums[:, :, :-1] += planes[:, :, 1:]
    return sums


def numpy_mean_field(nodes, table, sweeps):
    """All the pixels of a Potts picture at once."""
    planes = np.ascontiguousarray(nodes.transpose(2, 0, 1))

    def run():
        q = np.zeros_like(planes)
        for _ in range(sweeps + 1):
            logs = planes + table[0, 0] * _neighbours(q)
            q = np.exp(logs - logs.max(axis=0))
            q /= q.sum(axis=0)
        return q

    return run


def numpy_gibbs(nodes, table, sweeps, n_chains=8):
    """Single pixels of a Potts picture, in the order of a chessboard."""
    planes = np.ascontiguousarray(nodes.transpose(2, 0, 1))
    flat, labels = planes.reshape(len(planes), -1), np.arange(len(planes), dtype=np.uint8)[:, None]
    parity = np.indices(planes.shape[1:]).sum(axis=0).ravel() % 2
    colours = [(at, flat[:, at]) for at in (np.flatnonzero(parity), np.flatnonzero(1 - parity))]

    def run():
        random, counts = np.random.default_rng(1), np.zeros_like(flat)
        for _ in range(n_chains):
            states = random.integers(len(planes), size=len(parity), dtype=np.uint8)
            held = states == labels
            for _ in range(sweeps):
                for at, own in colours:
                    near = _neighbours(held.view(np.uint8).reshape(planes.shape))
                    sums = np.exp(own + table[0, 0] * near.reshape(flat.shape).take(at, axis=1))
                    for k in range(1, len(sums)):
                        sums[k] += sums[k - 1]
                    states[at] = (sums[:-1] < random.random(len(at)) * sums[-1]).sum(axis=0)
                    held = states == labels
                counts += held
        return counts

    return run


def maxflow_cut(nodes, table):
    import maxflow

    def run():
        network = maxflow.Graph[float]()
        ids = network.add_grid_nodes(nodes.shape[:2])
        network.add_grid_edges(ids, table[0, 0], [[0, 0, 0], [0, 0, 1], [0, 1, 0]], symmetric=True)
        network.add_grid_tedges(ids, -nodes[..., 1], -nodes[..., 0])
        network.maxflow()
        return network.get_grid_segments(ids)

    return run


def maxflow_moves(nodes, table, method, rounds):
    from maxflow import fastmin

    move = fastmin.aexpansion_grid if method == "expansion" else fastmin.abswap_grid
    return lambda: move(-nodes, table[0, 0] - table, max_cycles=rounds)


def crfsuite_train(rows, labels, iterations):
    import pycrfsuite

    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set("max_iterations", iterations)
    for pair in zip(rows, labels, strict=True):
        trainer.append(*pair)
    trainer.train("model.crfsuite")
    tagger = pycrfsuite.Tagger()
    tagger.open("model.crfsuite")
    return tagger


def crfsuite_marginals(tagger, rows):
    labels, found = tagger.labels(), []
    for sequence in rows:
        tagger.set(sequence)
        found += [[tagger.marginal(label, t) for label in labels] for t in range(len(sequence))]
    return found
