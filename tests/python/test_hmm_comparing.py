"""Fits with each of several numbers of states."""

import pytest

import latens
from latens import hmm
from support import read_data


def test_comparing_states_on_the_earthquakes():
    counts = read_data("hmm/earthquakes")["count"]
    result = hmm.fit(counts, range(1, 7), "poisson")
    table = result.to_pandas()
    assert table["loglik"][:3].tolist() == pytest.approx(
        [-391.9189, -341.8787, -328.5275], abs=1e-4
    )
    assert table["loglik"].is_monotonic_increasing
    assert (
        (result.by_aic, result.by_bic) == (table["aic"].idxmin(), table["bic"].idxmin()) == (3, 2)
    )
    assert result.loglik == result.fits[2].loglik
    assert list(hmm.fit(counts, [1, 3], "poisson").fits) == [1, 3]
    assert "AIC prefers 3 and BIC prefers 2" in str(result)


def test_a_collapsed_fit_is_never_preferred():
    result = hmm.fit([0, 0, 0, 0, 1, 2, 3, 4], range(1, 3), "normal")
    assert result.fits[2].collapsed
    assert result.fits[2].bic < result.fits[1].bic
    assert result.by_bic == result.by_aic == 1


@pytest.mark.parametrize("states", [range(0), range(3), range(3, 0, -1), range(-1, 2)])
def test_a_bad_range_is_refused(states):
    with pytest.raises(latens.InputError, match="states"):
        hmm.fit([1, 2, 3], states, "poisson")
