"""Switching regressions beside statsmodels, and the cost of sparse transitions."""

from functools import partial

import numpy as np

from harness import Cell, Job, Table, read_table
from latens import hmm

TITLE = "Richer hidden Markov models"
PEERS = ["statsmodels", "hmmlearn==0.3.3"]
N_SYMBOLS = 8


def hamilton():
    options = {"lags": 4, "centred": True, "tied": ["ar", "sd"]}
    return {"y": read_table("hmm/hamilton_gnp.csv")["growth"]}, 2, options


def federal_funds():
    return {"y": read_table("more/fedfunds.csv")["rate"]}, 2, {"lags": 1, "tied": ["sd"]}


def simulated(n_states, n_rows):
    rng = np.random.default_rng(n_states)
    inputs = {"x": rng.normal(size=n_rows), "z": rng.normal(size=n_rows)}
    emission = hmm.Normal(
        2 * np.arange(n_states),
        rng.uniform(0.7, 1.3, n_states),
        coefficients=rng.normal(size=(n_states, 2)),
        covariates=list(inputs),
    )
    model = hmm.Model("stationary", 0.9 * np.eye(n_states) + 0.1 / n_states, {"y": emission})
    data = {"y": model.sample(inputs=inputs, seed=1).observations, **inputs}
    return data, n_states, {"emission_covariates": list(inputs)}


def latens_fit(make_problem):
    data, n_states, options = make_problem()
    return Job(
        lambda: hmm.fit(data, n_states, "normal", initial="stationary", **options),
        lambda fit: (fit.loglik, fit.model.emission.mean, fit.standard_errors.emission.mean),
    )


def statsmodels_fit(make_problem):
    from statsmodels.tsa.api import MarkovAutoregression, MarkovRegression

    data, n_states, options = make_problem()
    y = data["y"]
    if options.get("centred"):
        make = partial(MarkovAutoregression, y, n_states, options["lags"], switching_ar=False)
    elif options.get("lags"):
        make = partial(MarkovRegression, y[1:], n_states, exog=y[:-1])
    else:
        exog = np.column_stack([data[name] for name in options["emission_covariates"]])
        make = partial(MarkovRegression, y, n_states, exog=exog, switching_variance=True)

    def run():
        fit = make().fit()
        return fit, fit.bse

    def answer(result):
        fit, errors = result
        means = np.array([name.startswith("const[") for name in fit.model.param_names])
        order = np.argsort(fit.params[means])
        return fit.llf, fit.params[means][order], errors[means][order]

    return Job(run, answer)


def same_fit(ours, theirs):
    estimates = all(
        np.allclose(*pair, 0.01, 1e-3) for pair in zip(ours[1:], theirs[1:], strict=True)
    )
    return estimates and abs(ours[0] - theirs[0]) < 1e-3


def fit_cell(label, make_problem):
    peers = {"statsmodels": partial(statsmodels_fit, make_problem)}
    return Cell(label, partial(latens_fit, make_problem), peers, agree=same_fit, target=30)


def sparse_problem(n_states, per_state, banded, n_rows):
    rng = np.random.default_rng(n_states + per_state)
    states = np.arange(n_states)[:, None]
    if banded:
        offsets = np.arange(per_state) - per_state // 2
    else:
        offsets = [rng.choice(n_states, per_state, replace=False) for _ in states]
    transition = hmm.Sparse(
        np.repeat(states, per_state),
        ((states + offsets) % n_states).ravel(),
        rng.dirichlet(np.ones(per_state), n_states).ravel(),
    )
    emission = hmm.Categorical(rng.dirichlet(np.ones(N_SYMBOLS), n_states))
    model = hmm.Model(np.full(n_states, 1 / n_states), transition, emission)
    return model, model.sample(n_rows, seed=1).observations


def latens_sparse(verb, make_problem):
    model, y = make_problem()
    answers = {"loglik": float, "smooth": lambda r: r.loglik, "decode": lambda r: r.logprob}
    return Job(partial(getattr(model, verb), y), answers[verb])


def hmmlearn_sparse(verb, make_problem):
    model, y = make_problem()
    other = hmm.to_hmmlearn(model).set_params(implementation="scaling")
    method = {"loglik": other.score, "smooth": other.score_samples, "decode": other.decode}[verb]
    return Job(partial(method, y[:, None]), lambda r: r if verb == "loglik" else r[0])


def sparse_cells(n_states, per_state, banded):
    n_rows = 1_000_000 // n_states if n_states < 10_000 else 500
    problem = partial(sparse_problem, n_states, per_state, banded, n_rows)
    label = f"{n_states:,} states, {per_state} {'in a band' if banded else 'scattered'}"
    return [
        Cell(
            f"{verb}, {label}",
            partial(latens_sparse, verb, problem),
            {"hmmlearn": partial(hmmlearn_sparse, verb, problem)} if n_states <= 100 else {},
            work=n_rows * n_states * per_state,
        )
        for verb in ("loglik", "smooth", "decode")
    ]


def tables():
    yield Table(
        "Switching regression, with standard errors",
        "ms a fit",
        [
            fit_cell("Hamilton's GNP, 4 centred lags, 135 rows", hamilton),
            fit_cell("federal funds rate, 1 lag, 226 rows", federal_funds),
            fit_cell("2 states, 2 covariates, 5,000 rows", partial(simulated, 2, 5_000)),
            fit_cell("3 states, 2 covariates, 2,000 rows", partial(simulated, 3, 2_000)),
        ],
        note="Both use their defaults and a stationary start: statsmodels climbs from one start,\n"
        "and latens from several. The answers compared are the log-likelihood, and the states'\n"
        "intercepts with their standard errors.",
    )
    sizes = [(100, 3, True), (1_000, 3, True), (10_000, 3, True), (10_000, 31, True)]
    sizes += [(100, 10, False), (1_000, 10, False), (10_000, 10, False)]
    yield Table(
        "Sparse transitions",
        "ns a step and non-zero",
        [cell for size in sizes for cell in sparse_cells(*size)],
        note=f"Non-zeros in each row of the matrix, and {N_SYMBOLS} symbols. hmmlearn works on\n"
        "the full matrix, and is run only at 100 states.",
    )
