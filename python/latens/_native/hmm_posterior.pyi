from typing import Any

from latens._arrays import Floats
from latens._native.hmm import Handle
from latens._table import Native

def sample(
    model: Handle,
    data: Native,
    prior: tuple[object, ...],
    seed: int,
    chains: int | None,
    draws: int | None,
    warmup: int | None,
    workers: object,
    /,
) -> tuple[Floats, list[tuple[str, Any]], str | None]: ...
def task(*job_and_request: object) -> bytes: ...
