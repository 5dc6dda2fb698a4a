"""How a state gives rise to observations. The library checks the numbers when a Model is made."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array, as_switch, is_pandas, read_only
from latens._errors import InputError
from latens._labels import (
    Names,
    as_names,
    axes_of,
    in_order,
    is_labelled,
    names_given,
    only_counts,
    order_of,
    spell,
    values_of,
)
from latens._results import Immutable, brief, data_frame

if TYPE_CHECKING:
    from latens._native import hmm as native

Columns: TypeAlias = str | Sequence[str] | None
_BY_TERM = ("ar", "coefficients")  # whose second axis is not the columns
_CLASSES: dict[str, type["Emission"]] = {}


def as_columns(columns: object) -> Names | None:
    """Spell one column's name, or several."""
    if isinstance(columns, str | bytes | int):
        return (spell(columns),)
    return as_names(columns, "columns")  # type: ignore[arg-type]


class Emission(Immutable):
    """The base of emissions. Each argument reads back as an attribute, with the states first.

    `columns` names the columns that it reads; without names they are taken by position.
    """

    family: ClassVar[str]
    _whole: ClassVar[bool] = False
    """Whether its observations are whole numbers."""
    _mixture: ClassVar[bool] = False
    """Whether the last axis of its parameters runs over components."""

    columns: Names | None
    symbols: Names | None
    parameters: Mapping[str, Floats]
    settings: Mapping[str, Any]
    """Its other arguments, such as the names of covariates."""
    _labels: Mapping[str, list[Any]] = MappingProxyType({})
    """Those of each axis of the parameters that came with any."""

    def __init_subclass__(cls, family: str | None = None) -> None:
        if family:
            cls.family = family
            _CLASSES[family] = cls

    def _set(
        self,
        columns: Columns,
        symbols: Iterable[object] | None,
        settings: Mapping[str, Any] | None = None,
        **given: ArrayLike | None,
    ) -> None:
        """Take the arguments. One that is None is left out, and reads back as the class has it."""
        arrays = {
            name: as_array(values_of(value), name).copy()
            for name, value in given.items()
            if value is not None
        }
        self._hold(as_columns(columns), as_names(symbols, "symbols"), arrays, settings or {})
        vars(self)["_labels"] = {
            name: axes_of(value) for name, value in given.items() if is_labelled(value)
        }

    def _names_on(self, axis: int) -> Names | None:
        """Return the first labels of the states, or of the columns or components, that are text."""
        found = (
            names_given(labels[axis])
            for name, labels in self._labels.items()
            if len(labels) > axis and (not axis or name not in _BY_TERM)
        )
        return next(filter(None, found), None)

    def _labelled_columns(self) -> Names | None:
        """Return its columns, or else those by which its parameters are labelled, if several."""
        if self.columns or self._mixture or not self._labels:
            return self.columns
        names = self._names_on(1)
        return names if names and len(names) > 1 else None

    def _arranged(self, name: str, states: Names, columns: Names | None) -> Floats:
        """Put a labelled parameter in the order of the states, and of its second axis's names."""
        array = self.parameters[name]
        if name not in self._labels:
            return array
        if name in _BY_TERM:
            second = self.settings.get("covariates") if name == "coefficients" else None
        else:
            second = (None if self._mixture else columns) or self._names_on(1)
        for axis, (own, names) in enumerate(
            zip(self._labels[name], (states, second), strict=False)
        ):
            if len(own) < 2 or (is_pandas(own, "RangeIndex") and only_counts(own)):
                continue
            positions = order_of(own, names or tuple(map(str, range(len(own)))), name)
            array = array if positions is None else array.take(positions, axis)
        return array

    def _hold(
        self,
        columns: Names | None,
        symbols: Names | None,
        arrays: dict[str, Floats],
        settings: Mapping[str, Any],
    ) -> None:
        settings = {name: value for name, value in settings.items() if value is not None}
        vars(self).update(
            {name: read_only(array) for name, array in arrays.items()} | settings,
            columns=columns,
            symbols=symbols,
            parameters=MappingProxyType(arrays),
            settings=MappingProxyType(settings),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        given = (
            self.family,
            self.columns,
            self.symbols,
            [*self.parameters.items()],
            {**self.settings},
        )
        return from_native, (given,), {"_labels": dict(self._labels)}

    def __getitem__(self, column: str | Names) -> "Emission":
        """Let a model's only emission be found by column, as one of several would be."""
        if as_columns(column) != self.columns:
            raise KeyError(column)
        return self

    __iter__ = None

    def __repr__(self) -> str:
        shown = {
            **self.parameters,
            **self.settings,
            "symbols": self.symbols,
            "columns": self.columns,
        }
        items = (f"{name}={brief(value)}" for name, value in shown.items() if value is not None)
        return f"{type(self).__name__}({', '.join(items)})"


class Categorical(Emission, family="categorical"):
    """One of several symbols: `probs` is (K, symbols). Unnamed symbols are 0, 1, ..."""

    probs: Floats

    def __init__(
        self, probs: ArrayLike, symbols: Iterable[object] | None = None, *, columns: Columns = None
    ) -> None:
        table: Any = probs
        if is_pandas(table, "DataFrame"):
            symbols = as_names(table.columns if symbols is None else symbols, "symbols") or ()
            ordered = in_order(table.reset_index(drop=True), [(), symbols], "probs")
            probs = data_frame(ordered, table.index)
        self._set(columns, symbols, probs=probs)


class Poisson(Emission, family="poisson"):
    """Counts: `rate` is (K,), or (K, D) for independent columns."""

    _whole = True
    rate: Floats

    def __init__(self, rate: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, rate=rate)


class Normal(Emission, family="normal"):
    """Numbers: `mean` and `sd` are both (K,), or (K, D) for independent columns.

    It is a regression with `ar`, (K, lags), on its own earlier rows, and with `coefficients`,
    (K, covariates), on the columns that `covariates` names. With `centred`, each lag is taken
    less the `mean` of the state at its own row. For D columns, those arrays are (K, D, ...).
    """

    mean: Floats
    sd: Floats
    ar: Floats | None = None
    coefficients: Floats | None = None
    covariates: Names = ()
    centred: bool = False

    def __init__(
        self,
        mean: ArrayLike,
        sd: ArrayLike,
        *,
        ar: ArrayLike | None = None,
        coefficients: ArrayLike | None = None,
        covariates: Columns = None,
        centred: bool = False,
        columns: Columns = None,
    ) -> None:
        settings = {
            "covariates": as_columns(covariates) or None,
            "centred": as_switch(centred, "centred") or None,
        }
        self._set(columns, None, settings, mean=mean, sd=sd, ar=ar, coefficients=coefficients)


class MultiNormal(Emission, family="multi_normal"):
    """Correlated numbers: `mean` is (K, D) and `cov` is (K, D, D)."""

    mean: Floats
    cov: Floats

    def __init__(self, mean: ArrayLike, cov: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, mean=mean, cov=cov)


Emissions: TypeAlias = Emission | Mapping[Any, Emission] | Sequence[Emission]


def to_native(emission: object, states: Names, columns: object = None) -> "native.Emission":
    """Describe an emission to the library, with `columns` in place of its own if given."""
    if not isinstance(emission, Emission):
        raise InputError(
            f"an emission is {emission!r:.80}, but one such as hmm.Normal(mean, sd) is needed"
        )
    names = emission.columns if columns is None else as_columns(columns)
    parameters = [(name, emission._arranged(name, states, names)) for name in emission.parameters]
    return emission.family, names, emission.symbols, parameters, dict(emission.settings)


def from_native(description: "native.Emission") -> Emission:
    """Undo `to_native`. Pickles refer to this function."""
    family, columns, symbols, parameters, settings = description
    emission = object.__new__(_CLASSES[family])
    emission._hold(columns, symbols, dict(parameters), settings)
    return emission


def _listed(emissions: Emissions) -> list[tuple[Any, Any]]:
    """Pair each emission with its columns. Labels name those only if all then have names."""
    if isinstance(emissions, Emission):
        return [(emissions, emissions._labelled_columns())]
    if isinstance(emissions, Mapping):
        return [(emission, key) for key, emission in emissions.items()]
    listed = emissions if isinstance(emissions, list | tuple) else [emissions]
    columns = [own._labelled_columns() if isinstance(own, Emission) else None for own in listed]
    return list(zip(listed, columns if all(columns) else [None] * len(listed), strict=True))


def labelled_states(emissions: Emissions, dwell: object) -> Names | None:
    """Return the first labels that parameters give the states, for the others to follow."""
    if isinstance(emissions, Emission) and not emissions._labels and dwell is None:
        return None
    listed = [*(emission for emission, _ in _listed(emissions)), dwell]
    found = [own._names_on(0) for own in listed if isinstance(own, Emission) and own._labels]
    return next(filter(None, found), None)


def list_native(emissions: Emissions, states: Names) -> list["native.Emission"]:
    """Describe the `emission` argument of a Model."""
    return [to_native(emission, states, columns) for emission, columns in _listed(emissions)]


def gather(emissions: Sequence[Emission]) -> Emissions:
    """Give the `emission` attribute of a Model: one, a mapping by column, or a tuple."""
    if len(emissions) == 1:
        return emissions[0]
    keys = [emission.columns for emission in emissions if emission.columns]
    if not keys:
        return tuple(emissions)
    return MappingProxyType(
        {key[0] if len(key) == 1 else key: item for key, item in zip(keys, emissions, strict=True)}
    )
