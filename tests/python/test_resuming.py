"""State-space, graph and CRF jobs end with the same bits, wherever they are stopped."""

import dataclasses
import itertools
import pickle
from contextlib import suppress
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import latens
from latens import crf, graph, ssm
from support import EXAMPLES, copies_during, progress_to, ssm_example, threads

RNG = np.random.default_rng(3)
VOLATILITY = ssm_example("volatility")
RETURNS = {"y": RNG.normal(size=400)}
SHORT = {"y": RETURNS["y"][:40]}
# With a clock, an input, a lag and missing cells.
DRIVEN = ssm.Model("""
    time t
    input u
    param a = 0.5 in (-1, 1) ~ uniform(-1, 1)
    param s = 1 in (0, inf) ~ lognormal(0, 1)
    initial { x ~ normal(0, 1) }
    step { x ~ normal(a * x + 0.2 * x[-1] + u, s) }
    observe { y ~ normal(x, 1) }
""")


def driven(n):
    rng = np.random.default_rng(n)
    y = np.where(rng.random(n) < 0.02, np.nan, rng.normal(size=n) * 2)
    return {"t": np.arange(n), "u": rng.normal(size=n), "y": y}


def in_series(n, count):
    return driven(n * count) | {"id": np.arange(n * count) // n}


def by_functions(spread=1.0):
    return ssm.Model.from_functions(
        initial=lambda rng, n, params: rng.normal(size=n),
        step=lambda rng, t, past, params: past.mean(axis=1) + spread * rng.normal(size=len(past)),
        observe=lambda t, past, row, params: -0.5 * (row["y"] - past[:, -1]) ** 2,
        history=2,
    )


GRID = graph.grid(RNG.random((15, 15, 2)), np.array([[2.0, 1.0], [0.7, 2.0]]))
SMALL_GRID = graph.grid(RNG.random((4, 5, 2)), np.array([[2.0, 1.0], [0.7, 2.0]]))
GREENHOUSE = graph.load(EXAMPLES / "greenhouse.bif")
CASES = GREENHOUSE.sample(3000, seed=1).to_pandas().iloc[:, 2:]
SPINS = SMALL_GRID.sample(300, seed=1).to_pandas()
SPINS = SPINS.mask(RNG.random(SPINS.shape) < 0.4)
EDGES = graph.grid_edges(6, 6)
LABELLED = [
    graph.Example(RNG.normal(size=(36, 4)), EDGES, RNG.integers(3, size=36)) for _ in range(10)
]
WORDS = RNG.integers(400, size=(400, 20, 3))
SENTENCES = [[[f"w{word}" for word in row] for row in sentence] for sentence in WORDS]
TAGS = ((WORDS[..., 0] + RNG.integers(2, size=(400, 20))) % 9).astype(str).tolist()
SLICED = {"memory": 60_000}


def job(verb, *arguments, **options):
    return lambda **more: verb(*arguments, **options | more)


VAGUE = ssm.Model(
    "param s = 1 in (0, inf); param m = 0\ninitial { x ~ normal(m, 1000) }\n"
    "step { x ~ normal(x, s) }\nobserve { y ~ normal(x, 0.7) }"
)
DOZEN = {"y": np.random.default_rng(1).normal(size=12)}
JOBS = {
    "grown": job(VAGUE.smooth, DOZEN, method="particle", seed=1),
    "grown_series": job(VAGUE.filter, DOZEN, lengths=[2] * 6, method="particle", seed=1),
    "rounds": job(ssm.fit, VAGUE, DOZEN, particles=500, starts=2),
    "loglik": job(DRIVEN.loglik, driven(1500), particles=6000, seed=1),
    "replicates": job(VOLATILITY.loglik, RETURNS, particles=6000, replicates=5, seed=1),
    "filter": job(DRIVEN.filter, driven(600), particles=1500, replicates=2, quantiles=0.1, seed=1),
    "kept": job(VOLATILITY.filter, RETURNS, particles=600, keep_particles=True, seed=1),
    "functions": job(by_functions().filter, RETURNS, particles=3000, seed=1),
    "backward": job(DRIVEN.smooth, driven(300), particles=1500, draws=5, seed=1),
    "ancestry": job(
        VOLATILITY.smooth, RETURNS, smoother="ancestry", particles=2000, draws=5, seed=1
    ),
    "fixed_lag": job(DRIVEN.smooth, driven(600), particles=2000, lag=9, draws=5, seed=1),
    "kalman_loglik": job(DRIVEN.loglik, driven(300_000), seed=1),
    "kalman_filter": job(DRIVEN.filter, driven(100_000), quantiles=0.3, seed=1),
    "few_series": job(DRIVEN.filter, in_series(300, 3), by="id", particles=5000, seed=1),
    "many_series": job(DRIVEN.smooth, in_series(20, 40), by="id", particles=600, draws=3, seed=1),
    "direct": job(ssm.fit, DRIVEN, driven(1500)),
    "panel": job(ssm.fit, DRIVEN, in_series(200, 3), by="id", per_series="s"),
    "iterated": job(ssm.fit, VOLATILITY, SHORT, particles=300, max_iter=25),
    "profile": job(ssm.profile, VOLATILITY, SHORT, "mu", [-1, 0], particles=150, max_iter=10),
    "exact_profile": job(ssm.profile, DRIVEN, driven(600), "a", [-0.3, 0, 0.3]),
    "posterior": job(ssm.posterior, VOLATILITY, SHORT, draws=150, warmup=150, paths=40, seed=1),
    "panel_posterior": job(
        ssm.posterior,
        DRIVEN,
        in_series(30, 2),
        by="id",
        per_series="s",
        draws=150,
        warmup=200,
        seed=1,
    ),
    "em": job(graph.fit, GREENHOUSE, CASES, restarts=60, tol=1e-12),
    "markov": job(graph.fit, SMALL_GRID, SPINS, l2=0.01, max_iter=25),
    "loglinear": job(graph.fit_loglinear, LABELLED, l1=0.1, tol=1e-12),
    "crf": job(crf.fit, SENTENCES, TAGS, l1=0.1, l2=0.01, max_iter=80),
    "log_z": job(GRID.log_z, **SLICED),
    "marginals": job(GRID.marginals, {"3": 1}, memory=600_000),
    "decode": job(GRID.decode, targets=["0", "99"], **SLICED),
    "gibbs": job(GRID.marginals, method="gibbs", max_iter=600, seed=1),
    "gibbs_draws": job(GRID.sample, 500, method="gibbs", max_iter=600, seed=1),
}


def bits(value):
    """Spell out all that a result tells its user."""
    if isinstance(value, np.ndarray | float):
        return np.asarray(value).tobytes()
    if isinstance(value, dict):
        return {key: bits(item) for key, item in value.items()}
    if isinstance(value, graph.Model | graph.LogLinear | crf.Model):
        return pickle.dumps(value)
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.name[0] != "_"]
        return {name: bits(getattr(value, name)) for name in names}
    return repr(value), bits(value.to_pandas().to_csv()) if hasattr(value, "to_pandas") else None


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", JOBS)
def test_a_job_resumes_from_copies_of_its_file(name, tmp_path):
    run, path = JOBS[name], tmp_path / "saved"
    expected = bits(run())
    whole, copies = copies_during(run, path, every=0.002)
    assert bits(whole) == expected
    chosen = {len(copies) * share // 8 for share in (1, 4, 6)} | {len(copies) - 1}
    for count, copy in zip(itertools.cycle([1, 3]), (copies[i] for i in chosen)):
        path.write_bytes(copy)
        with threads(count):
            assert bits(run(checkpoint=path)) == expected


def is_interrupted(run):
    """Runs a job until its first report of progress."""

    def stop(_):
        raise KeyboardInterrupt

    with progress_to(stop), suppress(KeyboardInterrupt):
        run()
        return False
    return True


@pytest.mark.parametrize(
    ("name", "option", "size"),
    [("loglik", "particles", 15_000), ("iterated", "max_iter", 200), ("posterior", "draws", 900)],
)
def test_a_job_resumes_after_being_stopped_within_a_step(name, option, size, tmp_path):
    path = tmp_path / "saved"
    # A quick machine needs a longer job.
    while not is_interrupted(run := job(JOBS[name], **{option: size}, checkpoint=path)):
        path.unlink()
        size *= 2
        assert size < 10**6
    for _ in range(2):
        is_interrupted(run)
    assert bits(run()) == bits(JOBS[name](**{option: size}))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("loglik", {"seed": 2}),
        ("direct", {"fixed": "a"}),
        ("kalman_filter", {"quantiles": 0.4}),
        ("iterated", {"params": {"mu": 0}}),
        ("em", {"prior": 1}),
        ("crf", {"l2": 1}),
        ("log_z", {"memory": 70_000}),
    ],
)
def test_other_options_are_refused_by_name(name, change, tmp_path):
    path = tmp_path / "saved"
    JOBS[name](checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(latens.InputError, match=next(iter(change))):
        JOBS[name](**change, checkpoint=path)
    assert path.read_bytes() == before


class Noise:
    def __init__(self, sd):
        self.sd = sd

    def __call__(self, n):
        return self.sd

    def spread(self):
        return self.sd


@pytest.mark.parametrize(
    ("hold", "read"),
    [
        (lambda sd: {"sd": sd}, lambda held: held["sd"]),
        (lambda sd: [[sd]], lambda held: held[0][0]),
        (lambda sd: {sd}, max),
        (lambda sd: SimpleNamespace(sd=sd), lambda held: held.sd),
        (Noise, lambda held: held(0)),
        (lambda sd: Noise(sd).spread, lambda held: held()),
        (lambda sd: type("Settings", (), {"sd": sd}), lambda held: held.sd),
        (lambda sd: pd.Series([sd], ["sd"]), lambda held: held["sd"]),
        (lambda sd: stats.norm(0, sd), lambda held: held.args[1]),
        (lambda sd: cache(lambda: sd), lambda held: held()),
    ],
)
def test_a_change_in_what_functions_refer_to_is_refused(hold, read, tmp_path):
    def loglik(held):
        return ssm.Model.from_functions(
            initial=lambda rng, n, params: rng.normal(size=n),
            step=lambda rng, t, past, params: read(held) * rng.normal(size=len(past)),
            observe=lambda t, past, row, params: -0.5 * (row["y"] - past[:, -1]) ** 2,
        ).loglik({"y": [1.0, 2.0]}, particles=50, checkpoint=tmp_path / "saved")

    assert loglik(hold(1.0)) == loglik(hold(1.0))
    with pytest.raises(latens.InputError, match="functions"):
        loglik(hold(2.0))


def test_an_online_filter_without_a_seed_takes_that_of_its_file(tmp_path):
    for model in (by_functions(), ssm_example("fibonacci")):
        online = model.online(particles=100)
        online.extend({"y": [1, 2]})
        online.save(tmp_path / "state")
        later = model.online(particles=100).restore(tmp_path / "state")
        assert later.update(3).loglik == online.update(3).loglik
        assert later.seed == online.seed
        with pytest.raises(latens.InputError, match="its seed"):
            model.online(particles=100, seed=1).restore(tmp_path / "state").update(3)


def test_other_functions_are_refused(tmp_path):
    options = {"particles": 50, "checkpoint": tmp_path / "saved"}
    assert by_functions().loglik(SHORT, **options) == by_functions().loglik(SHORT, **options)
    with pytest.raises(latens.InputError, match="functions"):
        by_functions(2.0).loglik(SHORT, **options)


@pytest.mark.parametrize(
    "run",
    [
        job(DRIVEN.smooth, driven(9)),
        job(SMALL_GRID.marginals),
        job(SMALL_GRID.decode),
        job(graph.Model({"a": 2}, []).log_z),
        job(SMALL_GRID.marginals, method="bp"),
        job(GREENHOUSE.marginals, CASES),
        job(graph.fit, GREENHOUSE, GREENHOUSE.sample(9, seed=1).to_pandas()),
    ],
)
def test_work_that_is_not_saved_says_so(run, tmp_path):
    with pytest.warns(RuntimeWarning, match="is not saved"):
        run(checkpoint=tmp_path / "saved")


def test_verbs_that_cannot_be_saved_take_no_checkpoint(tmp_path):
    for run in (job(DRIVEN.online), job(VOLATILITY.forecast, SHORT, 1), job(SMALL_GRID.plan)):
        with pytest.raises(TypeError, match="checkpoint"):
            run(checkpoint=tmp_path / "saved")


INPUTS = pd.DataFrame(driven(30))[["t", "u"]]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (DRIVEN, {}),
        (DRIVEN, {"inputs": INPUTS}),
        (DRIVEN, {"inputs": INPUTS, "particles": 700, "replicates": 2}),
        (by_functions(), {"particles": 100}),
    ],
)
def test_an_online_filter_is_restored_after_any_row(model, options, tmp_path):
    rows = pd.DataFrame(driven(30)).drop(columns=["u"] if "inputs" in options else [])
    whole = model.filter(rows, seed=1, **options)
    online = model.online(seed=1, **options)
    for i in range(len(rows)):
        if model.text:
            online = pickle.loads(pickle.dumps(online))
            assert online.n_rows == i
        step = online.update(rows.iloc[i])
        assert (step.mean["x"], step.sd["x"]) == (whole.mean["x"][i], whole.sd["x"][i])
        online.save(tmp_path / "state")
        online = model.online(seed=1, **options).restore(tmp_path / "state")
    assert step.loglik == whole.loglik


def test_an_online_filter_refuses_another_state_and_is_left_as_it_was(tmp_path):
    VOLATILITY.online(particles=60, seed=1).save(tmp_path / "state")
    online = VOLATILITY.online(particles=50, seed=1)
    online.update(SHORT["y"][0])
    with pytest.raises(latens.InputError, match="particles"):
        online.restore(tmp_path / "state")
    assert online.extend(SHORT["y"][1:]).loglik == VOLATILITY.loglik(SHORT, particles=50, seed=1)
