"""Models made of NumPy functions: the library's flat arrays as the user's states, and back."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latens._arrays import Floats, as_array, keeping_masks
from latens._columns import Column
from latens._errors import InputError
from latens._labels import folded
from latens._native import ssm_model
from latens._table import Table
from latens.ssm._layout import Layout, Variable, divide

Function: TypeAlias = Callable[..., Any]
# Shapes are learnt from a call on this many particles.
_PROBES = 7


class Functions(NamedTuple):
    """The arguments of `Model.from_functions`."""

    initial: Function
    step: Function
    observe: Function
    draw: Function | None
    propose: Function | None
    step_logpdf: Function | None
    propose_initial: Function | None
    initial_logpdf: Function | None
    history: int
    observation_history: int
    params: dict[str, Any]
    time: str | None
    start: float | None
    longest_step: float | None
    inputs: tuple[str, ...]
    interpolated: bool


class Block(NamedTuple):
    """A latens_ssm_block, with a copy of each array."""

    n: int
    t: float
    dt: float
    seed: int
    inputs: Any
    past: Any
    proposed: Any
    cells: Any
    earlier: Any


class Row(Mapping[str, float]):
    """A row of data, which notes the cells that are read."""

    def __init__(self, cells: dict[str, float]) -> None:
        self._cells = cells
        self._read: list[float] = []

    def __getitem__(self, name: str) -> float:
        found = (
            [name]
            if name in self._cells
            else [key for key in self if folded(key) == folded(str(name))]
        )
        if len(found) != 1:
            raise KeyError(f"{name!r} is not among the data's columns of numbers, {[*self]}")
        self._read.append(self._cells[found[0]])
        return self._read[-1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __repr__(self) -> str:
        return repr(self._cells)

    def read_only_missing(self) -> bool:
        """Tell whether cells were read, and all of them were missing."""
        return bool(self._read) and all(map(math.isnan, self._read))


def _by_name(value: Any, default: str) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {default: value}


def _fill(out: Floats, value: Any, what: str) -> bool:
    """Copy a function's result, and tell whether it was of an integer type."""
    if value is None:
        raise InputError(f"{what} is None; does the function lack a return?")
    array = keeping_masks(value)
    if type(array) is not np.ndarray or array.dtype.kind not in "biuf":
        array = as_array(value, what)
    if array.shape not in (out.shape, ()):
        raise InputError(f"{what} has shape {array.shape}, but {out.shape} is needed")
    out[...] = array
    return array.dtype.kind != "f"


def _holds_numbers(column: Column) -> bool:
    """Count numbers that are written as text, or are the categories of a column."""
    try:
        return column.labels is None or bool([float(label) for label in column.labels if label])
    except ValueError:
        return False


def data_columns(table: Table, functions: Functions) -> list[str]:
    """Name the columns of numbers that are neither the time nor an input."""
    others = {folded(name) for name in (functions.time or "", *functions.inputs)}
    if len(table.columns) == 1 and table.columns[0].name is None:
        return ["y"]
    if any(column.name is None for column in table.columns):
        raise InputError("the data's columns need names; give a dict or a DataFrame")
    named = [column.name or "" for column in table.columns if _holds_numbers(column)]
    return [name for name in named if folded(name) not in others]


class Bridge:
    """The functions with one set of parameters and columns, as a model of the library."""

    def __init__(
        self, functions: Functions, params: dict[str, Any], columns: list[str] | None
    ) -> None:
        """Without `columns`, take those that `draw` gives."""
        from latens.ssm._generator import generator  # which imports numpy.random

        self._generator = generator
        self._arguments = functions, params, columns
        self._functions = functions
        self._params = functions.params | params
        probe = functions.initial(np.random.default_rng(0), _PROBES, self._params)
        self._bare = not isinstance(probe, Mapping)
        states: list[Variable] = []
        for name, value in _by_name(probe, "x").items():
            states.append(Variable(name, states[-1].end if states else 0, np.shape(value)[1:]))
        self._states = tuple(states)
        named = _by_name(probe, "x")
        self._names = set(named)
        self._whole = {name for name in named if np.asarray(named[name]).dtype.kind in "biu"}
        self._has_packed = False
        self._columns = tuple(self._probe_columns(probe) if columns is None else columns)
        self._columns_drawn: set[str] = set()
        self._layout = Layout(
            None, functions.time, self._states, (), self._columns, functions.inputs, self._params
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Bridge, self._arguments

    @property
    def _handle(self) -> object:
        """A new model, which keeps this bridge alive. Kept here, it would make a cycle."""
        functions = self._functions
        return ssm_model.from_functions(
            self,
            tuple(function is not None for function in functions[3:8]),
            [name for variable in self._states for name in variable.scalars()],
            self._columns,
            functions.inputs,
            functions.history,
            functions.observation_history,
            functions.time,
            functions.start,
            functions.longest_step,
            functions.interpolated,
        )

    def _drawn(self) -> tuple[Variable, ...]:
        return tuple(item for item in self._layout.observations if item.name in self._columns_drawn)

    def _probe_columns(self, probe: Any) -> list[str]:
        functions = self._functions
        if functions.draw is None:
            return []
        current = self._pack(probe, _PROBES, "initial")
        past = np.tile(current, (functions.history, 1))
        self._columns = ()
        block = Block(
            _PROBES,
            functions.start or 0,
            1,
            0,
            np.ones(len(functions.inputs)),
            past,
            None,
            None,
            b"",
        )
        extras = self._extras(block)
        if functions.observation_history:
            extras["observed"] = _Unknown(np.full((_PROBES, functions.observation_history), np.nan))
        rng = np.random.default_rng(0)
        drawn = functions.draw(rng, self._time(block), self._past(block), self._params, **extras)
        return list(_by_name(drawn, "y"))

    def _pack(self, states: Any, n: int, function: str, spare: int = 0) -> Floats:
        named = _by_name(states, "x")
        if named.keys() != self._names:
            names = [variable.name for variable in self._states]
            raise InputError(f"{function} gives the states {list(named)}, but initial gave {names}")
        packed = np.empty((self._states[-1].end + spare, n))
        for name, part in divide(packed.T, self._states).items():
            if not _fill(part, named[name], f"the state {name} from {function}"):
                self._whole.discard(name)
        self._has_packed = True
        return packed

    def _unpack(self, array: Floats) -> Any:
        """Name the last axis. A state that has always been of an integer type stays so."""
        parts = divide(array, self._states)
        if not self._has_packed:  # a run that resumes has not seen its earlier steps
            self._whole -= {name for name, part in parts.items() if (part != np.round(part)).any()}
        named: dict[str, NDArray[Any]] = {
            name: part.astype(np.int64) if name in self._whole else part
            for name, part in parts.items()
        }
        return named["x"] if self._bare else named

    def _past(self, block: Block) -> Any:
        past = np.frombuffer(block.past).reshape(self._functions.history, -1, block.n)
        return self._unpack(past.transpose(2, 0, 1))

    def _time(self, block: Block) -> float:
        return int(block.t) if self._functions.time is None else block.t

    def _row(self, block: Block) -> Row:
        return Row(dict(zip(self._columns, np.frombuffer(block.cells), strict=True)))

    def _extras(self, block: Block) -> dict[str, Any]:
        functions = self._functions
        extras: dict[str, Any] = {} if functions.time is None else {"dt": block.dt}
        if functions.inputs:
            extras["inputs"] = dict(zip(functions.inputs, np.frombuffer(block.inputs), strict=True))
        if lags := functions.observation_history:
            width = block.n if block.cells is None else 1
            earlier = np.frombuffer(block.earlier).reshape(lags, len(self._columns), width)
            rows = np.broadcast_to(earlier.transpose(1, 2, 0), (len(self._columns), block.n, lags))
            extras["observed"] = dict(zip(self._columns, rows, strict=True))
        return extras

    def _proposal(self, answer: Any, n: int, function: str) -> Floats:
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputError(f"{function} must return the states and their log density, as a pair")
        packed = self._pack(answer[0], n, function, spare=1)
        _fill(packed[-1], answer[1], f"the log density from {function}")
        return packed

    def _draw(self, drawn: Any, n: int) -> Floats:
        cells = np.full((len(self._columns), n), np.nan)
        for name, value in _by_name(drawn, "y").items():
            if name not in self._columns:
                raise InputError(f"draw gives {name!r}, but the columns are {list(self._columns)}")
            _fill(cells[self._columns.index(name)], value, f"the column {name} from draw")
            self._columns_drawn.add(name)
        return cells

    def _log_density(self, name: str, block: Block) -> Floats:
        function, params = getattr(self._functions, name), self._params
        if name == "observe":
            row = self._row(block)
            value = function(
                self._time(block), self._past(block), row, params, **self._extras(block)
            )
            value = 0 if row.read_only_missing() else value
        else:
            proposed = self._unpack(np.frombuffer(block.proposed).reshape(-1, block.n).T)
            if name == "initial_logpdf":
                value = function(proposed, params)
            else:
                past, extras = self._past(block), self._extras(block)
                value = function(self._time(block), past, proposed, params, **extras)
        density = np.empty(block.n)
        _fill(density, value, f"the log density from {name}")
        return density

    def call(self, name: str, fields: tuple[Any, ...]) -> Floats:
        """Run one of the functions for the library."""
        block = Block(*fields)
        if name in ("observe", "step_logpdf", "initial_logpdf"):
            return self._log_density(name, block)
        function, params, n = getattr(self._functions, name), self._params, block.n
        rng = self._generator(block.seed)
        if name == "initial":
            return self._pack(function(rng, n, params), n, name)
        if name == "propose_initial":
            return self._proposal(function(rng, n, self._row(block), params), n, name)
        t, past, extras = self._time(block), self._past(block), self._extras(block)
        if name == "propose":
            return self._proposal(
                function(rng, t, past, self._row(block), params, **extras), n, name
            )
        answer = function(rng, t, past, params, **extras)
        return self._draw(answer, n) if name == "draw" else self._pack(answer, n, name)


class _Unknown(dict[str, Floats]):
    """The rows before the first, for any column that is asked for."""

    def __init__(self, missing: Floats) -> None:
        self._missing = missing

    def __missing__(self, name: str) -> Floats:
        return self._missing
