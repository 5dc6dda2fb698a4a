"""Loopy belief propagation on a grid, hand-written in JAX with the same short cuts as latens."""

import jax
import jax.numpy as jnp
import numpy as np

from harness import Job

jax.config.update("jax_enable_x64", True)

# For the messages from the left, right, above and below: the axis, and the way along it.
WAYS = [(-1, 1), (-1, -1), (-2, 1), (-2, -1)]


def moved(planes, axis, way):
    """Shift by one cell, with ones coming in at the border."""
    padding = [(0, 0, 0)] * planes.ndim
    padding[axis] = (way, -way, 0)
    return jax.lax.pad(planes, 1.0, padding)


def passing(table):
    """The function that passes a cavity, (K, H, W) or with two labels a ratio, through `table`."""
    k, same, other = len(table), table[0, 0], table[0, 1]
    if k == 2:
        return lambda ratio: (other + same * ratio) / (same + other * ratio)
    if np.allclose(table, other + (same - other) * np.eye(k)):
        total = same + (k - 1) * other
        return lambda cavity: (other + (same - other) * cavity / sum(cavity)) * (k / total)

    def dense(cavity):
        sums = jnp.tensordot(table, cavity, 1)
        return sums * (k / sum(sums))

    return dense


def propagate(log_nodes, log_table, sweeps, damping):
    """`log_nodes` is (H, W, K), and `log_table` is symmetric."""
    through, binary = passing(np.exp(log_table)), len(log_table) == 2

    @jax.jit
    def run(logs):
        nodes = jnp.exp(logs[1] - logs[0] if binary else logs - logs.max(axis=0))

        def sweep(_, old):
            left, right, above, below = old
            across, along = nodes * left * right, nodes * above * below
            cavities = along * left, along * right, across * above, across * below
            return tuple(
                damping * message + (1 - damping) * moved(through(cavity), *way)
                for message, cavity, way in zip(old, cavities, WAYS, strict=True)
            )

        left, right, above, below = jax.lax.fori_loop(0, sweeps, sweep, (jnp.ones_like(nodes),) * 4)
        belief = nodes * left * right * above * below
        belief = jnp.stack([jnp.ones_like(belief), belief]) if binary else belief
        return belief / sum(belief)

    planes = jax.device_put(np.ascontiguousarray(log_nodes.transpose(2, 0, 1)))
    return Job(
        lambda: jax.block_until_ready(run(planes)),
        answer=lambda probs: np.asarray(probs)[:, ::8, ::8].transpose(1, 2, 0),
    )
