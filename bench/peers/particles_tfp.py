"""The Fibonacci model in TensorFlow Probability, which traces only the likelihood's increments."""

import os
import sys

import numpy as np

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"


def increments(tfp, counts, n, seed):
    """The history is carried by hand, since the augment_ functions are missing under JAX."""
    tfd = tfp.distributions
    prior = tfd.JointDistributionNamed(
        {"x": tfd.Poisson(np.float64(5)), "before": lambda x: tfd.Deterministic(loc=x)}
    )

    def transition(_, state):
        term = tfd.Poisson(state["x"] + state["before"])
        return tfd.JointDistributionNamed({"x": term, "before": tfd.Deterministic(state["x"])})

    return tfp.experimental.mcmc.particle_filter(
        counts,
        prior,
        transition,
        lambda _, state: tfd.Poisson(state["x"]),
        n,
        unbiased_gradients=False,
        trace_fn=lambda _, results: results.incremental_log_marginal_likelihood,
        seed=seed,
    )


def in_graph_mode(counts, n):
    import tensorflow as tf
    import tensorflow_probability as tfp

    run = tf.function(lambda counts, seed: increments(tfp, counts, n, seed), autograph=False)
    arguments = tf.constant(counts), tf.constant([1, 2])
    return lambda: float(np.sum(run(*arguments)))


def on_jax(counts, n):
    sys.modules["tensorflow"] = None  # it would be imported for nothing, which is slow
    import jax
    from tensorflow_probability.substrates import jax as tfp

    jax.config.update("jax_enable_x64", True)
    run = jax.jit(lambda counts, key: increments(tfp, counts, n, key).sum())
    arguments = jax.numpy.asarray(counts), jax.random.key(1)
    return lambda: float(run(*arguments))
