"""The generator that a model's functions are given."""

from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from latens._errors import InputError
from latens._native import ssm_model

# NumPy draws fewer numbers than this in the time that it takes to call the library.
_FEWEST = 400
_LARGEST_COUNT = 2**53


class _Seed(ISpawnableSeedSequence):
    """Bits that are random already, and so need none of a SeedSequence's slow mixing."""

    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._parent: np.random.SeedSequence | None = None

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if (n_words, dtype) == (3, np.uint64):  # as SFC64 asks, which mixes them itself
            return np.array([self._bits] * n_words, dtype)
        return np.random.SeedSequence(self._bits).generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        self._parent = self._parent or np.random.SeedSequence(self._bits)
        return self._parent.spawn(n_children)


class Generator(np.random.Generator):
    """NumPy's, with the library's samplers for long arrays of the commonest draws.

    They are seeded from the bit generator. NumPy deals with whatever they do not take.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.bit_generator,)

    def _draw(self, family: str, size: Any, *arguments: Any) -> Any:
        arrays = [np.asarray(argument) for argument in arguments]
        out = np.empty(np.broadcast(*arrays).shape if size is None else size)
        if out.size < _FEWEST:
            return None
        for array in arrays:
            if array.dtype.kind not in "iuf" or array.shape not in ((), out.shape):
                return None
        try:
            ssm_model.draw(family, self.bit_generator.random_raw(), arrays, out)
        except InputError:
            return None
        return out

    def _count(self, family: str, size: Any, *arguments: Any) -> Any:
        drawn = self._draw(family, size, *arguments)
        return None if drawn is None or drawn.max() > _LARGEST_COUNT else drawn.astype(np.int64)

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        """Draw as NumPy's method does."""
        drawn = self._draw("normal", size, 0, 1) if dtype is np.float64 and out is None else None
        return super().standard_normal(size, dtype, out) if drawn is None else drawn

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Draw as NumPy's method does."""
        drawn = self._draw("normal", size, loc, scale)
        return super().normal(loc, scale, size) if drawn is None else drawn

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        """Draw as NumPy's method does."""
        drawn = self._count("poisson", size, lam)
        return super().poisson(lam, size) if drawn is None else drawn

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        """Draw as NumPy's method does."""
        drawn = self._count("binomial", size, n, p) if np.asarray(n).dtype.kind != "f" else None
        return super().binomial(n, p, size) if drawn is None else drawn


def generator(bits: int) -> Generator:
    """Make one from 64 random bits."""
    return Generator(np.random.SFC64(_Seed(bits)))  # type: ignore[arg-type]
