"""Pictures of filters, smoothers and forecasts."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from latens._dates import as_days
from latens._errors import InputError
from latens._native import core
from latens._native import plot as native
from latens._plot import Axes
from latens._table import Rows, Table
from latens._timeline import Spec, as_part, plot_forecast, plot_rows
from latens.ssm._layout import Named, scalars

if TYPE_CHECKING:
    from latens.ssm._results import Summary


class Seen(NamedTuple):
    """The data of a run, and the names of the model's columns."""

    table: Table
    columns: tuple[str, ...]

    def observed(self, has_time: bool) -> Table:
        """Keep the model's columns alone."""
        columns = self.table.columns
        names = [column.name for column in columns]
        places = [
            core.find_column(name, names) if any(names) else i
            for i, name in enumerate(self.columns, has_time)
        ]
        chosen = (columns[i]._replace(name=n) for i, n in zip(places, self.columns, strict=True))
        return self.table._replace(columns=tuple(chosen))

    def times(self, name: str | None) -> Any:
        """Return the time column as numbers, or None."""
        if name is None:
            return None
        names = [column.name for column in self.table.columns]
        column = self.table.columns[core.find_column(name, names) if any(names) else 0]
        if column.labels is None:
            return column.values
        for kind in (float, "datetime64[us]"):
            with suppress(ValueError, UserWarning):
                return as_days(np.array(column.labels, kind))[column.values]
        return None


def _bands(result: "Summary", variables: str | list[str] | None) -> tuple[Spec, dict[str, Any]]:
    chosen = [variables] if isinstance(variables, str) else variables or list(result.mean)
    if unknown := [name for name in chosen if name not in result.mean]:
        raise InputError(f"there is no variable {unknown[0]!r}; there are {', '.join(result.mean)}")

    def columns(named: Named) -> dict[str, Any]:
        return dict(scalars({name: named[name] for name in chosen}, 1))

    parts = {"mean": result.mean, "sd": result.sd}
    lower, upper = native.band()
    with suppress(InputError):  # a run that cannot be repeated has only its sd
        result.quantile(chosen[0], [lower, upper])
        parts |= {"lower": result._found[lower], "upper": result._found[upper]}
    arrays = {key: np.column_stack(list(columns(part).values())) for key, part in parts.items()}
    time = result._time_column
    spec = Spec(
        values=list(columns(result.mean)),
        level=upper - lower,
        dated=result.times.dtype.kind == "M",
        time=time,
    )
    times = as_days(result.times) if time else None
    return spec, arrays | {"times": times, "approximate": not getattr(result, "exact", True)}


def plot_states(
    result: "Summary", ax: Axes, variables: str | list[str] | None, estimate: str, ess: Any
) -> Axes:
    """Draw a result that has a row for each of the data's."""
    spec, arrays = _bands(result, variables)
    seen = result._seen
    data = seen.observed(spec.time is not None) if seen else None
    rows = data.rows if data else Rows(len(result.times))
    return plot_rows(ax, spec._replace(estimate=estimate), data, rows, ess=ess, **arrays)


def plot_simulated(result: "Summary", ax: Axes, variables: str | list[str] | None) -> Axes:
    """Draw simulated rows, after any data."""
    spec, arrays = _bands(result, variables)
    if (seen := result._seen) is None:
        return plot_rows(ax, spec, None, Rows(len(result.times)), **arrays)
    past = as_part(seen.observed(spec.time is not None), seen.table.rows)
    past = past._replace(times=seen.times(spec.time))
    return plot_forecast(ax, spec, past, len(result.times), **arrays)
