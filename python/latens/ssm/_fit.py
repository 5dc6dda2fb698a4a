"""Maximum likelihood, and profile likelihoods."""

from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array
from latens._checkpoint import resumable
from latens._dask.tasks import Client, workers_for
from latens._errors import InputError
from latens._forms import Data
from latens._native import plot as pictures
from latens._native import ssm_fit as native
from latens._native.ssm import fixed_seed
from latens._plot import Axes, draw
from latens._results import Result, data_frame, import_pandas, result
from latens.ssm._estimate import Fixed, Names, Unknowns, prepare
from latens.ssm._layout import Named
from latens.ssm._model import Model
from latens.ssm._options import JobOptions, Options
from latens.ssm._run import Run
from latens.ssm._series import keys_of

if TYPE_CHECKING:
    import pandas as pd


@result
class Fit(Result):
    """The parameters that make the data most probable."""

    params: dict[str, Any]
    """Every parameter's value; for one that is per series, a dict of them by series."""
    standard_errors: dict[str, Any]
    """Likewise. NaN with particles, and for a value that is fixed or not determined."""
    loglik: float
    """At `params`. With particles it is measured afresh once they have been chosen."""
    loglik_se: float
    """The standard error of `loglik`; 0 when it is exact."""
    aic: float = field(repr=False)
    bic: float = field(repr=False)
    n_free: int = field(repr=False)
    method: str
    exact: bool
    converged: bool
    """With particles: two starts ended at the same height."""
    warning: str | None
    start_logliks: Floats = field(repr=False)
    """Where each start ended."""
    n_particles: int = field(repr=False)
    """Of the search; 0 when it is exact."""
    _model: Model
    _unknowns: Unknowns
    _values: Floats
    _errors: Floats

    @cached_property
    def model(self) -> Model:
        """The model with these values in its text."""
        if self._unknowns.per_series:
            raise InputError("each series has parameters of its own, so use .models[series]")
        return Model(native.rewrite(self._model._handle, self._values[0]))

    @cached_property
    def models(self) -> dict[Any, Model]:
        """The model of each series."""
        if not self._unknowns.per_series:
            return dict.fromkeys(self._unknowns.keys, self.model)
        texts = (native.rewrite(self._model._handle, values) for values in self._values)
        return dict(zip(self._unknowns.keys, map(Model, texts), strict=True))

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each number, with its estimate and standard error."""
        values, errors = (dict(self._unknowns.scalars(a)) for a in (self._values, self._errors))
        columns = {"estimate": values, "standard_error": errors}
        return data_frame(
            {name: list(map(float, column.values())) for name, column in columns.items()},
            import_pandas().Index(list(values), name="parameter"),
        )

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the log-likelihood at which each start ended."""
        return draw(pictures.starts(self.start_logliks, self.exact), ax)


@result
class Profile(Result):
    """The highest log-likelihood at each value of one parameter."""

    name: str
    values: Floats
    logliks: Floats
    loglik_se: Floats = field(repr=False)
    interval: tuple[float, float]
    """The 95% likelihood-ratio interval; NaN for an end that `values` do not pass."""
    params: Named = field(repr=False)
    """Every parameter at each value: (values,), then the series if it is per series."""
    best: Fit = field(repr=False)
    """The fit with that parameter free."""
    _values: Floats

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each value."""
        params = dict(self.best._unknowns.scalars(self._values))
        return data_frame(params | {"loglik": self.logliks, "loglik_se": self.loglik_se})

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the profile, with its maximum and the 95% interval."""
        points = self.values, self.logliks, self.loglik_se
        return draw(pictures.profile(self.name, *points, self.best.loglik, *self.interval), ax)


def _as_fit(model: Model, run: Run, answer: tuple[dict[str, Any], Any, Any, Any, Any]) -> Fit:
    fields, per_series, estimated, values, errors = answer
    unknowns = Unknowns.of(model, keys_of(run.data), per_series, estimated)
    return Fit(
        params=unknowns.values(values.copy()),
        standard_errors=unknowns.values(errors),
        **fields,
        _model=model,
        _unknowns=unknowns,
        _values=values,
        _errors=errors,
    )


def _with_seed(options: Options) -> Options:
    return options | {"seed": fixed_seed()} if options.get("seed") is None else options


@resumable
def fit(
    model: Model,
    data: Data,
    *,
    fixed: Fixed = (),
    per_series: Names = (),
    starts: int | None = None,
    max_iter: int | None = None,
    client: Client = None,
    **options: Unpack[JobOptions],
) -> Fit:
    """Maximise the likelihood: directly where it is exact, and elsewhere by iterated filtering.

    ``params=`` gives the start. `fixed` names parameters that keep their values, or is a dict of
    them. With ``by=``, each series has its own value of those in `per_series`. Without a seed, a
    fixed one is used. With a Dask `client`, each start is a task.
    """
    run, arguments = prepare(model, data, fixed, per_series, _with_seed(options))
    job = *arguments, starts, max_iter
    workers = workers_for(client, "ssm_fit.fit_task", job, [model])
    return _as_fit(model, run, native.fit(*job, workers))


@resumable
def profile(
    model: Model,
    data: Data,
    name: str,
    values: ArrayLike,
    *,
    fixed: Fixed = (),
    per_series: Names = (),
    starts: int | None = None,
    max_iter: int | None = None,
    client: Client = None,
    **options: Unpack[JobOptions],
) -> Profile:
    """Fit as `fit` does, and then again with one parameter held at each of some rising values."""
    run, arguments = prepare(model, data, fixed, per_series, _with_seed(options))
    grid = as_array(values, "values").flatten()
    job = *arguments, starts, max_iter
    workers = workers_for(client, "ssm_fit.fit_task", job, [model])
    answer, interval, logliks, errors, found = native.profile(*job, name, grid, workers)
    best = _as_fit(model, run, answer)
    return Profile(name, grid, logliks, errors, interval, best._unknowns.divide(found), best, found)
