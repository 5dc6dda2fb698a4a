"""A posterior for each group, with a shared prior that may be learned."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike

from latens._arrays import Floats, as_number
from latens._errors import InputError
from latens._forms import Data
from latens._labels import spell
from latens._native import bayes as native
from latens._native import plot as pictures
from latens._plot import Axes, draw
from latens._results import Result, data_frame, import_pandas, result
from latens._table import By
from latens.bayes._data import Roles
from latens.bayes._prior import LEVEL, SUMMARY_FIELDS, Prior, check_prior

if TYPE_CHECKING:
    import pandas as pd


@result
class Groups(Result):
    """Index it by a group's key for that posterior. The summaries are of the first unknown."""

    _handle: "native.GroupsHandle | list[Prior]"
    """A pickle has the posteriors in its place."""
    _summaries: Floats
    groups: Sequence[Any]
    """The keys, as they first appear."""
    prior: Prior
    counts: Floats = field(repr=False)
    """The rows of each group, weighted."""
    log_evidences: Floats = field(repr=False)
    log_evidence: float
    log_bayes_factor: float
    """Against all groups having the same unknowns."""
    converged: bool
    warning: str | None
    mean: Floats
    sd: Floats = field(repr=False)
    mode: Floats = field(repr=False)
    lower: Floats = field(repr=False)
    upper: Floats = field(repr=False)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {key: position for position, key in enumerate(self.groups)}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_handle": [self[key] for key in self.groups]}

    def __getitem__(self, key: Any) -> Prior:
        if isinstance(self._handle, list):
            return self._handle[self._positions[key]]
        return self.prior._like(native.group_posterior(self._handle, self._positions[key]))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def to_pandas(self) -> "pd.DataFrame":
        """Return a row for each group; with several components, each name ends in one."""
        components = self.prior._layout.components
        columns = {"count": self.counts, "log_evidence": self.log_evidences}
        for k, component in enumerate(components):
            suffix = f"_{component}" if len(components) > 1 else ""
            for name, values in zip(SUMMARY_FIELDS, self._summaries, strict=True):
                columns[name + suffix] = values[:, k]
        return data_frame(columns, import_pandas().Index(self.groups))

    def plot(self, ax: Axes = None) -> Axes:
        """Draw each group's posterior mean and 95% interval, in order."""
        if isinstance(self._handle, list):
            raise InputError(
                "groups that were pickled or copied cannot be drawn; draw the original"
            )
        return draw(pictures.groups(self._handle, [spell(key) for key in self.groups]), ax)


def groups(
    data: Data,
    prior: Prior,
    by: By = None,
    *,
    lengths: ArrayLike | None = None,
    empirical: bool = False,
    level: float = LEVEL,
    **roles: Unpack[Roles],
) -> Groups:
    """Update the prior separately for each group.

    With `empirical`, the shared prior is instead the one of this family with the greatest evidence.
    """
    prior = check_prior(prior, "prior")
    observed = prior._observe(data, roles, lengths, by)
    handle, shared, flat, figures = native.groups(
        prior._handle, observed, empirical, as_number(level, "level")
    )
    n_groups, layout = len(figures[0]), prior._layout
    summaries = flat.reshape(len(flat), n_groups, len(layout.components))
    keys = list(range(n_groups)) if observed.rows.keys is None else observed.rows.keys
    first = [layout.pick(values) for values in summaries]
    return Groups(handle, summaries, keys, prior._like(shared), *figures, *first)
