from typing import Any, TypeAlias

_Names: TypeAlias = tuple[str, ...]
_Answer: TypeAlias = tuple[dict[str, Any], Any, Any, Any, Any]

def fit(
    model: object,
    settings: object,
    data: object,
    fixed: _Names,
    per_series: _Names,
    starts: int | None,
    max_iter: int | None,
    workers: object,
    /,
) -> _Answer: ...
def profile(
    model: object,
    settings: object,
    data: object,
    fixed: _Names,
    per_series: _Names,
    starts: int | None,
    max_iter: int | None,
    name: str,
    values: object,
    workers: object,
    /,
) -> tuple[_Answer, tuple[float, float], Any, Any, Any]: ...
def posterior(
    model: object,
    settings: object,
    data: object,
    fixed: _Names,
    per_series: _Names,
    chains: int | None,
    draws: int | None,
    warmup: int | None,
    paths: int | None,
    workers: object,
    /,
) -> _Answer: ...
def rewrite(model: object, values: object, /) -> str: ...
def fit_task(*job_and_request: object) -> bytes: ...
def posterior_task(*job_and_request: object) -> bytes: ...
