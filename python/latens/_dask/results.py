"""Results whose rows stay on the workers until they are asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from latens._dask.pieces import Piece, Pieces, Places, listed
from latens._dask.tasks import Future, gather, raise_first, same
from latens._errors import Error
from latens._results import Result, brief, import_pandas

_Result = TypeVar("_Result", bound=Result)


@dataclass(frozen=True)
class Part:
    """A piece's result, or its frame, and where its rows lie in the data."""

    result: Any
    places: Places

    def __sizeof__(self) -> int:
        """Tell the scheduler what it would cost to move."""
        held = list(vars(self.result).values()) if isinstance(self.result, Result) else self.result
        return int(import_module("dask.sizeof").sizeof(held))


def _solve(piece: Piece, function: Callable[..., Result], *arguments: Any) -> Part:
    return Part(function(piece, *arguments), piece.places)


def _pick(function: Callable[[Any], Any], part: Part | Error) -> Any:
    return part if isinstance(part, Error) else function(part.result)


def _open(part: Part | Error) -> Part:
    if isinstance(part, Error):
        raise part
    return part


def _places(part: Part | Error) -> Places:
    return _open(part).places


def _as_frame(part: Part | Error) -> Part:
    found = _open(part)
    return Part(found.result.to_pandas(), found.places)


def _between(first: int, end: int, part: Part) -> Part:
    frame, places = part.result, part.places
    if isinstance(places, range):
        return part
    own = slice(*np.searchsorted(places, [first, end]))
    return Part(frame.iloc[own], places[own])


def _as_partition(*parts: Part) -> Any:
    if len(parts) == 1:
        return parts[0].result
    order = np.argsort(np.concatenate([listed(part.places) for part in parts]), kind="stable")
    return import_pandas().concat([part.result for part in parts]).iloc[order]


class Parts:
    """The result of ``function(piece, *arguments)`` for each piece, on the workers."""

    def __init__(self, pieces: Pieces, function: Callable[..., Result], *arguments: Any) -> None:
        self.client, self.bounds = pieces.client, pieces.bounds
        self._sources, self._divisions = pieces.sources, pieces.divisions
        self._futures: list[Future] = pieces.start(_solve, function, *arguments)

    def fetch(self, function: Callable[[Any], Any]) -> list[Any]:
        """Return what a function makes of each result, or raise the first refusal."""
        pick = partial(_pick, function)
        futures = self.client.map(pick, self._futures, key="latens-fetch", pure=False)
        return raise_first(gather(self.client, futures))

    @cached_property
    def places(self) -> list[NDArray[np.intp]]:
        """Where each piece's rows lie in the frame."""
        futures = self.client.map(_places, self._futures, pure=False)
        return [listed(own) for own in gather(self.client, futures)]

    def join(self, arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Put the pieces' arrays together, in the frame's order of rows."""
        whole = np.empty((self.bounds[-1], *arrays[0].shape[1:]), arrays[0].dtype)
        for places, array in zip(self.places, arrays, strict=True):
            whole[places] = array
        return whole

    def join_indexes(self, indexes: Sequence[Any]) -> Any:
        """Likewise for pandas indexes."""
        order = np.argsort(np.concatenate(self.places), kind="stable")
        return indexes[0].append(list(indexes[1:])).take(order)

    def to_dask(self, empty: Any) -> Any:
        """Make a frame of each result's `to_pandas`, cut as the data was. `empty` has no rows."""
        delayed = import_module("dask").delayed
        shares: list[list[Any]] = [[] for _ in self.bounds[1:]]
        for future, sources in zip(self._futures, self._sources, strict=True):
            frame = delayed(_as_frame)(future)
            for i in sources:
                shares[i].append(delayed(_between)(self.bounds[i], self.bounds[i + 1], frame))
        partitions = [delayed(_as_partition)(*own) if own else delayed(empty) for own in shares]
        divisions = None if self._divisions[0] is None else self._divisions
        return import_module("dask.dataframe").from_delayed(
            partitions, empty, divisions, verify_meta=False
        )


class _OnWorkers:
    """Stands in for a result. Its totals are here, and any other field gathers all the rows."""

    _parts: Parts
    _empty: Result
    _totals: Mapping[str, Any]
    _gather: Callable[[], Result]

    @cached_property
    def _whole(self) -> Result:
        return self._gather()

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._whole, name)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return same, (self._whole,)

    def __repr__(self) -> str:
        totals = [(key, value) for key, value in self._totals.items() if key[0] != "_"]
        shown = "".join(f"{key}={brief(value)}, " for key, value in totals)
        return f"{type(self).__name__}({shown}<{self._parts.bounds[-1]} rows on the workers>)"

    def to_dask(self) -> Any:
        """Return `to_pandas` as a Dask DataFrame with the data's partitions."""
        return self._parts.to_dask(self._empty.to_pandas())


@cache
def _stand_in(kind: type) -> type:
    return type(kind.__name__, (_OnWorkers, kind), {"__doc__": kind.__doc__})


def on_workers(
    empty: _Result, parts: Parts, totals: Mapping[str, Any], gather_all: Callable[[], _Result]
) -> _Result:
    """Make a result of the class of `empty`, which is that of no rows."""
    kind: type = type(empty)
    result: _Result = object.__new__(_stand_in(kind))
    vars(result).update(totals, _parts=parts, _empty=empty, _totals=totals, _gather=gather_all)
    return result
