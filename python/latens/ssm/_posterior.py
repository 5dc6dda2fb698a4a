"""Posterior draws of the parameters, with state paths."""

from dataclasses import field
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from latens._arrays import Floats
from latens._checkpoint import resumable
from latens._dask.tasks import Client, workers_for
from latens._draws import Draws
from latens._forms import Data
from latens._native import ssm_fit as native
from latens._results import result
from latens.ssm._estimate import Fixed, Names, Unknowns, prepare
from latens.ssm._layout import Named, divide
from latens.ssm._model import Model
from latens.ssm._options import JobOptions
from latens.ssm._series import ParamDraws, keys_of


@result
class Posterior(Draws):
    """Draws of the parameters that are not fixed. One that is per series has that axis third.

    Give it to `Model.forecast` or `Model.sample` as ``params=`` to carry its uncertainty along.
    """

    paths: Named = field(repr=False)
    """Trajectories of the states: (chains, paths, T), and then the variable's shape."""
    path_draws: NDArray[np.int64] = field(repr=False)
    """The draw of its chain that each path goes with."""
    logliks: Floats = field(repr=False)
    """(chains, draws). With particles, the estimates that were accepted."""
    series: tuple[object, ...] = field(repr=False)
    """What the series are called."""
    method: str
    exact: bool
    """Whether the likelihood is. The chains' target is the true posterior in either case."""
    n_particles: int
    loglik_sd: float
    """The noise of one estimate of the log-likelihood."""
    acceptance: float
    warmup: int = field(repr=False)
    seed: int
    warning: str | None
    _param_draws: ParamDraws

    def _sample_stats(self) -> dict[str, Floats]:
        return {"loglik": self.logliks}


def _axes(name: str, part: Floats, unknowns: Unknowns) -> list[tuple[str, list[str]]]:
    own = enumerate(part.shape[3:])
    return [
        ("series", list(map(str, unknowns.keys))),
        *((f"{name}_dim_{axis}", list(map(str, range(size)))) for axis, size in own),
    ]


@resumable
def posterior(
    model: Model,
    data: Data,
    *,
    draws: int | None = None,
    chains: int | None = None,
    warmup: int | None = None,
    paths: int | None = None,
    fixed: Fixed = (),
    per_series: Names = (),
    client: Client = None,
    **options: Unpack[JobOptions],
) -> Posterior:
    """Draw the parameters by Metropolis-Hastings, with an exact likelihood or a particle filter's.

    Every parameter needs a prior, unless it is `fixed`. `draws` (2,000), `warmup` and `paths` (50)
    are counts for each of the `chains` (4). Warm-up tunes the proposals and, unless
    ``particles=`` is given, the filter. The other arguments are as for `fit`; with a Dask
    `client`, each chain is a task.
    """
    run, arguments = prepare(model, data, fixed, per_series, options)
    job = *arguments, chains, draws, warmup, paths
    workers = workers_for(client, "ssm_fit.posterior_task", job, [model])
    fields, own, estimated, values, drawn_paths = native.posterior(*job, workers)
    unknowns = Unknowns.of(model, keys_of(run.data), own, estimated)
    parts = unknowns.divide(values)
    free = [v.name for v in unknowns.variables if unknowns.estimated[v.first : v.end].any()]
    pooled = {name: part.reshape(-1, *part.shape[2:]) for name, part in parts.items()}
    return Posterior(
        draws={name: parts[name] for name in free},
        paths=divide(run.restored([drawn_paths], 2)[0], run.layout.values),
        series=tuple(unknowns.keys),
        seed=run.settings.seed,
        **fields,
        _axes={n: _axes(n, parts[n], unknowns) for n in free if n in unknowns.per_series},
        _param_draws=ParamDraws(pooled, unknowns.per_series, unknowns.keys),
    )
