"""A table of evidence, with a query for each row."""

from typing import Any

import numpy as np

from latens._arrays import first_present, is_pandas
from latens._columns import Column, as_cells, bare, is_pandas_array
from latens._errors import InputError
from latens._forms import (
    Reads,
    Sources,
    by_name,
    column_names,
    index_of,
    is_foreign,
    split_columns,
)
from latens._labels import folded, name_list, spell
from latens._native import core as native_core
from latens._native import graph_query
from latens._results import Result
from latens._table import Table, as_table
from latens.graph._core import Core, Names
from latens.graph._query import TRUTHS, Answer, Batch, Evidence, Place, Query, is_column


def _holds_truths(values: Any) -> bool:
    kind = getattr(getattr(values, "dtype", None), "kind", "O")
    return kind == "b" or (kind == "O" and isinstance(first_present(values), (bool, np.bool_)))


def _with_truths(column: Column, values: Any) -> Column:
    """Spell truth values, as pandas makes them of the states "TRUE" and "FALSE"."""
    if not {*(column.labels or ())[:3]} <= {"0", "1"} or not _holds_truths(values):
        return column
    return column._replace(labels=tuple(TRUTHS[int(k or 0)] for k in column.labels or "01"))


def _levels(core: Core, index: Any, taken: set[str | None]) -> Sources:
    """Make a column of each level of an index that names a variable."""
    return [
        (name, bare(index.get_level_values(i)))
        for i, name in enumerate(getattr(index, "names", ()))
        if isinstance(name, str) and name not in taken and name in core.variables
    ]


def columns_of(core: Core, evidence: Evidence, reads: Reads = None) -> Sources:
    """Split a table of evidence into its columns, each with its name."""
    sources: Sources
    if is_pandas(evidence, "DataFrame"):
        # A Series is a dozen objects, and thousands of them would keep Python's collector busy.
        sources = [(spell(name), bare(column)) for name, column in evidence.items()]
    else:
        is_answer = isinstance(evidence, Result)
        sources = split_columns(by_name(evidence) if is_answer else evidence, reads)
    sources += _levels(core, index_of(evidence), {name for name, _ in sources})
    if not sources:
        raise InputError("the table of evidence has no columns")
    size = next((len(values) for _, values in sources if is_column(values)), 0)
    return [(name, values if is_column(values) else [values] * size) for name, values in sources]


def _own_copy(values: Any) -> Any:
    values = values.array if is_pandas(values, "Series") else values
    return (values if is_pandas_array(values) else as_cells(values)).copy()


def match_rows(
    core: Core,
    query: Query,
    sources: Sources,
    index: Any,
    codes: bool,
    keep: list[str],
    ignore: list[str],
) -> tuple[list[int], Table, tuple[str, ...], tuple[str, ...]]:
    """Return the variables that have columns, their table, and the columns used and ignored."""
    names = [name for name, _ in sources]
    matches = graph_query.match_columns(query, names, keep, ignore).tolist()
    used, ignored = {}, []
    for v, (name, values) in zip(matches, sources, strict=True):
        if v >= 0:
            used[name or core.variables[v]] = values
        elif name is not None:
            ignored.append(name)
    # With no column in use, any other still gives the rows and their index.
    table = as_table(used) if used else as_table({"": sources[0][1]})
    columns = tuple(map(_with_truths, table.columns, used.values()))
    variables = [v for v in matches if v >= 0]
    rows = table.rows if index is None else table.rows._replace(labels=index)
    return variables, Table(columns, rows, codes), tuple(used), tuple(ignored)


def _reading(query: Query, evidence: Evidence, keep: list[str], ignore: list[str]) -> Reads:
    names = column_names(evidence)
    matches = graph_query.match_columns(query, names, keep, ignore).tolist()
    used = [name or "" for name, v in zip(names, matches, strict=True) if v >= 0]
    read = set(map(folded, used + keep))
    return lambda name, _: folded(name) in read


def answer_rows(
    core: Core,
    query: Query,
    evidence: Evidence,
    *,
    codes: bool,
    keep: Names = (),
    ignore: Names = (),
    decode: bool = False,
    place: Place | None = None,
) -> tuple[Answer, Batch]:
    """Answer the query once for each row of a table."""
    keep, ignore = name_list(keep), name_list(ignore)
    reads = _reading(query, evidence, keep, ignore) if is_foreign(evidence) else None
    sources = columns_of(core, evidence, reads)
    names = [name for name, _ in sources]
    variables, table, used, ignored = match_rows(
        core, query, sources, index_of(evidence), codes, keep, ignore
    )
    # The plan follows the number of rows, and decides between states that tie.
    first, expected = (place.first, place.total if decode else 0) if place else (0, 0)
    answer = graph_query.answer_rows(
        query, np.array(variables, np.uint32), table, decode, first, expected
    )
    kept = {name: _own_copy(sources[native_core.find_column(name, names)][1]) for name in keep}
    return Answer(*answer), Batch(used, ignored, kept, table.rows.labels)
