from typing import Any, TypeAlias

_Answer: TypeAlias = tuple[dict[str, Any], tuple[Any, Any, Any, Any], tuple[Any, ...]]

def default_draws() -> int: ...
def fixed_seed() -> int: ...
def check_inputs(model: object, inputs: object, /) -> None: ...
def loglik(model: object, settings: object, data: object, /) -> dict[str, Any]: ...
def online(model: object, settings: object, scheme: int, digest: int, /) -> object: ...
def save(online: object, /) -> bytes: ...
def restore(online: object, saved: bytes, /) -> tuple[int, float, bool]: ...
def filter(
    model: object, settings: object, data: object, online: object, keep: bool, quantiles: object, /
) -> _Answer: ...
def smooth(
    model: object,
    settings: object,
    data: object,
    draws: int,
    quantiles: object,
    smoother: str | None,
    lag: int | None,
    /,
) -> _Answer: ...
def simulate(
    model: object,
    settings: object,
    data: object,
    online: object,
    steps: int | None,
    times: object,
    draws: int,
    quantiles: object,
    n_param_draws: int,
    param_draws: object,
    /,
) -> _Answer: ...
