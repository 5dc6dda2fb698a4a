"""Mean field and Gibbs sampling on a picture, vectorised in NumPy."""

import numpy as np


def _neighbours(planes):
    """The sum over the four neighbours of (K, H, W) planes."""
    sums = np.zeros_like(planes)
    sums[:, 1:] += planes[:, :-1]
    sums[:, :-1] += planes[:, 1:]
    sums[:, :, 1:] += planes[:, :, :-1]
    sums[:, :, :-1] += planes[:, :, 1:]
    return sums


def mean_field(nodes, table, sweeps):
    """All the pixels of a Potts picture at once."""
    planes = np.ascontiguousarray(nodes.transpose(2, 0, 1))

    def run():
        q = np.zeros_like(planes)
        for _ in range(sweeps + 1):
            logs = planes + table[0, 0] * _neighbours(q)
            q = np.exp(logs - logs.max(axis=0))
            q /= q.sum(axis=0)
        return q

    return run


def gibbs(nodes, table, sweeps, n_chains=8):
    """Single pixels of a Potts picture, in the order of a chessboard."""
    planes = np.ascontiguousarray(nodes.transpose(2, 0, 1))
    flat, labels = planes.reshape(len(planes), -1), np.arange(len(planes), dtype=np.uint8)[:, None]
    parity = np.indices(planes.shape[1:]).sum(axis=0).ravel() % 2
    colours = [(at, flat[:, at]) for at in (np.flatnonzero(parity), np.flatnonzero(1 - parity))]

    def run():
        random, counts = np.random.default_rng(1), np.zeros_like(flat)
        for _ in range(n_chains):
            states = random.integers(len(planes), size=len(parity), dtype=np.uint8)
            held = states == labels
            for _ in range(sweeps):
                for at, own in colours:
                    near = _neighbours(held.view(np.uint8).reshape(planes.shape))
                    sums = np.exp(own + table[0, 0] * near.reshape(flat.shape).take(at, axis=1))
                    for k in range(1, len(sums)):
                        sums[k] += sums[k - 1]
                    states[at] = (sums[:-1] < random.random(len(at)) * sums[-1]).sum(axis=0)
                    held = states == labels
                counts += held
        return counts

    return run
