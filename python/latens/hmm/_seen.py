"""What a result keeps so that it can be drawn over its data.

A copy of the data would cost a good part of a pass. So a result refers to it, and a picture shows
it only if it gives that result again.
"""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from latens._errors import ImpossibleError, InputError
from latens._plot import Axes
from latens._results import Result
from latens._table import Native, Rows
from latens._timeline import Spec, plot_rows

if TYPE_CHECKING:
    from latens.hmm._model import Model

Seen: TypeAlias = "tuple[Model, Native | None] | None"
Check: TypeAlias = Callable[[Any, Native], bool]
"""Tells, from a model's handle and some data, whether they give the result."""


class OverData(Result):
    """A result with a field `_seen`, whose data stays out of a pickle."""

    _seen: Seen

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_seen": self._seen and (self._seen[0], None)}

    def _backdrop(self, check: Check) -> tuple[Any, Native | None]:
        """Return the model's handle and the data, each if it is to be had."""
        if self._seen is None:
            return None, None
        handle, data = self._seen[0]._handle, self._seen[1]
        with suppress(InputError, ImpossibleError):
            if data is None or check(handle, data):
                return handle, data
        changed = "the data has been changed since it gave this result, so it is not drawn"
        warnings.warn(changed, RuntimeWarning, stacklevel=2)
        return handle, None


def agree(rows: Rows, again: tuple[Any, float], own: tuple[Any, float]) -> bool:
    """Compare an array and a total from the library with those of a result."""
    same_rows = np.allclose(rows.restore(again[0]), own[0], rtol=0, atol=1e-9)
    return same_rows and math.isclose(again[1], own[1], rel_tol=1e-12)


def plot_states(ax: Axes, result: Any, check: Check, **arrays: Any) -> Axes:
    """Draw `probs` or a `path` beneath any data."""
    handle, data = result._backdrop(check)
    return plot_rows(ax, Spec(handle, result._states), data, result._rows, **arrays)
