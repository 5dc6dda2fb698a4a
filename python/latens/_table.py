"""The user's data as a latens_table, and the way back to the user's rows."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import as_array, is_missing, is_pandas
from latens._columns import (
    Column,
    as_cells,
    as_column,
    as_plain,
    factorize,
    is_plain,
    is_plain_matrix,
)
from latens._dates import as_days, holds_durations
from latens._errors import InputError, at_row
from latens._forms import (
    Data,
    Reads,
    Sources,
    column_names,
    index_of,
    is_foreign,
    one_row,
    split_columns,
)
from latens._labels import folded, spell, warn_of_twins
from latens._native import core
from latens._order import check_ids, check_order, find_times, holds_dates, is_checked

By: TypeAlias = Any
"""What tells sequences apart: a column's name, a list of names, or a value for each row."""

_Array = TypeVar("_Array", bound=NDArray[Any])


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
        np.moveaxis(restored, axis, 0)[self.order.view(np.intp)] = np.moveaxis(array, axis, 0)
        return restored

    def arrange(self, array: NDArray[Any]) -> NDArray[Any]:
        """Put the user's rows in the library's order."""
        return array if self.order is None else array[self.order.view(np.intp)]


class Table(NamedTuple):
    """What py_table reads."""

    columns: tuple[Column, ...]
    rows: Rows
    codes: bool = False


class TableSource:
    """Data that latens has read itself, and that knows its own sequences."""

    _table: Table


Native: TypeAlias = Table | NDArray[Any]


def _shared_index(sources: Sources) -> Any:
    """Return the index of the Series. Rows go by position, so they must all have the same."""
    series = [(name, column.index) for name, column in sources if is_pandas(column, "Series")]
    for name, index in series[1:]:
        if not index.equals(series[0][1]) and len(index) == len(series[0][1]):
            raise InputError(
                f'the Series "{name}" has another index than the columns before it; '
                "align them in a DataFrame, or give plain arrays to go by position"
            )
    return series[0][1] if series else None


def check_index(what: str, own: Any, labels: Any) -> None:
    """Refuse values beside the data whose index, `own`, is not the data's. Either may be None."""
    if own is not None and labels is not None and not own.equals(labels):
        raise InputError(f"{what} has another index than the data; align the two first")


def _key_names(by: By, names: Iterable[object]) -> list[str] | None:
    """Spell the names that `by` holds; None if it is no list of some of those given."""
    wanted = [by] if isinstance(by, str | int | np.integer) else by
    known = {folded(spell(name)) for name in names if name is not None}
    listed = isinstance(wanted, list | tuple) and wanted
    found = listed and all(folded(spell(name)) in known for name in wanted)
    return [*map(spell, wanted)] if found else None


def has_keys(data: Data, by: By) -> bool:
    """Tell whether `by` names columns, or levels of the index, that this table has."""
    levels = getattr(index_of(data), "names", ())
    return _key_names(by, [*column_names(data), *levels]) is not None


def _take_keys(sources: Sources, by: By, index: Any) -> Sources:
    """Find the columns that `by` stands for, and remove them from `sources`."""
    levels = [name if name is None else spell(name) for name in getattr(index, "names", ())]
    names = [name for name, _ in sources]
    wanted = (
        [spell(by)] if isinstance(by, str | int | np.integer) else _key_names(by, names + levels)
    )
    if wanted is None or len(set(wanted)) < len(wanted):
        return [("by", by)]
    keys: Sources = []
    for name in wanted:
        names = [key for key, _ in sources]
        if (
            _key_names(name, levels)
            and name not in names
            and (name in levels or not _key_names(name, names))
        ):
            keys.append((name, index.get_level_values(core.find_column(name, levels))))
        elif any(names):
            keys.append(sources.pop(core.find_column(name, names)))
        else:
            raise InputError(f"by is {name!r}, but the data's columns have no names")
    return keys


def _key_codes(name: str | None, values: Any, size: int) -> tuple[NDArray[Any], list[Any]]:
    if not is_pandas(values, "Series") and not is_pandas(values, "Index"):
        values = as_cells(list(values) if isinstance(values, str) else values, "by")
    if values.shape != (size,):
        raise InputError(f"by has shape {values.shape}, but the data has {size} rows")
    codes, distinct = factorize(values, name)
    kinds = set(map(type, distinct))
    plain = kinds <= {str, int}
    missing = codes < 0 if plain else np.array([*map(is_missing, distinct), True])[codes]
    if missing.any():
        raise at_row(int(missing.argmax()), f'"{name}" is missing, so the row is in no sequence')
    if any(issubclass(kind, str) for kind in kinds):
        warn_of_twins(distinct, "ids")
    return codes, distinct


def _group(keys: Sources, rows: Rows) -> Rows:
    """Gather the rows of each key, keeping their order; sequences come as they first appear."""
    codes, distinct = _key_codes(*keys[0], rows.size)
    if len(keys) > 1:
        distinct = [(key,) for key in distinct]
    for key in keys[1:]:
        inner_codes, inner = _key_codes(*key, rows.size)
        codes, pairs = factorize(codes * len(inner) + inner_codes, None)
        distinct = [(*distinct[pair // len(inner)], inner[pair % len(inner)]) for pair in pairs]
    lengths, order = core.group(codes, len(distinct))
    return rows._replace(lengths=lengths, order=order, keys=distinct)


def lay_out(rows: Rows, lengths: ArrayLike | None) -> Rows:
    """Cut rows into sequences of the given lengths."""
    if lengths is None:
        return rows
    array = as_array(lengths, "lengths", np.uintp)
    if array.ndim != 1:
        raise InputError(f"lengths has shape {array.shape}, but one number a sequence is needed")
    return Rows(rows.size, array.copy(), rows.order, rows.labels)


def _with_times(sources: Sources, time: str, index: Any) -> Sources:
    """Take a time column that is lacking from the index, and count durations in days.

    A level serves if it has the column's name, or has no name and holds dates.
    """
    names = [name and folded(name) for name, _ in sources]
    if folded(time) not in names and index is not None:
        levels = [index.get_level_values(i) for i in range(index.nlevels)]
        found = [
            own
            for own in levels
            if own.name is not None and folded(spell(own.name)) == folded(time)
        ]
        found += [own for own in levels if own.name is None and holds_dates(own)]
        sources = [(time if any(names) else None, own) for own in found[:1]] + sources
    return [
        (
            name,
            as_days(values)
            if folded(name or time) == folded(time) and holds_durations(values)
            else values,
        )
        for name, values in sources
    ]


def _convert(sources: Sources, only: Collection[str] | None) -> tuple[list[Column | None], int]:
    """Convert the columns that may be read, leaving None for the others; count the rows."""
    wanted = None if only is None else {folded(name) for name in only}
    columns = [
        as_column(name, values) if wanted is None or not name or folded(name) in wanted else None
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


def _check_series(
    sources: Sources, only: Collection[str] | None, rows: Rows, time: str | None
) -> None:
    """Look for times and ids among the index and the columns that are not themselves the data.

    A model that has a `time` checks its order itself.
    """
    read = {folded(name) for name in only or ()}
    spare = [(name, values) for name, values in sources if name and folded(name) not in read]
    spare = spare if len(sources) > 1 else []
    if (index := rows.labels) is not None:
        spare += [(name, index.get_level_values(i)) for i, name in enumerate(index.names)]
    for times in find_times(spare if time is None else []):
        check_order(times, rows.size, rows.lengths, rows.order)
    if rows.lengths is None:
        check_ids(spare)


def _reading(data: Data, names: list[str | None], by: By, series: bool) -> Reads:
    """Make the test of whether `as_table` looks at the values of a column."""
    keys = None if by is None else _key_names(by, column_names(data))
    read = {folded(name or "") for name in ("", *names, *(keys or ()))}
    return lambda name, column: folded(name) in read or (series and is_checked(name, column))


def as_table(
    data: Data,
    lengths: ArrayLike | None = None,
    by: By = None,
    codes: bool = False,
    only: Collection[str] | None = None,
    *,
    time: str | None = None,
    series: bool = False,
) -> Table:
    """Convert data, copying only what the library cannot read in place.

    `only` names the columns that the model may read. The others keep their names, for the
    library's messages, but are not converted and read as missing. A lone Series is taken for the
    one column of `only`, whatever it is called. Dates are read as text. `time` names a column that
    may be the index, or hold durations. A `series` is refused if its times or ids belie that.
    """
    if isinstance(data, TableSource):
        if by is not None:
            raise InputError("the data is already divided into sequences, so by does not apply")
        return Table(data._table.columns, lay_out(data._table.rows, lengths), codes)
    if lengths is not None and by is not None:
        raise InputError("give lengths or by, not both")
    is_lazy = only is not None and is_foreign(data)
    sources = split_columns(
        data, _reading(data, [*(only or ()), time], by, series) if is_lazy else None
    )
    index = data.index if is_pandas(data, "DataFrame") else _shared_index(sources)
    if only is not None and len(only) == 1 and is_pandas(data, "Series"):
        sources = [(name if name in only else None, values) for name, values in sources]
    if is_pandas(by, "Series"):
        _shared_index([*sources[:1], ("by", by)])
    keys = None if by is None else _take_keys(sources, by, index)
    sources = sources if time is None else _with_times(sources, time, index)
    columns, size = _convert(sources, only)
    rows = Rows(size if sources or index is None else len(index), labels=index)
    rows = _group(keys, rows) if keys else lay_out(rows, lengths)
    if series:
        _check_series(sources, only, rows, time)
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
    """Do as `as_table`, but pass a plain array through, which takes a tenth of the time."""
    if by is None and codes is False:
        data = as_plain(data) if type(data) is list else data
        if lengths is None and (is_plain(data) or is_plain_matrix(data)):
            return data  # type: ignore[no-any-return]
        if is_plain(data):
            return Table((Column(None, data),), lay_out(Rows(len(data)), lengths))
    return as_table(data, lengths, by, codes, only, series=True)


def detached(table: Table) -> Table:
    """Return a table that no later change to the user's arrays can reach."""
    columns = [Column(name, values.copy(), labels) for name, values, labels in table.columns]
    return Table(tuple(columns), table.rows, table.codes)


def rows_of(table: Native) -> Rows:
    """Return the rows of what `as_native` gave."""
    return table.rows if isinstance(table, Table) else Rows(len(table))


def as_row(row: Data, codes: bool = False, only: Collection[str] | None = None) -> Table:
    """Convert what `one_row` takes."""
    return as_table(one_row(row), None, None, codes, only)


def pick_sequences(table: Table, places: Sequence[int]) -> Table:
    """Copy some of the sequences, in the order given."""
    rows = table.rows
    lengths = np.asarray(rows.lengths, np.intp)
    own = lengths[list(places)]
    shifts = np.cumsum(lengths)[list(places)] - np.cumsum(own)
    picked = np.arange(own.sum()) + np.repeat(shifts, own)
    order = rows.arrange(np.arange(rows.size, dtype=np.uintp))[picked]
    columns = tuple(column._replace(values=column.values[picked]) for column in table.columns)
    return Table(columns, Rows(len(picked), own.astype(np.uintp), order))
