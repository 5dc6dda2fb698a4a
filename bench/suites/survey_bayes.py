"""Every verb of the conjugate pairs and changepoints, on inputs that nothing was tuned to."""

from functools import cache, partial

import numpy as np
import pandas as pd

from harness import Cost, Survey, Verb, close
from harness.chance import quartiles, repeated, within_errors
from latens import bayes
from peers import changepoints as recursions
from peers import conjugate as by_hand

TITLE = "Survey: conjugate Bayes"
PEERS = ["scipy", "pandas"]
ROWS = (10, 70_000, 700_000)
EXP = 16  # multiply-adds in an exp or a log
RATE, LEVEL = bayes.GammaPoisson(2, 1), bayes.NormalInverseGamma(0, 1, 2, 2)
HAZARD = 0.01
WORDS = [f"word{i}" for i in range(300)]


def rng():
    return np.random.default_rng(3)


@cache
def counts(n):
    return rng().poisson(6.5, n)


@cache
def numbers(n):
    values = rng().normal(3, 2, n)
    values[rng().random(n) < 0.1] = np.nan
    return values


@cache
def vectors(n):
    return rng().normal(size=(n, 13)) + 1


@cache
def words(n):
    return pd.Series(rng().choice(WORDS, n), name="y")


@cache
def shops(n):
    """About seven rows for each, shuffled."""
    draw = rng()
    shop, visits = draw.integers(max(3, n // 7), size=n), draw.integers(20, 90, n)
    bought = draw.binomial(visits, draw.beta(3, 9, n)[shop])
    return pd.DataFrame({"shop": [f"shop {i}" for i in shop], "bought": bought, "visits": visits})


@cache
def shifting(n, counted):
    draw = rng()
    levels = np.repeat(draw.normal(size=n // 90 + 1), 90)[:n]
    return draw.poisson(40 * np.exp(levels / 3)) if counted else levels + draw.normal(size=n)


def line(verb, prior, data, *options):
    prior.save("prior.json")
    if data is None:
        return ["bayes", verb, "prior.json", *options]
    pd.DataFrame(data).rename(columns="c{}".format).to_csv("data.csv", index=False)
    return ["bayes", verb, "prior.json", *options, "data.csv"]


def on_rows(name, prior, make, ours, theirs, arguments, each=(1, 8), sizes=ROWS, **more):
    """`each` is a row's multiply-adds and bytes."""
    return Verb(
        name,
        sizes,
        lambda n: partial(ours, prior, make(n)),
        {"NumPy": lambda n: partial(theirs, make(n))},
        arguments and (lambda n: line(arguments[0], prior, make(n), *arguments[1:])),
        lambda n: Cost(each[0] * n, each[1] * n),
        **more,
    )


def updates():
    def mean(prior, data):
        return prior.update(data).mean

    def regress(prior, data):
        return prior.update(data[:, 0], covariates=data[:, 1:]).mean

    update, wide = ["update"], {"each": (100, 104), "sizes": (20, 7_000, 70_000)}
    yield on_rows("update, counts", RATE, counts, mean, by_hand.rate_mean, update)
    yield on_rows("update, normal, gaps", LEVEL, numbers, mean, by_hand.level_mean, update)
    prior = bayes.DirichletCategorical(np.ones(len(WORDS)), WORDS)
    shares = partial(by_hand.shares, WORDS)
    yield on_rows("update, 300 strings", prior, words, mean, shares, update)
    prior = bayes.NormalInverseWishart(np.zeros(13), 1, 15, 1)
    yield on_rows("update, 13 columns", prior, vectors, mean, by_hand.vector_mean, update, **wide)
    prior = bayes.LinearRegression(np.zeros(13), 1, 2, 2)
    named = [part for i in range(1, 13) for part in ("--covariates", f"c{i}")]
    yield on_rows(
        "update, regression", prior, vectors, regress, by_hand.regression, update + named, **wide
    )
    evidence, predictive = bayes.Prior.log_evidence, bayes.Prior.log_predictive
    yield on_rows("evidence, counts", RATE, counts, evidence, by_hand.rate_evidence, ["evidence"])
    new = ["predict", "--new"]
    yield on_rows("predictive, counts", RATE, counts, predictive, by_hand.rate_next, new, (EXP, 16))

    def complete(n):
        return np.nan_to_num(numbers(n))

    yield on_rows(
        "predictive, normal", LEVEL, complete, predictive, by_hand.level_next, new, (EXP, 16)
    )


def summaries():
    def alpha(n):
        return 1 + 30 * rng().random(n)

    yield Verb(
        "interval, by symbols",
        (2, 200, 2_000),
        lambda n: bayes.DirichletCategorical(alpha(n)).interval,
        {"SciPy": lambda n: partial(by_hand.share_intervals, alpha(n))},
        lambda n: line("update", bayes.DirichletCategorical(alpha(n)), None),
    )

    def next_counts(n, seed):
        return np.random.default_rng(seed).negative_binomial(2, 0.5, n)

    def shares(counts):
        return np.bincount(np.minimum(counts, 3).astype(int), minlength=4) / len(counts)

    draws = (10, 50_000, 500_000)
    yield Verb(
        "sample, normal",
        draws,
        lambda n: repeated(lambda seed: LEVEL.sample(n, seed=seed)["mean"], quartiles),
        {"NumPy": lambda n: repeated(partial(by_hand.level_draws, n), quartiles)},
        lambda n: line("sample", LEVEL, None, "--draws", n),
        lambda n: Cost(180 * n, 16 * n),
        within_errors,
    )
    yield Verb(
        "sample, next count",
        draws,
        lambda n: repeated(lambda seed: RATE.sample_predictive(n, seed=seed), shares),
        {"NumPy": lambda n: repeated(partial(next_counts, n), shares)},
        lambda n: line("predict", RATE, None, "--draws", n),
        lambda n: Cost(200 * n, 8 * n),
        within_errors,
    )

    def arms(n):
        return [(1 + share * n, 1 + (1 - share) * n) for share in (0.3, 0.3 + 0.5 / n**0.5)]

    def compare(n):
        pair = [bayes.BetaBernoulli(*arm) for arm in arms(n)]
        return lambda: bayes.compare(*pair).prob_greater

    yield Verb(
        "compare, by trials",
        (10, 4_000, 40_000),
        compare,
        {"NumPy, 100,000 draws": lambda n: partial(by_hand.compare, *arms(n))},
        lambda n: ["bayes", "compare", *(f"beta_bernoulli{arm}" for arm in arms(n))],
        agree=close(0, 0.01),
    )

    def reload(n):
        prior = bayes.DirichletCategorical(alpha(n))
        return lambda: prior.save("saved.json") or bayes.load("saved.json").alpha

    peers = {"json": lambda n: partial(by_hand.through_json, alpha(n))}
    yield Verb("save and load, by symbols", (2, 2_000, 20_000), reload, peers)


def grouped(name, empirical):
    def ours(prior, table):
        return bayes.groups(table, prior, "shop", trials="visits", empirical=empirical).lower

    arguments = ["update", "--by", "cshop", "--trials", "cvisits", *["--empirical"] * empirical]
    theirs = partial(by_hand.groups, empirical)
    more = {"sizes": (60, 7_000, 70_000), "agree": close(1e-3)}
    return on_rows(name, bayes.BetaBinomial(1, 1), shops, ours, theirs, arguments, (1, 24), **more)


def changepoints():
    normal, poisson = bayes.NormalInverseGamma(0, 1, 1, 1), bayes.GammaPoisson(1, 1)
    levels, events = partial(shifting, counted=False), partial(shifting, counted=True)

    def pairs(name, prior, make, ours, theirs, arguments, passes):
        """A size is the pairs of a row and an earlier one."""
        sizes, each = (200, 400_000, 4_000_000), (passes * 3 * EXP, 0)
        return on_rows(
            name, prior, lambda n: make(int((2 * n) ** 0.5)), ours, theirs, arguments, each, sizes
        )

    def probs(prior, y):
        return bayes.changepoints(y, prior, HAZARD).probs

    def evidence(prior, y, **options):
        return bayes.online_changepoints(y, prior, HAZARD, **options).log_evidence

    def row_by_row(prior, y):
        following = prior.online(HAZARD)
        return [following.update(value) for value in y.tolist()][-1].log_evidence

    offline, online = ["changepoints", "--hazard", HAZARD], ["changepoints", "--online"]
    theirs = partial(recursions.change_probs, "normal", hazard=HAZARD)
    yield pairs("offline, normal", normal, levels, probs, theirs, offline, 2)
    theirs = partial(recursions.evidence, "poisson", hazard=HAZARD)
    unpruned = partial(evidence, max_runs=0)
    yield pairs("online, counts near 40", poisson, events, unpruned, theirs, online, 1)
    theirs, each = partial(recursions.evidence, "normal", hazard=HAZARD), (500 * 3 * EXP, 0)
    yield on_rows(
        "online, row by row", normal, levels, row_by_row, theirs, None, each, (5, 150, 1500)
    )
    yield Verb(
        "online, pruned",
        (20, 3_000, 30_000),
        lambda n: partial(evidence, normal, levels(n)),
        command=lambda n: line(online[0], normal, levels(n), online[1]),
    )

    def panel(n):
        return pd.DataFrame({"y": levels(20 * n), "site": np.repeat(np.arange(n), 20)})

    def by_site(prior, table):
        return bayes.changepoints(table, prior, HAZARD, by="site").log_evidence

    arguments, each = [*offline, "--by", "csite"], (400 * 3 * EXP, 0)
    theirs = partial(recursions.panel_evidence, hazard=HAZARD)
    yield on_rows(
        "offline, series of 20", normal, panel, by_site, theirs, arguments, each, (2, 300, 3000)
    )


def tables():
    yield Survey(
        "Pairs",
        [*updates(), *summaries(), grouped("groups", False), grouped("empirical Bayes", True)],
        "A size is rows or draws, unless the name says otherwise. The peers are the closed forms "
        "in NumPy, SciPy and pandas. They check nothing, give only the answer that is compared, "
        "and do not wait for a saved file to reach the disk.",
    )
    yield Survey(
        "Changepoints",
        list(changepoints()),
        "A size is pairs of rows in the first two jobs, then rows, and last series. The peers give "
        "only the evidence or the probabilities of change. The limits are those of stepping "
        "through every pair.",
    )
