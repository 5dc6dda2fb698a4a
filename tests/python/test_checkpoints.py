"""Checkpoints and saved filters in Python. tests/cli/test_checkpoint_commands.py kills commands."""

import logging
import os
import pickle
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import latens
from hmm_kinds import MODELS, SHAPES, simulate
from latens import bayes, hmm, ssm
from support import assert_stops_on_ctrl_c, copies_during

COUNTS = np.random.default_rng(1).poisson(np.repeat([2, 6, 3, 9] * 5, 15))
QUAKES = hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], hmm.Poisson([2, 7]))


def test_a_finished_job_is_read_back(tmp_path, caplog):
    path = tmp_path / "fit"
    plain = hmm.fit(COUNTS, 2, "poisson")
    assert hmm.fit(COUNTS, 2, "poisson", checkpoint=path).summary() == plain.summary()
    before = path.stat()
    with caplog.at_level(logging.INFO, "latens"):
        again = hmm.fit(COUNTS.astype("f4"), 2, "poisson", checkpoint=str(path))
    assert again.model.to_json() == plain.model.to_json()
    assert "resumed from checkpoint" in caplog.text
    assert path.stat().st_ino == before.st_ino
    assert [each.name for each in tmp_path.iterdir()] == ["fit"]


@pytest.mark.parametrize("kind", SHAPES)
def test_every_kind_of_fit_resumes_from_every_copy_of_its_file(kind, tmp_path):
    data = simulate(MODELS[kind], 1500)
    options = {"emission": "normal", "column": "y", "restarts": 2} | SHAPES[kind]
    path = tmp_path / "fit"
    whole, distinct = copies_during(partial(hmm.fit, data, **options), path, every=0)
    for copy in distinct[:: 1 + len(distinct) // 4]:
        path.write_bytes(copy)
        resumed = hmm.fit(data, **options, checkpoint=path)
        assert resumed.model.to_json() == whole.model.to_json()
        assert resumed.summary() == whole.summary()
        assert resumed.history.tolist() == whole.history.tolist()


def test_a_run_without_a_seed_takes_that_of_the_file(tmp_path):
    first, second = (
        hmm.posterior(QUAKES, COUNTS, draws=20, warmup=5, checkpoint=tmp_path / "p") for _ in "12"
    )
    plain = hmm.posterior(QUAKES, COUNTS, draws=20, warmup=5, seed=first.seed)
    assert len({each.draws["rate"].tobytes() for each in (first, second, plain)}) == 1
    assert hmm.posterior(QUAKES, COUNTS, draws=1, warmup=0).seed != first.seed


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"data": COUNTS[::-1]}, "its data;"),
        ({"lengths": [100, 200]}, "its data;"),
        ({"states": 3, "seed": 4}, "its states, seed;"),
        ({"emission": "normal"}, "its emission;"),
        ({"stickiness": 2}, "its prior;"),
    ],
)
def test_the_file_of_another_fit_is_refused(change, words, tmp_path):
    options = {"data": COUNTS, "states": 2, "emission": "poisson", "checkpoint": tmp_path / "fit"}
    hmm.fit(**options)
    before = (tmp_path / "fit").read_bytes()
    with pytest.raises(latens.InputError, match=f"fit differs from this run in {words}"):
        hmm.fit(**options | change)
    assert (tmp_path / "fit").read_bytes() == before


def test_a_job_that_is_refused_leaves_no_file(tmp_path):
    with pytest.raises(latens.InputError, match="negative"):
        hmm.fit(-COUNTS, 2, "poisson", checkpoint=tmp_path / "fit")
    with pytest.raises(latens.InputError, match="0 seconds or more"):
        hmm.fit(COUNTS, 2, "poisson", checkpoint=tmp_path / "fit", checkpoint_every=-1)
    with pytest.raises(latens.InputError, match="needs checkpoint"):
        hmm.fit(COUNTS, 2, "poisson", checkpoint_every=1)
    with pytest.raises(FileNotFoundError, match="cannot write checkpoint"):
        hmm.fit(COUNTS, 2, "poisson", checkpoint=tmp_path / "no" / "fit")
    assert not list(tmp_path.iterdir())


def test_ctrl_c_leaves_the_file_free_for_the_next_call(tmp_path):
    for _ in range(2):
        assert_stops_on_ctrl_c(
            lambda: hmm.posterior(QUAKES, COUNTS, warmup=10**9, checkpoint=tmp_path / "p")
        )
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_sigterm_saves_and_then_ends_the_process(tmp_path):
    program = """if True:
        import signal
        from latens import hmm, set_progress
        set_progress(lambda progress: progress.done and signal.raise_signal(signal.SIGTERM))
        model = hmm.Model([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], hmm.Poisson([2, 7]))
        hmm.posterior(model, [1, 8] * 20000, chains=1, warmup=10**9, checkpoint="p")
    """
    process = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=False)
    assert process.returncode == -signal.SIGTERM
    assert os.listdir(tmp_path) == ["p"]


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("cut", [0, 2, 30])
def test_an_hmm_filter_goes_on_from_its_file_or_pickle(kind, cut, tmp_path):
    model = MODELS[kind]
    data, online = simulate(model, 50), model.online(3)
    online.extend(data[:cut])
    online.save(tmp_path / "state")
    copies = model.online(3).restore(tmp_path / "state"), pickle.loads(pickle.dumps(online))
    assert [copy.loglik for copy in copies] == [online.loglik] * 2
    expected = online.extend(data[cut:])
    for copy in copies:
        found = copy.extend(data[cut:])
        assert (copy.n_rows, found.loglik) == (50, expected.loglik)
        np.testing.assert_array_equal(found.lagged, expected.lagged)


@pytest.mark.parametrize(
    ("prior", "data"),
    [
        (bayes.GammaPoisson(1, 1), COUNTS),
        (bayes.NormalInverseGamma(0, 1, 2, 2), COUNTS),
        (bayes.BetaBernoulli(1, 1), COUNTS % 2),
        (bayes.NormalInverseWishart([0, 0], 1, 4, 1), np.c_[COUNTS, COUNTS[::-1]]),
    ],
)
@pytest.mark.parametrize("cut", [0, 13, 170])
def test_a_changepoint_filter_goes_on_from_its_file_or_pickle(prior, data, cut, tmp_path):
    online, fresh = (bayes.Online(prior, 0.05, max_runs=50) for _ in "12")
    online.extend(data[:cut])
    online.save(tmp_path / "state")
    copies = fresh.restore(tmp_path / "state"), pickle.loads(pickle.dumps(online))
    expected = online.extend(data[cut:])
    for copy in copies:
        found = copy.extend(data[cut:])
        assert found.to_pandas().equals(expected.to_pandas())
        assert (found.log_evidence, found.discarded) == (expected.log_evidence, expected.discarded)


def test_a_filter_refuses_the_state_of_another_and_stays_as_it_was(tmp_path):
    path, online = tmp_path / "state", QUAKES.online(1)
    online.extend(COUNTS)
    QUAKES.online(2).save(path)
    with pytest.raises(latens.InputError, match=r"state: .* in its lag$"):
        online.restore(path)
    bayes.Online(bayes.GammaPoisson(1, 1)).save(path)
    with pytest.raises(latens.InputError, match='belongs to "changepoint filter"'):
        online.restore(path)
    with pytest.raises(latens.InputError, match=r"in its prior$"):
        bayes.Online(bayes.GammaPoisson(2, 1)).restore(path)
    assert online.n_rows == len(COUNTS)


def test_a_filter_refuses_a_state_that_other_functions_made(tmp_path):
    path, log = tmp_path / "state", []

    def walk(rng, t, past, params):
        log.append(t)
        return rng.normal(past[:, -1], params["sd"])

    def drift(rng, t, past, params):
        return rng.normal(past[:, -1] + 1, params["sd"])

    def online(step, **options):
        return ssm.Model.from_functions(
            initial=lambda rng, n, params: rng.normal(size=n),
            step=step,
            observe=lambda t, past, row, params: -((row["y"] - past[:, -1]) ** 2),
            params={"sd": 1.0},
        ).online(particles=100, seed=1, **options)

    first = online(walk)
    first.extend({"y": [0.5, 1.0]})
    first.save(path)
    assert online(walk).restore(path).update(2.0).loglik == first.update(2.0).loglik
    for other in (online(drift), online(walk, params={"sd": 2.0})):
        with pytest.raises(latens.InputError, match="other functions or parameters"):
            other.restore(path).update(2.0)
