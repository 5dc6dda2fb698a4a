"""The verbs that a Model with data shares with a Chain."""

from typing import TYPE_CHECKING, NamedTuple

from latens._native import chain
from latens._settings import Seed, as_seed
from latens._table import Rows
from latens.hmm._paths import Decoded, Paths, as_paths
from latens.hmm._probs import Filtered, Smoothed
from latens.hmm._seen import Seen

if TYPE_CHECKING:
    from latens._native.hmm import Handle


class Inference(NamedTuple):
    """The first two fields are what latens._native.chain takes."""

    model: "Handle | None"
    data: object
    rows: Rows
    states: tuple[str, ...]
    seen: Seen = None

    def filter(self) -> Filtered:
        """Filter, and put the rows back in the user's order."""
        arrays, loglik = chain.filter(self.model, self.data)
        probs, predicted, increments = map(self.rows.restore, arrays)
        return Filtered(
            self.rows, self.states, probs, loglik, predicted, increments, _seen=self.seen
        )

    def smooth(self, transition_counts: bool) -> Smoothed:
        """Smooth, likewise."""
        probs, loglik, counts = chain.smooth(self.model, self.data, transition_counts)
        return Smoothed(
            self.rows, self.states, self.rows.restore(probs), loglik, counts, _seen=self.seen
        )

    def decode(self) -> Decoded:
        """Decode, likewise."""
        path, logprob = chain.decode(self.model, self.data)
        return Decoded(self.rows, self.states, self.rows.restore(path), logprob, _seen=self.seen)

    def sample_paths(self, draws: int, seed: Seed) -> Paths:
        """Draw paths, likewise."""
        seed = as_seed(seed)
        drawn = chain.sample_paths(self.model, self.data, draws, seed)
        return as_paths(self.rows.restore(drawn, axis=1), seed)
