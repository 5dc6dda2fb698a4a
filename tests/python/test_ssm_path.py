"""A few long simulated paths, whose rows are worked out many at a time."""

import numpy as np
import pytest
from scipy import stats

import latens
from latens import ssm
from support import ssm_example

ROWS = 1_300
# Without noise, a few paths must be the same as each of many, which go row by row.
SETTLED = """
    {clock}
    input u
    accumulate total
    initial {{ x = 0.3; v = [0.1, 0.2]; held = 7; seen = 0; y[-1] = 0.5; y[-2] = 0.25 }}
    step {{
      seen = u + t * dt
      x ~ normal(0.5 * x - 0.2 * x[-3] + sin(seen[-2]) + 0.1 * y[-2], 0)
      v = [[0.5, 0.1], [-0.2, 0.4]] @ v + [x, total[-1] / 50]
      total = total + x
    }}
    observe {{
      y ~ laplace(x[-1] + 0.3 * y[-1] + total / held, 0)
      z ~ student_t(4, v.(1) + y + u, 0)
      report both = [total[-2], t]
    }}"""
GAPS = np.random.default_rng(1).choice([0, 0.5, 1, 3], ROWS, p=[0.002, 0.5, 0.496, 0.002])


@pytest.mark.parametrize("clock", ["", "time day", "time day from 0 by 1"])
@pytest.mark.parametrize("draws", [1, 2])
def test_few_paths_are_each_of_many_when_nothing_is_random(clock, draws):
    model, days = ssm.Model(SETTLED.format(clock=clock)), GAPS.cumsum()
    inputs = {"day": np.arange(ROWS), "u": np.cos(np.arange(ROWS))}
    rows = {"times": days} if clock else {"steps": ROWS}
    few, many = (model.sample(**rows, inputs=inputs, draws=n, quantiles=[0.3]) for n in (draws, 20))
    np.testing.assert_array_equal(few.times, many.times)
    for name, paths in many.paths.items():
        np.testing.assert_array_equal(few[name], paths[:draws])
        np.testing.assert_array_equal(few.mean[name], paths[0])
        np.testing.assert_array_equal(few.quantiles[0.3][name], paths[0])
        assert not few.sd[name].any()


def test_a_few_paths_are_independent_and_keep_their_own_past():
    found = ssm.Model("""initial { x ~ normal(0, 100) }
        step { x ~ normal(x, 1) }
        observe { y ~ normal(x[-1], 1) }""").sample(5_000, draws=4, seed=1)
    noise = np.vstack([np.diff(found["x"]), found["y"][:, 1:] - found["x"][:, :-1]])
    assert np.abs(np.cov(noise) - np.eye(8)).max() < 0.07
    assert np.abs(noise).max() < 5.5
    np.testing.assert_allclose(found.sd["y"], found["y"].std(axis=0))


def test_each_draw_has_its_distribution_and_numbers_of_its_own():
    path = ssm.Model("""
        initial { x = 0; size = 1; n = 5; y[-1] = 0 }
        step {
          size = 0.5 + 0.3 * size + 0.1 * abs(y[-1])
          x ~ normal(0.8 * x, size)
          n ~ poisson(2 + n / 2)
        }
        observe { y ~ student_t(5, x / 2, size); z ~ laplace(n, 2); w ~ exponential(size) }
        """).sample(20_000, seed=1)
    x, size, n = (path[name] for name in ("x", "size", "n"))
    count = stats.poisson(2 + n[:-1] / 2)
    shares = [
        stats.norm.cdf(x[1:], 0.8 * x[:-1], size[1:]),
        count.cdf(n[1:]) - count.pmf(n[1:]) * np.random.default_rng(1).random(len(n) - 1),
        stats.t.cdf(path["y"], 5, x / 2, size)[1:],
        stats.laplace.cdf(path["z"], n, 2)[1:],
        -np.expm1(-path["w"] * size)[1:],
    ]
    assert min(stats.kstest(share, "uniform").pvalue for share in shares) > 1e-3
    lagged = [share[lag : lag + 19_000] for share in shares for lag in (0, 1, 8, 16, 512)]
    assert np.abs(np.corrcoef(lagged) - np.eye(len(lagged))).max() < 0.035
    np.testing.assert_array_equal(path.times, np.arange(20_000))


def test_a_shorter_path_is_the_start_of_a_longer_one():
    model = ssm_example("volatility")
    whole = model.sample(ROWS, seed=3)
    for n_rows in (5, 17, 600):
        for name, path in model.sample(n_rows, seed=3).paths.items():
            np.testing.assert_array_equal(path, whole[name][:n_rows])


@pytest.mark.parametrize(
    ("step", "observe"),
    [
        ("x ~ normal(x, 700 - t)", "y ~ normal(x, 1)"),
        ("x ~ normal(x * 10, 0)", "y ~ normal(0, 1)"),
        ("x = x + 1", "y ~ poisson(600 - x)"),
        ("x = x + 1; let k ~ poisson(700 - t)", "y ~ poisson(600 - x)"),
        ("x = x + 1 + 0 * sqrt(90 - x)", "y ~ normal(x, 1)"),
    ],
)
def test_the_earliest_failure_is_reported_with_its_time(step, observe):
    model = ssm.Model(f"initial {{ x = 1 }}\nstep {{ {step} }}\nobserve {{ {observe} }}")
    messages = set()
    for draws in (1, 2, 20):
        with pytest.raises(latens.InputError, match=r"at time \d\d") as caught:
            model.sample(ROWS, draws=draws, seed=1)
        messages.add(str(caught.value))
    assert len(messages) == 1
