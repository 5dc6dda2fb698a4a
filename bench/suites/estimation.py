"""Fitting state-space models, and particle MCMC against the particles package."""

from functools import partial
from importlib import import_module

import numpy as np

from harness import ROOT, Cell, Job, Table, close, read_table

TITLE = "Estimating state-space models"
PEERS = ["numba", "scipy", "joblib", "scikit-learn"]
# It asks for NumPy 1, and the other suites' peers need NumPy 2.
BARE_PEERS = ["particles"]
NAMES = ("mu", "persistence", "shock_var")
RETURNS, MCMC_ROWS = "ssm/gbpusd_1981_1985.csv", 200


def load(name):
    from latens import ssm

    return ssm, ssm.load(ROOT / "examples" / f"{name}.ssm")


def volatility_draws(y, **options):
    ssm, model = load("volatility")
    return lambda: np.stack(
        [*map(ssm.posterior(model, y, seed=1, **options).draws.get, NAMES)], axis=2
    )


def sampling(run):
    """The figure is the milliseconds for each effective draw of the worst parameter."""
    from latens._draws import Draws

    def figure(draws, seconds):
        return 1e3 * seconds / Draws({"all": draws}).ess["all"].min()

    def moments(draws):
        return draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))

    return Job(run, moments, figure=figure, once=True)


def mcmc():
    y = read_table(RETURNS, MCMC_ROWS)["y"]

    def theirs():
        earlier = volatility_draws(y, paths=0, draws=500)()
        return sampling(import_module("peers.pmmh").sampler(y, 300, 1200, earlier))

    return Cell(
        f"volatility, {MCMC_ROWS} rows",
        lambda: sampling(volatility_draws(y, paths=0)),
        {"particles": theirs},
        agree=lambda ours, other: bool(np.all(np.abs(ours[0] - other[0]) < 0.4 * ours[1])),
        target=30,
    )


def checked(name, start, check, tolerance):
    """A cell that fails unless `check` holds for its result."""

    def answer(result):
        found = check(result)
        if not close(0, tolerance)(found, 0 * found):
            raise AssertionError(f"{name} is off by {found}")
        return found

    return Cell(name, lambda: Job(start(), answer, once=True), agree=close(0, 2 * tolerance))


def fit(name, data, start):
    ssm, model = load(name)
    return partial(ssm.fit, model, read_table(f"ssm/{data}.csv"), params=start)


def nile_error(fitted):
    return np.array([*fitted.params.values()]) / [15099, 1469.1] - 1


def volatility_error(draws):
    """In posterior standard deviations, from the means of Kim, Shephard and Chib (1998)."""
    mu, persistence, shock_var = draws.reshape(-1, 3).T
    found = np.array([2 * persistence - 1, np.sqrt(shock_var), np.exp(mu / 2)])
    return (found.mean(axis=1) - [0.97779, 0.15850, 0.64733]) / found.std(axis=1)


def tables():
    yield Table(
        "Particle MCMC",
        "ms an effective draw",
        [mcmc()],
        "Bulk effective draws of the worst parameter. latens runs at its defaults, without state "
        "paths, and its warm-up is timed. particles 0.4 runs a chain of 1,200 draws on each core "
        "with 300 particles, and needs no warm-up: it is given the posterior moments.",
    )
    nile = {"noise_var": 30198, "drift_var": 735}
    consett = {"contact": 7.26, "reported": 0.028, "susceptible": 0.306}
    flu = {"contact": 7.3, "take_to_bed": 1.05, "reported": 0.486}
    volatility = {"mu": -1.74, "persistence": 0.494, "shock_var": 0.05}
    yield Table(
        "Published results",
        "s",
        [
            checked("fit nile", partial(fit, "nile", "nile", nile), nile_error, 0.01),
            checked(
                "fit consett",
                partial(fit, "consett", "consett_measles", consett),
                lambda fitted: min(fitted.loglik + 104.3, 0),
                0.5,
            ),
            checked(
                "fit flu",
                partial(fit, "flu", "bsflu_1978", flu),
                lambda fitted: min(fitted.loglik + 73.7, 0),
                2,
            ),
            checked(
                "posterior of volatility",
                lambda: volatility_draws(read_table(RETURNS)["y"], params=volatility),
                volatility_error,
                1,
            ),
        ],
        "Default settings, from values that are off by a factor of two. A cell fails unless it "
        "reaches the published result: nile's variances within 1%, consett's log-likelihood of "
        "-104.3 within 0.5, flu's of -73.7 within 2, and volatility's means within a posterior sd.",
    )
