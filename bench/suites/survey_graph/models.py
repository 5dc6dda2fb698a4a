"""Making, changing, saving and loading models."""

import pickle
from functools import partial

from harness import Cost, Job, Verb, close
from latens import graph
from peers import agrum as pyagrum
from problems import graphs as problems
from problems.graphs import evidence, net, net_parts, picture_parts
from suites.survey_graph.common import (
    ENTRIES,
    LEAVES,
    VARIABLES,
    entries,
    making_a_net,
    reads,
    saved,
    timed_only,
    tree,
)


def models():
    def from_pairs(n):
        _, edges, tables = problems.tree_parts(n)
        return timed_only(graph.Model, [3] * n, list(zip(edges.tolist(), tables, strict=True)))

    def from_lists(n):
        states, parents, tables = net_parts(n)
        lists = {name: table.tolist() for name, table in tables.items()}
        return making_a_net(graph.bayes_net, states, parents, lists)

    def condition_command(n):
        return ["graph", "condition", saved(tree(n)), "--given", "0=1", "-o", "rest.uai"]

    agrum = {"pyAgrum": lambda n: making_a_net(pyagrum.bayes_net, net_parts(n))}
    on_nets = partial(Verb, sizes=VARIABLES, cost=reads(2 * ENTRIES), peer_sizes=2)
    yield on_nets(
        "bayes_net", latens=lambda n: making_a_net(graph.bayes_net, *net_parts(n)), peers=agrum
    )
    yield on_nets("bayes_net, lists", latens=from_lists, peers=agrum)
    yield Verb("Model, tiny factors", VARIABLES, from_pairs, cost=reads(18))
    yield Verb(
        "pairwise",
        LEAVES,
        lambda n: timed_only(graph.pairwise, *problems.tree_parts(n)),
        cost=reads(28),
    )
    yield Verb(
        "grid",
        LEAVES,
        lambda n: timed_only(graph.grid, *picture_parts(n, 5), log=True),
        cost=reads(10),
    )
    yield on_nets(
        "pickle", latens=lambda n: timed_only(lambda m: pickle.loads(pickle.dumps(m)), net(n))
    )
    yield on_nets("condition", latens=lambda n: timed_only(net(n).condition, evidence(net(n))))
    yield on_nets("do", latens=lambda n: timed_only(net(n).do, evidence(net(n))))
    yield Verb(
        "condition, tree",
        LEAVES,
        lambda n: timed_only(tree(n).condition, {0: 1}),
        command=condition_command,
        cost=reads(28),
    )


def files(ending, agrum_knows):
    name, cost = f"model.{ending}", lambda n: Cost(0, 28 * ENTRIES * n)

    def saving(function, *arguments):
        return Job(partial(function, *arguments), lambda _: entries(graph.load(name)))

    def agrum_save(n):
        return saving(pyagrum.import_agrum().saveBN, pyagrum.bayes_net(net_parts(n)), name)

    def agrum_load(n):
        return making_a_net(pyagrum.import_agrum().loadBN, saved(net(n), name))

    to_six_places = close(0, 1e-5)
    yield Verb(
        f"save {ending}",
        VARIABLES,
        lambda n: (saving if agrum_knows else timed_only)(net(n).save, name),
        {"pyAgrum": agrum_save} if agrum_knows else {},
        lambda n: ["graph", "convert", saved(net(n), "from.uai"), "-o", name],
        cost,
        to_six_places,
        peer_sizes=2,
    )
    if ending != "dot":
        yield Verb(
            f"load {ending}",
            VARIABLES,
            lambda n: making_a_net(graph.load, saved(net(n), name)),
            {"pyAgrum": agrum_load} if agrum_knows else {},
            cost=cost,
            agree=to_six_places,
            peer_sizes=2,
        )
