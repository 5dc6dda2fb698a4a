"""What a result keeps so that it can be drawn over its data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from latens._plot import Axes
from latens._table import Native, Rows
from latens._timeline import Spec, plot_rows

if TYPE_CHECKING:
    from latens.hmm._model import Model

Seen: TypeAlias = "tuple[Model, Native] | None"
"""The model, and the data itself rather than a copy."""


def plot_states(ax: Axes, seen: Seen, rows: Rows, states: Sequence[str], **arrays: Any) -> Axes:
    """Draw `probs` or a `path` beneath any data."""
    model, data = seen or (None, None)
    return plot_rows(ax, Spec(model and model._handle, states), data, rows, **arrays)
