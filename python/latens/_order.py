"""Refusing a series whose times run backwards, such as a download with the newest row first."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latens._arrays import Floats
from latens._columns import as_days
from latens._errors import at_row

_TIME_NAMES = frozenset(["date", "datetime", "timestamp", "year"])
_CLOCK_CHANGE = 1.001 / 24  # days by which a local clock may be put back
_YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4})\b")
_EPOCHS = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)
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
        if not isinstance(value, str):
            return float(as_days(value))
        time = datetime.fromisoformat(value)
        return (time - _EPOCHS[time.tzinfo is not None]) / _DAY
    except (TypeError, ValueError):
        return np.nan


def _readings(cells: list[Any]) -> list[Floats]:
    """Give numbers in the order of the dates, for each way that all of them can be read."""
    found = [_YEAR_LAST.match(cell) if isinstance(cell, str) else None for cell in cells]
    if not any(found):
        return [np.array([_day_of(cell) for cell in cells])]
    *parts, year = np.array([match.groups() if match else [np.nan] * 3 for match in found], float).T
    return [
        (year * 12 + month) * 31 + day
        for day, month in (parts, parts[::-1])
        if not (month > 12).any()
    ]


def _first_early(
    times: Floats, places: NDArray[Any] | None, lengths: NDArray[Any] | None, slack: float
) -> int | None:
    """Find the first of the library's rows, all or those of `places`, that is out of order."""
    rises = times[1:] >= times[:-1]
    if rises.all():
        return None
    places = np.arange(len(times)) if places is None else places
    ends = np.zeros(0, np.intp) if lengths is None else np.cumsum(lengths, dtype=np.intp)
    sequences = np.searchsorted(ends, places, "right")
    if (rises | (sequences[1:] != sequences[:-1])).all():
        return None
    # Complex numbers order by their real part first, which starts the maximum anew at a sequence.
    stamped = sequences.astype(complex)
    stamped.imag = np.nan_to_num(times, nan=-np.inf)
    early = times < np.maximum.accumulate(stamped).imag - slack
    return int(places[early.argmax()]) if early.any() else None


def check_order(
    name: Any, values: Any, size: int, lengths: NDArray[Any] | None, order: NDArray[Any] | None
) -> None:
    """Check times that are in the user's order against the sequences that `Rows` describes.

    Text is slow to read, so only the first rows and an even spread of the rest are looked at.
    """
    if size < 2 or not hasattr(values, "__len__") or len(values) != size:
        return
    kind, places = _kind(values), None
    if kind in "Miuf":
        if order is None and getattr(values, "is_monotonic_increasing", False):
            return
        times = as_days(values) if kind == "M" else np.asarray(values, np.float64)
        readings = [times if order is None else times[order]]
    else:
        places = np.r_[: min(size, _FEW_ROWS), _FEW_ROWS : size : size // _FEW_ROWS + 1]
        picked = places if order is None else order[places]
        cells = (
            values.take(picked).tolist() if hasattr(values, "take") else [values[i] for i in picked]
        )
        readings = _readings(cells)
    slack = 0 if kind in "iuf" else _CLOCK_CHANGE
    rows = [_first_early(times, places, lengths, slack) for times in readings]
    if None not in rows and rows:
        row = max(row or 0 for row in rows)
        title = "the index" if name is None else f'"{name}"'
        raise at_row(
            row if order is None else int(order[row]),
            f"{title} runs backwards; put the oldest row first, tell series apart with by=, "
            "or take the rows as they lie by leaving it out",
        )
