"""Linear-Gaussian models that nothing was tuned to, as text and in statsmodels."""

from functools import cache
from typing import NamedTuple

import numpy as np


class Linear(NamedTuple):
    text: str
    rows: np.ndarray
    matrices: dict
    """For statsmodels. The first state is called x, and all start as independent normals."""
    start: np.ndarray
    """Their variances."""
    inputs: tuple = ()

    @property
    def data(self):
        columns = {f"y{i}": column.copy() for i, column in enumerate(self.rows.T)}
        return columns | dict(self.inputs)

    def statsmodels(self, **settings):
        from statsmodels.tsa.statespace.simulation_smoother import SimulationSmoother

        n, n_shocks = np.shape(self.matrices["selection"])
        model = SimulationSmoother(self.rows.shape[1], n, n_shocks, **settings)
        model.bind(self.rows)
        for name, matrix in self.matrices.items():
            model[name] = np.asarray(matrix, float)
        model.initialize_known(np.zeros(n), np.diag(self.start))
        return model


def matrices(transition, selection, design, noise_var=1.0):
    return {
        "transition": transition,
        "selection": selection,
        "state_cov": np.eye(np.shape(selection)[-1]),
        "design": design,
        "obs_cov": noise_var * np.eye(len(design)),
    }


def wandering(n_rows, n_columns=1, missing=0.0):
    rng = np.random.default_rng(n_rows)
    rows = 0.5 * rng.normal(size=(n_rows, 1)).cumsum(axis=0) + rng.normal(size=(n_rows, n_columns))
    rows[rng.random(rows.shape) < missing] = np.nan
    return rows


@cache
def level(n_rows):
    text = """
        param noise_var = 1 in (0, inf) ~ gamma(2, 1)
        param drift_var = 0.25 in (0, inf) ~ gamma(2, 1)
        initial { x ~ normal(0, 10) }
        step    { x ~ normal(x, sqrt(drift_var)) }
        observe { y0 ~ normal(x, sqrt(noise_var)) }"""
    return Linear(text, wandering(n_rows), matrices([[1]], [[0.5]], [[1]]), np.array([100.0]))


@cache
def seasonal(n_rows, period, missing=0.03):
    """A level, and a season that is minus the sum of the rest of its period."""
    text = f"""
        initial {{
          x ~ normal(0, 10)
          season ~ normal(0, 10)
          {"; ".join(f"season[-{k}] ~ normal(0, 10)" for k in range(1, period - 1))}
        }}
        step {{
          x ~ normal(x, 0.5)
          season ~ normal(-{" - ".join(f"season[-{k}]" for k in range(1, period))}, 0.1)
        }}
        observe {{ y0 ~ normal(x + season, 1) }}"""
    move = np.eye(period, k=-1)
    move[0, 0], move[1, 0], move[1, 1:] = 1, 0, -1
    view = np.eye(period)[:2].sum(axis=0, keepdims=True)
    parts = matrices(move, np.eye(period, 2) * [0.5, 0.1], view)
    return Linear(text, wandering(n_rows, 1, missing), parts, np.full(period, 100.0))


@cache
def factors(n_rows, n=3, n_columns=25):
    view = 1 + np.random.default_rng(1).normal(size=(n_columns, n))
    names = ", ".join(f"y{i}" for i in range(n_columns))
    text = f"""
        initial {{ x ~ normal(zeros({n}), 10) }}
        step    {{ x ~ normal(0.97 * x, 0.5) }}
        observe {{ [{names}] ~ normal({view.tolist()} @ x, 1) }}"""
    parts = matrices(0.97 * np.eye(n), 0.5 * np.eye(n), view)
    return Linear(text, wandering(n_rows, n_columns, 0.2), parts, np.full(n, 100.0))


@cache
def regression(n_rows, n=5):
    """Coefficients that drift."""
    inputs = {f"u{i}": np.random.default_rng(i).normal(size=n_rows) for i in range(n)}
    text = f"""
        input {", ".join(inputs)}
        initial {{ x ~ normal(zeros({n}), 10) }}
        step    {{ x ~ normal(x, 0.1) }}
        observe {{ y0 ~ normal([{", ".join(inputs)}] @ x, 1) }}"""
    parts = matrices(np.eye(n), 0.1 * np.eye(n), np.array([list(inputs.values())]))
    return Linear(text, wandering(n_rows), parts, np.full(n, 100.0), tuple(inputs.items()))


@cache
def uneven(n_rows):
    gaps = np.random.default_rng(1).exponential(size=n_rows)
    text = """
        time day
        initial { x ~ normal(0, 10); speed ~ normal(0, 10) }
        step    { x = x + dt * speed; speed ~ normal(speed, 0.2 * sqrt(dt)) }
        observe { y0 ~ normal(x, 1) }"""
    days = gaps.cumsum()
    gaps = np.diff(days, append=days[-1])
    move = np.eye(2)[..., None] + np.eye(2, k=1)[..., None] * gaps
    parts = matrices(move, [[0], [0.2]], [[1, 0]]) | {"state_cov": gaps[None, None]}
    return Linear(text, wandering(n_rows), parts, np.full(2, 100.0), (("day", days),))


def components(rows):
    """The level model, for statsmodels' higher verbs."""
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    model = UnobservedComponents(rows, "llevel", loglikelihood_burn=0)
    model.ssm.initialize_known(np.zeros(1), 100 * np.eye(1))
    return model


def panel_loglik(table):
    """The level model on every series at once; they have one length."""
    ordered = table.sort_values("site", kind="stable")["y0"].to_numpy()
    y = ordered.reshape(table["site"].nunique(), -1)
    mean, variance, total = np.zeros(len(y)), np.full(len(y), 100.0), 0
    for row in y.T:
        error, spread = row - mean, variance + 1
        total -= 0.5 * (np.log(2 * np.pi * spread) + error**2 / spread).sum()
        mean, variance = mean + variance / spread * error, variance / spread + 0.25
    return total
