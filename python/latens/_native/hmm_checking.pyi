from collections.abc import Sequence
from typing import Any

from latens._arrays import Floats
from latens._native.hmm import Handle
from latens._table import Native

def residuals(model: Handle, data: Native, /) -> Floats: ...
def compare(
    data: Native, options: dict[str, object], states: Sequence[int], /
) -> tuple[list[dict[str, Any]], int, int, str]: ...
def steps_and_angles(
    data: Native, x: str | None, y: str | None, lonlat: bool, /
) -> tuple[Floats, Floats]: ...
