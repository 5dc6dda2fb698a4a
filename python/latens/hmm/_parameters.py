"""Arrays in the shape of a model: its own numbers, or what a fit says of each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from latens._arrays import Floats, States, read_only
from latens._labels import Names
from latens._results import Immutable, brief, data_frame, import_pandas
from latens.hmm._emissions import Emission, from_native, gather
from latens.hmm._observations import ModelColumn, list_columns
from latens.hmm._sparse import Sparse

if TYPE_CHECKING:
    import pandas as pd

    from latens._native import hmm as native


class Description(NamedTuple):
    """A latens_hmm_spec. Pickles hold the fields as a list, so a new one goes last."""

    states: Names | None
    initial: Floats
    stationary: bool
    transition: Floats
    entries: tuple[States, States] | None
    """The sources and targets of sparse transitions."""
    covariates: Names | None
    coefficients: Any
    centres: Any
    emissions: Sequence["native.Emission"]
    widths: Sequence[int]
    """How many columns each emission reads; the library works that out for itself."""
    dwell: "native.Emission | None"
    longest_dwell: int | None


def _as_flags(value: Any) -> Any:
    """Turn every array of doubles in a description into booleans."""
    if isinstance(value, list | tuple):
        return type(value)(map(_as_flags, value))
    return value != 0 if isinstance(value, np.ndarray) and value.dtype == np.float64 else value


class Parameters(Immutable):
    """A number for each of a model's, under the same names: a standard error, for instance."""

    states: Names
    initial: Floats
    transition: Any
    """An array, or a Sparse."""
    transition_covariates: Names
    transition_coefficients: Floats | None
    emission: Any
    """The Emission, where there is one; else a mapping by column, or a tuple if unnamed."""
    dwell: Any
    """An Emission, or None."""
    columns: Names | None
    """The names of the columns that the emissions explain; None where they go by position."""
    _fields: list[Any]
    _emissions: tuple[Emission, ...]
    _columns: tuple[ModelColumn, ...]

    def _hold(self, fields: list[Any]) -> Description:
        given = Description(*fields)
        emissions = tuple(map(from_native, given.emissions))
        columns = list_columns(list(zip(emissions, given.widths, strict=True)))
        steps = read_only(given.transition)
        size = len(given.initial)
        vars(self).update(
            states=given.states,
            initial=read_only(given.initial),
            transition=Sparse._of(*given.entries, steps, size) if given.entries else steps,
            transition_covariates=given.covariates or (),
            transition_coefficients=read_only(given.coefficients) if given.covariates else None,
            emission=gather(emissions),
            dwell=given.dwell and from_native(given.dwell),
            columns=tuple(column.name for column in columns) if emissions[0].columns else None,
            _fields=fields,
            _emissions=emissions,
            _columns=columns,
        )
        return given

    @staticmethod
    def _of(fields: list[Any], as_flags: bool) -> "Parameters":
        parameters = Parameters()
        parameters._hold(_as_flags(fields) if as_flags else fields)
        return parameters

    def __getstate__(self) -> list[Any]:
        return self._fields

    def __setstate__(self, fields: list[Any]) -> None:
        self._hold(fields)

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}(states={brief(self.states)}, emission={brief(self.emission)})"

    def to_pandas(self) -> "pd.DataFrame":
        """Return the numbers, with a row for each state. Sparse transitions are left out."""
        columns = {"initial": self.initial}
        if not isinstance(self.transition, Sparse):
            columns |= _step_columns("", self.transition, self.states)
        if self.transition_coefficients is not None:
            pairs = zip(self.transition_covariates, self.transition_coefficients, strict=True)
            for covariate, coefficients in pairs:
                columns |= _step_columns(f"{covariate}_", coefficients, self.states)
        if self.dwell:
            own = _emission_columns(self.dwell, [], False)
            columns |= {f"dwell_{name}": values for name, values in own.items()}
        for emission in self._emissions:
            names = [column.name for column in self._columns if column.emission is emission]
            columns |= _emission_columns(emission, names, len(self._columns) > len(names))
        return data_frame(columns, import_pandas().Index(self.states, name="state"))


def _step_columns(prefix: str, steps: Floats, states: Names) -> dict[str, Floats]:
    """Name each step from a state by its target, and by any earlier states, oldest first."""
    columns: dict[str, Floats] = {}
    for earlier in np.ndindex(steps.shape[:-2]):
        after = "".join(f"_after_{states[k]}" for k in earlier)
        columns |= {f"{prefix}to_{to}{after}": steps[earlier][:, k] for k, to in enumerate(states)}
    return columns


def _emission_columns(emission: Emission, names: list[str], mixed: bool) -> dict[str, Floats]:
    """Name each of a state's numbers by its parameter, its columns, and its symbol or the like."""
    columns = {}
    for parameter, values in emission.parameters.items():
        axes: list[Sequence[object]] = [names] * (values.ndim - 1)
        if parameter == "ar":
            axes[-1] = range(1, values.shape[-1] + 1)
        elif parameter == "coefficients":
            axes[-1] = emission.settings["covariates"]
        elif axes and (emission.symbols or values.shape[-1] != len(names) or emission._mixture):
            axes[-1] = emission.symbols or range(values.shape[-1])
        own = names if mixed and not any(axis is names for axis in axes) else []
        for place in np.ndindex(values.shape[1:]):
            labels = [str(axis[i]) for axis, i in zip(axes, place, strict=True)]
            columns["_".join([parameter, *own, *labels])] = values[:, *place]
    return columns
