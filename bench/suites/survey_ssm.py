"""Every verb of the state-space models, on inputs that nothing was tuned to."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from harness import Cost, Survey, Verb, close
from latens import ssm
from suites import _survey_linear as linear
from suites import _survey_particles as by_hand
from suites._survey_particles import alike, at_size

TITLE = "Survey: state-space models"
PEERS = ["scipy", "pandas", "statsmodels", "hmmlearn"]
STEPS = (2_000, 450_000, 4_500_000)
# Multiply-adds in an exp or a log, and in a normal draw with its share of Philox.
EXP, NORMAL = 16, 55


def line(verb, text, data, *options):
    Path("model.ssm").write_text(text)
    if data is not None:
        pd.DataFrame(data).to_csv("data.csv", index=False)
    return ["ssm", verb, "model.ssm", *([] if data is None else ["data.csv"]), *options]


def roughly(tolerance):
    """Monte Carlo answers agree in their mean absolute difference."""
    return lambda ours, theirs: np.abs(np.subtract(ours, theirs)).mean() < tolerance


def flags(options):
    for name, value in options.items():
        yield from (f"--{name.replace('_', '-')}", ",".join(map(str, np.atleast_1d(value))))


def tens(n_series, table):
    """Series of ten rows, interleaved and named by strings."""
    sites = np.tile([f"site {i}" for i in range(n_series)], 10)
    return pd.DataFrame(table).assign(site=sites)


# ---- Particles ----


@cache
def simulated(text, n_rows):
    data = ssm.Model(text).sample(n_rows, seed=5).observations
    for i, column in enumerate(data.values() if len(data) > 1 else ()):
        column[np.random.default_rng(i).random(n_rows) < 0.2] = np.nan
    return data


def as_rows(data):
    return data["y"] if "y" in data else np.column_stack(list(data.values()))


def square(size):
    """Rows and particles."""
    n_rows = min(150, size // 200)
    return n_rows, size // n_rows


def particle(name, verb, peer, answer, agree, each, model="counts", shape=square, **options):
    """`each` is the multiply-adds of a particle's step."""
    text, sizes = getattr(by_hand, model.upper()), options.pop("sizes", STEPS)

    def given(size):
        n_rows, n = shape(size)
        ahead = {"steps": n_rows} if verb == "forecast" else {}
        return simulated(text, n_rows), {"particles": n, "seed": 1, **ahead, **options}

    def ours(size):
        (data, settings), run = given(size), getattr(ssm.Model(text), verb)
        return lambda: answer(run(data, **settings))

    def theirs(size):
        return partial(peer, getattr(by_hand, model)(), as_rows(given(size)[0]), shape(size)[1])

    def command(size):
        return line(verb, text, given(size)[0], *flags(given(size)[1]))

    return Verb(name, sizes, ours, {"NumPy": theirs}, command, lambda n: Cost(each * n), agree)


def mean_of(result):
    return result.mean["x"]


def mean_and_sd(result):
    return np.array([result.mean["x"], result.sd["x"]])


def online(text, data, **options):
    model, rows = ssm.Model(text), pd.DataFrame(data).to_dict("records")

    def run():
        following = model.online(**options)
        return np.array([following.update(row).mean["x"] for row in rows])

    return run


def from_functions(size):
    (n_rows, n), (initial, move, observe) = square(size), by_hand.counts()
    model = ssm.Model.from_functions(
        lambda rng, n, _: initial(rng, n),
        lambda rng, t, past, _: move(rng, past[:, -1]),
        lambda t, past, row, _: observe(past[:, -1], row["y"]),
    )
    return lambda: mean_of(model.filter(simulated(by_hand.COUNTS, n_rows), particles=n, seed=1))


def numpy_means(n_rows, n):
    return partial(by_hand.means, by_hand.counts(), simulated(by_hand.COUNTS, n_rows)["y"], n)


def particle_verbs():
    step, near, text = NORMAL + 2 * EXP, roughly(0.12), by_hand.COUNTS
    likely, thin = close(0.02, 2), lambda size: (size // 100, 100)
    yield particle("loglik", "loglik", by_hand.loglik, float, likely, step)
    few = {"shape": thin, "sizes": (1_000, 50_000, 500_000)}
    yield particle("loglik, 100 particles", "loglik", by_hand.loglik, float, likely, step, **few)
    small = {"sizes": (2_000, 150_000, 1_500_000)}
    yield particle(
        "loglik, lag 60", "loglik", by_hand.loglik, float, likely, step, "delayed", **small
    )
    yield particle(
        "filter, 9 states, gaps", "filter", by_hand.means, mean_of, near, 900, "sites", **small
    )

    def median(result):
        return result.quantile("x", 0.5)

    yield particle(
        "filter, quantiles", "filter", by_hand.medians, median, near, step, quantiles=by_hand.PROBS
    )
    nearer = roughly(0.07)  # than the filter's means are to the smoother's
    yield particle("smooth", "smooth", by_hand.smooth, mean_of, nearer, step + 130, **small)
    traced = partial(by_hand.smooth, trials=0)

    def lately(ours, theirs):
        """Earlier rows have only a few ancestors."""
        return nearer(ours[-25:], theirs[-25:])

    yield particle("smooth, ancestry", "smooth", traced, mean_of, lately, step, smoother="ancestry")
    yield particle("forecast", "forecast", by_hand.forecast, mean_and_sd, near, 2 * step, **small)
    yield Verb(
        "online, 1,500 particles",
        (3, 100, 1_000),
        lambda n: online(text, simulated(text, n), particles=1500, seed=1),
        {"NumPy": partial(numpy_means, n=1500)},
        cost=lambda n: Cost(1500 * step * n),
        agree=near,
    )
    peers = {"NumPy": lambda size: numpy_means(*square(size))}
    yield Verb("filter, from functions", STEPS, from_functions, peers, agree=near)

    def panel(n):
        return tens(n, {"y": np.random.default_rng(1).poisson(5, 10 * n)})

    options = {"by": "site", "particles": 200, "seed": 1}
    yield Verb(
        "loglik, series of 10",
        (2, 200, 2_000),
        lambda n: partial(ssm.Model(text).loglik, panel(n), **options),
        {"NumPy": lambda n: partial(by_hand.panel_loglik, panel(n), 200)},
        lambda n: line("loglik", text, panel(n), *flags(options)),
        lambda n: Cost(2000 * step * n),
        likely,
    )


def simulation_verbs():
    text, model = by_hand.COUNTS, ssm.Model(by_hand.COUNTS)
    yield Verb(
        "sample, one path",
        (10, 20_000, 200_000),
        at_size(lambda n: model.sample(n, seed=1).states["x"]),
        {"NumPy": at_size(lambda n: by_hand.one_path(n)[0])},
        lambda n: line("sample", text, None, "--steps", n),
        lambda n: Cost(150 * n, 16 * n),
        alike(inflation=9),
    )
    yield Verb(
        "sample, paths of 70",
        (10, 2_000, 20_000),
        at_size(lambda n: mean_and_sd(model.sample(70, draws=n, seed=1))),
        {"NumPy": at_size(lambda n: by_hand.simulate(by_hand.generator(), np.full(n, 1.5), 70))},
        lambda n: line("sample", text, None, "--steps", 70, "--draws", n),
        lambda n: Cost(70 * 150 * n, 70 * 16 * n),
        roughly(0.2),
    )


def particle_estimation():
    text, model = by_hand.COUNTS, ssm.Model(by_hand.COUNTS)
    data, step = simulated(text, 40), NORMAL + 2 * EXP
    search = {"fixed": "pull", "starts": 1, "max_iter": 15}
    yield Verb(
        "fit, 15 passes",
        (100, 500, 5_000),
        at_size(lambda n: ssm.fit(model, data, particles=n, **search).loglik),
        {"NumPy": lambda n: partial(by_hand.iterated_filtering, data["y"], n, 15)},
        lambda n: line("fit", text, data, "--particles", n, *flags(search)),
        lambda n: Cost(40 * n * (55 * step + 15 * NORMAL)),
        roughly(2),
        peer_sizes=2,
    )
    chain = {"fixed": "pull", "chains": 2, "warmup": 100, "paths": 0, "particles": 150, "seed": 1}

    def by_numpy(n):
        rng = by_hand.generator()

        def height(level):
            return by_hand.loglik(by_hand.counts(level), data["y"], 150, rng) - level**2 / 18

        return partial(by_hand.metropolis, height, 1.5, 0.5, 2 * (100 + n))

    yield Verb(
        "posterior",
        (10, 200, 2_000),
        at_size(lambda n: ssm.posterior(model, data, draws=n, **chain).draws["level"].mean()),
        {"NumPy": by_numpy},
        lambda n: line("posterior", text, data, "--draws", n, *flags(chain)),
        lambda n: Cost(2 * (100 + n) * 40 * 150 * step),
        roughly(0.4),
        peer_sizes=1,
    )


# ---- Kalman ----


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


def drawn_paths(n_rows):
    model = linear.level(n_rows).statsmodels()
    simulator = model.simulation_smoother(simulation_output=1)

    def run():
        for _ in range(20):
            simulator.simulate()
        return model.smooth().smoothed_state[0]

    return run


def appended(n_rows):
    rows = linear.level(n_rows).rows

    def run():
        found = [linear.components(rows[:1]).filter([1, 0.25], cov_type="none")]
        for row in rows[1:]:
            found.append(found[-1].extend(row))
        return np.array([each.filtered_state[0, 0] for each in found])

    return run


def on_level(name, sizes, ours, theirs, arguments, agree, peer_sizes=3):
    """`ours` is given the model and the data, and `theirs` statsmodels' model."""
    text = linear.level(2).text
    return Verb(
        name,
        sizes,
        lambda n: partial(ours, ssm.Model(text), linear.level(n).data),
        {"statsmodels": lambda n: partial(theirs, linear.components(linear.level(n).rows))},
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
        at_size(lambda n: mean_of(ssm.Model(text).smooth(linear.level(n).data, draws=20))),
        {"statsmodels": drawn_paths},
        lambda n: line("smooth", text, linear.level(n).data, "--draws", 20),
        lambda n: Cost(20 * NORMAL * n, 160 * n),
        exact,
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

    def walk(model):
        def height(v):
            return model.loglike([v, 0.25]) + np.log(v) - v if v > 0 else -np.inf

        return by_hand.metropolis(height, 1, 4 / model.nobs**0.5, 1000)

    chain = {"fixed": "drift_var", "chains": 2, "warmup": 200, "draws": 300, "paths": 0, "seed": 1}
    yield on_level(
        "fit",
        (30, 700, 7_000),
        lambda model, data: ssm.fit(model, data).loglik,
        lambda model: model.fit(disp=False).llf,
        ["fit"],
        roughly(0.01),
    )
    yield on_level(
        "profile, 5 values",
        (30, 700, 7_000),
        lambda model, data: ssm.profile(model, data, "drift_var", grid).logliks,
        profile,
        ["profile", "--vary", f"drift_var={','.join(map(str, grid))}"],
        roughly(0.01),
        peer_sizes=2,
    )
    yield on_level(
        "posterior",
        (30, 300, 3_000),
        lambda model, data: ssm.posterior(model, data, **chain).draws["noise_var"].mean(),
        walk,
        ["posterior", *flags(chain)],
        roughly(0.2),
        peer_sizes=1,
    )


# ---- Chains ----

BEDS = 26
WARD = f"""
    initial {{ x = 3 }}
    step {{
      let new ~ binomial({BEDS} - x, 1 - exp(-0.01 - 0.02 * x))
      let well ~ binomial(x, 0.3)
      x = x + new - well
    }}
    observe {{ y ~ binomial(x, 0.6) }}"""


def ward_by_hmmlearn(verb, n_rows):
    """The matrices are worked out in the time, as they are by latens."""
    from hmmlearn.hmm import CategoricalHMM
    from scipy.stats import binom

    y, x = simulated(WARD, n_rows)["y"].astype(int)[:, None], np.arange(BEDS + 1)

    def run():
        new = binom.pmf(x, BEDS - x[:, None], -np.expm1(-0.01 - 0.02 * x[:, None]))
        pairs = zip(new, binom.pmf(x, x[:, None], 0.7), strict=True)
        model = CategoricalHMM(len(x), n_features=len(x), implementation="scaling")
        model.startprob_, model.emissionprob_ = np.eye(len(x))[3], binom.pmf(x, x[:, None], 0.6)
        model.transmat_ = np.array([np.convolve(*pair)[: len(x)] for pair in pairs])
        return model.score(y) if verb == "loglik" else model.predict_proba(y) @ x

    return run


def chain(verb):
    def ours(n_rows):
        model, data = ssm.Model(WARD), simulated(WARD, n_rows)
        if verb == "loglik":
            return partial(model.loglik, data)
        return lambda: mean_of(model.smooth(data, draws=0))

    return Verb(
        verb,
        (10, 3_000, 30_000),
        ours,
        {"hmmlearn": partial(ward_by_hmmlearn, verb)},
        lambda n: line(verb, WARD, simulated(WARD, n)),
        lambda n: Cost((BEDS + 1) ** 2 * n * (1 if verb == "loglik" else 2)),
        close(1e-8),
    )


# ---- Texts and results ----


def wide_text(n):
    states = [f"x{i}" for i in range(n)]
    moves = (f"{x} ~ normal(0.9 * {x} + sin({states[i - 1]}), 1)" for i, x in enumerate(states))
    return f"""
        initial {{ {"; ".join(f"{x} ~ normal(0, 1)" for x in states)} }}
        step {{ {"; ".join(moves)} }}
        observe {{ y ~ normal(x0, 1) }}"""


def saved_and_loaded(n):
    model = ssm.Model(wide_text(n))
    return lambda: model.save("saved.ssm") or len(ssm.load("saved.ssm").states)


def shown(how, n_rows):
    model = linear.regression(n_rows)
    result = ssm.Model(model.text).filter(model.data, quantiles=by_hand.PROBS)
    return lambda: len(how(result))


def plumbing():
    yield Verb(
        "compile, by states",
        (1, 60, 600),
        lambda n: partial(lambda text: len(ssm.Model(text).states), wide_text(n)),
        command=lambda n: line("sample", wide_text(n), None, "--steps", 1),
    )
    yield Verb("save and load", (1, 60, 600), saved_and_loaded)
    yield Verb("print", (10, 5_000, 50_000), partial(shown, repr))
    as_frame = partial(shown, lambda result: result.to_pandas())
    yield Verb("to_pandas", (10, 5_000, 50_000), as_frame, cost=lambda n: Cost(0, 27 * 16 * n))


def tables():
    yield Survey(
        "Particles",
        [*particle_verbs(), *simulation_verbs(), *particle_estimation()],
        "Poisson counts on an AR(1), unless the name says otherwise. A size is particles times "
        "rows; or else the rows (online, one path), series, paths, particles (fit) or draws. The "
        "peers are vectorised by hand, and SciPy's linear filter makes their single path.",
    )
    yield Survey(
        "Kalman",
        [*kalman_verbs(), *kalman_estimation()],
        "A wandering level, unless the name says otherwise; seasons are lags, with 3% of the rows "
        "missing. A size is rows, or series.",
    )
    yield Survey(
        "Exact chains", [chain("loglik"), chain("smooth")], "An epidemic among 26 people, by rows."
    )
    yield Survey("Texts and results", list(plumbing()), "A size is states, or rows.")
