"""Exact queries, and their results as tables."""

import contextlib
from functools import partial

import numpy as np

import latens
from harness import Cost, Job, Verb, close
from harness.chance import repeated, within_errors
from latens import graph
from peers import agrum as pyagrum
from problems import graphs as problems
from problems.graphs import end_to_end, evidence, frame, net, net_parts, picture
from suites.survey_graph.common import (
    COLUMNS,
    ENTRIES,
    LEAVES,
    ROWS,
    VARIABLES,
    reads,
    saved,
    table_file,
    timed_only,
    tree,
    web,
)

PEER_ROWS = 20


def given_options(given):
    return [word for pair in given.items() for word in ("--given", "=".join(pair))]


ANSWERS = {
    "log_z": lambda found: found,
    "marginals": end_to_end,
    "decode": lambda found: found.log_weight,
}
AGRUM_VERBS = ("log_z", "marginals")  # its mpe fails on much of this evidence


def query(verb, name="", sizes=VARIABLES, cost=None, **shape):
    def ours(n):
        model = net(n, **shape)
        return Job(partial(getattr(model, verb), evidence(model)), ANSWERS.get(verb, lambda _: 0))

    def agrum(n):
        return pyagrum.query(net_parts(n, **shape), verb, evidence(net(n, **shape)))

    def command(n):
        model = net(n, **shape)
        return ["graph", verb.replace("_", "-"), saved(model), *given_options(evidence(model))]

    beside = {"pyAgrum": agrum} if verb in AGRUM_VERBS else {}
    cost = cost or reads(ENTRIES, 3)
    return Verb(verb + name, sizes, ours, beside, command, cost, close(1e-7, 1e-9), peer_sizes=2)


def refusal(make):
    def refuse(model):
        with contextlib.suppress(latens.LimitError):
            model.marginals()
            raise AssertionError("the model was not refused")

    return lambda n: timed_only(refuse, make(n))


def draws(n):
    model = net(COLUMNS)
    return repeated(lambda seed: model.sample(n, seed=seed), partial(np.mean, axis=0))


def queries():
    yield from map(query, ["plan", "log_z", "marginals", "factor_marginals", "decode"])
    yield query(
        "marginals", ", 41 states", (5, 20, 200), reads(170_000, 3), most_states=41, reach=3
    )
    yield Verb(
        "joint",
        VARIABLES,
        lambda n: timed_only(net(n).joint, ["part_1", f"part_{n - 1}"]),
        command=lambda n: ["graph", "joint", saved(net(n)), "--targets", f"part_1,part_{n - 1}"],
        cost=reads(ENTRIES),
    )
    for verb in ("marginals", "decode"):
        yield Verb(
            f"{verb}, tree",
            LEAVES,
            lambda n, verb=verb: timed_only(getattr(tree(n), verb)),
            command=lambda n, verb=verb: ["graph", verb, saved(tree(n))],
            cost=reads(15, 2),
        )
    yield Verb(
        "marginals, tree of 101 states",
        (5, 100, 1000),
        lambda n: timed_only(tree(n, 101).marginals),
        cost=reads(101**2, 2),
    )
    yield Verb(
        "sample",
        ROWS,
        draws,
        {"pyAgrum": lambda n: pyagrum.sample(net_parts(COLUMNS), n)},
        lambda n: ["graph", "sample", saved(net(COLUMNS)), "--draws", n, "--seed", 1],
        lambda n: Cost(12 * COLUMNS * n, 4 * COLUMNS * n),
        within_errors,
        peer_sizes=2,
    )
    yield Verb("refuse a grid", (10**4, 10**5, 10**6), refusal(lambda n: picture(n, 2)))
    yield Verb("refuse a web", (10**3, 10**4, 10**5), refusal(web))


def by_rows(verb, name, sizes=ROWS, shape=lambda n: (COLUMNS, n), form=lambda table: table):
    def table(n):
        return frame(net(shape(n)[0]), shape(n)[1], 0.6)

    def ours(n):
        run = partial(getattr(net(shape(n)[0]), verb), form(table(n)))
        return Job(run, lambda found: ANSWERS[verb](found)[:PEER_ROWS].copy())

    def agrum(n):
        return pyagrum.scaled_rows(net_parts(shape(n)[0]), verb, table(n), PEER_ROWS)

    def command(n):
        files = saved(net(shape(n)[0])), "--evidence", table_file(table(n))
        return ["graph", verb.replace("_", "-"), *files]

    return Verb(
        f"{verb}, {name}",
        sizes,
        ours,
        {"pyAgrum": agrum} if verb in AGRUM_VERBS else {},
        command if name in ("strings", "wide") else None,
        lambda n: Cost(ENTRIES * np.prod(shape(n)), 8 * np.prod(shape(n))),
        close(1e-7, 1e-9),
        peer_sizes=1 if name == "wide" else 2,
    )


def rows():
    for verb in ANSWERS:
        yield by_rows(verb, "strings")
    yield by_rows("log_z", "categories", form=lambda table: table.astype("category"))
    yield by_rows("log_z", "dicts", (3, 1000, 10_000), form=lambda table: table.to_dict("records"))
    yield by_rows("marginals", "wide", (8, 200, 2000), lambda n: (n, 50))


def results():
    shown = {
        "marginals": lambda model: model.marginals(),
        "draws": lambda model: model.sample(50, seed=1),
        "factor marginals": lambda model: model.factor_marginals(),
        "fit": lambda model: graph.fit(model, frame(model, 50, 0)),
    }
    for name, make in shown.items():
        yield Verb(
            f"to_pandas, {name}",
            (8, 200, 2000),
            lambda n, make=make: timed_only(make(net(n)).to_pandas),
        )
    yield Verb("dict of marginals", VARIABLES, lambda n: timed_only(dict, net(n).marginals()))
    yield Verb(
        "print marginals",
        LEAVES,
        lambda n: timed_only(
            lambda parts: repr(graph.pairwise(*parts).marginals()), problems.tree_parts(n)
        ),
    )
