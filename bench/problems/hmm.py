"""Seeded models and data for the HMM suite, and the answers that contenders are compared by."""

import functools
from dataclasses import dataclass

import numpy as np

from latens import hmm

UPDATES = 3
N_SYMBOLS = 8
STAY = 0.9


@dataclass
class Problem:
    initial: np.ndarray
    transition: np.ndarray
    emission: hmm.Emission
    y: np.ndarray
    lengths: np.ndarray | None

    def model(self):
        return hmm.Model(self.initial, self.transition, self.emission)


def _draw(rng, n_states, emission, n_rows, lengths=None):
    """Dense, sticky transitions, and data from the model itself."""
    initial = rng.dirichlet(np.ones(n_states))
    transition = STAY * np.eye(n_states) + (1 - STAY) * rng.dirichlet(np.ones(n_states), n_states)
    draw = hmm.Model(initial, transition, emission).sample(n_rows, lengths=lengths, seed=1)
    return Problem(initial, transition, emission, draw.observations, lengths)


@functools.lru_cache(1)
def categorical(n_states, n_sequences, length, ragged=False):
    rng = np.random.default_rng(n_states)
    n_rows = n_sequences * length
    lengths = np.full(n_sequences, length) if n_sequences > 1 else None
    if ragged:
        shares = rng.lognormal(size=n_sequences)
        lengths = 1 + rng.multinomial(n_rows - n_sequences, shares / shares.sum())
    emission = hmm.Categorical(rng.dirichlet(np.ones(N_SYMBOLS), n_states))
    return _draw(rng, n_states, emission, n_rows, lengths)


def gaussian(n_states, n_columns, full, n_rows):
    rng = np.random.default_rng(n_states)
    mean = rng.normal(size=(n_states, n_columns))
    if not full:
        return _draw(rng, n_states, hmm.Normal(mean, rng.uniform(0.5, 1.5, mean.shape)), n_rows)
    root = rng.normal(size=(n_states, n_columns, 2 * n_columns)) / np.sqrt(2 * n_columns)
    return _draw(rng, n_states, hmm.MultiNormal(mean, root @ root.transpose(0, 2, 1)), n_rows)


def path_logprob(problem, states):
    """Paths are compared by their scores, since several may be equally probable."""
    states = np.asarray(states).ravel()
    steps = problem.transition[np.roll(states, 1), states]
    firsts = [0] if problem.lengths is None else np.cumsum(problem.lengths) - problem.lengths
    steps[firsts] = problem.initial[states[firsts]]
    return np.log(steps).sum() + np.log(problem.emission.probs[states, problem.y]).sum()


def symbol_shares(observations):
    return np.bincount(observations.ravel(), minlength=N_SYMBOLS) / observations.size
