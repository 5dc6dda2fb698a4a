"""Refusing a series whose times run backwards, such as a download with the newest row first."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latens._columns import as_days
from latens._errors import at_row

_TIME_NAMES = frozenset(["date", "datetime", "timestamp", "year"])
_CLOCK_CHANGE = 1.001 / 24  # days by which a local clock may be put back
_FEW_ROWS = 128


def _kind(values: Any) -> str:
    return str(getattr(getattr(values, "dtype", None), "kind", "O"))


def find_times(columns: Iterable[tuple[Any, Any]]) -> tuple[Any, Any] | None:
    """Return the first column of dates, or else the first that is named as one of times."""
    named = None
    for name, values in columns:
        if _kind(values) == "M":
            return name, values
        if named is None and isinstance(name, str) and name.lower() in _TIME_NAMES:
            named = name, values
    return named


def _day_of(value: Any) -> float:
    try:
        return float(as_days(datetime.fromisoformat(value) if isinstance(value, str) else value))
    except (TypeError, ValueError):
        return np.nan


def check_order(
    name: Any, values: Any, size: int, lengths: NDArray[Any] | None, order: NDArray[Any] | None
) -> None:
    """Check times that are in the user's order against the sequences that `Rows` describes.

    Text is slow to read, so only the first rows and an even spread of the rest are looked at.
    """
    if size < 2 or not hasattr(values, "__len__") or len(values) != size:
        return
    kind = _kind(values)
    if kind != "O" and order is None and getattr(values, "is_monotonic_increasing", False):
        return
    places = None
    if kind in "Miuf":
        times = as_days(values) if kind == "M" else np.asarray(values, np.float64)
        times = times if order is None else times[order]
    else:
        places = np.r_[: min(size, _FEW_ROWS), _FEW_ROWS : size : size // _FEW_ROWS + 1]
        picked = places if order is None else order[places]
        cells = values.take(picked) if hasattr(values, "take") else [values[i] for i in picked]
        times = np.array([_day_of(cell) for cell in cells])
    if (times[1:] >= times[:-1]).all():
        return
    places = np.arange(size) if places is None else places
    ends = np.array([size]) if lengths is None else np.cumsum(lengths, dtype=np.intp)
    sequences = np.searchsorted(ends, places, "right")
    if ((times[1:] >= times[:-1]) | (sequences[1:] != sequences[:-1])).all():
        return
    # Complex numbers order by their real part first, which starts the maximum anew at a sequence.
    stamped = sequences.astype(complex)
    stamped.imag = np.nan_to_num(times, nan=-np.inf)
    early = times < np.maximum.accumulate(stamped).imag - _CLOCK_CHANGE * (kind not in "iuf")
    if early.any():
        row = places[early.argmax()]
        title = "the index" if name is None else f'"{name}"'
        raise at_row(
            int(row if order is None else order[row]),
            f"{title} runs backwards; put the oldest row first, tell series apart with by=, "
            "or take the rows as they lie by leaving it out",
        )
