"""State-space models made of NumPy functions."""

import copy

import numpy as np
import pytest
from scipy import stats

import latens
from latens import ssm

DATA = {"y": [4, 11, 16, 23, 40, 69, 100]}
FIBONACCI = {
    "initial": lambda rng, n, params: rng.poisson(params["first"], n),
    "step": lambda rng, t, past, params: rng.poisson(past.sum(axis=1)),
    "observe": lambda t, past, row, params: stats.poisson.logpmf(row["y"], past[:, -1]),
    "params": {"first": 5},
    "history": 2,
}


def propose_initial(rng, n, row, params):
    x = rng.poisson(row["y"], n)
    return x, stats.poisson.logpmf(x, row["y"])


GUIDED = {
    "propose_initial": propose_initial,
    "initial_logpdf": lambda x, params: stats.poisson.logpmf(x, params["first"]),
    "propose": lambda rng, t, past, row, params: propose_initial(rng, len(past), row, params),
    "step_logpdf": lambda t, past, x, params: stats.poisson.logpmf(x, past.sum(axis=1)),
}


def fibonacci(**changes):
    return ssm.Model.from_functions(**FIBONACCI | changes)


@pytest.mark.parametrize("guide", [{}, GUIDED], ids=["bootstrap", "guided"])
def test_fibonacci_has_its_exact_likelihood_and_first_term(guide):
    result = fibonacci(**guide).smooth(DATA, particles=5000, replicates=10, seed=1)
    assert abs(result.loglik + 21.4840017252) < 4 * result.standard_error < 0.1
    assert result.mean["x"][0] == pytest.approx(4.94744, abs=0.06)


def test_history_is_oldest_first_and_starts_as_the_initial_state():
    seen = []

    def step(rng, t, past, params):
        seen.append((t, past[0].tolist()))
        return past[:, -1] + 1

    model = ssm.Model.from_functions(
        lambda rng, n, params: np.tile([1, 10], (n, 1)), step, lambda *_: 0, history=3
    )
    assert model.filter([0] * 4, particles=3).mean["x"][-1].tolist() == [4, 13]
    assert seen == [
        (0, [[1, 10], [1, 10], [1, 10]]),
        (1, [[1, 10], [1, 10], [2, 11]]),
        (2, [[1, 10], [2, 11], [3, 12]]),
    ]


def test_history_follows_ancestry_through_resampling():
    def observe(t, past, row, params):
        assert (past["copy"][:, -1] == past["x"][:, -2]).all()
        return -(past["x"][:, -1] ** 2)

    model = ssm.Model.from_functions(
        lambda rng, n, params: dict.fromkeys(["x", "copy"], rng.normal(size=n)),
        lambda rng, t, past, params: {"x": rng.normal(past["x"][:, 0]), "copy": past["x"][:, -1]},
        observe,
        history=3,
    )
    assert model.filter([0] * 6, particles=1500, ess_threshold=1).resampled[1:].all()


def test_time_inputs_and_earlier_rows_come_as_keywords():
    seen = []

    def step(rng, t, past, params, dt, inputs, observed):
        seen.append((t, dt, inputs["u"], *np.nan_to_num(observed["y"][0], nan=-1)))
        return past[:, -1]

    model = ssm.Model.from_functions(
        lambda rng, n, params: np.zeros(n),
        step,
        lambda *_, **__: 0,
        time="s",
        longest_step=2,
        inputs=["u"],
        observation_history=2,
    )
    model.loglik({"s": [0, 1, 4], "u": [7, 8, 9], "y": [10, 20, 30]}, particles=2)
    assert seen == [(0, 1, 7, -1, 10), (1, 1.5, 8, 10, 20), (2.5, 1.5, 8, 10, 20)]


def test_every_verb_works_and_repeats_from_its_seed():
    model = fibonacci(draw=lambda rng, t, past, params: rng.poisson(past[:, -1]))
    sample = model.sample(4, draws=20_000, params={"first": 2}, seed=1)
    assert sample.mean["y"] == pytest.approx([2, 4, 6, 10], rel=0.03)
    filtered = model.filter(DATA, particles=2000, seed=1)
    online = model.online(particles=2000, seed=1)
    assert [online.update({"y": y}).mean["x"] for y in DATA["y"]] == list(filtered.mean["x"])
    assert model.forecast(DATA, 1, seed=1).mean["y"] == pytest.approx([103.08 + 66.01], rel=0.01)
    assert model.filter({"y": [4, None]}, seed=1).increments[1] == 0


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"step": lambda *_: 1 / 0}, ZeroDivisionError, "division"),
        ({"step": lambda rng, t, past, params: past}, latens.InputError, "from step has shape"),
        ({"observe": lambda *_: np.nan}, latens.InputError, "row 0: .*observe gives"),
        ({"observe": lambda *_: -np.inf}, latens.ImpossibleError, "row 0"),
        ({"propose": GUIDED["propose"]}, latens.InputError, "step_logpdf"),
    ],
)
def test_faults_in_functions_reach_the_caller(changes, error, words):
    with pytest.raises(error, match=words):
        fibonacci(**changes).filter(DATA, particles=50)


def generator_given(seed=1):
    given = []
    model = fibonacci(step=lambda rng, t, past, params: given.append(rng) or past[:, -1])
    model.sample(2, seed=seed)
    return given[-1]


def test_the_generator_draws_from_numpys_distributions():
    rng, size = generator_given(), (40, 500)
    rates = np.linspace(0.1, 90, 20_000).reshape(size).T  # not in C's order
    trials = rates.astype(np.int32)
    counts, successes = rng.poisson(rates), rng.binomial(trials, 0.3)
    assert (counts.dtype, successes.dtype, counts.shape) == (np.int64, np.int64, rates.shape)
    shares = [
        stats.norm.cdf(rng.standard_normal(size)),
        stats.norm.cdf(rng.standard_normal(size)),
        stats.norm.cdf(rng.normal(rates, scale=3), rates, 3),
        stats.norm.cdf(rng.normal(rates[0], 3, rates.shape), rates[0], 3),
        *(
            law.cdf(k) - law.pmf(k) * rng.random(k.shape)
            for law, k in ((stats.poisson(rates), counts), (stats.binom(trials, 0.3), successes))
        ),
    ]
    shares = [share.ravel() for share in shares]
    assert min(stats.kstest(share, "uniform").pvalue for share in shares) > 1e-3
    assert np.abs(np.corrcoef(shares) - np.eye(len(shares))).max() < 0.03


def test_the_generator_is_numpys_in_all_else():
    rng = generator_given()
    twin, state = copy.deepcopy(rng), rng.bit_generator.state
    first = rng.normal(size=1000)
    rng.bit_generator.state = state
    assert (first == twin.normal(size=1000)).all() and (first == rng.normal(size=1000)).all()
    assert type(rng.normal()) is float and type(rng.poisson(3)) is int
    assert rng.standard_normal(1000, np.float32).dtype == np.float32
    assert np.isnan(rng.normal(np.nan, 1, 1000)).all()
    for bad in (lambda: rng.poisson(-1, 1000), lambda: rng.poisson(1e19, 1000)):
        with pytest.raises(ValueError, match="lam"):
            bad()
    with pytest.raises(ValueError, match="shape"):
        rng.normal(np.zeros(999), 1, 1000)
    children = [*rng.spawn(2), *rng.spawn(1), *generator_given(2).spawn(1)]
    assert len({child.random() for child in children}) == 4
