"""State-space models against published figures, exact answers and known traps."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import latens
from latens import ssm
from support import EXAMPLES, SANITIZED, read_data, ssm_example

FIBONACCI = {"y": [4, 11, 16, 23, 40, 69, 100]}
PARTICLE = {"method": "particle", "seed": 1}


def assert_estimates(estimate, loglik, precision, their_error=0.0):
    assert estimate.standard_error < precision
    assert abs(estimate - loglik) < 4 * np.hypot(estimate.standard_error, their_error)


@pytest.mark.parametrize(
    ("name", "data", "loglik", "precision", "their_error"),
    [
        ("fibonacci", "fibonacci", -21.4840017252, 0.02, 0),
        ("nile", "nile", -641.585578, 0.06, 0),
        ("ou2", "ou2", -476.577366, 0.4, 0),
        ("volatility", "gbpusd_1981_1985", -918.7325, 0.08, 0),
        ("consett", "consett_measles", -104.27, 0.1, 0.03),
        ("flu", "bsflu_1978", -86.9, 2, 0.8),
    ],
)
def test_known_likelihoods(name, data, loglik, precision, their_error):
    estimate = ssm_example(name).loglik(
        read_data(f"ssm/{data}"), particles=10_000, replicates=12, **PARTICLE
    )
    assert_estimates(estimate, loglik, precision, their_error)


def test_blowflies():
    estimate = ssm_example("blowflies").loglik(
        read_data("ssm/blowflies"), particles=20_000, replicates=2, **PARTICLE
    )
    assert estimate == pytest.approx(-1466.1, abs=1)


def test_london():
    estimate = ssm_example("london").loglik(
        read_data("ssm/london_measles"),
        inputs=read_data("ssm/london_covariates"),
        particles=10_000,
        replicates=2,
        **PARTICLE,
    )
    assert estimate == pytest.approx(-3801, abs=3)


def test_the_first_fibonacci_term():
    smoothed = ssm_example("fibonacci").smooth(
        FIBONACCI, particles=400_000, draws=40_000, **PARTICLE
    )
    exact = [4.947440, 10.352484, 15.411294, 24.688916, 40.000448, 66.013942, 103.076485]
    assert (abs(smoothed.mean["x"] - exact) < 4 * smoothed.sd["x"] / np.sqrt(smoothed.ess)).all()
    shares = np.bincount(smoothed.paths["x"][:, 0].astype(int))[3:8] / 40_000
    assert shares == pytest.approx([0.079316, 0.280358, 0.345381, 0.203875, 0.069213], abs=0.012)


def test_the_last_level_of_the_nile():
    filtered = ssm_example("nile").filter(read_data("ssm/nile"), particles=100_000, **PARTICLE)
    assert filtered.mean["level"][-1] == pytest.approx(798.3703, abs=1.5)
    assert filtered.sd["level"][-1] ** 2 == pytest.approx(4032.158, rel=0.03)
    low = stats.norm.ppf(0.05, 798.3703, np.sqrt(4032.158))
    assert filtered.quantile("level", 0.05)[-1] == pytest.approx(low, abs=3)


@pytest.mark.filterwarnings("ignore:the result is unreliable")
def test_the_lowest_ess_is_reported_unasked():
    model = ssm.Model(
        "initial { x ~ normal(0, 1) }\nstep { x ~ normal(0, 1) }\nobserve { y ~ normal(x, 0.1) }"
    )
    data = [0, 0.5, 9, 0]
    for result in (model.loglik(data, **PARTICLE), model.filter(data, **PARTICLE)):
        assert result.min_ess < 2
        assert result.min_ess_row == 2
    assert "min_ess_row=2" in repr(result)


def test_a_collapse_names_its_row_and_column():
    model = ssm.Model(
        "initial { H ~ binomial(4, 0.5) }\nstep { H = H }\n"
        "observe { y ~ binomial(H, 0.9); z ~ normal(H, 1) }"
    )
    data = {"y": [1, 5], "z": [2, 2]}
    assert model.loglik(data, **PARTICLE) == -np.inf
    with pytest.raises(latens.ImpossibleError, match=r'row 1: column "y" is 5.*more particles'):
        model.filter(data, **PARTICLE)


def test_a_drained_compartment_stops_at_the_draw():
    model = ssm.Model("""initial { S = 3 }
        step {
          let a ~ binomial(S, 1)
          let b ~ binomial(S, 1)
          S = S - a - b
        }
        observe { y ~ normal(S, 1) }""")
    with pytest.raises(latens.InputError, match=r"row 2: at time 1: model line 3, .*-3"):
        model.filter([3, 0, 0], **PARTICLE)


@pytest.mark.parametrize("replicates", [1, 3])
def test_missing_cells_skip_only_their_lines(replicates):
    model = ssm.Model(
        "initial { x ~ normal(0, 1) }\nstep { x ~ normal(x, 1) }\n"
        "observe { a ~ normal(x, 1); b ~ normal(x, 1) }"
    )
    data = {"a": [1.2, None, None], "b": [None, None, None]}
    filtered = model.filter(data, particles=100_000, replicates=replicates, **PARTICLE)
    assert filtered.increments[0] == pytest.approx(stats.norm.logpdf(1.2, 0, 2**0.5), abs=0.01)
    assert list(filtered.increments[1:]) == [0, 0]


def autoregression_cov(n):
    """Of x[t] = 0.5 x[t-1] + 0.3 x[t-2] + noise, whose history starts as the first x."""
    loadings = [np.eye(n)[0]] * 2
    for t in range(1, n):
        loadings.append(0.5 * loadings[-1] + 0.3 * loadings[-2] + np.eye(n)[t])
    return np.array(loadings[1:]) @ np.array(loadings[1:]).T


@pytest.mark.parametrize(
    "dynamics",
    [
        "initial { x ~ normal(0, 1) }\nstep { x ~ normal(0.5 * x[-1] + 0.3 * x[-2], 1) }",
        "initial { x ~ normal(0, 1); z = x }\nstep { x ~ normal(0.5 * x + 0.3 * z, 1); z = x[-1] }",
    ],
)
def test_lags_and_the_companion_form_give_the_gaussian_answers(dynamics):
    model = ssm.Model(dynamics + "\nobserve { y ~ normal(x, 1) }")
    y = np.array([0.4, -1.1, 0.9, 2.0, 1.2, 2.7, 0.3, -0.5])
    cov = autoregression_cov(10)
    seen = cov[:8, :8] + np.eye(8)
    exact = stats.multivariate_normal.logpdf(y, cov=seen)
    assert_estimates(model.loglik(y, replicates=20, **PARTICLE), exact, 0.02)
    gain = np.linalg.solve(seen, cov[:8]).T
    many = {"particles": 100_000, **PARTICLE}
    assert model.smooth(y, **many).mean["x"] == pytest.approx(gain[:8] @ y, abs=0.03)
    ahead = model.forecast(y, 2, draws=50_000, **many)
    assert ahead.mean["y"] == pytest.approx(gain[8:] @ y, abs=0.03)
    joint = (cov - gain @ cov[:8])[8:, 8:] + np.eye(2)
    assert np.cov(ahead.paths["y"].T) == pytest.approx(joint, abs=0.08)


@pytest.mark.parametrize("by", ["1", "1/4", "1/200"])
def test_a_reporting_delay_counts_rows_not_steps(by):
    model = ssm.Model(f"""time day from 0 by {by}
        accumulate H
        initial {{ H = 0 }}
        step {{ H = H + 8 * dt }}
        observe {{ cases ~ poisson(0.5 * H + 0.5 * H[-1]) }}""")
    loglik = model.loglik({"day": [1, 2, 4, 5], "cases": [3, 9, None, 11]}, particles=9, **PARTICLE)
    assert loglik == pytest.approx(stats.poisson.logpmf([3, 9, 11], [4, 8, 12]).sum(), abs=1e-12)


def clock(declaration):
    return ssm.Model(
        f"{declaration}\ninitial {{ steps = 0; x ~ normal(0, 1); length = 0 }}\n"
        "step { steps = steps + 1; x ~ normal(x, sqrt(dt)); length = dt }\n"
        "observe { y ~ normal(x, 1) }"
    )


def test_large_times_take_one_step_a_gap():
    data = {"s": 1_700_000_000 + 0.1 * np.arange(500), "y": np.zeros(500)}
    steps = clock("time s by 0.1").filter(data, particles=4, **PARTICLE).mean["steps"]
    assert list(steps) == list(range(500))


@pytest.mark.parametrize("times", [[0, 0.3, 5], [7]])
def test_uneven_times_row_by_row_equal_the_batch(times):
    model = clock("time s")
    y = [0.5, -0.2, 1.0][: len(times)]
    batch = model.filter({"s": times, "y": y}, **PARTICLE)
    assert list(batch.mean["length"]) == [0, *np.diff(times)]
    online = model.online(**PARTICLE)
    updates = [online.update({"y": cell}, time=time) for cell, time in zip(y, times, strict=True)]
    assert [update.mean["x"] for update in updates] == list(batch.mean["x"])
    assert [update.ess for update in updates] == list(batch.ess)
    assert online.loglik == batch.loglik


def test_a_long_series_reports_its_distinct_ancestors():
    model = ssm_example("nile")
    data = model.sample(1000, seed=2).observations
    options = {"particles": 1000, **PARTICLE}
    parents = model.filter(data, keep_particles=True, **options).parents
    living, counts = np.arange(1000), []
    for row in parents[::-1]:
        counts.append(len(living))
        living = np.unique(row[living])
    assert list(model.smooth(data, smoother="ancestry", **options).ancestors) == counts[::-1]


def peak_growth(setup, job):
    """The bytes by which `job` raises the peak memory of a fresh process."""
    script = f"""
import re, numpy as np
from latens import ssm
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
model = ssm.load({str(EXAMPLES / "volatility.ssm")!r})
model.smooth([0.1], seed=1)
{setup}
before = peak()
{job}
print(peak() - before)"""
    return int(subprocess.check_output([sys.executable, "-c", script]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif(SANITIZED, reason="a sanitizer holds on to freed memory")
@pytest.mark.parametrize(
    ("setup", "job", "most"),
    [
        ("y = np.ones(1_000_000)", "model.loglik(y, particles=8, seed=1)", 1e6),
        ("", "model.filter([0.1, 4, -3], particles=10_000_000, seed=1)", 5e8),
        (
            "y = model.sample(4000, seed=1)['y']",
            "model.smooth(y, draws=1, seed=1, smoother='ancestry')",
            5e7,
        ),
    ],
    ids=["loglik_is_constant_in_rows", "ten_million_particles", "ancestry_is_pruned"],
)
def test_memory(setup, job, most):
    assert peak_growth(setup, job) < most


def test_particles_that_were_not_given_grow_until_they_cover_a_vague_start():
    model = ssm.Model("""
        initial { x ~ normal(0, 10000) }
        step    { x ~ normal(x, 0.5) }
        observe { y ~ normal(x, 0.7) }
    """)
    data, options = {"y": [3.0, 2.4, 3.3]}, {"method": "particle", "seed": 1}
    for verb, asked in {"filter": {}, "smooth": {}, "forecast": {"steps": 1}}.items():
        exact, found = (getattr(model, verb)(data, **asked, **how) for how in ({}, options))
        assert (found.n_particles, found.loglik) == (10**6, pytest.approx(exact.loglik, abs=0.4))
        assert found.mean["x"] == pytest.approx(exact.mean["x"], abs=0.2)
        assert found.sd["x"] == pytest.approx(exact.sd["x"], rel=0.25)
    both = model.loglik({"y": [None, 3.0]}, lengths=[1, 1], **options)
    assert (both.n_particles, both) == (10**6, pytest.approx(model.loglik([3.0]), abs=0.4))
    assert model.loglik(data, particles=10_000, seed=1).min_ess < 5
    with pytest.warns(RuntimeWarning, match="unreliable"):
        assert model.filter(data, keep_particles=True, seed=1).weights.shape == (3, 10_000)


def test_a_rare_start_is_not_taken_for_an_impossible_one():
    model = ssm.Model("""
        initial { x ~ poisson(0.00002) }
        step    { x ~ poisson(x) }
        observe { y ~ binomial(x, 1) }
    """)
    assert model.loglik([1], particles=10_000, seed=1) == -np.inf
    assert model.loglik([1], seed=1) == pytest.approx(np.log(2e-5), abs=0.7)
    assert model.filter([1], seed=1).mean["x"] == 1


def test_a_filter_that_stays_collapsed_says_so_and_stops_growing():
    model = ssm.Model(
        "initial { x ~ normal(0, 1) }\nstep { x ~ normal(x, 0.1) }\nobserve { y ~ normal(x, 0.1) }"
    )
    options = {"method": "particle", "seed": 1}
    for lengths in (None, [2, 2]):
        with pytest.warns(RuntimeWarning, match="unreliable"):
            found = model.filter([0, 0.1, 0, 30], lengths=lengths, **options)
        assert (found.n_particles, found.min_ess_row) == (100_000, 3)
    assert model.loglik([0, 30], particles=500, seed=1).warning == found.warning
    assert model.loglik([0, 0.1], **options).warning is model.loglik([0, 30]).warning is None
