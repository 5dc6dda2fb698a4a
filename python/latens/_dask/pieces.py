"""A Dask DataFrame as pieces that each hold whole sequences, and stay on the workers.

The library puts sequences in the order that they first appear. Each piece is a run of that order,
so the pieces laid end to end are the very table that one machine would see.
"""

import pickle
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from importlib import import_module
from operator import getitem
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latens._dask.tasks import (
    Client,
    Future,
    attempt,
    check_client,
    gather,
    large_graphs,
    raise_first,
    same,
    ship,
)
from latens._errors import Error, InputError, moved_to_row
from latens._forms import Data, is_dask
from latens._labels import folded, spell
from latens._order import find_times
from latens._results import import_pandas
from latens._table import By, Rows, Table, TableSource, as_table

Places: TypeAlias = range | NDArray[np.intp]
"""The positions of some rows in the whole frame, rising."""

_MOST_GROWTH = 2
"""A piece may be this many times the largest partition before all are cut afresh."""
_LEAST_GAIN = 1.05


class Piece(TableSource):
    """Some rows on a worker: a table of sequences, or else a frame of independent rows."""

    def __init__(self, data: Table | Any, places: Places) -> None:
        self.places, self.digest = places, 0
        if not isinstance(data, Table):
            self.frame = data
            return
        self._table = data
        for _, values, labels in data.columns:
            self.digest = zlib.crc32(repr(labels).encode(), self.digest)
            self.digest = zlib.crc32(np.ascontiguousarray(values).data, self.digest)
        if data.rows.lengths is not None:
            self.digest = zlib.crc32(data.rows.lengths.data, self.digest)

    def __sizeof__(self) -> int:
        """Tell the scheduler what it would cost to move."""
        if hasattr(self, "frame"):
            return int(import_module("dask.sizeof").sizeof(self.frame))
        return sum(column.values.nbytes for column in self._table.columns)


class Reading(NamedTuple):
    """How partitions become tables: the arguments of `as_table`."""

    by: By
    codes: bool
    only: Collection[str] | None


def _survey(frame: Data, by: By) -> Rows:
    if by is None:
        return Rows(len(frame))
    return as_table(frame, by=by, only=()).rows._replace(order=None, labels=None)


def _split(frame: Data, by: By, homes: NDArray[np.intp], first: int) -> dict[int, Any]:
    """Deal a partition's rows to the pieces that their sequences belong to."""
    rows = as_table(frame, by=by, only=()).rows
    assert rows.lengths is not None
    by_row = rows.restore(np.repeat(homes, rows.lengths.astype(np.intp)))
    order = np.argsort(by_row, kind="stable")
    hands = np.split(order, np.flatnonzero(np.diff(by_row[order])) + 1)
    return {int(by_row[hand[0]]): (frame.iloc[hand], hand + first) for hand in hands}


def _whole(first: int, frame: Data) -> tuple[Data, Places]:
    return frame, range(first, first + len(frame))


def _located(answer: Any, places: Places) -> Any:
    if isinstance(answer, Error) and answer.row is not None:
        return moved_to_row(answer, int(places[answer.row]))
    return answer


def _as_series(frame: Data, reading: Reading) -> Table:
    return as_table(frame, None, *reading, series=True)


def _join(reading: Reading | None, *shares: tuple[Data, Places]) -> Piece | Error:
    frame, places = shares[0]
    if len(shares) > 1:
        frame = import_pandas().concat([part for part, _ in shares])
        places = np.concatenate([listed(own) for _, own in shares])
    data = frame if reading is None else attempt(_as_series, frame, reading)
    return _located(data, places) if isinstance(data, Error) else Piece(data, places)


def _outline(piece: Piece | Error) -> tuple[int, int] | Error:
    return piece if isinstance(piece, Error) else (len(piece.places), piece.digest)


def _apply(piece: Piece, digest: int, function: Callable[..., Any], *arguments: Any) -> Any:
    if isinstance(piece, Error) or piece.digest != digest:
        return InputError(
            "a partition was lost with its worker, and had other rows when it was computed again; "
            "give a frame that comes out the same each time, such as one read from files"
        )
    return _located(attempt(function, piece, *arguments), piece.places)


def _apply_shipped(piece: Piece, digest: int, job: bytes) -> Any:
    return _apply(piece, digest, *pickle.loads(job))


def _apply_all(orders: bytes, pieces: list[Piece]) -> list[Any]:
    return [_apply(piece, *own) for piece, own in zip(pieces, pickle.loads(orders), strict=True)]


def listed(places: Places) -> NDArray[np.intp]:
    """Spell out positions."""
    return np.arange(places.start, places.stop) if isinstance(places, range) else places


def _place_of(piece: Piece, row: int) -> int:
    order = piece._table.rows.order
    return int(piece.places[row if order is None else order[row]])


def _key_names(by: By) -> list[Any]:
    names = [] if by is None else [by] if isinstance(by, str | int) else by
    if not isinstance(names, list | tuple) or not all(isinstance(n, str | int) for n in names):
        raise InputError(
            "with a Dask DataFrame, by must be the name of a column, or a list of them"
        )
    return list(names)


def read_by(lengths: object, by: By, codes: bool, only: Collection[str] | None) -> Reading:
    """Check the keywords that divide a Dask DataFrame into sequences."""
    if lengths is not None:
        raise InputError("with a Dask DataFrame, tell the sequences apart with by, not lengths")
    _key_names(by)
    return Reading(by, codes, only)


def empty_like(frame: Data) -> Data:
    """Return a Dask DataFrame's columns, with no rows, on which a call's arguments are tried."""
    if not is_dask(frame):
        raise InputError(
            "client shares this work out by partitions, so the data must be a Dask DataFrame; "
            "make one with dask.dataframe.from_pandas, or leave client out"
        )
    return frame._meta


def _only_what_is_read(frame: Data, reading: Reading | None) -> Data:
    if reading is None or reading.only is None or frame.ndim == 1:
        return frame
    wanted = {folded(spell(name)) for name in (*reading.only, *_key_names(reading.by))}
    spare = [(spell(name), column) for name, column in frame._meta.items()]
    for times in find_times(each for each in spare if folded(each[0]) not in wanted):
        wanted.add(folded(times.name))  # so that its order is checked, as on one machine
    return frame[[name for name in frame.columns if folded(spell(name)) in wanted]]


def _choose_homes(
    firsts: NDArray[np.intp], lengths: NDArray[np.uintp], sizes: Sequence[int]
) -> NDArray[np.intp]:
    """Give each sequence to the partition where it starts, unless that would overload one."""
    if np.bincount(firsts, lengths, 1).max() <= _MOST_GROWTH * max(sizes):
        return firsts
    before = np.cumsum(lengths) - lengths
    return (before * (len(sizes) / sum(sizes))).astype(np.intp)


def plan_moves(
    holders: Sequence[str | None], sizes: Sequence[int], n_threads: Mapping[str, int]
) -> dict[int, str]:
    """Give a new worker to each piece whose move evens out the rows for a thread."""
    loads = dict.fromkeys(n_threads, 0.0)
    held = [
        (size, i, own)
        for i, (size, own) in enumerate(zip(sizes, holders, strict=False))
        if own and own in loads
    ]
    for size, _, holder in held:
        loads[holder] += size / n_threads[holder]
    moves = {}
    for size, i, holder in sorted(held, reverse=True):
        other = min(loads, key=loads.__getitem__)
        if (loads[other] + size / n_threads[other]) * _LEAST_GAIN < loads[holder]:
            loads[holder] -= size / n_threads[holder]
            loads[other] += size / n_threads[other]
            moves[i] = other
    return moves


class Pieces:
    """The pieces of a frame. With no `reading`, each row stands alone.

    With `aligned`, Dask may not merge partitions, so that results can line up with the frame's.
    """

    def __init__(self, client: Client, frame: Data, reading: Reading | None, aligned: bool) -> None:
        self.client, self.divisions = check_client(client), frame.divisions
        self.lengths: NDArray[np.uintp] | None = None
        self.keys: list[Any] | None = None
        frame = _only_what_is_read(frame, reading)
        lazy = frame.to_delayed()
        if aligned and len(lazy) != frame.npartitions:
            lazy = frame.to_delayed(optimize_graph=False)
        with large_graphs():
            partitions = client.compute(lazy)
        surveys = self._survey(partitions, reading.by if reading else None)
        shares = self._share_out(partitions, surveys, reading)
        self.sources = [list(own) for own in shares]
        """The partitions that each piece has rows of."""
        join = import_module("dask").delayed(partial(_join, reading), name="latens-piece")
        with large_graphs():
            self.futures: list[Future] = client.compute([join(*own.values()) for own in shares])
        found = raise_first(gather(client, client.map(_outline, self.futures, pure=False)))
        self.sizes = np.array([size for size, _ in found], np.intp)
        self.digests = [digest for _, digest in found]

    def _survey(self, partitions: list[Future], by: By) -> list[Rows]:
        look = partial(attempt, partial(_survey, by=by))
        futures = self.client.map(look, partitions, key="latens-survey", pure=False)
        self.bounds = [0]
        """The first row of each partition, and then the number of rows."""
        for survey in (surveys := gather(self.client, futures)):
            if isinstance(survey, Error):
                raise _located(survey, range(self.bounds[-1], 1 << 62))
            self.bounds.append(self.bounds[-1] + survey.size)
        return surveys

    def _find_homes(self, surveys: list[Rows]) -> list[NDArray[np.intp]]:
        """For each partition, give the piece of each sequence that it has rows of."""
        seen: dict[Any, int] = {}
        numbers, counts = [], []
        for survey in surveys:
            own = (seen.setdefault(key, len(seen)) for key in survey.keys or ())
            numbers.append(np.fromiter(own, np.intp))
            counts.append(len(seen))
        self.keys, self.lengths = list(seen), np.zeros(len(seen), np.uintp)
        for own_numbers, survey in zip(numbers, surveys, strict=True):
            self.lengths[own_numbers] += np.asarray(survey.lengths)
        firsts = np.repeat(np.arange(len(surveys)), np.diff([0, *counts]))
        homes = _choose_homes(firsts, self.lengths, [survey.size for survey in surveys])
        return [homes[own_numbers] for own_numbers in numbers]

    def _share_out(
        self, partitions: list[Future], surveys: list[Rows], reading: Reading | None
    ) -> list[dict[int, Any]]:
        """For each piece, give its lazy share of each partition."""
        delayed = import_module("dask").delayed
        by = reading.by if reading else None
        filled = [i for i, survey in enumerate(surveys) if survey.size]
        if by is not None:
            homes = self._find_homes(surveys)
        elif reading and len(filled) > 1:
            raise InputError(
                f"without by, the rows are one sequence, but they lie in {len(filled)} partitions; "
                "name the column that tells sequences apart with by, or if there is only one, put "
                "it on one worker with .repartition(npartitions=1)"
            )
        else:
            homes = [np.array([i]) for i in range(len(surveys))]
        shares: dict[int, dict[int, Any]] = {}
        for i in filled or [0]:
            targets, first = np.unique(homes[i]).tolist() or [0], self.bounds[i]
            if len(targets) == 1:
                shares.setdefault(targets[0], {})[i] = delayed(_whole)(first, partitions[i])
                continue
            hands = delayed(_split)(partitions[i], by, homes[i], first)
            for target in targets:
                shares.setdefault(target, {})[i] = delayed(getitem)(hands, target)
        return [shares[target] for target in sorted(shares)]

    def start(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Start ``function(piece, *arguments)`` for each piece; the results stay on the workers."""
        job = ship(self.client, (function, *arguments))
        futures = self.client.map(_apply_shipped, self.futures, self.digests, job=job, pure=False)
        return list(futures)

    def collect(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Likewise, and return the results, or raise the first refusal."""
        return raise_first(gather(self.client, self.start(function, *arguments)))

    def _holders(self) -> list[str | None]:
        known = self.client.who_has(self.futures)
        return [min(known.get(future.key, ()), default=None) for future in self.futures]

    def balance(self) -> None:
        """Move pieces from the workers that have too many rows, for a job of many passes."""
        moves = plan_moves(self._holders(), self.sizes.tolist(), self.client.nthreads())
        for i, worker in moves.items():
            self.futures[i] = self.client.submit(
                same, self.futures[i], workers=[worker], allow_other_workers=True, pure=False
            )
        if moves:
            gather(self.client, self.client.map(_outline, self.futures, pure=False))

    @cached_property
    def _batches(self) -> list[list[int]]:
        """Pieces that lie together, in a batch for each of their worker's threads."""
        n_threads = self.client.nthreads()
        held: dict[str | None, list[int]] = {}
        for i, worker in enumerate(self._holders()):
            held.setdefault(worker, []).append(i)
        counts = {worker: min(len(own), n_threads.get(worker, 1)) for worker, own in held.items()}
        return [held[worker][i::n] for worker, n in counts.items() for i in range(n)]

    def ask(self, function: Callable[..., Any], questions: Sequence[Any]) -> list[Any]:
        """Return ``function(piece, question)`` for each piece whose question is not None.

        A task takes a batch of pieces, since the scheduler's time goes by tasks.
        """
        batches = [[i for i in batch if questions[i] is not None] for batch in self._batches]
        batches = [batch for batch in batches if batch]
        orders = [
            pickle.dumps([(self.digests[i], function, questions[i]) for i in batch])
            for batch in batches
        ]
        held = [[self.futures[i] for i in batch] for batch in batches]
        with large_graphs():
            futures = self.client.map(_apply_all, orders, held, pure=False)
        answers: list[Any] = [None] * len(questions)
        for batch, own in zip(batches, gather(self.client, futures), strict=True):
            for i, answer in zip(batch, own, strict=True):
                answers[i] = answer
        return raise_first(answers)

    def place_of(self, row: int) -> int:
        """Return the position in the frame of a row of the pieces laid end to end."""
        ends = np.cumsum(self.sizes)
        piece = int(np.searchsorted(ends, row, "right"))
        questions: list[int | None] = [None] * len(self.futures)
        questions[piece] = row - int(ends[piece] - self.sizes[piece])
        return int(self.ask(_place_of, questions)[piece])
