"""One column of data, whatever holds it, as numbers or as positions among labels."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latens._arrays import NATIVE_TYPES, is_missing
from latens._errors import InputError, at_row
from latens._native import core

READABLE_TYPES = frozenset([*NATIVE_TYPES, np.dtype(bool)])
_TIME_TYPES = (date, timedelta, np.datetime64, np.timedelta64)
_ASCII = 128
_FEW_ROWS = 500  # which take less time than pandas does to set up
_COUNTING_BLOCK = 1 << 16


class Column(NamedTuple):
    """A latens_column: numbers, where NaN is missing, or else positions in `labels`.

    A negative position is missing, and so is one whose label is None.
    """

    name: str | None
    values: NDArray[Any]
    labels: tuple[str | None, ...] | None = None


def is_pandas(value: object, class_name: str) -> bool:
    """Test for one of pandas' classes without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, class_name))


def spell(value: object) -> str:
    """Return the name that a value spells. True and False are the numbers 1 and 0."""
    if type(value) is str:
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def as_names(values: Iterable[object] | None, what: str) -> tuple[str, ...] | None:
    """Spell the names of states or symbols; a string gives one name a letter."""
    if values is None:
        return None
    if not isinstance(values, (list, tuple, Iterable)) or isinstance(values, (set, frozenset)):
        raise InputError(f"{what} is {values!r:.80}, but a list of names is needed")
    return tuple(map(spell, values))


def _positions_among(labels: Any, names: Sequence[str], what: str) -> list[int] | None:
    """Find each name among an axis's labels. None if either side is only numbered."""
    own, counting = [spell(label) for label in labels], [str(i) for i in range(len(labels))]
    if sorted(own) != sorted(names):
        if counting in (own, list(names)):
            return None
    elif own == list(names) or own != counting or not is_pandas(labels, "RangeIndex"):
        places = {label: i for i, label in enumerate(own)}
        return [places[name] for name in names]
    raise InputError(
        f"{what} is labelled {own!r:.200}, but needs {list(names)!r:.200}; "
        "give it those labels in order, or to go by position, give a plain array"
    )


def is_labelled(value: object) -> bool:
    """Tell whether a table of parameters names its own entries."""
    return isinstance(value, Mapping) or is_pandas(value, "Series") or is_pandas(value, "DataFrame")


def in_order(value: Any, axes: Sequence[Sequence[str]], what: str) -> Any:
    """Put a labelled table in the order of the names of each axis; leave any other as it is."""
    if not is_labelled(value):
        return value
    is_dict = isinstance(value, Mapping)
    labels = [list(value)] if is_dict else value.axes
    array = np.asarray(list(value.values()) if is_dict else value)
    if len(labels) != len(axes):
        return value
    for axis, (own, names) in enumerate(zip(labels, axes, strict=True)):
        positions = _positions_among(own, names, what)
        array = array if positions is None else array.take(positions, axis)
    return array


def as_cells(values: Any) -> NDArray[Any]:
    """Make an array in which each number is still a number, and each missing value missing."""
    if isinstance(values, np.ndarray):
        return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    if isinstance(values, Iterable) and not hasattr(values, "__array__"):
        values = values if isinstance(values, str | bytes | list) else list(values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise _refuse_ragged_rows(values) from None
    return array if array.dtype.kind in "biuf" else np.asarray(values, dtype=object)


def _refuse_ragged_rows(rows: Any) -> Exception:
    sizes = [np.asarray(row, dtype=object).size for row in rows]
    row = next((i for i, size in enumerate(sizes) if size != sizes[0]), 0)
    fault = f"has {sizes[row]} values, but row 0 has {sizes[0]}" if row else "is itself a table"
    return at_row(row, f"{fault}; for several sequences, lay them end to end and pass lengths")


def _title(name: str | None) -> str:
    return "the value" if name is None else f'column "{name}"'


def _factorize_objects(items: list[Any], name: str | None) -> tuple[NDArray[Any], list[Any]]:
    try:
        return core.factorize(items)
    except TypeError:
        rows = [i for i, item in enumerate(items) if not _is_hashable(item)]
        for row in rows:
            if items[row] is not np.ma.masked:
                raise at_row(
                    row, f"{_title(name)} is {items[row]!r:.80}, but a number or text is needed"
                ) from None
        return core.factorize([None if item is np.ma.masked else item for item in items])


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _factorize_pandas(array: Any, name: str | None) -> tuple[NDArray[Any], list[Any]]:
    storage = array.dtype.storage if is_pandas(array.dtype, "StringDtype") else None
    if storage == "pyarrow" and len(array) < _FEW_ROWS:
        return _factorize_objects(array.__arrow_array__().to_numpy().tolist(), name)
    if storage == "python" or array.dtype.name == "object":
        return _factorize_objects(np.asarray(array).tolist(), name)
    try:
        codes, distinct = array.factorize()
    except TypeError:
        return _factorize_objects(array.tolist(), name)
    return codes, distinct.tolist()


def factorize(values: Any, name: str | None) -> tuple[NDArray[Any], list[Any]]:
    """Give the distinct values as they first appear, and each row's position among them.

    A missing value has a negative position, or is one of the distinct values.
    """
    if is_pandas(values, "Series") or is_pandas(values, "Index"):
        return _factorize_pandas(values.array, name)
    if values.dtype.kind not in "biufUSMm" or isinstance(values, np.ma.MaskedArray):
        return _factorize_objects(values.tolist(), name)
    distinct, first_rows, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    return np.argsort(order)[codes], list(distinct[order])


def is_empty_cell(value: object) -> bool:
    """Tell whether a value is missing, or is the empty text that a file's empty cell gives."""
    return not value if isinstance(value, str | bytes) else is_missing(value)


def _from_distinct(name: str | None, codes: NDArray[Any], distinct: list[Any]) -> Column:
    if set(map(type, distinct)) <= {str, type(None)} and any(distinct):
        return Column(name, codes, tuple([value or None for value in distinct]))
    distinct = [None if is_empty_cell(value) else value for value in distinct]
    if all(value is None or _is_exact_number(value) for value in distinct):
        return Column(name, np.array([*distinct, None], dtype=np.float64)[codes])
    return Column(name, codes, tuple(None if value is None else spell(value) for value in distinct))


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, str):
        return False
    if isinstance(value, int):
        return abs(value) <= 2**53
    return isinstance(value, Real | Decimal | np.bool_) and not isinstance(value, np.timedelta64)


def _from_letters(name: str | None, text: str | bytes) -> Column:
    if not text.isascii():
        return as_column(name, np.array(list(spell(text)), dtype=object))
    codes = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8)
    counts = np.zeros(_ASCII, np.intp)
    for start in range(0, len(codes), _COUNTING_BLOCK):
        counts += np.bincount(codes[start : start + _COUNTING_BLOCK], minlength=_ASCII)
    return Column(name, codes, tuple(chr(i) if n else None for i, n in enumerate(counts.tolist())))


def _from_pandas(name: str | None, series: Any) -> Column:
    dtype = series.dtype
    if is_pandas(dtype, "CategoricalDtype"):
        labels = tuple(spell(value) or None for value in dtype.categories.tolist())
        return Column(name, series.array.codes, labels)
    if dtype.kind not in "biuf":
        return _from_distinct(name, *_factorize_pandas(series.array, name))
    if isinstance(dtype, np.dtype):
        return as_column(name, series.to_numpy())
    return Column(name, series.to_numpy(np.float64, na_value=np.nan))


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


def as_days(values: Any) -> Any:
    """Turn a column of dates into days since 1970 (UTC), or durations into days; leave the rest."""
    kind = getattr(getattr(values, "dtype", None), "kind", None)
    if kind in ("M", "m"):
        times = np.asarray(values, dtype=f"{kind}8[us]")
        return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "D")
    if isinstance(values, list | tuple) or kind == "O":
        first = next((value for value in values if not is_missing(value)), None)
        return [_in_days(value) for value in values] if isinstance(first, _TIME_TYPES) else values
    return _in_days(values)


def as_column(name: str | None, values: Any) -> Column:
    """Convert a column, with no copy where the library can read it as it is.

    A string is one row a letter, and any other single value is one row.
    """
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype in READABLE_TYPES:
        return Column(name, values)
    if isinstance(values, str | bytes):
        return _from_letters(name, values)
    if type(values) is list and str in map(type, values[:_FEW_ROWS]):
        return _from_distinct(name, *_factorize_objects(values, name))
    if is_pandas(values, "Categorical"):
        values = sys.modules["pandas"].Series(values, copy=False)
    if is_pandas(values, "Series") or is_pandas(values, "Index"):
        return _from_pandas(name, values)
    array = np.atleast_1d(as_cells(values))
    if array.ndim != 1:
        raise InputError(f"{_title(name)} has shape {array.shape}, but one value a row is needed")
    if array.dtype.kind not in "biuf":
        return _from_distinct(name, *factorize(array, name))
    if isinstance(array, np.ma.MaskedArray):
        masked = array.mask.any()
        array = np.where(array.mask, np.float64("nan"), array.data) if masked else array.data
    return Column(name, array if array.dtype in READABLE_TYPES else array.astype(np.float64))
