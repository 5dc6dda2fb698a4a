"""What models and results share: being immutable, a short repr, and the way to pandas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from latens._errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_Class = TypeVar("_Class")
MOST_SHOWN = 6


def import_pandas() -> ModuleType:
    """Import pandas, or say how to get it."""
    try:
        import pandas as pd
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas: pip install pandas") from error
    return pd


def data_frame(
    columns: Mapping[str, Any] | NDArray[Any], index: Any = None, names: Sequence[str] | None = None
) -> "pd.DataFrame":
    """Make a DataFrame of a dict of columns, or of a matrix whose columns are called `names`."""
    frame: pd.DataFrame = import_pandas().DataFrame(columns, index=index, columns=names)
    return frame


def named(positions: NDArray[Any], names: Sequence[str]) -> Any:
    """Make a pandas Categorical of positions among names; a negative one is missing."""
    return import_pandas().Categorical.from_codes(positions, dtype=_categories(tuple(names)))


@lru_cache(maxsize=64)
def _categories(names: tuple[str, ...]) -> Any:
    """Columns often share their names, and pandas is slow to index them."""
    return import_pandas().CategoricalDtype(list(names))


def brief(value: object) -> str:
    """Show a value on one line: a large array by its shape, a long list by its start."""
    if isinstance(value, np.ndarray):
        if value.size > MOST_SHOWN or value.ndim > 1 or value.dtype == object:
            return f"<array {value.shape}>"
        return brief(value.tolist())
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, Mapping):
        items = [f"{key!r}: {brief(value[key])}" for key in list(value)[:MOST_SHOWN]]
        return "{" + ", ".join(items + ["..."] * (len(value) > MOST_SHOWN)) + "}"
    if isinstance(value, list | tuple):
        items = [brief(item) for item in value[:MOST_SHOWN]]
        return "[" + ", ".join(items + ["..."] * (len(value) > MOST_SHOWN)) + "]"
    return repr(value)


class Immutable:
    """The base of models and their parts, which set their attributes through `vars`."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"this {type(self).__name__} is immutable; make a new one with another {name}"
        )

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"this {type(self).__name__} is immutable")


class Result:
    """The base of results. Declare one with `@result`; its repr shows the public fields."""

    def __repr__(self) -> str:
        shown = (
            f"{item.name}={brief(getattr(self, item.name))}"
            for item in fields(self)  # type: ignore[arg-type]
            if item.repr and not item.name.startswith("_")
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def to_pandas(self) -> "pd.DataFrame":
        """Return the result as a table, with the input's index where it has a row for each."""
        raise NotImplementedError

    def to_dask(self) -> Any:
        """Return `to_pandas` as a Dask DataFrame, for a result whose rows are on workers."""
        raise InputError("this result is not on a cluster's workers, so use to_pandas()")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def result(cls: type[_Class]) -> type[_Class]:
    """Make a subclass of Result a frozen dataclass."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)
