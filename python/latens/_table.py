"""The user's data as a latens_table, and the way back to the user's rows."""

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import as_array, is_missing
from latens._columns import (
    READABLE_TYPES,
    Column,
    as_cells,
    as_column,
    as_days,
    factorize,
    is_pandas,
    spell,
)
from latens._errors import InputError, at_row
from latens._native import core
from latens._order import check_order, find_times

Data: TypeAlias = Any
"""An array, list, string, Series, DataFrame, record array, dict of columns, or list of dicts."""

By: TypeAlias = Any
"""What tells sequences apart: a column's name, a list of names, or a value for each row."""

_ROWS_IN_BLOCK = 128
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|npy|fa|fna|faa|fasta|xlsx|parquet|gz)$", re.IGNORECASE)
_LONGEST_EXTENSION = 8
_Array = TypeVar("_Array", bound=NDArray[Any])
_Sources: TypeAlias = list[tuple[str | None, Any]]


class Rows(NamedTuple):
    """How the library's rows lie among the user's. Results keep this, and not the data."""

    size: int
    lengths: NDArray[np.uintp] | None = None
    """The rows of each sequence; None for one sequence."""
    order: NDArray[np.uintp] | None = None
    """The user's row for each of the library's; None when they are the same."""
    labels: Any = None
    """The input's pandas index, if it had one."""
    keys: Sequence[Any] | None = None
    """What each sequence is called, if it has a name."""

    def restore(self, array: _Array, axis: int = 0) -> _Array:
        """Put an axis that runs over the library's rows in the user's order."""
        if self.order is None:
            return array
        restored: _Array = np.empty_like(array)
        np.moveaxis(restored, axis, 0)[self.order] = np.moveaxis(array, axis, 0)
        return restored

    def arrange(self, array: NDArray[Any]) -> NDArray[Any]:
        """Put the user's rows in the library's order."""
        return array if self.order is None else array[self.order]


class Table(NamedTuple):
    """What py_table reads."""

    columns: tuple[Column, ...]
    rows: Rows
    codes: bool = False


class TableSource:
    """Data that latens has read itself, and that knows its own sequences."""

    _table: Table


Native: TypeAlias = Table | NDArray[Any]


def _split_rows(rows: Sequence[Mapping[Any, Any]]) -> _Sources:
    """Turn dicts into columns, a block at a time so that each dict is fetched from memory once."""
    columns: dict[Any, list[Any]] = {}
    for start in range(0, len(rows), _ROWS_IN_BLOCK):
        block = rows[start : start + _ROWS_IN_BLOCK]
        for row in block:
            if not row.keys() <= columns.keys():
                columns |= {name: [None] * start for name in row if name not in columns}
        for name, column in columns.items():
            column += [row.get(name) for row in block]
    return [(spell(name), column) for name, column in columns.items()]


def is_dask(data: Data) -> bool:
    """Test for a Dask DataFrame or Series without importing Dask."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


def split_columns(data: Data) -> _Sources:
    """List the columns with their names, without converting them."""
    if is_pandas(data, "DataFrame"):
        return [(spell(name), column) for name, column in data.items()]
    if is_pandas(data, "Series"):
        return [(None if data.name is None else spell(data.name), data)]
    if isinstance(data, Mapping):
        return [(spell(name), column) for name, column in data.items()]
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return _split_rows(data)
    if isinstance(data, str) and _FILE_NAME.search(data[-_LONGEST_EXTENSION:]):
        raise InputError(
            f"the data is {data!r:.80}, which names a file; read it with pandas.read_csv or "
            "latens.read_fasta"
        )
    if isinstance(data, str | bytes) or is_pandas(data, "Categorical") or is_pandas(data, "Index"):
        return [(None, data)]
    if is_dask(data) and data.ndim > 1:
        raise InputError(
            "the data is a Dask DataFrame; give a client to a verb that works by partitions, or "
            "bring the rows here with .compute()"
        )
    if data is None or isinstance(data, set | frozenset) or hasattr(data, "__fspath__"):
        raise InputError(f"the data is {data!r:.80}, but an array, a list or a table is needed")
    array = np.atleast_1d(as_cells(data))
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim > 2:
        raise InputError(
            f"the data has shape {array.shape}, but needs a row for each step; "
            "for several sequences, lay them end to end and pass lengths"
        )
    return [(None, array)] if array.ndim == 1 else [(None, column) for column in array.T]


def _index_of(sources: _Sources) -> Any:
    """Return the index of the Series. Rows go by position, so they must all have the same."""
    series = [(name, column.index) for name, column in sources if is_pandas(column, "Series")]
    for name, index in series[1:]:
        if len(index) == len(series[0][1]) and not index.equals(series[0][1]):
            raise InputError(
                f'the Series "{name}" has another index than the columns before it; '
                "align them in a DataFrame, or give plain arrays to go by position"
            )
    return series[0][1] if series else None


def check_index(what: str, own: Any, labels: Any) -> None:
    """Refuse values beside the data whose index, `own`, is not the data's. Either may be None."""
    if own is not None and labels is not None and not own.equals(labels):
        raise InputError(f"{what} has another index than the data; align the two first")


def column_names(data: Data) -> list[str | None]:
    """Return the name of each column, None where it has none."""
    return [name for name, _ in split_columns(data)]


def has_keys(data: Data, by: By) -> bool:
    """Tell whether `by` names columns, or levels of the index, that this table has."""
    if not isinstance(by, str | int | list | tuple):
        return False
    levels = getattr(getattr(data, "index", None), "names", ())
    names = {spell(name).lower() for name in (*column_names(data), *levels) if name is not None}
    return all(spell(key).lower() in names for key in ([by] if isinstance(by, str | int) else by))


def _take_keys(sources: _Sources, by: By, index: Any) -> _Sources:
    """Find the columns that `by` stands for, and remove them from `sources`."""
    names = [name for name, _ in sources]
    wanted = [by] if isinstance(by, str | int) else by
    levels = [] if index is None else index.names
    if not isinstance(by, str | int) and not (
        isinstance(by, list | tuple) and by and all(name in (*names, *levels) for name in by)
    ):
        return [("by", by)]
    keys: _Sources = []
    for name in wanted:
        if name in levels and spell(name) not in names:
            keys.append((spell(name), index.get_level_values(name)))
        elif any(names):
            keys.append(sources.pop(core.find_column(spell(name), [key for key, _ in sources])))
        else:
            raise InputError(f"by is {name!r}, but the data's columns have no names")
    return keys


def _key_codes(name: str | None, values: Any, size: int) -> tuple[NDArray[Any], list[Any]]:
    if not is_pandas(values, "Series") and not is_pandas(values, "Index"):
        values = as_cells(list(values) if isinstance(values, str) else values)
    if values.shape != (size,):
        raise InputError(f"by has shape {values.shape}, but the data has {size} rows")
    codes, distinct = factorize(values, name)
    plain = set(map(type, distinct)) <= {str, int}
    missing = codes < 0 if plain else np.array([*map(is_missing, distinct), True])[codes]
    if missing.any():
        raise at_row(int(missing.argmax()), f'"{name}" is missing, so the row is in no sequence')
    return codes, distinct


def _group(keys: _Sources, rows: Rows) -> Rows:
    """Gather the rows of each key, keeping their order; sequences come as they first appear."""
    codes, distinct = _key_codes(*keys[0], rows.size)
    if len(keys) > 1:
        distinct = [(key,) for key in distinct]
    for key in keys[1:]:
        inner_codes, inner = _key_codes(*key, rows.size)
        codes, pairs = factorize(codes * len(inner) + inner_codes, None)
        distinct = [(*distinct[pair // len(inner)], inner[pair % len(inner)]) for pair in pairs]
    together = (codes[1:] >= codes[:-1]).all()
    narrow = codes.astype(np.min_scalar_type(len(distinct)))  # which NumPy sorts in linear time
    return rows._replace(
        lengths=np.bincount(codes).astype(np.uintp),
        order=None if together else np.argsort(narrow, kind="stable").astype(np.uintp),
        keys=distinct,
    )


def lay_out(rows: Rows, lengths: ArrayLike | None) -> Rows:
    """Cut rows into sequences of the given lengths."""
    if lengths is None:
        return rows
    array = as_array(lengths, "lengths", np.uintp)
    if array.ndim != 1:
        raise InputError(f"lengths has shape {array.shape}, but one number a sequence is needed")
    return rows._replace(lengths=array.copy(), keys=None)


def _convert(
    sources: _Sources, only: Collection[str] | None, dates: bool
) -> tuple[list[Column | None], int]:
    """Convert the columns that may be read, leaving None for the others; count the rows."""
    wanted = None if only is None else {name.lower() for name in only}
    columns = [
        as_column(name, as_days(values) if dates else values)
        if wanted is None or not name or name.lower() in wanted
        else None
        for name, values in sources
    ]
    read = [column for column in columns if column]
    if not read:
        return columns, len(as_column(*sources[0]).values) if sources else 0
    size = len(read[0].values)
    for column in read:
        if len(column.values) != size:
            raise InputError(
                f'column "{column.name}" has {len(column.values)} rows, '
                f'but column "{read[0].name}" has {size}'
            )
    return columns, size


def _check_series(sources: _Sources, only: Collection[str] | None, rows: Rows) -> None:
    """Look for times among the index and the columns that are not themselves the data."""
    read = {name.lower() for name in only or ()}
    spare = [(name, values) for name, values in sources if name and name.lower() not in read]
    spare = spare if len(sources) > 1 else []
    if (index := rows.labels) is not None:
        spare += [(name, index.get_level_values(i)) for i, name in enumerate(index.names)]
    for times in find_times(spare):
        check_order(times, rows.size, rows.lengths, rows.order)


def as_table(
    data: Data,
    lengths: ArrayLike | None = None,
    by: By = None,
    codes: bool = False,
    only: Collection[str] | None = None,
    dates: bool = False,
    *,
    series: bool = False,
) -> Table:
    """Convert data, copying only what the library cannot read in place.

    `only` names the columns that the model may read. The others keep their names, for the
    library's messages, but are not converted and read as missing. A lone Series is taken for the
    one column of `only`, whatever it is called. With `dates`, dates and durations are read as
    by `as_days`, and otherwise as text. A `series` is refused if its times run backwards.
    """
    if isinstance(data, TableSource):
        if by is not None:
            raise InputError("the data is already divided into sequences, so by does not apply")
        return Table(data._table.columns, lay_out(data._table.rows, lengths), codes)
    if lengths is not None and by is not None:
        raise InputError("give lengths or by, not both")
    sources = split_columns(data)
    index = data.index if is_pandas(data, "DataFrame") else _index_of(sources)
    if only is not None and len(only) == 1 and is_pandas(data, "Series"):
        sources = [(name if name in only else None, values) for name, values in sources]
    if is_pandas(by, "Series"):
        _index_of([*sources[:1], ("by", by)])
    keys = None if by is None else _take_keys(sources, by, index)
    columns, size = _convert(sources, only, dates)
    rows = Rows(size if sources or index is None else len(index), labels=index)
    rows = _group(keys, rows) if keys else lay_out(rows, lengths)
    if series:
        _check_series(sources, only, rows)
    unread = np.zeros(0 if all(columns) else size, np.uint8)
    return Table(
        tuple(
            Column(name, rows.arrange(column.values), column.labels)
            if column
            else Column(name, unread, (None,))
            for (name, _), column in zip(sources, columns, strict=True)
        ),
        rows,
        codes,
    )


def as_native(
    data: Data, lengths: ArrayLike | None, by: By, codes: bool, only: Collection[str] | None
) -> Native:
    """Do as `as_table`, but pass a plain 1-D array through, which takes a tenth of the time."""
    plain = type(data) is np.ndarray and data.ndim == 1 and data.dtype in READABLE_TYPES
    if plain and lengths is None and by is None and not codes:
        return data  # type: ignore[no-any-return]
    return as_table(data, lengths, by, codes, only, series=True)


def detached(table: Table) -> Table:
    """Return a table that no later change to the user's arrays can reach."""
    columns = [Column(name, values.copy(), labels) for name, values, labels in table.columns]
    return Table(tuple(columns), table.rows, table.codes)


def rows_of(table: Native) -> Rows:
    """Return the rows of what `as_native` gave."""
    return table.rows if isinstance(table, Table) else Rows(len(table))


def as_row(
    row: Data, codes: bool = False, only: Collection[str] | None = None, dates: bool = False
) -> Table:
    """Convert one row: a value, a list of values, or a dict or Series of them by column."""
    if hasattr(row, "_asdict"):
        row = row._asdict()
    named = isinstance(row, Mapping) or is_pandas(row, "Series")
    data = {name: [value] for name, value in row.items()} if named else [row]
    return as_table(data, None, None, codes, only, dates)
