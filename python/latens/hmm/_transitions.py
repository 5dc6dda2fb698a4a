"""The forms in which users give a chain's start and its transitions."""

from typing import Any

from latens._arrays import Floats, as_array, is_pandas
from latens._errors import InputError
from latens._labels import Names, as_names, axes_of, in_order, is_labelled
from latens.hmm._sparse import Sparse


def is_stationary(initial: object) -> bool:
    """Tell whether `initial` asks for a stationary start."""
    if isinstance(initial, str) and initial != "stationary":
        raise InputError(f'initial is {initial!r:.80}, but the only word it takes is "stationary"')
    return isinstance(initial, str)


def as_transition(transition: Any) -> Sparse | Floats:
    """Convert an array, or a matrix with the methods of SciPy's sparse ones."""
    if isinstance(transition, Sparse):
        return transition
    if not hasattr(transition, "tocoo"):
        return as_array(transition, "transition")
    if len(transition.shape) != 2 or transition.shape[0] != transition.shape[1]:
        raise InputError(f"transition has shape {transition.shape}, but must be square")
    entries = transition.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return Sparse(entries.row, entries.col, entries.data, entries.shape[0])


def by_labels(initial: Any, transition: Any, names: Names | None) -> tuple[Any, Any, Names | None]:
    """Put labelled probabilities in the order of the transition's rows, which emissions follow.

    The states' labels come third, if anything gives them.
    """
    rows = as_names(transition.index, "states") if is_pandas(transition, "DataFrame") else None
    if rows and names and rows != names and set(rows) == set(names):
        raise InputError(f"the rows of transition are {rows!r:.200}; give states in that order")
    order = (
        names or rows or (as_names(axes_of(initial)[0], "states") if is_labelled(initial) else None)
    )
    if not order:
        return initial, transition, None
    initial = in_order(initial, [order], "initial")
    return initial, in_order(transition, [order] * 2, "transition"), order
