"""The library's model, with the names and sizes that Python has fetched from it so far."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latens._columns import spell
from latens._native import graph as native
from latens.graph._spec import Spec

Name: TypeAlias = str | int
"""A variable's name. A number stands for the name that it spells."""

Names: TypeAlias = Name | Iterable[Name]
Positions: TypeAlias = NDArray[np.uint32]


def name_list(names: Names) -> list[str]:
    """Spell one name, or each of several."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [spell(names)]
    return [name if type(name) is str else spell(name) for name in names]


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
        return native.variables(self.handle)

    def states(self, position: int) -> tuple[str, ...]:
        """Return the names of a variable's states."""
        return native.states(self.handle, position)

    def find(self, names: Names) -> Positions:
        """Return the positions of variables, or raise an InputError that suggests a name."""
        return native.find_variables(self.handle, name_list(names))


def _restore(fields: tuple[Any, ...]) -> Core:
    return Core(native.create(fields, False))
