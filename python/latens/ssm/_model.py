"""The model and its verbs."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Unpack

from numpy.typing import ArrayLike

from latens._checkpoint import resumable
from latens._errors import InputError
from latens._forms import Data
from latens._labels import as_names
from latens._native import ssm_model
from latens._settings import Seed, as_seed
from latens._table import as_table, detached
from latens.ssm._functions import Bridge, Function, Functions, data_columns
from latens.ssm._layout import Layout, Variable, layout_of
from latens.ssm._online import Online
from latens.ssm._options import (
    JobOptions,
    Options,
    Params,
    Settings,
    as_inputs,
    as_params,
    as_probs,
    check_keywords,
    checked_inputs,
    native_params,
)
from latens.ssm._results import Filtered, Forecast, Loglik, Sample, Smoothed
from latens.ssm._run import DRAWS, Run, as_horizon
from latens.ssm._series import drawn_values, keys_of
from latens.ssm._tag import tag_of


class Model:
    """A state-space model, from a text in the model language or from functions.

    Data is a dict of columns or a DataFrame; for a model with one column, also a list or an array.
    The verbs' further keywords are those of `Options`.
    """

    __module__ = "latens.ssm"
    _handle: object
    _layout: Layout
    _functions: Functions | None

    def __init__(self, text: str) -> None:
        self._adopt(ssm_model.parse(text))

    def _adopt(self, handle: object) -> None:
        vars(self).update(_handle=handle, _layout=layout_of(handle), _functions=None)

    @classmethod
    def from_functions(
        cls,
        initial: Function,
        step: Function,
        observe: Function,
        *,
        history: int = 1,
        draw: Function | None = None,
        propose: Function | None = None,
        step_logpdf: Function | None = None,
        propose_initial: Function | None = None,
        initial_logpdf: Function | None = None,
        params: Mapping[str, Any] | None = None,
        observation_history: int = 0,
        time: str | None = None,
        start: float | None = None,
        longest_step: float | None = None,
        inputs: Sequence[str] = (),
        interpolated: bool = False,
    ) -> "Model":
        """Make a model of NumPy functions, each called once a step for all n particles.

        ::

            initial(rng, n, params)               -> state
            step(rng, t, past, params)            -> state
            observe(t, past, row, params)         -> log density of the row, (n,)
            draw(rng, t, past, params)            -> dict of columns, or the column "y"
            propose(rng, t, past, row, params)    -> (state, its log density)
            step_logpdf(t, past, state, params)   -> log density
            propose_initial(rng, n, row, params)  -> (state, its log density)
            initial_logpdf(state, params)         -> log density

        A state is an array (n, ...), which is called "x", or a dict of such arrays. `past` holds
        the last `history` states, (n, history, ...), oldest first; the last is the current one,
        and at first each is the initial state. Take all random numbers from `rng`.

        Functions that take `past` also get keywords: ``dt`` when the model has a `time` column,
        ``inputs`` (a dict) when it has inputs, and with `observation_history`, ``observed``: for
        each column the rows before this one, (n, observation_history), oldest first.
        """
        if not isinstance(history, int) or history < 1:
            raise InputError(
                f"history is {history!r}, but it counts the current state, so is 1 or more"
            )
        functions = Functions(
            initial,
            step,
            observe,
            draw,
            propose,
            step_logpdf,
            propose_initial,
            initial_logpdf,
            history,
            observation_history,
            as_params(params),
            time,
            start,
            longest_step,
            as_names([inputs] if isinstance(inputs, str) else inputs, "inputs") or (),
            interpolated,
        )
        for i, name in enumerate(functions._fields[: functions._fields.index("history")]):
            given = functions[i]
            if not callable(given) and (
                given is not None or name in ("initial", "step", "observe")
            ):
                raise InputError(f"{name} is {given!r:.80}, but a function is needed")
        return _from_functions(functions)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a model cannot be changed; pass params= to a verb, or make another")

    def __reduce__(self) -> tuple[Any, ...]:
        return (_from_functions, (self._functions,)) if self._functions else (Model, (self.text,))

    def __repr__(self) -> str:
        parts = {"states": self.states, "columns": self.columns, "params": tuple(self.params)}
        return (
            f"Model({', '.join(f'{key}={list(names)}' for key, names in parts.items() if names)})"
        )

    @property
    def text(self) -> str | None:
        """The model's text; None for a model made of functions."""
        return self._layout.text

    @property
    def states(self) -> tuple[str, ...]:
        """The names of the states."""
        return tuple(variable.name for variable in self._layout.states)

    @property
    def scalars(self) -> tuple[str, ...]:
        """The scalars of the states and then of the reports, such as "x" and "v.(0)"."""
        return tuple(name for variable in self._layout.values for name in variable.scalars())

    @property
    def columns(self) -> tuple[str, ...]:
        """The data columns. A model made of functions takes whichever the data has."""
        return self._layout.columns

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the inputs."""
        return self._layout.inputs

    @property
    def time(self) -> str | None:
        """The name of the time column; None when rows are one step apart."""
        return self._layout.time

    @property
    def params(self) -> dict[str, Any]:
        """The parameters' values."""
        return dict(self._layout.params)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's text."""
        ssm_model.save(self._handle, path)

    def _tag(self, options: dict[str, Any]) -> str | None:
        return self._functions and tag_of(self._functions, as_params(options.get("params")))

    def _drawn(self) -> tuple[Variable, ...]:
        return self._layout.observations

    def _run(self, data: Data, options: Options, *, repeatable: bool = True) -> Run:
        check_keywords(options)
        params = as_params(options.get("params"))
        source: Model | Bridge = self
        table = None
        if data is not None:
            table = as_table(
                data,
                options.get("lengths"),
                options.get("by"),
                only=None if self._functions else self._layout.read,
                time=self.time,
                series=True,
            )
            table = detached(table) if repeatable else table
        if functions := self._functions:
            if functions.params and (unknown := params.keys() - functions.params.keys()):
                known = ", ".join(functions.params)
                raise InputError(f"there is no parameter {unknown.pop()!r}; there are {known}")
            source = Bridge(functions, params, data_columns(table, functions) if table else None)
        inputs = as_inputs(options.get("inputs"), self._layout, options.get("by"), keys_of(table))
        if inputs is not None and inputs.rows.order is not None:
            inputs = checked_inputs(source._handle, inputs)
        settings = Settings(
            as_seed(options.get("seed")),
            options.get("particles"),
            options.get("replicates"),
            options.get("method"),
            options.get("resampling"),
            options.get("ess_threshold"),
            () if self._functions else native_params(params, keys_of(table)),
            inputs,
        )
        return Run(source, settings, table)

    def _run_on(self, data: Data, options: Options, *, repeatable: bool = True) -> Run:
        if data is None:
            raise InputError("the data is None, but a dict of columns or a DataFrame is needed")
        return self._run(data, options, repeatable=repeatable)

    def _simulation(self, data: Data, options: Options, *, forecasts: bool) -> Run:
        start = self._run_on if forecasts else self._run
        draws = getattr(options.get("params"), "_param_draws", None)
        if draws is None:
            return start(data, options)
        run = start(data, options | {"params": None})
        return run._replace(param_draws=drawn_values(draws, keys_of(run.data)))

    @resumable
    def loglik(self, data: Data, **options: Unpack[JobOptions]) -> Loglik:
        """Estimate the log-likelihood, in memory that does not grow with the rows.

        With ``particles`` given, its exponential is unbiased. It is -inf when every particle has
        weight zero.
        """
        return self._run_on(data, options, repeatable=False).loglik()

    @resumable
    def filter(
        self,
        data: Data,
        *,
        quantiles: ArrayLike | None = None,
        keep_particles: bool = False,
        **options: Unpack[JobOptions],
    ) -> Filtered:
        """Estimate each row's states given the data up to it."""
        return self._run_on(data, options).filter(keep_particles, as_probs(quantiles))

    @resumable
    def smooth(
        self,
        data: Data,
        *,
        draws: int = DRAWS,
        quantiles: ArrayLike | None = None,
        smoother: str | None = None,
        lag: int | None = None,
        **options: Unpack[JobOptions],
    ) -> Smoothed:
        """Estimate each row's states given all the data, and draw whole trajectories.

        With particles, `smoother` is "backward", "ancestry", or "fixed_lag" with `lag` rows. The
        default picks one, and the result says which.
        """
        return self._run_on(data, options).smooth(smoother, lag, draws, as_probs(quantiles))

    def forecast(
        self,
        data: Data,
        steps: int | None = None,
        *,
        times: Data = None,
        draws: int = DRAWS,
        quantiles: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Forecast:
        """Simulate states and observations after the data's last row.

        `steps` goes on at the data's spacing; unevenly spaced data needs `times`. For an input
        that is a column of the data, ``inputs=`` holds what follows it. Several series get
        those rows each, one after another. With a `Posterior` as ``params=``, each path has its own
        draw of the parameters.
        """
        horizon = as_horizon(steps, times)
        return self._simulation(data, options, forecasts=True).forecast(
            horizon, draws, as_probs(quantiles)
        )

    def sample(
        self,
        steps: int | None = None,
        *,
        times: Data = None,
        draws: int | None = None,
        seed: Seed = None,
        params: Params = None,
        inputs: Data = None,
        quantiles: ArrayLike | None = None,
    ) -> Sample:
        """Simulate `steps` rows, or for a model with a time column, the rows at `times`."""
        run = self._simulation(
            None, {"seed": seed, "params": params, "inputs": inputs}, forecasts=False
        )
        return run.sample(as_horizon(steps, times), draws, as_probs(quantiles))

    def online(self, *, quantiles: ArrayLike | None = None, **options: Unpack[Options]) -> Online:
        """Start a filter that takes one row at a time."""
        check_keywords(options)
        if options.get("by") is not None or options.get("lengths") is not None:
            raise InputError("an online filter follows one series; start one for each")
        return Online(self, options, quantiles)


def _from_functions(functions: Functions) -> Model:
    bridge = Bridge(functions, {}, [])
    model = Model.__new__(Model)
    vars(model).update(_handle=bridge._handle, _layout=bridge._layout, _functions=functions)
    return model


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model's text from a file."""
    model = Model.__new__(Model)
    model._adopt(ssm_model.load(path))
    return model
