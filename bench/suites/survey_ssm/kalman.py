"""The verbs on linear-Gaussian models, beside statsmodels."""

from functools import partial

import numpy as np

from harness import Cost, Job, Verb, close
from harness.chance import path_summary, repeated, within_errors
from latens import ssm
from peers import particle_verbs as by_hand
from problems import linear
from suites.survey_ssm.common import NORMAL, flags, line, mean_of, online, tens


def kalman(name, verb, make, sizes):
    def ours(n_rows):
        run, data = getattr(ssm.Model(make(n_rows).text), verb), make(n_rows).data
        if verb == "loglik":
            return partial(run, data)
        run = partial(run, draws=0) if verb == "smooth" else run
        return lambda: mean_of(run(data)).reshape(n_rows, -1)[:, 0]

    def theirs(univariate, n_rows):
        model = make(n_rows).statsmodels(filter_univariate=univariate)
        if verb == "loglik":
            return model.loglike
        if verb == "filter":
            model.memory_no_gain = model.memory_no_smoothing = model.memory_no_std_forecast = True
            return lambda: model.filter().filtered_state[0]
        model.set_smoother_output(0, smoother_state=True, smoother_state_cov=True)
        return lambda: model.smooth().smoothed_state[0]

    def cost(n_rows):
        n, p = len(make(n_rows).start), make(n_rows).rows.shape[1]
        return Cost(n_rows * n * n * (n + p) * (2 if verb == "smooth" else 1), 8 * n_rows * p)

    return Verb(
        name,
        sizes,
        ours,
        {"statsmodels": partial(theirs, False), "statsmodels, univariate": partial(theirs, True)},
        lambda n_rows: line(verb, make(n_rows).text, make(n_rows).data),
        cost,
        close(1e-6, 1e-6),
    )


def with_paths(mean, paths):
    """The smoothed mean, and how far the paths lie from it and move in a step."""
    return np.array([np.abs(mean).mean(), *path_summary(paths - mean)])


def our_paths(n_rows):
    def run(seed):
        level = linear.level(n_rows)
        return ssm.Model(level.text).smooth(level.data, draws=20, seed=seed)

    return repeated(run, lambda found: with_paths(mean_of(found), found.paths["x"]))


def their_paths(n_rows):
    model = linear.level(n_rows).statsmodels()
    simulator = model.simulation_smoother(simulation_output=1)

    def draw(rng):
        simulator.simulate(rng=rng)
        return simulator.simulated_state[0]

    def run(seed):
        rng = np.random.default_rng(seed)
        return model.smooth().smoothed_state[0], [draw(rng) for _ in range(20)]

    return repeated(run, lambda found: with_paths(*found))


def appended(n_rows):
    rows = linear.level(n_rows).rows

    def run():
        found = [linear.components(rows[:1]).filter([1, 0.25], cov_type="none")]
        for row in rows[1:]:
            found.append(found[-1].extend(row))
        return np.array([each.filtered_state[0, 0] for each in found])

    return run


def on_level(name, sizes, ours, theirs, arguments, agree, peer_sizes=3):
    """`ours` is given the model and the data, and `theirs` statsmodels' model.

    Where answers agree `within_errors`, both are given a seed too.
    """
    text = linear.level(2).text
    job = repeated if agree is within_errors else Job
    return Verb(
        name,
        sizes,
        lambda n: job(partial(ours, ssm.Model(text), linear.level(n).data)),
        {"statsmodels": lambda n: job(partial(theirs, linear.components(linear.level(n).rows)))},
        lambda n: line(arguments[0], text, linear.level(n).data, *arguments[1:]),
        agree=agree,
        peer_sizes=peer_sizes,
    )


def kalman_verbs():
    monthly, weekly = partial(linear.seasonal, period=12), partial(linear.seasonal, period=52)
    yield kalman("loglik, 52 seasons", "loglik", weekly, (20, 300, 3_000))
    yield kalman("smooth, 12 seasons", "smooth", monthly, (20, 600, 6_000))
    yield kalman("filter, 25 columns, gaps", "filter", linear.factors, (10, 500, 5_000))
    yield kalman("filter, 5 inputs", "filter", linear.regression, (10, 2_000, 20_000))
    yield kalman("smooth, uneven times", "smooth", linear.uneven, (10, 2_000, 20_000))
    text, exact = linear.level(2).text, close(1e-6, 1e-6)
    yield Verb(
        "smooth, 20 paths",
        (10, 1_000, 10_000),
        our_paths,
        {"statsmodels": their_paths},
        lambda n: line("smooth", text, linear.level(n).data, "--draws", 20),
        lambda n: Cost(20 * NORMAL * n, 160 * n),
        within_errors,
    )
    yield on_level(
        "forecast",
        (10, 2_000, 20_000),
        lambda model, data: mean_of(model.forecast(data, 30, draws=0)),
        lambda model: model.filter([1, 0.25], cov_type="none").get_forecast(30).predicted_mean,
        ["forecast", "--steps", 30],
        exact,
    )
    yield Verb(
        "online",
        (3, 100, 1_000),
        lambda n: online(text, linear.level(n).data),
        {"statsmodels": appended},
        agree=exact,
        peer_sizes=2,
    )

    def panel(n):
        return tens(n, linear.level(10 * n).data)

    yield Verb(
        "loglik, series of 10",
        (2, 2_000, 20_000),
        lambda n: partial(ssm.Model(text).loglik, panel(n), by="site"),
        {"NumPy": lambda n: partial(linear.panel_loglik, panel(n))},
        lambda n: line("loglik", text, panel(n), "--by", "site"),
        lambda n: Cost(300 * n, 160 * n),
    )


def kalman_estimation():
    grid = [0.15, 0.2, 0.25, 0.3, 0.4]

    def profile(model):
        model.fit(disp=False, return_params=True)
        settings = {"disp": False, "cov_type": "none"}
        return np.array([model.fit_constrained({"sigma2.level": v}, **settings).llf for v in grid])

    def posterior(model, data, seed):
        return ssm.posterior(model, data, seed=seed, **chain).draws["noise_var"].mean()

    def walk(model, seed):
        def height(v):
            return model.loglike([v, 0.25]) + np.log(v) - v if v > 0 else -np.inf

        return by_hand.metropolis(height, 1, 4 / model.nobs**0.5, 1000, by_hand.generator(seed))

    chain = {"fixed": "drift_var", "chains": 2, "warmup": 200, "draws": 300, "paths": 0}
    yield on_level(
        "fit",
        (30, 700, 7_000),
        lambda model, data: ssm.fit(model, data).loglik,
        lambda model: model.fit(disp=False).llf,
        ["fit"],
        close(0, 0.01),
    )
    yield on_level(
        "profile, 5 values",
        (30, 700, 7_000),
        lambda model, data: ssm.profile(model, data, "drift_var", grid).logliks,
        profile,
        ["profile", "--vary", f"drift_var={','.join(map(str, grid))}"],
        close(0, 0.01),
        peer_sizes=2,
    )
    yield on_level(
        "posterior",
        (30, 300, 3_000),
        posterior,
        walk,
        ["posterior", *flags(chain), "--seed", 1],
        within_errors,
        peer_sizes=1,
    )
