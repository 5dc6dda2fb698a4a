"""The forms in which users hold a table, as a list of columns with their names."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from latens._arrays import Floats, as_array, is_pandas
from latens._columns import as_cells
from latens._errors import InputError, at_row
from latens._labels import Names, spell

Data: TypeAlias = Any
"""An array, list, string, Series, DataFrame, record array, dict of columns, or list of dicts."""

Sources: TypeAlias = list[tuple[str | None, Any]]
Reads: TypeAlias = Callable[[str, Any], bool] | None
"""Tells by a column's name, and the column as its table holds it, whether it will be read."""

_NAMELESS = frozenset([list, tuple, str, int, float])
_ROWS_IN_BLOCK = 128
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|npy|fa|fna|faa|fasta|xlsx|parquet|gz)$", re.IGNORECASE)
_LONGEST_EXTENSION = 8


def is_dask(data: Data) -> bool:
    """Test for a Dask DataFrame or Series without importing Dask."""
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


@lru_cache
def _has_columns(kind: type) -> bool:
    return hasattr(kind, "columns") or hasattr(kind, "column_names")


def is_frame(data: Data) -> bool:
    """Test for a table that gives its columns by name: pandas', polars', Arrow's and the like."""
    return _has_columns(type(data))  # type: ignore[arg-type]


def is_foreign(data: Data) -> bool:
    """Test for a table whose columns take time to convert: any but pandas'."""
    return is_frame(data) and not is_pandas(data, "DataFrame")


def index_of(data: Data) -> Any:
    """Return the index of a pandas Series or DataFrame, or else None."""
    return data.index if is_pandas(data, "Series") or is_pandas(data, "DataFrame") else None


def settled(data: Data) -> Data:
    """Make a list of an iterator, which could be read only once; in a dict of columns too."""
    if type(data) is dict and any(hasattr(type(column), "__next__") for column in data.values()):
        return {name: settled(column) for name, column in data.items()}
    return list(data) if hasattr(type(data), "__next__") else data


def _has_fields(data: Data) -> bool:
    return bool(getattr(getattr(data, "dtype", None), "names", None))


def by_name(row: Any) -> Any:
    """Return a row that names its cells as something with ``items()``, and None for any other."""
    if type(row) in _NAMELESS:
        return None
    if isinstance(row, Mapping) or is_pandas(row, "Series"):
        return row
    if hasattr(row, "_asdict"):
        return row._asdict()
    if _has_fields(row) and row.ndim == 0:
        return {name: None if np.ma.is_masked(row[name]) else row[name] for name in row.dtype.names}
    return dict(row) if hasattr(row, "keys") and not is_frame(row) else None


def one_row(row: Any) -> Data:
    """Make a table of a value, a list of values, or a row that names its cells."""
    cells = by_name(row)
    return [settled(row)] if cells is None else {name: [value] for name, value in cells.items()}


def lists_named_rows(data: Data) -> bool:
    """Test for a list of dicts, named tuples, records, or Series that are labelled by text."""
    if not isinstance(data, (list, tuple)) or not data or type(data[0]) in _NAMELESS:
        return False
    if is_pandas(data[0], "Series"):
        return isinstance(next(iter(data[0].index), None), str)
    return by_name(data[0]) is not None


def _each_as_dict(rows: Sequence[Any]) -> Iterator[Mapping[Any, Any]]:
    for i, row in enumerate(rows):
        if (cells := row if type(row) is dict else by_name(row)) is None:
            raise at_row(i, f"is {row!r:.80}, but row 0 names its cells")
        yield cells if type(cells) is dict else dict(cells.items())


def _split_rows(rows: Sequence[Mapping[Any, Any]]) -> Sources:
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


def _familiar(column: Any) -> Any:
    """Make a NumPy array of a column whose type NumPy and pandas do not know, such as Arrow's."""
    known = hasattr(getattr(column, "dtype", None), "kind") or not hasattr(column, "__array__")
    return settled(column) if known else as_cells(column)


def _split_frame(frame: Any, reads: Reads) -> Sources:
    if is_pandas(frame, "DataFrame"):
        return [(spell(name), column) for name, column in frame.items()]
    if is_dask(frame):
        raise InputError(
            "the data is a Dask DataFrame; give a client to a verb that works by partitions, or "
            "bring the rows here with .compute()"
        )
    if hasattr(type(frame), "collect") or not hasattr(frame, "__getitem__"):
        raise InputError(f"the data is a {type(frame).__name__}, but rows in memory are needed")
    names = frame.column_names if hasattr(type(frame), "column_names") else frame.columns
    columns = [(spell(name), frame[name]) for name in names]
    return [
        (
            name,
            as_cells(own) if not reads or reads(name, own) else np.broadcast_to(np.nan, len(own)),
        )
        for name, own in columns
    ]


def _refuse_other_things(data: Data) -> None:
    if isinstance(data, str) and _FILE_NAME.search(data[-_LONGEST_EXTENSION:]):
        raise InputError(
            f"the data is {data!r:.80}, which names a file; read it with pandas.read_csv or "
            "latens.read_fasta"
        )
    if data is None or isinstance(data, set | frozenset) or hasattr(data, "__fspath__"):
        raise InputError(f"the data is {data!r:.80}, but an array, a list or a table is needed")


def split_columns(data: Data, reads: Reads = None) -> Sources:
    """List the columns with their names. Those of a foreign table that are not read are all NaN."""
    if isinstance(data, Mapping):
        return [(spell(name), _familiar(column)) for name, column in data.items()]
    if is_frame(data):
        return _split_frame(data, reads)
    if is_pandas(data, "Series"):
        return [(None if data.name is None else spell(data.name), data)]
    _refuse_other_things(data)
    data = data.toarray() if hasattr(data, "tocoo") else settled(data)
    if lists_named_rows(data):
        return _split_rows(list(_each_as_dict(data)))
    if isinstance(data, str | bytes) or is_pandas(data, "Categorical") or is_pandas(data, "Index"):
        return [(None, data)]
    array = np.atleast_1d(as_cells(data))
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim > 2:
        raise InputError(
            f"the data has shape {array.shape}, but needs a row for each step; "
            "for several sequences, lay them end to end and pass lengths"
        )
    return [(None, array)] if array.ndim == 1 else [(None, column) for column in array.T]


def column_names(data: Data) -> list[str | None]:
    """Return the name of each column, None where it has none."""
    return [name for name, _ in split_columns(data, lambda *_: False)]


def as_dicts(rows: Any) -> Any:
    """Make a dict of each row of a table, or of rows that name their cells; leave anything else."""
    if type(rows) is list and (not rows or type(rows[0]) is dict or type(rows[0]) in _NAMELESS):
        return rows
    if is_frame(rows) or _has_fields(rows):
        columns = split_columns(rows)
        cells = [[(name, cell) for cell in values.tolist()] for name, values in columns]
        return [*map(dict, zip(*cells, strict=True))]
    rows = settled(rows)
    is_named = lists_named_rows(rows) and not isinstance(rows[0], Mapping)
    return list(_each_as_dict(rows)) if is_named else rows


def as_matrix(data: Data, what: str) -> tuple[Floats, Names | None]:
    """Convert numbers that are not observations, and name the columns if they are a table's."""
    if is_pandas(data, "DataFrame"):
        return as_array(data, what), tuple(map(spell, data.columns))
    data = settled(data)
    if not (
        is_frame(data) or isinstance(data, Mapping) or _has_fields(data) or lists_named_rows(data)
    ):
        return as_array(data, what), None
    columns = split_columns(data)
    arrays = [as_array(values, f'{what}["{name}"]') for name, values in columns]
    return as_array(as_array(arrays, what).T, what), tuple(name or "" for name, _ in columns)
