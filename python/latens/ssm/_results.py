"""What the verbs return."""

from collections.abc import Callable
from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import Floats, as_array
from latens._errors import InputError
from latens._plot import Axes
from latens._results import Result, data_frame, result
from latens.ssm._layout import Named, scalars
from latens.ssm._plot import Seen, plot_simulated, plot_states

if TYPE_CHECKING:
    import pandas as pd

# Worked out along with any other quantile, since one more costs far less than another run.
_CUSTOMARY = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)


class Loglik(float):
    """An estimate of the log-likelihood: a float, with the attributes of `Estimated`."""

    standard_error: float
    logliks: Floats
    min_ess: float
    min_ess_row: int
    method: str
    exact: bool
    n_particles: int
    seed: int
    warning: str | None


@result
class Estimated(Result):
    """What every run of a filter tells."""

    loglik: float
    """The log of the mean of the replicates' likelihoods."""
    standard_error: float
    """Of `loglik`, by the jackknife; NaN without replicates."""
    logliks: Floats = field(repr=False)
    """Of each replicate."""
    min_ess: float
    """The lowest effective sample size of any replicate at any row."""
    min_ess_row: int
    method: str
    """"particle", "kalman" or "chain"."""
    exact: bool
    n_particles: int
    """Of each replicate; 0 when the result is exact."""
    seed: int
    warning: str | None
    """Why the result is unreliable. Unless ``particles`` was given, it is a RuntimeWarning too."""


@result
class Summary(Result):
    """The distribution of each variable at each row. Arrays are (T,), then the variable's shape."""

    mean: Named
    sd: Named
    times: NDArray[Any] = field(repr=False)
    """Of the rows: numbers, or datetime64 where the time column holds dates."""
    quantiles: dict[float, Named] = field(repr=False)
    """Those that were asked for beforehand, by probability."""
    _time_column: str | None
    _index: Any
    _repeat: Callable[[tuple[float, ...]], "Summary"] | None
    _found: dict[float, Named]
    _seen: Seen | None

    def quantile(self, name: str, probs: ArrayLike) -> Floats:
        """Return the least value with at least that share of the weight at or below it.

        Several probabilities add a first axis. Particles are not kept, so a quantile that was not
        asked for with ``quantiles=`` is found by repeating the run from its seed.
        """
        if not isinstance(name, str) or name not in self.mean:
            raise InputError(f"there is no variable {name!r}; there are {', '.join(self.mean)}")
        array = as_array(probs, "probs")
        wanted = array.ravel().tolist()
        if lacking := [prob for prob in wanted if prob not in self._found]:
            self._find(tuple({*lacking, *_CUSTOMARY}))
        found = np.array([self._found[prob][name] for prob in wanted])
        return found.reshape(array.shape + self.mean[name].shape)

    def _find(self, probs: tuple[float, ...]) -> None:
        again = self._repeat(probs) if self._repeat else None
        if again is None or not all(
            np.array_equal(mean, again.mean[name], equal_nan=True)
            for name, mean in self.mean.items()
        ):
            raise InputError(
                "this run cannot be repeated, so ask for quantiles with quantiles=[...]"
            )
        self._found.update(again.quantiles)

    def _per_row(self) -> dict[str, Any]:
        return {}

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each row, with columns such as x_mean, x_sd and x_q0.05."""
        columns = {} if self._time_column is None else {self._time_column: self.times}
        parts = {"mean": self.mean, "sd": self.sd}
        parts.update((f"q{prob}", named) for prob, named in self.quantiles.items())
        split = {suffix: dict(scalars(named, 1)) for suffix, named in parts.items()}
        for name in split["mean"]:
            columns.update((f"{name}_{suffix}", part[name]) for suffix, part in split.items())
        return data_frame(columns | self._per_row(), self._index)


@result
class Filtered(Summary, Estimated):
    """Each row's states given the data up to it."""

    increments: Floats
    """Each row's log-likelihood given those before it."""
    ess: Floats
    """The effective sample size, once the row has been weighed."""
    resampled: NDArray[np.bool_] = field(repr=False)
    """Whether the particles were resampled on the way to the row."""
    cov: Floats | None = field(repr=False)
    """From an online filter, (T, V, V) over `Model.scalars`."""
    particles: Named | None = field(repr=False)
    """With ``keep_particles``, (T, N) and then the variable's shape."""
    weights: Floats | None = field(repr=False)
    """Likewise, (T, N), adding up to 1."""
    parents: NDArray[np.int32] | None = field(repr=False)
    """Likewise, (T, N): each particle's place at the row before."""

    def _per_row(self) -> dict[str, Any]:
        return {"increment": self.increments, "ess": self.ess}

    def plot(self, ax: Axes = None, *, variables: str | list[str] | None = None) -> Axes:
        """Draw the mean and 95% interval of each variable, with the data and the ESS."""
        return plot_states(self, ax, variables, "filtered mean", self.ess)


@result
class Smoothed(Summary, Estimated):
    """Each row's states given all the data."""

    paths: Named
    """Whole trajectories: (draws, T), and then the variable's shape."""
    smoother: str
    """"exact", "backward", "ancestry" or "fixed_lag"."""
    lag: int
    """With "fixed_lag", each row's summary is given at least this many later rows; else 0."""
    ancestors: Floats
    """How many of each row's particles its summary rests on; inf when it is exact."""
    ess: Floats
    """Their effective sample size. A row's summary is only as good as a sample of that size."""

    def _per_row(self) -> dict[str, Any]:
        return {"ancestors": self.ancestors, "ess": self.ess}

    def plot(self, ax: Axes = None, *, variables: str | list[str] | None = None) -> Axes:
        """Draw the mean and 95% interval of each variable, with the data and the ESS."""
        return plot_states(self, ax, variables, "smoothed mean", self.ess)


@result
class Simulated(Summary):
    """Simulated rows. The summary covers the data columns too."""

    states: Named
    """The paths of the states and the reports: (draws, T), and then the variable's shape."""
    observations: Named
    """The paths of the data columns."""
    series: list[Any] | None = field(repr=False)
    """Of each row, in a forecast of several."""

    def _per_row(self) -> dict[str, Any]:
        return {} if self.series is None else {"series": self.series}

    @property
    def paths(self) -> Named:
        """The states and the observations together."""
        return self.states | self.observations

    def __getitem__(self, name: str) -> Floats:
        return self.paths[name]

    def plot(self, ax: Axes = None, *, variables: str | list[str] | None = None) -> Axes:
        """Draw the mean and 95% interval of each variable, after the last rows of any data."""
        return plot_simulated(self, ax, variables)


@result
class Forecast(Simulated, Estimated):
    """States and observations after the data's last row."""


@result
class Sample(Simulated):
    """Draws from a model. Without `draws` there is one, and the paths lack that axis."""

    seed: int
    _draws: int | None

    def to_pandas(self) -> "pd.DataFrame":
        """Return the draws one after another, a row for each of their rows."""
        n_rows, draws = len(self.times), self._draws or 1
        columns = {"draw": np.repeat(np.arange(draws), n_rows)} if self._draws else {}
        if self._time_column is not None:
            columns[self._time_column] = np.tile(self.times, draws)
        paths = scalars(self.paths, 2 if self._draws else 1)
        return data_frame(columns | {name: path.ravel() for name, path in paths})
