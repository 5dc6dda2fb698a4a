"""One run of a model: calling the library, and naming the parts of its answer."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latens._arrays import Floats
from latens._columns import as_cells
from latens._errors import InputError
from latens._forms import Data
from latens._labels import folded
from latens._native import ssm as native
from latens._native.order import is_date
from latens._table import Table, as_table, detached
from latens.ssm._layout import Layout, Named, Variable, divide
from latens.ssm._options import Settings
from latens.ssm._plot import Seen
from latens.ssm._results import Filtered, Forecast, Loglik, Sample, Smoothed, Summary
from latens.ssm._series import keys_of

if TYPE_CHECKING:
    from latens.ssm._functions import Bridge
    from latens.ssm._model import Model

DRAWS = native.default_draws()
_MICROSECONDS_A_DAY = 86_400e6


class Horizon(NamedTuple):
    """The rows to be simulated: how many, or their times."""

    steps: int | None
    times: Table | None


def _as_times(times: Data) -> Table:
    cells = np.atleast_1d(as_cells(times, "times"))
    return detached(as_table({"times": cells}, time="times"))


def as_horizon(steps: int | None, times: Data) -> Horizon:
    """Convert whichever of the two is given."""
    if (steps is None) == (times is None):
        raise InputError("give either steps, or for a model with a time column, times")
    return Horizon(steps, None if times is None else _as_times(times))


def has_dates(table: Table | None, name: str | None) -> bool:
    """Tell whether a time column, which the library has accepted, holds dates."""
    if table is None or name is None:
        return False
    return any(
        label is not None and is_date(label)
        for column in table.columns
        if column.name is None or folded(column.name) == folded(name)
        for label in (column.labels or ())[:2]
    )


def _paths(array: Floats, variables: tuple[Variable, ...]) -> Named:
    return divide(array.transpose(2, 0, 1), variables)


class Run(NamedTuple):
    """All that it takes to make the same run again."""

    source: "Model | Bridge"
    settings: Settings
    data: Table | None
    online: object = None
    dated: bool = False
    param_draws: tuple[int, tuple[tuple[str, Floats], ...]] = (0, ())

    def restored(self, arrays: Sequence[Any], axis: int = 0) -> Sequence[Any]:
        """Put axes over the data's rows, which ``by=`` has regrouped, in the user's order."""
        if self.data is None or self.data.rows.order is None:
            return arrays
        return [array if array is None else self.data.rows.restore(array, axis) for array in arrays]

    def times(self, days: Floats) -> NDArray[Any]:
        """Give the library's times as dates, if the data's were."""
        if self.dated or has_dates(self.data, self.layout.time):
            return np.round(days * _MICROSECONDS_A_DAY).astype("datetime64[us]")
        return days

    def _summary(
        self,
        arrays: tuple[Floats, Floats, Floats, Floats],
        probs: tuple[float, ...],
        variables: tuple[Variable, ...],
        repeat: Callable[[tuple[float, ...]], Summary],
    ) -> dict[str, Any]:
        days, mean, sd, found = self.restored(arrays)
        quantiles = {prob: divide(found[:, j], variables) for j, prob in enumerate(probs)}
        return {
            "mean": divide(mean, variables),
            "sd": divide(sd, variables),
            "times": self.times(days),
            "quantiles": quantiles,
            "_time_column": self.layout.time,
            "_index": self.data.rows.labels if self.data else None,
            "_repeat": None if self.online else repeat,
            "_found": dict(quantiles),
            "_seen": self._seen(),
        }

    def _seen(self) -> Seen | None:
        return None if self.data is None else Seen(self.data, self.layout.columns)

    @property
    def layout(self) -> Layout:
        """What the model declares."""
        return self.source._layout

    def _located(self, estimate: dict[str, Any]) -> dict[str, Any]:
        if self.data is not None and (order := self.data.rows.order) is not None:
            estimate["min_ess_row"] = int(order[min(estimate["min_ess_row"], len(order) - 1)])
        is_unasked = self.settings.particles is None and not self.online
        if estimate["warning"] and is_unasked and np.isfinite(estimate["loglik"]):
            warnings.warn(estimate["warning"], RuntimeWarning, stacklevel=4)
        return estimate

    def loglik(self) -> Loglik:
        """Estimate the log-likelihood."""
        fields = native.loglik(self.source._handle, self.settings, self.data)
        estimate = Loglik(self._located(fields).pop("loglik"))
        vars(estimate).update(fields)
        return estimate

    def filter(self, keep: bool, probs: tuple[float, ...]) -> Filtered:
        """Filter the data."""
        return self.filtered(self.filter_unnamed(keep, probs), keep, probs)

    def filter_unnamed(self, keep: bool, probs: tuple[float, ...]) -> Any:
        """Filter the data, and give the library's answer as it is."""
        handle = self.source._handle
        return native.filter(handle, self.settings, self.data, self.online, keep, probs)

    def filtered(self, answer: Any, keep: bool, probs: tuple[float, ...]) -> Filtered:
        """Name the parts of that answer."""
        estimate, summary, rest = answer
        increments, ess, resampled, cov, particles, weights, parents = self.restored(rest)
        values = self.layout.values
        return Filtered(
            **self._located(estimate),
            **self._summary(summary, probs, values, partial(self.filter, False)),
            increments=increments,
            ess=ess,
            resampled=resampled.view(np.bool_),
            cov=cov,
            particles=divide(particles.transpose(0, 2, 1), values) if keep else None,
            weights=weights,
            parents=parents,
        )

    def smooth(
        self, smoother: str | None, lag: int | None, draws: int, probs: tuple[float, ...]
    ) -> Smoothed:
        """Smooth the data."""
        estimate, summary, (*rest, chosen, its_lag) = native.smooth(
            self.source._handle, self.settings, self.data, draws, probs, smoother, lag
        )
        paths, ancestors, ess = self.restored(rest)
        values = self.layout.values
        return Smoothed(
            **self._located(estimate),
            **self._summary(summary, probs, values, partial(self.smooth, smoother, lag, 0)),
            paths=_paths(paths, values),
            smoother=chosen,
            lag=its_lag,
            ancestors=ancestors,
            ess=ess,
        )

    def _simulate(
        self,
        horizon: Horizon,
        draws: int,
        probs: tuple[float, ...],
        repeat: Callable[[tuple[float, ...]], Summary],
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        estimate, summary, (paths,) = native.simulate(
            self.source._handle,
            self.settings,
            self.data,
            self.online,
            *horizon,
            draws,
            probs,
            *self.param_draws,
        )
        values, observations = self.layout.values, self.source._drawn()
        dated = has_dates(self.data, self.layout.time) or has_dates(horizon.times, "times")
        run = self._replace(data=None, dated=self.dated or dated)
        keys = keys_of(self.data)
        return self._located(estimate), run._summary(
            summary, probs, values + observations, repeat
        ) | {
            "series": [key for key in keys for _ in range(len(paths) // len(keys))] or None,
            "_seen": self._seen(),
            "states": _paths(paths, values),
            "observations": _paths(paths, observations),
        }

    def forecast(self, horizon: Horizon, draws: int, probs: tuple[float, ...]) -> Forecast:
        """Simulate on from the data, or from the online filter."""
        repeat = partial(self.forecast, horizon, draws)
        estimate, fields = self._simulate(horizon, draws, probs, repeat)
        return Forecast(**estimate, **fields)

    def sample(self, horizon: Horizon, draws: int | None, probs: tuple[float, ...]) -> Sample:
        """Simulate from the model's start."""
        repeat = partial(self.sample, horizon, draws)
        _, fields = self._simulate(horizon, 1 if draws is None else draws, probs, repeat)
        for part in ("states", "observations") if draws is None else ():
            fields[part] = {name: paths[0] for name, paths in fields[part].items()}
        return Sample(**fields, seed=self.settings.seed, _draws=draws and int(draws))
