"""The Kalman filter and smoother, against statsmodels."""

from functools import partial

import numpy as np

from harness import Cell, Job, Table, close

TITLE = "Kalman filter"
PEERS = ["statsmodels"]
SHAPES = {1: 1, 4: 2, 12: 4}  # states, and columns


def problem(n, n_rows, missing):
    """A stable model with dense matrices, and rows drawn from it."""
    rng, p = np.random.default_rng(n), SHAPES[n]
    move = np.linalg.qr(rng.normal(size=(n, n)))[0] * 0.95
    shock, view = rng.normal(size=(n, n)) / n**0.5 + np.eye(n), rng.normal(size=(p, n))
    state, rows = np.zeros(n), rng.normal(size=(n_rows, p))
    for row, noise in zip(rows, rng.normal(size=(n_rows, n)) @ shock.T, strict=True):
        state = move @ state + noise
        row += view @ state
    rows[rng.random(rows.shape) < missing] = np.nan
    return move, shock @ shock.T, view, rows


def ours(verb, *shape):
    from latens import ssm

    move, cov, view, rows = problem(*shape)
    data = {f"y{i}": column.copy() for i, column in enumerate(rows.T)}
    model = ssm.Model(f"""
        initial {{ x ~ normal(zeros({len(move)}), 3) }}
        step    {{ x ~ multi_normal({move.tolist()} @ x, {cov.tolist()}) }}
        observe {{ [{", ".join(data)}] ~ normal({view.tolist()} @ x, 1) }}""")
    if verb == "loglik":
        return Job(partial(model.loglik, data), float)
    run = partial(model.filter, data) if verb == "filter" else partial(model.smooth, data, draws=0)
    return Job(run, lambda result: (result.mean["x"], result.sd["x"] ** 2))


def theirs(univariate, verb, *shape):
    from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

    move, cov, view, rows = problem(*shape)
    p, n = view.shape
    model = KalmanSmoother(
        p, n, design=view, obs_cov=np.eye(p), transition=move, selection=np.eye(n), state_cov=cov
    )
    model.bind(rows)
    model.initialize_known(np.zeros(n), 9 * np.eye(n))
    model.filter_univariate = univariate
    if verb == "loglik":
        return Job(model.loglike, float)
    if verb == "filter":
        model.memory_no_gain = model.memory_no_smoothing = model.memory_no_std_forecast = True
        return Job(model.filter, lambda r: (r.filtered_state.T, np.diagonal(r.filtered_state_cov)))
    model.set_smoother_output(0, smoother_state=True, smoother_state_cov=True)
    return Job(model.smooth, lambda r: (r.smoothed_state.T, np.diagonal(r.smoothed_state_cov)))


def cell(verb, n, n_rows, missing):
    return Cell(
        f"{verb}, {n} state{'s' * (n > 1)}",
        partial(ours, verb, n, n_rows, missing),
        {
            "statsmodels": partial(theirs, False, verb, n, n_rows, missing),
            "statsmodels, univariate": partial(theirs, True, verb, n, n_rows, missing),
        },
        work=n_rows,
        agree=close(1e-8, 1e-8),
        target=10,
    )


def tables():
    cases = [(verb, n) for verb in ("loglik", "filter", "smooth") for n in SHAPES]
    yield Table(
        "Complete rows",
        "ns a row",
        [cell(verb, n, 10_000, 0) for verb, n in cases],
        "Dense models of 1, 4 and 12 states with 1, 2 and 4 columns, on 10,000 rows. `filter` and "
        "`smooth` give means and variances, and no paths. statsmodels runs through its low-level "
        "class, with the outputs that are not needed turned off. Both stop updating the covariance "
        "once it has settled.",
    )
    yield Table(
        "A tenth of the cells missing",
        "ns a row",
        [cell(verb, n, 10_000, 0.1) for verb, n in cases],
        "The same, where the covariance seldom settles.",
    )
