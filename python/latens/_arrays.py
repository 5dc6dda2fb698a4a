"""Arrays of numbers that are not data: parameters, lengths, results."""

import math
import sys
from collections.abc import Iterable, Iterator, ValuesView
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from latens._errors import InputError, ResultTooLargeError
from latens._native import lists

Floats: TypeAlias = NDArray[np.float64]
States: TypeAlias = NDArray[np.int32]
Shape: TypeAlias = tuple[int, ...]
_Array = TypeVar("_Array", bound=NDArray[Any])

# In the order of latens_type.
NATIVE_TYPES = tuple(
    np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1")
)
allocate = np.empty
"""Serves py_output."""


def is_pandas(value: object, class_name: str) -> bool:
    """Test for one of pandas' classes without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, class_name))


def is_missing(value: object) -> bool:
    """Tell whether a value is None, NaN, NaT, masked, or pandas' NA."""
    if value is None or value is np.ma.masked:
        return True
    if value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return bool(value != value)  # noqa: PLR0124


def first_present(cells: Iterable[Any]) -> Any:
    """Return the first value that is not missing, or None."""
    return next((cell for cell in cells if getattr(cell, "ndim", 0) or not is_missing(cell)), None)


def _holds_masks(items: Any, depth: int) -> bool:
    kinds = set(map(type, items))
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        return True
    nested = depth > 1 and not kinds.isdisjoint((list, tuple))
    return nested and any(_holds_masks(item, depth - 1) for item in items)


def _stack_masked(value: Any) -> Any:
    nested = isinstance(value, list | tuple)
    return np.ma.stack([*map(_stack_masked, value)]) if nested else np.ma.asanyarray(value)


def keeping_masks(value: Any) -> NDArray[Any]:
    """Do as `np.asarray`, which would uncover what is masked, even in a list of rows."""
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray:
        return value if isinstance(value, np.ma.MaskedArray) else np.asarray(value)
    array = np.asarray(value)
    listed = array.ndim > 1 and isinstance(value, list | tuple) and "numpy.ma" in sys.modules
    return _stack_masked(value) if listed and _holds_masks(value, array.ndim - 1) else array


def _place(name: str, position: Any) -> str:
    return name + "".join(f"[{i}]" for i in position)


def _refuse_ragged(value: Any, name: str) -> InputError:
    """Name the first item whose shape is not that of its first sibling."""
    shapes = []
    for i, item in enumerate(value):
        try:
            shapes.append(np.shape(item))
        except ValueError:
            return _refuse_ragged(item, f"{name}[{i}]")
        if shapes[i] != shapes[0]:
            return InputError(f"{name}[{i}] has shape {shapes[i]}, but {name}[0] has {shapes[0]}")
    return InputError(f"{name} is not an array of numbers")


def _numbers(value: object, name: str) -> NDArray[Any]:
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value
    if (plain := lists.as_numbers(value)) is not None:
        return plain
    value = list(value) if isinstance(value, Iterator | ValuesView) else value
    try:
        array = keeping_masks(value)
    except ValueError:
        raise _refuse_ragged(value, name) from None
    if isinstance(array, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(array), np.nan, _numbers(array.data, name))
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "Mm":
        raise InputError(f"{name} holds times ({array.dtype}), but numbers are needed")
    numbers = np.empty(array.shape)
    for position, item in np.ndenumerate(np.asarray(value, dtype=object)):
        if np.ndim(item) == 0 and is_missing(item):
            numbers[position] = np.nan
        elif hasattr(item, "__float__") and np.ndim(item) == 0 and not np.iscomplexobj(item):
            numbers[position] = float(item)
        else:
            raise InputError(f"{_place(name, position)} is {item!r:.80}, but a number is needed")
    return numbers


def _check_whole(array: NDArray[Any], dtype: np.dtype[Any], name: str) -> None:
    if dtype == np.uint64 and array.dtype.kind == "i" and array.min(initial=0) == 0:
        return
    limits = np.iinfo(dtype)
    valid = (array >= limits.min) & (array < float(limits.max + 1))
    if array.dtype.kind == "f":
        valid &= array == np.floor(array)
    if not valid.all():
        position = np.unravel_index(np.argmin(valid), array.shape)
        wanted = "a whole number" + (", 0 or more," if limits.min == 0 else "")
        fits = f"that fits in {limits.bits} bits"
        raise InputError(
            f"{_place(name, position)} is {array[position]}, but {wanted} {fits} is needed"
        )


def as_array(value: object, name: str, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Convert to a contiguous array, copying only if need be, or name the item that is amiss."""
    array = _numbers(value, name)
    wanted = np.dtype(dtype)
    if wanted.kind in "iu" and not np.can_cast(array.dtype, wanted):
        _check_whole(array, wanted, name)
    array = np.asarray(array, dtype=wanted, order="C")
    return array if array.flags.aligned else array.copy()


def as_number(value: Any, name: str) -> float:
    """Convert an option that is one number."""
    try:
        if not isinstance(value, str | bytes):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} is {value!r:.80}, but a number is needed")


def as_switch(value: object, name: str) -> bool:
    """Convert an option that is on or off."""
    if value is not None and not isinstance(value, (int, np.bool_, np.integer)):
        raise InputError(f"{name} is {value!r:.80}, but True or False is needed")
    return bool(value)


def is_iterable(value: object) -> bool:
    """Tell whether a loop can go over a value, which an array of no axes only claims."""
    if isinstance(value, (list, tuple)):
        return True
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def check_iterable(value: object, name: str, wanted: str) -> None:
    """Refuse a single value where several are `wanted`."""
    if not is_iterable(value):
        raise InputError(f"{name} is {value!r:.80}, but {wanted} is needed")


def read_only(array: _Array) -> _Array:
    """Mark an array, which nobody else holds, as not writeable."""
    array.setflags(write=False)
    return array


def native_input(value: object, native_type: int, shape: Shape | None, name: str) -> NDArray[Any]:
    """Serve py_input."""
    wanted = NATIVE_TYPES[native_type]
    if type(value) is np.ndarray and value.dtype is wanted and value.flags.carray:
        array = value
    else:
        array = as_array(value, name, wanted)
    if shape is not None and array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}, but {shape} is needed")
    return array


def refuse_output(shape: Shape, dtype: np.dtype[Any]) -> NoReturn:
    """Serve py_output, when `allocate` has failed."""
    gigabytes = math.prod(shape) * dtype.itemsize / 1e9
    raise ResultTooLargeError(
        f"a result of shape {shape} needs {gigabytes:.3g} GB, more than can be allocated"
    )
