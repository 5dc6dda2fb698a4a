"""Graphical models, published or made up at any size, with rows and sentences for them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from harness import data_path
from latens import graph
from problems import uai

WORDS = ["none", "low", "mid", "high", "extreme"]


def load_network(name):
    """A published Bayes net's path, and the model."""
    path = data_path(f"graph/networks/{name}.bif.gz")
    return path, graph.load(path)


def load_instance(name):
    model = graph.load(uai.model_path(name))
    return model, model.load_evidence(data_path(f"graph/uai/{name}.uai.evid"))


def end_to_end(found):
    return np.concatenate([found[variable] for variable in found], axis=-1)


class Net(NamedTuple):
    """The arguments of `graph.bayes_net`."""

    states: dict
    parents: dict
    tables: dict


def net_parts(n, most_states=5, reach=5):
    """Each variable has up to three parents among the `reach` before it."""
    random = np.random.default_rng(1)
    names = [f"part_{v}" for v in range(n)]
    words = WORDS if most_states <= len(WORDS) else [f"s{k}" for k in range(most_states)]
    counts = random.integers(max(2, most_states // 2), most_states + 1, n).tolist()
    steps = random.integers(1, reach + 1, (n, 3)).tolist()
    net = Net({}, {}, {})
    for v, name in enumerate(names):
        own = sorted({v - step for step in steps[v][: 1 + v % 3] if step <= v})
        table = random.random([counts[u] for u in [*own, v]]) ** 2 + 0.01
        net.states[name], net.parents[name] = words[: counts[v]], [names[u] for u in own]
        net.tables[name] = table / table.sum(axis=-1, keepdims=True)
    return net


def net(n, **options):
    return graph.bayes_net(*net_parts(n, **options))


def codes(model, n_rows, missing):
    """Draws from the model, with -1 in a share of the cells."""
    rows = np.array(model.sample(n_rows, seed=1))
    rows[np.random.default_rng(2).random(rows.shape) < missing] = -1
    return rows


def as_columns(model, rows):
    """Such codes by variable, with NaN for -1."""
    cells = np.where(rows < 0, np.nan, rows)
    return dict(zip(model.variables, np.ascontiguousarray(cells.T), strict=True))


def frame(model, n_rows, missing):
    """The draws of `codes` by name, as `pandas.read_csv` gives them."""
    import pandas as pd

    columns = zip(model.variables, codes(model, n_rows, missing).T, strict=True)
    cells = {v: pd.Categorical.from_codes(own, model.states(v)) for v, own in columns}
    return pd.DataFrame(cells).astype("str")


def evidence(model, share=0.2):
    row = codes(model, 1, 1 - share)[0].tolist()
    return {v: model.states(v)[k] for v, k in zip(model.variables, row, strict=True) if k >= 0}


def tree_parts(n, k=3):
    """The arguments of `graph.pairwise`, with a table for each edge."""
    random, children = np.random.default_rng(3), np.arange(1, n)
    edges = np.stack([random.integers(children), children], axis=1)
    return random.random((n, k)) + 0.1, edges, random.random((n - 1, k, k)) + 0.1


def web_parts(n, k=3):
    """The same for a random graph with two edges for each variable, which is far too wide."""
    random = np.random.default_rng(4)
    ends = random.integers(n, size=2 * n)
    edges = np.unique(np.sort([ends, (ends + random.integers(1, n, 2 * n)) % n], axis=0), axis=1).T
    return random.random((n, k)) + 0.1, edges, random.random((len(edges), k, k)) + 0.5


def picture_parts(n, k):
    """The logs of a noisy picture of about n pixels, and of a Potts table."""
    height = max(2, round((n / 1.3) ** 0.5))
    y, x = np.ogrid[:height, : max(2, n // height)]
    truth = ((np.sin(y / 9) + np.cos(x / 13) + 2) * k / 4.01).astype(int)
    noise = np.random.default_rng(5).normal(size=(*truth.shape, k))
    return noise + 1.2 * (truth[..., None] == np.arange(k)), 0.6 * np.eye(k)


def picture(n, k):
    return graph.grid(*picture_parts(n, k), log=True)


def examples(count, n_nodes=60, k=4):
    """Small ragged trees whose labels follow their features and their neighbours."""
    random, made = np.random.default_rng(6), []
    for n in random.integers(n_nodes // 3, 2 * n_nodes, count).tolist():
        children = np.arange(1, n)
        edges = np.stack([np.maximum(children - random.integers(1, 4, n - 1), 0), children], axis=1)
        labels = (random.integers(k) + np.cumsum(random.random(n) < 0.2)) % k
        features = random.normal(size=(n, k + 3)) + (labels[:, None] == np.arange(k + 3))
        made.append(graph.Example(features, edges, labels=labels))
    return made


def sentences(n_rows, n_labels=9, length=14):
    """Rows of features and their labels, in sequences of 1 to twice `length` rows."""
    random = np.random.default_rng(7)
    words = random.zipf(1.3, n_rows + 1) % 50_000
    tags = np.where(random.random(n_rows) < 0.8, words[1:], words[:-1]) % n_labels
    words, sizes = words.tolist(), random.random(n_rows).round(2).tolist()
    rows = [
        {"bias": 1.0, "word": f"w{word}", "end": f"e{word % 97}", "last": f"w{last}", "size": size}
        for last, word, size in zip(words, words[1:], sizes, strict=False)
    ]
    labels = [f"TAG{tag}" for tag in tags.tolist()]
    ends = np.cumsum(random.integers(1, 2 * length, n_rows))
    ends = [0, *ends[ends < n_rows].tolist(), n_rows]
    spans = [slice(*pair) for pair in pairwise(ends)]
    return [rows[span] for span in spans], [labels[span] for span in spans]
