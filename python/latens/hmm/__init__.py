"""Hidden Markov models.

Make a `Model`, `load` one or `fit` one, then call its verbs: sample, loglik, filter, smooth,
decode, forecast, sample_paths, online. `Chain` has the same verbs for log-likelihoods that you
compute yourself.
"""

from latens._normalize import normalize
from latens.hmm._chain import Chain
from latens.hmm._emissions import Categorical, Emission, MultiNormal, Normal, Poisson
from latens.hmm._families import (
    Bernoulli,
    Beta,
    Binomial,
    Exponential,
    Gamma,
    Lognormal,
    Multinomial,
    NegBinomial,
    NormalMixture,
    StudentT,
    VonMises,
    Weibull,
    ZeroBeta,
    ZeroExponential,
    ZeroGamma,
    ZeroLognormal,
    ZeroWeibull,
)
from latens.hmm._fit import fit
from latens.hmm._fitted import Comparison, Fit
from latens.hmm._hmmlearn import from_hmmlearn, to_hmmlearn
from latens.hmm._model import Model, load
from latens.hmm._observations import Draw, Forecast, Residuals
from latens.hmm._online import Online, Update
from latens.hmm._parameters import Parameters
from latens.hmm._paths import Decoded, Paths, Segment, Segments
from latens.hmm._posterior import Posterior, posterior
from latens.hmm._probs import Filtered, Smoothed
from latens.hmm._sparse import Sparse
from latens.hmm._tracks import Movement, steps_and_angles

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Chain",
    "Comparison",
    "Decoded",
    "Draw",
    "Emission",
    "Exponential",
    "Filtered",
    "Fit",
    "Forecast",
    "Gamma",
    "Lognormal",
    "Model",
    "Movement",
    "MultiNormal",
    "Multinomial",
    "NegBinomial",
    "Normal",
    "NormalMixture",
    "Online",
    "Parameters",
    "Paths",
    "Poisson",
    "Posterior",
    "Residuals",
    "Segment",
    "Segments",
    "Smoothed",
    "Sparse",
    "StudentT",
    "Update",
    "VonMises",
    "Weibull",
    "ZeroBeta",
    "ZeroExponential",
    "ZeroGamma",
    "ZeroLognormal",
    "ZeroWeibull",
    "fit",
    "from_hmmlearn",
    "load",
    "normalize",
    "posterior",
    "steps_and_angles",
    "to_hmmlearn",
]
