"""A hidden Markov model and its verbs."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array, read_only
from latens._columns import as_names
from latens._errors import InputError
from latens._native import chain, files
from latens._native import hmm as native
from latens._results import brief
from latens._settings import Seed, as_seed
from latens._table import By, Data, Rows, as_native, lay_out, rows_of
from latens.hmm._emissions import Emission, Emissions, Names, from_native, gather, list_native
from latens.hmm._inference import Inference
from latens.hmm._observations import (
    Draw,
    Forecast,
    ModelColumn,
    as_forecast,
    as_observations,
    list_columns,
)
from latens.hmm._online import Online
from latens.hmm._paths import Decoded, Paths
from latens.hmm._probs import Filtered, Smoothed

if TYPE_CHECKING:
    from latens._native.hmm import Handle


class Model:
    """A hidden Markov model with K states. It is immutable, and threads may share it.

    `initial` is (K,) and `transition` is (K, K), from by to. `emission` is one emission, a dict
    from a column's name (or a tuple of names) to its emission, or a list for unnamed columns.

    Each verb takes data as an array, list, string, Series, DataFrame or dict of columns. Several
    sequences are laid end to end with `lengths`, or told apart `by` a column. Values match the
    symbols that they spell; with `codes`, integers are positions among the symbols instead.
    """

    initial: Floats
    transition: Floats
    emission: Any
    """The Emission, where there is one; else a mapping by column, or a tuple if unnamed."""
    states: Names
    _handle: "Handle"
    _emissions: tuple[Emission, ...]
    _columns: tuple[ModelColumn, ...]
    _names: Names | None

    def __init__(
        self,
        initial: ArrayLike,
        transition: ArrayLike,
        emission: Emissions,
        states: Iterable[object] | None = None,
    ) -> None:
        arrays = as_array(initial, "initial"), as_array(transition, "transition")
        self._adopt(native.create(*arrays, list_native(emission), as_names(states, "states")))

    def _adopt(self, handle: "Handle") -> Self:
        initial, transition, described, states = native.describe(handle)
        counted = [(from_native(emission), n_columns) for emission, n_columns in described]
        emissions = tuple(emission for emission, _ in counted)
        columns = list_columns(counted)
        vars(self).update(
            initial=read_only(initial),
            transition=read_only(transition),
            emission=gather(emissions),
            states=states,
            _handle=handle,
            _emissions=emissions,
            _columns=columns,
            _names=tuple(column.name for column in columns) if emissions[0].columns else None,
        )
        return self

    @classmethod
    def _from_handle(cls, handle: "Handle") -> Self:
        return object.__new__(cls)._adopt(handle)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a model is immutable; make a new one with another {name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.initial, self.transition, self._emissions, self.states)

    def __repr__(self) -> str:
        return f"Model(states={brief(self.states)}, emission={brief(self.emission)})"

    def __str__(self) -> str:
        return self.summary()

    @property
    def columns(self) -> Names | None:
        """The names of the columns that it reads; None where it takes them by position."""
        return self._names

    @property
    def stationary(self) -> Floats:
        """The long-run share of time in each state, starting from `initial`."""
        return native.stationary(self._handle)

    @property
    def dwell_times(self) -> Floats:
        """The mean number of rows that a visit to each state lasts."""
        return native.dwell_times(self._handle)

    def summary(self) -> str:
        """Describe the model in words and tables."""
        return native.summary(self._handle)

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON that `load` reads back to the same bits."""
        files.save_hmm(self._handle, path)

    def to_json(self) -> str:
        """Return the text that `save` writes."""
        return files.hmm_to_json(self._handle)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read the text that `save` writes."""
        return cls._from_handle(files.hmm_from_json(text))

    def sample(
        self, rows: int | None = None, *, lengths: ArrayLike | None = None, seed: Seed = None
    ) -> Draw:
        """Draw states and observations: one sequence of `rows`, or several of `lengths`."""
        layout = lay_out(Rows(0), lengths)
        if rows is None:
            if layout.lengths is None:
                raise InputError("give the number of rows to draw, or lengths")
            rows = int(layout.lengths.sum())
        seed = as_seed(seed)
        states, drawn = native.sample(self._handle, rows, layout.lengths, seed)
        names = tuple(column.name for column in self._columns)
        observations = as_observations(drawn, self._columns)
        layout = layout._replace(size=len(states))
        return Draw(layout, self.states, states, names, observations, seed)

    def _on(self, data: Data, lengths: ArrayLike | None, by: By, codes: bool) -> Inference:
        table = as_native(data, lengths, by, codes, self._names)
        return Inference(self._handle, table, rows_of(table), self.states)

    @overload
    def loglik(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        per_sequence: Literal[False] = False,
    ) -> float: ...
    @overload
    def loglik(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        per_sequence: Literal[True],
    ) -> Floats: ...
    def loglik(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        per_sequence: bool = False,
    ) -> Any:
        """Return the log probability of the data; -inf where it is impossible.

        With `per_sequence`, return that of each sequence, in the order that they first appear.
        """
        table = as_native(data, lengths, by, codes, self._names)
        return chain.loglik(self._handle, table, per_sequence)

    def filter(
        self, data: Data, *, lengths: ArrayLike | None = None, by: By = None, codes: bool = False
    ) -> Filtered:
        """Infer each state from the rows up to its own."""
        return self._on(data, lengths, by, codes).filter()

    def smooth(
        self,
        data: Data,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
        transition_counts: bool = False,
    ) -> Smoothed:
        """Infer each state from all the rows of its sequence, and the expected steps if asked."""
        return self._on(data, lengths, by, codes).smooth(transition_counts)

    def decode(
        self, data: Data, *, lengths: ArrayLike | None = None, by: By = None, codes: bool = False
    ) -> Decoded:
        """Find the jointly most probable states."""
        return self._on(data, lengths, by, codes).decode()

    def sample_paths(
        self,
        data: Data,
        draws: int = 1,
        *,
        seed: Seed = None,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
    ) -> Paths:
        """Draw all the states given the data, as a (draws, T) array."""
        return self._on(data, lengths, by, codes).sample_paths(draws, seed)

    def forecast(
        self,
        data: Data,
        steps: int = 1,
        *,
        lengths: ArrayLike | None = None,
        by: By = None,
        codes: bool = False,
    ) -> Forecast:
        """Predict the states and observations after the last row of each sequence."""
        table = as_native(data, lengths, by, codes, self._names)
        arrays = native.forecast(self._handle, table, steps)
        return as_forecast(arrays, rows_of(table), self.states, self._columns)

    def online(self, lag: int = 0) -> Online:
        """Start a filter for rows that arrive one at a time, which also smooths `lag` rows back."""
        return Online(self, lag)


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save`, or the command line, wrote."""
    return Model._from_handle(files.load_hmm(path))
