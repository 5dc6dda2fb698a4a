"""A table of evidence that is a Dask DataFrame: each partition is a batch on its worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from latens._dask.pieces import Piece, Pieces, empty_like
from latens._dask.results import Parts, on_workers
from latens._dask.tasks import Client
from latens._results import import_pandas
from latens.graph._outcome import Outcome
from latens.graph._query import Evidence, Options, Place
from latens.graph._results import Decoded, Marginals

_Answer = TypeVar("_Answer", Marginals, Decoded)
_BY_ROW = ("_values", "log_z", "states", "log_weight")


def _answer(piece: Piece, ask: Callable[..., Any], options: Options, total: int) -> Any:
    return ask(piece.frame, options, Place(piece.places[0] if len(piece.places) else 0, total))


def _without_model(result: Any) -> dict[str, Any]:
    return {key: value for key, value in vars(result).items() if key != "_core"}


def _worst(parts: Parts, each: list[Outcome]) -> Outcome:
    def by_row(name: str) -> Any:
        values = [getattr(own, name) for own in each]
        return parts.join(values) if np.ndim(values[0]) else values[0]

    def extreme(name: str, choose: Callable[..., Any]) -> Any:
        values = [getattr(own, name) for own in each]
        return choose((value for value in values if value is not None), default=None)

    return each[0]._replace(
        **{name: by_row(name) for name in ("converged", "lower", "upper")},
        **{name: extreme(name, max) for name in ("iterations", "rhat", "standard_error")},
        exact=all(own.exact for own in each),
        ess=extreme("ess", min),
        warning=reduce(lambda first, own: first or own.warning, each, each[0].warning),
    )


def _gather(parts: Parts, empty: Any) -> Any:
    each = parts.fetch(_without_model)
    arrays = {key: parts.join([own[key] for own in each]) for key in _BY_ROW if key in each[0]}
    batches, pandas = [own["_batch"] for own in each], import_pandas()
    kept = {
        name: pandas.concat([pandas.Series(batch.kept[name]) for batch in batches]).array
        for name in batches[0].kept
    }
    labels = parts.join_indexes([batch.labels for batch in batches])
    return replace(
        empty,
        _outcome=_worst(parts, [Outcome(*own["_outcome"]) for own in each]),
        _batch=batches[0]._replace(kept=kept, labels=labels),
        **arrays,
    )


def by_partition(
    client: Client, ask: Callable[..., _Answer], frame: Evidence, options: Options
) -> _Answer:
    """Call ``ask(rows, options, place)`` on each partition."""
    empty = ask(empty_like(frame), options, None)
    pieces = Pieces(client, frame, None, aligned=True)
    parts = Parts(pieces, _answer, ask, options | {"seed": empty.seed}, pieces.bounds[-1])
    parts.fetch(type)
    at_hand = {"_core": empty._core, "_targets": empty._targets}
    return on_workers(empty, parts, at_hand, partial(_gather, parts, empty))
