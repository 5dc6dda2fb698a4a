"""A model with few values, which is run as a chain, beside hmmlearn."""

from functools import partial

import numpy as np

from harness import Cost, Verb, close
from latens import ssm
from suites.survey_ssm.common import line, mean_of, simulated

BEDS = 26
WARD = f"""
    initial {{ x = 3 }}
    step {{
      let new ~ binomial({BEDS} - x, 1 - exp(-0.01 - 0.02 * x))
      let well ~ binomial(x, 0.3)
      x = x + new - well
    }}
    observe {{ y ~ binomial(x, 0.6) }}"""


def ward_by_hmmlearn(verb, n_rows):
    """The matrices are worked out in the time, as they are by latens."""
    from hmmlearn.hmm import CategoricalHMM
    from scipy.stats import binom

    y, x = simulated(WARD, n_rows)["y"].astype(int)[:, None], np.arange(BEDS + 1)

    def run():
        new = binom.pmf(x, BEDS - x[:, None], -np.expm1(-0.01 - 0.02 * x[:, None]))
        pairs = zip(new, binom.pmf(x, x[:, None], 0.7), strict=True)
        model = CategoricalHMM(len(x), n_features=len(x), implementation="scaling")
        model.startprob_, model.emissionprob_ = np.eye(len(x))[3], binom.pmf(x, x[:, None], 0.6)
        model.transmat_ = np.array([np.convolve(*pair)[: len(x)] for pair in pairs])
        return model.score(y) if verb == "loglik" else model.predict_proba(y) @ x

    return run


def chain(verb):
    def ours(n_rows):
        model, data = ssm.Model(WARD), simulated(WARD, n_rows)
        if verb == "loglik":
            return partial(model.loglik, data)
        return lambda: mean_of(model.smooth(data, draws=0))

    return Verb(
        verb,
        (10, 3_000, 30_000),
        ours,
        {"hmmlearn": partial(ward_by_hmmlearn, verb)},
        lambda n: line(verb, WARD, simulated(WARD, n)),
        lambda n: Cost((BEDS + 1) ** 2 * n * (1 if verb == "loglik" else 2)),
        close(1e-8),
    )
