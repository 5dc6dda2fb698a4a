"""Seeded random models against the log-space reference."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmm_reference import (
    log,
    log_likelihoods,
    logsumexp,
    path_logprob,
    random_chain,
    random_emission,
    solve,
    solve_all,
)
from latens import hmm

KINDS = ["dense", "sparse", "left-to-right", "sticky", "outliers"]
FAMILIES = ["categorical", "poisson", "normal", "multi_normal"]
SHAPES = [(1, [7]), (2, [6000]), (3, [1, 300, 2, 41] * 3), (7, [2500]), (19, [700, 1, 90])]


def assert_probs(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


def random_case(kind, family, n, lengths):
    """A third of the data comes from another chain, so the model is often surprised."""
    rng = np.random.default_rng([KINDS.index(kind), FAMILIES.index(family), n])
    emission = random_emission(rng, family, n)
    model = hmm.Model(*random_chain(rng, kind, n), emission)
    y = model.sample(lengths=lengths, seed=rng).observations.astype(float)
    other = hmm.Model(*random_chain(rng, "dense", n), emission).sample(len(y) // 3, seed=rng)
    y[len(y) // 3 :][: len(y) // 3] = other.observations
    if kind == "outliers" and family != "categorical":
        y[rng.random(y.shape) < 0.01] *= 40
    y[rng.random(y.shape) < 0.03] = np.nan
    return model, y


def all_paths(initial, transition, rows):
    paths = np.array(list(itertools.product(range(len(initial)), repeat=len(rows))))
    return paths, np.array([path_logprob(initial, transition, rows, p, [len(p)]) for p in paths])


def test_the_reference_agrees_with_enumeration():
    rng = np.random.default_rng(0)
    chain = (*random_chain(rng, "sparse", 3), rng.normal(size=(5, 3)))
    paths, scores = all_paths(*chain)
    weights, answer = np.exp(scores - logsumexp(scores)), solve(*chain)
    visits = np.eye(3)[paths]
    assert_allclose([answer.loglik, answer.best], [logsumexp(scores), scores.max()])
    assert_probs(answer.smoothed, np.einsum("p,ptk->tk", weights, visits))
    assert_probs(answer.counts, np.einsum("p,pti,ptj->ij", weights, visits[:, :-1], visits[:, 1:]))


@pytest.mark.parametrize(("n", "lengths"), SHAPES, ids=[f"{n} states" for n, _ in SHAPES])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_verb(kind, family, n, lengths):
    model, y = random_case(kind, family, n, lengths)
    chain = model.initial, model.transition, log_likelihoods(model.emission, y)
    answer = solve_all(*chain, lengths)
    filtered = model.filter(y, lengths=lengths)
    smoothed = model.smooth(y, lengths=lengths, transition_counts=True)
    decoded = model.decode(y, lengths=lengths)
    each = model.loglik(y, lengths=lengths, per_sequence=True)
    logliks = [model.loglik(y, lengths=lengths), filtered.loglik, smoothed.loglik, each.sum()]
    assert_allclose(logliks, answer.loglik, rtol=1e-10)
    assert_allclose(filtered.increments, answer.increments, rtol=1e-9, atol=1e-9)
    assert_probs(filtered.probs, answer.filtered)
    assert_probs(filtered.predicted, answer.predicted)
    assert_probs(smoothed.probs, answer.smoothed)
    assert_probs(model.smooth(y, lengths=lengths).probs, answer.smoothed)
    assert_allclose(smoothed.transition_counts, answer.counts, rtol=1e-8, atol=1e-9)
    scores = [decoded.logprob, path_logprob(*chain, decoded.states, lengths)]
    assert_allclose(scores, answer.best, rtol=1e-10)
    for path in model.sample_paths(y, 2, seed=1, lengths=lengths):
        assert path_logprob(*chain, path, lengths) > -np.inf


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_one_update_is_the_textbook_one(kind, family):
    lengths = [400, 1, 250]
    model, y = random_case(kind, family, 3, lengths)
    y = np.nan_to_num(y)
    answer = solve_all(model.initial, model.transition, log_likelihoods(model.emission, y), lengths)
    fit = hmm.fit(y, start=model, max_iter=1, tol=0, lengths=lengths)
    assert_probs(fit.model.initial, answer.smoothed[[0, 400, 401]].mean(axis=0))
    assert_probs(fit.model.transition, answer.counts / answer.counts.sum(axis=1, keepdims=True))
    assert_array_equal(fit.model.transition == 0, model.transition == 0)
    weights = answer.smoothed / answer.smoothed.sum(axis=0)
    first, *spread = fit.model.emission.parameters.values()
    assert_probs(first, weights.T @ (np.eye(5)[y.astype(int)] if family == "categorical" else y))
    if spread:
        cov = np.array([np.cov(y.T, aweights=w, ddof=0) for w in weights.T])
        assert_probs(spread[0], np.diagonal(cov, 0, 1, 2) ** 0.5 if family == "normal" else cov)
    assert_allclose(fit.history, [answer.loglik, fit.model.loglik(y, lengths=lengths)], rtol=1e-10)


@pytest.mark.parametrize("time_varying", [False, True])
def test_given_log_likelihoods(time_varying):
    rng = np.random.default_rng(1)
    rows = rng.normal(-500, 30, (400, 4))
    rows[::7, 2] = -np.inf
    transition = rng.dirichlet(np.ones(4), (399, 4) if time_varying else 4)
    chain = hmm.Chain([0.1, 0.2, 0.3, 0.4], transition, rows, states="abcd")
    answer = solve([0.1, 0.2, 0.3, 0.4], transition, rows)
    assert_allclose([chain.loglik(), chain.decode().logprob], [answer.loglik, answer.best], 1e-10)
    assert_probs(chain.filter().probs, answer.filtered)
    smoothed = chain.smooth(transition_counts=True)
    assert_probs(smoothed.to_pandas()[list("abcd")], answer.smoothed)
    assert_probs(smoothed.transition_counts, answer.counts)
    assert (chain.sample_paths(20, seed=1)[:, ::7] != 2).all()


def test_paths_are_drawn_from_the_joint_posterior():
    rng, draws = np.random.default_rng(2), 40_000
    chain = (*random_chain(rng, "dense", 2), rng.normal(size=(4, 2)))
    scores = all_paths(*chain)[1]
    expected = np.exp(scores - logsumexp(scores))
    paths = hmm.Chain(*chain).sample_paths(draws, seed=3)
    shares = np.bincount(paths @ [8, 4, 2, 1], minlength=16) / draws
    assert (abs(shares - expected) < 4.5 * np.sqrt(expected / draws)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_online_filter(kind):
    lag = 3
    model, y = random_case(kind, "normal", 3, [40])
    chain, rows = (model.initial, model.transition), log_likelihoods(model.emission, y)
    online = model.online(lag=lag)
    for t, row in enumerate(y[:20]):
        update, answer = online.update(row), solve(*chain, rows[: t + 1])
        assert_probs(update.probs, answer.filtered[-1])
        assert_probs(update.predicted, answer.predicted[-1])
        assert_probs([update.loglik, update.increment], [answer.loglik, answer.increments[-1]])
        assert_probs(update.lagged, answer.smoothed[t - lag] if t >= lag else [np.nan] * 3)
    rest, answer = online.extend(y[20:]), solve(*chain, rows)
    assert_probs(rest.probs, answer.filtered[20:])
    assert_probs(rest.lagged[-1], answer.smoothed[-1 - lag])
    assert_probs(online.smooth().probs, answer.smoothed[-1 - lag :])
    assert_probs(online.forecast(2).probs, model.forecast(y, 2).probs)
    assert (online.n_rows, online.loglik) == (40, pytest.approx(answer.loglik, rel=1e-10))
    online.reset()
    assert_probs(online.update(y[0]).probs, answer.filtered[0])


def test_mixed_columns_multiply():
    rng = np.random.default_rng(4)
    keys = ["kind", "count", ("x", "y"), ("u", "v", "w")]
    emissions = {k: random_emission(rng, f, 3) for k, f in zip(keys, FAMILIES, strict=True)}
    model = hmm.Model(*random_chain(rng, "dense", 3), emissions)
    frame = model.sample(200, seed=5).to_pandas()
    rows = sum(log_likelihoods(e, frame[[*np.atleast_1d(key)]]) for key, e in emissions.items())
    answer = solve(model.initial, model.transition, rows)
    assert model.loglik(frame[frame.columns[::-1]]) == pytest.approx(answer.loglik, rel=1e-10)

    forecast = model.forecast(frame, steps=2)
    probs = answer.filtered[-1] @ [model.transition, model.transition @ model.transition]
    rate = emissions["count"].rate
    assert_probs(forecast.probs, probs)
    assert_probs(forecast.symbol_probs, probs @ emissions["kind"].probs)
    assert_probs(forecast.mean[:, 4:], probs @ emissions["u", "v", "w"].mean)
    variance = probs @ (rate + rate**2) - (probs @ rate) ** 2
    assert_probs(forecast.to_pandas()["count_sd"], np.sqrt(variance))


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_normalize(axis):
    weights = np.random.default_rng(5).random((3, 4, 5))
    weights[0, 0, 0] = 0
    probs, totals = hmm.normalize(weights, axis)
    assert_allclose(totals, weights.sum(axis))
    assert_allclose(probs, weights / weights.sum(axis, keepdims=True))
    logs, log_totals = hmm.normalize(log(weights) - 2000, axis, log=True)
    assert_allclose(np.exp(logs), probs)
    assert_allclose(log_totals, log(totals) - 2000)


def test_normalize_leaves_zeros_zero():
    probs, totals = hmm.normalize([[0, 0], [1, 3]])
    assert (probs.tolist(), totals.tolist()) == ([[0, 0], [0.25, 0.75]], [0, 4])
