"""Approximate marginals, and decoding by cuts and moves."""

from functools import partial

import numpy as np

from harness import Job, Verb, close
from peers import grid_numpy, pymaxflow
from problems.graphs import picture, picture_parts
from suites.survey_graph.common import SWEEPS, reads, saved, web

PIXELS = (30, 3000, 30_000)
LABELS, ROUNDS = 5, 3


def costs_of(n, k):
    """The picture as costs, which are least where its logs are greatest."""
    nodes, table = picture_parts(n, k)
    return -nodes, table[0, 0] - table


def five(n):
    return picture(n, LABELS)


def inexact(verb, method, make, cost, sweeps=SWEEPS, answer=lambda n, found: 0, **beside):
    options = {"method": method, "max_iter": sweeps, "tol": 0, "seed": 1}
    words = ["--method", method, "--max-iter", sweeps, "--tol", 0, "--seed", 1]
    return Verb(
        f"{method}, {'web' if make is web else 'picture'}",
        PIXELS,
        lambda n: Job(partial(getattr(make(n), verb), **options), partial(answer, n)),
        command=(lambda n: ["graph", verb, saved(make(n)), *words]) if make is web else None,
        cost=reads(cost, sweeps),
        peer_sizes=2,
        **beside,
    )


def beside_numpy(peer, tolerance):
    """Probabilities must agree within `tolerance` on average."""

    def by_pixel(planes):
        return (planes / planes.sum(axis=0)).reshape(LABELS, -1).T

    return {
        "answer": lambda _, found: found.to_numpy(),
        "peers": {"NumPy": lambda n: Job(peer(*picture_parts(n, LABELS), SWEEPS), by_pixel)},
        "agree": lambda ours, theirs: np.mean(np.abs(ours - theirs)) <= tolerance,
    }


def beside_maxflow(method):
    def gain(n, labels):
        """Over giving each pixel its own best label."""
        cost = partial(pymaxflow.cost_of, *costs_of(n, LABELS))
        return cost(costs_of(n, LABELS)[0].argmin(axis=-1)) - cost(labels)

    def theirs(n):
        return Job(pymaxflow.moves(*costs_of(n, LABELS), method, ROUNDS), partial(gain, n))

    return {
        "answer": lambda n, found: gain(n, found.states),
        "peers": {"PyMaxflow": theirs},
        "agree": close(0.02),
    }


def approximations():
    beside = {
        "mean_field": beside_numpy(grid_numpy.mean_field, 1e-4),
        "gibbs": beside_numpy(grid_numpy.gibbs, 0.045),
    }
    for method, passes in {"bp": 1, "trw": 1, "mean_field": 1, "gibbs": 8, "wmb": 1}.items():
        sweeps = 2 if method == "wmb" else SWEEPS
        yield inexact("marginals", method, five, 40 * passes, sweeps, **beside.get(method, {}))
        yield inexact("marginals", method, web, 36 * passes, sweeps)
    yield Verb(
        "cut",
        PIXELS,
        lambda n: Job(partial(picture(n, 2).decode, method="cut"), lambda found: found.states),
        {"PyMaxflow": lambda n: Job(pymaxflow.cut(*costs_of(n, 2)), np.ravel)},
        cost=reads(8),
    )
    for method in ("expansion", "swap"):
        yield inexact("decode", method, five, 40, ROUNDS, **beside_maxflow(method))
    yield inexact("decode", "trws", five, 40)
    for method in ("trws", "icm", "local"):
        yield inexact("decode", method, web, 36)
