"""The user's data, with the columns that go beside the observations."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import Floats, Shape, is_pandas
from latens._columns import as_cells, as_plain, is_plain
from latens._errors import InputError
from latens._forms import Data, by_name, column_names, is_frame, lists_named_rows, one_row, settled
from latens._labels import Names, name_list
from latens._native import core
from latens._table import By, Native, Rows, Table, as_table, check_index, rows_of


class Roles(TypedDict, total=False):
    """Says which columns are what. Each is a column's name, a value for each row, or one number."""

    column: str | Sequence[str] | None
    """The observations, where the data has other columns too."""
    weights: Any
    trials: Any
    exposure: Any
    covariates: Any
    """Names of columns, or a table or matrix."""
    codes: bool
    """Read integers as positions among the symbols."""


class Observed(NamedTuple):
    """What py_bayes_data reads."""

    table: Native
    weights: Table | None = None
    trials: Table | None = None
    exposure: Table | None = None
    covariates: Table | None = None

    @property
    def rows(self) -> Rows:
        """How the library's rows lie among the user's."""
        return rows_of(self.table)


class Layout(NamedTuple):
    """A latens_prior_layout."""

    unknowns: list[tuple[str, Shape]]
    components: Names
    tracked: Names
    n_columns: int

    def split(self, values: Floats) -> dict[str, Any]:
        """Cut a last axis that runs over the components into the unknowns that it reaches."""
        parts, start = {}, 0
        for name, shape in self.unknowns:
            end = start + math.prod(shape)
            if end <= values.shape[-1]:
                part = values[..., start:end].reshape(values.shape[:-1] + shape)
                parts[name] = part if part.ndim else float(part)
            start = end
        return parts

    def pick(self, values: Floats, of: str | None = None) -> Any:
        """Take one unknown or component, by default the first unknown, from such an axis."""
        parts = self.split(values)
        if of is None or (isinstance(of, str) and of in parts):
            return parts[of or self.unknowns[0][0]]
        if not isinstance(of, str) or of not in self.components:
            raise InputError(f"of is {of!r}, but the unknowns are {', '.join(parts)}")
        return values[..., self.components.index(of)][()]


def _names_in(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    listed = isinstance(value, list | tuple) or is_pandas(value, "Index")
    return list(value) if listed and all(isinstance(item, str) for item in value) else []


def _is_run(value: Any) -> bool:
    """Tell several values from one."""
    several = hasattr(value, "__len__") or hasattr(value, "__next__")
    return several and getattr(value, "ndim", 1) != 0 and not isinstance(value, (str, bytes))


def _beside(role: str, value: Any, table: Table) -> Table:
    """Convert values that are given apart from the data, and put them in its order."""
    size = table.rows.size
    if not _is_run(value):
        value = as_cells([value]).repeat(size)
    other = as_table(value)
    if other.rows.size != size:
        raise InputError(f"{role} has {other.rows.size} rows, but the data has {size}")
    check_index(role, other.rows.labels, table.rows.labels)
    columns = tuple(
        column._replace(
            name=column.name if role == "covariates" else column.name or role,
            values=table.rows.arrange(column.values),
        )
        for column in other.columns
    )
    if len(columns) != 1 and role != "covariates":
        raise InputError(f"{role} has {len(columns)} columns, but one is needed")
    return Table(columns, table.rows)


def observe(
    data: Data,
    roles: Roles,
    covariates: Names | None = None,
    lengths: ArrayLike | None = None,
    by: By = None,
    *,
    series: bool = False,
) -> Observed:
    """Sort the columns into their roles. `covariates` are the prior's names for its own."""
    data = as_plain(data)
    if is_plain(data) and not roles and lengths is None and by is None:
        return Observed(data)
    if unknown := set(roles) - set(Roles.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r} beside data")
    data = settled(data)
    given: dict[str, Any] = {role: settled(roles.get(role)) for role in Observed._fields[1:]}
    if given["covariates"] is None and covariates and any(column_names(data)):
        given["covariates"] = covariates
    wanted = name_list(roles.get("column")) or None
    named = {role: _names_in(value) for role, value in given.items()}
    only = wanted and wanted + [name for names in named.values() for name in names]
    table = as_table(data, lengths, by, roles.get("codes", False), only, series=series)
    names = [column.name for column in table.columns]
    places = {role: core.find_columns(named[role], names) for role in named}
    beside = [
        Table(tuple(table.columns[i] for i in places[role]), table.rows)
        if places[role]
        else None
        if value is None
        else _beside(role, value, table)
        for role, value in given.items()
    ]
    taken = {i for found in places.values() for i in found}
    chosen = (
        core.find_columns(wanted, names)
        if wanted
        else [i for i in range(len(names)) if i not in taken]
    )
    return Observed(table._replace(columns=tuple(table.columns[i] for i in chosen)), *beside)


def is_one_row(data: Data, n_columns: int, symbols: Names | None) -> bool:
    """Tell whether data is a single observation, and not a run of them."""
    if type(data) is np.ndarray and n_columns == 1:
        return data.ndim == 0
    if isinstance(data, str):
        return not symbols or data in symbols or any(len(symbol) > 1 for symbol in symbols)
    if isinstance(data, Mapping):
        return not any(map(_is_run, data.values()))
    if not _is_run(data) or (by_name(data) is not None and not is_pandas(data, "Series")):
        return not is_frame(data)
    if n_columns == 1 or len(data) != n_columns or not isinstance(data, list | tuple | np.ndarray):
        return n_columns > 1 and is_pandas(data, "Series")
    cells = as_cells(data)
    return cells.ndim == 1 and not cells.dtype.names and not lists_named_rows(data)


def lift_row(row: Data, roles: Roles) -> tuple[Data, Roles]:
    """Make a single observation a table of one row."""
    covariates: Any = roles.get("covariates")
    if not _names_in(covariates) and (by_name(covariates) is not None or np.ndim(covariates) == 1):
        roles = roles | {"covariates": one_row(covariates)}
    return one_row(row), roles
