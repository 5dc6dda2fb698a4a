"""Handing a result with a row for each of the data's to the library's timelines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latens._arrays import is_pandas
from latens._dates import as_days
from latens._labels import spell
from latens._native import plot as native
from latens._plot import Axes, draw
from latens._table import Native, Rows, Table


class Spec(NamedTuple):
    """A latens_timeline_spec."""

    model: object = None
    states: Sequence[str] | None = None
    values: Sequence[str] | None = None
    estimate: str | None = None
    level: float | None = None
    dated: bool = False
    time: str | None = None
    residuals: bool = False


class Part(NamedTuple):
    """A latens_timeline_rows."""

    data: Native
    keys: Sequence[str] | None = None
    times: Any = None
    probs: Any = None
    path: Any = None
    mean: Any = None
    lower: Any = None
    upper: Any = None
    sd: Any = None
    ess: Any = None
    changes: Any = None
    segments: Any = None
    run_lengths: Any = None
    symbol_probs: Any = None
    approximate: bool = False


def as_part(data: Native | None, rows: Rows, approximate: bool = False, **arrays: Any) -> Part:
    """Put arrays in the user's order of rows beside the data, which is in the library's."""
    keys = None if rows.keys is None else [spell(key) for key in rows.keys]
    arranged = {name: rows.arrange(array) for name, array in arrays.items() if array is not None}
    return Part(
        Table((), rows) if data is None else data, keys, **arranged, approximate=approximate
    )


def _with_index(spec: Spec, index: Any) -> tuple[Spec, Any]:
    """Take the times from an index of numbers or dates."""
    if is_pandas(index, "RangeIndex") and (index.name, index.start, index.step) == (None, 0, 1):
        return spec, None
    if is_pandas(index, "PeriodIndex"):
        index = index.to_timestamp()
    kind = "i" if isinstance(index, range) else getattr(getattr(index, "dtype", None), "kind", "O")
    if kind not in "iufM":
        return spec, None
    name = getattr(index, "name", None)
    label = spell(name) if name is not None else None if kind == "M" else "row"
    return spec._replace(dated=kind == "M", time=label), np.asarray(as_days(index), float)


def plot_rows(ax: Axes, spec: Spec, data: Native | None, rows: Rows, **arrays: Any) -> Axes:
    """Draw the arrays of `Part` that are given, against the input's index unless `times` is."""
    if arrays.get("times") is None:
        spec, arrays["times"] = _with_index(spec, rows.labels)
    return draw(native.timeline(spec, as_part(data, rows, **arrays)), ax)


def plot_forecast(ax: Axes, spec: Spec, past: Part, size: int, **arrays: Any) -> Axes:
    """Draw the arrays of `size` rows to come after the end of each sequence."""
    return draw(native.forecast(spec, past, as_part(None, Rows(size), **arrays)), ax)
