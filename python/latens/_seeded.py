"""Draws that are a plain array or dict, but for knowing their seed."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


class Seeded(NDArray[Any]):
    """An array of draws that also knows the `seed` which repeats it."""

    seed: int | None = None

    @classmethod
    def _of(cls, draws: NDArray[Any], seed: int | None) -> Self:
        """View an array as one. Pickles refer to this method."""
        seeded = draws.view(cls)
        seeded.seed = seed
        return seeded

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (np.asarray(self), self.seed)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Make what is computed from draws a plain array or number."""
        return np.asarray(array)[()]


class SeededDict(dict[str, NDArray[Any]]):
    """Arrays of draws by name, and the `seed` which repeats them."""

    seed: int
