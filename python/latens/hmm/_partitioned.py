"""A model's verbs, and the passes of a fit, on the partitions of a Dask DataFrame."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from latens._dask.pieces import Piece, Pieces, empty_like, read_by
from latens._dask.results import Parts, on_workers
from latens._dask.tasks import Client
from latens._errors import Error, moved_to_row
from latens._forms import Data
from latens._native import chain
from latens._results import Result
from latens._table import By, Rows
from latens.hmm._sparse import Sparse

if TYPE_CHECKING:
    from latens.hmm._model import Model

_Result = TypeVar("_Result", bound=Result)
_BY_ROW = ("probs", "predicted", "increments", "states")
_TOTALS = ("loglik", "logprob", "transition_counts")


def _loglik(piece: Piece, model: "Model", per_sequence: bool) -> Any:
    return chain.loglik(model._handle, piece._table, per_sequence)


def loglik(
    client: Client, model: "Model", frame: Data, layout: tuple[Any, By, bool], per_sequence: bool
) -> Any:
    """Add up the pieces' log-likelihoods. `layout` is (lengths, by, codes)."""
    reading = read_by(*layout, model._names)
    model.loglik(empty_like(frame), by=reading.by, codes=reading.codes)
    pieces = Pieces(client, frame, reading, aligned=False)
    each = pieces.collect(_loglik, model, per_sequence)
    return np.concatenate(each) if per_sequence else sum(each)


def _add(values: list[Any]) -> Any:
    first = values[0]
    if isinstance(first, Sparse):
        return first.with_values(sum(value.values for value in values))
    return None if first is None else sum(values)


def _totals(result: Result) -> dict[str, Any]:
    return {name: value for name, value in vars(result).items() if name in _TOTALS}


def _gather(parts: Parts, empty: Any, totals: dict[str, Any], sequences: Rows) -> Any:
    names = [name for name in _BY_ROW if name in vars(empty)]
    rows, *columns = zip(*parts.fetch(attrgetter("_rows", *names)), strict=True)
    order = np.concatenate([own.arrange(at) for own, at in zip(rows, parts.places, strict=True)])
    whole = sequences._replace(
        order=None if (order[1:] > order[:-1]).all() else order.astype(np.uintp),
        labels=parts.join_indexes([own.labels for own in rows]),
    )
    arrays = dict(zip(names, map(parts.join, columns), strict=True))
    return replace(empty, _rows=whole, _seen=None, **arrays, **totals)


def infer(
    client: Client,
    verb: Callable[..., _Result],
    frame: Data,
    layout: tuple[Any, By, bool],
    **more: Any,
) -> _Result:
    """Call a model's bound method, such as `smooth`, on each piece."""
    model: Model = verb.__self__  # type: ignore[attr-defined]
    reading = read_by(*layout, model._names)
    verb = partial(verb, codes=reading.codes, **more)
    empty = verb(empty_like(frame), by=reading.by)
    pieces = Pieces(client, frame, reading, aligned=True)
    parts = Parts(pieces, verb)
    each = parts.fetch(_totals)
    totals = {name: _add([own[name] for own in each]) for name in each[0]}
    sequences = Rows(pieces.bounds[-1], pieces.lengths, keys=pieces.keys)
    return on_workers(empty, parts, totals, partial(_gather, parts, empty, totals, sequences))


@contextmanager
def as_partitions(pieces: Pieces, answer: Callable[[Piece, bytes], bytes]) -> Iterator[Any]:
    """Give what py_partitions reads, and number the rows of a refusal as the frame does."""
    pieces.balance()
    n_sequences = 1 if pieces.lengths is None else len(pieces.lengths)
    try:
        yield partial(pieces.ask, answer), pieces.sizes, n_sequences, pieces.digests
    except Error as error:
        if error.row is None:
            raise
        raise moved_to_row(error, pieces.place_of(error.row)) from None
