"""Changepoints against enumeration, a plain recursion and two classic series."""

from functools import cache
from itertools import combinations, pairwise
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayes_pairs
from bayes_pairs import each_pair
from latens import InputError, LimitError, bayes
from support import on_threads, read_data

NORMAL = bayes.NormalInverseGamma(0, 0.1, 2, 2)


def long_series(n, seed=1):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n) + np.repeat(rng.normal(0, 2, n // 150 + 1), 150)[:n]


def segment_summaries(prior, data, roles):
    """Make the function from a range of rows to its log evidence and posterior mean."""

    @cache
    def summarize(start, end):
        part = prior.statistics(data[start:end], **{k: v[start:end] for k, v in roles.items()})
        return prior.log_evidence(part), prior.update(part).mean

    return summarize


def enumerate_posterior(summarize, n, log_prior):
    cuts = [c for k in range(n) if log_prior(k) > -np.inf for c in combinations(range(1, n), k)]
    spans = [list(pairwise((0, *c, n))) for c in cuts]
    logs = np.array([log_prior(len(s) - 1) + sum(summarize(*r)[0] for r in s) for s in spans])
    weights = np.exp(logs - logsumexp(logs))
    means = [[summarize(*r)[1] for r in s for _ in range(*r)] for s in spans]
    return {
        "log_evidence": logsumexp(logs),
        "probs": weights @ [[t in c for t in range(n)] for c in cuts],
        "count_probs": np.bincount([len(c) for c in cuts], weights, n),
        "mean": np.tensordot(weights, means, 1),
    }, dict(zip(cuts, logs, strict=True))


@each_pair
@pytest.mark.parametrize("changes", [None, 0, 1, 3])
def test_the_offline_posterior_is_that_of_enumeration(case, changes):
    data, roles = case.part([0, 1, 2, 3, 4, 2, 0, 3])
    data = data.astype(float)
    data[5] = np.nan

    def log_prior(k):
        if changes is None:
            return k * np.log(0.3) + (7 - k) * np.log(0.7)
        return -np.log(comb(7, k)) if k == changes else -np.inf

    expected, logs = enumerate_posterior(segment_summaries(case.prior, data, roles), 8, log_prior)
    hazard = 0.3 if changes is None else None
    found = bayes.changepoints(data, case.prior, hazard, changes=changes, **roles)
    for name, value in expected.items():
        np.testing.assert_allclose(getattr(found, name), value, 1e-10, 1e-12, err_msg=name)
    assert logs[tuple(found.starts)] == pytest.approx(max(logs.values()))


@each_pair
def test_the_filter_follows_the_plain_recursion(case):
    n, hazard = 75, 0.05
    data, roles = case.part(np.random.default_rng(2).integers(0, 5, n))
    data = data.astype(float)
    data[[9, 40]] = np.nan
    summarize, entries = segment_summaries(case.prior, data, roles), [0.0]
    found = bayes.online_changepoints(data, case.prior, hazard, **roles)
    for t in range(n):
        runs = [summarize(s, t + 1) for s in range(t + 1)]
        lengths = np.arange(t, -1, -1)
        logs = np.array(entries) + [run[0] for run in runs] + lengths * np.log1p(-hazard)
        total = np.logaddexp.reduce(logs)
        weights = np.exp(logs - total)
        entries.append(total + np.log(hazard))
        assert found.increments[: t + 1].sum() == pytest.approx(total, abs=1e-9)
        assert found.probs[t] == pytest.approx(weights[-1] if t else 0)
        assert weights[t - found.run_lengths[t]] == pytest.approx(weights.max())
        assert found.mean_run_lengths[t] == pytest.approx(weights @ lengths)
        assert np.allclose(found.mean[t], weights @ np.array([run[1] for run in runs]))
    assert found.exact
    assert found.log_evidence == pytest.approx(total)


@pytest.mark.parametrize("hazard", [1 / 150, 0.4])
def test_a_long_series_is_consistent_at_any_thread_count(hazard):
    y = long_series(1500)
    results = on_threads(lambda: bayes.changepoints(y, NORMAL, hazard))
    found, mirrored = results[0], bayes.changepoints(y[::-1], NORMAL, hazard)
    assert found.to_pandas().equals(results[1].to_pandas())
    assert found.count_probs @ np.arange(1500) == pytest.approx(found.probs.sum())
    np.testing.assert_allclose(mirrored.probs[:0:-1], found.probs[1:], rtol=1e-8)
    filtered = bayes.online_changepoints(y, NORMAL, hazard)
    assert filtered.log_evidence == pytest.approx(found.log_evidence, abs=1e-8)
    assert filtered.mean[-1] == pytest.approx(found.mean[-1])
    assert filtered.precision[-1] == pytest.approx(found.precision[-1])


def test_fixed_counts_add_up_to_the_hazard_model():
    y = long_series(400)
    free = bayes.changepoints(y, NORMAL, 0.01)
    for k in (2, 3):
        log_prior = np.log(comb(399, k)) + k * np.log(0.01) + (399 - k) * np.log(0.99)
        joint = bayes.changepoints(y, NORMAL, changes=k).log_evidence + log_prior
        assert np.exp(joint - free.log_evidence) == pytest.approx(free.count_probs[k], abs=1e-12)


def test_precision_is_that_of_the_posterior():
    for case in (bayes_pairs.NORMAL, bayes_pairs.REGRESSION):
        posterior = case.prior.update(case.data, **case.roles)
        found = bayes.changepoints(case.data, case.prior, changes=0, **case.roles)
        np.testing.assert_allclose(found.precision, posterior.shape / posterior.scale)


def test_a_run_recovers_from_far_below_the_smallest_double():
    y = np.r_[np.full(400, 1.0), np.full(400, -1.0), np.zeros(400)] * 3
    prior = bayes.NormalNormal(0, 1, 1)
    found = bayes.changepoints(y + 1e9, bayes.NormalNormal(1e9, 1, 1), changes=1)
    assert found.starts.tolist() == [400]
    halves = prior.log_evidence(y[:400]) + prior.log_evidence(y[400:])
    assert found.log_evidence == pytest.approx(halves - np.log(1199), abs=0.1)


def test_the_coal_disasters():
    counts = read_data("bayes/coal_yearly")["count"]
    found = bayes.changepoints(counts, bayes.GammaPoisson(1, 1), changes=1)
    assert found.probs.argmax() == 41
    assert found.mean[[0, -1]] == pytest.approx([3.064235, 0.922368], abs=1e-6)
    # The usual figure gives row 0, where nothing would change, a 112th of the prior.
    assert found.log_evidence + np.log(111 / 112) == pytest.approx(-177.516555, abs=1e-6)


def test_the_well_log():
    y = read_data("bayes/well_log")["y"]
    found = bayes.changepoints(y, bayes.NormalInverseGamma(115_000, 0.05, 2, 2 * 2500**2), 1 / 250)
    for marked in (1074, 1530, 1686, 1866, 2058, 2412, 2472, 2532, 2592):
        assert found.probs[marked - 15 : marked + 15].sum() > 0.95
    assert found.probs.sum() < 80


def test_the_filter_takes_rows_in_any_parts_and_survives_errors():
    y = long_series(700)
    whole = bayes.online_changepoints(y, NORMAL, max_runs=200)
    online = NORMAL.online(max_runs=200)
    parts = [online.extend(y[:333])]
    with pytest.raises(InputError, match="row 300"):
        online.extend(np.r_[y[:300], np.inf])
    parts += [online.update(value) for value in y[333:400]] + [online.extend(y[400:])]
    np.testing.assert_allclose(np.concatenate([p.increments for p in parts]), whole.increments)
    lengths, probs = online.runs()
    assert online.n_rows == 700
    assert len(lengths) <= 200
    assert probs.sum() == pytest.approx(1)
    assert lengths[probs.argmax()] == whole.run_lengths[-1]


def test_pruning_reports_what_it_drops():
    y = long_series(1200)
    exact = bayes.online_changepoints(y, NORMAL, max_runs=0)
    roomy = bayes.online_changepoints(y, NORMAL, max_runs=600)
    assert (exact.exact, exact.discarded, roomy.exact) == (True, 0, False)
    assert roomy.log_evidence == pytest.approx(exact.log_evidence, abs=1e-6)
    online = NORMAL.online(max_runs=40)
    online.extend(y[:40])
    least = np.sort(online.runs()[1])[:10].sum()
    assert online.update(y[40]).discarded == pytest.approx(least)


def test_runs_longer_than_the_table_of_terms():
    y = np.random.default_rng(1).normal(size=270_000)
    found = bayes.online_changepoints(y, NORMAL, 0)
    assert found.log_evidence == pytest.approx(NORMAL.log_evidence(y), abs=1e-4)


def test_sequences_are_independent_and_rows_keep_their_order():
    y = long_series(400)
    frame = pd.DataFrame({"id": ["a", "b"] * 200, "y": y}, index=np.arange(400) + 7)
    for verb in (bayes.changepoints, bayes.online_changepoints):
        both, alone = verb(frame, NORMAL, 0.02, by="id"), verb(y[1::2], NORMAL, 0.02)
        assert both.to_pandas().index.equals(frame.index)
        assert both.probs[1::2].tolist() == alone.probs.tolist()
    assert bayes.changepoints([], NORMAL).log_evidence == 0


def test_mistakes_are_named():
    with pytest.raises(InputError, match="hazard is 100"):
        bayes.changepoints([1.0, 2.0], NORMAL, 100)
    with pytest.raises(InputError, match="only 2 rows"):
        bayes.changepoints([1.0, 2.0], NORMAL, changes=2)
    with pytest.raises(InputError, match="not both"):
        bayes.changepoints([1.0, 2.0], NORMAL, 0.1, changes=1)
    with pytest.raises(InputError, match="weights do not apply"):
        bayes.changepoints([1.0, 2.0], NORMAL, weights=[1, 2])
    with pytest.raises(LimitError, match="the online filter"):
        bayes.changepoints(np.zeros(200_001), NORMAL)


@pytest.mark.parametrize("prior", [NORMAL, bayes.GammaPoisson(1, 1)])
def test_long_runs_have_the_weights_of_the_closed_form(prior):
    y = np.round(abs(long_series(1300)) * 2)
    online = prior.online(0.01, max_runs=0)
    total = online.extend(y).log_evidence
    lengths, probs = online.runs()
    assert probs.sum() == pytest.approx(1, abs=1e-12)
    start = 1299 - lengths[400]
    before = bayes.online_changepoints(y[:start], prior, 0.01).log_evidence
    joint = before + np.log(0.01) + 400 * np.log(0.99) + prior.log_evidence(y[start:])
    assert np.log(probs[400]) + total == pytest.approx(joint, abs=1e-9)


def regimes(case, n):
    """Stretches of one row each, with gaps. Runs from the first regime recover when it returns."""
    rows = np.repeat([2, 3, 0, 3, 2, 1, 2], np.array([3, 1, 1, 1, 1, 1, 4]) * n // 12)
    data, roles = case.part(rows)
    data = data.astype(float)
    data[np.random.default_rng(3).random(len(data)) < 0.05] = np.nan
    data[n // 2 : n // 2 + 130] = np.nan
    return data, roles


@each_pair
def test_runs_that_leap_are_as_if_they_had_stepped(case):
    data, roles = regimes(case, 2400)

    def follow(size):
        online = case.prior.online(0.01, max_runs=0)
        parts = [
            online.extend(data[i : i + size], **{k: v[i : i + size] for k, v in roles.items()})
            for i in range(0, len(data), size)
        ]
        return pd.concat(part.to_pandas() for part in parts), online.runs()[1]

    (leapt, probs), (stepped, expected) = follow(len(data)), follow(12)  # too few rows to leap
    np.testing.assert_allclose(leapt, stepped, 1e-9, 1e-11)
    np.testing.assert_allclose(probs, expected, 1e-8, 1e-250)


@pytest.mark.parametrize("changes", [None, 4])
def test_dormant_runs_leave_the_best_segmentation_and_the_counts_alone(changes):
    y = long_series(900, seed=4) + np.repeat([0, 9, -9, 0, 0, 0], 150)
    n, prior = len(y), bayes.NormalNormal(0, 10, 1)
    found = bayes.changepoints(y, prior, None if changes else 0.2, changes=changes)
    sums = np.append(0, y.cumsum())
    size = np.maximum(np.arange(n + 1) - np.arange(n + 1)[:, None], 0)
    gains = 50 * (sums - sums[:, None]) ** 2 / (1 + 100 * size) - 0.5 * np.log1p(100 * size)
    gains[size == 0] = -np.inf
    layers, best = [gains[0]], [gains[0]]
    for _ in range(changes or 45):
        layers.append(logsumexp(layers[-1][:, None] + gains, axis=0))
        best.append((best[-1][:, None] + gains).max(axis=0))
    log_prior = np.arange(len(best)) * np.log(0.25)
    score = sum(gains[span] for span in pairwise([0, *found.starts, n]))
    if changes:
        assert score == pytest.approx(best[-1][n], abs=1e-8)
        return
    assert score + log_prior[len(found.starts)] == pytest.approx(
        max(log_prior + np.array(best)[:, n])
    )
    counts = log_prior + np.array(layers)[:, n]
    likely = found.count_probs[: len(counts)] > 1e-9
    gaps = np.log(found.count_probs[: len(counts)][likely]) - counts[likely]
    assert likely.sum() > 5
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize(
    ("prior", "starts"),
    [
        (bayes.NormalInverseGamma(0, 1, 1, 1), []),
        (bayes.NormalNormal(0, 1e150, 12), []),
        (bayes.NormalInverseGamma(265, 0.1, 1, 150), [40]),
        (bayes.NormalNormal(0, 1000, 12), [40]),
    ],
)
def test_a_warning_comes_with_a_prior_that_hides_a_change(prior, starts):
    latency = np.repeat([250, 280], [40, 80]) + np.tile([-12, 12], 60)
    latency[39:41] = 250, 280
    found = bayes.changepoints(latency, prior)
    assert found.starts.tolist() == starts
    assert (found.warning is None) == bool(starts)
    online = bayes.Online(prior)
    singly = [online.update(value) for value in latency][-1]
    assert singly.warning == bayes.online_changepoints(latency, prior).warning == found.warning
