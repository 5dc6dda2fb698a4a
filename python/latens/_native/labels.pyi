from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def find_twins(labels: Sequence[object], /) -> tuple[str, str, str] | None: ...
def find_ids(ids: Sequence[str], noun: str, wanted: Sequence[str], /) -> NDArray[np.int64]: ...
