"""Weights as probabilities."""

import math
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_array, as_number
from latens._errors import InputError
from latens._native import core


class Normalized(NamedTuple):
    """Probabilities in the weights' shape, and the totals: a number, or an array less the axis."""

    probs: Floats
    totals: Any


def normalize(weights: ArrayLike, axis: int | None = -1, *, log: bool = False) -> Normalized:
    """Divide weights by their totals along an axis, or by the grand total for None.

    A slice of zeros stays zero, with total 0. With `log`, the weights, the probabilities and the
    totals are all logarithms.
    """
    array = as_array(weights, "weights")
    shape = (array.size,) if axis is None else array.shape
    if axis is not None and as_number(axis, "axis") not in range(-array.ndim, array.ndim):
        raise InputError(f"axis is {axis!r}, but the weights have shape {shape}")
    axis = int(axis or 0) % len(shape)
    outer, inner = shape[:axis], shape[axis + 1 :]
    probs, totals = core.normalize(
        array.reshape(math.prod(outer), shape[axis], math.prod(inner)), log
    )
    return Normalized(probs.reshape(array.shape), totals.reshape(outer + inner)[()])
