"""Results that give each state a probability in each row."""

from dataclasses import field
from typing import TYPE_CHECKING, Any

from latens._arrays import Floats
from latens._native import chain
from latens._plot import Axes
from latens._results import data_frame, result
from latens._table import Native, Rows
from latens.hmm._seen import OverData, Seen, agree, plot_states

if TYPE_CHECKING:
    import pandas as pd


@result
class StateProbs(OverData):
    """What filtering and smoothing share."""

    _rows: Rows
    _states: tuple[str, ...]
    probs: Floats
    """(T, K)"""
    loglik: float
    _seen: Seen = field(default=None, kw_only=True)

    def to_pandas(self) -> "pd.DataFrame":
        """Return `probs`, with a column for each state and the input's index."""
        return data_frame(self.probs, self._rows.labels, self._states)

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the data shaded by the most probable state, with the probabilities beneath."""
        return plot_states(ax, self, self._comes_from, probs=self.probs)

    def _comes_from(self, handle: Any, data: Native) -> bool:
        raise NotImplementedError


@result
class Filtered(StateProbs):
    """Each state given the rows up to and including its own."""

    predicted: Floats
    """(T, K): the state given the rows before its own."""
    increments: Floats
    """(T,): the log probability of each row given those before it."""
    lagged: Floats | None = None
    """(T, K), from an online filter with a lag: the state `lag` rows earlier; NaN at first."""

    def _comes_from(self, handle: Any, data: Native) -> bool:
        arrays, loglik = chain.filter(handle, data)
        return agree(self._rows, (arrays[0], loglik), (self.probs, self.loglik))


@result
class Smoothed(StateProbs):
    """Each state given all the rows of its sequence."""

    transition_counts: Any
    """If asked for, the expected number of each step, in the form of the model's `transition`."""

    def _comes_from(self, handle: Any, data: Native) -> bool:
        return agree(self._rows, chain.smooth(handle, data, False)[:2], (self.probs, self.loglik))
