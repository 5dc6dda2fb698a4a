"""Dates and durations as days."""

from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from latens._arrays import first_present, is_missing

_TIME_TYPES = (date, timedelta, np.datetime64, np.timedelta64)


def _in_days(value: object) -> object:
    if isinstance(value, _TIME_TYPES) and is_missing(value):
        return None
    if isinstance(value, datetime) and value.tzinfo:
        return value.timestamp() / timedelta(days=1).total_seconds()
    if isinstance(value, date | np.datetime64):
        value = np.datetime64(value) - np.datetime64(0, "D")
    if isinstance(value, timedelta | np.timedelta64):
        return np.timedelta64(value) / np.timedelta64(1, "D")
    return value


def holds_durations(values: Any) -> bool:
    """Tell whether a column is one of lengths of time."""
    kind = getattr(getattr(values, "dtype", None), "kind", None)
    cells = values if isinstance(values, list | tuple) or kind == "O" else ()
    return kind == "m" or isinstance(first_present(cells), timedelta | np.timedelta64)


def as_days(values: Any) -> Any:
    """Turn a column of dates into days since 1970 (UTC), or durations into days; leave the rest."""
    kind = getattr(getattr(values, "dtype", None), "kind", None)
    if kind in ("M", "m"):
        times = np.asarray(
            np.ma.filled(values, "NaT") if np.ma.isMA(values) else values, f"{kind}8[us]"
        )
        return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "D")
    if isinstance(values, list | tuple) or kind == "O":
        timed = isinstance(first_present(values), _TIME_TYPES)
        return [_in_days(value) for value in values] if timed else values
    return _in_days(values)
