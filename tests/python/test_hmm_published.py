"""Published fits of richer models, reached with default settings and no starting values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013

from latens import hmm
from support import read_data


@pytest.mark.parametrize(("states", "loglik"), [(2, -342.3183), (3, -329.4603), (4, -327.8316)])
def test_earthquakes_with_a_stationary_start(states, loglik):
    fit = hmm.fit(read_data("hmm/earthquakes")["count"], states, "poisson", initial="stationary")
    assert fit.converged and fit.loglik == approx(loglik, abs=1e-4)
    assert fit.n_parameters == states**2
    assert_allclose(fit.model.initial @ fit.model.transition, fit.model.initial, atol=1e-12)
    if states == 3:
        assert_allclose(fit.model.emission.rate, [13.14573, 19.72101, 29.71437], atol=1e-3)


def test_speed_as_in_depmixs4():
    frame = read_data("hmm/speed")
    emission = {
        "rt": hmm.Normal([5.52, 6.39], [0.202, 0.24]),
        "corr": hmm.Bernoulli([0.528, 0.902]),
    }
    published = hmm.Model([0, 1], [[0.899, 0.101], [0.084, 0.916]], emission)
    assert published.loglik(frame, by="series") == approx(-296.115107102, abs=1e-8)
    fit = hmm.fit(frame, 2, {"rt": "normal", "corr": "bernoulli"}, by="series")
    assert fit.converged and fit.loglik > -296.115107102
    assert_allclose(fit.model.to_pandas(), published.to_pandas(), atol=0.01)
    assert hmm.fit(frame["rt"], 2, "normal").loglik == approx(-88.73, abs=0.005)


def test_elk_as_in_movehmm():
    frame = read_data("hmm/elk")
    emission = {"step_km": "zero_gamma", "angle": "von_mises"}
    fit = hmm.fit(frame, 2, emission, transition_covariates=["dist_water_std"], by="ID")
    assert fit.converged and fit.loglik == approx(-1887.446, abs=1e-3)
    step = fit.model.emission["step_km"]
    assert_allclose(step.shape / step.rate, [0.35247, 3.3330], rtol=1e-3)
    assert_allclose(np.sqrt(step.shape) / step.rate, [0.37485, 4.3101], rtol=1e-3)
    assert len(frame) == 735
    assert_array_equal(fit.model.decode(frame, by="ID").states + 1, frame["movehmm_viterbi"])


def test_hamiltons_gnp_as_in_eviews():
    frame = read_data("hmm/hamilton_gnp")
    growth = frame["growth"]
    fit = hmm.fit(
        growth, 2, "normal", lags=4, centred=True, tied=["ar", "sd"], initial="stationary"
    )
    model = fit.model
    assert fit.converged and fit.loglik == approx(-181.26339, abs=1e-5)
    assert (fit.n_parameters, fit.n_observations) == (9, len(frame) - 4)
    assert_allclose(np.diag(model.transition), [0.754673, 0.904085], atol=1e-4)
    assert_allclose(model.emission.mean, [-0.358811, 1.163516], atol=1e-4)
    assert_allclose(fit.standard_errors.emission.mean, [0.26454, 0.07452], atol=1e-4)
    assert_allclose(np.log(model.emission.sd), -0.262658, atol=1e-4)
    assert_allclose(model.emission.ar, [[0.013486, -0.057521, -0.246983, -0.212923]] * 2, atol=1e-4)
    assert_allclose(model.filter(growth).probs[4:, 1], frame["eviews_ar4_filtered"][4:], atol=1e-4)
    assert_allclose(model.smooth(growth).probs[4:, 1], frame["eviews_ar4_smoothed"][4:], atol=1e-4)
