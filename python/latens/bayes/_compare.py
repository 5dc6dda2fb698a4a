"""Two posteriors, or two hypotheses, side by side."""

from typing import TYPE_CHECKING, Unpack

from latens._forms import Data
from latens._native import bayes as native
from latens._native import plot as pictures
from latens._plot import Axes, draw
from latens._results import Result, data_frame, result
from latens.bayes._data import Roles
from latens.bayes._prior import LEVEL, Prior, check_prior

if TYPE_CHECKING:
    import pandas as pd


@result
class Comparison(Result):
    """How an unknown under posterior b stands to the same under a."""

    prob_greater: float
    """P(b > a)."""
    difference: float
    """The mean of b - a."""
    difference_interval: tuple[float, float]
    lift: float
    """The median of b / a - 1; NaN for an unknown that may be negative."""
    lift_interval: tuple[float, float]
    loss_a: float
    """The expected loss from choosing a, where more is better: E max(b - a, 0)."""
    loss_b: float
    level: float
    _sides: tuple[Prior, Prior]

    def to_pandas(self) -> "pd.DataFrame":
        """Return one row."""
        columns = {"prob_greater": self.prob_greater}
        for name in ("difference", "lift"):
            lower, upper = getattr(self, f"{name}_interval")
            columns |= {name: getattr(self, name), f"{name}_lower": lower, f"{name}_upper": upper}
        return data_frame(columns | {"loss_a": self.loss_a, "loss_b": self.loss_b}, [0])

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the two densities of each unknown."""
        handles = [side._handle for side in self._sides]
        return draw(pictures.posteriors(None, handles, ["a", "b"]), ax)


def compare(a: Prior, b: Prior, level: float = LEVEL, of: str | None = None) -> Comparison:
    """Compare one component, by default the first, of two independent posteriors."""
    a, b = check_prior(a, "a"), check_prior(b, "b")
    return Comparison(*native.compare(a._handle, b._handle, of, level), level, (a, b))


def log_bayes_factor(
    data: Data, prior: Prior, against: Prior | float, of: str | None = None, **roles: Unpack[Roles]
) -> float:
    """Return the log of the odds that data gives `prior` over an alternative.

    That is another prior, or a number: the value at which one component, `of`, is then fixed.
    """
    prior = check_prior(prior, "prior")
    if not isinstance(against, Prior | str):
        return native.log_factor_at(prior._handle, of, against, prior._observe(data, roles))
    other = check_prior(against, "against")
    wider = max(prior, other, key=lambda each: len(each._names or ()))
    return native.log_factor(prior._handle, other._handle, wider._observe(data, roles))
