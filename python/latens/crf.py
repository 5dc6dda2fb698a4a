"""Conditional random fields on chains, for labelling sequences from named features.

A row is a dict of features, or a list of their names. A sequence is a list of rows, or a table with
a column for each feature. Every call takes one sequence, a list of them, or a `Data`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import accumulate, chain, pairwise, repeat, zip_longest
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import as_array, check_iterable, is_iterable, is_missing, read_only
from latens._checkpoint import CheckpointPath, checkpointing
from latens._columns import as_cells
from latens._errors import InputError
from latens._forms import as_dicts, index_of, is_frame, lists_named_rows
from latens._labels import in_order, warn_of_twins
from latens._native import crf as _crf
from latens._results import Immutable, Result, brief, data_frame, named, result
from latens._table import check_index

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Data", "Decoded", "Fit", "Marginals", "Model", "Scores", "fit", "load", "read"]

_ABSENT: Any = object()
_PICKLE_VERSION = 1


def _is_row(item: Any) -> bool:
    listed = isinstance(item, (list, tuple)) or (isinstance(item, np.ndarray) and item.ndim == 1)
    if listed and len(item) and isinstance(item[0], (str, bytes)):
        return True
    return isinstance(item, (set, frozenset)) or lists_named_rows([item])


def _rows_of(sequence: Any, indexes: list[Any]) -> Any:
    """Convert a sequence, and note its index if it has one."""
    if type(sequence) is not list and (index := index_of(sequence)) is not None:
        indexes.append(index)
    return as_dicts(sequence)


def _look_ahead(items: Iterable[Any], indexes: list[Any]) -> tuple[Iterable[Any], bool]:
    """Return the items, and whether they are the rows of one sequence."""
    first = items[0] if type(items) is list and items else None
    inner = type(first[0]) if type(first) is list and first else None
    if type(first) is dict or inner is str:
        return items, True
    if inner in (dict, list) and _crf.are_plain(items):
        return items, False
    if is_frame(items):
        return _rows_of(items, indexes), True
    if isinstance(items, str | bytes | Mapping) or not is_iterable(items):
        raise InputError(
            f"the data is {brief(items)}, but must be a list of rows or of sequences; "
            "crf.read() reads a file"
        )
    rest, seen = iter(items), []
    for item in rest:
        seen.append(item)
        if isinstance(item, list | tuple | set | frozenset) and not item:
            continue
        if _is_row(item):
            indexes += [index for index in [index_of(items)] if index is not None]
            return as_dicts([*seen, *rest]), True
        return map(_rows_of, chain(seen, rest), repeat(indexes)), False
    return seen, False


def _label_name(label: Any) -> Any:
    """Spell a number as a name: 3 and 3.0 are "3". None, NaN and the like are missing."""
    if isinstance(label, float | np.floating):
        return None if np.isnan(label) else repr(float(label)).removesuffix(".0")
    if isinstance(label, int | np.integer | np.bool_):
        return str(label)
    return None if np.ndim(label) == 0 and is_missing(label) else label


def _labelled(
    sequences: Iterable[Any], labels: Iterable[Any]
) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    for i, (rows, names) in enumerate(zip_longest(sequences, labels, fillvalue=_ABSENT)):
        if rows is _ABSENT or names is _ABSENT:
            few, many = ("features", "labels") if rows is _ABSENT else ("labels", "features")
            raise InputError(f"the {few} end after {i} sequences, but the {many} go on")
        if hasattr(names, "__array__") and not is_frame(names):
            names = as_cells(names).tolist()
        if type(names) is not list and (
            isinstance(names, str | bytes | Set | Mapping)
            or is_frame(names)
            or not is_iterable(names)
        ):
            raise InputError(f"the labels of sequence {i} are {names!r:.80}, but must be a list")
        yield rows, tuple([name if type(name) is str else _label_name(name) for name in names])


def _as_pairs(
    sequences: Iterable[Any], labels: Iterable[Any] | None, indexes: list[Any]
) -> tuple[Iterable[Any], bool]:
    """Pair each sequence with its labels or None, and tell whether one was given alone.

    As the pairs are read, `indexes` gains those of the sequences that have one.
    """
    items, is_single = _look_ahead(sequences, indexes)
    if labels is None:
        return [(items, None)] if is_single else zip(items, repeat(None)), is_single
    if not is_single:
        check_iterable(labels, "labels", "a list for each sequence")
        return _labelled(items, labels), False
    if type(labels) is not list:
        check_index("labels", index_of(labels), index_of(sequences))
    return _labelled([items], [labels]), True


class Data:
    """Sequences in the library's own form, for use in more than one call."""

    def __init__(self, sequences: Iterable[Any], labels: Iterable[Any] | None = None) -> None:
        self._indexes: list[Any] = []
        pairs, self._is_single = _as_pairs(sequences, labels, self._indexes)
        self._handle, self._lengths = _crf.data(pairs)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The rows of each sequence."""
        return self._lengths.copy()

    def __getstate__(self) -> tuple[Any, ...]:
        return _PICKLE_VERSION, self._is_single, self._indexes, _crf.pack_data(self._handle)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] > _PICKLE_VERSION:
            raise InputError(f"this crf.Data has version {state[0]}, which needs a newer latens")
        _, self._is_single, self._indexes, packed = state
        self._handle, self._lengths = _crf.unpack_data(*packed)

    def __len__(self) -> int:
        return len(self._lengths)

    def __repr__(self) -> str:
        return f"Data({len(self)} sequences, {self._lengths.sum()} rows)"


def read(path: str | PathLike[str]) -> Data:
    """Read a file in CRFsuite's text format, gzipped or not."""
    data = Data.__new__(Data)
    data._handle, data._lengths = _crf.read_data(path)
    data._is_single, data._indexes = False, []
    return data


def _as_native(
    data: Data | Iterable[Any], labels: Iterable[Any] | None = None
) -> tuple[object, bool, list[Any]]:
    """Do as `_as_pairs`, adding the indexes, but give a Data's handle in place of pairs."""
    if not isinstance(data, Data):
        indexes: list[Any] = []
        pairs, is_single = _as_pairs(data, labels, indexes)
        return pairs, is_single, indexes
    if labels is not None:
        raise InputError("a Data has its own labels; give them to Data(sequences, labels)")
    return data._handle, data._is_single, data._indexes


def _joined(indexes: Sequence[Any], lengths: NDArray[np.int64]) -> Any:
    """Lay the sequences' indexes end to end; None unless every row has its label."""
    if not indexes or sum(map(len, indexes)) != lengths.sum():
        return None
    return indexes[0].append(list(indexes[1:])) if len(indexes) > 1 else indexes[0]


def _places(lengths: NDArray[np.int64]) -> dict[str, Any]:
    firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    return {
        "sequence": np.repeat(np.arange(len(lengths)), lengths),
        "row": np.arange(len(firsts)) - firsts,
    }


@result
class Decoded(Result):
    """The jointly most probable labels."""

    labels: list[Any]
    """By name: a list for each sequence, or one list if one sequence was given."""
    states: NDArray[np.int32]
    """(T,) positions in the model's labels, with the sequences end to end."""
    logprob: float
    """log p(labels | features), over all the sequences."""
    lengths: NDArray[np.int64]
    _names: tuple[str, ...]
    _indexes: Sequence[Any] = ()

    def to_pandas(self) -> "pd.DataFrame":
        """Return the columns sequence, row and label, with the index of any DataFrames."""
        columns = _places(self.lengths) | {"label": named(self.states, self._names)}
        return data_frame(columns, _joined(self._indexes, self.lengths))


@result
class Marginals(Result):
    """The probability of each label in each row, given the whole sequence."""

    probs: NDArray[np.float64]
    """(T, K), with the sequences end to end."""
    log_z: float
    labels: tuple[str, ...]
    lengths: NDArray[np.int64]
    _indexes: Sequence[Any] = ()

    def to_pandas(self) -> "pd.DataFrame":
        """Return a column for each label, with the index of any DataFrames, or sequence and row."""
        if (index := _joined(self._indexes, self.lengths)) is None:
            index = data_frame(_places(self.lengths)).set_index(["sequence", "row"]).index
        return data_frame(self.probs, index, self.labels)


@result
class Scores(Result):
    """How decoded labels compare with the true ones. The arrays have an entry for each label."""

    accuracy: float
    sequence_accuracy: float
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]
    f1: NDArray[np.float64]
    support: NDArray[np.uint64]
    labels: tuple[str, ...]

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each label."""
        columns = {name: getattr(self, name) for name in ("precision", "recall", "f1", "support")}
        return data_frame(columns, list(self.labels))


class Model(Immutable):
    """A chain CRF. It is immutable.

    `transition` holds (K, K) log potentials, from by to; -inf forbids a step. `weights` maps each
    feature to a dict from label to weight. A weight that is not given is 0.
    """

    _handle: object
    _labels: tuple[str, ...]
    _transition: NDArray[np.float64]
    _n_features: int

    def __init__(
        self,
        labels: Iterable[str],
        transition: ArrayLike,
        weights: Mapping[str, Mapping[str, float]],
    ) -> None:
        check_iterable(labels, "labels", "a list of names")
        if not isinstance(weights, Mapping) or not all(
            isinstance(row, (dict, Mapping)) for row in weights.values()
        ):
            raise InputError(f"weights is {brief(weights)}, but a dict of dicts is needed")
        names = [_label_name(label) for label in labels]
        position = {name: k for k, name in enumerate(names)}
        try:
            positions = [position[_label_name(key)] for row in weights.values() for key in row]
        except KeyError as error:
            raise InputError(
                f"a weight is for {error}, but the labels are {brief(names)}"
            ) from None
        starts = list(accumulate(map(len, weights.values()), initial=0))
        values = [value for row in weights.values() for value in row.values()]
        steps = as_array(in_order(transition, [names] * 2, "transition"), "transition")
        self._adopt(_crf.create(names, steps, list(weights), starts, positions, values))

    def _adopt(self, handle: object) -> Self:
        labels, steps, count = _crf.chain(handle)
        vars(self).update(
            _handle=handle, _labels=labels, _transition=read_only(steps), _n_features=count
        )
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, in the order of the results' columns."""
        return self._labels

    @property
    def transition(self) -> NDArray[np.float64]:
        """The (K, K) log potentials of one label followed by another."""
        return self._transition

    @cached_property
    def weights(self) -> Mapping[str, Mapping[str, float]]:
        """Each feature's weights, by label."""
        features, starts, positions, values = _crf.weights(self._handle)
        pairs = list(zip([self._labels[k] for k in positions], values.tolist(), strict=True))
        spans = zip(features, pairwise(starts.tolist()), strict=True)
        return MappingProxyType({f: MappingProxyType(dict(pairs[a:b])) for f, (a, b) in spans})

    def decode(self, data: Data | Iterable[Any]) -> Decoded:
        """Find the jointly most probable labels."""
        rows, is_single, indexes = _as_native(data)
        labels, states, logprob, lengths = _crf.decode(self._handle, rows, self._labels)
        labels = labels[0] if is_single else labels
        return Decoded(labels, states, logprob, lengths, self._labels, indexes)

    def marginals(self, data: Data | Iterable[Any]) -> Marginals:
        """Find the probability of each label in each row."""
        rows, _, indexes = _as_native(data)
        probs, log_z, lengths = _crf.marginals(self._handle, rows)
        return Marginals(probs, log_z, self._labels, lengths, indexes)

    def loglik(self, data: Data | Iterable[Any], labels: Iterable[Any] | None = None) -> float:
        """Return log p(labels | features), over all the sequences."""
        return _crf.loglik(self._handle, _as_native(data, labels)[0])[0]

    def logliks(
        self, data: Data | Iterable[Any], labels: Iterable[Any] | None = None
    ) -> NDArray[np.float64]:
        """Return log p(labels | features) for each sequence."""
        return _crf.loglik(self._handle, _as_native(data, labels)[0])[1]

    def evaluate(self, data: Data | Iterable[Any], labels: Iterable[Any] | None = None) -> Scores:
        """Decode, and compare with the true labels row by row."""
        return Scores(*_crf.evaluate(self._handle, _as_native(data, labels)[0]), self._labels)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, gzipped if its name ends in .gz."""
        _crf.save(self._handle, path)

    def __getstate__(self) -> bytes:
        return _crf.to_text(self._handle)

    def __setstate__(self, text: bytes) -> None:
        self._adopt(_crf.from_text(text))

    def __repr__(self) -> str:
        return f"Model(labels={brief(self._labels)}, {self._n_features} features)"


def load(path: str | PathLike[str]) -> Model:
    """Read a model file."""
    return Model.__new__(Model)._adopt(_crf.load(path))


@result
class Fit(Result):
    """A fitted model, and how the search for it ended."""

    model: Model
    objective: float
    """-loglik plus the penalties."""
    loglik: float
    n_parameters: int
    iterations: int
    converged: bool
    stop_reason: str

    def to_pandas(self) -> "pd.DataFrame":
        """Return the columns feature, label and weight."""
        features, starts, positions, values = _crf.weights(self.model._handle)
        names = np.repeat(np.array(features, dtype=object), np.diff(starts))
        return data_frame(
            {"feature": names, "label": named(positions, self.model.labels), "weight": values}
        )


def fit(
    data: Data | Iterable[Any],
    labels: Iterable[Any] | None = None,
    *,
    l1: float | None = None,
    l2: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    min_count: int | None = None,
    all_labels: bool = False,
    all_transitions: bool = False,
    checkpoint: CheckpointPath = None,
    checkpoint_every: float | None = None,
) -> Fit:
    """Minimise -loglik + l1 sum |w| + l2 sum w^2 by L-BFGS.

    A feature gets a weight for each label that it is seen with at least `min_count` times, or with
    `all_labels` for every label. Steps that the labels never take stay at 0 unless
    `all_transitions`. The search ends when 10 iterations gain no more than `tol` of the objective.
    None leaves an option at the library's default.

    `checkpoint` is a file in which the work is saved, and from which the same call resumes.
    """
    rows = _as_native(data, labels)[0]
    with checkpointing(checkpoint, checkpoint_every):
        fitted = _crf.fit(rows, l1, l2, max_iter, tol, min_count, all_labels, all_transitions)
    model = Model.__new__(Model)._adopt(fitted[0])
    warn_of_twins(model.labels, "labels")
    return Fit(model, *fitted[1:])
