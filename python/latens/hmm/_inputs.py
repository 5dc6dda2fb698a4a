"""The covariates and trials of rows that are yet to be drawn or forecast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from latens._arrays import Floats
from latens._errors import Error, InputError
from latens._forms import Data, settled
from latens._labels import Names
from latens._native import chain, core
from latens._native import hmm as native
from latens._table import By, Native, Rows, Table, as_table, has_keys, pick_sequences


def input_columns(table: Table, names: Names) -> dict[str, NDArray[Any]]:
    """Copy the columns that the library has read as `names`, in the user's order of rows."""
    found = [column.name for column in table.columns]
    columns = {}
    for i, name in enumerate(names):
        _, values, labels = table.columns[core.find_column(name, found) if any(found) else i]
        own = values.copy() if labels is None else np.array(labels, object)[values]
        columns[name] = table.rows.restore(own)
    return columns


def _in_order_of(table: Table, keys: Any) -> Table:
    """Lay out the sequences of `table` as those of `keys`, each of which needs as many rows."""
    rows = table.rows
    assert rows.lengths is not None and rows.keys is not None
    counts = dict(zip(rows.keys, rows.lengths.tolist(), strict=True))
    steps = max((counts.get(key, 0) for key in keys), default=0)
    for key in keys:
        if key not in counts or counts[key] != steps:
            raise InputError(
                f"inputs has {counts.get(key, 0)} rows for sequence {key!r}, but each sequence "
                "needs one for each step"
            )
    places = {key: i for i, key in enumerate(rows.keys)}
    picked = pick_sequences(table, [places[key] for key in keys])
    return picked._replace(rows=picked.rows._replace(lengths=None))


def future_inputs(
    inputs: Data, names: Names, steps: int | None, past: Rows, by: By
) -> tuple[int, Table | None]:
    """Give the steps of a forecast, and its inputs in the order of the past's sequences."""
    if inputs is None:
        return 1 if steps is None else steps, None
    inputs = settled(inputs)
    keyed = past.keys is not None and has_keys(inputs, by)
    n_sequences = 1 if past.lengths is None else max(len(past.lengths), 1)
    series = keyed or n_sequences == 1
    table = as_table(inputs, None, by if keyed else None, False, names or None, series=series)
    table = _in_order_of(table, past.keys) if keyed else table
    return max(table.rows.size // n_sequences, 1) if steps is None else steps, table


def forecast_arrays(
    model: "native.Handle", data: Native, steps: int, inputs: Table | None, level: float | None
) -> list[Floats]:
    """Forecast. A row at fault may be of either table, so each is then tried alone."""
    try:
        return native.forecast(model, data, steps, inputs, level)
    except Error as error:
        if error.row is None or inputs is None:
            raise
        fault = error
    chain.filter(model, data)
    data = data if isinstance(data, Table) else as_table(data)
    lengths = data.rows.lengths
    no_rows = Rows(0, None if lengths is None else np.zeros_like(lengths))
    columns = tuple(column._replace(values=column.values[:0]) for column in data.columns)
    native.forecast(model, Table(columns, no_rows, data.codes), steps, inputs, level)
    raise fault
