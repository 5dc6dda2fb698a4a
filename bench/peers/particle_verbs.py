"""Models that nothing was tuned to, as text and in vectorised NumPy, and NumPy's verbs on them.

A NumPy model is initial(rng, n), move(rng, state) and observe(state, row). Particles are the last
axis of its state.
"""

import math

import numpy as np

from peers.particles_numpy import systematic

PROBS = (0.05, 0.5, 0.95)
DELAY, N_SITES = 60, 9

COUNTS = """
    param level = 1.5 ~ normal(0, 3)
    param pull = 0.8 in (-1, 1) ~ uniform(-1, 1)
    initial { x ~ normal(level, 0.5) }
    step    { x ~ normal(level + pull * (x - level), 0.3) }
    observe { y ~ poisson(exp(x)) }"""
DELAYED = f"""
    initial {{ x ~ normal(0, 1) }}
    step    {{ x ~ normal(0.6 * x - 0.8 * tanh(x[-{DELAY}]), 0.4) }}
    observe {{ y ~ laplace(x, 0.4) }}"""
MIXING = 0.6 * np.eye(N_SITES) + 0.3 / N_SITES
SITES = f"""
    initial {{ x ~ normal(zeros({N_SITES}), 0.3) }}
    step    {{ x ~ normal({MIXING.tolist()} @ x, 0.2) }}
    observe {{ [{", ".join(f"y{i}" for i in range(N_SITES))}] ~ bernoulli(inv_logit(x)) }}"""


def generator(seed):
    return np.random.Generator(np.random.SFC64(seed))


def counts(level=1.5, pull=0.8):
    return (
        lambda rng, n: level + 0.5 * rng.standard_normal(n),
        lambda rng, x: level + pull * (x - level) + 0.3 * rng.standard_normal(x.shape),
        lambda x, y: y * x - np.exp(x) - math.lgamma(y + 1),
    )


def delayed():
    """The history is a ring, in which `newest` is the present."""
    newest = 0

    def move(rng, ring):
        nonlocal newest
        present, newest = ring[newest], (newest + 1) % DELAY
        ring[newest] = 0.6 * present - 0.8 * np.tanh(ring[newest])
        ring[newest] += 0.4 * rng.standard_normal(len(present))
        return ring

    return (
        lambda rng, n: np.tile(rng.standard_normal(n), (DELAY, 1)),
        move,
        lambda ring, y: np.abs(ring[newest] - y) / -0.4 - np.log(0.8),
    )


def sites():
    def observe(x, row):
        seen = ~np.isnan(row)
        return -np.log((1 + np.exp((1 - 2 * row[seen, None]) * x[seen])).prod(axis=0))

    return (
        lambda rng, n: 0.3 * rng.standard_normal((N_SITES, n)),
        lambda rng, x: MIXING @ x + 0.2 * rng.standard_normal(x.shape),
        observe,
    )


def steps(model, rows, n, rng):
    """Yield each row's particles, weights, parents (or None) and log-likelihood so far."""
    initial, move, observe = model
    state, log_weights, total, parents = initial(rng, n), np.full(n, -np.log(n)), 0.0, None
    for t, row in enumerate(rows):
        state = move(rng, state) if t else state
        log_weights += observe(state, row)
        top = log_weights.max()
        weights = np.exp(log_weights - top)
        mass = weights.sum()
        weights /= mass
        total += top + math.log(mass)
        yield state, weights, parents, total
        parents = systematic(rng, weights) if np.einsum("i,i", weights, weights) > 2 / n else None
        if parents is None:
            log_weights -= top + math.log(mass)
        else:
            state = state.take(parents, axis=-1)
            log_weights.fill(-math.log(n))


def loglik(model, rows, n, rng):
    for *_, total in steps(model, rows, n, rng):  # noqa: B007
        pass
    return total


def moments(x, weights):
    mean = np.einsum("...i,i", x, weights)
    return mean, np.sqrt(np.einsum("...i,i", (x - mean[..., None]) ** 2, weights))


def means(model, rows, n, rng):
    return np.array([moments(x, w)[0] for x, w, *_ in steps(model, rows, n, rng)])


def medians(model, rows, n, rng):
    found = []
    for x, weights, *_ in steps(model, rows, n, rng):
        moments(x, weights)
        order = x.argsort()
        found.append(x[order[weights[order].cumsum().searchsorted(PROBS)]])
    return np.array(found)[:, 1]


def smooth(model, rows, n, rng, trials=3):
    """Backward simulation of the counts model, by Metropolis steps from each line's parent."""
    kept, found = list(steps(model, rows, n, rng)), []
    picks = systematic(rng, kept[-1][1])
    for (x, weights, *_), (later, _, parents, _) in zip(kept[-2::-1], kept[:0:-1], strict=True):
        future = later[picks]
        found.append((future.mean(), future.std()))
        picks = picks if parents is None else parents[picks]
        centres, pool = 0.3 + 0.8 * x, systematic(rng, weights) if trials else None
        scores = (future - centres[picks]) ** 2 if trials else None
        for _ in range(trials):
            others = pool[rng.integers(n, size=n)]
            tried = (future - centres[others]) ** 2
            taken = tried - scores < 0.18 * rng.standard_exponential(n)
            picks, scores = np.where(taken, others, picks), np.where(taken, tried, scores)
    return np.array([kept[0][0][picks].mean(), *(mean for mean, _ in reversed(found))])


def simulate(x, n_rows, rng):
    """Each row's mean and sd, from x on. It also makes the other summaries and paths of latens."""
    move, found = counts()[1], []
    for row in range(n_rows):
        x = move(rng, x) if row else x
        y = rng.poisson(np.exp(x))
        found.append((x.mean(), x.std(), y.mean(), y.std(), x, y))
    return np.array([row[:2] for row in found]).T


def paths(n, n_rows, rng):
    return simulate(counts()[0](rng, n), n_rows, rng)


def forecast(model, rows, n, rng):
    *_, (x, weights, _, _) = steps(model, rows, n, rng)
    return simulate(model[1](rng, x[systematic(rng, weights)]), len(rows), rng)


def one_path(n_rows, rng):
    from scipy.signal import lfilter

    noise = rng.standard_normal(n_rows)
    noise[0] *= 0.5 / 0.3
    x = 1.5 + lfilter([0.3], [1, -0.8], noise)
    return x, rng.poisson(np.exp(x))


def panel_loglik(table, n, rng):
    """Every series of the counts model at once; they have one length."""
    move = counts()[1]
    y = (
        table.sort_values("site", kind="stable")["y"]
        .to_numpy()
        .reshape(table["site"].nunique(), -1)
    )
    x, log_weights = 1.5 + 0.5 * rng.standard_normal((len(y), n)), np.zeros((len(y), n))
    total = -sum(
        math.lgamma(count + 1) * times for count, times in table["y"].value_counts().items()
    )
    for t, row in enumerate(y.T):
        x = move(rng, x) if t else x
        log_weights += row[:, None] * x - np.exp(x)
        top = log_weights.max(axis=1, keepdims=True)
        weights = np.exp(log_weights - top)
        mass = weights.mean(axis=1, keepdims=True)
        total += (top + np.log(mass)).sum()
        log_weights -= top + np.log(mass)
        weights /= mass
        if (uneven := np.einsum("ij,ij->i", weights, weights) > 2 * n).any():
            x[uneven] = x[uneven].ravel()[systematic(rng, weights[uneven].ravel())].reshape(-1, n)
            log_weights[uneven] = 0
    return total


def iterated_filtering(rows, start, n, passes):
    """IF2 for the level from one start, and then 8 runs of 5 n particles at the result."""
    rng, levels = generator(1), np.full(n, start)
    for shrink in np.geomspace(0.05, 0.005, passes):

        def move(rng, state, shrink=shrink):
            level = state[1] + shrink * rng.standard_normal(n)
            return np.array([counts(level)[1](rng, state[0]), level])

        model = (
            lambda rng, n, levels=levels: np.array([counts(levels)[0](rng, n), levels]),
            move,
            lambda state, y: counts()[2](state[0], y),
        )
        *_, (state, weights, _, _) = steps(model, rows, n, rng)
        levels = state[1, systematic(rng, weights)]
    return np.mean([loglik(counts(levels.mean()), rows, 5 * n, rng) for _ in range(8)])


def metropolis(log_density, start, step, n_draws, rng):
    """The mean of a random walk's draws."""
    point, height, total = start, log_density(start), 0
    for _ in range(n_draws):
        trial = point + step * rng.standard_normal()
        if (tried := log_density(trial)) > height - rng.standard_exponential():
            point, height = trial, tried
        total += point
    return total / n_draws
