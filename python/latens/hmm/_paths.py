"""Results that are paths of states, and their runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latens._arrays import States, check_iterable
from latens._errors import InputError
from latens._labels import spell
from latens._native import chain
from latens._order import holds_dates
from latens._plot import Axes
from latens._results import Result, data_frame, named, result
from latens._seeded import Seeded
from latens._table import Native, Rows
from latens.hmm._seen import OverData, Seen, agree, plot_states

if TYPE_CHECKING:
    import pandas as pd

Groups: TypeAlias = Mapping[Any, Any] | Sequence[Any] | None


class Segment(NamedTuple):
    """Rows `start` to `end - 1` of one sequence, counted from its own first row."""

    start: int
    end: int
    state: int
    name: str
    sequence: Any
    """The sequence's key or record name, or else its number."""


@result
class Segments(Result):
    """Runs of one state, or of one group of states: columns, and also a list of `Segment`."""

    _rows: Rows
    sequence: NDArray[np.int64]
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    state: NDArray[np.int64]
    """A position in `names`."""
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, i: int) -> Segment:
        state, sequence = int(self.state[i]), int(self.sequence[i])
        key = sequence if self._rows.keys is None else self._rows.keys[sequence]
        return Segment(int(self.start[i]), int(self.end[i]), state, self.names[state], key)

    def __iter__(self) -> Iterator[Segment]:
        return map(self.__getitem__, range(len(self)))

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each run, which starts with the columns of a BED file.

        An index that has a name or holds dates adds its value at each run's first and last row.
        """
        rows = self._rows
        keys = self.sequence if rows.keys is None else [rows.keys[i] for i in self.sequence]
        state = named(self.state, self.names)
        columns = {"sequence": keys, "start": self.start, "end": self.end, "state": state}
        if rows.labels is not None and (rows.labels.name or holds_dates(rows.labels)):
            first = _first_rows(rows, self.sequence)
            labels, name = rows.arrange(rows.labels), rows.labels.name or "time"
            columns[f"first_{name}"] = labels[first + self.start]
            columns[f"last_{name}"] = labels[first + self.end - 1]
        return data_frame(columns)


def _first_rows(rows: Rows, sequences: NDArray[np.int64]) -> Any:
    if rows.lengths is None:
        return 0
    return (np.cumsum(rows.lengths) - rows.lengths).astype(np.int64)[sequences]


def _group_of_each(states: tuple[str, ...], groups: Groups) -> list[str]:
    if not isinstance(groups, Mapping):
        check_iterable(states if groups is None else groups, "groups", "a dict or a list")
        labels = [spell(group) for group in (states if groups is None else groups)]
        if len(labels) != len(states):
            raise InputError(f"groups has {len(labels)} names, but there are {len(states)} states")
        return labels
    found: dict[str, str] = {}
    for group, members in groups.items():
        for state in map(spell, [members] if np.ndim(members) == 0 else members):
            if state not in states:
                raise InputError(
                    f'group "{group}" holds "{state}", which is not a state; '
                    "groups maps each group's name to its states"
                )
            if found.setdefault(state, spell(group)) != spell(group):
                raise InputError(f'state "{state}" is in both "{found[state]}" and "{group}"')
    return [found.get(state, state) for state in states]


@result
class StatePath(Result):
    """A state for each row."""

    _rows: Rows
    _states: tuple[str, ...]
    states: States
    """(T,): positions among the model's states."""

    def segments(self, groups: Groups = None) -> Segments:
        """Cut the path into runs of one state, or of one group of states.

        `groups` maps a group's name to its states, as in ``{"island": ["A+", "C+"]}``, where any
        other state stays on its own; or it lists the group of each state.
        """
        labels = _group_of_each(self._states, groups)
        numbers = {label: i for i, label in enumerate(dict.fromkeys(labels))}
        lengths = self._rows.lengths
        sequence, start, end, state = chain.segments(
            self._rows.arrange(self.states), lengths, [numbers[label] for label in labels]
        )
        first = _first_rows(self._rows, sequence)
        return Segments(self._rows, sequence, start - first, end - first, state, (*numbers,))

    def to_pandas(self) -> "pd.DataFrame":
        """Return the states by name, with the input's index."""
        return data_frame({"state": named(self.states, self._states)}, self._rows.labels)


@result
class Decoded(StatePath, OverData):
    """The jointly most probable states."""

    logprob: float
    """The log probability of these states and the data together."""
    _seen: Seen = field(default=None, kw_only=True)

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the data shaded by state."""
        return plot_states(ax, self, self._comes_from, path=self.states)

    def _comes_from(self, handle: Any, data: Native) -> bool:
        return agree(self._rows, chain.decode(handle, data), (self.states, self.logprob))


class Paths(Seeded):
    """A (draws, T) array of states that also knows the `seed` which repeats it."""


def as_paths(states: States, seed: int | None) -> Paths:
    """View states as Paths. Pickles may refer to this function."""
    return Paths._of(states, seed)
