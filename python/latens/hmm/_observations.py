"""Results that hold observations, or their distribution."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latens._arrays import Floats
from latens._columns import Column
from latens._forms import split_columns
from latens._labels import Names
from latens._native import hmm as native
from latens._plot import Axes
from latens._results import Result, data_frame, import_pandas, named, result
from latens._table import Native, Rows, Table, as_table
from latens._timeline import Spec, as_part, plot_forecast, plot_rows
from latens.hmm._emissions import Emission
from latens.hmm._paths import StatePath
from latens.hmm._seen import OverData, Seen

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = 8192
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


class ModelColumn(NamedTuple):
    """One of the columns that a model reads."""

    name: str
    """Its number, where the model's columns have no names."""
    emission: Emission


def list_columns(emissions: Sequence[tuple[Emission, int]]) -> tuple[ModelColumn, ...]:
    """List the columns of emissions, each given with how many it reads."""
    columns: list[ModelColumn] = []
    for emission, count in emissions:
        names = emission.columns or [str(len(columns) + i) for i in range(count)]
        columns += [ModelColumn(name, emission) for name in names]
    return tuple(columns)


def _is_vector(columns: Sequence[ModelColumn]) -> bool:
    """Tell whether the observations are (T,): not (T, 1), as they are for a `mean` of (K, 1)."""
    emission = columns[0].emission
    first = next(values for name, values in emission.parameters.items() if name != "n")
    return len(columns) == 1 and (
        emission.symbols is not None or first.ndim == 1 + emission._mixture
    )


def _to_integers(drawn: Floats, table: NDArray[np.int64] | None = None) -> NDArray[np.int64]:
    """Convert in place, since fresh memory would cost as much as the draw itself."""
    integers = drawn.view(np.int64)
    for start in range(0, len(drawn), _BLOCK):
        block = drawn[start : start + _BLOCK].astype(np.int64)
        integers[start : start + _BLOCK] = block if table is None else table.take(block)
    return integers


def _as_values(drawn: Floats, emission: Emission) -> NDArray[Any]:
    """Turn positions into symbols, which are integers if they all spell one. Uses up `drawn`."""
    symbols = emission.symbols
    if symbols is None:
        return _to_integers(drawn) if emission._whole and drawn.max(initial=0) < 2**63 else drawn
    if all(map(_INTEGER.fullmatch, symbols)):
        return _to_integers(drawn, np.array([*map(int, symbols)], np.int64))
    return np.array(symbols).take(_to_integers(drawn))


def as_observations(drawn: Floats, columns: Sequence[ModelColumn]) -> Any:
    """Give the library's (T, D) numbers a form that the model reads back as data."""
    first = columns[0].emission
    if columns[-1].emission is first:
        return _as_values(drawn[:, 0] if _is_vector(columns) else drawn, first)
    values = {name: _as_values(drawn[:, i], emission) for i, (name, emission) in enumerate(columns)}
    if first.columns:
        return values
    text = any(column.dtype.kind == "U" for column in values.values())
    return np.stack(list(values.values()), axis=1, dtype=object if text else None)


@result
class Draw(StatePath):
    """States and observations drawn together."""

    _columns: Names
    observations: Any
    """(T,) or (T, D); a dict of columns where several named emissions are mixed."""
    seed: int
    inputs: dict[str, NDArray[Any]]
    """The covariates and trials that they were drawn with."""

    def to_pandas(self) -> "pd.DataFrame":
        """Return the sequence if there are several, the state, the observations and the inputs."""
        rows = self._rows
        values = [column for _, column in split_columns(self.observations)]
        columns = dict(zip(self._columns, values, strict=True)) | self.inputs
        frame = data_frame(columns, rows.labels).infer_objects()
        frame.insert(0, "state", named(self.states, self._states), allow_duplicates=True)
        if rows.lengths is not None:
            keys = import_pandas().Index(rows.keys or range(len(rows.lengths)), tupleize_cols=False)
            each = keys.repeat(rows.lengths.astype(np.intp)).to_numpy()
            frame.insert(0, "sequence", rows.restore(each), allow_duplicates=True)
        return frame

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the observations shaded by state."""
        rows = self._rows
        columns = [
            c._replace(values=rows.arrange(c.values)) for c in as_table(self.observations).columns
        ]
        if len(columns) > 1 or self._columns != ("0",):
            columns = [c._replace(name=n) for c, n in zip(columns, self._columns, strict=True)]
        return plot_rows(
            ax, Spec(states=self._states), Table(tuple(columns), rows), rows, path=self.states
        )


@result
class Forecast(OverData):
    """What follows the last row. With several sequences, each array starts with an axis for them.

    The observations' distribution is the mixture of the emissions with weights `probs`.
    """

    _rows: Rows
    _table: Sequence[tuple[str, Floats]]
    probs: Floats
    """(steps, K)"""
    mean: Floats | None
    """(steps,) or (steps, D), NaN for a categorical column; None when all are categorical."""
    sd: Floats | None
    lower: Floats | None
    """With `upper`, the quantiles that leave (1 - level) / 2 on each side."""
    upper: Floats | None
    symbol_probs: Floats | dict[str, Floats] | None
    """(steps, symbols) for one categorical column; a dict by column for several."""
    exact: bool
    """False where a column has lags, so that its figures after the first step are simulated."""
    _given: tuple[Sequence[Floats], Names, Sequence[ModelColumn], float | None]
    """What `as_forecast` made it from: the arrays, the states, the columns and the level."""
    _seen: Seen
    _inputs: Any
    """Those of the rows to come."""

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each step: the states' probabilities, then the observations'."""
        pd = import_pandas()
        n_sequences, steps = self._table[0][1].shape
        index = pd.RangeIndex(1, steps + 1, name="step")
        if self._rows.lengths is not None:
            keys = pd.Index(self._rows.keys or range(n_sequences), tupleize_cols=False)
            index = pd.MultiIndex.from_product([keys, index], names=["sequence", "step"])
        values = np.column_stack([column.ravel() for _, column in self._table])
        return data_frame(values, index, [name for name, _ in self._table])

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the last rows of the data, then the mean, the interval and the states to come."""
        arrays, states, columns, level = self._given
        handle, data = self._backdrop(self._comes_from)
        spec = Spec(handle, states, [name for name, _ in columns], level=level)
        probs, mean, _, lower, upper, symbols = map(np.concatenate, arrays)
        ahead: dict[str, Any] = {"probs": probs, "mean": mean, "lower": lower, "upper": upper}
        ahead["symbol_probs"] = symbols if handle else None
        past = as_part(data, self._rows)
        return plot_forecast(ax, spec, past, len(probs), approximate=not self.exact, **ahead)

    def _comes_from(self, handle: Any, data: Native) -> bool:
        arrays, _, _, level = self._given
        again = native.forecast(handle, data, arrays[0].shape[1], self._inputs, level)
        return all(
            np.array_equal(*pair, equal_nan=True) for pair in zip(again, arrays, strict=True)
        )


def as_forecast(
    arrays: Sequence[Floats],
    rows: Rows,
    states: Names,
    columns: Sequence[ModelColumn],
    exact: bool,
    level: float | None,
    seen: Seen = None,
    inputs: Any = None,
) -> Forecast:
    """Arrange the library's arrays, each (sequences, steps, width)."""
    probs, mean, sd, lower, upper, symbol_probs = arrays
    figures = {"mean": mean, "sd": sd, "lower": lower, "upper": upper}
    sequences = 0 if rows.lengths is None else slice(None)
    table = [(state, probs[..., k]) for k, state in enumerate(states)]
    by_column: dict[str, Floats] = {}
    for i, (name, emission) in enumerate(columns):
        prefix = f"{name}_" if emission.columns or len(columns) > 1 else ""
        if symbols := emission.symbols:
            own, symbol_probs = np.split(symbol_probs, [len(symbols)], axis=-1)
            by_column[name] = own[sequences]
            table += [(f"{prefix or 'symbol_'}{s}", own[..., j]) for j, s in enumerate(symbols)]
        else:
            table += [(prefix + key, values[..., i]) for key, values in figures.items()]
    numeric = len(by_column) < len(columns)
    chosen = (sequences, slice(None), 0 if _is_vector(columns) else slice(None))
    return Forecast(
        rows,
        table,
        probs[sequences],
        mean[chosen] if numeric else None,
        sd[chosen] if numeric else None,
        lower[chosen] if numeric else None,
        upper[chosen] if numeric else None,
        by_column if len(by_column) > 1 else next(iter(by_column.values()), None),
        exact,
        (arrays, states, columns, level),
        seen,
        inputs,
    )


@result
class Residuals(Result):
    """Pseudo-residuals: standard normal and independent from row to row, if the model is right."""

    _rows: Rows
    _columns: Names
    residuals: Floats
    """(T,) or (T, D); NaN where a value is missing, categorical or not scored."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.residuals.astype(dtype or float, copy=bool(copy))

    def to_pandas(self) -> "pd.DataFrame":
        """Return a column for each of the model's, with the input's index."""
        return data_frame(self.residuals, self._rows.labels, self._columns)

    def plot(self, ax: Axes = None) -> Axes:
        """Draw each column's residuals in order, and against the normal's quantiles."""
        values = self._rows.arrange(self.residuals).reshape(self._rows.size, len(self._columns))
        names = [f"residual_{name}" for name in self._columns]
        data = Table(tuple(map(Column, names, values.T)), self._rows)
        return plot_rows(ax, Spec(residuals=True), data, self._rows)


def as_residuals(values: Floats, rows: Rows, columns: Sequence[ModelColumn]) -> Residuals:
    """Arrange the library's (T, D) numbers."""
    names = tuple(name for name, _ in columns)
    return Residuals(rows, names, rows.restore(values[:, 0] if _is_vector(columns) else values))
