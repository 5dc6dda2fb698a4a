"""Particle filters, against filters written by hand and TensorFlow Probability."""

from functools import partial
from importlib import import_module

import numpy as np

from harness import ROOT, Cell, Job, Table, close, read_table

TITLE = "Particle filters"
PEERS = ["jax", "scipy", "tfp-nightly", "tensorflow", "tf-keras"]
UNIT = "ns a particle and step"
MOST_NOISE = 10**7


def peer(name):
    return import_module(f"peers.particles_{name}")


def ours(name, data, n, **options):
    from latens import ssm

    model = ssm.load(ROOT / "examples" / f"{name}.ssm")
    return lambda: float(model.loglik(data, particles=n, seed=1, method="particle", **options))


def by_numpy(name, arguments, n_rows, n):
    filters = peer("numpy")
    model = getattr(filters, name)(*arguments)
    return Job(lambda: filters.loglik(model, n_rows, n), warm_up=False)


def by_jax(name, rows, n):
    def start(noise_first):
        return getattr(peer("jax"), name)(rows, n, noise_first)

    early = {"JAX, noise first": partial(start, True)} if n * len(rows) <= MOST_NOISE else {}
    return {"JAX": partial(start, False), **early}


def volatility(n, n_rows):
    data = read_table("ssm/gbpusd_1981_1985.csv", n_rows)
    return Cell(
        f"{n:,} particles, {n_rows} rows",
        partial(ours, "volatility", data, n),
        by_jax("volatility", data["y"], n),
        work=n * n_rows,
        agree=close(0, 100 / n**0.5),
        target=5,
    )


def counts(name, tables, n, steps_a_row, tolerance):
    data, *inputs = arguments = [read_table(f"ssm/{table}.csv") for table in tables]
    n_rows = len(next(iter(data.values())))
    return Cell(
        f"{name}, {n:,} particles",
        partial(ours, name, data, n, inputs=inputs[0] if inputs else None),
        {"NumPy": partial(by_numpy, name, arguments, n_rows, n)},
        work=n * n_rows * steps_a_row,
        agree=close(0, tolerance),
        target=10,
    )


def fibonacci(n):
    data = read_table("ssm/fibonacci.csv")
    return Cell(
        f"{n:,} particles",
        partial(ours, "fibonacci", data, n),
        {
            "TFP, graph mode": lambda: peer("tfp").in_graph_mode(data["y"], n),
            "TFP on JAX": lambda: peer("tfp").on_jax(data["y"], n),
        },
        work=n * len(data["y"]),
        agree=close(0, 15 / n**0.5),
        target=50,
    )


def age_seir(n, n_weeks=20):
    counts = peer("numpy").age_seir_counts(n_weeks)
    columns = dict(zip(("children", "adults", "old"), counts.T, strict=True))
    return Cell(
        f"age_seir, {n:,} particles",
        partial(ours, "age_seir", {"day": 7 * np.arange(1, n_weeks + 1), **columns}, n),
        {"NumPy": partial(by_numpy, "age_seir", [counts], n_weeks, n)},
        work=n * n_weeks * 14,
        agree=close(0, 0.5),
    )


def bearings(n, n_minutes=60):
    angles = peer("numpy").bearings_angles(n_minutes)
    return Cell(
        f"bearings, {n:,} particles",
        partial(ours, "bearings", {"minute": np.arange(1, n_minutes + 1), "bearing": angles}, n),
        {
            "NumPy": partial(by_numpy, "bearings", [angles], n_minutes, n),
            **by_jax("bearings", angles, n),
        },
        work=n * n_minutes,
        agree=close(0, 1),
    )


def untuned(name, data, for_peer, n, steps_a_row):
    n_rows = len(data["time"])
    return Cell(
        f"{name}, {n:,} particles",
        partial(ours, name, data, n),
        {"NumPy": partial(by_numpy, name, [for_peer], n_rows, n)},
        work=n * n_rows * steps_a_row,
        agree=close(0, 0.7),
    )


def untuned_models():
    counts, seen = read_table("more/ricker.csv"), peer("numpy").lorenz_seen(60)
    yield untuned("ricker", counts, counts, 100_000, 1)
    yield untuned("lorenz", {"time": np.arange(1, 61) / 10, "seen": seen}, seen, 20_000, 10)


def first_result():
    from latens import ssm

    text = (ROOT / "examples" / "volatility.ssm").read_text()
    return lambda: float(ssm.Model(text).loglik([0.5], particles=1000, seed=1, method="particle"))


def tables():
    yield Table(
        "Stochastic volatility",
        UNIT,
        [*(volatility(10**power, 945) for power in (3, 4, 5)), volatility(10**6, 100)],
        "Every table here times the log-likelihood, with systematic resampling when the effective "
        "sample size is below half. The JAX filter is one `scan` under `jit`, which draws noise "
        "row by row or, for small runs, all at first. Compiling is not timed.",
    )
    yield Table(
        "Counts",
        UNIT,
        [
            counts("flu", ["bsflu_1978"], 100_000, 12, 3),
            counts("blowflies", ["blowflies"], 20_000, 2, 2),
            counts("london", ["london_measles", "london_covariates"], 10_000, 7, 6),
        ],
        "The NumPy filters are vectorised over the particles, and use the SFC64 generator.",
    )
    yield Table(
        "State history",
        UNIT,
        [fibonacci(1000), fibonacci(100_000)],
        "The Fibonacci model, against TensorFlow Probability under `tf.function` and `jax.jit`.",
    )
    yield Table(
        "Other models",
        UNIT,
        [age_seir(10_000), bearings(100_000)],
        "Two further examples, on simulated data.",
    )
    yield Table(
        "Models that played no part in tuning",
        UNIT,
        list(untuned_models()),
        "The Ricker map with Poisson counts, and the Lorenz system with Student's t errors.",
    )
    cell = Cell("compile volatility, and filter one row", first_result, target=1)
    yield Table("From text to the first result", "ms", [cell])
