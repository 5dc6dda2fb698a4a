"""Known answers: published results, and small inputs on which plain methods go wrong."""

import itertools
import re
from pydoc_data.topics import topics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013

import latens
from hmm_reference import casino, textbook
from latens import hmm
from support import data_path, read_data

IDENTITY = np.eye(2)


def test_the_published_casino_path():
    frame = read_data("hmm/casino_durbin")
    decoded = casino().decode(frame["roll"])
    assert casino().loglik(frame["roll"]) == approx(-516.927712279, abs=1e-8)
    assert decoded.logprob == approx(-539.494002646, abs=1e-8)
    assert_array_equal(decoded.states, frame["viterbi"] == "L")


def test_the_casino_in_the_long_run():
    rows = 400_000
    draw = casino().sample(rows, seed=1)
    # The chain's second eigenvalue, 0.85, widens the standard errors.
    error = np.sqrt(2 / 9 * 1.85 / 0.15 / rows)
    assert draw.states.mean() == approx(1 / 3, abs=4 * error)
    assert (draw.observations == 6).mean() == approx(5 / 18, abs=4 * error)
    runs = draw.segments()
    for state, mean in enumerate([20, 10]):
        lengths = (runs.end - runs.start)[runs.state == state]
        assert lengths.mean() == approx(mean, abs=4 * mean / np.sqrt(len(lengths)))
    assert_allclose([*casino().stationary, *casino().dwell_times], [2 / 3, 1 / 3, 20, 10])


def test_earthquakes():
    counts = read_data("hmm/earthquakes")["count"]
    two, three, four = (hmm.fit(counts, states=n, emission="poisson") for n in (2, 3, 4))
    assert [two.loglik, three.loglik] == approx([-341.8787, -328.5275], abs=1e-4)
    assert three.model.emission.rate == approx([13.1337, 19.7131, 29.7096], abs=2e-3)
    assert [three.aic, three.bic] == approx([679.055, 708.456], abs=1e-3)
    assert three.loglik == approx(three.model.loglik(counts), rel=1e-12)
    assert four.loglik > -326.4637


@pytest.mark.parametrize("seed", range(10))
def test_any_seed_finds_the_optimum_with_states_in_one_order(seed):
    fit = hmm.fit(read_data("hmm/earthquakes"), 3, "poisson", column="count", seed=seed)
    assert fit.loglik == approx(-328.5275, abs=1e-4)
    assert fit.model.emission.rate == approx([13.1337, 19.7131, 29.7096], abs=2e-3)
    assert fit.converged and fit.seed == seed
    assert 1 <= fit.agreed <= fit.restarts


def test_the_iteration_cap_is_not_convergence():
    fit = hmm.fit(read_data("hmm/earthquakes")["count"], 3, "poisson", max_iter=3)
    assert (fit.converged, fit.stop_reason, fit.iterations) == (False, "max_iter", 3)


def test_lambda_phage():
    genome = latens.read_fasta(data_path("hmm/lambda_phage.fa"))
    emission = hmm.Categorical([[0.3, 0.2, 0.2, 0.3], [0.2, 0.3, 0.3, 0.2]], "ACGT")
    start = hmm.Model([0.5, 0.5], [[0.999, 0.001], [0.001, 0.999]], emission)
    fit = hmm.fit(genome, start=start)
    assert start.loglik(genome) == approx(-66925.277634, abs=1e-6)
    assert fit.loglik == approx(-66678.071275, abs=1e-4)
    ends = [segment.end for segment in fit.model.decode(genome).segments()]
    assert ends == [176, 22499, 31224, 33186, 38365, 46493, len(genome)]


def test_speed_and_accuracy():
    frame = read_data("hmm/speed")
    emission = {
        "rt": hmm.Normal([5.52, 6.39], [0.202, 0.24]),
        "corr": hmm.Categorical([[0.472, 0.528], [0.098, 0.902]]),
    }
    model = hmm.Model([0, 1], [[0.899, 0.101], [0.084, 0.916]], emission)
    assert model.loglik(frame, by="series") == approx(-296.115107102, abs=1e-8)
    assert hmm.fit(frame["rt"], 2, "normal").loglik == approx(-88.73, abs=0.005)
    fit = hmm.fit(frame, 2, {"rt": "normal", "corr": "categorical"}, by="series")
    assert fit.loglik > -296.115107102
    assert fit.model.emission["rt"].mean == approx([5.52, 6.39], abs=0.01)


@pytest.mark.parametrize(
    ("model", "y", "expected"),
    [
        (textbook(), [0, 50, 0], -1112.364547209),
        (textbook((0, 40), (1, 0), [[0.9, 0.1], [0, 1]]), [40, 40], -804.140462159),
        (textbook((0, 10), transition=IDENTITY), [0] * 20 + [10] * 21, -1038.369627042),
        (textbook((0, 60), transition=IDENTITY), [0] + [31] * 40, -18658.369627),
        (textbook(), [0, None, 3], -4.149296224671),
    ],
    ids=["outlier", "unreachable", "underflows, then wins", "in one step", "missing"],
)
def test_hard_likelihoods(model, y, expected):
    online = model.online()
    logliks = [model.loglik(y), model.filter(y).loglik, model.smooth(y).loglik]
    assert [*logliks, [online.update(row) for row in y][-1].loglik] == approx([expected] * 4, 1e-10)


def test_a_state_that_underflows_still_wins():
    model, y = textbook((0, 10), transition=IDENTITY), [0] * 20 + [10] * 21
    assert model.decode(y).states.all()
    assert model.sample_paths(y, 5, seed=1).all()
    assert_allclose(model.smooth(y).probs[:, 1], 1)


@pytest.mark.parametrize("verb", ["filter", "smooth", "decode", "forecast", "sample_paths"])
def test_impossible_data(verb):
    model = hmm.Model([1, 0], IDENTITY, hmm.Categorical(IDENTITY))
    assert model.loglik([0, 1]) == -np.inf
    with pytest.raises(latens.ImpossibleError, match="row 1") as caught:
        getattr(model, verb)([0, 1])
    assert caught.value.row == 1


def test_a_missing_row_is_inferred_from_both_sides():
    assert textbook().smooth([0, np.nan, 3]).probs[1] == approx([0.5, 0.5], abs=1e-12)


def test_the_filter_does_not_look_ahead():
    y = [0, 1.5, 3]
    assert textbook().filter(y).probs[:, 1] == approx([0.010987, 0.108790, 0.953937], abs=1e-6)
    assert textbook().forecast(y).probs[0] == approx([0.136850, 0.863150], abs=1e-6)


def test_several_sequences():
    assert textbook().loglik([0, 0, 3, 3, 3], lengths=[2, 3]) == approx(-6.291847187613, abs=1e-11)
    assert textbook().loglik([0, 3], lengths=[1, 1]) == approx(2 * textbook().loglik([0]))


def test_a_state_never_left():
    fit = hmm.fit([0, 0.1, -0.1, 0.2, -0.2, 100], start=textbook((0, 100)))
    assert fit.model.transition[1].tolist() == [0.1, 0.9]
    assert any(re.search('"1".*never left.*not identified', text) for text in fit.warnings)


def test_a_state_never_used():
    fit = hmm.fit([0, 0.1, -0.1, 0.2], start=textbook((0, 1000)))
    assert fit.model.emission.mean == approx([0.05, 1000])
    assert fit.model.emission.sd**2 == approx([0.0125, 1])
    assert fit.loglik == approx(3.088299, abs=1e-6)
    assert any('"1" is never used' in text for text in fit.warnings)


def test_a_collapsed_variance_is_floored_by_the_spread_and_reported():
    y = np.array([0, 0, 0, 0, 1, 2, 3, 4])
    fits = [
        hmm.fit(y * s, start=hmm.Model([0.5] * 2, [[0.5] * 2] * 2, hmm.Normal([0, 3 * s], [s] * 2)))
        for s in (1, 1e-6)
    ]
    assert all(any("collapsed" in text for text in fit.warnings) for fit in fits)
    assert fits[0].model.emission.sd[0] > 0
    assert_allclose(fits[1].model.emission.sd, fits[0].model.emission.sd * 1e-6, rtol=1e-6)
    free = hmm.fit(y, 2, "normal")
    assert free.model.emission.sd.min() > 0.01 or "collapsed" in str(free)


def test_a_collapsed_restart_never_beats_a_sound_one():
    y = textbook().sample(200, seed=1).observations
    y[100:103] = 7
    for seed in range(5):
        assert hmm.fit(y, 3, "normal", seed=seed).model.emission.sd.min() > 0.01


def test_collinear_columns_are_named():
    t = 1e8 * np.array([0, 1, 2, 3, 10, 11, 12, 13])
    with pytest.raises(latens.InputError) as caught:
        hmm.fit({"once": t, "twice": 2 * t}, 2, "multi_normal")
    assert '"once"' in str(caught.value) and '"twice"' in str(caught.value)


@pytest.mark.parametrize("family", ["normal", "multi_normal"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1, 1e9)])
def test_units_do_not_matter(family, scale, shift):
    emission = hmm.Normal([[0, 1], [3, 0]], np.ones((2, 2)))
    y = hmm.Model([0.5, 0.5], textbook().transition, emission).sample(300, seed=2).observations
    plain, moved = hmm.fit(y, 2, family), hmm.fit(y * scale + shift, 2, family)
    assert moved.loglik + y.size * np.log(scale) == approx(plain.loglik, abs=1e-4)
    assert_allclose(moved.model.transition, plain.model.transition, atol=1e-5)
    mean = (moved.model.emission.mean - shift) / scale
    assert_allclose(mean, plain.model.emission.mean, atol=1e-5)


def test_a_plateau_is_crossed():
    """The English is Python's own reference manual, which every installation has."""
    text = " ".join(re.findall("[a-z]+", " ".join(topics.values()).lower()))[:50_000]
    letters, rng = sorted(set(text)), np.random.default_rng(1)
    probs = hmm.normalize(1 + 0.02 * rng.random((2, len(letters)))).probs
    start = hmm.Model([0.5, 0.5], [[0.49, 0.51], [0.51, 0.49]], hmm.Categorical(probs, letters))
    fit = hmm.fit(text, start=start)
    gains = np.diff(fit.history)
    assert gains[:10].min() < 1e-6 * abs(fit.loglik) and gains[10:].sum() > 1000
    state = dict(zip(letters, fit.model.emission.probs.argmax(axis=0), strict=True))
    assert all(state[a] != state[b] for a, b in itertools.product("aeio", "bdmnr"))


def test_an_unknown_symbol_is_named():
    with pytest.raises(latens.InputError, match=r"row 2: .*\b7\b"):
        casino().loglik([1, 6, 7])


def test_row_sums():
    def first_row(excess):
        return textbook(transition=[[0.9 + excess, 0.1], [0.1, 0.9]]).transition[0].tolist()

    assert first_row(5e-13) == [0.9 + 5e-13, 0.1]
    assert first_row(5e-5) == approx([0.90005 / 1.00005, 0.1 / 1.00005], rel=1e-15)
    with pytest.raises(latens.InputError, match="transition row 0"):
        first_row(2e-4)


def test_a_tiny_probability_is_used_as_it_is():
    model = hmm.Model([1, 0], [[1, 1e-300], [1e-300, 1]], hmm.Categorical(IDENTITY))
    y = [0, 1] * 500
    assert [model.loglik(y), model.decode(y).logprob] == approx([999 * np.log(1e-300)] * 2, 1e-12)


def test_a_peak_of_two_states_that_one_start_found_calls_for_more_starts():
    repeated = 0
    for seed in range(40):
        noise = np.random.default_rng(seed).normal(size=40)
        few, fit = hmm.fit(noise, 2, "normal", restarts=12), hmm.fit(noise, 2, "normal")
        assert fit.loglik >= few.loglik - 0.01 or few.collapsed
        assert fit.restarts == 12 or few.agreed == 1
        repeated += fit.restarts == 60
    assert repeated


@pytest.mark.parametrize("seed", [6, 70, 286])
def test_regrouping_reaches_a_peak_that_every_start_misses(seed):
    rng = np.random.default_rng(seed)
    n, rows = rng.choice([2, 3, 3, 4, 4, 5, 6]), rng.choice([150, 400, 1000, 2500])
    moves, stays = rng.dirichlet(np.full(n, 0.7), n), rng.uniform(0.5, 0.98, (n, 1))
    means, roots = rng.normal(0, 2, (n, 2)), rng.normal(size=(n, 2, 2))
    clouds = hmm.MultiNormal(means, roots @ roots.swapaxes(1, 2) + np.eye(2) / 10)
    truth = hmm.Model(np.full(n, 1 / n), stays * np.eye(n) + (1 - stays) * moves, clouds)
    y = truth.sample(rows, seed=seed).observations
    assert hmm.fit(y, n, "multi_normal").loglik > hmm.fit(y, start=truth).loglik - 0.01
