"""The walk-forward example never looks ahead."""

import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from latens import hmm
from support import EXAMPLES

EXAMPLE = runpy.run_path(EXAMPLES / "backtest.py")
DRAW = EXAMPLE["MARKET"].sample(1200, seed=2)


@pytest.mark.parametrize("day", [750, 874, 875, 1000, 1101])
def test_a_days_return_and_all_later_ones_leave_its_position_alone(day):
    changed = DRAW.observations.copy()
    changed[day:] = np.random.default_rng(day).normal(0.1, 0.01, len(changed) - day)
    (before, _), (after, _) = map(EXAMPLE["backtest"], (DRAW.observations, changed))
    shift = np.abs(after - before)
    assert shift[: day - 750 + 1].max() < 1e-12 and shift[day - 750 + 1] > 1e-8


def test_the_risk_is_the_forecast_from_the_evening_before():
    returns = DRAW.observations
    risk = EXAMPLE["forecast_risk"](returns, 750, 125)
    model = hmm.fit(returns[:875], 2, "normal").model
    assert_allclose(risk[900], model.forecast(returns[:900]).sd, rtol=1e-9)
    assert np.nanmean(risk[DRAW.states == 1]) > 1.5 * np.nanmean(risk[DRAW.states == 0])
