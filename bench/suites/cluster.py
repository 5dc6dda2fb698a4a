"""What a Dask cluster adds to the time of one machine, and what that comes to at 100 workers."""

import statistics
import time
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np

from harness import Cell, Job, Table

TITLE = "Dask"
PEERS = []
WORKERS, ROWS, SEQUENCE = 2, 4_000_000, 1000
MANY_WORKERS, MANY_ROWS = 100, 10**10
WALK = """
    param noise = 0.5 in (0, inf) ~ lognormal(0, 1)
    initial { x ~ normal(0, 1) }
    step    { x ~ normal(0.9 * x, noise) }
    observe { y ~ poisson(exp(x / 2)) }"""


@contextmanager
def cluster():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as workers,
        Client(workers) as client,
    ):
        yield client


def model_of(n_states):
    from latens import hmm

    steps = 0.9 * np.eye(n_states) + 0.1 / n_states
    emission = {"y": hmm.Normal(2 * np.arange(n_states), np.ones(n_states))}
    return hmm.Model(np.full(n_states, 1 / n_states), steps, emission)


def partition(number, model, n_rows):
    import pandas as pd

    ids = (np.arange(n_rows) // SEQUENCE) + number * n_rows
    return pd.DataFrame({"id": ids, "y": model.sample(n_rows, seed=number).to_pandas()["y"]})


def frame_of(model, n_rows, n_partitions):
    import dask.dataframe as dd
    from distributed import wait

    own = partial(partition, model=model, n_rows=n_rows // n_partitions)
    frame = dd.from_map(own, range(n_partitions), meta=partition(0, model, 0)).persist()
    wait(frame)
    return frame


def milliseconds(function):
    start = time.perf_counter()
    function()
    return 1e3 * (time.perf_counter() - start)


def cluster_pass(model, frame, client):
    """The median time from one request for counts to the next."""
    from latens import hmm
    from latens._dask.pieces import Pieces

    times, ask = [], Pieces.ask

    def clocked(*arguments):
        times.append(time.perf_counter())
        return ask(*arguments)

    with mock.patch.object(Pieces, "ask", clocked):
        hmm.fit(frame, start=model, by="id", max_iter=12, tol=0, client=client)
    return 1e3 * statistics.median(np.diff(times[2:]))


def local_pass(model, rows, threads):
    import latens

    latens.set_threads(threads)
    fit = partial(latens.hmm.fit, rows, start=model, by="id", tol=0)
    short, long = (min(milliseconds(partial(fit, max_iter=n)) for _ in range(2)) for n in (1, 6))
    latens.set_threads(None)
    return (long - short) / 5


def pass_figures(n_states):
    from latens._dask.pieces import Pieces

    model = model_of(n_states)
    with cluster() as client:
        frame = frame_of(model, ROWS, 8)
        spread, rows = cluster_pass(model, frame, client), frame.compute()
        few = cluster_pass(model, frame_of(model, 100 * WORKERS, WORKERS), client)
        with mock.patch.object(Pieces, "_batches", [[i] for i in range(MANY_WORKERS)]):
            many = cluster_pass(model, frame_of(model, 100 * MANY_WORKERS, MANY_WORKERS), client)
    task = (many - few) / (MANY_WORKERS - WORKERS)
    row = local_pass(model, rows, 1) / ROWS
    total = many + MANY_ROWS * row / MANY_WORKERS
    alone = local_pass(model, rows, WORKERS)
    return alone, spread, few - WORKERS * task, task, 1e6 * row, total, 100 * many / total


def on_partitions(verb, client):
    model = model_of(3)
    frame = frame_of(model, ROWS, 8)
    call = partial(getattr(model, verb), by="id")
    return partial(call, frame.compute()), partial(call, frame, client=client)


def restarts(client):
    from latens import hmm

    fit = partial(hmm.fit, partition(0, model_of(4), 100_000)["y"], 4, "normal", restarts=16)
    return fit, partial(fit, client=client)


def state_space(verb, client):
    from latens import ssm

    model = ssm.Model(WALK)
    data = model.sample(100, seed=1).observations
    call = partial(getattr(ssm, verb), model, data, seed=1)
    return call, partial(call, client=client)


def job_figures(make):
    with cluster() as client:
        alone, spread = make(client)
        spread()
        return milliseconds(alone), milliseconds(spread)


def once(figures, *arguments):
    return Job(partial(figures, *arguments), once=True, figure=lambda found, _: found)


def tables():
    yield Table(
        "A pass of a fit",
        "ms",
        [Cell(f"{n} states, normal", partial(once, pass_figures, n)) for n in (3, 16)],
        f"The first two columns are {ROWS:,} rows, on {WORKERS} threads and on {WORKERS} worker "
        "processes on loopback, which share the cores with the scheduler and the client. `round` "
        f"and `task` come from passes over next to no rows, in {WORKERS} tasks and in "
        f"{MANY_WORKERS}; `task` includes the workers' share, which a real cluster would do side "
        "by side, and no network. `row` is one core's. The last two columns are not measured, but "
        f"worked out as in [dask.md](dask.md#what-it-costs), for {MANY_ROWS:,} rows on "
        f"{MANY_WORKERS} workers of one core.",
        columns=[
            "One machine",
            "Cluster",
            "round",
            "task",
            "row, ns",
            f"{MANY_WORKERS} workers",
            "of which overhead, %",
        ],
    )
    jobs = {
        f"smooth, {ROWS:,} rows": partial(on_partitions, "smooth"),
        "hmm.fit, 16 starts": restarts,
        "ssm.fit, 4 starts": partial(state_space, "fit"),
        "ssm.posterior, 4 chains": partial(state_space, "posterior"),
    }
    yield Table(
        "Whole calls",
        "ms",
        [Cell(name, partial(once, job_figures, make)) for name, make in jobs.items()],
        "The same cores, as threads and as workers, so the difference is the overhead. `smooth` "
        "includes finding the sequences, and leaves its rows on the workers.",
        columns=["One machine", "Cluster"],
    )
