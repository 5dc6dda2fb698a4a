"""Vectorised NumPy particle filters, written by hand for the models in examples/.

A model is three functions: initial(rng, n) and move(rng, state, row) give a list of arrays with the
particles on the first axis, and observe(state, row) gives their log densities.
"""

import numpy as np
from scipy import special

CONTACTS = np.array([[9.0, 5.5, 0.6], [2.3, 8.5, 1.1], [0.8, 3.5, 2.6]])
PEOPLE = np.array([24000, 58000, 18000])
BLOWFLIES_BEFORE = [948, 945, 942, 926.5, 911, 884.5, 858, 829.5, 801, 738.5, 676, 590, 504, 450.5]


def systematic(rng, weights):
    n = len(weights)
    ends = np.cumsum(weights)
    ends = np.minimum(np.ceil(ends * (n / ends[-1]) - rng.random()), n).astype(np.intp)
    return np.repeat(np.arange(n), np.diff(ends, prepend=0))


def loglik(model, n_rows, n):
    """Resamples when the effective sample size is below n / 2, as latens does."""
    initial, move, observe = model
    rng = np.random.Generator(np.random.SFC64(1))
    state, log_weights, total = initial(rng, n), np.full(n, -np.log(n)), 0.0
    for row in range(n_rows):
        state = move(rng, state, row)
        log_weights += observe(state, row)
        top = log_weights.max()
        weights = np.exp(log_weights - top)
        mass = weights.sum()
        total += top + np.log(mass)
        if mass**2 < n / 2 * np.einsum("i,i", weights, weights):
            parents = systematic(rng, weights)
            state = [part[parents] for part in state]
            log_weights.fill(-np.log(n))
        else:
            log_weights -= top + np.log(mass)
    return total


def leaves(rate):
    return -np.expm1(-rate)


def neg_binomial(y, mean, size):
    constant = special.gammaln(y + size) - special.gammaln(size) - special.gammaln(y + 1)
    return (
        constant + size * np.log(size) + special.xlogy(y, mean) - (y + size) * np.log(size + mean)
    )


def flu(data):
    dt = 1 / 12

    def move(rng, state, _):
        susceptible, infectious, in_bed = state
        for _ in range(12):
            infected = rng.binomial(susceptible, leaves(infectious * (2 / 763 * dt)))
            bedded = rng.binomial(infectious, leaves(dt))
            in_bed += bedded - rng.binomial(in_bed, leaves(512 / 1540 * dt))
            susceptible -= infected
            infectious += infected - bedded
        return state

    def observe(state, row):
        rate, y = 0.9 * state[2] + 1e-6, data["B"][row]
        return y * np.log(rate) - rate - special.gammaln(y + 1)

    return lambda _, n: [np.full(n, count) for count in (762, 1, 0)], move, observe


def blowflies(data):
    birth_shape, death_shape = 1.3512**-2, 0.74677**-2

    def initial(_, n):
        return [np.full(n, count) for count in (*BLOWFLIES_BEFORE, 397)]

    def move(rng, past, _):
        for _ in range(2):
            laid, n = past[0], len(past[0])
            birth_luck = rng.gamma(birth_shape, 3.2838 / birth_shape, n)
            emerged = rng.poisson(laid * np.exp(laid * (-1 / 679.94)) * birth_luck)
            survived = rng.binomial(
                past[-1], np.exp(-rng.gamma(death_shape, 0.16073 / death_shape, n))
            )
            past = [*past[1:], emerged + survived]
        return past

    return initial, move, lambda past, row: neg_binomial(data["y"][row], past[-1], 0.026649**-2)


def london(data, inputs):
    times = np.concatenate([[1949.99452429843], data["time"]])
    mu, sigma, recovery, noise, cohort, amplitude = 0.02, 28.9, 30.4, 0.0878, 0.557, 0.554

    def read(name, t):
        return np.interp(t, inputs["time"], inputs[name])

    def initial(_, n):
        shares = np.array([0.0297, 5.17e-5, 5.14e-5, 0])
        counts = np.round(shares * read("pop", times[0]) / (shares.sum() + 0.97))
        return [np.full(n, int(count)) for count in counts]

    def step(rng, state, t, dt):
        susceptible, latent, infectious, cases = state
        n, season = len(cases), t % 1
        terms = ((7, 100), (115, 199), (252, 300), (308, 356))
        in_term = any(first <= 365.25 * season <= last for first, last in terms)
        forcing = 1 + amplitude * 0.2411 / 0.7589 if in_term else 1 - amplitude
        entry = cohort / dt if abs(season - 251 / 365) < dt / 2 else 0
        contact = 56.8 * (recovery + mu) * forcing / read("pop", t) / dt
        force = (infectious + 2.9) ** 0.976 * rng.gamma(dt / noise**2, contact * noise**2, n)
        born = rng.poisson((1 - cohort + entry) * read("birthrate", t) * dt, n)
        left_susceptible = rng.binomial(susceptible, leaves((force + mu) * dt))
        left_latent = rng.binomial(latent, leaves((sigma + mu) * dt))
        left_infectious = rng.binomial(infectious, leaves((recovery + mu) * dt))
        susceptible += born - left_susceptible
        latent += rng.binomial(left_susceptible, force / (force + mu)) - left_latent
        infectious += rng.binomial(left_latent, sigma / (sigma + mu)) - left_infectious
        cases += rng.binomial(left_infectious, recovery / (recovery + mu))

    def move(rng, state, row):
        gap = times[row + 1] - times[row]
        n_steps = int(np.ceil(gap * 365.25 / (1 + 1.5e-8)))
        state[3].fill(0)
        for k in range(n_steps):
            step(rng, state, times[row] + k * (gap / n_steps), gap / n_steps)
        return state

    def observe(state, row):
        mean, y = 0.488 * state[3], data["cases"][row]
        sd = np.sqrt(mean * (1 - 0.488 + 0.116**2 * mean)) + 1e-18
        gap = np.abs(y - mean) if y else mean
        mass = special.ndtr((0.5 - gap) / sd) - (special.ndtr((-0.5 - gap) / sd) if y else 0)
        with np.errstate(divide="ignore"):
            return np.log(mass)

    return initial, move, observe


def expected_reports(state):
    return (0.55 * state[3] + 0.35 * state[4] + 0.1 * state[5]) * [0.15, 0.3, 0.6] + 0.1


def age_seir(counts):
    dt = 0.5
    mixing = (0.035 * dt * CONTACTS / PEOPLE).T

    def initial(_, n):
        first = np.array([10, 20, 2])
        return [
            np.tile(part, (n, 1)) for part in (PEOPLE - first, 0 * first, first, *[0 * first] * 3)
        ]

    def move(rng, state, _):
        susceptible, latent, infectious = state[:3]
        onsets = np.zeros_like(latent)
        for _ in range(14):
            infected = rng.binomial(susceptible, leaves(infectious @ mixing))
            sickened = rng.binomial(latent, leaves(dt / 3))
            susceptible -= infected
            latent += infected - sickened
            infectious += sickened - rng.binomial(infectious, leaves(dt / 4))
            onsets += sickened
        return [susceptible, latent, infectious, onsets, *state[3:5]]

    def observe(state, row):
        return neg_binomial(counts[row], expected_reports(state), 20).sum(axis=1)

    return initial, move, observe


def age_seir_counts(n_weeks):
    rng = np.random.default_rng(1)
    initial, move, _ = age_seir(None)
    state, counts = initial(rng, 1), []
    for week in range(n_weeks):
        state = move(rng, state, week)
        counts.append(rng.negative_binomial(20, 20 / (20 + expected_reports(state)[0])))
    return np.array(counts)


def observer(minute):
    heading = 2 * np.pi * minute / 40
    return 1.5 * np.sin(heading), 1.5 * (1 - np.cos(heading))


def bearings(angles):
    concentration = 0.02**-2
    constant = -np.log(2 * np.pi * special.i0e(concentration))

    def initial(rng, n):
        return [rng.normal(*pair, n) for pair in ((6, 1), (4, 1), (-0.15, 0.05), (0.05, 0.05))]

    def move(rng, state, _):
        for position, velocity in zip(state[:2], state[2:], strict=True):
            kick = rng.normal(0, 0.002, len(position))
            position += velocity + kick / 2
            velocity += kick
        return state

    def observe(state, row):
        east, north = observer(row + 1)
        seen = np.arctan2(state[1] - north, state[0] - east)
        return concentration * (np.cos(angles[row] - seen) - 1) + constant

    return initial, move, observe


def bearings_angles(n_minutes):
    minutes = np.arange(1, n_minutes + 1)
    east, north = observer(minutes)
    true = np.arctan2(4.3 + 0.06 * minutes - north, 5.6 - 0.13 * minutes - east)
    return np.random.default_rng(1).vonmises(true, 0.02**-2)


def ricker(data):
    def move(rng, state, row):
        (size,) = state
        return [size * np.exp(rng.normal(3.8, 0.3, len(size)) - size)] if row else state

    def observe(state, row):
        rate, y = 10 * state[0], data["y"][row]
        return special.xlogy(y, rate) - rate - special.gammaln(y + 1)

    return lambda _, n: [np.full(n, 7.0)], move, observe


def lorenz(seen):
    dt, df, scale = 0.01, 5, 2
    constant = -special.betaln(0.5, df / 2) - np.log(scale * df**0.5)

    def move(rng, state, _):
        x, y, z = state
        for _ in range(10):
            noise = rng.normal(0, 2 * dt**0.5, (3, len(x)))
            noise[0] += x + 10 * dt * (y - x)
            noise[1] += y + dt * (x * (28 - z) - y)
            noise[2] += z + dt * (x * y - 8 / 3 * z)
            x, y, z = noise
        return [x, y, z]

    def observe(state, row):
        return constant - (df + 1) / 2 * np.log1p((seen[row] - state[0]) ** 2 / (df * scale**2))

    return lambda rng, n: [rng.normal(mean, 1, n) for mean in (-6, -6, 24)], move, observe


def lorenz_seen(n_rows):
    rng = np.random.default_rng(1)
    initial, move, _ = lorenz(None)
    state, path = initial(rng, 1), []
    for row in range(n_rows):
        state = move(rng, state, row)
        path.append(state[0][0])
    return path + 2 * rng.standard_t(5, n_rows)
