"""Several series: matching parameters and inputs to them by name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from latens._arrays import Floats, as_array, is_pandas
from latens._errors import InputError
from latens._table import Table

Keys = Sequence[Any]


class ParamDraws(NamedTuple):
    """Draws of every parameter: (draws, series) for those in `per_series`, else (draws,), first."""

    values: dict[str, Floats]
    per_series: frozenset[str]
    keys: Keys


def keys_of(table: Table | None) -> Keys:
    """Return what each series is called; without names, its position. Empty for plain data."""
    if table is None or table.rows.lengths is None:
        return ()
    return range(len(table.rows.lengths)) if table.rows.keys is None else table.rows.keys


def places(known: Keys, wanted: Keys, what: str) -> list[int]:
    """Find each of the data's series among those that something else has."""
    if not wanted:
        raise InputError(f"{what} is given for each series, so the data needs by= or lengths=")
    place = {key: i for i, key in enumerate(known)}
    for key in wanted:
        if key not in place:
            raise InputError(f"{what} has nothing for the series {key!r}")
    return [place[key] for key in wanted]


def param_values(name: str, value: Any, keys: Keys) -> Floats:
    """Copy a parameter's value. A dict, or with several series a Series, has one for each."""
    what = f"params[{name!r}]"
    if isinstance(value, Mapping) or (keys and is_pandas(value, "Series")):
        known, values = zip(*value.items(), strict=True) if len(value) else ((), ())
        value = [values[i] for i in places(known, keys, what)]
    return as_array(value, what).copy()


def drawn_values(draws: ParamDraws, keys: Keys) -> tuple[int, tuple[tuple[str, Floats], ...]]:
    """Count the draws, and give each parameter's for the data's series."""
    pairs = tuple(
        (name, values[:, places(draws.keys, keys, f"the posterior of {name!r}")])
        if name in draws.per_series
        else (name, values)
        for name, values in draws.values.items()
    )
    return len(pairs[0][1]), pairs
