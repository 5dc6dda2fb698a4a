"""One column of data, whatever holds it, as numbers or as positions among labels."""

import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latens._arrays import NATIVE_TYPES, is_missing, is_pandas, keeping_masks
from latens._errors import InputError, at_row
from latens._labels import spell
from latens._native import core, lists

_READABLE_TYPES = frozenset([*NATIVE_TYPES, np.dtype(bool)])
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


def as_cells(values: Any, title: str = "the data") -> NDArray[Any]:
    """Make an array in which each number is still a number, and each missing value missing."""
    if (plain := lists.as_numbers(values)) is not None:
        return plain
    if hasattr(getattr(values, "type", None), "index_type"):
        values = values.cast(values.type.value_type)  # Arrow would lose a dictionary's nulls
    if hasattr(values, "__array__"):
        return keeping_masks(values)
    if isinstance(values, Mapping | set | frozenset):
        raise InputError(f"{title} is {values!r:.80}, but a list of values, in order, is needed")
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | list):
        values = list(values)
    try:
        array = keeping_masks(values)
    except ValueError:
        raise _refuse_ragged_rows(values) from None
    if array.dtype.kind in "biuf" or isinstance(array, np.ma.MaskedArray):
        return array
    return np.asarray(values, dtype=object)


def _refuse_ragged_rows(rows: Any) -> Exception:
    sizes = [np.asarray(row, dtype=object).size for row in rows]
    row = next((i for i, size in enumerate(sizes) if size != sizes[0]), 0)
    fault = f"has {sizes[row]} values, but row 0 has {sizes[0]}" if row else "is itself a table"
    return at_row(row, f"{fault}; for several sequences, lay them end to end and pass lengths")


def _title(name: str | None) -> str:
    return "the value" if name is None else f'column "{name}"'


def _factorize_objects(items: Any, name: str | None) -> tuple[NDArray[Any], list[Any]]:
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
        return _factorize_objects(np.asarray(array, object), name)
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
    if isinstance(values, np.ma.MaskedArray):
        shown, positions = ~np.ma.getmaskarray(values), np.full(len(values), -1)
        positions[shown], found = factorize(values.data[shown], name)
        return positions, found
    if values.dtype.kind not in "biufUSMm":
        in_place = type(values) is np.ndarray and values.dtype == object and values.ndim == 1
        return _factorize_objects(values if in_place else values.tolist(), name)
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


def bare(series: Any) -> Any:
    """Return the values of a Series or Index: NumPy's array of numbers, or else pandas' own."""
    dtype = series.dtype
    is_numpy = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    return series.to_numpy() if is_numpy else series.array


def is_pandas_array(values: Any) -> bool:
    """Test for one of pandas' own arrays, such as a Categorical."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.api.extensions.ExtensionArray)


def _from_pandas(name: str | None, array: Any) -> Column:
    dtype = array.dtype
    if is_pandas(dtype, "CategoricalDtype"):
        labels = tuple(spell(value) or None for value in dtype.categories.tolist())
        return Column(name, array.codes, labels)
    if dtype.kind not in "biuf":
        return _from_distinct(name, *_factorize_pandas(array, name))
    return Column(name, array.to_numpy(np.float64, na_value=np.nan))


def is_plain_matrix(values: Any) -> bool:
    """Tell whether the library can read a matrix of columns as it is."""
    if type(values) is not np.ndarray or values.ndim != 2 or values.dtype not in _READABLE_TYPES:
        return False
    return bool(values.size) and values.flags.forc and values.flags.aligned


def as_plain(values: Any) -> Any:
    """Make an array of a list that has only numbers, or full rows of them; leave anything else."""
    plain = lists.as_numbers(values) if type(values) is list else None
    return values if plain is None else plain


def is_plain(values: Any) -> bool:
    """Tell whether the library can read a column as it is."""
    return type(values) is np.ndarray and values.ndim == 1 and values.dtype in _READABLE_TYPES


def as_column(name: str | None, values: Any) -> Column:
    """Convert a column, with no copy where the library can read it as it is.

    A string is one row a letter, and any other single value is one row.
    """
    if is_plain(values):
        return Column(name, values)
    if isinstance(values, str | bytes):
        return _from_letters(name, values)
    if type(values) is list and str in map(type, values[:_FEW_ROWS]):
        return _from_distinct(name, *_factorize_objects(values, name))
    if is_pandas_array(values):
        return _from_pandas(name, values)
    if is_pandas(values, "Series") or is_pandas(values, "Index"):
        return as_column(name, bare(values))
    array = np.atleast_1d(as_cells(values, _title(name)))
    if array.ndim != 1:
        raise InputError(f"{_title(name)} has shape {array.shape}, but one value a row is needed")
    if array.dtype.kind not in "biuf":
        return _from_distinct(name, *factorize(array, name))
    if isinstance(array, np.ma.MaskedArray):
        masked = array.mask.any()
        array = np.where(array.mask, np.float64("nan"), array.data) if masked else array.data
    return Column(name, array if array.dtype in _READABLE_TYPES else array.astype(np.float64))
