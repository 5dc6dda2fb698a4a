"""The volatility model's posterior by the particles package, with a chain on each core."""

import multiprocessing
import os

import numpy as np
from particles import distributions, mcmc, state_space_models
from scipy.special import expit, logit

MEAN_RETURN = -0.035310


class Prior(distributions.StructDist):
    """Gives the plain number that the sampler needs under NumPy 2."""

    def logpdf(self, theta):
        return super().logpdf(theta).item()


PRIOR = Prior(
    {
        "a": distributions.Normal(0, 10**0.5),
        "b": distributions.LogitD(distributions.Beta(20, 1.5)),
        "c": distributions.LogD(distributions.InvGamma(2.5, 0.025)),
    }
)


def volatility(a, b, c):
    return state_space_models.StochVol(mu=a, rho=2 * expit(b) - 1, sigma=np.exp(c / 2))


def chain(y, particles, iterations, start, cov, seed):
    np.random.seed(seed)  # noqa: NPY002 - the package draws from the global generator
    sampler = mcmc.PMMH(
        ssm_cls=volatility,
        prior=PRIOR,
        data=y - MEAN_RETURN,
        Nx=particles,
        niter=iterations,
        theta0=np.array([tuple(start)], PRIOR.dtype),
        adaptive=False,
        rw_cov=2.38**2 / 3 * cov,
    )
    sampler.run()
    theta = sampler.chain.theta
    return np.column_stack([theta["a"], expit(theta["b"]), np.exp(theta["c"])])


def sampler(y, particles, iterations, earlier):
    """A function that draws (chains, iterations, 3), tuned by `earlier` draws of that shape."""
    mu, persistence, shock_var = earlier.reshape(-1, 3).T
    free = np.array([mu, logit(persistence), np.log(shock_var)])
    tuning = free.mean(axis=1), np.cov(free)
    chain(y, particles, 3, *tuning, 0)  # compiles the resampler
    tasks = [(y, particles, iterations, *tuning, seed) for seed in os.sched_getaffinity(0)]

    def run():
        with multiprocessing.get_context("fork").Pool(len(tasks)) as pool:
            return np.array(pool.starmap(chain, tasks))

    return run
