"""Approximate marginals and log Z."""

from functools import partial

import numpy as np

from harness import Cell, Job, Table, close, memory_job
from latens import graph
from problems import uai
from problems.graphs import end_to_end, load_instance

TITLE = "Graphical models: approximate marginals"
PEERS = ["jax"]

SIDE, SWEEPS, DAMPING = 512, 50, 0.5
METHODS = ["bp", "trw", "mean_field", "wmb", "gibbs"]


def picture(side, k, form):
    """Log potentials of noisy squares, and a table that favours equal or near labels."""
    random = np.random.default_rng(1)
    truth = np.kron(random.integers(k, size=(side // 16, side // 16)), np.ones((16, 16), np.int8))
    nodes = random.normal(size=(side, side, k))
    nodes += 1.5 * (truth[..., None] == np.arange(k))
    distance = np.abs(np.subtract.outer(np.arange(k), np.arange(k)))
    tables = {
        "Potts": 0.7 * (distance > 0),
        "truncated linear": np.minimum(0.2 * distance, 0.8),
        "any table": 0.2 * np.sqrt(distance),
    }
    return nodes, -tables[form]


def our_grid(k, form):
    model = graph.grid(*picture(SIDE, k, form), log=True)
    return Job(
        lambda: model.marginals(method="bp", max_iter=SWEEPS, tol=0, damping=DAMPING),
        answer=lambda found: found.to_numpy().reshape(SIDE, SIDE, k)[::8, ::8].copy(),
    )


def jax_grid(k, form):
    from peers import grid_jax

    return grid_jax.propagate(*picture(SIDE, k, form), SWEEPS, DAMPING)


def our_memory():
    def run():
        model = graph.grid(*picture(4000, 2, "Potts"), log=True)
        return model.marginals(method="bp", max_iter=2).iterations

    return memory_job(run)


def our_family(family, method):
    names = [name for name in uai.names() if name.startswith(family)]
    instances = [load_instance(name) for name in names]

    def errors(name, found):
        log_z = uai.published_log_z(name)
        slack = 1e-5 * (1 + abs(log_z))
        if not found.lower - slack <= log_z <= found.upper + slack:
            raise ValueError(f"the bounds on {name} do not hold")
        wrong = np.abs(end_to_end(found) - uai.published_marginals(name)).mean()
        return wrong, abs(found.log_z - log_z)

    def figures(answers, seconds):
        wrong, off = np.mean(list(map(errors, names, answers)), axis=0).tolist()
        converged = f"{sum(found.converged for found in answers)} of {len(names)}"
        off = None if np.isnan(off) else f"{off:.2f}"
        return f"{wrong:.4f}", off, converged, 1e3 * seconds / len(names)

    return Job(
        lambda: [model.marginals(given, method=method, seed=1) for model, given in instances],
        answer=len,
        figure=figures,
        once=True,
    )


def tables():
    yield Table(
        "Belief propagation",
        "ms",
        [
            Cell(
                f"{k} labels, {form}",
                partial(our_grid, k, form),
                {"JAX": partial(jax_grid, k, form)},
                agree=close(0, 1e-3),
                target=5,
            )
            for k, form in [
                (2, "Potts"),
                (16, "Potts"),
                (16, "truncated linear"),
                (16, "any table"),
            ]
        ],
        note=f"Every marginal of a {SIDE} x {SIDE} grid after {SWEEPS} damped sweeps. The peer is "
        "hand-written under `jit`, in plain numbers, with one ratio for two labels and O(K) Potts "
        "messages.",
    )
    yield Table(
        "Memory for a large picture",
        "MB",
        [Cell("bp", our_memory, target=4000)],
        note="The peak while making a 4,000 x 4,000 binary grid and finding its marginals.",
    )
    families = dict.fromkeys(name.rpartition("_")[0] for name in uai.names())
    yield Table(
        "Errors on the UAI instances",
        "ms for the time",
        [
            Cell(f"{family}, {method}", partial(our_family, family, method))
            for family in families
            for method in METHODS
        ],
        note="Each method at its defaults, against the published answers: the absolute error of a "
        "probability and of the natural log Z, and the time, as means over a family. Every bound "
        "is checked.",
        columns=["Probability", "Log Z", "Converged", "Time"],
    )
