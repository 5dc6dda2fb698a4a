"""From positions to the steps and turning angles that models of movement read."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from latens._arrays import Floats
from latens._forms import Data
from latens._labels import spell
from latens._native import hmm_checking
from latens._results import Result, data_frame, result
from latens._table import By, Rows, as_table

if TYPE_CHECKING:
    import pandas as pd


@result
class Movement(Result):
    """A step and a turn for each position; NaN where one that they need is lacking."""

    _rows: Rows
    step: Floats
    """(T,): the distance to the next position of the track."""
    angle: Floats
    """(T,): radians from -pi to pi, left positive. NaN beside a step of 0."""

    def to_pandas(self) -> "pd.DataFrame":
        """Return `step` and `angle`, with the input's index."""
        return data_frame({"step": self.step, "angle": self.angle}, self._rows.labels)


def steps_and_angles(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    lonlat: bool = False,
    lengths: ArrayLike | None = None,
    by: By = None,
) -> Movement:
    """Measure tracks whose positions are the columns `x` and `y`, or the data's only two.

    With `lonlat`, or names such as "lon" and "lat", they are degrees of longitude and latitude, and
    steps are kilometres on WGS 84.
    """
    x, y = (name if name is None else spell(name) for name in (x, y))
    only = None if x is None or y is None else (x, y)
    table = as_table(data, lengths, by, False, only, series=True)
    arrays = hmm_checking.steps_and_angles(table, x, y, lonlat)
    return Movement(table.rows, *map(table.rows.restore, arrays))
