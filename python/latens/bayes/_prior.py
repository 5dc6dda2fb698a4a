"""What all conjugate pairs can do."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import Floats, as_number, as_switch, read_only
from latens._errors import InputError
from latens._forms import Data, by_name, is_frame, one_row, split_columns
from latens._labels import Names, as_names, axes_of, in_order, is_labelled, only_counts, spell
from latens._native import bayes as native
from latens._native import core
from latens._native import plot as pictures
from latens._plot import Axes, draw
from latens._results import Immutable, Result, brief, data_frame, import_pandas, result
from latens._seeded import Seeded, SeededDict
from latens._settings import Seed, as_seed
from latens._table import By
from latens.bayes._data import Layout, Observed, Roles, is_one_row, lift_row, observe

if TYPE_CHECKING:
    import pandas as pd

    from latens.bayes._changepoints import Online

LEVEL = native.default_level()
DRAWS = native.default_draws()
SUMMARY_FIELDS = ("mean", "sd", "mode", "lower", "upper")
_CLASSES: dict[str, type["Prior"]] = {}


@result
class Summary(Result):
    """Each unknown number's mean, sd and equal-tailed interval, and their joint mode."""

    components: Names
    mean: Floats
    sd: Floats
    mode: Floats
    lower: Floats
    upper: Floats
    level: float

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each component."""
        index = import_pandas().Index(self.components, name="component")
        return data_frame({name: getattr(self, name) for name in SUMMARY_FIELDS}, index)


class Statistics:
    """All that a pair needs to know of some data. Those of separate parts add up with `+`."""

    def __init__(self, prior: "Prior", handle: "native.StatisticsHandle") -> None:
        self._prior, self._handle = prior, handle

    @property
    def count(self) -> float:
        """The rows, weighted, that were not missing."""
        return native.unpack(self._handle)[0]

    def __add__(self, other: "Statistics") -> "Statistics":
        if not isinstance(other, Statistics):
            return NotImplemented
        return Statistics(self._prior, native.merge(self._handle, other._handle))

    def __radd__(self, other: int) -> "Statistics":
        """Let `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_statistics, (self._prior, native.unpack(self._handle)[1])

    def __repr__(self) -> str:
        return f"Statistics(family={self._prior.family!r}, count={self.count:.10g})"


def _restore_statistics(prior: "Prior", values: Floats) -> Statistics:
    return Statistics(prior, native.restore(prior._handle, values))


def _labels(value: Any) -> Names | None:
    """Spell the labels of a dict, Series or DataFrame; None where they only count its rows."""
    labels = tuple(map(spell, axes_of(value)[0]))
    return None if only_counts(labels) else labels


def _by_labels(
    values: Mapping[str, Any], names: Names | None, intercept: bool
) -> list[tuple[str, Any]]:
    """Put labelled vectors and matrices in the order of the names. Any other is the intercept."""
    ordered = dict(values)
    for key, value in values.items():
        if names and is_labelled(value):
            others = [label for label in _labels(value) or () if label not in names]
            axis = (*(others or ["intercept"])[:intercept], *names)
            ordered[key] = in_order(value, [axis] * getattr(value, "ndim", 1), key)
    return list(ordered.items())


class Prior(Immutable):
    """A distribution over a model's unknowns, before or after data. It is immutable.

    Data is an array, list, Series, DataFrame or dict of columns, or a single observation. Rows
    whose observation is missing are skipped. `column` picks the observations from a table.
    `weights`, `trials` and `exposure` are each a column's name, a value for each row, or a number;
    `covariates` is a list of names, a table or a matrix.
    """

    family: ClassVar[str]
    _names_are: ClassVar[str | None] = None
    _handle: "native.Handle"
    _parameters: tuple[str, ...]
    _names: Names | None
    _before: "native.Handle | None" = None
    """The prior that `update` made it from."""

    def __init_subclass__(cls) -> None:
        if "family" in vars(cls):
            _CLASSES.setdefault(cls.family, cls)

    def _create(self, names: Iterable[object] | None = None, /, **parameters: object) -> None:
        spelled = as_names(names, self._names_are or "names")
        intercept = as_switch(parameters.get("intercept"), "intercept")
        labels = next((_labels(value) for value in parameters.values() if is_labelled(value)), None)
        if spelled is None and labels and self._names_are:
            spelled = labels[intercept:] or None
        self._adopt(native.create(self.family, _by_labels(parameters, spelled, intercept), spelled))

    def _adopt(self, handle: "native.Handle") -> Self:
        _, parameters, names = native.describe(handle)
        own = vars(self)
        own.update(_handle=handle, _parameters=tuple(name for name, _ in parameters), _names=names)
        for name, value in parameters:
            own[name] = value if isinstance(value, float) else read_only(value)
        if self._names_are:
            own[self._names_are] = names
        if "intercept" in own:
            own["intercept"] = bool(own["intercept"])
        return self

    def _like(self, handle: "native.Handle") -> Self:
        return object.__new__(type(self))._adopt(handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (native.to_text(self._handle, True),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self.to_text() == other.to_text()

    def __hash__(self) -> int:
        return hash(self.to_text())

    def __repr__(self) -> str:
        shown = self._parameters + ((self._names_are,) if self._names_are and self._names else ())
        arguments = ", ".join(f"{name}={brief(getattr(self, name))}" for name in shown)
        return f"{type(self).__name__}({arguments})"

    def to_text(self) -> str:
        """Write it as the command line and `parse` read it."""
        return native.to_text(self._handle, False)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON."""
        native.save(self._handle, path)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(*native.layout(self._handle))

    @cached_property
    def mean(self) -> Any:
        """The mean of the first unknown."""
        return self._layout.pick(read_only(native.summarize(self._handle, None))[0])

    @cached_property
    def sd(self) -> Any:
        """The standard deviation of the first unknown."""
        return self._layout.pick(read_only(native.summarize(self._handle, None))[1])

    @cached_property
    def mode(self) -> Any:
        """The most probable value of the first unknown; NaN where there is no single one."""
        return self._layout.pick(read_only(native.summarize(self._handle, None))[2])

    def _summarize(self, level: float) -> Floats:
        return native.summarize(self._handle, as_number(level, "level"))

    def interval(self, level: float = LEVEL, of: str | None = None) -> tuple[Any, Any]:
        """Return the equal-tailed credible interval of an unknown, by default the first."""
        lower, upper = self._summarize(level)[3:]
        return self._layout.pick(lower, of), self._layout.pick(upper, of)

    def summary(self, level: float = LEVEL) -> Summary:
        """Describe every unknown."""
        mean, sd, mode, lower, upper = self._summarize(level)
        return Summary(self._layout.components, mean, sd, mode, lower, upper, level)

    def sample(self, draws: int = DRAWS, seed: Seed = None) -> Any:
        """Draw the unknowns: an array with a row for each draw, or for two unknowns a dict.

        Either has the `seed` that repeats it.
        """
        number = as_seed(seed)
        parts = SeededDict(self._layout.split(native.sample(self._handle, draws, number)))
        parts.seed = number
        return parts if len(parts) > 1 else Seeded._of(parts.popitem()[1], number)

    def sample_predictive(
        self,
        draws: int = DRAWS,
        seed: Seed = None,
        *,
        trials: int | None = None,
        exposure: float | None = None,
        covariates: Any = None,
    ) -> Seeded:
        """Make independent draws of the next observation, in the setting given, with their seed."""
        if (cells := by_name(covariates)) is not None or is_frame(covariates):
            columns = split_columns(covariates if cells is None else one_row(cells))
            names = [name for name, _ in columns]
            places = [core.find_column(name, names) for name in self._names or ()]
            covariates = [columns[i][1] for i in places or range(len(names))]
        number = as_seed(seed)
        drawn = native.sample_predictive(self._handle, draws, number, trials, exposure, covariates)
        return Seeded._of(self._as_observations(drawn), number)

    def _as_observations(self, drawn: Floats) -> NDArray[Any]:
        if self.family != "dirichlet_categorical":
            return drawn if self._names_are in ("columns", "symbols") else drawn[:, 0]
        positions = drawn[:, 0].astype(np.intp)
        return np.array(self._names)[positions] if self._names else positions

    def _is_one_row(self, data: Data) -> bool:
        symbols = self._names if self.family == "dirichlet_categorical" else None
        return is_one_row(data, self._layout.n_columns, symbols)

    def _observe(
        self,
        data: Data,
        roles: Roles,
        lengths: ArrayLike | None = None,
        by: By = None,
        *,
        series: bool = False,
    ) -> Observed:
        if self._is_one_row(data):
            data, roles = lift_row(data, roles)
        covariates = self._names if self._names_are == "covariates" else None
        return observe(data, roles, covariates, lengths, by, series=series)

    def _totals(self, totals: Mapping[str, Any]) -> list[tuple[str, Any]]:
        names = self._names
        if names is None and self.family == "dirichlet_categorical":
            names = tuple(map(str, range(len(self._layout.components))))
        return _by_labels(totals, names, bool(vars(self).get("intercept")))

    def statistics(self, data: Data = None, **roles_or_totals: Any) -> Statistics:
        """Reduce rows, or without data the pair's totals, to statistics that can be added up."""
        if isinstance(data, Statistics) and not roles_or_totals:
            return data
        if data is None:
            handle = native.from_totals(self._handle, self._totals(roles_or_totals))
        else:
            roles: Any = roles_or_totals
            handle = native.from_rows(self._handle, self._observe(data, roles))
        return Statistics(self, handle)

    def update(self, data: Data = None, **roles_or_totals: Any) -> Self:
        """Return the posterior after rows, totals or `Statistics`."""
        if data is not None and not isinstance(data, Statistics):
            roles: Any = roles_or_totals
            handle = native.update(self._handle, self._observe(data, roles))
        else:
            handle = native.absorb(self._handle, self.statistics(data, **roles_or_totals)._handle)
        posterior = self._like(handle)
        vars(posterior)["_before"] = self._handle
        return posterior

    def log_evidence(self, data: Data = None, **roles_or_totals: Any) -> float:
        """Return the log marginal likelihood of rows, totals or `Statistics`."""
        return native.log_evidence(self._handle, self.statistics(data, **roles_or_totals)._handle)

    def log_predictive(self, data: Data, **roles: Unpack[Roles]) -> Any:
        """Return the log density of one observation, or of each row, as the next one."""
        densities = native.log_predictive(self._handle, self._observe(data, roles))
        return float(densities[0]) if len(densities) and self._is_one_row(data) else densities

    def online(self, hazard: float | None = None, *, max_runs: int | None = None) -> "Online":
        """Start a changepoint filter for rows that arrive one at a time, or in parts."""
        from latens.bayes._changepoints import Online

        return Online(self, hazard, max_runs=max_runs)

    def plot(self, ax: Axes = None, *, prior: "Prior | str | None" = None) -> Axes:
        """Draw each unknown's density against `prior`, by default the one it was updated from."""
        before = self._before if prior is None else check_prior(prior, "prior")._handle
        labels = ["density"] if before is None else None
        return draw(pictures.posteriors(before, [self._handle], labels), ax)


def check_prior(value: object, name: str) -> Prior:
    """Insist on a prior, or on text that spells one."""
    if isinstance(value, str):
        return parse(value)
    if not isinstance(value, Prior):
        raise InputError(f"{name} is {value!r:.80}, but a prior such as GammaPoisson is needed")
    return value


def _from_handle(handle: "native.Handle") -> Prior:
    return object.__new__(_CLASSES[native.describe(handle)[0]])._adopt(handle)


def _from_json(text: str) -> Prior:
    return _from_handle(native.from_json(text))


def parse(text: str) -> Prior:
    """Read a prior as the command line does: ``gamma_poisson(2, rate=1)``."""
    return _from_handle(native.parse(text))


def load(path: str | PathLike[str]) -> Prior:
    """Read a prior that `Prior.save` or the command line wrote."""
    return _from_handle(native.load(path))
