"""The verbs that run particles, beside NumPy."""

from functools import partial

import numpy as np

from harness import Cost, Verb, close
from harness.chance import path_summary, repeated, within_errors
from latens import ssm
from peers import particle_verbs as by_hand
from suites.survey_ssm.common import EXP, NORMAL, flags, line, mean_of, online, simulated, tens

STEPS = (2_000, 450_000, 4_500_000)
by_chance = partial(Verb, agree=within_errors, limit=120)


def in_numpy(verb, *arguments, **summary):
    return repeated(lambda seed: verb(*arguments, by_hand.generator(seed)), **summary)


def as_rows(data):
    return data["y"] if "y" in data else np.column_stack(list(data.values()))


def square(size):
    """Rows and particles."""
    n_rows = min(150, size // 200)
    return n_rows, size // n_rows


def particle(name, verb, peer, answer, each, model="counts", shape=square, **options):
    """`each` is the multiply-adds of a particle's step."""
    text, sizes = getattr(by_hand, model.upper()), options.pop("sizes", STEPS)

    def given(size):
        n_rows, n = shape(size)
        ahead = {"steps": n_rows} if verb == "forecast" else {}
        return simulated(text, n_rows), {"particles": n, **ahead, **options}

    def ours(size):
        (data, settings), run = given(size), getattr(ssm.Model(text), verb)
        return repeated(lambda seed: answer(run(data, seed=seed, **settings)))

    def theirs(size):
        return in_numpy(peer, getattr(by_hand, model)(), as_rows(given(size)[0]), shape(size)[1])

    def command(size):
        return line(verb, text, given(size)[0], *flags(given(size)[1]), "--seed", 1)

    return by_chance(name, sizes, ours, {"NumPy": theirs}, command, lambda n: Cost(each * n))


def mean_and_sd(result):
    return np.array([result.mean["x"], result.sd["x"]])


def from_functions(size):
    (n_rows, n), (initial, move, observe) = square(size), by_hand.counts()
    model = ssm.Model.from_functions(
        lambda rng, n, _: initial(rng, n),
        lambda rng, t, past, _: move(rng, past[:, -1]),
        lambda t, past, row, _: observe(past[:, -1], row["y"]),
    )
    data = simulated(by_hand.COUNTS, n_rows)
    return repeated(lambda seed: mean_of(model.filter(data, particles=n, seed=seed)))


def row_by_row(n_rows):
    run = online(by_hand.COUNTS, simulated(by_hand.COUNTS, n_rows))
    return repeated(lambda seed: run(particles=1500, seed=seed))


def numpy_means(n_rows, n):
    return in_numpy(by_hand.means, by_hand.counts(), simulated(by_hand.COUNTS, n_rows)["y"], n)


def particle_verbs():
    step, text = NORMAL + 2 * EXP, by_hand.COUNTS
    few = {"shape": lambda size: (size // 100, 100), "sizes": (1_000, 50_000, 500_000)}
    small = {"sizes": (2_000, 150_000, 1_500_000)}

    def median(result):
        return result.quantile("x", 0.5)

    yield particle("loglik", "loglik", by_hand.loglik, float, step)
    yield particle("loglik, 100 particles", "loglik", by_hand.loglik, float, step, **few)
    yield particle("loglik, lag 60", "loglik", by_hand.loglik, float, step, "delayed", **small)
    yield particle(
        "filter, 9 states, gaps", "filter", by_hand.means, mean_of, 900, "sites", **small
    )
    yield particle(
        "filter, quantiles", "filter", by_hand.medians, median, step, quantiles=by_hand.PROBS
    )
    yield particle("smooth", "smooth", by_hand.smooth, mean_of, step + 130, **small)
    traced = partial(by_hand.smooth, trials=0)
    yield particle("smooth, ancestry", "smooth", traced, mean_of, step, smoother="ancestry")
    yield particle("forecast", "forecast", by_hand.forecast, mean_and_sd, 2 * step, **small)
    yield by_chance(
        "online, 1,500 particles",
        (3, 100, 1_000),
        row_by_row,
        {"NumPy": partial(numpy_means, n=1500)},
        cost=lambda n: Cost(1500 * step * n),
    )
    peers = {"NumPy": lambda size: numpy_means(*square(size))}
    yield by_chance("filter, from functions", STEPS, from_functions, peers)

    def panel(n):
        return tens(n, {"y": np.random.default_rng(1).poisson(5, 10 * n)})

    def by_site(n):
        model, table = ssm.Model(text), panel(n)
        return repeated(lambda seed: model.loglik(table, seed=seed, **options))

    options = {"by": "site", "particles": 200}
    yield by_chance(
        "loglik, series of 10",
        (2, 200, 2_000),
        by_site,
        {"NumPy": lambda n: in_numpy(by_hand.panel_loglik, panel(n), 200)},
        lambda n: line("loglik", text, panel(n), *flags(options), "--seed", 1),
        lambda n: Cost(2000 * step * n),
    )


def simulation_verbs():
    text, model = by_hand.COUNTS, ssm.Model(by_hand.COUNTS)

    def both(x, y):
        return *path_summary(x), *path_summary(y)

    def drawn(sample):
        return both(sample.states["x"], sample.observations["y"])

    yield by_chance(
        "sample, one path",
        (10, 20_000, 200_000),
        lambda n: repeated(lambda seed: model.sample(n, seed=seed), drawn),
        {"NumPy": lambda n: in_numpy(by_hand.one_path, n, summary=lambda pair: both(*pair))},
        lambda n: line("sample", text, None, "--steps", n),
        lambda n: Cost(150 * n, 16 * n),
    )
    yield by_chance(
        "sample, paths of 70",
        (10, 2_000, 20_000),
        lambda n: repeated(lambda seed: mean_and_sd(model.sample(70, draws=n, seed=seed))),
        {"NumPy": lambda n: in_numpy(by_hand.paths, n, 70)},
        lambda n: line("sample", text, None, "--steps", 70, "--draws", n),
        lambda n: Cost(70 * 150 * n, 70 * 16 * n),
    )


def particle_estimation():
    text, model = by_hand.COUNTS, ssm.Model(by_hand.COUNTS)
    data, step = simulated(text, 40), NORMAL + 2 * EXP
    start, search = 0.5, {"fixed": "pull", "starts": 1, "max_iter": 15}
    astray = text.replace("level = 1.5", f"level = {start}")

    def fit(n):
        run = partial(ssm.fit, ssm.Model(astray), data, particles=n, **search)
        return lambda: run().loglik

    yield Verb(
        "fit, 15 passes",
        (100, 500, 5_000),
        fit,
        {"NumPy": lambda n: partial(by_hand.iterated_filtering, data["y"], start, n, 15)},
        lambda n: line("fit", astray, data, "--particles", n, *flags(search)),
        lambda n: Cost(40 * n * (55 * step + 15 * NORMAL)),
        close(0, 1),
        peer_sizes=2,
    )
    chain = {"fixed": "pull", "chains": 2, "warmup": 100, "paths": 0, "particles": 150}

    def posterior(n):
        run = partial(ssm.posterior, model, data, draws=n, **chain)
        return repeated(lambda seed: run(seed=seed).draws["level"].mean())

    def walk(n, rng):
        def height(level):
            return by_hand.loglik(by_hand.counts(level), data["y"], 150, rng) - level**2 / 18

        return by_hand.metropolis(height, 1.5, 0.5, 2 * (100 + n), rng)

    yield by_chance(
        "posterior",
        (10, 200, 2_000),
        posterior,
        {"NumPy": partial(in_numpy, walk)},
        lambda n: line("posterior", text, data, "--draws", n, *flags(chain), "--seed", 1),
        lambda n: Cost(2 * (100 + n) * 40 * 150 * step),
        peer_sizes=1,
    )
