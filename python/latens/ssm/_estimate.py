"""What fits and posteriors share: the call's arguments, and naming the parameters' arrays."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latens._arrays import Floats
from latens._errors import InputError
from latens._forms import Data
from latens._labels import name_list
from latens.ssm._layout import Named, Variable, divide
from latens.ssm._model import Model
from latens.ssm._options import Options, as_params
from latens.ssm._run import Run
from latens.ssm._series import Keys

Names: TypeAlias = str | Iterable[str]
Fixed: TypeAlias = Names | Mapping[str, Any]


def prepare(
    model: Model, data: Data, fixed: Fixed, per_series: Names, options: Options
) -> tuple[Run, tuple[object, object, object, tuple[str, ...], tuple[str, ...]]]:
    """Return the run, and the arguments that every binding starts with."""
    if not isinstance(model, Model):
        raise InputError(f"the model is {model!r:.80}, but an ssm.Model is needed")
    if isinstance(fixed, Mapping):
        options = options | {"params": as_params(options.get("params")) | dict(fixed)}
    run = model._run_on(data, options, repeatable=False)
    return run, (
        run.source._handle,
        run.settings,
        run.data,
        tuple(name_list(fixed)),
        tuple(name_list(per_series)),
    )


class Unknowns(NamedTuple):
    """How arrays that end in the axes (series, values) divide among the parameters."""

    variables: tuple[Variable, ...]
    per_series: frozenset[str]
    estimated: NDArray[np.bool_]
    keys: Keys

    @classmethod
    def of(cls, model: Model, keys: Keys, per_series: Any, estimated: Any) -> "Unknowns":
        """Read the library's flags."""
        variables: list[Variable] = []
        for name, value in model.params.items():
            variables.append(Variable(name, variables[-1].end if variables else 0, np.shape(value)))
        own = frozenset(variable.name for variable in variables if per_series[variable.first])
        return cls(tuple(variables), own, estimated.view(np.bool_), keys)

    def divide(self, array: Floats) -> Named:
        """Give each parameter its part; only one that is per series keeps that axis."""
        parts = divide(array, self.variables)
        return {
            name: part if name in self.per_series else np.moveaxis(part, array.ndim - 2, 0)[0]
            for name, part in parts.items()
        }

    def values(self, array: Floats) -> dict[str, Any]:
        """Name one set of values, as ``params=`` takes them."""
        return {
            name: dict(zip(self.keys, map(_plain, part), strict=True))
            if name in self.per_series
            else _plain(part)
            for name, part in self.divide(array).items()
        }

    def scalars(self, array: Floats) -> Iterator[tuple[str, Any]]:
        """Take it apart into numbers named as in "v.(0)" and "rate[north]"."""
        for variable in self.variables:
            own = variable.name in self.per_series
            for i, name in enumerate(variable.scalars(), variable.first):
                for series, key in enumerate(self.keys if own else [None]):
                    yield f"{name}[{key}]" if own else name, array[..., series, i]


def _plain(value: Any) -> Any:
    return value if np.ndim(value) else float(value)
