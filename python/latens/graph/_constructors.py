"""Models of a given shape: pairwise, grids and Bayes nets."""

from collections.abc import Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import check_iterable
from latens._errors import InputError
from latens._labels import name_list
from latens._native import graph as native
from latens.graph._model import Model, adopt
from latens.graph._spec import StateSpace, gather, spell_all


def pairwise(nodes: ArrayLike, edges: ArrayLike, tables: ArrayLike, *, log: bool = False) -> Model:
    """Make a model of nodes (n, K), edges (m, 2), and tables (m, K, K) or one shared (K, K).

    A table's rows belong to the first variable of its edge.
    """
    return adopt(native.pairwise(nodes, edges, tables, log))


def grid(nodes: ArrayLike, table: ArrayLike, *, log: bool = False) -> Model:
    """Make a four-neighbour grid of nodes (H, W, K), numbered row by row, and a table (K, K).

    The table's rows belong to the left or upper variable.
    """
    return adopt(native.grid(nodes, table, log))


def _by_name(entries: Any, name: str) -> dict[str, Any]:
    check_iterable(entries, name, "a dict by variable")
    by_key = entries if isinstance(entries, Mapping) else dict(enumerate(entries))
    return dict(zip(spell_all(by_key), by_key.values(), strict=True))


def _family(parents: dict[str, Any], name: str) -> list[Any]:
    own = parents.get(name, ())
    return [*(own if type(own) in (list, tuple) else name_list(own)), name]


def _uniform(states: StateSpace, parents: dict[str, Any]) -> dict[str, Any]:
    core = Model(states, [])._core
    families = {name: _family(parents, name) for name in [*core.variables, *parents]}
    sizes = iter(core.n_states[core.find(chain.from_iterable(families.values()))].tolist())
    tables = {}
    for name, family in families.items():
        shape = list(islice(sizes, len(family)))
        tables[name] = np.broadcast_to(1 / shape[-1], shape)
    return tables


def bayes_net(states: StateSpace, parents: Any, tables: Any = None, *, log: bool = False) -> Model:
    """Make a Bayes net. `parents` and `tables` are dicts by variable; roots need no `parents`.

    A table has an axis for each parent, in order, and then one for the variable itself. Without
    `tables` all are uniform, which gives `fit` a structure.
    """
    parents = _by_name({} if parents is None else parents, "parents")
    tables, log = (
        (_uniform(states, parents), False) if tables is None else (_by_name(tables, "tables"), log)
    )
    for name in parents.keys() - tables.keys():
        raise InputError(f'parents names "{name}", but tables does not')
    factors = ((_family(parents, name), table) for name, table in tables.items())
    return adopt(native.create(gather(states, factors, log, 0.0, directed=True), True))
