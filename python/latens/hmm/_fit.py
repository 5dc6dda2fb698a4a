"""Maximum-likelihood parameters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import is_pandas
from latens._checkpoint import CheckpointPath, checkpointing
from latens._columns import as_column
from latens._dask.pieces import Piece, Pieces, empty_like, read_by
from latens._dask.tasks import Client, workers_for
from latens._errors import InputError
from latens._forms import Data, index_of, is_dask, lists_named_rows, settled
from latens._labels import Names, as_names, spell
from latens._native import core, hmm_checking, hmm_fit
from latens._settings import Seed, as_seed
from latens._table import By, Native, Table, as_native, as_table, check_index
from latens.hmm._emissions import Columns, as_columns
from latens.hmm._fitted import Comparison, Fit, as_fit
from latens.hmm._model import Model
from latens.hmm._partitioned import as_partitions
from latens.hmm._posterior import Priors, listed_priors, prior_handles
from latens.hmm._transitions import is_stationary

if TYPE_CHECKING:
    from latens._native import hmm as native

_Value = TypeVar("_Value")
Each: TypeAlias = _Value | Mapping[Any, _Value] | None
"""An option for every emission, or a dict of it by the keys of `emission`."""

_NOT_SENT = frozenset(["data", "by", "lengths", "column", "symbols", "client", "checkpoint"])
"""Keywords that a worker has no use for, as they are already in the table or the shapes."""


def _compare(table: Native, options: dict[str, Any], states: Sequence[Any]) -> Comparison:
    options = options | {"states": None}
    each, by_aic, by_bic, summary = hmm_checking.compare(table, options, states)
    fits = dict(zip(states, map(as_fit, each), strict=True))
    best: dict[str, Any] = each[by_bic] | {"_summary": summary}
    return Comparison(**best, fits=fits, by_aic=states[by_aic], by_bic=states[by_bic])


def _shape(family: object, columns: object, own: dict[str, Any]) -> "native.Emission":
    if not isinstance(family, str):
        raise InputError(
            f'an emission is {family!r:.80}, but the name of a family, such as "normal", is '
            "needed; to start from given parameters, pass a Model as start"
        )
    own["covariates"] = as_columns(own.pop("emission_covariates", None))
    return family, as_columns(columns), as_names(own.pop("symbols", None), "symbols"), [], own


def _shapes(emission: object, column: Columns, each: dict[str, Any]) -> list["native.Emission"]:
    """Describe the emissions to fit, with the options of `each` shared out among them."""
    each = {name: value for name, value in each.items() if value is not None}
    if emission is None:
        if each or column is not None:
            raise InputError(f"{[*each, 'column'][0]} goes with emission; a start has its own")
        return []
    if isinstance(emission, Mapping) and column is not None:
        raise InputError("emission already names its columns, so column does not apply")
    families = emission if isinstance(emission, Mapping) else {as_columns(column): emission}
    own: dict[Any, dict[str, Any]] = {key: {} for key in families}
    for name, value in each.items():
        if not isinstance(value, Mapping):
            lagged = [key for key in own if name == "centred" and own[key].get("lags")]
            value = dict.fromkeys(lagged or own, value)
        elif emission is not families or not set(value) <= set(own):
            raise InputError(f"{name} is a dict, so emission needs to be one, with those keys")
        for key, item in value.items():
            own[key][name] = item
    return [_shape(family, key, own[key]) for key, family in families.items()]


def _names_read(shapes: list["native.Emission"], covariates: Names | None) -> Names | None:
    names = [*(covariates or ())]
    for _, columns, _, _, settings in shapes:
        if not columns:
            return None
        names += [*columns, *(settings["covariates"] or ())]
        if isinstance(trials := settings.get("trials"), str):
            names.append(trials)
    return tuple(names) or None


def _part_known(table: Table, known: Data) -> tuple[Table, Table]:
    """Give the data without the known states, and those alone."""
    columns = list(table.columns)
    if isinstance(known, str):
        column = columns.pop(core.find_column(known, [column.name for column in columns]))
    else:
        column = as_column(None, known)
        if len(column.values) != table.rows.size:
            raise InputError(
                f"known has {len(column.values)} rows, but the data has {table.rows.size}"
            )
        check_index("known", index_of(known), table.rows.labels)
        column = column._replace(values=table.rows.arrange(column.values))
    return table._replace(columns=tuple(columns)), table._replace(columns=(column,))


def _refuse_listed_sequences(data: Data) -> None:
    """Refuse a few long arrays or lists, which are likelier to be sequences than wide rows."""
    if not isinstance(data, list | tuple) or not data or lists_named_rows(data):
        return
    is_run = isinstance(data[0], list | tuple) or getattr(data[0], "ndim", 0) == 1
    if is_run and len(data[0]) > len(data):
        raise InputError(
            f"the data is a list of {len(data)} arrays, which may be rows or sequences; make rows "
            "one 2-D array, or lay sequences end to end and pass lengths"
        )


def _as_options(given: Mapping[str, Any]) -> tuple[dict[str, Any], Names | None]:
    """Convert the keywords of `fit`, and name the columns that it reads if it names any."""
    options = dict(given)
    option = options.get
    start, states = option("start"), option("states")
    if start is not None and not isinstance(start, Model):
        raise InputError(f"start is {start!r:.80}, but a Model is needed")
    if option("initial") is not None and not is_stationary(option("initial")):
        raise InputError(
            'initial can only be "stationary"; to hold it at given numbers, pass a Model as start '
            'with fixed=["initial"]'
        )
    for name in ("direct", "standard_errors"):
        if not isinstance(option(name), bool | np.bool_ | None):
            raise InputError(f"{name} is {option(name)!r:.80}, but True, False or None is needed")
    each = ("symbols", "lags", "centred", "emission_covariates", "trials", "components")
    shapes = _shapes(option("emission"), option("column"), {name: option(name) for name in each})
    options |= {
        name: as_columns(option(name)) for name in ("transition_covariates", "tied", "fixed")
    }
    options.update(emissions=shapes or None, start=start._handle if start else None)
    if isinstance(states, list | tuple):
        options["states"] = as_names(states, "states")
    if option("seed") is not None:
        options["seed"] = as_seed(option("seed"))
    weights = option("concentration"), option("stickiness")
    if option("prior") is not None or any(weight is not None for weight in weights):
        options["prior"] = *weights, prior_handles(option("prior")), False
    return options, start._names if start else _names_read(shapes, options["transition_covariates"])


def _add_data(
    data: Data, options: dict[str, Any], names: Names | None
) -> tuple[Native, dict[str, Any]]:
    data = settled(data)
    _refuse_listed_sequences(data)
    known = options.get("known")
    layout = options.get("lengths"), options.get("by"), options.get("codes", False)
    if known is None:
        return as_native(data, *layout, names), options
    is_series = is_pandas(known, "Series") and is_pandas(data, "DataFrame")
    if is_series and known.name in data and known.equals(data[known.name]):
        known = spell(known.name)
    names = (*names, known) if names and isinstance(known, str) else names
    table, options["known"] = _part_known(as_table(data, *layout, names, series=True), known)
    return table, options


def _answer(known: str | None, piece: Piece, request: bytes) -> bytes:
    table, states = (piece._table, None) if known is None else _part_known(piece._table, known)
    return hmm_fit.partition_task(table, states, request)


@contextmanager
def _job(data: Data, given: Mapping[str, Any]) -> Iterator[tuple[Native, dict[str, Any]]]:
    """Convert the data and the keywords, with the partitions or the workers of any client."""
    client, known = given["client"], given["known"]
    if client is None or not is_dask(data):
        table, options = _add_data(data, *_as_options(given))
        sent = {key: value for key, value in options.items() if key not in _NOT_SENT}
        owners = [given["start"], *listed_priors(given["prior"])]
        options["workers"] = workers_for(client, "hmm_fit.task", (table, sent), owners)
        yield table, options
        return
    if not isinstance(known, str | None):
        raise InputError("with a Dask DataFrame, known must be the name of a column")
    options, names = _as_options(given)
    only = (*names, known) if names and known else names
    reading = read_by(given["lengths"], given["by"], given["codes"], only)
    table, options = _add_data(empty_like(data), options, names)
    pieces = Pieces(client, data, reading, aligned=False)
    with as_partitions(pieces, partial(_answer, known)) as partitions:
        yield table, options | {"partitions": partitions}


def fit(
    data: Data,
    states: int | range | list[int] | list[str] | tuple[str, ...] | None = None,
    emission: str | Mapping[Any, str] | None = None,
    *,
    column: Columns = None,
    sort_by: str | None = None,
    symbols: Each[Iterable[object]] = None,
    lags: Each[int] = None,
    centred: Each[bool] = None,
    emission_covariates: Each[Columns] = None,
    trials: Each[int | str] = None,
    components: Each[int] = None,
    initial: str | None = None,
    order: int | None = None,
    transition_covariates: Columns = None,
    dwell: str | None = None,
    longest_dwell: int | None = None,
    tied: Columns = None,
    fixed: Columns = None,
    known: Data = None,
    start: Model | None = None,
    prior: Priors = None,
    concentration: float | None = None,
    stickiness: float | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    direct: bool | None = None,
    standard_errors: bool | None = None,
    level: float | None = None,
    seed: Seed = None,
    checkpoint: CheckpointPath = None,
    checkpoint_every: float | None = None,
    lengths: ArrayLike | None = None,
    by: By = None,
    codes: bool = False,
    client: Client = None,
) -> Fit:
    """Fit a model by maximum likelihood, from starting values of its own or from `start`.

    `states` is their number, or a list of names. `emission` is a family's name, for every column
    or those that `column` names, or a dict from a column's name (or a tuple of names) to a
    family's. The options from `symbols` to `components` apply to every emission, or are dicts with
    some of those keys. `trials` is a number or a column's name.

    States are sorted by their "mean", or with `sort_by` by their "spread", and then named. Where
    the two orders conflict, names need `sort_by`.

    A range of `states`, or without `known` a list of integers, fits each number and gives a
    `Comparison` of their AIC and BIC.

    `initial` may be "stationary". `order` is how many states a transition depends on, and `dwell`
    names a family of dwell times. `tied` lists the parameters that all states share, such as "sd",
    and `fixed` those that keep their values in `start`, such as "transition[0]". `known` is a
    column's name, or a value for each row: its state, or missing.

    With any of `prior` (which may be "default"), `concentration` and `stickiness`, as in
    `posterior`, the fit is the posterior's mode.

    With `start`, states keep their names and order, and zeros stay zero. `tol` bounds the
    log-likelihood still to gain; with 0, exactly `max_iter` updates are made. `direct` forces or
    forbids direct maximisation, and `standard_errors` those, with intervals at `level`. An option
    left as None has the library's default, and the seed's is fixed.

    `checkpoint` is a file in which the work is saved every `checkpoint_every` seconds, and from
    which the same call resumes.

    With a Dask `client`, a Dask DataFrame is fitted where its partitions lie; for any other data,
    each start is a task.
    """
    with _job(data, locals()) as job, checkpointing(checkpoint, checkpoint_every):
        if isinstance(states, range) or (
            isinstance(states, list | tuple)
            and known is None
            and all(isinstance(count, int | np.integer) for count in states)
        ):
            return _compare(*job, states)
        return as_fit(hmm_fit.fit(*job))
