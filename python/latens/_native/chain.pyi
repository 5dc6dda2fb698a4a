from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latens._arrays import Floats, States
from latens._native.hmm import Handle

def loglik(model: Handle | None, data: object, per_sequence: bool, /) -> Any: ...
def filter(
    model: Handle | None, data: object, /
) -> tuple[tuple[Floats, Floats, Floats], float]: ...
def smooth(
    model: Handle | None, data: object, transition_counts: bool, /
) -> tuple[Floats, float, Floats | None]: ...
def decode(model: Handle | None, data: object, /) -> tuple[States, float]: ...
def sample_paths(model: Handle | None, data: object, draws: int, seed: int, /) -> States: ...
def segments(
    states: States, lengths: ArrayLike | None, groups: ArrayLike | None, /
) -> NDArray[np.int64]: ...
