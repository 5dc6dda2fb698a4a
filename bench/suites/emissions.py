"""Each family of emissions against latens' own normal, on as many columns."""

import timeit
from functools import partial

import numpy as np

from harness import Cell, Job, Table

TITLE = "Families of emissions"
PEERS = []
STATES = 4
LEVELS = np.arange(1, STATES + 1)
ZEROS = np.full(STATES, 0.05)
SHARES = LEVELS / (STATES + 1)
POSITIVE = {
    "Gamma": (LEVELS, 1 / LEVELS),
    "Lognormal": (LEVELS, SHARES),
    "Weibull": (LEVELS, LEVELS**2),
    "Exponential": (4.0**-LEVELS,),
    "Beta": (LEVELS**2, LEVELS[::-1] ** 2),
}
FAMILIES = {
    "Bernoulli": (SHARES,),
    "Binomial": (50, SHARES),
    "Multinomial": (50, np.c_[SHARES / 2, SHARES / 2, 1 - SHARES]),
    "NegBinomial": (3**LEVELS, 2 * LEVELS),
    "StudentT": (2 + LEVELS, 3 * LEVELS, 1 + SHARES),
    "NormalMixture": (
        np.c_[SHARES, 1 - SHARES],
        np.c_[4 * LEVELS, 4 * LEVELS + 3],
        np.ones((STATES, 2)),
    ),
    "VonMises": (LEVELS - 2.5, 2 * LEVELS),
    **POSITIVE,
    **{f"Zero{name}": (*parameters, ZEROS) for name, parameters in POSITIVE.items()},
}


def call(emission, n_rows, verb):
    from latens import hmm

    model = hmm.Model(np.full(STATES, 1 / STATES), 0.9 * np.eye(STATES) + 0.1 / STATES, emission)
    y = model.sample(n_rows, seed=1).observations.astype(float)
    if verb == "loglik":
        return partial(model.loglik, y)
    return partial(hmm.fit, y, start=model, max_iter=8, tol=0, standard_errors=False)


def against_normal(name, n_rows, verb):
    from latens import hmm

    mean = 3 * (np.c_[LEVELS, LEVELS, LEVELS] if name == "Multinomial" else LEVELS)
    normal = call(hmm.Normal(mean, np.ones(mean.shape)), n_rows, verb)
    repeats = max(1, 30_000 // n_rows)
    seconds_of_normal = np.median(timeit.repeat(normal, number=repeats, repeat=9)) / repeats
    return Job(
        call(getattr(hmm, name)(*FAMILIES[name]), n_rows, verb),
        answer=lambda result: getattr(result, "loglik", result),
        figure=lambda _, seconds: seconds / seconds_of_normal,
    )


def table(title, n_rows, verb, note):
    cells = [Cell(name, partial(against_normal, name, n_rows, verb), target=3) for name in FAMILIES]
    return Table(title, "times the normal's time", cells, note)


def tables():
    return [
        table("Emissions: loglik of 300 rows", 300, "loglik", f"{STATES} states."),
        table("Emissions: loglik of 1,000,000 rows", 1_000_000, "loglik", f"{STATES} states."),
        table(
            "Emissions: 8 updates on 200,000 rows",
            200_000,
            "fit",
            f"{STATES} states, from the truth. The mixture has 2 components.",
        ),
    ]
