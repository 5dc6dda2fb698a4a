"""Transition matrices that are mostly zero."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from latens._arrays import Floats, States, as_array, read_only
from latens._errors import InputError
from latens._results import Immutable


class Sparse(Immutable):
    """A (K, K) matrix in which `values[e]` leads from state `sources[e]` to `targets[e]`.

    The entries read back in order of source and then of target. K is by default one more than the
    largest source. `toarray()` gives the full matrix, and `tocsr()` one of SciPy's.
    """

    sources: States
    targets: States
    values: Floats
    shape: tuple[int, int]

    def __init__(
        self, sources: ArrayLike, targets: ArrayLike, values: ArrayLike, states: int | None = None
    ) -> None:
        lists = {
            "sources": as_array(sources, "sources", np.int32),
            "targets": as_array(targets, "targets", np.int32),
            "values": as_array(values, "values"),
        }
        for name, array in lists.items():
            if array.shape != (lists["sources"].size,):
                raise InputError(f"{name} has shape {array.shape}, but needs a number an entry")
        order = np.lexsort((lists["targets"], lists["sources"]))
        size = int(lists["sources"].max(initial=-1)) + 1 if states is None else states
        if not isinstance(size, int | np.integer) or not 0 <= size < 2**31:
            raise InputError(f"states is {size!r:.80}, but the number of states is needed")
        self._hold(lists["sources"][order], lists["targets"][order], lists["values"][order], size)

    def _hold(self, sources: States, targets: States, values: Floats, size: int, /) -> "Sparse":
        arrays: dict[str, Any] = {"sources": sources, "targets": targets, "values": values}
        vars(self).update({key: read_only(own) for key, own in arrays.items()}, shape=(size, size))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Sparse._of, (self.sources, self.targets, self.values, self.shape[0])

    @classmethod
    def _of(cls, sources: States, targets: States, values: Floats, size: int) -> "Sparse":
        return object.__new__(cls)._hold(sources, targets, values, size)

    def __repr__(self) -> str:
        return f"<Sparse {self.shape} with {len(self.values)} entries>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.toarray(), dtype)

    def with_values(self, values: ArrayLike) -> "Sparse":
        """Return a matrix with the same entries and other values."""
        return Sparse(self.sources, self.targets, values, self.shape[0])

    def toarray(self) -> Floats:
        """Return the full matrix."""
        full = np.zeros(self.shape, self.values.dtype)
        full[self.sources, self.targets] = self.values
        return full

    def tocsr(self) -> Any:
        """Return a `scipy.sparse.csr_array`."""
        from scipy.sparse import csr_array  # type: ignore[import-untyped]

        return csr_array((self.values, (self.sources, self.targets)), self.shape)
