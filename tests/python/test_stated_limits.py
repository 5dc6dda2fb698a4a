"""A job at a limit of docs/limits.md is taken, and one just past it is refused, under a cap."""

import resource
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import latens
from latens import bayes, crf, graph, hmm, ssm
from support import SANITIZED, threads

HALVES = [0.5, 0.5]
MIXING = [HALVES, HALVES]
COUNTS = np.arange(12) % 5
WALK = "initial { x ~ normal(0, 1) }\nstep { x ~ normal(x, 1) }\nobserve { y ~ normal(x, 1) }\n"
NOISE = "param s = 1 in (0, inf) ~ gamma(2, 1)\n" + WALK.replace(
    "y ~ normal(x, 1)", "y ~ normal(x, s)"
)


@contextmanager
def cap():
    usual = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    start = time.process_time()
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (used + (600 << 20), usual[1]))
    try:
        with threads(1):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, usual)
    assert SANITIZED or time.process_time() - start < 20


def names(n):
    return [f"v{i}" for i in range(n)]


def two_states(emission):
    return hmm.Model(HALVES, MIXING, emission)


def ring(n, initial=None):
    steps = hmm.Sparse(np.arange(n), (np.arange(n) + 1) % n, np.ones(n), n)
    return hmm.Model(initial or np.full(n, 1 / n), steps, hmm.Poisson(np.ones(n)))


def moved_by_a_covariate(n):
    return hmm.Model(
        np.full(n, 1 / n),
        np.full((n, n), 1 / n),
        hmm.Poisson(np.ones(n), columns="y"),
        transition_covariates=["x"],
        transition_coefficients=np.zeros((1, n, n)),
    )


def with_history(order):
    return hmm.Model([1], np.ones([1] * (order + 1)), hmm.Poisson([1]))


def quick_fit(data, emission, **options):
    return hmm.fit(data, 1, emission, **{"restarts": 1, "max_iter": 1} | options)


def text(initial, step="", observe="y ~ normal(0, 1)"):
    return ssm.Model(f"initial {{ {initial} }}\nstep {{ {step} }}\nobserve {{ {observe} }}")


def exactly(method, model, rows=(1.0, 2.0, 1.0, 0.0)):
    return model.loglik(rows, method=method)


def draws(n, distribution):
    return (
        "; ".join(f"let {name} ~ {distribution}" for name in names(n))
        + "; x = "
        + " + ".join(names(n))
    )


def finite(n, more=""):
    return text(f"x ~ binomial({n - 1}, 0.5)", more, "y ~ normal(x, 1)")


def stepping(n, model, **options):
    return ssm.Model("time day by 1\n" + model).loglik({"day": [0, n], "y": [1, 2]}, **options)


def of_functions(history):
    return ssm.Model.from_functions(print, print, print, history=history).loglik([], particles=1)


def one_table(n_variables, n_states):
    variables = names(n_variables)
    table = np.ones([n_states] * n_variables)
    return graph.Model(dict.fromkeys(variables, n_states), [(variables, table)])


def labelled(n):
    return crf.Model(names(n), np.zeros((n, n)), {})


def changes_in(n, changes):
    return bayes.changepoints(np.zeros(n), bayes.GammaPoisson(1, 1), changes=changes)


def nested(depth):
    features = 1.0
    for _ in range(depth):
        features = {"a": features}
    return crf.Data([[features]])


# A limit, and a job of a given size.
CHEAP = {
    "backward lags": (
        8,
        lambda n: text("x ~ normal(0, 1)", f"x ~ normal(x[-{n}], 1)").smooth(
            COUNTS, particles=4, smoother="backward"
        ),
    ),
    "symbols": (1_000_000, lambda n: quick_fit(np.arange(n), "categorical")),
    "restarts": (100_000, lambda n: quick_fit(COUNTS, "poisson", restarts=n)),
    "chains": (
        1024,
        lambda n: ssm.posterior(ssm.Model(NOISE), COUNTS, chains=n, draws=1, warmup=1),
    ),
    "states": (10_000, lambda n: ring(n).loglik(COUNTS)),
    "stationary states": (2048, lambda n: ring(n, "stationary")),
    "states with covariates": (256, moved_by_a_covariate),
    "order": (13, with_history),
    "lags": (64, lambda n: two_states(hmm.Normal([0, 1], [1, 1], ar=np.zeros((2, n))))),
    "columns": (
        100_000,
        lambda n: two_states(hmm.Poisson(np.ones((2, n)))).loglik(np.ones((2, n))),
    ),
    "covariates": (
        2000,
        lambda n: two_states(
            hmm.Normal(
                [0, 1], [1, 1], coefficients=np.zeros((2, n)), covariates=names(n), columns="y"
            )
        ),
    ),
    "components": (
        4096,
        lambda n: two_states(
            hmm.NormalMixture(np.full((2, n), 1 / n), np.ones((2, n)), np.ones((2, n)))
        ),
    ),
    "smoothing lag": (10_000_000, lambda n: two_states(hmm.Poisson([1, 2])).online(n).update(1)),
    "text": (1 << 20, lambda n: ssm.Model(WALK.ljust(n, "#"))),
    "name": (200, lambda n: text("x" * n + " = 0")),
    "nesting": (200, lambda n: text("x = " + "(" * n + "1" + ")" * n)),
    "elements": (16_384, lambda n: text(f"x = sum(zeros({n}))")),
    "lag": (100_000, lambda n: text("x = 0", f"x = x[-{n}]")),
    "history": (
        250_000,
        lambda n: text("v = zeros(4); x = 0", f"v = v[-50000]; x = x[-{n - 200_001}]"),
    ),
    "kalman states": (
        512,
        lambda n: exactly("kalman", text("x ~ normal(0, 1)", f"x ~ normal(x[-{n}], 1)")),
    ),
    "kalman draws": (512, lambda n: exactly("kalman", text(draws(n, "normal(0, 1)")))),
    "kalman reports": (
        512,
        lambda n: exactly(
            "kalman",
            text(
                "x ~ normal(0, 1)",
                "",
                "y ~ normal(x, 1)" + "".join(f"; report {v} = x" for v in names(n)),
            ),
        ),
    ),
    "kalman columns": (
        512,
        lambda n: exactly(
            "kalman",
            text("x ~ normal(0, 1)", "", f"[{', '.join(names(n))}] ~ normal(x, 1)"),
            np.ones((2, n)),
        ),
    ),
    "joint values": (4096, lambda n: exactly("chain", finite(n))),
    "joint values that vary": (
        128,
        lambda n: exactly("chain", finite(n, "x = if t > 5 then 0 else x")),
    ),
    "chain draws": (64, lambda n: exactly("chain", text(draws(n, "bernoulli(0)")))),
    "chain states": (128, lambda n: exactly("chain", text("x ~ bernoulli(0)", f"x = x[-{n}]"))),
    "states of a variable": (1 << 20, lambda n: one_table(1, n).log_z()),
    "labels": (2000, labelled),
}
# The same, for jobs that would take too long at the limit.
DEAR = {
    "history of functions": (1 << 20, of_functions),
    "simulated paths": (2**31 - 1, lambda n: ssm.Model(WALK).sample(0, draws=n)),
    "posterior draws": (10**9, lambda n: ssm.posterior(ssm.Model(NOISE), COUNTS, warmup=n)),
    "joint columns": (
        2000,
        lambda n: hmm.Model([1], [[1]], hmm.MultiNormal(np.zeros((1, n)), np.eye(n)[None])),
    ),
    "standard errors": (
        2000,
        lambda n: quick_fit(np.ones((2, n)), "poisson", standard_errors=True),
    ),
    "particles": (2_000_000_000, lambda n: ssm.Model(WALK).loglik([1], particles=n)),
    "hundreds of steps": (1_000_000, lambda n: stepping(100 * n, WALK, particles=1)),
    "exact steps": (1 << 22, lambda n: stepping(n, finite(2).text, method="chain")),
    "combinations": (
        1 << 26,
        lambda n: exactly("chain", text(f"let k ~ binomial({n}, 0.5); x = k > 1")),
    ),
    "starts": (10_000, lambda n: ssm.fit(ssm.Model(NOISE), COUNTS, starts=n, max_iter=1)),
    "joint": (28, lambda n: graph.Model(dict.fromkeys(names(n), 2), []).joint(names(n))),
    "log-linear weights": (
        1 << 13,
        lambda n: graph.fit_loglinear([graph.Example([[1], [2]], [(0, 1)], [0, 1])], states=n),
    ),
    "prior's matrix": (2000, lambda n: bayes.LinearRegression(np.zeros(n), 1, 2, 2)),
    "changepoints": (200_000, lambda n: changes_in(n, None)),
    "several changes": (100_000, lambda n: changes_in(n, 5)),
}


@pytest.mark.parametrize("name", CHEAP)
def test_a_job_at_a_limit(name):
    limit, job = CHEAP[name]
    with cap():
        assert job(limit) is not None


@pytest.mark.parametrize("name", CHEAP | DEAR)
def test_a_job_past_a_limit(name):
    limit, job = (CHEAP | DEAR)[name]
    with cap(), pytest.raises(latens.LimitError) as refusal:
        job(limit + 1)
    assert not isinstance(refusal.value, MemoryError)


def test_nested_features():
    assert nested(32) is not None
    with pytest.raises(latens.InputError, match="nested too deeply"):
        nested(33)


def test_one_change_has_no_limit():
    with cap():
        assert changes_in(200_001, 1).probs.sum() == pytest.approx(1)


@pytest.mark.parametrize("verb", ["log_z", "marginals"])
def test_a_wide_grid_is_refused(verb):
    model = graph.grid(np.ones((1000, 1000, 2)), [[1, 2], [3, 1]])
    with cap(), pytest.raises(latens.LimitError, match="at width 1000"):
        getattr(model, verb)()


def test_many_columns_are_matched_by_name():
    """In another order and letter case; a search for each would take minutes."""
    wanted = [f"é{name}" for name in names(50_000)]
    rates = np.arange(1.0, len(wanted) + 1)
    model = hmm.Model([1], [[1]], hmm.Poisson(rates[None], columns=wanted))
    data = {
        name.upper(): np.array([rate]) for name, rate in zip(wanted[::-1], rates[::-1], strict=True)
    }
    with cap():
        assert model.loglik(data) == model.loglik(rates[None])
