"""The UAI competition's files, read with NumPy alone, so that peers owe nothing to latens."""

import gzip
from dataclasses import dataclass

import numpy as np

from harness import data_path


def names():
    return sorted(path.name.split(".")[0] for path in data_path("graph/uai").glob("*.MAR"))


def model_path(name):
    path = data_path(f"graph/uai/{name}.uai")
    return path if path.exists() else path.with_suffix(".uai.gz")


def read_text(path):
    return (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    ).decode()


def _numbers(path, skip=0):
    return np.array(read_text(path).split()[skip:], dtype=float)


def _counted_lists(numbers, start, count):
    """Lists that each follow their length, and the position after the last."""
    lists = []
    for _ in range(count):
        end = start + 1 + int(numbers[start])
        lists.append(numbers[start + 1 : end])
        start = end
    return lists, start


def evidence(name):
    pairs = _numbers(data_path(f"graph/uai/{name}.uai.evid")).astype(int).tolist()[1:]
    return dict(zip(pairs[::2], pairs[1::2], strict=True))


def published_marginals(name):
    numbers = _numbers(data_path(f"graph/uai/{name}.uai.MAR"), skip=1)
    return np.concatenate(_counted_lists(numbers, 1, int(numbers[0]))[0])


def published_log_z(name):
    return _numbers(data_path(f"graph/uai/{name}.uai.PR"), skip=1)[0] * np.log(10)


def optima():
    rows = data_path("graph/uai/optima.tsv").read_text().splitlines()[1:]
    return {name: float(weight) for name, weight in map(str.split, rows)}


@dataclass
class Instance:
    n_states: list
    factors: list
    """Pairs of a scope and a table with one axis for each of its variables."""

    @classmethod
    def load(cls, name):
        numbers = _numbers(model_path(name), skip=1)
        (n_states,), start = _counted_lists(numbers, 0, 1)
        scopes, start = _counted_lists(numbers, start + 1, int(numbers[start]))
        tables, _ = _counted_lists(numbers, start, len(scopes))
        n_states, scopes = n_states.astype(int), [scope.astype(int) for scope in scopes]
        factors = [
            (s.tolist(), t.reshape(n_states[s])) for s, t in zip(scopes, tables, strict=True)
        ]
        return cls(n_states.tolist(), factors)

    def log_weight(self, states):
        return sum(np.log(table[tuple(states[v] for v in scope)]) for scope, table in self.factors)
