from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats = NDArray[np.float64]
_Lengths = NDArray[np.int64]
_Path = str | PathLike[str]

def data(pairs: Iterable[tuple[Any, tuple[Any, ...] | None]], /) -> tuple[object, _Lengths]: ...
def read_data(path: _Path, /) -> tuple[object, _Lengths]: ...
def create(
    labels: Sequence[str],
    transition: ArrayLike,
    features: Sequence[str],
    starts: ArrayLike,
    weight_labels: ArrayLike,
    weights: ArrayLike,
    /,
) -> object: ...
def chain(model: object, /) -> tuple[tuple[str, ...], _Floats, int]: ...
def weights(
    model: object, /
) -> tuple[tuple[str, ...], NDArray[np.uint32], NDArray[np.int32], _Floats]: ...
def load(path: _Path, /) -> object: ...
def save(model: object, path: _Path, /) -> None: ...
def from_text(text: bytes, /) -> object: ...
def to_text(model: object, /) -> bytes: ...
def decode(
    model: object, data: object, names: tuple[str, ...], /
) -> tuple[list[Any], NDArray[np.int32], float, _Lengths]: ...
def marginals(model: object, data: object, /) -> tuple[_Floats, float, _Lengths]: ...
def loglik(model: object, data: object, /) -> tuple[float, _Floats]: ...
def evaluate(
    model: object, data: object, /
) -> tuple[float, float, _Floats, _Floats, _Floats, NDArray[np.uint64]]: ...
def fit(
    data: object,
    l1: float | None,
    l2: float | None,
    max_iter: int | None,
    tol: float | None,
    min_count: int | None,
    all_labels: bool,
    all_transitions: bool,
    /,
) -> tuple[object, float, float, int, int, bool, str]: ...
