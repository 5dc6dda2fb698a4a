"""The library's model, with the names and sizes that Python has fetched from it so far."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latens._arrays import States
from latens._labels import name_list
from latens._native import graph as native
from latens.graph._spec import Factor, Spec

Name: TypeAlias = str | int
"""A variable's name. A number stands for the name that it spells."""

Names: TypeAlias = Name | Iterable[Name]
Positions: TypeAlias = NDArray[np.uint32]


def spell_states(names: Sequence[Sequence[str]], states: States) -> list[Any]:
    """Name the states of each variable, which is the last axis. A negative one is None."""
    if states.ndim == 1:
        return [own[k] if k >= 0 else None for own, k in zip(names, states.tolist(), strict=True)]
    return [np.array([*own, None], dtype=object)[k] for own, k in zip(names, states.T, strict=True)]


class Core:
    """What a model and its results share."""

    def __init__(self, handle: "native.Handle") -> None:
        self.handle = handle
        self.n_states, self.n_factors, self.log_constant, self.directed = native.outline(handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (tuple(self.describe()),)

    def describe(self) -> Spec:
        """Copy the whole model out of the library."""
        return Spec(*native.describe(self.handle))

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The variables' names."""
        return native.variables(self.handle, None)

    def names(self, positions: Positions) -> tuple[str, ...]:
        """Return the names of some variables, without fetching the others."""
        return native.variables(self.handle, positions)

    def states(self, positions: Positions | None) -> list[tuple[str, ...]]:
        """Return the names of the states of each of some variables, or with None of all."""
        return native.states(self.handle, positions)

    def find(self, names: Names) -> Positions:
        """Return the positions of variables, or raise an InputError that suggests a name."""
        return native.find_variables(self.handle, name_list(names))


def list_entries(core: Core, factors: Sequence[Factor]) -> tuple[NDArray[Any], ...]:
    """Return the factor, the scope and the states' names of each entry of each table."""
    names = dict(zip(core.variables, core.states(None), strict=True))
    numbers = np.repeat(np.arange(len(factors)), [table.size for _, table in factors])
    scopes = np.fromiter((scope for scope, _ in factors), object, len(factors))
    states = chain.from_iterable(product(*map(names.__getitem__, scope)) for scope, _ in factors)
    return numbers, scopes[numbers], np.fromiter(states, object, len(numbers))


def _restore(fields: tuple[Any, ...]) -> Core:
    return Core(native.create(fields, False))
