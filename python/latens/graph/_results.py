"""The answers to queries."""

from collections.abc import Iterator, Mapping
from dataclasses import field, fields
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from latens._arrays import Floats, States
from latens._errors import InputError
from latens._native import graph as native
from latens._native import plot as pictures
from latens._plot import Axes, draw
from latens._results import MOST_SHOWN, Result, brief, data_frame, import_pandas, named, result
from latens.graph._core import Core, Name, Positions, list_entries, spell_states
from latens.graph._outcome import HasOutcome
from latens.graph._query import Batch
from latens.graph._spec import Factor, as_factors

if TYPE_CHECKING:
    import pandas as pd

_NO_BATCH = Batch((), (), {}, None)


@result
class _Answer(Result, HasOutcome):
    """An answer about some of a model's variables."""

    _core: Core
    _targets: Positions | None
    _outcome: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {self._summary()})"

    @cached_property
    def _positions(self) -> Positions:
        everything = np.arange(len(self._core.n_states), dtype=np.uint32)
        return everything if self._targets is None else self._targets

    @cached_property
    def _places(self) -> dict[int, int]:
        return {v: i for i, v in enumerate(self._positions.tolist())}

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The variables that the answer is about, in its order."""
        return self._core.variables if self._targets is None else self._core.names(self._targets)

    def _place(self, name: Name) -> int:
        try:
            (position,) = self._core.find([name]).tolist()
        except InputError as error:
            raise KeyError(str(error)) from None
        if self._targets is not None and position not in self._places:
            raise KeyError(f'"{name}" is not among the targets')
        return int(position) if self._targets is None else self._places[position]

    @cached_property
    def _state_names(self) -> list[tuple[str, ...]]:
        return self._core.states(self._targets)


@result
class _ByVariable(_Answer):
    """An answer that reads like a dict by variable, for one query or for the rows of a table."""

    _batch: Batch | None

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def keys(self) -> tuple[str, ...]:
        """Return the variables, so that ``dict(result)`` works."""
        return self.variables

    @property
    def used(self) -> tuple[str, ...]:
        """The table's columns that were read as evidence."""
        return (self._batch or _NO_BATCH).used

    @property
    def ignored(self) -> tuple[str, ...]:
        """The table's other columns."""
        return (self._batch or _NO_BATCH).ignored

    def _refuse_table(self) -> None:
        if self._batch is not None:
            raise InputError("an answer in the UAI format is for one set of evidence, not a table")

    def _row_frame(self, name: str, logs: Floats, answers: "pd.DataFrame") -> "pd.DataFrame":
        batch = self._batch or _NO_BATCH
        status = named(np.isneginf(logs).astype(np.int8), ("ok", "impossible"))
        columns = {"status": status, name: logs}
        if self.method != "exact":
            columns |= {"lower": self.lower, "upper": self.upper, "converged": self.converged}
        parts = [data_frame(columns), answers]
        taken = {*columns, *answers.columns}
        renamed = {f"input_{key}" if key in taken else key: own for key, own in batch.kept.items()}
        kept = [data_frame(renamed)] if renamed else []
        frame: pd.DataFrame = import_pandas().concat(kept + parts, axis=1)
        return frame if batch.labels is None else frame.set_axis(batch.labels)


def _status(logs: Any) -> Any:
    return np.array(["ok", "impossible"], dtype=object)[np.isneginf(logs).astype(np.intp)]


@result
class Marginals(_ByVariable):
    """Each variable's probabilities: ``m["a"]`` is (states,), or (rows, states) for a table."""

    _values: Floats
    log_z: Any
    """The log of the weight of the evidence: a float, or one for each row."""

    def __repr__(self) -> str:
        count = min(len(self._core.n_states), MOST_SHOWN + 1)
        shown = (
            np.arange(count, dtype=np.uint32) if self._targets is None else self._targets[:count]
        )
        probs = np.split(self._values, np.cumsum(self._core.n_states[shown]), axis=-1)
        first = dict(zip(self._core.names(shown), probs, strict=False))
        return f"{super().__repr__()[:-1]}, probs={brief(first)})"

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.concatenate([[0], np.cumsum(self._core.n_states[self._positions], dtype=np.intp)])

    def __getitem__(self, name: Name) -> Floats:
        place = self._place(name)
        return self._values[..., self._starts[place] : self._starts[place + 1]]

    @cached_property
    def probs(self) -> Mapping[str, Floats]:
        """All the marginals, by name."""
        starts = self._starts.tolist()
        spans = zip(self.variables, starts, starts[1:], strict=False)
        return {name: self._values[..., first:last] for name, first, last in spans}

    @property
    def status(self) -> Any:
        """For each row, "ok" or "impossible"."""
        return _status(self.log_z)

    def to_numpy(self) -> Floats:
        """Return (variables, states), or (rows, variables, states); absent states have zeros."""
        counts = self._core.n_states[self._positions]
        shape = (*self._values.shape[:-1], len(counts), int(counts.max(initial=0)))
        if (counts == shape[-1]).all():
            return self._values.reshape(shape)
        padded = np.zeros(shape)
        padded[..., np.arange(shape[-1]) < counts[:, None]] = self._values
        return padded

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each state; or for a table its rows, with columns such as "a=low"."""
        variables = np.repeat(np.array(self.variables, dtype=object), np.diff(self._starts))
        states = list(chain.from_iterable(self._state_names))
        if self._batch is None:
            return data_frame({"variable": variables, "state": states, "prob": self._values})
        names = [f"{variable}={state}" for variable, state in zip(variables, states, strict=True)]
        probs = import_pandas().DataFrame(self._values, columns=names, copy=False)
        return self._row_frame("log_z", self.log_z, probs)

    def to_uai(self) -> str:
        """Return the MAR answer of the UAI competitions."""
        self._refuse_table()
        return native.write_mar(self._core.handle, self._targets, self._values)

    def plot(self, ax: Axes = None, *, row: int | None = None) -> Axes:
        """Draw a bar for each state of each variable; for a table, those of one `row`, from 0."""
        if (row is None) != (self._values.ndim == 1):
            raise InputError("give row if, and only if, the evidence was a table")
        probs = self._values if row is None else self._values[row]
        return draw(pictures.marginals(self._core.handle, self._targets, probs, self.exact), ax)


@result
class _Assigned(_ByVariable):
    states: States
    """Positions of states; the last axis runs over `variables`."""

    def __getitem__(self, name: Name) -> Any:
        place = self._place(name)
        return spell_states([self._state_names[place]], self.states[..., [place]])[0]

    def _named_columns(self) -> "pd.DataFrame":
        columns = enumerate(self.variables)
        return data_frame(
            {name: named(self.states[:, i], self._state_names[i]) for i, name in columns}
        )


@result
class Decoded(_Assigned):
    """The jointly most probable states: ``d["a"]`` is a state's name, or one for each row."""

    log_weight: Any
    """The log of their unnormalised weight: for a Bayes net, of their joint with the evidence."""

    @property
    def bound(self) -> Any:
        """No states have a higher log weight than this."""
        return self.upper

    @property
    def gap(self) -> Any:
        """The most by which other states could be better, in logs."""
        with np.errstate(invalid="ignore"):
            return np.where(self.upper == self.log_weight, 0.0, self.upper - self.log_weight)[()]

    @cached_property
    def assignment(self) -> Mapping[str, Any]:
        """The states' names, by variable."""
        return dict(zip(self.variables, spell_states(self._state_names, self.states), strict=True))

    @property
    def status(self) -> Any:
        """For each row, "ok" or "impossible"."""
        return _status(self.log_weight)

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each variable; or for a table its rows, with a column for each."""
        if self._batch is not None:
            return self._row_frame("log_weight", self.log_weight, self._named_columns())
        states = spell_states(self._state_names, self.states)
        return data_frame({"variable": self.variables, "state": states})

    def to_uai(self) -> str:
        """Return the MAP answer of the UAI competitions, or with targets the MMAP answer."""
        self._refuse_table()
        return native.write_map(self._core.handle, self._targets, self.states)


@result
class Draws(_Assigned):
    """Draws: `states` is (draws, variables), and ``s["a"]`` holds states' names."""

    _seed: int

    @property
    def seed(self) -> int:
        """The seed, which repeats the draws."""
        return self._seed

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.states, dtype) if copy else np.asarray(self.states, dtype)

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each draw, with a categorical column for each variable."""
        return self._named_columns()


@result
class Joint(_Answer):
    """The joint distribution of some variables."""

    probs: Floats
    """Has an axis for each of `variables`."""
    log_z: float

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each combination of states."""
        states = np.indices(self.probs.shape).reshape(self.probs.ndim, self.probs.size)
        columns = {str(i): named(row, self._state_names[i]) for i, row in enumerate(states)}
        frame = data_frame({**columns, "prob": self.probs.ravel()})
        return frame.set_axis([*self.variables, "prob"], axis=1)


@result
class FactorMarginals(_Answer):
    """The joint distribution of each factor's variables."""

    _values: Floats
    _n_factors: int
    log_z: float

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """A (scope, probabilities) pair for each of the model's factors, shaped like it."""
        found = as_factors(self._core.describe(), self._core.variables, self._values, packed=True)
        return found[: self._n_factors]

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each entry of each factor."""
        numbers, scopes, states = list_entries(self._core, self.factors)
        probs = self._values[: len(numbers)]
        return data_frame({"factor": numbers, "variables": scopes, "states": states, "prob": probs})


@result
class Cost(Result):
    """What all the marginals would cost, exactly."""

    variables: int
    """Those left after conditioning and simplifying, as are `factors` and `components`."""
    factors: int
    components: int
    width: int
    """The variables in the widest contraction, less one."""
    operations: float
    """Multiply-adds."""
    bytes: float
    slices: float
    """The parts that the job is done in, to fit `memory` or to save time."""
    feasible: bool
    at_least: bool
    """The job is so far out of reach that the figures are only lower bounds."""

    def _steps(self) -> Mapping[str, "Cost"]:
        return {"nothing": self}

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each cost, by what is fixed."""
        steps = self._steps()
        columns = {f.name: [getattr(c, f.name) for c in steps.values()] for f in fields(Cost)}
        return data_frame(columns, import_pandas().Index(list(steps), name="fixed"))


@result
class Plan(Cost):
    """The cost given the evidence."""

    before: Cost = field(repr=False)
    """The cost with no evidence."""
    suggestions: Mapping[str, Cost] = field(repr=False)
    """More variables worth fixing, best first; each cost counts the earlier ones as fixed."""
    _has_evidence: bool

    def _steps(self) -> Mapping[str, Cost]:
        steps = {"nothing": self.before, **({"the evidence": self} if self._has_evidence else {})}
        return steps | {f"also {name}": cost for name, cost in self.suggestions.items()}
