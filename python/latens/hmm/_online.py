"""The filter for rows that arrive one at a time."""

import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from latens._arrays import Floats
from latens._checkpoint import Saveable
from latens._forms import Data
from latens._native import hmm_online as native
from latens._native.hmm import forecast_is_exact
from latens._results import Result, data_frame, result
from latens._table import Native, Rows, as_native, as_row, rows_of
from latens.hmm._inputs import future_inputs
from latens.hmm._observations import Forecast, as_forecast
from latens.hmm._probs import Filtered, Smoothed

if TYPE_CHECKING:
    import pandas as pd

    from latens.hmm._model import Model

_NUMBERS = (int, float, np.number)


@result
class Update(Result):
    """What an online filter knows after one more row."""

    _states: tuple[str, ...]
    probs: Floats
    """(K,): the state given the rows so far."""
    loglik: float
    """That of all the rows so far."""
    predicted: Floats
    """(K,): the state given the rows before this one."""
    increment: float
    """The log probability of this row given those before it."""
    lagged: Floats | None
    """(K,), with a lag: the state `lag` rows earlier; NaN while there is no such row."""

    def to_pandas(self) -> "pd.DataFrame":
        """Return `probs` as one row, with a column for each state."""
        return data_frame(self.probs[None], None, self._states)


class Online(Saveable):
    """Follows one sequence in constant memory. After an error it is as it was."""

    def __init__(self, model: "Model", lag: int = 0) -> None:
        self._model = model
        self._handles = model._handle, native.create(model._handle, lag)
        self._lag = int(lag)
        self._loglik = 0.0
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"Online(lag={self.lag}, n_rows={self.n_rows}, loglik={self.loglik:.10g})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Online, (self._model, self._lag), self._to_bytes()

    def _to_bytes(self) -> bytes:
        with self._lock:
            return native.save(*self._handles)

    def _from_bytes(self, saved: bytes) -> None:
        with self._lock:
            self._loglik = native.restore(*self._handles, saved)

    @property
    def lag(self) -> int:
        """How many rows fixed-lag smoothing looks ahead."""
        return self._lag

    @property
    def loglik(self) -> float:
        """The log probability of the rows so far."""
        return self._loglik

    @property
    def n_rows(self) -> int:
        """The number of rows so far."""
        with self._lock:
            return native.n_rows(*self._handles)

    def _take(self, rows: Native) -> tuple[tuple[Floats, Floats, Floats], float, Floats | None]:
        with self._lock:
            arrays, self._loglik, lagged = native.update(*self._handles, rows, self._lag > 0)
            return arrays, self._loglik, lagged

    def update(self, row: Data, *, codes: bool = False) -> Update:
        """Take one row: a value, a list of values, or a dict or Series of them by column."""
        if isinstance(row, _NUMBERS):
            table = as_native(np.array([row]), None, None, codes, None)
        else:
            table = as_row(row, codes, self._model._names)
        (probs, predicted, increments), loglik, lagged = self._take(table)
        earlier = None if lagged is None else lagged[0]
        return Update(
            self._model.states, probs[0], loglik, predicted[0], float(increments[0]), earlier
        )

    def extend(self, data: Data, *, codes: bool = False) -> Filtered:
        """Take many rows at once. The result's `loglik` is that of all the rows so far."""
        table = as_native(data, None, None, codes, self._model._names)
        (probs, predicted, increments), loglik, lagged = self._take(table)
        states = self._model.states
        return Filtered(rows_of(table), states, probs, loglik, predicted, increments, lagged)

    def smooth(self) -> Smoothed:
        """Infer the last `lag + 1` states, oldest first, from all the rows so far."""
        with self._lock:
            probs = native.smooth(*self._handles, self._lag)
            end = native.n_rows(*self._handles)
            rows = Rows(len(probs), labels=range(end - len(probs), end))
            return Smoothed(rows, self._model.states, probs, self._loglik, None)

    def forecast(
        self, steps: int | None = None, *, level: float | None = None, inputs: Data = None
    ) -> Forecast:
        """Predict the states and observations after the rows so far, as `Model.forecast` does."""
        model = self._model
        steps, future = future_inputs(inputs, model.inputs, steps, Rows(0), None)
        with self._lock:
            arrays = native.forecast(*self._handles, steps, future, level)
        exact = forecast_is_exact(model._handle, steps)
        return as_forecast(arrays, Rows(0), model.states, model._columns, exact, level)

    def reset(self) -> None:
        """Start a new sequence."""
        with self._lock:
            native.reset(*self._handles)
            self._loglik = 0.0
