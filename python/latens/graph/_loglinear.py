"""Log-linear models: conditional random fields on any graph."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import Floats, as_array, check_iterable, read_only
from latens._checkpoint import CheckpointPath, checkpointing
from latens._columns import as_cells
from latens._errors import InputError
from latens._forms import as_matrix, index_of
from latens._labels import as_names
from latens._native import core as native_core
from latens._native import graph_fit
from latens._native import labels as native_labels
from latens._results import Immutable, result
from latens._table import as_table, check_index
from latens.graph._fit import Report
from latens.graph._model import Model, adopt

_Names: TypeAlias = tuple[str, ...] | None


def grid_edges(height: int, width: int) -> NDArray[np.int64]:
    """Return the edges of a grid numbered row by row: all that go right, then all that go down."""
    edges: NDArray[np.int64] = graph_fit.grid_edges((height, width))
    return edges


def _find_ends(edges: Any, ids: tuple[str, ...]) -> NDArray[np.int64]:
    """Turn the ids at the ends of edges into positions."""
    cells = as_cells(edges, "edges")
    wanted = as_names(cells.ravel().tolist(), "edges") or ()
    ends = native_labels.find_ids(ids, "node", wanted)
    for i in np.flatnonzero(ends < 0)[:1]:
        raise InputError(f'edge {i // 2} ends at "{wanted[i]}", which is not among node_ids')
    return ends.reshape(cells.shape)


class _Features:
    """A matrix of features, with its columns' names if it came from a table."""

    def __init__(self, values: Any, title: str) -> None:
        array, self.names = as_matrix(values, title)
        if array.ndim not in (1, 2):
            raise InputError(f"{title} has shape {array.shape}, but (count, features) is needed")
        self.values: Floats = array if array.ndim == 2 else array[:, None]

    def ordered(self, names: _Names) -> Floats:
        """Return the columns that a model calls `names`; by position if either has none."""
        if names is None or self.names is None or names == self.names:
            return self.values
        return self.values[:, native_core.find_columns(names, self.names)]


class Example:
    """A graph with features and, for fitting, a label on each node.

    `nodes` is (n, features), or just n; `edges` is (m, 2), and `edge_features` (m, features).
    Columns of DataFrames are matched by name. Nodes or edges of one kind (0, 1, ...) share their
    weights. A label of None or NaN is unknown. Edges count the nodes from 0, or name `node_ids`.
    """

    def __init__(
        self,
        nodes: int | ArrayLike,
        edges: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        edge_features: ArrayLike | None = None,
        node_kinds: ArrayLike | None = None,
        edge_kinds: ArrayLike | None = None,
        node_ids: Iterable[object] | None = None,
    ) -> None:
        ids = as_names(node_ids, "node_ids")
        self._ends = as_array(edges, "edges", np.int64) if ids is None else _find_ends(edges, ids)
        if self._ends.size and self._ends.shape[1:] != (2,):
            raise InputError(f"edges has shape {self._ends.shape}, but (m, 2) is needed")
        if isinstance(nodes, int | np.integer) and nodes >= 0:
            nodes = np.empty((nodes, 0))
        if edge_features is None:
            edge_features = np.empty((self._ends.size // 2, 0))
        self._nodes = _Features(nodes, "nodes")
        self._edges = _Features(edge_features, "edge_features")
        self._kinds = node_kinds, edge_kinds
        self._labels = None if labels is None else as_cells(labels, "labels").ravel()
        if self._labels is not None and len(self._labels) != len(self._nodes.values):
            raise InputError(
                f"there are {len(self._labels)} labels for {len(self._nodes.values)} nodes"
            )
        if ids is not None and len(ids) != len(self._nodes.values):
            raise InputError(f"there are {len(ids)} node_ids for {len(self._nodes.values)} nodes")
        for title, values in ("labels", labels), ("node_kinds", node_kinds), ("node_ids", node_ids):
            check_index(title, index_of(values), index_of(nodes))

    def __repr__(self) -> str:
        return f"<Example of {len(self._nodes.values)} nodes, {self._ends.size // 2} edges>"

    def _arrays(self, node_names: _Names, edge_names: _Names) -> tuple[Any, ...]:
        nodes, edges = self._nodes.ordered(node_names), self._edges.ordered(edge_names)
        return nodes, self._ends, edges, *self._kinds


class LogLinear(Immutable):
    """Log potentials that are linear in the features of nodes and edges.

    `node_weights` is (kinds, 1 + features, K) and `edge_weights` (kinds, 1 + features, K, K). The
    first of each kind's weights belong to a constant feature of 1.
    """

    states: tuple[str, ...]
    node_features: _Names
    edge_features: _Names
    node_weights: Floats
    edge_weights: Floats
    _handle: "graph_fit.Handle"

    def __init__(
        self,
        node_weights: ArrayLike,
        edge_weights: ArrayLike,
        states: Iterable[Any] | None = None,
        node_features: Iterable[Any] | None = None,
        edge_features: Iterable[Any] | None = None,
    ) -> None:
        nodes = as_array(node_weights, "node_weights")
        edges = as_array(edge_weights, "edge_weights")
        if (nodes.ndim, edges.ndim) != (3, 4) or not (nodes.size and edges.size):
            raise InputError(
                f"the weights have shapes {nodes.shape} and {edges.shape}, but "
                "(kinds, 1 + features, K) and (kinds, 1 + features, K, K) are needed"
            )
        sizes = nodes.shape[2], nodes.shape[1] - 1, edges.shape[1] - 1
        names = as_names(node_features, "node_features"), as_names(edge_features, "edge_features")
        self._take(graph_fit.create((*sizes, as_names(states, "states"), *names), nodes, edges))

    def _take(self, handle: "graph_fit.Handle") -> "LogLinear":
        states, node_features, edge_features, node_weights, edge_weights = graph_fit.describe(
            handle
        )
        vars(self).update(
            states=states,
            node_features=node_features,
            edge_features=edge_features,
            node_weights=read_only(node_weights),
            edge_weights=read_only(edge_weights),
            _handle=handle,
        )
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        names = self.states, self.node_features, self.edge_features
        return LogLinear, (self.node_weights, self.edge_weights, *names)

    def __repr__(self) -> str:
        return (
            f"<LogLinear of {len(self.states)} states, {self.node_weights.shape[1] - 1} node "
            f"and {self.edge_weights.shape[1] - 1} edge features>"
        )

    def graph(self, example: Example) -> Model:
        """Return the Markov network over the example's nodes. Its labels play no part."""
        if not isinstance(example, Example):
            raise InputError(f"the example is {example!r:.80}, but a graph.Example is needed")
        arrays = example._arrays(self.node_features, self.edge_features)
        return adopt(graph_fit.graph(self._handle, arrays))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_loglinear`."""
        graph_fit.save(self._handle, path)


def load_loglinear(path: str | PathLike[str]) -> LogLinear:
    """Read what `LogLinear.save` wrote."""
    return LogLinear.__new__(LogLinear)._take(graph_fit.load(path))


@result
class LogLinearFit(Report):
    """A fitted log-linear model."""

    model: LogLinear


def _all_labels(examples: Sequence[Example]) -> Any:
    columns = []
    for i, example in enumerate(examples):
        if not isinstance(example, Example) or example._labels is None:
            raise InputError(f"example {i} is {example!r:.80}, but one with labels is needed")
        columns.append(example._labels)
    if not columns:
        raise InputError("there is nothing to fit: there are no examples")
    mixed = len({column.dtype.kind in "biuf" for column in columns}) > 1
    join = np.ma.concatenate if any(map(np.ma.isMA, columns)) else np.concatenate
    return join([column.astype(object) for column in columns] if mixed else columns)


def _arrays_like(first: Example, example: Example, number: int) -> tuple[Any, ...]:
    """Order an example's features as the first one's, losing none."""
    for ours, theirs in (first._nodes, example._nodes), (first._edges, example._edges):
        if ours.names and theirs.names and set(ours.names) != set(theirs.names):
            raise InputError(
                f"example {number} has the features {list(theirs.names)!r:.200}, "
                f"but example 0 has {list(ours.names)!r:.200}"
            )
    return example._arrays(first._nodes.names, first._edges.names)


def fit_loglinear(
    examples: Example | Iterable[Example],
    *,
    states: int | Iterable[Any] | None = None,
    coupling: str | None = None,
    method: str | None = None,
    l1: float | None = None,
    l2: float | None = None,
    codes: bool = False,
    max_iter: int | None = None,
    tol: float | None = None,
    memory: float | None = None,
    max_operations: float | None = None,
    checkpoint: CheckpointPath = None,
    checkpoint_every: float | None = None,
) -> LogLinearFit:
    """Fit a conditional random field to labelled examples, which may each have their own graph.

    `states` is by default the labels that occur. `coupling` ties each table of edge weights:
    "full" (not at all), "symmetric" or "potts". `method` is "exact", "bp" or "pseudo". The penalty
    is l1 * sum(abs(w)) + l2 * sum(w**2), and l2 is 1 by default. Features that vary little, or lie
    far from 0, are standardised for it.

    `checkpoint` is a file in which the work is saved, and from which the same call resumes.
    """
    examples = [examples] if isinstance(examples, Example) else examples
    check_iterable(examples, "examples", "an Example or a list of them")
    listed = list(examples)
    labels = as_table({"labels": _all_labels(listed)}, codes=codes)
    nodes, edges = listed[0]._nodes, listed[0]._edges
    if states is None or isinstance(states, int | np.integer):
        count, names = int(states or 0), None
    else:
        names = as_names(states, "states")
        count = len(names or ())
    form = count, nodes.values.shape[1], edges.values.shape[1], names, nodes.names, edges.names
    options = {"method": method, "l1": l1, "l2": l2, "max_iter": max_iter, "tol": tol}
    options |= {"memory": memory, "max_operations": max_operations}
    arrays = [_arrays_like(listed[0], example, i) for i, example in enumerate(listed)]
    with checkpointing(checkpoint, checkpoint_every):
        handle, report = graph_fit.fit_loglinear(form, coupling, arrays, labels, options)
    return LogLinearFit(*report, LogLinear.__new__(LogLinear)._take(handle))
