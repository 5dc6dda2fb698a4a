"""What stands in a checkpoint for a model made of functions, which the library cannot see."""

import dis
import hashlib
import site
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, partial
from numbers import Number
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from latens._arrays import is_pandas

_Plain = Number | str | bytes | range | slice | date | timedelta | np.generic | None

_PARTS: dict[type, tuple[str, ...]] = {
    partial: ("func", "args", "keywords"),
    MethodType: ("__func__", "__self__"),
    property: ("fget",),
    CodeType: ("co_code", "co_names", "co_consts"),
}


@cache
def _library_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()


def _names(code: CodeType, *kinds: str) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in kinds)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, *kinds)


class _Digest:
    """Opens the user's own code and objects. Those of libraries may hold caches and clocks."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self._homes = {"__main__"}
        self._seen: dict[int, tuple[int, object]] = {}

    def _is_own(self, module: str) -> bool:
        path = getattr(sys.modules.get(module), "__file__", None)
        is_library = not path or path.startswith(_library_folders())
        return module in self._homes or not (is_library or module.partition(".")[0] == "latens")

    def _of_function(self, function: FunctionType) -> list[object]:
        code = function.__code__
        named = [function.__globals__.get(name) for name in _names(code, "LOAD_GLOBAL")]
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                named.append(cell.cell_contents)
        for module in [each for each in named if isinstance(each, ModuleType)]:
            if self._is_own(module.__name__):
                named += map(vars(module).get, _names(code, "LOAD_ATTR", "LOAD_METHOD"))
        return [code, function.__defaults__, function.__kwdefaults__, *named]

    def _of_code(self, value: object) -> list[object] | None:
        if parts := _PARTS.get(type(value)):
            return [getattr(value, name) for name in parts]
        if isinstance(value, FunctionType) and self._is_own(value.__module__):
            return self._of_function(value)
        if isinstance(value, type) and self._is_own(value.__module__):
            kept = {"__init__", "__call__", "__post_init__"}
            own = [item for item in vars(value).items() if item[0][:2] != "__" or item[0] in kept]
            return [value.__bases__, own]
        return None

    def _of_object(self, value: Any) -> list[object]:
        kind = type(value)
        if isinstance(value, SimpleNamespace | Namespace) or self._is_own(kind.__module__):
            slots = [getattr(value, name, None) for name in getattr(kind, "__slots__", ())]
            return [kind, getattr(value, "__dict__", None), slots]
        if any(is_pandas(value, name) for name in ("Series", "DataFrame")):
            return [*value.axes, value.to_numpy()]
        if is_pandas(value, "Index"):
            return [value.to_numpy()]
        if kind.__module__.startswith("scipy."):  # a frozen distribution, or an interpolator
            held = getattr(value, "__dict__", {})
            arrays = [each for each in held.values() if isinstance(each, np.ndarray)]
            return [kind.__name__, held.get("args"), held.get("kwds"), held.get("dist"), arrays]
        # A wrapper, such as a cache or a compiler puts round a function.
        return [getattr(value, name, None) for name in ("__name__", "__wrapped__")]

    def _contents(self, value: object) -> list[object]:
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, set | frozenset):
            return [*sorted(map(tag_of, value))]
        if isinstance(value, np.ndarray):
            return [value.tolist()]
        return self._of_code(value) or self._of_object(value)

    def add(self, value: object) -> None:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.hash.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        elif isinstance(value, _Plain):
            self.hash.update(
                ascii(value.item() if isinstance(value, np.generic) else value).encode()
            )
        elif id(value) in self._seen:
            self.hash.update(b"@%d" % self._seen[id(value)][0])
        else:
            self._open(value)
        self.hash.update(b",")

    def _open(self, value: object) -> None:
        if not isinstance(value, tuple):  # whether equal ones are one object is up to Python
            self._seen[id(value)] = len(self._seen), value
        self.hash.update(b"(")
        for part in self._contents(value):
            self.add(part)
        self.hash.update(b")")

    def trust(self, functions: tuple[object, ...]) -> None:
        """Take the modules of these functions for the user's, even if they are installed."""
        self._homes |= {each.__module__ for each in functions if isinstance(each, FunctionType)}


class _CodeDigest(_Digest):
    """Passes over the data that functions refer to, which may well grow between a filter's runs."""

    def _of_function(self, function: FunctionType) -> list[object]:
        parts = super()._of_function(function)
        return [part for part in parts if isinstance(part, CodeType | FunctionType)]

    def _of_object(self, value: Any) -> list[object]:
        return [getattr(value, "__wrapped__", None)]


def code_tag(functions: tuple[object, ...], params: object) -> tuple[int, int]:
    """Give Python's release, on which bytecode depends, and a digest of code and parameters."""
    digest = _CodeDigest()
    digest.trust(functions)
    digest.add((functions, params))
    return sys.hexversion, int(digest.hash.hexdigest()[:12], 16)


def tag_of(*values: object) -> str:
    """Digest functions' code, and the values and objects that they name or are given."""
    digest = _Digest()
    if isinstance(values[0], tuple):
        digest.trust(values[0])
    digest.add(values)
    return digest.hash.hexdigest()
