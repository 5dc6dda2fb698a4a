"""Maximum-likelihood parameters, by EM."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import Floats
from latens._columns import as_names
from latens._errors import InputError
from latens._native import hmm_fit
from latens._results import Result, data_frame, import_pandas, result
from latens._settings import Seed, as_seed
from latens._table import By, Data, as_native
from latens.hmm._emissions import Columns, Emission, as_columns
from latens.hmm._model import Model

if TYPE_CHECKING:
    import pandas as pd

    from latens._native import hmm as native


@result
class Fit(Result):
    """A fitted model, and how the fit went. Printing it gives the summary."""

    model: Model = field(repr=False)
    loglik: float
    """That of `model`."""
    aic: float
    bic: float
    converged: bool
    stop_reason: str
    iterations: int
    restarts: int
    """The starts tried."""
    agreed: int
    """The starts that reached `loglik`."""
    warnings: tuple[str, ...]
    n_parameters: int = field(repr=False)
    n_observations: int = field(repr=False)
    history: Floats = field(repr=False)
    """The log-likelihood at the start and after each update."""
    seed: int = field(repr=False)
    _summary: str

    def summary(self) -> str:
        """Describe the fit and the model in words and tables."""
        return self._summary

    def __str__(self) -> str:
        return self._summary

    def to_pandas(self) -> "pd.DataFrame":
        """Return the parameters, with a row for each state."""
        model = self.model
        columns = {"initial": model.initial}
        columns |= {f"to_{to}": model.transition[:, k] for k, to in enumerate(model.states)}
        for emission in model._emissions:
            names = [column.name for column in model._columns if column.emission is emission]
            columns |= _parameter_columns(emission, names, len(model._columns) > len(names))
        return data_frame(columns, import_pandas().Index(model.states, name="state"))


def _parameter_columns(emission: Emission, names: list[str], mixed: bool) -> dict[str, Floats]:
    """Name each of a state's numbers by its parameter, then its columns or symbol."""
    labels = emission.symbols or names
    columns = {}
    for parameter, values in emission.parameters.items():
        own = names if mixed and (emission.symbols or values.ndim == 1) else []
        for place in np.ndindex(values.shape[1:]):
            columns["_".join([parameter, *own, *(labels[i] for i in place)])] = values[:, *place]
    return columns


def _shape(family: object, columns: object, symbols: Any) -> "native.Emission":
    if not isinstance(family, str):
        raise InputError(
            f'an emission is {family!r:.80}, but the name of a family, such as "normal", is '
            "needed; to start from given parameters, pass a Model as start"
        )
    return family, as_columns(columns), as_names(symbols, "symbols"), []


def _shapes(emission: object, column: Columns, symbols: Any) -> list["native.Emission"]:
    if emission is None:
        if column is not None or symbols is not None:
            raise InputError("column and symbols go with emission; a start has its own")
        return []
    if not isinstance(emission, Mapping):
        return [_shape(emission, column, symbols)]
    if column is not None:
        raise InputError("emission already names its columns, so column does not apply")
    if symbols is not None and not (isinstance(symbols, Mapping) and set(symbols) <= set(emission)):
        raise InputError("symbols needs to be a dict, with keys that emission has")
    return [_shape(family, key, (symbols or {}).get(key)) for key, family in emission.items()]


def fit(
    data: Data,
    states: int | None = None,
    emission: str | Mapping[Any, str] | None = None,
    *,
    column: Columns = None,
    symbols: Iterable[object] | None = None,
    start: Model | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: Seed = None,
    lengths: ArrayLike | None = None,
    by: By = None,
    codes: bool = False,
) -> Fit:
    """Fit a model by EM, from starting values of its own or from `start`.

    `emission` is a family's name, for every column or those that `column` names, or a dict from
    a column's name (or a tuple of names) to a family's. `symbols` lists a categorical emission's,
    which are otherwise those in the data. With `start`, states keep their names and order, and
    zeros stay zero. `tol` bounds the log-likelihood still to gain; with 0, exactly `max_iter`
    updates are made. An option left as None has the library's default, and the seed's is fixed.
    """
    if start is not None and not isinstance(start, Model):
        raise InputError(f"start is {start!r:.80}, but a Model is needed")
    shapes = _shapes(emission, column, symbols)
    names = [name for _, columns, _, _ in shapes for name in columns or ()]
    table = as_native(data, lengths, by, codes, start.columns if start else names or None)
    options: dict[str, object] = {
        "states": states,
        "emissions": shapes or None,
        "start": start._handle if start else None,
        "restarts": restarts,
        "max_iter": max_iter,
        "tol": tol,
        "seed": None if seed is None else as_seed(seed),
    }
    fields = hmm_fit.fit(table, options)
    fields.update(model=Model._from_handle(fields["model"]), warnings=fields["warnings"] or ())
    return Fit(**fields)
