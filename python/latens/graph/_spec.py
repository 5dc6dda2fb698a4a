"""A model as the flat arrays of a latens_graph_spec, to and from (scope, table) pairs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import Floats, as_array, check_iterable, is_iterable
from latens._errors import InputError
from latens._labels import as_names, in_order, is_labelled, spell
from latens._native import graph as native

StateSpace: TypeAlias = Mapping[Any, int | Iterable[Any]] | Sequence[int | Iterable[Any]]
"""For each variable, by name or in order: the number of its states, or their names."""

Factors: TypeAlias = Iterable[tuple[Any, ArrayLike]]
Factor: TypeAlias = tuple[tuple[str, ...], Floats]


class Spec(NamedTuple):
    """A latens_graph_spec. Pickles hold these fields, in this order."""

    n_states: NDArray[np.uint32]
    variables: Sequence[str] | None
    states: Sequence[Sequence[str] | None] | None
    scope_start: NDArray[np.uintp] = np.zeros(1, np.uintp)
    scopes: NDArray[np.uint32] = np.zeros(0, np.uint32)
    table_start: NDArray[np.uintp] = np.zeros(0, np.uintp)
    values: Floats = np.zeros(0)
    logs: bool = False
    log_constant: float = 0.0
    directed: bool = False


def _declare(space: StateSpace) -> Spec:
    if isinstance(space, str) or not is_iterable(space):
        raise InputError(f"states is {space!r:.80}, but a dict or a list is needed")
    variables = as_names(space, "states") if isinstance(space, Mapping) else None
    counts: list[Any] = []
    states: list[tuple[str, ...] | None] = []
    spelled: dict[int, tuple[Any, tuple[str, ...] | None]] = {}  # holds each entry, to keep its id
    for v, entry in enumerate(space.values() if isinstance(space, Mapping) else space):
        if type(entry) is int or (type(entry) is not list and isinstance(entry, Number)):
            names = None
        elif id(entry) in spelled:
            names = spelled[id(entry)][1]
        else:
            title = f'states["{variables[v]}"]' if variables else f"states[{v}]"
            if isinstance(entry, str):
                raise InputError(f"{title} is {entry!r:.80}, but a list of names is needed")
            names = as_names(cast("Iterable[Any]", entry), title)
            spelled[id(entry)] = entry, names
        states.append(names)
        counts.append(entry if names is None else len(names))
    plain = all(type(count) is int and 0 <= count < 2**32 for count in counts)
    n_states = np.array(counts, np.uint32) if plain else as_array(counts, "states", np.uint32)
    return Spec(n_states, variables, states if any(states) else None)


def spell_all(names: Iterable[Any]) -> list[str]:
    """Spell names, most of which are text or plain integers."""
    return [str(name) if type(name) in (str, int) else spell(name) for name in names]


def _as_scope(scope: Any, factor: int) -> Any:
    if isinstance(scope, set | frozenset):
        raise InputError(
            f"the scope of factor {factor} is a set, but its order matters; use a list"
        )
    return [scope] if isinstance(scope, str) or not hasattr(scope, "__iter__") else scope


def _split(factors: Factors) -> tuple[list[str], list[int], list[Any]]:
    """Return the scopes' names end to end, where each scope starts, and the tables."""
    check_iterable(factors, "factors", "a list of (scope, table) pairs")
    names: list[Any] = []
    starts, tables = [0], []
    for i, factor in enumerate(factors.items() if isinstance(factors, Mapping) else factors):
        try:
            scope, table = factor
        except (TypeError, ValueError):
            raise InputError(
                f"factor {i} is {factor!r:.80}, but a (scope, table) pair is needed"
            ) from None
        names += scope if type(scope) in (list, tuple) else _as_scope(scope, i)
        starts.append(len(names))
        tables.append(table)
    return spell_all(names), starts, tables


def _title(scope: list[str]) -> str:
    return f"the table over ({', '.join(scope)})"


def _table(table: Any, shape: tuple[int, ...], scope: list[str]) -> Floats:
    if type(table) is np.ndarray and table.shape == shape and table.dtype.kind == "f":
        return table
    title = _title(scope)
    array = as_array(table, title)
    if array.shape not in (shape, (math.prod(shape),)):
        raise InputError(f"{title} has shape {array.shape}, but {shape} is needed")
    return array


def gather(
    space: StateSpace, factors: Factors, logs: bool, constant: float, directed: bool
) -> Spec:
    """Lay out a model. Factors that are given the same table object share it."""
    spec = _declare(space)
    names, starts, tables = _split(factors)
    unusual = (i for i, table in enumerate(tables) if type(table) not in (np.ndarray, list))
    labelled = [i for i in unusual if is_labelled(tables[i])]
    declared = native.create(spec if labelled else Spec(spec.n_states, spec.variables, None), False)
    scopes = native.find_variables(declared, names)
    for i in labelled:
        scope = slice(starts[i], starts[i + 1])
        axes = native.states(declared, scopes[scope])
        tables[i] = in_order(tables[i], axes, _title(names[scope]), names[scope])
    sizes = spec.n_states[scopes].tolist()
    placed: dict[int, tuple[tuple[int, ...], int]] = {}
    arrays, table_start, end = [spec.values], [], 0
    for table, first, last in zip(tables, starts, starts[1:], strict=False):
        shape = tuple(sizes[first:last])
        place = placed.get(id(table))
        if place is None or place[0] != shape:
            place = placed[id(table)] = shape, end
            arrays.append(_table(table, shape, names[first:last]))
            end += arrays[-1].size
        table_start.append(place[1])
    values = np.concatenate(arrays, axis=None, dtype=np.float64)
    layout = np.array(starts, np.uintp), scopes, np.array(table_start, np.uintp)
    return Spec(
        spec.n_states, spec.variables, spec.states, *layout, values, logs, constant, directed
    )


def as_factors(
    spec: Spec, variables: Sequence[str], values: Floats, packed: bool = False
) -> tuple[Factor, ...]:
    """Pair each scope with a view of `values`, laid out as the model's or `packed` end to end."""
    names = [variables[v] for v in spec.scopes.tolist()]
    sizes, starts = spec.n_states[spec.scopes].tolist(), spec.scope_start.tolist()
    factors, end = [], 0
    for start, first, last in zip(spec.table_start.tolist(), starts, starts[1:], strict=False):
        shape = sizes[first:last]
        start = end if packed else start
        end = start + math.prod(shape)
        factors.append((tuple(names[first:last]), values[start:end].reshape(shape)))
    return tuple(factors)
