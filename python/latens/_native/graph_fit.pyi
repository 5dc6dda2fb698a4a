from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias

from latens._arrays import Floats
from latens._native import graph as models
from latens._table import Table

class Handle: ...

_Report: TypeAlias = tuple[float, float, str, bool, bool, str, int, int]
_Names: TypeAlias = tuple[str, ...] | None
_Form: TypeAlias = tuple[int, int, int, _Names, _Names, _Names]

def fit(
    model: models.Handle, columns: object, rows: Table, weights: object, options: dict[str, Any], /
) -> tuple[models.Handle, _Report, int, Any, Any, Floats | None]: ...
def fit_loglinear(
    form: _Form,
    coupling: str | None,
    examples: Sequence[tuple[Any, ...]],
    labels: Table,
    options: dict[str, Any],
    /,
) -> tuple[Handle, _Report]: ...
def create(form: _Form, node_weights: Floats, edge_weights: Floats, /) -> Handle: ...
def describe(model: Handle, /) -> tuple[tuple[str, ...], _Names, _Names, Floats, Floats]: ...
def graph(model: Handle, example: tuple[Any, ...], /) -> models.Handle: ...
def save(model: Handle, path: str | PathLike[str], /) -> None: ...
def load(path: str | PathLike[str], /) -> Handle: ...
def grid_edges(sides: tuple[int, int], /) -> Any: ...
