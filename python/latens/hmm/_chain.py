"""Inference on log-likelihoods that the caller has computed."""

from collections.abc import Iterable
from typing import Any, Literal, overload

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array
from latens._errors import InputError
from latens._forms import as_matrix, index_of
from latens._labels import as_names, only_counts, order_of
from latens._native import chain
from latens._settings import Seed
from latens._table import Rows, lay_out
from latens.hmm._inference import Inference
from latens.hmm._paths import Decoded, Paths
from latens.hmm._probs import Filtered, Smoothed
from latens.hmm._transitions import by_labels


class Chain:
    """A Markov chain with the log-likelihood of each row in each state: any emission at all.

    `log_likelihoods` is (T, K), and may hold -inf. `transition` is (K, K), or (T - 1, K, K) to vary
    with time, where matrix t leads from row t to row t + 1. Arrays of doubles are not copied, and
    their values are checked by each verb. The verbs are those of `Model`, without the data.
    """

    def __init__(
        self,
        initial: ArrayLike,
        transition: ArrayLike,
        log_likelihoods: ArrayLike,
        *,
        lengths: ArrayLike | None = None,
        states: Iterable[object] | None = None,
    ) -> None:
        given = as_names(states, "states")
        initial, transition, order = by_labels(initial, transition, given)
        start, steps = as_array(initial, "initial"), as_array(transition, "transition")
        names = tuple(map(str, range(start.size))) if given is None else given
        values, columns = as_matrix(log_likelihoods, "log_likelihoods")
        if (
            columns
            and not only_counts(columns)
            and (places := order_of(columns, order or names, "log_likelihoods"))
        ):
            values = values.take(places, 1)
        if len(set(names)) != start.size or len(names) != start.size:
            raise InputError(f"states is {names!r:.80}, but {start.size} distinct names are needed")
        rows = lay_out(
            Rows(len(values) if values.ndim else 0, labels=index_of(log_likelihoods)), lengths
        )
        data = (start, steps, values, rows.lengths, steps.ndim == 3)
        self._inference = Inference(None, data, rows, names)

    def __repr__(self) -> str:
        return f"<Chain of {len(self._inference.states)} states, {self._inference.rows.size} rows>"

    @overload
    def loglik(self, *, per_sequence: Literal[False] = False) -> float: ...
    @overload
    def loglik(self, *, per_sequence: Literal[True]) -> Floats: ...
    def loglik(self, *, per_sequence: bool = False) -> Any:
        """Return the log probability of the data, or that of each sequence; -inf if impossible."""
        return chain.loglik(None, self._inference.data, per_sequence)

    def filter(self) -> Filtered:
        """Infer each state from the rows up to its own."""
        return self._inference.filter()

    def smooth(self, *, transition_counts: bool = False) -> Smoothed:
        """Infer each state from all the rows of its sequence."""
        return self._inference.smooth(transition_counts)

    def decode(self) -> Decoded:
        """Find the jointly most probable states."""
        return self._inference.decode()

    def sample_paths(self, draws: int = 1, *, seed: Seed = None) -> Paths:
        """Draw all the states given the data, as a (draws, T) array."""
        return self._inference.sample_paths(draws, seed)
