"""Steps and angles from tracks."""

import numpy as np
import pytest

import latens
from latens import hmm
from support import read_data


def test_the_elk_have_the_steps_and_angles_of_movehmm():
    elk = read_data("hmm/elk")
    moves = hmm.steps_and_angles(elk, "easting_m", "northing_m", by="ID")
    # The file takes its one step of 0 to head east; later versions of moveHMM do not.
    elk.loc[[729, 730], "angle"] = np.nan
    assert moves.step / 1000 == pytest.approx(elk["step_km"].to_numpy(), nan_ok=True)
    assert np.exp(1j * moves.angle) == pytest.approx(
        np.exp(1j * elk["angle"].to_numpy()), nan_ok=True
    )


def test_long_tracks_with_gaps():
    z = np.random.default_rng(1).normal(size=(5000, 2)).cumsum(axis=0) @ [1, 1j]
    z[::97] = np.nan
    moves = hmm.steps_and_angles(np.c_[z.real, z.imag], lengths=[0, 1024, 1, 3975])
    legs = np.r_[np.diff(z), np.nan]
    legs[[1023, 1024]] = np.nan
    assert moves.step == pytest.approx(abs(legs), nan_ok=True)
    assert moves.angle[1:] == pytest.approx(np.angle(legs[1:] * legs[:-1].conj()), nan_ok=True)


def test_longitude_and_latitude():
    def measure(*points):
        return hmm.steps_and_angles(points, lonlat=True)

    # Flinders Peak to Buninyong, Geoscience Australia's example, which arrives heading 307.17 deg.
    peak = 144 + 25 / 60 + 29.5244 / 3600, -(37 + 57 / 60 + 3.7203 / 3600)
    town = 143 + 55 / 60 + 35.3839 / 3600, -(37 + 39 / 60 + 10.1561 / 3600)
    moves = measure(peak, town, (town[0], -30))
    assert moves.step[0] == pytest.approx(54.972271, abs=1e-6)
    assert np.degrees(moves.angle[1]) == pytest.approx(307 + 10 / 60 + 25.07 / 3600 - 360, abs=1e-5)
    moves = measure((179.5, 0), (-179.5, 0), (-179.5, 90), (-179.5, 90))
    assert moves.step[:3] == pytest.approx([6378.137 * np.pi / 180, 10001.965729, 0])
    assert moves.angle[1:3] == pytest.approx([np.pi / 2, np.nan], nan_ok=True)
    with pytest.raises(latens.InputError, match=r"row 1.*144.*a latitude"):
        measure((0, 0), peak[::-1])
    with pytest.raises(latens.InputError, match="opposite"):
        measure((0, 0), (179.8, 0.1))
