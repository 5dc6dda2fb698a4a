"""Names, and tables of parameters that label their own entries."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latens._arrays import as_array, is_iterable, is_missing, is_pandas
from latens._errors import InputError, warn
from latens._native import labels as native

Names: TypeAlias = tuple[str, ...]
_PLAIN = frozenset([list, tuple, int, float, np.ndarray, type(None)])


def spell(value: object) -> str:
    """Return the name that a value spells. True and False are the numbers 1 and 0."""
    if type(value) is str:
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def folded(name: str) -> str:
    """Return what is left of a column's name without letter case and Unicode form."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name.casefold())


def as_names(values: Iterable[object] | None, what: str) -> Names | None:
    """Spell the names of states or symbols; a string gives one name a letter."""
    if values is None:
        return None
    if not is_iterable(values) or isinstance(values, (set, frozenset)):
        raise InputError(f"{what} is {values!r:.80}, but a list of names is needed")
    listed: list[Any] = list(values)
    if not set(map(type, listed)) <= {str, int}:
        for i, value in enumerate(listed):
            if np.ndim(value) == 0 and is_missing(value):
                raise InputError(f"{what}[{i}] is {value!r}, but a name is needed")
    return tuple(map(spell, listed))


def name_list(names: Any) -> list[str]:
    """Spell one name, or each of several. None is no name at all."""
    if isinstance(names, (str, bytes)) or not is_iterable(names):
        return [] if names is None else [spell(names)]
    return [name if type(name) is str else spell(name) for name in names]


def warn_of_twins(labels: Sequence[object], noun: str) -> None:
    """Warn if two distinct labels may be one that was typed in two ways."""
    if twins := native.find_twins(labels):
        first, second, difference = twins
        warn(f'the {noun} "{first}" and "{second}" differ only in {difference}, but count as two')


def is_labelled(value: object) -> bool:
    """Tell whether a table of parameters names its own entries."""
    if type(value) in _PLAIN:
        return False
    return isinstance(value, Mapping) or is_pandas(value, "Series") or is_pandas(value, "DataFrame")


def axes_of(table: Any) -> list[Any]:
    """Return the labels of each axis of a labelled table."""
    return [list(table)] if isinstance(table, Mapping) else list(table.axes)


def values_of(table: Any) -> Any:
    """Return the numbers of a table that may be a dict."""
    return (
        list(table.values()) if type(table) not in _PLAIN and isinstance(table, Mapping) else table
    )


def _loosely(label: object) -> str:
    """Spell a label so that 3.0 is "3", True is "TRUE", and "Dry" is "dry"."""
    text = str(label) if isinstance(label, bool | np.bool_) else spell(label)
    return folded(text).removesuffix(".0")


def positions_among(labels: Any, names: Sequence[object]) -> list[int] | None:
    """Find each name among labels that are the same in another order; else return None."""
    for fold in (spell, _loosely) if len(labels) == len(names) else ():
        places = {fold(label): i for i, label in enumerate(labels)}
        wanted = [*map(fold, names)]
        if len(places) == len(labels) and places.keys() == set(wanted):
            return [places[name] for name in wanted]
    return None


def only_counts(labels: Any) -> bool:
    """Tell whether labels are 0, 1, 2 and so on."""
    return all(_loosely(label) == str(i) for i, label in enumerate(labels))


def names_given(labels: Any) -> Names | None:
    """Spell labels, unless they are numbers."""
    return None if all(isinstance(label, Real) for label in labels) else tuple(map(spell, labels))


def _are_shuffled_numbers(labels: Any) -> bool:
    numbers = [int(own) if isinstance(own, str) and own.isdecimal() else own for own in labels]
    are_numbers = all(isinstance(number, Real) for number in numbers)
    return are_numbers and any(first > second for first, second in pairwise(numbers))


def order_of(labels: Any, names: Sequence[str], what: str) -> list[int] | None:
    """Find each name among an axis's labels. None if either side is only numbered."""
    positions = positions_among(labels, names)
    if positions is None:
        if only_counts(labels) or (only_counts(names) and not _are_shuffled_numbers(labels)):
            return None
    elif positions == sorted(positions) or not (
        is_pandas(labels, "RangeIndex") and only_counts(labels)
    ):
        return positions
    raise InputError(
        f"{what} is labelled {[*map(spell, labels)]!r:.200}, but needs {list(names)!r:.200}; "
        "give it those labels in order, or to go by position, give a plain array"
    )


def _unstacked(array: NDArray[Any], indexes: list[Any], what: str) -> tuple[Any, list[Any]]:
    """Give each level of a MultiIndex an axis of its own."""
    levels = []
    for axis, index in enumerate(indexes):
        if not is_pandas(index, "MultiIndex"):
            levels.append(index)
            continue
        each = [index.get_level_values(i) for i in range(index.nlevels)]
        distinct = [level.unique() for level in each]
        if not index.is_unique or len(index) != math.prod(map(len, distinct)):
            raise InputError(f"{what} needs one entry for each combination of its labels")
        codes = [own.get_indexer(level) for own, level in zip(distinct, each, strict=True)]
        array = array.take(np.lexsort(codes[::-1]), axis)
        levels += distinct
    return array.reshape(*map(len, levels), *array.shape[len(indexes) :]), levels


def _axes_by_title(labels: list[Any], titles: Sequence[str]) -> list[int]:
    """Find the axis that has each title. Those with none keep their order."""
    own = [getattr(axis, "name", None) for axis in labels]
    titled = {spell(title): i for i, title in enumerate(own) if spell(title) in titles}
    rest = iter([i for i in range(len(labels)) if i not in titled.values()])
    return [titled.pop(title) if title in titled else next(rest) for title in titles]


def in_order(
    value: Any, axes: Sequence[Sequence[str]], what: str, titles: Sequence[str] = ()
) -> Any:
    """Put a labelled table in the order of the names of each axis; leave any other as it is.

    `titles` names the axes themselves, as pandas does those of a cross table.
    """
    if not is_labelled(value):
        return value
    array, labels = _unstacked(as_array(values_of(value), what), axes_of(value), what)
    if len(labels) != len(axes):
        if len(labels) > 1 or not only_counts(labels[0]):
            raise InputError(f"{what} has labels for {len(labels)} axes, but needs {len(axes)}")
        return array
    if titles:
        order = _axes_by_title(labels, titles)
        array, labels = array.transpose(order), [labels[axis] for axis in order]
    for axis, (own, names) in enumerate(zip(labels, axes, strict=True)):
        positions = order_of(own, names, what)
        array = array if positions is None else array.take(positions, axis)
    return array
