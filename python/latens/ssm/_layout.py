"""A model's names, and how its flat arrays divide among them."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from latens._arrays import Floats, Shape
from latens._native import ssm_model

Named: TypeAlias = dict[str, Floats]


class Variable(NamedTuple):
    """A name that stands for the scalars from `first` on."""

    name: str
    first: int
    shape: Shape

    @property
    def end(self) -> int:
        """The place after its last scalar."""
        return self.first + math.prod(self.shape)

    def scalars(self) -> list[str]:
        """Name each scalar as the model language does."""
        if not self.shape:
            return [self.name]
        return [f"{self.name}.({', '.join(map(str, place))})" for place in np.ndindex(self.shape)]


def divide(array: Floats, variables: Iterable[Variable]) -> Named:
    """Give each variable its part of the last axis, in its own shape, as a view."""
    return {
        variable.name: array[..., variable.first : variable.end].reshape(
            array.shape[:-1] + variable.shape
        )
        if variable.shape
        else array[..., variable.first]
        for variable in variables
    }


def scalars(named: Named, n_axes: int) -> Iterator[tuple[str, Floats]]:
    """Take vectors and matrices apart; each array has `n_axes` axes before its own."""
    for name, array in named.items():
        names = Variable(name, 0, array.shape[n_axes:]).scalars()
        flat = array.reshape(*array.shape[:n_axes], len(names))
        yield from zip(names, np.moveaxis(flat, -1, 0), strict=True)


class Layout(NamedTuple):
    """What a model declares."""

    text: str | None
    time: str | None
    states: tuple[Variable, ...]
    reports: tuple[Variable, ...]
    columns: tuple[str, ...]
    inputs: tuple[str, ...]
    params: dict[str, Any]

    @property
    def values(self) -> tuple[Variable, ...]:
        """The variables that a filter's results cover."""
        return self.states + self.reports

    @property
    def observations(self) -> tuple[Variable, ...]:
        """The data columns, which follow the values in a simulation's results."""
        first = self.values[-1].end
        return tuple(Variable(name, first + i, ()) for i, name in enumerate(self.columns))

    @property
    def read(self) -> tuple[str, ...]:
        """Every column that the model may read."""
        return (() if self.time is None else (self.time,)) + self.columns + self.inputs


def layout_of(handle: object) -> Layout:
    """Ask the library what a model declares."""
    text, time, states, reports, columns, inputs, params, values = ssm_model.describe(handle)
    values.flags.writeable = False
    defaults = divide(values, map(Variable._make, params))
    return Layout(
        text,
        time,
        tuple(map(Variable._make, states)),
        tuple(map(Variable._make, reports)),
        columns or (),
        inputs or (),
        {name: value if value.ndim else float(value) for name, value in defaults.items()},
    )
