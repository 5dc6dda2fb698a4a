"""How a state gives rise to observations. The library checks the numbers when a Model is made."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array, read_only
from latens._columns import as_names, spell
from latens._errors import InputError
from latens._results import brief

if TYPE_CHECKING:
    from latens._native import hmm as native

Names: TypeAlias = tuple[str, ...]
Columns: TypeAlias = str | Sequence[str] | None
_CLASSES: dict[str, type["Emission"]] = {}


def as_columns(columns: object) -> Names | None:
    """Spell one column's name, or several."""
    if isinstance(columns, str | bytes | int):
        return (spell(columns),)
    return as_names(columns, "columns")  # type: ignore[arg-type]


class Emission:
    """The base of emissions. Each argument reads back as an attribute, with the states first.

    `columns` names the columns that it reads; without names they are taken by position.
    """

    family: ClassVar[str]
    _whole: ClassVar[bool] = False
    """Whether its observations are whole numbers."""

    columns: Names | None
    symbols: Names | None
    parameters: Mapping[str, Floats]

    def __init_subclass__(cls, family: str | None = None) -> None:
        if family:
            cls.family = family
            _CLASSES[family] = cls

    def _set(self, columns: Columns, symbols: Iterable[object] | None, **given: ArrayLike) -> None:
        arrays = {name: read_only(as_array(value, name).copy()) for name, value in given.items()}
        vars(self).update(
            arrays,
            columns=as_columns(columns),
            symbols=as_names(symbols, "symbols"),
            parameters=MappingProxyType(arrays),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"an emission is immutable; make a new one with another {name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return from_native, (to_native(self),)

    def __getitem__(self, column: str | Names) -> "Emission":
        """Let a model's only emission be found by column, as one of several would be."""
        if as_columns(column) != self.columns:
            raise KeyError(column)
        return self

    __iter__ = None

    def __repr__(self) -> str:
        shown = {**self.parameters, "symbols": self.symbols, "columns": self.columns}
        items = (f"{name}={brief(value)}" for name, value in shown.items() if value is not None)
        return f"{type(self).__name__}({', '.join(items)})"


class Categorical(Emission, family="categorical"):
    """One of several symbols: `probs` is (K, symbols). Unnamed symbols are 0, 1, ..."""

    probs: Floats

    def __init__(
        self, probs: ArrayLike, symbols: Iterable[object] | None = None, *, columns: Columns = None
    ) -> None:
        self._set(columns, symbols, probs=probs)


class Poisson(Emission, family="poisson"):
    """Counts: `rate` is (K,), or (K, D) for independent columns."""

    _whole = True
    rate: Floats

    def __init__(self, rate: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, rate=rate)


class Normal(Emission, family="normal"):
    """Numbers: `mean` and `sd` are both (K,), or (K, D) for independent columns."""

    mean: Floats
    sd: Floats

    def __init__(self, mean: ArrayLike, sd: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, mean=mean, sd=sd)


class MultiNormal(Emission, family="multi_normal"):
    """Correlated numbers: `mean` is (K, D) and `cov` is (K, D, D)."""

    mean: Floats
    cov: Floats

    def __init__(self, mean: ArrayLike, cov: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, mean=mean, cov=cov)


Emissions: TypeAlias = Emission | Mapping[Any, Emission] | Sequence[Emission]


def to_native(emission: object, columns: object = None) -> "native.Emission":
    """Describe an emission to the library, with `columns` in place of its own if given."""
    if not isinstance(emission, Emission):
        raise InputError(
            f"an emission is {emission!r:.80}, but one such as hmm.Normal(mean, sd) is needed"
        )
    names = emission.columns if columns is None else as_columns(columns)
    return emission.family, names, emission.symbols, list(emission.parameters.items())


def from_native(description: "native.Emission") -> Emission:
    """Undo `to_native`. Pickles refer to this function."""
    family, columns, symbols, parameters = description
    emission = object.__new__(_CLASSES[family])
    emission._set(columns, symbols, **dict(parameters))
    return emission


def list_native(emissions: Emissions) -> list["native.Emission"]:
    """Describe the `emission` argument of a Model."""
    if isinstance(emissions, Mapping):
        return [to_native(emission, key) for key, emission in emissions.items()]
    if isinstance(emissions, list | tuple):
        return [to_native(emission) for emission in emissions]
    return [to_native(emissions)]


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
