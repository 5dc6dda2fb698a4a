"""R-hat and effective sample sizes."""

import numpy as np
import pytest

from latens._draws import Draws


@pytest.mark.parametrize(
    ("shape", "memory", "change", "expected"),
    [
        ((4, 1000), 0, None, (1.000260185606408, 3805.345893526031, 3892.6188766522637)),
        ((4, 501), 0.9, None, (1.0315404627789095, 108.50779919794455, 272.38915739638253)),
        ((2, 200), -0.6, None, (0.9958462533503663, 1040.823996531185, 324.58522493843964)),
        ((3, 400), 0.3, "wide", (1.2230344546001524, 729.6783173262219, 40.77036655694198)),
        ((4, 250), 0.7, "ties", (1.0227431709177741, 187.5783172082706, 261.24551954734545)),
        ((2, 100), 1, None, (1.526062988050911, 3.989330729897927, 26.318899118048325)),
    ],
)
def test_diagnostics_are_those_of_arviz(shape, memory, change, expected):
    """The figures are from ArviZ 0.23.4."""
    x = np.random.RandomState(7).standard_normal(shape)
    for t in range(1, shape[1]):
        x[:, t] += memory * x[:, t - 1]
    x[0] *= 4 if change == "wide" else 1
    found = Draws({"x": np.round(x) if change == "ties" else x})
    assert (found.rhat["x"], found.ess["x"], found.ess_tail["x"]) == pytest.approx(expected, 1e-9)
