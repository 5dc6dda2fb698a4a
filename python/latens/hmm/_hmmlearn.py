"""Models to and from those of hmmlearn."""

from collections.abc import Callable
from typing import Any

import numpy as np

from latens._arrays import Floats
from latens._errors import InputError
from latens.hmm._emissions import Categorical, Emission, MultiNormal, Normal, Poisson
from latens.hmm._families import Multinomial, NormalMixture
from latens.hmm._model import Model


def _from_gaussian(source: Any) -> Emission:
    # The public covars_ fails before a model's first use, and is misshapen after a spherical fit.
    mean, cov = np.asarray(source.means_), np.asarray(source._covars_)
    if source.covariance_type in ("full", "tied"):
        return MultiNormal(mean, np.broadcast_to(cov, (*mean.shape, mean.shape[1])))
    return Normal(mean, np.sqrt(np.broadcast_to(cov.reshape(len(mean), -1), mean.shape)))


def _from_mixture(source: Any) -> Emission:
    mean = np.asarray(source.means_)
    if mean.shape[2] != 1:
        raise InputError(f"the GMMHMM has {mean.shape[2]} features, but a mixture here has one")
    variance = np.broadcast_to(np.reshape(source.covars_, (len(mean), -1)), mean.shape[:2])
    return NormalMixture(source.weights_, mean[..., 0], np.sqrt(variance))


def _from_multinomial(source: Any) -> Emission:
    trials = np.unique(np.asarray(source.n_trials, float))
    if trials.size != 1 or np.isnan(trials[0]):
        raise InputError("the MultinomialHMM needs one n_trials for all its rows")
    return Multinomial(np.repeat(trials, source.n_components), source.emissionprob_)


_READERS: dict[str, Callable[[Any], Emission]] = {
    "CategoricalHMM": lambda source: Categorical(source.emissionprob_),
    "GaussianHMM": _from_gaussian,
    "GMMHMM": _from_mixture,
    "MultinomialHMM": _from_multinomial,
    "PoissonHMM": lambda source: Poisson(source.lambdas_),
}


def from_hmmlearn(source: Any) -> Model:
    """Convert a model of `hmmlearn.hmm` that has its parameters. It reads the same arrays."""
    kind = next((cls.__name__ for cls in type(source).__mro__ if cls.__name__ in _READERS), None)
    if kind is None:
        raise InputError(f"the model is {source!r:.80}, but one of {', '.join(_READERS)} is needed")
    try:
        arguments = source.startprob_, source.transmat_, _READERS[kind](source)
    except AttributeError as error:
        raise InputError(f"the {kind} has no {error.name}; fit it or set that first") from None
    return Model(*arguments)


def _side_by_side(model: Model, parameter: str) -> Floats:
    arrays = [emission.parameters[parameter] for emission in model._emissions]
    return np.hstack([array.reshape(len(array), -1) for array in arrays])


def _as_hmmlearn(model: Model) -> tuple[str, dict[str, Any], dict[str, Floats]]:
    """Give the name of the class, its options and its parameters."""
    families = [emission.family for emission in model._emissions]
    own = model._emissions[0].parameters
    if set(families) == {"poisson"}:
        return "PoissonHMM", {}, {"lambdas_": _side_by_side(model, "rate")}
    if set(families) == {"normal"}:
        arrays = {
            "means_": _side_by_side(model, "mean"),
            "covars_": _side_by_side(model, "sd") ** 2,
        }
        return "GaussianHMM", {"covariance_type": "diag"}, arrays
    if families == ["multi_normal"]:
        arrays = {"means_": own["mean"], "covars_": own["cov"]}
        return "GaussianHMM", {"covariance_type": "full"}, arrays
    if families == ["categorical"]:
        return "CategoricalHMM", {}, {"emissionprob_": own["probs"]}
    if families == ["multinomial"] and np.ptp(own["n"]) == 0:
        return "MultinomialHMM", {"n_trials": int(own["n"][0])}, {"emissionprob_": own["probs"]}
    if families == ["normal_mixture"] and own["mean"].ndim == 2:
        arrays = {"means_": own["mean"][..., None], "covars_": own["sd"][..., None] ** 2}
        options = {"n_mix": own["mean"].shape[1], "covariance_type": "diag"}
        return "GMMHMM", options, arrays | {"weights_": own["weights"]}
    raise InputError(f"hmmlearn has no model with these emissions: {', '.join(families)}")


def to_hmmlearn(model: Model) -> Any:
    """Convert to a model of `hmmlearn.hmm`, whose `fit` goes on from these parameters.

    Names are dropped: it takes columns in order, and symbols by their positions.
    """
    if not isinstance(model, Model):
        raise InputError(f"the model is {model!r:.80}, but a Model is needed")
    has_lags = any("ar" in emission.parameters for emission in model._emissions)
    if model.inputs or model.order > 1 or model.dwell or has_lags:
        raise InputError("hmmlearn has no covariates, trials, lags, history or dwell times")
    kind, options, arrays = _as_hmmlearn(model)
    from hmmlearn import hmm  # type: ignore[import-untyped]

    target = getattr(hmm, kind)(len(model.states), init_params="", **options)
    target.n_features = next(iter(arrays.values())).shape[-1]
    for name, values in {
        "startprob_": model.initial,
        "transmat_": model.transition,
        **arrays,
    }.items():
        setattr(target, name, np.array(values))
    return target
