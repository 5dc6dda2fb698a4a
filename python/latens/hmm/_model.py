"""A hidden Markov model and its verbs."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array, read_only
from latens._dask.tasks import Client
from latens._errors import InputError
from latens._forms import Data
from latens._labels import Names, as_names, only_counts
from latens._native import chain, files, hmm_checking
from latens._native import hmm as native
from latens._settings import Seed, as_seed
from latens._table import By, Rows, as_native, as_table, lay_out, rows_of
from latens.hmm import _partitioned
from latens.hmm._emissions import (
    Columns,
    Emission,
    Emissions,
    as_columns,
    labelled_states,
    list_native,
    to_native,
)
from latens.hmm._inference import Inference
from latens.hmm._inputs import forecast_arrays, future_inputs, input_columns
from latens.hmm._observations import (
    Draw,
    Forecast,
    Residuals,
    as_forecast,
    as_observations,
    as_residuals,
)
from latens.hmm._online import Online
from latens.hmm._parameters import Description, Parameters
from latens.hmm._paths import Decoded, Paths
from latens.hmm._probs import Filtered, Smoothed
from latens.hmm._sparse import Sparse
from latens.hmm._transitions import as_transition, by_labels, is_stationary

if TYPE_CHECKING:
    from latens._native.hmm import Handle


class Model(Parameters):
    """A hidden Markov model with K states. It is immutable, and threads may share it.

    `initial` is (K,), or "stationary". `transition` is (K, K), from by to, with another axis in
    front for each earlier state that it depends on; or it is a `Sparse` or SciPy sparse matrix.
    `emission` is one emission, a dict from a column's name (or a tuple of names) to its emission,
    or a list for unnamed columns.

    Each of the `transition_covariates`, read at the row entered and less its centre, adds its
    matrix of `transition_coefficients` to the logits of `transition`. With `dwell`, a Poisson,
    NegBinomial or Categorical, a visit lasts one row more than a draw from it and `transition`
    says where it leads; from `longest_dwell` rows on, the chance of leaving stays the same.

    Each verb takes data as an array, list, string, Series, DataFrame or dict of columns. Several
    sequences are laid end to end with `lengths`, or told apart `by` a column. Values match the
    symbols that they spell; with `codes`, integers are positions among the symbols instead.
    With a Dask `client`, the verbs that take one work on a Dask DataFrame by partitions.
    """

    stationary_start: bool
    """Whether `initial` is the stationary distribution, and stays so in a fit."""
    transition_centres: Floats | None
    longest_dwell: int | None
    inputs: Names
    """The columns that it reads but does not explain: covariates and trials."""
    _handle: "Handle"
    _names: Names | None
    """Those of the columns, and then of the inputs."""

    def __init__(
        self,
        initial: ArrayLike,
        transition: Any,
        emission: Emissions,
        states: Iterable[object] | None = None,
        *,
        transition_covariates: Columns = None,
        transition_coefficients: ArrayLike | None = None,
        transition_centres: ArrayLike | None = None,
        dwell: Emission | None = None,
        longest_dwell: int | None = None,
    ) -> None:
        names = as_names(states, "states")
        initial, transition, order = by_labels(initial, transition, names)
        steps = as_transition(transition)
        stationary = is_stationary(initial)
        n_states = steps.shape[0] if steps.shape else 0
        start = np.zeros(n_states) if stationary else as_array(initial, "initial")
        if isinstance(steps, Sparse) and start.ndim == 1 and start.size != n_states:
            raise InputError(f"transition has shape {steps.shape}, but initial has {start.size}")
        if not order or (not names and only_counts(order)):
            order = labelled_states(emission, dwell) or tuple(map(str, range(n_states)))
        covariates = as_columns(transition_covariates) or None
        if (covariates is None) != (transition_coefficients is None):
            raise InputError("transition_covariates and transition_coefficients go together")
        description = Description(
            names,
            start,
            stationary,
            steps.values if isinstance(steps, Sparse) else steps,
            (steps.sources, steps.targets) if isinstance(steps, Sparse) else None,
            covariates,
            transition_coefficients,
            transition_centres,
            list_native(emission, order),
            (),
            None if dwell is None else to_native(dwell, order),
            longest_dwell,
        )
        self._adopt(native.create(description))

    def _adopt(self, handle: "Handle") -> Self:
        fields, inputs = native.describe(handle)
        described = self._hold(fields)
        vars(self).update(
            stationary_start=described.stationary,
            transition_centres=read_only(described.centres) if described.covariates else None,
            longest_dwell=described.longest_dwell,
            inputs=inputs,
            _handle=handle,
            _names=(*self.columns, *inputs) if self.columns else None,
        )
        return self

    @classmethod
    def _from_handle(cls, handle: "Handle") -> Self:
        return object.__new__(cls)._adopt(handle)

    def __setstate__(self, fields: list[Any]) -> None:
        self._adopt(native.create(Description(*fields)))

    def replace(self, **changes: Any) -> Self:
        """Return a model with some of the arguments changed."""
        arguments: dict[str, Any] = {
            "initial": "stationary" if self.stationary_start else self.initial,
            "transition": self.transition,
            "emission": self._emissions,
            "states": self.states,
            "transition_covariates": self.transition_covariates,
            "transition_coefficients": self.transition_coefficients,
            "transition_centres": self.transition_centres,
            "dwell": self.dwell,
            "longest_dwell": None if "dwell" in changes else self.longest_dwell,
        }
        return type(self)(**(arguments | changes))

    def __str__(self) -> str:
        return self.summary()

    @property
    def order(self) -> int:
        """How many of the last states a transition depends on."""
        return len(self.transition.shape) - 1

    @property
    def stationary(self) -> Floats:
        """The long-run share of time in each state, starting from `initial`."""
        return native.stationary(self._handle)

    @property
    def dwell_times(self) -> Floats:
        """The mean number of rows that a visit to each state lasts."""
        return native.dwell_times(self._handle)

    def summary(self) -> str:
        """Describe the model in words and tables."""
        return native.summary(self._handle)

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON that `load` reads back to the same bits."""
        files.save_hmm(self._handle, path)

    def to_json(self) -> str:
        """Return the text that `save` writes."""
        return files.hmm_to_json(self._handle)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read the text that `save` writes."""
        return cls._from_handle(files.hmm_from_json(text))

    def sample(
        self,
        rows: int | None = None,
        *,
        lengths: ArrayLike | None = None,
        seed: Seed = None,
        inputs: Data = None,
        by: By = None,
    ) -> Draw:
        """Draw states and observations: one sequence of `rows`, or several of `lengths`.

        A model with covariates or trials draws a row for each row of `inputs`, which `by` may
        divide into sequences.
        """
        if inputs is None and by is not None:
            raise InputError("by divides the rows of inputs, which are not given")
        table = (
            None
            if inputs is None
            else as_table(inputs, lengths, by, False, self.inputs or None, series=True)
        )
        layout = table.rows if table else lay_out(Rows(0), lengths)
        if rows is None:
            if not table and layout.lengths is None:
                raise InputError("give the number of rows to draw, or lengths")
            rows = layout.size if layout.lengths is None else int(layout.lengths.sum())
        seed = as_seed(seed)
        states, drawn = native.sample(self._handle, rows, layout.lengths, seed, table)
        names = tuple(column.name for column in self._columns)
        observations = as_observations(layout.restore(drawn), self._columns)
        layout = layout._replace(size=len(states))
        given = input_columns(table, self.inputs) if table else {}
        return Draw(layout, self.states, layout.restore(states), names, observations, seed, given)

    def _on(self, data: Data, lengths: ArrayLike | None, by: By, codes: bool) -> Inference:
        table = as_native(data, lengths, by, codes, self._names)
        return Inference(self._handle, table, rows_of(table), self.states, (self, table))

    @overload
    def loglik(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        per_sequence: Literal[False] = False,
        client: Client = None,
    ) -> float: ...
    @overload
    def loglik(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        per_sequence: Literal[True],
        client: Client = None,
    ) -> Floats: ...
    def loglik(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        per_sequence: bool = False,
        client: Client = None,
    ) -> Any:
        """Return the log probability of the data; -inf where it is impossible.

        With `per_sequence`, return that of each sequence, in the order that they first appear.
        """
        if client is not None:
            return _partitioned.loglik(client, self, data, (lengths, by, codes), per_sequence)
        table = as_native(data, lengths, by, codes, self._names)
        return chain.loglik(self._handle, table, per_sequence)

    def filter(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        client: Client = None,
    ) -> Filtered:
        """Infer each state from the rows up to its own."""
        if client is not None:
            return _partitioned.infer(client, self.filter, data, (lengths, by, codes))
        return self._on(data, lengths, by, codes).filter()

    def smooth(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        transition_counts: bool = False,
        client: Client = None,
    ) -> Smoothed:
        """Infer each state from all the rows of its sequence, and the expected steps if asked."""
        if client is not None:
            return _partitioned.infer(
                client, self.smooth, data, (lengths, by, codes), transition_counts=transition_counts
            )
        smoothed = self._on(data, lengths, by, codes).smooth(transition_counts)
        if transition_counts and isinstance(self.transition, Sparse):
            counts = self.transition.with_values(smoothed.transition_counts)
            return replace(smoothed, transition_counts=counts)
        return smoothed

    def decode(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        client: Client = None,
    ) -> Decoded:
        """Find the jointly most probable states."""
        if client is not None:
            return _partitioned.infer(client, self.decode, data, (lengths, by, codes))
        return self._on(data, lengths, by, codes).decode()

    def sample_paths(
        self,
        data: Data,
        draws: int = 1,
        *,
        seed: Seed = None,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
    ) -> Paths:
        """Draw all the states given the data, as a (draws, T) array."""
        return self._on(data, lengths, by, codes).sample_paths(draws, seed)

    def forecast(
        self,
        data: Data,
        steps: int | None = None,
        *,
        level: float | None = None,
        inputs: Data = None,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
    ) -> Forecast:
        """Predict the states and observations after the last row of each sequence.

        A model with covariates or trials needs `inputs`, with a row for each step of each
        sequence: in turn, or told apart by the columns of `by`. `steps` is by default as many as
        they hold, or else 1. `level` is that of the intervals, by default 0.95.
        """
        table = as_native(data, lengths, by, codes, self._names)
        steps, future = future_inputs(inputs, self.inputs, steps, rows_of(table), by)
        arrays = forecast_arrays(self._handle, table, steps, future, level)
        exact = native.forecast_is_exact(self._handle, steps)
        return as_forecast(
            arrays, rows_of(table), self.states, self._columns, exact, level, (self, table), future
        )

    def residuals(
        self, data: Data, *, lengths: ArrayLike | None = None, by: By = None, codes: bool = False
    ) -> Residuals:
        """Place each value in its distribution given the rows before, as a standard normal one."""
        table = as_native(data, lengths, by, codes, self._names)
        values = hmm_checking.residuals(self._handle, table)
        return as_residuals(values, rows_of(table), self._columns)

    def online(self, lag: int = 0) -> Online:
        """Start a filter for rows that arrive one at a time, which also smooths `lag` rows back."""
        return Online(self, lag)


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save`, or the command line, wrote."""
    return Model._from_handle(files.load_hmm(path))
