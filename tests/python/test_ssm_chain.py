"""Models with few joint values, against sums over all their paths."""

from collections import defaultdict

import numpy as np
import pytest
from scipy import special, stats

import latens
from latens import hmm, ssm
from support import ssm_example

EPIDEMIC = """
    time day from 0 by 0.5
    accumulate cases
    param contact = 1.5
    initial { sick ~ binomial(2, 0.7); cases = 0 }
    step {
      let new ~ binomial(3 - sick, 1 - exp(-dt * (0.2 + contact * sick / 3)))
      let well ~ binomial(sick, 1 - exp(-dt * (1 + t / 4)))
      sick = sick + new - well
      cases = cases + new
    }
    observe { y ~ poisson(0.1 + cases + cases[-1] / 2); report load = sick * y }"""


def epidemic_paths(days, ys):
    """Every course of (sick, cases) over the rows, with its probability jointly with the data."""
    paths = {((), sick): stats.binom.pmf(sick, 2, 0.7) for sick in range(3)}
    for before, day, y in zip([0, *days], days, ys, strict=False):
        steps = int(np.ceil((day - before) / 0.5))
        within = {(path, sick, 0): prob for (path, sick), prob in paths.items()}
        for k in range(steps):
            dt, moved = (day - before) / steps, defaultdict(float)
            catch = [1 - np.exp(-dt * (0.2 + 1.5 * sick / 3)) for sick in range(4)]
            mend = 1 - np.exp(-dt * (1 + (before + k * dt) / 4))
            news = [stats.binom.pmf(range(4 - sick), 3 - sick, catch[sick]) for sick in range(4)]
            wells = [stats.binom.pmf(range(sick + 1), sick, mend) for sick in range(4)]
            for (path, sick, cases), prob in within.items():
                for (new, well), chance in np.ndenumerate(np.outer(news[sick], wells[sick])):
                    moved[path, sick + new - well, cases + new] += prob * chance
            within = moved
        rates = [0.1 + cases + (path[-1][1] / 2 if path else 0) for path, _, cases in within]
        likelihoods = np.nan_to_num(stats.poisson.pmf(y, rates), nan=1)
        paths = {
            ((*path, (sick, cases)), sick): prob * likelihood
            for ((path, sick, cases), prob), likelihood in zip(
                within.items(), likelihoods, strict=True
            )
        }
    return np.array([path for path, _ in paths]), np.array(list(paths.values()))


def test_sub_steps_accumulators_and_changing_transitions():
    days, ys = [0.8, 0.8, 1.3, 2], [1, 0, np.nan, 2]
    model, data = ssm.Model(EPIDEMIC), {"day": days, "y": ys}
    filtered, smoothed = model.filter(data), model.smooth(data, draws=20_000, seed=1)
    assert (filtered.method, filtered.exact, smoothed.smoother) == ("chain", True, "exact")
    for row in range(4):
        paths, probs = epidemic_paths(days[: row + 1], ys)
        assert filtered.increments[: row + 1].sum() == pytest.approx(np.log(probs.sum()), 1e-11)
        mean = np.average(paths, 0, probs)
        assert filtered.mean["cases"][row] == pytest.approx(mean[row, 1], 1e-11)
    sd = np.sqrt(np.average((paths - mean) ** 2, 0, probs))
    assert model.loglik(data) == pytest.approx(np.log(probs.sum()), 1e-12)
    assert smoothed.mean["sick"] == pytest.approx(mean[:, 0], 1e-11)
    assert smoothed.sd["cases"] == pytest.approx(sd[:, 1], 1e-11)
    assert smoothed.mean["load"] == pytest.approx(mean[:, 0] * ys, 1e-11, nan_ok=True)
    product = smoothed.paths["sick"][:, 0] * smoothed.paths["sick"][:, 3]
    exact = np.average(paths[:, 0, 0] * paths[:, 3, 0], 0, probs)
    assert abs(product.mean() - exact) < 4 * product.std() / np.sqrt(20_000)


def test_a_hidden_markov_model_in_the_language():
    transition = np.random.default_rng(1).dirichlet(np.ones(3), 3)
    twin = hmm.Model([0.2, 0.8, 0], transition, hmm.Normal([0, 1, 3], [1, 1, 1]))
    model = ssm.Model(f"""
        const moves = {transition.tolist()}
        const means = [0, 1, 3]
        initial {{ s ~ bernoulli(0.8) }}
        step    {{ s ~ categorical(moves.(s)) }}
        observe {{ y ~ normal(means.(s), 1) }}""")
    y = twin.sample(3000, seed=1).observations
    smoothed = model.smooth(y, draws=0)
    assert smoothed.loglik == pytest.approx(twin.loglik(y), 1e-12)
    assert smoothed.mean["s"] == pytest.approx(twin.smooth(y).probs @ [0, 1, 2], abs=1e-11)
    ahead = model.forecast(y, steps=2, seed=1)
    assert (ahead.method, ahead.exact) == ("chain", False)
    assert ahead.mean["s"] == pytest.approx(twin.forecast(y, 2).probs @ [0, 1, 2], abs=0.04)


def echo(lag):
    return ssm.Model(f"""
        initial {{ x = 0 }}
        step    {{ x ~ bernoulli(if x[-{lag}] then 0.9 else 0.3) }}
        observe {{ y ~ bernoulli(0.2 + 0.5 * x) }}""")


def test_4096_joint_values_and_no_more():
    """A state that looks back k steps is k chains that take turns."""
    y = np.random.default_rng(1).integers(0, 2, 121)
    rule = [[0.7, 0.3], [0.1, 0.9]]
    single = hmm.Model(rule[0], rule, hmm.Categorical([[0.8, 0.2], [0.3, 0.7]]))
    exact = np.log([0.8, 0.2][y[0]]) + sum(single.loglik(y[1 + k :: 12]) for k in range(12))
    assert echo(12).loglik(y) == pytest.approx(exact, 1e-12)
    assert echo(13).loglik(y, seed=1).method == "particle"
    with pytest.raises(latens.LimitError, match="more than 4096 joint values"):
        echo(13).loglik(y, method="chain")


def test_multinomial_draws_and_a_state_that_only_grows():
    model = ssm.Model("""
        initial { x = 0 }
        step    { let v ~ multinomial(2, [0.2, 0.3, 0.5]); x = x + v.(2) }
        observe { y ~ binomial(x, 1) }""")
    y = [0, None, None, 4]
    assert model.loglik(y, method="exact") == pytest.approx(stats.binom.logpmf(4, 6, 0.5), 1e-12)
    assert model.loglik([0, 1, 4]) == -np.inf
    with pytest.raises(latens.ImpossibleError, match="row 2"):
        model.filter([0, 1, 4])
    assert (len(model.smooth([]).mean["x"]), model.loglik([0])) == (0, 0)


def test_fit_maximises_the_exact_likelihood():
    model = ssm.Model("""
        param p = 0.5 in (0, 1)
        initial { x ~ binomial(5, p) }
        step    { x ~ binomial(5, p) }
        observe { y ~ binomial(x, 0.5) }""")
    fit = ssm.fit(model, [1, 0, 2, 1, 3, 0, 1])
    assert (fit.method, fit.params["p"]) == ("chain", pytest.approx(2 * 8 / 35, 1e-4))


def test_exact_gives_both_reasons():
    model = ssm_example("fibonacci")
    with pytest.raises(latens.LimitError, match=r"(?s)not a normal.*endlessly many values"):
        model.loglik([4, 11], method="exact")


def test_a_draw_in_observe_needs_particles():
    model = ssm.Model("""
        initial { x ~ bernoulli(0.3) }
        observe { let slip ~ bernoulli(0.5); y ~ normal(x + slip, 0.3) }""")
    found = model.loglik({"y": [1.1]}, seed=1)
    assert (found.method, found.exact) == ("particle", False)
    expected = np.log(stats.norm.pdf(1.1, [0, 1, 2], 0.3) @ [0.35, 0.5, 0.15])
    assert found == pytest.approx(expected, abs=0.04)
    with pytest.raises(latens.LimitError, match='line 3: "observe" makes a draw of its own'):
        model.loglik({"y": [1.1]}, method="chain")


def test_a_bad_argument_counts_only_where_its_value_is_possible():
    removal = ssm.Model("""
        initial { n ~ binomial(5, 0.5); caught[-1] = 0 }
        observe { caught ~ binomial(n - caught[-1], 0.5); report left = n - caught }""")
    n = np.arange(2, 6)
    joint = stats.binom.pmf(n, 5, 0.5) * stats.binom.pmf(2, n, 0.5) * stats.binom.pmf(1, n - 2, 0.5)
    smoothed = removal.smooth({"caught": [2, 1]})
    assert smoothed.method == "chain"
    assert smoothed.loglik == pytest.approx(np.log(joint.sum()))
    assert smoothed.mean["left"] == pytest.approx(joint @ n / joint.sum() - np.array([2, 1]))
    assert removal.loglik({"caught": [2, 4]}) == -np.inf

    tosses = """
        initial { heads = 0 }
        step    { let toss ~ bernoulli(0.5); heads = heads + toss }
        observe { seen ~ binomial(t - heads, 0.5) }"""
    assert ssm.Model(tosses).loglik({"seen": [0, 1]}) == pytest.approx(np.log(0.25))
    with pytest.raises(latens.InputError, match=r"row 1: .*binomial's n is -1"):
        ssm.Model(tosses.replace("t - heads", "t - 2 * heads")).loglik({"seen": [0, 1]})


@pytest.mark.parametrize("n", [1000, 1060, 2000])
def test_a_start_too_unlikely_for_a_double(n):
    model = ssm.Model(f"initial {{ x ~ binomial({n}, 0.5) }}\nobserve {{ y ~ binomial(x, 1) }}")
    found = model.loglik([0])
    assert (found.method, found.exact) == ("chain", True)
    assert found == pytest.approx(n * np.log(0.5), 1e-12)
    assert model.smooth([3, 3], seed=1).mean["x"] == pytest.approx([3, 3])
    assert model.loglik([n + 1]) == -np.inf


@pytest.mark.filterwarnings("ignore:the result is unreliable")
def test_unlikely_values_count_towards_the_limit():
    model = ssm.Model("initial { x ~ binomial(5000, 0.001) }\nobserve { y ~ normal(x, 1) }")
    assert not model.loglik([4000], seed=1).exact
    with pytest.raises(latens.LimitError, match="more than 4096 joint values"):
        model.loglik([4000], method="chain")


@pytest.mark.parametrize("rows", [6, 1500])
@pytest.mark.parametrize(
    ("size", "drift"), [(5, 0), (60, 0), (5, 1)], ids=["dense", "sparse", "varying"]
)
def test_steps_too_unlikely_for_a_double(size, drift, rows):
    """A walk on a ring, whose steps of 2 have a chance near 1e-400 in each of several ways."""
    model = ssm.Model(f"""
        initial {{ x = 0 }}
        step {{
          let a ~ binomial(2, 1e-200 * (1 + {"t" if drift else 0}))
          let b ~ bernoulli(1e-200)
          x = if x + a + b < {size} then x + a + b else x + a + b - {size}
        }}
        observe {{ y ~ normal(x, 0.02) }}""")
    y = np.cumsum([0, *np.resize([2, 0, 3, 1, 2], rows - 1)]) % size + 0.0
    y[2::3] = np.nan
    values = np.arange(size)
    seen = np.nan_to_num(stats.norm.logpdf(y[:, None], values, 0.02))
    steps = np.full((rows - 1, size, size), -np.inf)
    log_a, log_b = np.log(1e-200 * (1 + drift * np.arange(rows - 1))), np.log(1e-200)
    for a, b in np.ndindex(3, 2):
        way = np.log(special.comb(2, a)) + a * log_a + b * log_b
        at = (slice(None), values, (values + a + b) % size)
        steps[at] = np.logaddexp(steps[at], way[:, None])
    ahead, behind = seen + np.where(values, -np.inf, 0), np.zeros_like(seen)
    for t, u in zip(range(1, rows), range(rows - 1, 0, -1), strict=True):
        ahead[t] = seen[t] + np.logaddexp.reduce(ahead[t - 1, :, None] + steps[t - 1], 0)
        behind[u - 1] = np.logaddexp.reduce(steps[u - 1] + seen[u] + behind[u], 1)

    smoothed = model.smooth(y, draws=400, seed=1)
    assert (smoothed.method, smoothed.exact) == ("chain", True)
    assert model.loglik(y) == pytest.approx(special.logsumexp(ahead[-1]), 1e-12)
    assert model.filter(y).mean["x"] == pytest.approx(special.softmax(ahead, 1) @ values, abs=1e-6)
    mean = special.softmax(ahead + behind, 1) @ values
    assert smoothed.mean["x"] == pytest.approx(mean, abs=1e-6)
    error = np.abs(smoothed.paths["x"].mean(0) - mean)
    assert np.all(error <= 6 * smoothed.sd["x"] / np.sqrt(400) + 0.02)


@pytest.mark.parametrize("extra", ["0", "t / 100", "u", "y[-1]"])
def test_rows_with_the_same_cells_are_scored_alike_only_if_they_are(extra):
    y, u = np.random.default_rng(1).integers(0, 4, (2, 300))
    model = ssm.Model(f"""input u
        initial {{ x ~ bernoulli(0.3); y[-1] = 0 }}
        step {{ x ~ bernoulli(0.3) }}
        observe {{ y ~ poisson(1 + x + {extra}) }}""")
    rate = 1 + {"0": 0, "u": u, "y[-1]": np.append(0, y[:-1])}.get(extra, np.arange(300) / 100)
    expected = np.log(0.7 * stats.poisson.pmf(y, rate) + 0.3 * stats.poisson.pmf(y, rate + 1))
    np.testing.assert_allclose(model.filter({"y": y, "u": u}, method="chain").increments, expected)
