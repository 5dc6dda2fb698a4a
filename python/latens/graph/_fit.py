"""Learning a model's tables from rows."""

from collections.abc import Sequence
from dataclasses import field
from itertools import groupby, product
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import Floats, read_only
from latens._checkpoint import CheckpointPath, checkpointing
from latens._errors import InputError
from latens._forms import index_of
from latens._labels import name_list
from latens._native import core as native_core
from latens._native import graph_fit
from latens._results import Result, data_frame, result
from latens._settings import Seed, as_seed
from latens._table import check_index
from latens.graph._core import Core, Names, list_entries
from latens.graph._model import Model, adopt
from latens.graph._query import Evidence, is_batch, prepare
from latens.graph._rows import columns_of, match_rows
from latens.graph._spec import Factor, as_factors

if TYPE_CHECKING:
    import pandas as pd


@result
class Report(Result):
    """How a fit went. `loglik` is the true log likelihood of its model only if `exact`."""

    loglik: float
    objective: float
    """What was maximised: `loglik` less the penalty, or plus the log of the prior."""
    method: str
    exact: bool
    converged: bool
    stop_reason: str
    iterations: int
    n_parameters: int
    """A Bayes net's free probabilities, or else the weights that are not 0."""


@result
class Fit(Report):
    """A model with fitted tables."""

    model: Model
    restarts: int = field(repr=False)
    hidden: tuple[str, ...]
    """The variables that no row observes."""
    unseen: dict[str, list[tuple[str, ...]]]
    """By variable of a Bayes net, the states of its parents that the data says nothing about."""
    counts: dict[str, Floats] = field(repr=False)
    """By variable of a Bayes net, the rows that each entry of its table is expected to hold."""
    used: tuple[str, ...] = field(repr=False)
    ignored: tuple[str, ...]

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each entry of each table."""
        factors = self.model.factors
        _, scopes, states = list_entries(self.model._core, factors)
        values = np.concatenate([[], *(table for _, table in factors)], axis=None)
        counts = np.concatenate(list(self.counts.values()), axis=None) if self.counts else np.nan
        return data_frame({"scope": scopes, "states": states, "value": values, "count": counts})


def _name_unseen(
    core: Core, tables: Sequence[Factor], pairs: Any
) -> dict[str, list[tuple[str, ...]]]:
    unseen: dict[str, list[tuple[str, ...]]] = {}
    names = dict(zip(core.variables, core.states(None), strict=True)) if len(pairs) else {}
    variables, rows = pairs.T.tolist()
    for v, own in groupby(zip(variables, rows, strict=True), itemgetter(0)):
        scope = tables[v][0]
        every = list(product(*map(names.__getitem__, scope[:-1])))
        unseen[scope[-1]] = [every[row] for _, row in own]
    return unseen


def fit(
    model: Model,
    data: Evidence,
    *,
    weights: str | ArrayLike | None = None,
    ignore: Names = (),
    codes: bool = False,
    tied: bool = False,
    warm_start: bool = False,
    prior: float | None = None,
    ess: float | None = None,
    model_weight: float | None = None,
    restarts: int | None = None,
    seed: Seed = None,
    method: str | None = None,
    l1: float | None = None,
    l2: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    memory: float | None = None,
    max_operations: float | None = None,
    checkpoint: CheckpointPath = None,
    checkpoint_every: float | None = None,
) -> Fit:
    """Fit new tables to the variables and scopes of `model`, from a table with a row for each case.

    Cells may be missing at random, and a variable without a column is hidden. `weights`, or the
    column that it names, says how many times each row counts. With `tied`, factors that share a
    table go on sharing one; with `warm_start`, the search starts from the model's tables.

    A Bayes net is fitted by counting or EM. Each entry's count is raised by `prior`, by `ess`
    divided by its table's size, and by `model_weight` times its probability in `model`. A Markov
    network is fitted by `method` "exact", "bp" or "pseudo", with penalties `l1` and `l2`.

    `checkpoint` is a file in which the work is saved, and from which the same call resumes.
    """
    if not isinstance(model, Model):
        raise InputError(f"the model is {model!r:.80}, but a graph.Model is needed")
    if not is_batch(data):
        raise InputError(f"the data is {data!r:.80}, but a table of rows is needed")
    sources, ignore = columns_of(model._core, data), name_list(ignore)
    if isinstance(weights, str):
        ignore.append(weights)
        weights = sources[native_core.find_column(weights, [name for name, _ in sources])][1]
    core, query = prepare(model._core, None, None, {})
    columns, rows, used, ignored = match_rows(
        core, query, sources, index_of(data), codes, [], ignore
    )
    check_index("weights", index_of(weights), rows.rows.labels)
    options = {
        "tied": tied,
        "warm_start": warm_start,
        "max_iter": max_iter,
        "tol": tol,
        "prior": prior,
        "ess": ess,
        "model_weight": model_weight,
        "restarts": restarts,
        "l1": l1,
        "l2": l2,
        "memory": memory,
        "max_operations": max_operations,
        "method": method,
        "seed": None if seed is None else as_seed(seed),
    }
    with checkpointing(checkpoint, checkpoint_every):
        handle, report, n_starts, hidden, unseen, flat = graph_fit.fit(
            core.handle, columns, rows, weights, options
        )
    tables = (
        ()
        if flat is None
        else as_factors(core.describe(), core.variables, read_only(flat), packed=True)
    )
    return Fit(
        *report,
        adopt(handle),
        n_starts,
        tuple(core.variables[v] for v in hidden.tolist()),
        {} if unseen is None else _name_unseen(core, tables, unseen),
        {scope[-1]: table for scope, table in tables},
        used,
        ignored,
    )
