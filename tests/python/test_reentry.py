"""Calls made from inside other calls: by a progress function, a signal handler or a model."""

import signal
import time

import numpy as np
import pytest

import latens
from latens import bayes, hmm, ssm

LEVEL = "initial { x ~ normal(0, 1) } step { x ~ normal(x[-1], 1) } observe { y ~ normal(x, 1) }"


def walk(on_step=lambda: None):
    def step(rng, t, past, params):
        on_step()
        return past[:, -1] + rng.normal(size=len(past))

    return ssm.Model.from_functions(
        lambda rng, n, params: rng.normal(size=n),
        step,
        lambda t, past, row, params: -0.5 * (row["y"] - past[:, -1]) ** 2,
    )


def test_a_progress_function_may_run_another_model():
    inner, calls = ssm.Model(LEVEL), []

    def job():
        slow_until_polled = walk(lambda: calls or time.sleep(0.01))
        return slow_until_polled.loglik(np.zeros(1500), particles=100, seed=1)

    previous = latens.set_progress(lambda _: calls.append(inner.loglik([0.0], seed=1)))
    try:
        watched = job()
    finally:
        latens.set_progress(previous)
    assert calls
    assert watched == job()


def test_a_filter_is_not_entered_part_way_through_its_own_call(tmp_path):
    asked = []
    online = walk(lambda: [ask() for ask in asked]).online(particles=10, seed=1)
    online.extend([0.0, 1.0])
    asked.append(lambda: online.save(tmp_path / "state"))
    with pytest.raises(latens.InputError, match="part way through a call"):
        online.update(1.0)
    asked.clear()
    assert online.update(1.0).loglik == walk().loglik([0.0, 1.0, 1.0], particles=10, seed=1)


@pytest.mark.parametrize(
    "online",
    [
        hmm.Model([1], [[1]], hmm.Poisson([1])).online(),
        bayes.GammaPoisson(1, 1).online(),
        ssm.Model(LEVEL).online(),
    ],
)
def test_a_signal_handler_may_save_a_filter_whose_lock_is_held(online, tmp_path):
    online.update(1)
    previous = signal.signal(signal.SIGUSR1, lambda *_: online.save(tmp_path / "state"))
    try:
        with online._lock:
            signal.raise_signal(signal.SIGUSR1)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert online.restore(tmp_path / "state").n_rows == 1
