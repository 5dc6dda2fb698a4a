"""What the results of all samplers share: diagnostics, summaries and the way to ArviZ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from latens import _plot
from latens._arrays import Floats
from latens._errors import InputError
from latens._native import diagnostics
from latens._native import plot as pictures
from latens._results import Result, data_frame, import_pandas, result

if TYPE_CHECKING:
    import pandas as pd

Axes = Mapping[str, Sequence[tuple[str, Sequence[str]]]]
"""For a parameter that is an array: the name and the labels of each axis."""

_FIGURES = ("mean", "sd", "lower", "upper", "rhat", "ess", "ess_tail")


@result
class Draws(Result):
    """Draws from Markov chains. Each summary is a dict like `draws`, without its first two axes."""

    draws: dict[str, Floats]
    """Each parameter's draws: (chains, draws), then its own shape."""
    _axes: Axes = field(default_factory=dict, kw_only=True)

    def _flat(self) -> Floats:
        parts = [d.reshape(*d.shape[:2], math.prod(d.shape[2:])) for d in self.draws.values()]
        return np.concatenate(parts, axis=2)

    def _labels(self) -> list[str]:
        labels = []
        for name, drawn in self.draws.items():
            axes = [own for _, own in self._axes.get(name, ())] or map(range, drawn.shape[2:])
            by_axis = [[str(label) for label in axis] for axis in axes]
            for place in np.ndindex(drawn.shape[2:]):
                inside = ",".join(axis[i] for axis, i in zip(by_axis, place, strict=True))
                labels.append(f"{name}[{inside}]" if place else name)
        return labels

    @cached_property
    def _figures(self) -> dict[str, Floats]:
        return dict(zip(_FIGURES, diagnostics.diagnose(self._flat()), strict=True))

    def _by_name(self, figure: str) -> dict[str, Any]:
        values, parts, start = self._figures[figure], {}, 0
        for name, drawn in self.draws.items():
            end = start + math.prod(drawn.shape[2:])
            part = values[start:end].reshape(drawn.shape[2:])
            parts[name], start = part if part.ndim else float(part), end
        return parts

    @property
    def mean(self) -> dict[str, Any]:
        """The posterior means."""
        return self._by_name("mean")

    @property
    def sd(self) -> dict[str, Any]:
        """The posterior standard deviations."""
        return self._by_name("sd")

    @property
    def rhat(self) -> dict[str, Any]:
        """Rank-normalised split R-hat: below 1.01 once the chains agree."""
        return self._by_name("rhat")

    @property
    def ess(self) -> dict[str, Any]:
        """The bulk effective sample size."""
        return self._by_name("ess")

    @property
    def ess_tail(self) -> dict[str, Any]:
        """The effective sample size of the 5% and 95% quantiles."""
        return self._by_name("ess_tail")

    def summary(self) -> "pd.DataFrame":
        """Return a row for each number: mean, sd, 95% interval, R-hat and effective sizes."""
        return data_frame(self._figures, import_pandas().Index(self._labels(), name="parameter"))

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each chain and draw, and a column for each number."""
        flat = self._flat()
        axes = [range(size) for size in flat.shape[:2]]
        index = import_pandas().MultiIndex.from_product(axes, names=["chain", "draw"])
        return data_frame(flat.reshape(len(index), -1), index, self._labels())

    def _sample_stats(self) -> dict[str, Floats]:
        """Return what else is known of each draw, as arrays of (chains, draws)."""
        return {}

    def to_arviz(self) -> Any:
        """Return the draws as ArviZ holds them."""
        try:
            arviz = import_module("arviz")
        except ImportError as error:
            raise ImportError("to_arviz() needs ArviZ: pip install arviz") from error
        groups = {"posterior": self.draws, "sample_stats": self._sample_stats()}
        groups = {name: group for name, group in groups.items() if group}
        labelling = {
            "dims": {name: [axis for axis, _ in axes] for name, axes in self._axes.items()},
            "coords": {axis: list(own) for axes in self._axes.values() for axis, own in axes},
        }
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, **labelling)
        return arviz.from_dict(groups, **labelling)

    def plot(
        self, ax: _plot.Axes = None, *, names: str | Sequence[str] | None = None
    ) -> _plot.Axes:
        """Draw each chain's trace and density, for all the parameters or those of `names`.

        A name is a key of `draws`, or one number as `summary` calls it.
        """
        labels = self._labels()
        wanted = labels if names is None else [names] if isinstance(names, str) else names
        if unknown := set(wanted) - {*labels, *self.draws}:
            raise InputError(
                f"there is no parameter {min(unknown)!r}; there are {', '.join(self.draws)}"
            )
        chosen = set(wanted)
        shown = [label if {label, label.split("[")[0]} & chosen else None for label in labels]
        return _plot.draw(pictures.draws(self._flat(), shown), ax)
