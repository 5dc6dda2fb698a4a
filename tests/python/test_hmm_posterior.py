"""The Gibbs sampler by simulation-based calibration, and the posterior's mode."""

import numpy as np
import pytest
from scipy import stats

from latens import InputError, bayes, hmm
from support import threads

STICKY = [[0.9, 0.1], [0.1, 0.9]]
FAMILIES = {
    "rate": (bayes.GammaPoisson(2, 0.5), hmm.Poisson),
    "probs": (bayes.DirichletCategorical([1, 2, 0.7]), hmm.Categorical),
    "sd": (
        bayes.NormalInverseGamma(0, 0.5, 3, 2),
        lambda d: hmm.Normal(d["mean"], d["variance"] ** 0.5),
    ),
    "cov": (bayes.NormalInverseWishart([0, 0], 0.5, 6, 3), lambda d: hmm.MultiNormal(**d)),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_truth_has_a_uniform_rank_among_the_draws(name):
    """The start is the truth, so that a wrong sampler drifts away. The figures ignore labels."""
    (prior, make), rng, ranks = FAMILIES[name], np.random.default_rng(1), []
    for seed in range(150):
        transition = [rng.dirichlet([4, 1]), rng.dirichlet([1, 4])]
        truth = hmm.Model(rng.dirichlet([1, 1]), transition, make(prior.sample(2, seed=seed)))
        y = truth.sample(20, seed=rng).observations
        options = {"stickiness": 3, "chains": 1, "draws": 140, "warmup": 0, "seed": rng}
        drawn = hmm.posterior(truth, y, prior=prior, **options).draws
        own, stays = drawn[name][0, 19::20], np.trace(drawn["transition"][0, 19::20], 0, 1, 2)
        size = (getattr(truth.emission, name) ** 2).sum()
        below = (own**2).reshape(7, -1).sum(axis=1) < size, stays < np.trace(truth.transition)
        ranks.append(np.sum(below, axis=1))
    for column in np.transpose(ranks):
        assert stats.chisquare(np.bincount(column, minlength=8)).pvalue > 0.001


def test_default_priors_follow_the_scale_and_threads_change_nothing():
    y = hmm.Model([0.5, 0.5], STICKY, hmm.Normal([0, 3], [1, 1])).sample(400, seed=1).observations
    runs = []
    for n_threads, scale in ((1, 1), (3, 1), (2, 1e-6)):
        start = hmm.Model([0.5, 0.5], STICKY, hmm.Normal([3 * scale, 0], [scale, scale]))
        with threads(n_threads):
            runs.append(hmm.posterior(start, y * scale, draws=300, warmup=50, seed=1))
    assert runs[0].to_pandas().equals(runs[1].to_pandas())
    np.testing.assert_allclose(runs[2].mean["sd"] * 1e6, runs[0].mean["sd"], rtol=0.02)
    assert (abs(runs[0].mean["mean"] - [3, 0]) < 4 * runs[0].sd["mean"]).all()
    assert runs[0].summary().rhat.max() < 1.03


def test_labels_are_aligned_and_zeros_stay():
    start = hmm.Model([0.5, 0.5], STICKY, hmm.Poisson([2, 4]))
    rates = hmm.posterior(start, [3, 2, 4], draws=200, seed=1).draws["rate"]
    assert (rates[..., 0] <= rates[..., 1]).all()
    onward = hmm.Model([1, 0], [[0.5, 0.5], [0, 1]], hmm.Poisson([2, 4]))
    assert hmm.posterior(onward, [3, 2, 4], draws=50, seed=1).draws["transition"].min() > 0
    drawn = hmm.posterior(onward, [3, 2, 4], keep_zeros=True, draws=50, seed=1)
    assert drawn.draws["transition"][..., 1, 0].max() == drawn.draws["initial"][..., 1].max() == 0
    assert "take more" in drawn.warning
    with pytest.raises(InputError, match="needs a gamma_poisson prior"):
        hmm.posterior(start, [3], prior=bayes.BetaBernoulli(1, 1))


def test_chains_start_wider_than_the_posterior_and_then_agree():
    model = hmm.Model([0.5, 0.5], STICKY, hmm.Normal([0, 5], [1, 1]))
    y = model.sample(2000, seed=1).observations
    close = model.replace(emission=hmm.Normal([0, 1], [1, 1]))
    slow = close.sample(2000, seed=1).observations
    first = hmm.posterior(close, slow, chains=30, draws=1, warmup=0, seed=1).draws["mean"]
    settled = hmm.posterior(close, slow, chains=1, draws=200, warmup=0, seed=1).draws["mean"]
    assert first[..., 0].std() > 2 * settled[..., 0].std()
    assert hmm.posterior(model, y, draws=100, warmup=10, seed=1).summary().rhat.max() < 1.05


def test_an_empty_state_does_not_take_the_label_of_a_full_one():
    y = np.repeat([0, 9], 30) + np.random.default_rng(1).normal(size=60)
    start = hmm.Model(np.ones(3) / 3, np.ones((3, 3)) / 3, hmm.Normal([0, 9, 99], [1, 1, 1]))
    vague = bayes.NormalInverseGamma(0, 1e-6, 2, 2)
    means = hmm.posterior(start, y, prior=vague, draws=200, seed=1).draws["mean"]
    np.testing.assert_allclose(
        np.quantile(means[..., :2], [0.02, 0.98], (0, 1)), [[0, 9]] * 2, 0, 1
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"initial": "stationary"}, "a stationary start"),
        ({"transition": [STICKY, STICKY]}, "higher order"),
        ({"transition": hmm.Sparse([0, 1], [1, 0], [1, 1])}, "sparse transitions"),
        ({"transition": [[0, 1], [1, 0]], "dwell": hmm.Poisson([2, 3])}, "dwell times"),
        ({"transition_covariates": "x", "transition_coefficients": [STICKY]}, "covariates"),
        ({"emission": {"y": hmm.Normal([0, 1], [1, 1], ar=[[0.5], [0.5]])}}, "lags"),
        ({"emission": {"y": hmm.Bernoulli([0.2, 0.8])}}, "a categorical of two symbols"),
    ],
)
def test_what_is_not_conjugate_is_refused_by_name(changes, message):
    model = hmm.Model([0.5, 0.5], STICKY, {"y": hmm.Poisson([1, 2])}).replace(**changes)
    data = {"y": [0, 1, 1, 0, 1], "x": [1, 2, 3, 4, 5]}
    with pytest.raises(InputError, match=message):
        hmm.posterior(model, data)
    with pytest.raises(InputError, match=message):
        hmm.fit(data, start=model, prior="default")


def test_the_mode_is_a_peak_of_prior_times_likelihood():
    start = hmm.Model([0.5, 0.5], STICKY, hmm.Poisson([2, 8]))
    y = start.sample(60, seed=1).observations
    mode = hmm.fit(y, 2, "poisson", prior=bayes.GammaPoisson(6, 1), concentration=3).model

    def log_posterior(x):
        rows = np.column_stack([x[:3], 1 - x[:3]])
        log_prior = stats.beta.logpdf(x[:3], 3, 3).sum() + stats.gamma.logpdf(x[3:], 6).sum()
        return log_prior + hmm.Model(rows[0], rows[1:], hmm.Poisson(x[3:])).loglik(y)

    top = np.r_[mode.initial[0], mode.transition[:, 0], mode.emission.rate]
    for step in (*np.eye(5), *-np.eye(5)):
        assert log_posterior(top + 1e-3 * step) < log_posterior(top)


def test_with_one_state_the_mode_is_the_conjugate_one():
    y = np.random.default_rng(1).normal([5, -2], [1, 3], (9, 2))
    prior = bayes.NormalInverseGamma(1, 2, 3, 4)
    after, found = prior.update(y[:, 0]), hmm.fit(y[:, 0], 1, "normal", prior=prior).model.emission
    assert found.mean[0] == pytest.approx(after.mean)
    assert found.sd[0] ** 2 == pytest.approx(after.scale / (after.shape + 1.5))
    prior = bayes.NormalInverseWishart([0, 1], 2, 4, [[2, 1], [1, 3]])
    after, found = prior.update(y), hmm.fit(y, 1, "multi_normal", prior=prior).model.emission
    np.testing.assert_allclose(found.mean[0], after.mean)
    np.testing.assert_allclose(found.cov[0], after.scale / (after.df + 4))
    fit = hmm.fit([0, 0, 1], 1, "categorical", prior=bayes.DirichletCategorical([2, 4]))
    np.testing.assert_allclose(fit.model.emission.probs, [[3 / 7, 4 / 7]])


@pytest.mark.parametrize("family", ["normal", "multi_normal"])
def test_default_priors_climb_steadily_and_stop_a_collapse(family):
    y = np.array([[0, 0, 0, 0, 1, 2, 3, 4], [0, 0, 0, 0, 5, 1, 2, 8]]).T
    fit = hmm.fit(y, 2, family, prior="default", stickiness=2)
    assert fit.converged
    assert "collapsed" not in str(fit)
    assert np.diff(fit.history).min() > -1e-10
    assert fit.loglik == pytest.approx(fit.model.loglik(y))
    with pytest.raises(InputError, match="has no mode"):
        hmm.fit(y, 2, family, concentration=0.5)
