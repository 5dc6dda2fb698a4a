"""The filter that takes rows as they arrive."""

import threading
from collections.abc import Callable
from copy import deepcopy
from dataclasses import field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from latens._arrays import Floats
from latens._checkpoint import Saveable
from latens._columns import Column, as_cells
from latens._errors import InputError
from latens._forms import Data, by_name, settled
from latens._native import checkpoint
from latens._native import ssm as native
from latens._results import Result, result
from latens._settings import as_seed
from latens._table import Rows, Table, as_table, detached
from latens.ssm._layout import divide
from latens.ssm._options import Options, as_inputs, as_params, as_probs
from latens.ssm._results import Filtered, Forecast
from latens.ssm._run import DRAWS, Run, as_horizon, has_dates
from latens.ssm._tag import code_tag

if TYPE_CHECKING:
    import pandas as pd

    from latens.ssm._model import Model

_ONE_ROW = Rows(1)


@result
class Update(Result):
    """The states given the rows so far. A scalar state's statistics are plain numbers."""

    mean: dict[str, Any]
    sd: dict[str, Any]
    cov: Floats
    """(V, V), over `Model.scalars`."""
    ess: float
    increment: float
    """This row's log-likelihood given those before it."""
    loglik: float
    """Of all the rows so far."""
    time: Any = field(repr=False)
    _as_filtered: Callable[[], Filtered]

    @cached_property
    def _filtered(self) -> Filtered:
        return self._as_filtered()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_filtered": self._filtered, "_as_filtered": None}

    def quantile(self, name: str, probs: ArrayLike) -> Any:
        """Return a quantile that the filter was made to work out, with ``quantiles=``."""
        found = self._filtered.quantile(name, probs)
        return found.squeeze(found.ndim - self._filtered.mean[name].ndim)[()]

    def to_pandas(self) -> "pd.DataFrame":
        """Return one row, as `Filtered` does."""
        return self._filtered.to_pandas()


def _plain_row(cells: dict[Any, Any]) -> Table | None:
    """Make the table of a row that is all plain numbers, which need no converting."""
    columns = []
    for name, value in cells.items():
        if type(name) is not str or not (isinstance(value, float) or _is_small_int(value)):
            return None
        columns.append(Column(name, np.array([float(value)])))
    return Table(tuple(columns), _ONE_ROW)


def _is_small_int(value: object) -> bool:
    return isinstance(value, int) and abs(value) <= 2**53


class Online(Saveable):
    """A particle filter in constant memory, with the same bits as `Model.filter` on all the rows.

    After an error it is as it was, so a bad row can be mended or left out. It can be pickled, or
    saved to a file and restored; one that was given no seed then takes the file's.
    """

    def __init__(
        self,
        model: "Model",
        options: Options,
        quantiles: ArrayLike | None,
        columns: tuple[str, ...] = (),
    ) -> None:
        self._model = model
        self._is_seeded = options.get("seed") is not None
        self._options = options.copy()
        self._options["seed"] = as_seed(options.get("seed"))
        # A pickle is made from these, so no later change to the caller's may reach them.
        params = as_params(options.get("params"))
        self._options["params"] = params if model.text is None else deepcopy(params)
        self._options["inputs"] = deepcopy(settled(options.get("inputs")))
        self._tag = code_tag(model._functions, params) if model._functions else (0, 0)
        self._probs = as_probs(quantiles)
        self._lock = threading.RLock()
        self._run: Run | None = None
        self.loglik = 0.0
        """Of all the rows so far."""
        self.n_rows = 0
        # A model made of functions learns its columns from the first row, and a state that is
        # restored before then waits for it.
        self._waiting: bytes | None = None
        if model.text is not None:
            self._run = self._start(None)
        elif columns:
            self._run = self._start({name: np.zeros(1) for name in columns})

    @property
    def seed(self) -> Any:
        """The number that repeats the run."""
        return self._options["seed"]

    def __repr__(self) -> str:
        return f"Online(n_rows={self.n_rows}, loglik={self.loglik:.10g}, seed={self.seed})"

    def _start(self, data: Data) -> Run:
        run = self._model._run(data, self._options)
        run = run._replace(
            data=None, online=native.online(run.source._handle, run.settings, *self._tag)
        )
        return run if self._waiting is None else self._restored(run, self._waiting)

    def _restored(self, run: Run, saved: bytes) -> Run:
        self.n_rows, self.loglik, dated = native.restore(run.online, saved)
        return run._replace(dated=dated)

    def _from_bytes(self, saved: bytes) -> None:
        with self._lock:
            seed = self.seed if self._is_seeded else checkpoint.state_seed(saved)
            if run := self._run:
                settings = run.settings._replace(seed=seed)
                online = native.online(run.source._handle, settings, *self._tag)
                self._run = self._restored(run._replace(settings=settings, online=online), saved)
            else:
                self._waiting = saved
            self._options["seed"] = seed

    def _to_bytes(self) -> bytes:
        with self._lock:
            saved = native.save(self._run.online) if self._run else self._waiting
        if saved is None:
            raise InputError("the filter has taken no row, so there is nothing to save")
        return saved

    def __reduce__(self) -> tuple[Any, ...]:
        columns = self._run.layout.columns if self._run else ()
        state = self._to_bytes() if self._run else self._waiting
        return Online, (self._model, self._options, self._probs, columns), state

    def _take(self, data: Data, table: Table | None, keep: bool) -> tuple[Run, Any]:
        """Return the run over the rows, and its answer. `table` is their copy, if there is one."""
        with self._lock:
            data = data if self._run else settled(data)
            run = self._run or self._start(data)
            layout = run.layout
            table = table or detached(as_table(data, only=layout.read, time=layout.time))
            taking = Run(run.source, run.settings, table, run.online, run.dated)
            answer = taking.filter_unnamed(keep, self._probs)
            self._run = run._replace(dated=True) if has_dates(table, layout.time) else run
            self.loglik = answer[0]["loglik"]
            self.n_rows += table.rows.size
        return taking, answer

    def extend(self, data: Data, *, keep_particles: bool = False) -> Filtered:
        """Take several rows, laid out as for `Model.filter`."""
        run, answer = self._take(data, None, keep_particles)
        return run.filtered(answer, keep_particles, self._probs)

    def update(self, row: Data, time: Any = None) -> Update:
        """Take one row: a dict or Series by column, or its values in the model's order.

        `time` stands for the row's time column. A model without one has no use for it.
        """
        if (cells := by_name(row)) is None:
            values = [row] if np.isscalar(row) else as_cells(row, "the row").ravel().tolist()
            names = self._model.columns or ("y",)
            if len(values) != len(names):
                raise InputError(f"the row has {len(values)} values, but the columns are {names}")
            cells = dict(zip(names, values, strict=True))
        cells = dict(cells.items())
        if time is not None and self._model.time is not None:
            cells[self._model.time] = time
        data = {name: [value] for name, value in cells.items()}
        run, answer = self._take(data, _plain_row(cells), False)
        estimate, (days, mean, sd, _), (increments, ess, _, cov, *_) = answer
        values = run.layout.values
        return Update(
            {name: part[0] for name, part in divide(mean, values).items()},
            {name: part[0] for name, part in divide(sd, values).items()},
            cov[0],
            ess.item(),
            increments.item(),
            estimate["loglik"],
            run.times(days)[0],
            partial(run.filtered, answer, False, self._probs),
        )

    def forecast(
        self,
        steps: int | None = None,
        *,
        times: Data = None,
        inputs: Data = None,
        draws: int = DRAWS,
        quantiles: ArrayLike | None = None,
    ) -> Forecast:
        """Simulate on from the latest row, as `Model.forecast` does. The filter is not changed."""
        with self._lock:
            run = self._run or self._start(None)
            settings = run.settings._replace(inputs=as_inputs(inputs, run.layout))
            probs = self._probs if quantiles is None else as_probs(quantiles)
            return run._replace(settings=settings).forecast(as_horizon(steps, times), draws, probs)
