"""Refusing rows that are not one series: their times run backwards or skip, or their ids differ."""

from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latens._arrays import is_missing, is_pandas
from latens._columns import as_cells, factorize, is_empty_cell
from latens._dates import as_days
from latens._errors import at_row, warn
from latens._native import order as native

_RISING, _DAYS, _CYCLING = 1, 2, 3  # latens_times
_FIRST_ROWS = 16


class Times(NamedTuple):
    """A column whose order is checked."""

    name: Any
    values: Any
    kind: int


def _type_of(values: Any) -> str:
    return str(getattr(getattr(values, "dtype", None), "kind", "O"))


def _first_cell(values: Any) -> Any:
    """Return the first value that is not missing or empty, if one comes soon; else None."""
    cells = values.array if is_pandas(values, "Series") else values
    if not isinstance(cells, list | tuple) and len(getattr(cells, "shape", ())) != 1:
        return None
    for row in range(min(len(cells), _FIRST_ROWS)):
        cell = cells[row]
        if cell if isinstance(cell, str) else np.ndim(cell) or not is_missing(cell):
            return cell
    return None


def holds_dates(values: Any) -> bool:
    """Tell by its type or its first value whether a column is one of dates or periods."""
    if _type_of(values) not in "OU":
        return _type_of(values) == "M"
    if is_pandas(getattr(values, "dtype", None), "PeriodDtype"):
        return True
    cell = _first_cell(values)
    return native.is_date(cell) if isinstance(cell, str) else isinstance(cell, date | np.datetime64)


def is_checked(name: str, column: Any) -> bool:
    """Tell whether the checks here read a column, converting no more than its start."""
    named = native.names_times(name) or native.names_series(name)
    return bool(named) or holds_dates(as_cells(column[:_FIRST_ROWS]))


def _warn_if_unread(name: str, values: Any) -> None:
    cell = _first_cell(values) if _type_of(values) in "OU" else None
    if isinstance(cell, str) and native.is_unread_time(name, cell):
        warn(
            f'"{cell:.80}" is not read as a date, so the order of "{name}" is not checked; '
            "convert it with pandas.to_datetime"
        )


def find_times(columns: Iterable[tuple[Any, Any]]) -> list[Times]:
    """Return the first column of dates, or else the first of each kind that is named as times."""
    named: dict[int, Times] = {}
    for name, values in columns:
        if holds_dates(values):
            return [Times(name, values, _DAYS)]
        if isinstance(name, str) and (kind := native.names_times(name)):
            named.setdefault(kind, Times(name, values, kind))
    if _RISING in named:
        _warn_if_unread(*named[_RISING][:2])
    return [named[kind] for kind in (_RISING, _CYCLING) if kind in named]


def _from_arrow(array: Any) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    text = array.__arrow_array__().cast("large_string").combine_chunks()
    _, offsets, chars = text.buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return np.frombuffer(chars or b"", np.uint8), starts


def _as_native(values: Any) -> Any:
    """Convert times to what `first_early` reads, making no object for each row if that can be."""
    dtype = getattr(values, "dtype", None)
    if is_pandas(dtype, "PeriodDtype"):
        values = values.array.to_timestamp()
    elif is_pandas(dtype, "StringDtype") and values.dtype.storage == "pyarrow":
        return _from_arrow(getattr(values, "array", values))
    elif not isinstance(values, list | tuple) and _type_of(values) != "M":
        values = np.asarray(values)
    if is_pandas(values, "DatetimeIndex") and not values.hasnans:
        return values.asi8 * (np.timedelta64(1, values.unit) / np.timedelta64(1, "D"))
    if _type_of(values) in "Miuf":
        return np.asarray(as_days(values), np.float64)
    if type(values) is list:
        return values
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _is_known_to_pass(times: Times) -> bool:
    """Ask pandas, which remembers this of an index. Text does not sort as its dates do."""
    values = times.values
    if not hasattr(type(values), "is_monotonic_increasing"):
        return False
    if times.kind == _DAYS:
        is_regular = is_pandas(values, "DatetimeIndex") and values.freq is not None
        return is_regular and values.is_monotonic_increasing
    return _type_of(values) in "iuf" and values.is_monotonic_increasing


def _title(name: Any) -> str:
    return "the index" if name is None else f'"{name}"'


def check_order(
    times: Times, size: int, lengths: NDArray[Any] | None, order: NDArray[Any] | None
) -> None:
    """Check times that are in the user's order against the sequences that `Rows` describes."""
    name, values, kind = times
    if size < 2 or not hasattr(values, "__len__") or len(values) != size:
        return
    if _is_known_to_pass(times):
        return
    if found := native.first_early(kind, size, _as_native(values), lengths, order):
        row, skipped = found
        fault = (
            "skips many steps; add empty rows for them"
            if skipped
            else "runs backwards; put the oldest row first"
        )
        raise at_row(
            row,
            f"{_title(name)} {fault}, tell series apart with by=, "
            "or take the rows as they lie by leaving it out",
        )


def check_ids(columns: Iterable[tuple[Any, Any]]) -> None:
    """Check rows that are taken for one series. Its ids are all alike, or all different."""
    for name, values in columns:
        if not (isinstance(name, str) and native.names_series(name)):
            continue
        cells = values if hasattr(values, "array") else as_cells(values)
        if cells.ndim != 1 or not len(cells):
            continue
        codes, distinct = factorize(cells, name)
        if len(distinct) < 2 or len(distinct) == len(codes):
            continue
        rows = np.flatnonzero(
            np.array([*(not is_empty_cell(id_) for id_ in distinct), False])[codes]
        )
        is_first = codes[rows] == codes[rows[:1]]
        if 1 < is_first.sum() < len(rows):
            raise at_row(
                int(rows[max(is_first.argmin(), is_first[1:].argmax() + 1)]),
                f"{_title(name)} seems to tell several series apart; name it with by=, "
                "or take the rows as one series by leaving it out",
            )
