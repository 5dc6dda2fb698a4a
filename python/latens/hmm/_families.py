"""The further families of emissions.

Each parameter is (K,), or (K, D) for independent columns, unless its class says otherwise.
"""

from numpy.typing import ArrayLike

from latens._arrays import Floats
from latens.hmm._emissions import Columns, Emission


class Bernoulli(Emission, family="bernoulli"):
    """1 with probability `p`, and otherwise 0."""

    _whole = True
    p: Floats

    def __init__(self, p: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, p=p)


class Binomial(Emission, family="binomial"):
    """Successes in `n` trials, which may be one number, or in as many as column `trials` holds."""

    _whole = True
    n: Floats | None = None
    p: Floats
    trials: str | None = None

    def __init__(
        self,
        n: ArrayLike | None = None,
        p: ArrayLike | None = None,
        *,
        trials: str | None = None,
        columns: Columns = None,
    ) -> None:
        self._set(columns, None, {"trials": trials}, n=n, p=p)


class Multinomial(Emission, family="multinomial"):
    """Counts in D columns, given each row's total: `probs` is (K, D).

    `n`, one number or (K,), is the total of the rows that are sampled or forecast.
    """

    _whole = True
    n: Floats
    probs: Floats

    def __init__(self, n: ArrayLike, probs: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, n=n, probs=probs)


class NegBinomial(Emission, family="neg_binomial"):
    """Counts whose variance is mean + mean^2 / size."""

    _whole = True
    mean: Floats
    size: Floats

    def __init__(self, mean: ArrayLike, size: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, mean=mean, size=size)


class StudentT(Emission, family="student_t"):
    """Numbers with heavy tails."""

    df: Floats
    location: Floats
    scale: Floats

    def __init__(
        self, df: ArrayLike, location: ArrayLike, scale: ArrayLike, *, columns: Columns = None
    ) -> None:
        self._set(columns, None, None, df=df, location=location, scale=scale)


class NormalMixture(Emission, family="normal_mixture"):
    """A mixture of M normals in each state: the parameters are (K, M), or (K, D, M)."""

    _mixture = True
    weights: Floats
    mean: Floats
    sd: Floats

    def __init__(
        self, weights: ArrayLike, mean: ArrayLike, sd: ArrayLike, *, columns: Columns = None
    ) -> None:
        self._set(columns, None, None, weights=weights, mean=mean, sd=sd)


class VonMises(Emission, family="von_mises"):
    """Angles in radians."""

    mean: Floats
    concentration: Floats

    def __init__(
        self, mean: ArrayLike, concentration: ArrayLike, *, columns: Columns = None
    ) -> None:
        self._set(columns, None, None, mean=mean, concentration=concentration)


class Gamma(Emission, family="gamma"):
    """Positive numbers whose mean is shape / rate."""

    shape: Floats
    rate: Floats

    def __init__(self, shape: ArrayLike, rate: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, shape=shape, rate=rate)


class Lognormal(Emission, family="lognormal"):
    """Positive numbers whose logs are normal."""

    meanlog: Floats
    sdlog: Floats

    def __init__(self, meanlog: ArrayLike, sdlog: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, meanlog=meanlog, sdlog=sdlog)


class Weibull(Emission, family="weibull"):
    """Positive numbers that exceed x with probability exp(-(x / scale)^shape)."""

    shape: Floats
    scale: Floats

    def __init__(self, shape: ArrayLike, scale: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, shape=shape, scale=scale)


class Exponential(Emission, family="exponential"):
    """Waiting times whose mean is 1 / rate."""

    rate: Floats

    def __init__(self, rate: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, rate=rate)


class Beta(Emission, family="beta"):
    """Numbers between 0 and 1 whose mean is a / (a + b)."""

    a: Floats
    b: Floats

    def __init__(self, a: ArrayLike, b: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, a=a, b=b)


class ZeroGamma(Emission, family="zero_gamma"):
    """0 with probability `zero_mass`, and otherwise as `Gamma`."""

    shape: Floats
    rate: Floats
    zero_mass: Floats

    def __init__(
        self, shape: ArrayLike, rate: ArrayLike, zero_mass: ArrayLike, *, columns: Columns = None
    ) -> None:
        self._set(columns, None, None, shape=shape, rate=rate, zero_mass=zero_mass)


class ZeroLognormal(Emission, family="zero_lognormal"):
    """0 with probability `zero_mass`, and otherwise as `Lognormal`."""

    meanlog: Floats
    sdlog: Floats
    zero_mass: Floats

    def __init__(
        self, meanlog: ArrayLike, sdlog: ArrayLike, zero_mass: ArrayLike, *, columns: Columns = None
    ) -> None:
        self._set(columns, None, None, meanlog=meanlog, sdlog=sdlog, zero_mass=zero_mass)


class ZeroWeibull(Emission, family="zero_weibull"):
    """0 with probability `zero_mass`, and otherwise as `Weibull`."""

    shape: Floats
    scale: Floats
    zero_mass: Floats

    def __init__(
        self, shape: ArrayLike, scale: ArrayLike, zero_mass: ArrayLike, *, columns: Columns = None
    ) -> None:
        self._set(columns, None, None, shape=shape, scale=scale, zero_mass=zero_mass)


class ZeroExponential(Emission, family="zero_exponential"):
    """0 with probability `zero_mass`, and otherwise as `Exponential`."""

    rate: Floats
    zero_mass: Floats

    def __init__(self, rate: ArrayLike, zero_mass: ArrayLike, *, columns: Columns = None) -> None:
        self._set(columns, None, None, rate=rate, zero_mass=zero_mass)


class ZeroBeta(Emission, family="zero_beta"):
    """0 with probability `zero_mass`, and otherwise as `Beta`."""

    a: Floats
    b: Floats
    zero_mass: Floats

    def __init__(
        self, a: ArrayLike, b: ArrayLike, zero_mass: ArrayLike, *, columns: Columns = None
    ) -> None:
        self._set(columns, None, None, a=a, b=b, zero_mass=zero_mass)
