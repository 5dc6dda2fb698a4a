"""Inference of what is hidden behind data.

Each family of models is a module: ``from latens import hmm``.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from latens._errors import Error, ImpossibleError, InputError, LimitError
from latens._fasta import Fasta, read_fasta
from latens._native import core as _core
from latens._normalize import normalize
from latens._progress import Progress, set_progress
from latens._settings import set_threads, simd, threads

__version__ = _core.version()
__all__ = [
    "Error",
    "Fasta",
    "ImpossibleError",
    "InputError",
    "LimitError",
    "Progress",
    "normalize",
    "read_fasta",
    "set_progress",
    "set_threads",
    "simd",
    "threads",
]


def __getattr__(name: str) -> ModuleType:
    """Import a family when it is first used, as in ``latens.hmm``."""
    if name.startswith("_") or find_spec(f"{__name__}.{name}") is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
