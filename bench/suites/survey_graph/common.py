"""What the parts of this survey share."""

from functools import partial

import numpy as np

from harness import Cost, Job
from latens import graph
from problems import graphs as problems

VARIABLES, LEAVES, ROWS = (8, 500, 5000), (8, 20_000, 200_000), (3, 3000, 30_000)
COLUMNS, SWEEPS = 60, 20
ENTRIES = 54  # in a table of `net`, on average


def timed_only(function, *arguments, **options):
    """For a job with no peer."""
    return Job(partial(function, *arguments, **options), answer=lambda _: 0)


def making_a_net(function, *arguments):
    return Job(partial(function, *arguments), entries)


def saved(model, name="model.uai"):
    model.save(name)
    return name


def tree(n, k=3):
    return graph.pairwise(*problems.tree_parts(n, k))


def web(n):
    return graph.pairwise(*problems.web_parts(n))


def reads(entries, passes=1):
    """The cost of a job that uses each of so many entries, for each unit of size, in each pass."""
    return lambda n: Cost(passes * entries * n, 8 * entries * n)


def entries(net):
    """The entries of each table of either tool's Bayes net, sorted since their axes may differ."""
    if isinstance(net, graph.Model):
        tables = {scope[-1]: table for scope, table in net.factors}
    else:
        tables = {name: net.cpt(name).toarray() for name in net.names()}
    return np.concatenate([np.sort(tables[name], axis=None) for name in sorted(tables)])


def table_file(table):
    table.to_csv("rows.csv", index=False)
    return "rows.csv"
