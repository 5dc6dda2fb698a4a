"""The posterior of a model's parameters under conjugate priors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from numpy.typing import ArrayLike

from latens._checkpoint import CheckpointPath, checkpointing
from latens._dask.tasks import Client, workers_for
from latens._draws import Draws
from latens._errors import InputError
from latens._forms import Data
from latens._native import hmm_posterior as native
from latens._results import result
from latens._settings import Seed, as_seed
from latens._table import By, as_native
from latens.hmm._model import Model

if TYPE_CHECKING:
    from latens.bayes._prior import Prior

Priors: TypeAlias = "Prior | Literal['default'] | Sequence[Prior | None] | None"


@result
class Posterior(Draws):
    """Draws of `initial`, `transition` and the emissions' parameters."""

    warning: str | None
    """Says so when the chains disagree, or are worth too few independent draws."""
    seed: int


def listed_priors(prior: Priors) -> Sequence[object]:
    """List what is given for each emission."""
    return prior if isinstance(prior, list | tuple) else [] if is_default(prior) else [prior]


def prior_handles(prior: Priors) -> list[object]:
    """Describe the emissions' priors to the library."""
    from latens.bayes._prior import check_prior  # most programs never need that family

    priors = listed_priors(prior)
    return [None if is_default(each) else check_prior(each, "prior")._handle for each in priors]


def is_default(prior: object) -> bool:
    """Tell whether a prior is left to the library."""
    return prior is None or (isinstance(prior, str) and prior == "default")


def posterior(
    model: Model,
    data: Data,
    *,
    prior: Priors = None,
    concentration: float | None = None,
    stickiness: float | None = None,
    keep_zeros: bool = False,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    seed: Seed = None,
    checkpoint: CheckpointPath = None,
    checkpoint_every: float | None = None,
    lengths: ArrayLike | None = None,
    by: By = None,
    codes: bool = False,
    client: Client = None,
) -> Posterior:
    """Draw the parameters by blocked Gibbs sampling, starting from `model`.

    `prior` is a `latens.bayes` prior for the emission, or a list with one for each; by default they
    are weak, and on the scale of the data. `concentration` is each entry of the Dirichlet priors of
    the transitions, and `stickiness` is added to the entry for staying. With `keep_zeros`, what is
    zero in the model's `initial` and `transition` is ruled out. `checkpoint` is as in `fit`.
    With a Dask `client`, each chain is a task.
    """
    if not isinstance(model, Model):
        raise InputError(f"model is {model!r:.80}, but a Model, such as a fit's, is needed")
    priors = concentration, stickiness, prior_handles(prior), keep_zeros
    table = as_native(data, lengths, by, codes, model._names)
    with checkpointing(checkpoint, checkpoint_every):
        number = as_seed(seed)
        job = model._handle, table, priors, number, chains, draws, warmup
        workers = workers_for(client, "hmm_posterior.task", job, [model, *listed_priors(prior)])
        flat, shapes, warning = native.sample(*job, workers)
    drawn, axes, start = {}, {}, 0
    for name, shape in shapes:
        end = start + int(shape.prod())
        drawn[name], start = flat[..., start:end].reshape(*flat.shape[:2], *shape), end
        others = [(f"{name}_{k}", [str(i) for i in range(size)]) for k, size in enumerate(shape)]
        rest = [("to", model.states)] if name == "transition" else others[1:]
        axes[name] = [("state", model.states), *rest]
    return Posterior(drawn, warning, number, _axes=axes)
