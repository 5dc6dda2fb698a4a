"""The results of fitting."""

from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any

from latens._arrays import Floats
from latens._native import plot as pictures
from latens._plot import Axes, draw
from latens._results import Result, data_frame, result
from latens.hmm._model import Model
from latens.hmm._parameters import Parameters

if TYPE_CHECKING:
    import pandas as pd


@result
class Fit(Result):
    """A fitted model, and how the fit went. Printing it gives the summary."""

    model: Model = field(repr=False)
    loglik: float
    """That of `model`."""
    aic: float
    bic: float
    converged: bool
    stop_reason: str
    iterations: int
    restarts: int
    """The starts tried."""
    agreed: int
    """The starts that reached `loglik`."""
    warnings: tuple[str, ...]
    collapsed: bool = field(repr=False)
    """Whether a state has shrunk onto too few values, so that `loglik` says little."""
    n_parameters: int = field(repr=False)
    n_observations: int = field(repr=False)
    history: Floats = field(repr=False)
    """The log-likelihood at the start and after each update."""
    seed: int = field(repr=False)
    method: str = field(repr=False)
    """One of "em", "direct" and "em+direct"."""
    standard_errors: Parameters | None = field(repr=False)
    """0 where a number was not estimated; NaN where it is on a boundary or not identified."""
    lower: Parameters | None = field(repr=False)
    upper: Parameters | None = field(repr=False)
    on_boundary: Parameters | None = field(repr=False)
    """Booleans. This and the three before it are None unless standard errors were computed."""
    _summary: str

    def summary(self) -> str:
        """Describe the fit and the model in words and tables."""
        return self._summary

    def __str__(self) -> str:
        return self._summary

    def to_pandas(self) -> "pd.DataFrame":
        """Return the parameters, with a row for each state."""
        return self.model.to_pandas()

    def estimates(self) -> "pd.DataFrame":
        """Return a row for each number of `to_pandas`, with its standard error and interval."""
        parts = {
            "estimate": self.model,
            "standard_error": self.standard_errors,
            "lower": self.lower,
            "upper": self.upper,
            "on_boundary": self.on_boundary,
        }
        table = data_frame({key: part.to_pandas().unstack() for key, part in parts.items() if part})
        return table.rename_axis(["parameter", "state"])

    def plot(self, ax: Axes = None) -> Axes:
        """Draw `history`, and how far from its end each update was."""
        return draw(pictures.history(self.history), ax)


@result
class Comparison(Fit):
    """Fits of several numbers of states. As a Fit, it is the one that BIC prefers."""

    fits: Mapping[int, Fit] = field(repr=False)
    """By the number of states."""
    by_aic: int
    """The number of states that AIC prefers."""
    by_bic: int

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each number of states."""
        names = (
            "n_parameters",
            "loglik",
            "aic",
            "bic",
            "converged",
            "collapsed",
            "agreed",
            "restarts",
        )
        columns = {name: [getattr(fit, name) for fit in self.fits.values()] for name in names}
        return data_frame(columns, list(self.fits)).rename_axis("states")

    def plot(self, ax: Axes = None) -> Axes:
        """Draw AIC and BIC against the number of states."""
        fits = self.fits.values()
        aic, bic = [fit.aic for fit in fits], [fit.bic for fit in fits]
        return draw(pictures.criteria(list(self.fits), aic, bic), ax)


def as_fit(fields: dict[str, Any]) -> Fit:
    """Make a Fit of what py_hmm_fitted returns."""
    fields.update(model=Model._from_handle(fields["model"]), warnings=fields["warnings"] or ())
    for name in ("standard_errors", "lower", "upper", "on_boundary"):
        if fields[name]:
            fields[name] = Parameters._of(fields[name], as_flags=name == "on_boundary")
    return Fit(**fields)
