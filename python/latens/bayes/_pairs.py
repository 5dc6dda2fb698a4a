"""The conjugate pairs. Their arguments read back as attributes."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from latens._arrays import Floats
from latens._labels import Names
from latens.bayes._prior import Prior


class _Beta(Prior):
    a: float
    b: float

    def __init__(self, a: float, b: float) -> None:
        self._create(a=a, b=b)


class BetaBernoulli(_Beta):
    """Rows of 0 or 1, with p ~ beta(a, b). Totals: `successes`, `trials`."""

    family = "beta_bernoulli"


class BetaBinomial(_Beta):
    """Successes out of `trials`, with p ~ beta(a, b). Totals: `successes`, `trials`."""

    family = "beta_binomial"


class BetaGeometric(_Beta):
    """Failures before a success, with p ~ beta(a, b). Totals: `successes`, `trials`."""

    family = "beta_geometric"


class BetaNegBinomial(_Beta):
    """Failures before `size` successes, with p ~ beta(a, b). Totals: `successes`, `trials`."""

    family = "beta_neg_binomial"
    size: float

    def __init__(self, a: float, b: float, size: float) -> None:
        self._create(a=a, b=b, size=size)


class _Dirichlet(Prior):
    _names_are = "symbols"
    alpha: Floats
    symbols: Names | None

    def __init__(self, alpha: ArrayLike, symbols: Iterable[object] | None = None) -> None:
        self._create(symbols, alpha=alpha)


class DirichletCategorical(_Dirichlet):
    """Symbols, with probs ~ dirichlet(alpha). Totals: `counts`."""

    family = "dirichlet_categorical"


class DirichletMultinomial(_Dirichlet):
    """A count of each symbol in every row, with probs ~ dirichlet(alpha). Totals: `counts`."""

    family = "dirichlet_multinomial"


class _Gamma(Prior):
    shape: float
    rate: float

    def __init__(self, shape: float, rate: float) -> None:
        self._create(shape=shape, rate=rate)


class GammaPoisson(_Gamma):
    """Counts over an `exposure`, at a rate ~ gamma(shape, rate). Totals: `events`, `exposure`."""

    family = "gamma_poisson"


class GammaExponential(_Gamma):
    """Waiting times, at a rate ~ gamma(shape, rate). Totals: `events`, `exposure` (their sum)."""

    family = "gamma_exponential"


class NormalNormal(Prior):
    """Numbers with a known `noise_sd` and a mean ~ normal(mean, sd). Totals: `n`, `mean`, `sd`."""

    family = "normal_normal"
    noise_sd: float

    def __init__(self, mean: float, sd: float, noise_sd: float) -> None:
        self._create(mean=mean, sd=sd, noise_sd=noise_sd)


class NormalInverseGamma(Prior):
    """Numbers with a variance ~ inverse_gamma(shape, scale) and an unknown mean.

    Given the variance, the mean is normal about `mean` with that variance over `kappa`.
    Totals: `n`, `mean`, `sd`.
    """

    family = "normal_inverse_gamma"
    kappa: float
    shape: float
    scale: float

    def __init__(self, mean: float, kappa: float, shape: float, scale: float) -> None:
        self._create(mean=mean, kappa=kappa, shape=shape, scale=scale)


class NormalInverseWishart(Prior):
    """Vectors with a cov ~ inverse Wishart(df, scale) and an unknown mean.

    Given cov, the mean is normal about `mean` with cov over `kappa`. One number for `scale` is a
    multiple of the identity. Totals: `n`, `mean`, `cov`.
    """

    family = "normal_inverse_wishart"
    _names_are = "columns"
    kappa: float
    df: float
    scale: Floats
    columns: Names | None

    def __init__(
        self,
        mean: ArrayLike,
        kappa: float,
        df: float,
        scale: ArrayLike,
        columns: Iterable[object] | None = None,
    ) -> None:
        self._create(columns, mean=mean, kappa=kappa, df=df, scale=scale)


class LinearRegression(Prior):
    """Responses that are linear in `covariates`, with a variance ~ inverse_gamma(shape, scale).

    Given the variance, the coefficients are normal about `mean` with `precision` over that
    variance. With `intercept`, the first coefficient has no covariate. One number for `precision`
    is a multiple of the identity. Totals: `n`, `xx`, `xy`, `yy`.
    """

    family = "linear_regression"
    _names_are = "covariates"
    precision: Floats
    shape: float
    scale: float
    intercept: bool
    covariates: Names | None

    def __init__(
        self,
        mean: ArrayLike,
        precision: ArrayLike,
        shape: float,
        scale: float,
        intercept: bool = True,
        covariates: Iterable[object] | None = None,
    ) -> None:
        names = [covariates] if isinstance(covariates, str) else covariates
        self._create(
            names, mean=mean, precision=precision, shape=shape, scale=scale, intercept=intercept
        )


class ParetoUniform(Prior):
    """Numbers uniform from 0 to high ~ Pareto(shape, scale). Totals: `n`, `largest`."""

    family = "pareto_uniform"
    shape: float
    scale: float

    def __init__(self, shape: float, scale: float) -> None:
        self._create(shape=shape, scale=scale)
