"""Evidence and options as the library takes them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np

from latens._arrays import States, as_array, is_missing
from latens._checkpoint import Saving
from latens._columns import as_cells, factorize
from latens._errors import InputError
from latens._forms import (
    by_name,
    is_dask,
    is_frame,
    lists_named_rows,
)
from latens._labels import in_order, spell
from latens._native import graph as native
from latens._results import Result
from latens._settings import Seed, as_seed
from latens.graph._core import Core, Names, Positions

Evidence: TypeAlias = Any
"""For one query: a dict or Series of states by variable, or a list with one for each variable.
For a query a row: a DataFrame, a dict of columns, or a matrix with a column for each variable.
None and NaN are not observed."""

TRUTHS = ("false", "true")


class Settings(TypedDict, total=False):
    """The keywords that every query takes."""

    soft: Mapping[Any, Any] | None
    """Soft evidence: for each variable named, a likelihood for each state, in order or by name."""
    do: Evidence
    """States to force on variables of a Bayes net, cutting them off from their parents."""
    codes: bool
    """Read integers in the evidence as positions of states, not as their names."""
    method: str | None
    """How to infer. The default, "exact", raises LimitError rather than approximate."""
    memory: float | None
    """The most bytes of working tables; a larger job is done in slices."""
    max_operations: float | None
    """Refuse a job of more multiply-adds than this."""
    max_iter: int | None
    """The most sweeps of an approximate method."""
    tol: float | None
    """It has converged once a sweep changes less than this. With 0, all the sweeps are made."""
    damping: float | None
    """The share of its old value that a message keeps, from 0 to below 1."""
    seconds: float | None
    """Stop an approximate method after about this long; for a table, on each row."""


class Options(Settings, total=False):
    """The keywords of a query: those of `Settings`, and a seed."""

    seed: Seed
    """Repeats a run of a method that uses random numbers."""


class JobOptions(Options, Saving, total=False):
    """The keywords of a query that can be saved and resumed."""


class JobSettings(Settings, Saving, total=False):
    """The same, for one that takes its seed apart."""


class Query(NamedTuple):
    """A latens_graph_query, with its model and targets."""

    graph: "native.Handle"
    given: States | None
    targets: Positions | None
    method: str | None
    memory: float | None
    max_operations: float | None
    max_iter: int | None
    tol: float | None
    damping: float | None
    seconds: float | None
    seed: int | None


class Answer(NamedTuple):
    """A query's array and its latens_graph_outcome. In a batch the logs are arrays too."""

    values: Any
    log_value: Any
    outcome: tuple[Any, ...]


class Place(NamedTuple):
    """Where some rows of evidence start in a larger table, and its number of rows."""

    first: int
    total: int


class Batch(NamedTuple):
    """What a result remembers of a table of evidence."""

    used: tuple[str, ...]
    ignored: tuple[str, ...]
    kept: dict[str, Any]
    labels: Any


def is_column(value: object) -> bool:
    """Tell a state for each row from a single state."""
    if isinstance(value, (str, int, float, bytes, list)):
        return isinstance(value, list)
    if (n_dims := getattr(value, "ndim", None)) is not None:
        return bool(n_dims)
    return isinstance(value, Iterable) and not isinstance(value, Mapping)


def is_batch(evidence: Evidence) -> bool:
    """Tell a table of evidence from a single set."""
    if isinstance(evidence, Mapping):
        return any(map(is_column, evidence.values()))
    if isinstance(evidence, list | tuple):
        return bool(evidence) and (is_column(evidence[0]) or lists_named_rows(evidence))
    if isinstance(evidence, np.ndarray):
        return evidence.ndim > (evidence.dtype.names is None)
    if is_frame(evidence) or is_dask(evidence) or isinstance(evidence, Iterator):
        return True
    # Draws, or the decodings of a table.
    return isinstance(evidence, Result) and np.ndim(getattr(evidence, "states", ())) == 2


def _state_text(value: object) -> str | None:
    if type(value) is str:
        return value or None
    value = value[()] if isinstance(value, np.ndarray) else value
    if isinstance(value, bool | np.bool_):
        return TRUTHS[int(value)]
    return None if is_missing(value) else spell(value) or None


def as_given(core: Core, evidence: Evidence, codes: bool) -> States | None:
    """Convert a single set of evidence."""
    if evidence is None:
        return None
    if is_batch(evidence):
        raise InputError(
            "this takes one state for each variable named, not a table or a list of them; "
            "for likelihoods, use soft"
        )
    if (cells := by_name(evidence)) is not None:
        variables = core.find(cells.keys())
        if len(set(variables.tolist())) < len(variables):
            twice = core.variables[np.bincount(variables).argmax()]
            raise InputError(f'the evidence names "{twice}" twice')
        texts = [_state_text(value) for _, value in cells.items()]
        return native.given(core.handle, variables, texts, codes)
    if not isinstance(evidence, list | tuple | np.ndarray) or np.ndim(evidence) != 1:
        raise InputError(
            f"the evidence is {evidence!r:.80}, but a dict of states by variable or a table is "
            "needed; a UAI evidence file is read by load_evidence"
        )
    if not isinstance(evidence, np.ndarray):
        return native.given(core.handle, None, [*map(_state_text, evidence)], codes)
    positions, distinct = factorize(as_cells(evidence), None)
    spelled = np.array([*map(_state_text, distinct), None], dtype=object)
    return native.given(core.handle, None, spelled[positions].tolist(), codes)


def weigh(core: Core, soft: Mapping[Any, Any]) -> "native.Handle":
    """Add soft evidence."""
    if not isinstance(soft, Mapping):
        raise InputError(f"soft is {soft!r:.80}, but a dict of likelihoods by variable is needed")
    variables = core.find(soft.keys())
    weights = [np.zeros(0)]
    for states, (name, values) in zip(core.states(variables), soft.items(), strict=True):
        count, title = len(states), f'soft["{name}"]'
        weights.append(as_array(in_order(values, [states], title), title))
        if weights[-1].shape != (count,):
            raise InputError(
                f'soft["{name}"] has shape {weights[-1].shape}, but "{name}" has {count} states'
            )
    return native.weigh(core.handle, variables, np.concatenate(weights))


def prepare(
    core: Core, evidence: Evidence, targets: Names | None, options: Options
) -> tuple[Core, Query]:
    """Apply `do` and `soft`. Return the model that results, and the query to put to it."""
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(
            f"unexpected keyword {name!r}; the options are {[*Options.__annotations__]}"
        )
    codes = options.get("codes", False)
    if options.get("do") is not None:
        core = Core(native.intervene(core.handle, as_given(core, options["do"], codes)))
    if (soft := options.get("soft")) is not None:
        core = Core(weigh(core, soft))
    return core, Query(
        core.handle,
        as_given(core, evidence, codes),
        None if targets is None else core.find(targets),
        options.get("method"),
        options.get("memory"),
        options.get("max_operations"),
        options.get("max_iter"),
        options.get("tol"),
        options.get("damping"),
        options.get("seconds"),
        None if options.get("seed") is None else as_seed(options["seed"]),
    )
