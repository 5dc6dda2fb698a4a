"""The Kalman filter, smoother, path sampler and forecast, against dense Gaussian algebra."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import latens
from latens import ssm
from support import read_data, ssm_example


def spell(array):
    return repr(np.asarray(array, float).tolist())


class Joint:
    """Values that are each a constant plus a combination of independent standard normals."""

    def __init__(self, size):
        self.size, self.used = size, 0

    def constant(self, values):
        return np.outer(values, np.eye(1, self.size + 1))

    def noise(self, factor):
        factor = np.atleast_2d(factor)
        form = np.zeros((len(factor), self.size + 1))
        form[:, 1 + self.used : 1 + self.used + factor.shape[1]] = factor
        self.used += factor.shape[1]
        return form

    @staticmethod
    def given(values, observed, cells):
        """The values' mean and covariance given the cells, and the cells' log density."""
        observed, cells = np.concatenate(observed), np.ravel(cells)
        observed, cells = observed[~np.isnan(cells)], cells[~np.isnan(cells)]
        basis, triangle = np.linalg.qr(observed[:, 1:].T)
        z = np.linalg.solve(triangle.T, cells - observed[:, 0])
        loading = values[:, 1:] @ basis
        rest = values[:, 1:] - loading @ basis.T
        loglik = stats.norm.logpdf(z).sum() - np.log(abs(np.diag(triangle))).sum()
        return values[:, 0] + loading @ z, rest @ rest.T, loglik


def random_problem(seed, n_rows=14):
    """A model with a lag, an input, uneven sub-steps, an accumulator and singular noise."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(1, 7), rng.integers(1, 4)
    a, a2 = rng.normal(size=(2, n, n)) * 0.3 / np.sqrt(n)
    z, start, shock = rng.normal(size=(p, n)), rng.normal(size=(n, n)), rng.normal(size=(n, n))
    start, shock = start[:, : rng.integers(1, n + 1)], shock[:, : rng.integers(1, n + 1)]
    error, push = rng.normal(size=(p, p)) + 2 * np.eye(p), rng.normal(size=n)
    columns = [f"y{i}" for i in range(p)]
    model = ssm.Model(f"""
        time day from 0 by 0.5
        input u
        accumulate total
        param gain = 0.7
        initial {{ x ~ multi_normal({spell(push)}, {spell(start @ start.T)}); total = 0 }}
        step {{
          x ~ multi_normal({spell(a)} @ x + {spell(a2)} @ x[-2] + u * {spell(push)},
                           dt * {spell(shock @ shock.T)})
          total = total + (if t < 3 then gain else -1) * sum(x) * dt
        }}
        observe {{
          [{", ".join(columns)}] ~ multi_normal({spell(z)} @ x + total[-1] / 2 - u,
                                                {spell(error @ error.T)})
          report mixed = u * x.(0) - total + 1
        }}""")
    days = np.cumsum(rng.choice([0, 0.3, 0.5, 1.2], n_rows) + np.eye(1, n_rows)[0])
    inputs = {"day": np.arange(40), "u": rng.normal(size=40)}
    joint = Joint(4 * n * n_rows + p * n_rows + 3 * n)
    x = older = joint.constant(push) + joint.noise(start)
    total, values, observed = joint.constant([0]), [], []
    for before, day in zip([0, *days], days, strict=False):
        earlier, total = total, joint.constant([0])
        steps = int(np.ceil((day - before) / 0.5 - 1e-9))
        for k in range(steps):
            dt = (day - before) / steps
            t = before + k * dt
            drift = joint.constant(inputs["u"][int(t + 1e-9)] * push)
            x, older = a @ x + a2 @ older + drift + joint.noise(shock * np.sqrt(dt)), x
            total = total + (0.7 if t < 3 else -1) * x.sum(0) * dt
        u = inputs["u"][int(day + 1e-9)]
        observed.append(z @ x + earlier / 2 - joint.constant([u]) + joint.noise(error))
        values.append(np.vstack([x, total, u * x[:1] - total + joint.constant([1])]))
    cells = np.where(rng.random((n_rows, p)) < 0.25, np.nan, rng.normal(size=(n_rows, p)))
    cells[0, 0] = 0.5
    data = pd.DataFrame(cells, columns=columns).assign(day=days)
    return model, data, inputs, (values, observed, cells)


def table(named, names=("x", "total", "mixed")):
    return np.column_stack([named[name] for name in names])


def same(ours, theirs, tolerance=1e-9):
    np.testing.assert_allclose(ours, theirs, tolerance, tolerance)


@pytest.mark.parametrize("seed", range(12))
def test_random_models_against_their_joint_distribution(seed):
    model, data, inputs, (values, observed, cells) = random_problem(seed)
    filtered, smoothed = model.filter(data, inputs=inputs), model.smooth(data, inputs=inputs)
    assert (filtered.method, filtered.exact, smoothed.method) == ("kalman", True, "kalman")
    for row, value in enumerate(values):
        mean, cov, loglik = Joint.given(value, observed[: row + 1], cells[: row + 1])
        same(table(filtered.mean)[row], mean)
        same(table(filtered.sd)[row] ** 2, np.diag(cov))
        same(filtered.increments[: row + 1].sum(), loglik)
        mean, cov, loglik = Joint.given(value, observed, cells)
        same(table(smoothed.mean)[row], mean)
        same(table(smoothed.sd)[row] ** 2, np.diag(cov))
    same([model.loglik(data, inputs=inputs), smoothed.loglik], loglik)


@pytest.mark.parametrize("seed", range(3))
def test_paths_have_the_joint_distribution(seed):
    model, data, inputs, (values, observed, cells) = random_problem(seed, 6)
    draws = 40_000
    paths = model.smooth(data, inputs=inputs, draws=draws, seed=1).paths
    paths = np.dstack([paths["x"], paths["total"], paths["mixed"]]).reshape(draws, -1)
    mean, cov, _ = Joint.given(np.vstack(values), observed, cells)
    sd = np.sqrt(np.diag(cov)) + 1e-9
    assert (abs(paths.mean(0) - mean) < 5 * sd / np.sqrt(draws) + 1e-9).all()
    assert (abs(np.cov(paths.T) - cov) < 7 * np.outer(sd, sd) / np.sqrt(draws)).all()


@pytest.mark.parametrize("seed", range(3))
def test_forecast(seed):
    model, data, inputs, (values, observed, cells) = random_problem(seed)
    draws, names = 20_000, ("x", "total", "mixed", *model.columns)
    ahead = model.forecast(
        data[:10], times=data.day[10:], inputs=inputs, draws=draws, seed=1, quantiles=[0.1]
    )
    assert ahead.exact
    for step, row in enumerate(range(10, 14)):
        future = np.vstack([values[row], observed[row]])
        mean, cov, _ = Joint.given(future, observed[:10], cells[:10])
        sd = np.sqrt(np.diag(cov))
        same(table(ahead.mean, names)[step], mean)
        same(table(ahead.sd, names)[step], sd, 1e-7)
        same(table(ahead.quantiles[0.1], names)[step], mean + sd * stats.norm.ppf(0.1), 1e-7)
        drawn = table({name: path[:, step] for name, path in ahead.paths.items()}, names)
        assert (abs(drawn.mean(0) - mean) <= 5 * sd / np.sqrt(draws) + 1e-9).all()
        assert (abs(drawn.std(0) - sd) <= 5 * sd / np.sqrt(draws) + 1e-7).all()


@pytest.mark.parametrize(("n", "p", "rank"), [(1, 1, 1), (3, 9, 2), (12, 4, 12), (17, 2, 5)])
def test_constant_matrices_with_missing_cells(n, p, rank):
    rng, n_rows = np.random.default_rng(n), 25
    a, z = rng.normal(size=(n, n)) * 0.8 / np.sqrt(n), rng.normal(size=(p, n))
    shock, columns = rng.normal(size=(n, rank)), [f"y{i}" for i in range(p)]
    model = ssm.Model(f"""
        initial {{ x ~ normal(zeros({n}), 2) }}
        step {{ x ~ multi_normal({spell(a)} @ x, {spell(shock @ shock.T)}) }}
        observe {{ [{", ".join(columns)}] ~ normal({spell(z)} @ x, 1); report all = sum(x) }}""")
    joint = Joint((n + p) * n_rows)
    states = [joint.noise(2 * np.eye(n))]
    for _ in range(n_rows - 1):
        states.append(a @ states[-1] + joint.noise(shock))
    observed = [z @ state + joint.noise(np.eye(p)) for state in states]
    cells = np.where(rng.random((n_rows, p)) < 0.3, np.nan, rng.normal(size=(n_rows, p)))
    values = np.vstack([[*state, state.sum(0)] for state in states])
    mean, cov, loglik = Joint.given(values, observed, cells)
    smoothed = model.smooth(pd.DataFrame(cells, columns=columns), draws=0)
    same([smoothed.loglik, *table(smoothed.mean, ["x", "all"]).ravel()], [loglik, *mean])
    same(table(smoothed.sd, ["x", "all"]).ravel() ** 2, np.diag(cov))


def test_nile():
    data = read_data("ssm/nile")
    model, joint = ssm_example("nile"), Joint(200)
    levels = np.cumsum([joint.noise(np.sqrt(1469.1 if row else 1e7)) for row in range(100)], 0)
    observed = [level + joint.noise(np.sqrt(15099)) for level in levels]
    mean, cov, loglik = Joint.given(np.vstack(levels), observed, data.volume.astype(float))
    filtered, smoothed = model.filter(data), model.smooth(data)
    same([filtered.loglik, *smoothed.mean["level"]], [loglik, *mean], 1e-11)
    same(smoothed.sd["level"] ** 2, np.diag(cov), 1e-11)
    assert filtered.loglik == pytest.approx(-641.585578, abs=1e-6)
    assert filtered.mean["level"][-1] == pytest.approx(798.3703, abs=1e-4)
    assert filtered.sd["level"][-1] ** 2 == pytest.approx(4032.158, abs=1e-3)


def test_ou2():
    data = read_data("ssm/ou2")
    joint = Joint(4 * len(data))
    states = [joint.constant([-3, 4])]
    for _ in data.time:
        states.append([[0.8, 0.3], [-0.5, 0.9]] @ states[-1] + joint.noise([[3, 0], [-0.5, 2]]))
    observed = [state + joint.noise(np.eye(2)) for state in states[1:]]
    mean, cov, loglik = Joint.given(np.vstack(states[1:]), observed, data[["y1", "y2"]].values)
    smoothed = ssm_example("ou2").smooth(data)
    same([smoothed.loglik, *table(smoothed.mean, "ab").ravel()], [loglik, *mean], 1e-11)
    same(table(smoothed.sd, "ab").ravel() ** 2, np.diag(cov), 1e-11)
    assert smoothed.loglik == pytest.approx(-476.577366, abs=1e-6)


AR2 = """
    initial { x ~ normal(0, 1); x[-1] ~ normal(1, 2) }
    step    { x ~ normal(0.5 * x + 0.3 * x[-2], 0.6) }
    observe { y ~ normal(x, NOISE) }"""


@pytest.mark.parametrize("noise", [0.4, 0])
def test_a_long_series_comes_to_rest_and_wakes_at_missing_cells(noise):
    n_rows = 300
    cells = np.random.default_rng(1).normal(size=n_rows)
    cells[[120, 121, 230]] = np.nan
    joint = Joint(2 * n_rows + 2)
    states = [joint.constant([1]) + joint.noise(2), joint.noise(1)]
    for _ in range(n_rows - 1):
        states.append(0.5 * states[-1] + 0.3 * states[-2] + joint.noise(0.6))
    observed = [state + joint.noise(noise) for state in states[1:]]
    mean, cov, loglik = Joint.given(np.vstack(states[1:]), observed, cells)
    smoothed = ssm.Model(AR2.replace("NOISE", str(noise))).smooth({"y": cells}, draws=0)
    same(smoothed.loglik, loglik, 1e-12)
    same(smoothed.mean["x"], mean, 1e-12)
    same(smoothed.sd["x"] ** 2, np.diag(cov), 1e-12)


def test_lags_equal_the_companion_form():
    companion = ssm.Model("""
        initial { v ~ normal([0, 1], [1, 2]) }
        step    { let e ~ normal(0, 0.6); v = [[0.5, 0.3], [1, 0]] @ v + [e, 0] }
        observe { y ~ normal(v.(0), 0.4) }""")
    data = {"y": np.random.default_rng(2).normal(size=50)}
    lagged, paired = ssm.Model(AR2.replace("NOISE", "0.4")).smooth(data), companion.smooth(data)
    same(lagged.loglik, paired.loglik, 1e-13)
    same(lagged.mean["x"], paired.mean["v"][:, 0], 1e-13)


@pytest.mark.parametrize("lag", [3, 17, 40])
def test_a_factor_that_widens_between_reductions(lag):
    model = ssm.Model(f"""
        initial {{ x ~ normal(0, 1) }}
        step {{ x ~ normal(0.5 * x - 0.4 * x[-{lag}], 1) }}
        observe {{ y ~ normal(x, 2); report gap = x - x[-2] }}""")
    rng, joint = np.random.default_rng(lag), Joint(200)
    y = np.where(rng.random(70) < 0.2, np.nan, rng.normal(size=70))
    xs = [joint.noise(1)] * lag
    for _ in y:
        xs.append(0.5 * xs[-1] - 0.4 * xs[-lag] + joint.noise(1))
    values = [np.vstack([xs[t], xs[t] - xs[t - 2]]) for t in range(lag - 1, len(xs))]
    observed = [value[:1] + joint.noise(2) for value in values]
    online, filtered = model.online(seed=1), model.filter(y)
    for row, cell in enumerate(y):
        update = online.update(cell)
        mean, cov, loglik = Joint.given(values[row], observed[: row + 1], y[: row + 1])
        same([update.mean["x"], update.mean["gap"], update.loglik], [*mean, loglik])
        same(update.cov, cov)
        assert update.sd["gap"] == filtered.sd["gap"][row]
        if row > 65:
            cov = Joint.given(values[row + 1], observed[: row + 1], y[: row + 1])[1]
            ahead = online.forecast(1, draws=20_000)
            same(ahead.sd["gap"] ** 2, cov[1, 1])
            assert ahead.paths["gap"].var() == pytest.approx(cov[1, 1], rel=0.05)
    assert online.loglik == filtered.loglik


def test_a_vague_start_with_precise_data_loses_no_digits():
    """The variances differ by 1e24, where the covariance form of the filter keeps none."""
    model = ssm.Model("""
        initial { level ~ normal(0, 1e8); slope ~ normal(0, 1e8) }
        step    { level = level + slope }
        observe { y ~ normal(level, 1e-4) }""")
    t = np.arange(50)
    y = 3 + 0.5 * t + 1e-4 * np.random.default_rng(3).normal(size=50)
    (slope, level), cov = np.polyfit(t, y, 1, cov="unscaled")
    smoothed = model.smooth({"y": y})
    same(smoothed.mean["level"], level + slope * t, 1e-10)
    np.testing.assert_allclose(smoothed.sd["slope"], 1e-4 * np.sqrt(cov[0, 0]), 1e-5)
    np.testing.assert_allclose(smoothed.sd["level"][0], 1e-4 * np.sqrt(cov[1, 1]), 1e-5)


def test_a_line_that_reads_a_missing_cell_is_skipped():
    model = ssm.Model("""
        initial { c ~ normal(0, 2) }
        step    { }
        observe { y ~ normal(c * y[-1], 1 + abs(y[-1])) }""")
    y = np.array([1, 0.5, np.nan, 2, -1, 0.3])
    before, after = np.array([1, 2, -1]), np.array([0.5, -1, 0.3])
    cov = 4 * np.outer(before, before) + np.diag((1 + abs(before)) ** 2)
    same(model.loglik({"y": y}), stats.multivariate_normal(cov=cov).logpdf(after))
    ahead = model.forecast({"y": y}, steps=2, seed=1)
    assert (ahead.method, ahead.exact) == ("kalman", False)


def test_online_has_the_same_bits_and_survives_an_error():
    model = ssm.Model(AR2.replace("NOISE", "0.4"))
    y = np.random.default_rng(4).normal(size=80)
    online, filtered = model.online(), model.filter({"y": y})
    for row, value in enumerate(y):
        with pytest.raises(latens.InputError, match="must be finite"):
            online.extend({"y": [np.nan, np.inf]})
        update = online.update({"y": value})
        assert (update.mean["x"], update.sd["x"]) == (
            filtered.mean["x"][row],
            filtered.sd["x"][row],
        )
    same(update.cov, [[update.sd["x"] ** 2]])
    assert online.loglik == filtered.loglik
    same(online.forecast(3).sd["y"], model.forecast({"y": y}, 3).sd["y"], 1e-14)


def test_auto_gives_way_to_particles_when_they_are_asked_for():
    model, data = ssm.Model(AR2.replace("NOISE", "0.4")), {"y": [0.1, 0.4]}
    assert model.loglik(data).method == "kalman"
    assert model.loglik(data, particles=100).method == "particle"
    assert model.loglik(data, particles=100, method="kalman").exact
    assert model.filter(data, keep_particles=True).method == "particle"
    curved = ssm.Model(model.text.replace("0.4)", "0.4); report size = exp(x)"))
    assert curved.loglik(data) == model.loglik(data)
    assert not curved.filter(data).exact


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("normal(0, 1)", "laplace(0, 1)", "line 2: laplace is not a normal"),
        ("0.5 * x +", "x * x +", "line 3: the mean of this normal is not linear"),
        ("NOISE", "exp(x)", "line 4: the spread of this normal depends on a state"),
        ("0.6)", "0.6); x = abs(x)", 'state "x" is not linear'),
        ("NOISE)", "1); factor -x", "line 4: a factor"),
        ("NOISE)", "1); report big = x > 0", 'report "big" is not linear'),
    ],
)
def test_the_obstacle_is_named(old, new, reason):
    model = ssm.Model(AR2.replace(old, new).replace("NOISE", "1"))
    assert model.filter({"y": [0.1]}).method == "particle"
    with pytest.raises(latens.LimitError, match=reason):
        model.filter({"y": [0.1]}, method="kalman")


@pytest.mark.parametrize(
    ("initial", "observe", "message"),
    [
        ("x ~ normal(0, s - 2)", "y ~ normal(x, 1)", "sd is -1"),
        ("x = 1", "y ~ normal(x, s - 1)", 'leaves column "y" no spread'),
        ("x = log(s - 2)", "y ~ normal(x, 1)", 'state "x" becomes NaN'),
        ("x = log(s - 1)", "y ~ normal(x, 1)", 'state "x" a term that is -inf'),
        ("x ~ multi_normal([0, 0], [[1, 2], [2, s]])", "y ~ normal(sum(x), 1)", "semi-definite"),
    ],
)
def test_bad_numbers_are_refused(initial, observe, message):
    model = ssm.Model(f"param s = 1\ninitial {{ {initial} }}\nstep {{ }}\nobserve {{ {observe} }}")
    with pytest.raises(latens.InputError, match=f"(?i){message}"):
        model.loglik({"y": [1.0]})


def test_a_state_that_overflows_is_named():
    model = ssm.Model("""initial { x ~ normal(0, 1) }
                         step    { x ~ normal(3 * x, 1) }
                         observe { y ~ normal(x, 1) }""")
    data = {"y": [0] + [None] * 800}
    for run in (model.filter, model.smooth, lambda _: model.forecast({"y": [0]}, steps=400)):
        with pytest.raises(latens.InputError, match='state "x" has overflowed'):
            run(data)
