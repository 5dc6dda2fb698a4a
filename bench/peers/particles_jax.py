"""Particle filters written by hand in JAX, each compiled whole."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from peers.particles_numpy import observer

jax.config.update("jax_enable_x64", True)


def systematic(uniform, weights):
    """In linear time: each particle marks where its children end."""
    n = len(weights)
    ends = jnp.cumsum(weights)
    ends = jnp.ceil(ends * (n / ends[-1]) - uniform).astype(jnp.int32)
    return jnp.cumsum(jnp.zeros(n, jnp.int32).at[ends].add(1, mode="drop", indices_are_sorted=True))


def compiled(model, rows, shape, noise_first):
    """The function that estimates the log-likelihood. A state has the particles on its last axis.

    A move takes normal noise of the given shape. Drawing it all first is quicker while it is small.
    Resamples when the effective sample size is below n / 2, as latens does.
    """
    initial, move, observe = model
    n = shape[-1]
    level = jnp.full(n, -np.log(n))

    def take_row(carry, given):
        (state, log_weights), (noise, uniform, row) = carry, given
        state = move(state, noise if noise_first else jax.random.normal(noise, shape))
        log_weights += observe(state, row)
        top = log_weights.max()
        weights = jnp.exp(log_weights - top)
        mass = weights.sum()
        increment = top + jnp.log(mass)
        carry = jax.lax.cond(
            mass**2 < n / 2 * jnp.sum(weights**2),
            lambda: (state[..., systematic(uniform, weights)], level),
            lambda: (state, log_weights - increment),
        )
        return carry, increment

    @jax.jit
    def loglik(key, rows):
        first, moves, picks = jax.random.split(key, 3)
        noise = (
            jax.random.normal(moves, (len(rows), *shape))
            if noise_first
            else jax.random.split(moves, len(rows))
        )
        given = noise, jax.random.uniform(picks, (len(rows),)), rows
        return jax.lax.scan(take_row, (initial(first, n), level), given)[1].sum()

    key, rows = jax.random.key(1), jnp.asarray(rows)
    return lambda: float(loglik(key, rows))


def volatility(returns, n, noise_first):
    mu, phi, sd = -0.869798, 2 * 0.988895 - 1, np.sqrt(0.02512225)
    # The start is stationary, so a move before the first row changes nothing.
    model = (
        lambda key, n: mu + sd / np.sqrt(1 - phi**2) * jax.random.normal(key, (n,)),
        lambda h, noise: mu + phi * (h - mu) + sd * noise,
        lambda h, y: -0.5 * (np.log(2 * np.pi) + h + (y + 0.035310) ** 2 * jnp.exp(-h)),
    )
    return compiled(model, returns, (n,), noise_first)


def bearings(angles, n, noise_first):
    concentration = 0.02**-2
    constant = -np.log(2 * np.pi * special.i0e(concentration))
    means, sds = np.array([[6, 4, -0.15, 0.05], [1, 1, 0.05, 0.05]])[..., None]

    def move(state, noise):
        kick = 0.002 * noise
        return state + jnp.concatenate([state[2:] + kick / 2, kick])

    def observe(state, row):
        seen = jnp.arctan2(state[1] - row[2], state[0] - row[1])
        return concentration * (jnp.cos(row[0] - seen) - 1) + constant

    model = lambda key, n: means + sds * jax.random.normal(key, (4, n)), move, observe
    rows = np.column_stack([angles, *observer(np.arange(1, len(angles) + 1))])
    return compiled(model, rows, (2, n), noise_first)
