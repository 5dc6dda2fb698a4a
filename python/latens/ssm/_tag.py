"""What stands in a checkpoint for a model made of functions, which the library cannot see."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType

import numpy as np


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _contents(value: object, home: str | None) -> list[object]:
    """List what a value is made of. Functions are opened only in the module of the model's own."""
    parts: list[object] = []
    if isinstance(value, Mapping):
        parts = list(value.items())
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif isinstance(value, partial):
        parts = [value.func, value.args, value.keywords]
    elif isinstance(value, MethodType):
        parts = [value.__func__]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, value.co_consts]
    elif isinstance(value, FunctionType) and home in (None, value.__module__):
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__]
        named = [value.__globals__.get(name) for name in _names(value.__code__)]
        for cell in value.__closure__ or ():
            with suppress(ValueError):
                named.append(cell.cell_contents)
        # A list or dict outside a function is as likely to be its log or cache.
        parts += [item for item in named if not isinstance(item, list | dict)]
    return parts


def _describe(value: object, home: str | None, seen: frozenset[int]) -> Iterator[bytes]:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield repr(value.shape).encode() + value.tobytes()
    elif isinstance(value, int | float | str | bytes | np.generic | None):
        yield ascii(value.item() if isinstance(value, np.generic) else value).encode()
    elif id(value) not in seen:
        inner = home or (value.__module__ if isinstance(value, FunctionType) else None)
        yield b"("
        for part in _contents(value, home):
            yield from _describe(part, inner, seen | {id(value)})
        yield b")"


def tag_of(*values: object) -> str:
    """Digest functions' code, and the numbers, texts and arrays that they name or are given."""
    return hashlib.sha256(b",".join(_describe(values, None, frozenset()))).hexdigest()
