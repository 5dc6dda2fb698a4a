"""Decoding graphical models that are too wide for elimination."""

import statistics
import time
from functools import cache, partial

import numpy as np

import latens
from harness import Cell, Job, Table, close, memory_job
from latens import graph
from peers import pymaxflow
from problems import uai
from problems.graphs import load_instance

TITLE = "Graphical models: decoding"
PEERS = ["PyMaxflow"]

METHODS = ["exact", "best", "trws", "local", "icm", "expansion", "swap", "cut"]
BEST_SECONDS = 0.1


def picture(side, n_labels, smoothness=1.0, most_steps=1):
    """Costs for denoising curved bands: normal noise, and a truncated-linear prior."""
    y, x = np.ogrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    hills = np.sin(9 * x + 3 * np.sin(7 * y)) * np.cos(8 * y) + 0.5 * np.sin(23 * x * y)
    truth = np.floor((hills + 1.5) / 3 * n_labels)
    noise, labels = 0.8 if n_labels == 2 else 1.6, np.arange(n_labels)
    seen = np.random.default_rng(1).normal(truth, noise)
    apart = np.minimum(abs(labels[:, None] - labels), most_steps)
    return 0.5 * ((seen[..., None] - labels) / noise) ** 2, smoothness * apart


def ours(method, *shape, **options):
    costs, table = picture(*shape)
    logs = -costs
    return Job(
        lambda: graph.grid(logs, -table, log=True).decode(method=method, **options).states,
        answer=partial(pymaxflow.cost_of, costs, table),
        warm_up=False,
    )


def theirs(method, *shape):
    costs, table = picture(*shape)
    run = pymaxflow.cut(costs, table) if method == "cut" else pymaxflow.moves(costs, table, method)
    return Job(run, answer=partial(pymaxflow.cost_of, costs, table), warm_up=method == "cut")


def our_memory():
    costs, table = picture(4000, 2)
    logs = np.negative(costs, out=costs)
    return memory_job(lambda: graph.grid(logs, -table, log=True).decode().log_weight)


@cache
def instances():
    """The models whose optimum is published, with their evidence and that optimum."""
    return [(*load_instance(name), optimum) for name, optimum in uai.optima().items()]


@cache
def survey(method):
    """The time, error and gap on each instance that the method answers."""
    options, rows = {"seconds": BEST_SECONDS} if method == "best" else {}, []
    for model, evidence, optimum in instances():
        start = time.perf_counter()
        try:
            found = model.decode(evidence, method=method, **options)
        except (latens.InputError, latens.LimitError):
            continue
        seconds = time.perf_counter() - start
        assert found.log_weight - 6e-4 < optimum < found.bound + 6e-4
        rows.append((1e3 * seconds, round(max(optimum - found.log_weight, 0), 2), found.gap))
    return dict(zip(["time", "error", "gap"], zip(*rows, strict=True), strict=True))


def uai_table(title, unit, column, summary, note):
    def job(method):
        return Job(
            lambda: survey(method),
            answer=lambda _: 0,
            figure=lambda found, _: summary(found[column]),
            once=True,
        )

    return Table(title, unit, [Cell(name, partial(job, name)) for name in METHODS], note=note)


def beside_maxflow(name, method, *shape):
    peers, agree = (
        {"PyMaxflow": partial(theirs, method, *shape)},
        close(1e-9 if method == "cut" else 1e-3),
    )
    return Cell(name, partial(ours, method, *shape), peers, agree=agree, target=2)


def tables():
    yield Table(
        "Cuts and expansions",
        "ms",
        [
            beside_maxflow("cut, 2 labels", "cut", 512, 2),
            beside_maxflow("cut, 2 labels, weak smoothing", "cut", 512, 2, 0.1),
            beside_maxflow("cut, 2 labels, strong smoothing", "cut", 512, 2, 16.0),
            beside_maxflow("expansion, 2 labels", "expansion", 512, 2),
            beside_maxflow("expansion, 16 labels, Potts", "expansion", 512, 16),
            beside_maxflow("expansion, 16 labels, linear", "expansion", 512, 16, 0.5, 4),
        ],
        note="Denoising a 512 x 512 picture, from arrays of costs to labels. Cuts agree to 1e-9. "
        "Expansions run until no move gains, and their costs agree to 0.1%.",
    )
    yield Table(
        "Other work on grids",
        "ms",
        [
            Cell("trws, 2 labels, 10 iterations", partial(ours, "trws", 512, 2, max_iter=10)),
            Cell("trws, 16 labels, 10 iterations", partial(ours, "trws", 512, 16, max_iter=10)),
            Cell("swap, 16 labels, 1 iteration", partial(ours, "swap", 512, 16, max_iter=1)),
            Cell("icm, 16 labels", partial(ours, "icm", 512, 16)),
            Cell("exact, 2 labels, 4,000 x 4,000", partial(ours, None, 4000, 2)),
        ],
        note="The same pictures, with Potts tables.",
    )
    yield Table(
        "Memory of a cut",
        "MB",
        [Cell("4,000 x 4,000", our_memory, target=4000)],
        note="The peak while making the model and decoding it exactly, beyond the input's 256 MB.",
    )
    yield uai_table(
        "UAI: instances answered",
        "instances",
        "time",
        len,
        "Of the 45 whose optimum toulbar2 proved. A method refuses the rest, or finds no "
        f"assignment of positive weight. best gets {BEST_SECONDS} s, and the others their "
        "defaults. The next three tables count the instances that a method answers.",
    )
    yield uai_table("UAI: time", "ms", "time", statistics.median, "The median.")
    yield uai_table(
        "UAI: error", "log weight", "error", statistics.mean, "The mean distance below the optimum."
    )
    yield uai_table(
        "UAI: gap", "log weight", "gap", statistics.mean, "The mean distance below its own bound."
    )
