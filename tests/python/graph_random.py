"""Small random graphical models, with the log weight of every assignment."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import latens
from latens import graph

KINDS = ["mild", "zeros", "extreme", "logs", "net"]


def log_sum(logs, axes=None):
    return np.logaddexp.reduce(logs, axis=axes, initial=-np.inf)


class Case:
    """A model, and the log weight of every assignment."""

    def __init__(self, kind, seed):
        self.rng = np.random.default_rng([KINDS.index(kind), seed])
        self.sizes = self.rng.integers(1, 5, self.rng.integers(2, 7)).tolist()
        self.n = len(self.sizes)
        self.factors = self._net() if kind == "net" else self._factors(kind)
        states = {f"v{v}": [f"s{k}" for k in range(size)] for v, size in enumerate(self.sizes)}
        tables = [
            ([f"v{v}" for v in scope], logs if kind == "logs" else np.exp(logs))
            for scope, logs in self.factors
        ]
        if kind == "net":
            parents = {scope[-1]: scope[:-1] for scope, _ in tables}
            self.model = graph.bayes_net(states, parents, {s[-1]: table for s, table in tables})
        else:
            self.model = graph.Model(states, tables, log=kind == "logs")
        self.logs = self.weights(self.factors)

    def _logs(self, scope, spread, zeros):
        shape = [self.sizes[v] for v in scope]
        logs = self.rng.uniform(-spread, spread, shape)
        return np.where(self.rng.random(shape) < zeros, -np.inf, logs)

    def _factors(self, kind):
        spread = {"mild": 1, "zeros": 1, "extreme": 690, "logs": 2000}[kind]
        count = self.rng.integers(1, 10)
        scopes = [self.rng.permutation(self.n)[: self.rng.integers(4)] for _ in range(count)]
        return [(s.tolist(), self._logs(s, spread, 0.1 * (kind != "mild"))) for s in scopes]

    def _net(self):
        order, factors = self.rng.permutation(self.n), []
        for i, v in enumerate(order.tolist()):
            scope = [*self.rng.permutation(order[:i])[: self.rng.integers(4)].tolist(), v]
            logs = self._logs(scope, 2, 0.2)
            logs[..., 0] = 0
            factors.append((scope, logs - log_sum(logs, -1)[..., None]))
        return factors

    def weights(self, factors):
        grid = np.indices(self.sizes)
        return sum((logs[tuple(grid[scope])] for scope, logs in factors), np.zeros(self.sizes))

    def evidence(self, share=0.35):
        observed = [v for v in range(self.n) if self.rng.random() < share]
        return {v: int(self.rng.integers(self.sizes[v])) for v in observed}

    def given(self, evidence, logs=None):
        grid, logs = np.indices(self.sizes), self.logs if logs is None else logs
        for v, state in evidence.items():
            logs = np.where(grid[v] == state, logs, -np.inf)
        return logs

    def summed(self, logs, kept):
        others = tuple(v for v in range(self.n) if v not in kept)
        return log_sum(logs, others).transpose(np.argsort(np.argsort(kept)))

    def check_marginals(self, model, logs, *args, **options):
        log_z = log_sum(logs)
        assert model.log_z(*args, **options) == pytest.approx(log_z, abs=1e-9)
        if log_z == -np.inf:
            with pytest.raises(latens.ImpossibleError):
                model.marginals(*args, **options)
            return
        for name, probs in model.marginals(*args, **options).probs.items():
            expected = np.exp(self.summed(logs, [int(name[1:])]) - log_z)
            assert_allclose(probs, expected, rtol=1e-9, atol=1e-14)


def named(evidence):
    return {f"v{v}": f"s{state}" for v, state in evidence.items()}
