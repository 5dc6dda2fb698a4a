from typing import Any

from numpy.typing import NDArray

def as_numbers(items: object, /) -> NDArray[Any] | None: ...
