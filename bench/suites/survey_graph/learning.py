"""Fitting tables and weights."""

from functools import partial

import numpy as np

from harness import Cost, Job, Verb
from latens import graph
from peers import agrum as pyagrum
from problems import graphs as problems
from problems.graphs import frame, net, net_parts, picture
from suites.survey_graph.common import (
    COLUMNS,
    ROWS,
    SWEEPS,
    entries,
    making_a_net,
    saved,
    table_file,
    timed_only,
)


def learning():
    def tables_of(name, sizes, shape, missing, beside, **options):
        def table(n):
            return frame(net(shape(n)[0]), shape(n)[1], missing)

        def ours(n):
            run = partial(graph.fit, net(shape(n)[0]), table(n), **options)
            return Job(run, lambda fitted: entries(fitted.model))

        def agrum(n):
            return making_a_net(pyagrum.counted(net_parts(shape(n)[0]), table(n)))

        words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        return Verb(
            f"fit, {name}",
            sizes,
            ours,
            {"pyAgrum": agrum} if beside else {},
            lambda n: ["graph", "fit", saved(net(shape(n)[0])), table_file(table(n)), *words],
            lambda n: Cost(3 * np.prod(shape(n)), 8 * np.prod(shape(n))),
            peer_sizes=2,
        )

    def markov(method, n):
        model = picture(30, 3)
        draws = np.array(model.sample(n, seed=1))
        return timed_only(graph.fit, model, draws, method=method, l2=0.1, max_iter=SWEEPS)

    def loglinear(method, n):
        return timed_only(graph.fit_loglinear, problems.examples(n), method=method, max_iter=10)

    yield tables_of("complete", ROWS, lambda n: (COLUMNS, n), 0, True, prior=1)
    yield tables_of("wide", (8, 200, 2000), lambda n: (n, 50), 0, True, prior=1)
    for missing in (0.05, 0.4):
        name, options = f"{missing:.0%} missing", {"prior": 1, "max_iter": 5, "tol": 0}
        yield tables_of(name, (10, 500, 5000), lambda n: (COLUMNS, n), missing, False, **options)
    for method in ("exact", "bp", "pseudo"):
        yield Verb(f"fit, Markov, {method}", (10, 500, 5000), partial(markov, method))
        yield Verb(f"fit_loglinear, {method}", (2, 30, 300), partial(loglinear, method))
