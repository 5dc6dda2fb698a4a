"""The HMM survey's inputs: awkward kinds of model and data, each made for any number of rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latens import hmm


@dataclass
class Input:
    model: hmm.Model
    y: np.ndarray
    lengths: np.ndarray | None = None
    x: np.ndarray | None = None
    """A covariate of the transitions."""
    frame: Any = None
    """The same data as a user holds it, where that is not as arrays."""
    underflows: bool = False
    """Whether a peer must work in logs to get it right."""

    def arguments(self):
        if self.frame is not None:
            return {"data": self.frame, "by": "id"}
        data = self.y if self.x is None else {"y": self.y, "x": self.x}
        return {"data": data, "lengths": self.lengths}

    def write(self):
        """Write model.json and data.csv, and return the options that read them."""
        self.model.save("model.json")
        if self.frame is not None:
            self.frame.to_csv("data.csv", index=False)
            return ["--by", "id"]
        values = self.y.reshape(len(self.y), -1).T
        columns = dict(zip(self.model.columns, values, strict=True))
        if self.x is not None:
            columns["x"] = self.x
        if self.lengths is not None:
            columns["id"] = np.repeat(np.arange(len(self.lengths)), self.lengths)
        row = ",".join(["%.7g"] * len(columns)) + "\n"
        cells = np.column_stack(list(columns.values())).ravel().tolist()
        with open("data.csv", "w") as file:
            file.write(",".join(columns) + "\n" + row * len(self.y) % tuple(cells))
        return [] if self.lengths is None else ["--by", "id"]


def _rng():
    return np.random.default_rng(10)


def sticky_steps(n_states, stay=0.93):
    return stay * np.eye(n_states) + (1 - stay) * _rng().dirichlet(np.ones(n_states), n_states)


def spaced(n_states, gap=2.0):
    return {"y": hmm.Normal(gap * np.arange(n_states), np.linspace(0.8, 1.2, n_states))}


def _uniform_start(steps, emission, **more):
    return hmm.Model(np.full(len(steps), 1 / len(steps)), steps, emission, **more)


def _drawn(model, n_rows, lengths=None, underflows=False):
    y = model.sample(n_rows, lengths=lengths, seed=2).observations
    return Input(model, y, lengths, underflows=underflows)


def normal(n_rows, n_states=5, stay=0.93, gap=2.0, lengths=None):
    model = _uniform_start(sticky_steps(n_states, stay), spaced(n_states, gap))
    return _drawn(model, n_rows, lengths)


def sticky(n_rows):
    return normal(n_rows, 3, stay=0.9995, gap=0.3)


def overlapping(n_rows):
    return normal(n_rows, 3, gap=0.9)


def counts(n_rows):
    return _drawn(_uniform_start(sticky_steps(3), {"y": hmm.Poisson([2, 11, 340])}), n_rows)


def symbols(n_rows, n_states=37, n_symbols=23):
    emission = hmm.Categorical(_rng().dirichlet(np.ones(n_symbols), n_states))
    return _drawn(_uniform_start(sticky_steps(n_states), {"y": emission}), n_rows)


def vocabulary(n_rows):
    return symbols(n_rows, 11, 20_000)


def wide(n_rows):
    mean = _rng().normal(size=(6, 40))
    emission = {tuple(f"y{i}" for i in range(40)): hmm.Normal(mean, np.full(mean.shape, 3.0))}
    return _drawn(_uniform_start(sticky_steps(6), emission), n_rows)


def short(n_rows):
    return normal(n_rows, lengths=np.full(n_rows // 5, 5))


def ragged(n_rows):
    shares = _rng().lognormal(sigma=1.5, size=n_rows // 25)
    return normal(
        n_rows, lengths=1 + _rng().multinomial(n_rows - len(shares), shares / sum(shares))
    )


def missing(n_rows):
    whole = normal(n_rows)
    return replace(whole, y=np.where(_rng().random(n_rows) < 0.2, np.nan, whole.y))


def left_to_right(n_rows):
    move = 9 / n_rows
    steps = (1 - move) * np.eye(9) + move * np.eye(9, k=1)
    steps[-1, -1] = 1
    return _drawn(hmm.Model(np.eye(9)[0], steps, spaced(9)), n_rows, underflows=True)


def outliers(n_rows):
    """A ring, in which a state that an outlier favours is several steps from the others."""
    steps = 0.9 * np.eye(6) + 0.1 * np.roll(np.eye(6), 1, axis=1)
    drawn = _drawn(_uniform_start(steps, spaced(6)), n_rows, underflows=True)
    jumps = _rng().normal(scale=100, size=n_rows) * (_rng().random(n_rows) < 0.02)
    return replace(drawn, y=drawn.y + jumps)


def history(n_rows):
    return _drawn(_uniform_start(_rng().dirichlet(np.ones(3), (3, 3, 3)), spaced(3)), n_rows)


def dwell(n_rows):
    steps = (1 - np.eye(3)) / 2
    return _drawn(_uniform_start(steps, spaced(3), dwell=hmm.Poisson([3, 7, 12])), n_rows)


def covariates(n_rows):
    slopes = _rng().normal(size=(1, 3, 3)) * (1 - np.eye(3))
    model = _uniform_start(
        sticky_steps(3), spaced(3), transition_covariates=["x"], transition_coefficients=slopes
    )
    x = _rng().normal(size=n_rows)
    return Input(model, model.sample(inputs={"x": x}, seed=2).observations, x=x)


def strings(n_rows):
    """A DataFrame of words, with a name for each sequence."""
    import pandas as pd

    words = np.array([f"word{i}" for i in range(12)], object)
    emission = hmm.Categorical(_rng().dirichlet(np.ones(len(words)), 3), list(words))
    model = _uniform_start(sticky_steps(3), {"y": emission})
    lengths = np.full(n_rows // 50, 50)
    y = pd.Index(words).get_indexer(model.sample(lengths=lengths, seed=2).observations)
    names = np.repeat([f"visitor {i}" for i in range(len(lengths))], lengths)
    return Input(model, y, lengths, frame=pd.DataFrame({"id": names, "y": words[y]}))
