from collections.abc import Sequence
from typing import Any

def parse(text: str, /) -> object: ...
def load(path: object, /) -> object: ...
def save(model: object, path: object, /) -> None: ...
def describe(model: object, /) -> tuple[Any, ...]: ...
def draw(family: str, seed: int, arguments: Sequence[Any], out: Any, /) -> None: ...
def from_functions(
    bridge: object,
    optional: tuple[bool, ...],
    states: Sequence[str],
    columns: Sequence[str],
    inputs: Sequence[str],
    history: int,
    observation_history: int,
    time: str | None,
    start: float | None,
    longest_step: float | None,
    interpolated: bool,
    /,
) -> object: ...
