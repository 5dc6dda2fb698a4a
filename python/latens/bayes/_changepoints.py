"""Where a series passes from one set of unknowns to the next."""

import threading
from dataclasses import field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import Floats, States
from latens._checkpoint import Saveable
from latens._forms import Data
from latens._native import changepoints as native
from latens._plot import Axes
from latens._results import Result, data_frame, result
from latens._table import By, Native, Rows, Table, detached
from latens._timeline import Spec, plot_rows
from latens.bayes._data import Layout, Observed, Roles, lift_row
from latens.bayes._prior import Prior, check_prior

if TYPE_CHECKING:
    import pandas as pd


@result
class _Tracked(Result):
    _rows: Rows
    _layout: Layout
    probs: Floats
    """(T,): that a new segment starts at the row; 0 at the first row of a sequence."""
    _means: Floats
    _data: Native | None = field(kw_only=True)
    """A copy, for the picture. It stays out of a pickle."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_data": None}

    @property
    def mean(self) -> Floats:
        """The posterior mean of the first unknown at each row: (T,) or (T, d)."""
        mean: Floats = self._layout.pick(self._means)
        return mean

    @property
    def precision(self) -> Floats | None:
        """(T,): the posterior mean of one over the variance, where that is the second unknown."""
        return self._means[:, -1] if self._layout.tracked[-1] == "precision" else None

    def _frame(self, **columns: NDArray[Any]) -> "pd.DataFrame":
        means = dict(zip(self._layout.tracked, self._means.T, strict=True))
        return data_frame({"prob": self.probs} | columns | means, self._rows.labels)

    def _plot(self, ax: Axes, **arrays: Any) -> Axes:
        spec = Spec(values=self._layout.tracked, estimate="posterior mean")
        return plot_rows(
            ax, spec, self._data, self._rows, mean=self._means, changes=self.probs, **arrays
        )


@result
class Changepoints(_Tracked):
    """The exact posterior, given all the rows of each sequence."""

    segments: States
    """(T,): each row's segment in the most probable segmentation, from 0 in each sequence."""
    starts: NDArray[np.intp]
    """The rows at which that segmentation changes."""
    count_probs: Any
    """Entry k is the probability of k changes; for several sequences, a list of such arrays."""
    log_evidences: Floats = field(repr=False)
    """One for each sequence."""
    log_evidence: float
    warning: str | None
    """Set if the prior is so far from the scale of the data that it hides changes."""
    expected_changes: float = np.nan
    """In all the sequences."""

    def to_pandas(self) -> "pd.DataFrame":
        """Return each row's probability of a change, best segment and posterior means."""
        return self._frame(segment=self.segments)

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the data, the means and the best segmentation, over the probability of a change."""
        return self._plot(ax, segments=self.segments)


@result
class Runs(_Tracked):
    """What is known at each row from the rows up to it.

    A run length counts the earlier rows of the row's segment, and so is 0 at a change.
    """

    run_lengths: NDArray[np.int64]
    """(T,): the most probable."""
    mean_run_lengths: Floats = field(repr=False)
    increments: Floats = field(repr=False)
    """(T,): the log density of each row given those before it."""
    log_evidence: float
    """That of all the rows so far."""
    discarded: float
    """The share of probability that pruning has dropped so far."""
    exact: bool
    """Whether no run has been dropped."""
    warning: str | None
    """Set if the prior is so far from the scale of the first 20 values that it hides changes."""

    def to_pandas(self) -> "pd.DataFrame":
        """Return the arrays side by side."""
        return self._frame(
            run_length=self.run_lengths,
            mean_run_length=self.mean_run_lengths,
            increment=self.increments,
        )

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the data and the means, over the probability of a change and the mean run length."""
        return self._plot(ax, run_lengths=self.mean_run_lengths, approximate=not self.exact)


def _copy(data: Native) -> Native:
    return detached(data) if isinstance(data, Table) else data.copy()


def _cut(values: Floats, lengths: NDArray[np.uintp]) -> list[Floats]:
    return [values[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()])]


def changepoints(
    data: Data,
    prior: Prior,
    hazard: float | None = None,
    *,
    changes: int | None = None,
    lengths: ArrayLike | None = None,
    by: By = None,
    **roles: Unpack[Roles],
) -> Changepoints:
    """Find where the unknowns change, each segment drawing its own from the prior.

    `hazard` is the prior probability that a row starts a new segment, by default one over the
    number of rows. `changes` instead fixes their number. Time grows as the square of the rows.
    """
    prior = check_prior(prior, "prior")
    observed = prior._observe(data, roles, lengths, by, series=True)
    rows = observed.rows
    options = hazard, changes, None
    arrays, log_evidence, warning, expected = native.offline(prior._handle, observed, options)
    probs, means, segments, counts, log_evidences = arrays
    starts = np.flatnonzero(rows.restore(np.diff(segments, prepend=0) > 0))
    return Changepoints(
        rows,
        prior._layout,
        rows.restore(probs),
        rows.restore(means),
        rows.restore(segments),
        starts,
        counts if rows.lengths is None else _cut(counts, rows.lengths),
        log_evidences,
        log_evidence,
        warning,
        expected,
        _data=_copy(observed.table),
    )


def _filter(prior: Prior, observed: Observed, state: Any) -> Runs:
    arrays, log_evidence, discarded, exact, warning = native.online(prior._handle, observed, state)
    rows = observed.rows
    restored = arrays if rows.order is None else map(rows.restore, arrays)
    probs, means, lengths, mean_lengths, increments = restored
    figures = log_evidence, discarded, exact, warning
    return Runs(
        rows,
        prior._layout,
        probs,
        means,
        lengths,
        mean_lengths,
        increments,
        *figures,
        _data=_copy(observed.table),
    )


def online_changepoints(
    data: Data,
    prior: Prior,
    hazard: float | None = None,
    *,
    max_runs: int | None = None,
    lengths: ArrayLike | None = None,
    by: By = None,
    **roles: Unpack[Roles],
) -> Runs:
    """Run the run-length filter over each sequence, as `Online` would."""
    prior = check_prior(prior, "prior")
    return _filter(
        prior, prior._observe(data, roles, lengths, by, series=True), (hazard, None, max_runs)
    )


class Online(Saveable):
    """Follows one series in bounded memory. After an error it is as it was.

    `hazard` is by default 1 / 100. At most `max_runs` run lengths are kept, by default 2,000;
    0 keeps them all.
    """

    def __init__(
        self, prior: Prior, hazard: float | None = None, *, max_runs: int | None = None
    ) -> None:
        self._prior = check_prior(prior, "prior")
        self._options = hazard, max_runs
        self._handle = native.create(self._prior._handle, (hazard, None, max_runs))
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"Online({self._prior!r}, n_rows={self.n_rows})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _online, (self._prior, *self._options), self._to_bytes()

    def _to_bytes(self) -> bytes:
        with self._lock:
            return native.save(self._handle)

    def _from_bytes(self, saved: bytes) -> None:
        with self._lock:
            native.restore(self._handle, saved)

    @property
    def n_rows(self) -> int:
        """The number of rows so far."""
        with self._lock:
            return native.n_rows(self._handle)

    def update(self, row: Data, **roles: Unpack[Roles]) -> Runs:
        """Take one row. The result's arrays have one entry."""
        if isinstance(row, float | int) and not roles:
            with self._lock:
                return _filter(self._prior, Observed(np.array([row])), self._handle)
        rows, roles = lift_row(row, roles)
        return self.extend(rows, **roles)

    def extend(self, data: Data, **roles: Unpack[Roles]) -> Runs:
        """Take many rows at once."""
        observed = self._prior._observe(data, roles, series=True)
        with self._lock:
            return _filter(self._prior, observed, self._handle)

    def runs(self) -> tuple[NDArray[np.int64], Floats]:
        """Return the run lengths that the last row may have, in order, and their probabilities."""
        with self._lock:
            lengths, probs = native.runs(self._handle)
        return lengths, probs


def _online(prior: Prior, hazard: float | None, max_runs: int | None) -> Online:
    return Online(prior, hazard, max_runs=max_runs)
