"""Every verb of hidden Markov models, on inputs that nothing was tuned to."""

import logging
import os
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import latens
from harness import Cost, Job, Survey, Verb, close
from harness.chance import path_summary, repeated, within_errors
from latens import hmm
from problems import hmm_awkward as inputs
from suites import hmm_models

TITLE = "Survey: hidden Markov models"
PEERS = ["hmmlearn==0.3.3", "dynamax", "jax", "pandas", "statsmodels"]
ROWS, FEWER_ROWS = (50, 20_000, 200_000), (50, 3_000, 30_000)
UPDATES, DRAWS, LAG = 3, 10, 12
ON_FILES = ["model.json", "data.csv"]

DRAWN = ("sample", "sample_paths")


def visits(paths):
    """The mean and mean square of the states, and how often a path changes state."""
    paths = np.asarray(paths)
    return paths.mean(), np.mean(paths**2), np.mean(np.diff(paths) != 0)


# For each verb: its answer, its command, and its passes over the rows.
VERBS = {
    "loglik": (float, ["loglik"], 1),
    "filter": (lambda r: r.probs, ["filter"], 1),
    "smooth": (lambda r: (r.loglik, r.probs), ["smooth"], 2),
    "decode": (lambda r: r.logprob, ["decode"], 1),
    "residuals": (lambda r: None, ["residuals"], 1),
    "forecast": (lambda r: None, ["forecast", "--steps", 30], 1),
    "sample_paths": (visits, ["sample-paths", "--draws", DRAWS, "--seed", 1], 1),
    "sample": (lambda r: path_summary(r.observations), None, 0),
    "lag": (lambda r: r.lagged[-1], ["smooth", "--lag", LAG], 1 + LAG),
    "EM": (
        lambda r: r.model.transition,
        ["fit", "--max-iter", UPDATES, "--tol", 0, "--start"],
        3 * UPDATES,
    ),
}


def latens_job(verb, make, size):
    given = make(size)
    model, data = given.model, given.arguments()
    run = {
        "forecast": partial(model.forecast, steps=30, **data),
        "sample_paths": lambda seed: model.sample_paths(draws=DRAWS, seed=seed, **data),
        "sample": lambda seed: model.sample(size, seed=seed),
        "lag": lambda: model.online(LAG).extend(data["data"]),
        "EM": partial(hmm.fit, start=model, max_iter=UPDATES, tol=0, **data),
    }.get(verb) or partial(getattr(model, verb), **data)
    return (repeated if verb in DRAWN else Job)(run, VERBS[verb][0])


def as_hmmlearn(given, **settings):
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    other = hmm.to_hmmlearn(given.model)
    if hasattr(other, "covars_prior"):
        settings["covars_prior"] = 0
    return other.set_params(implementation="log" if given.underflows else "scaling", **settings)


def hmmlearn_job(verb, make, size):
    given = make(size)
    other = as_hmmlearn(given, n_iter=UPDATES, tol=-np.inf)
    if verb == "sample":
        return repeated(lambda seed: other.sample(size, seed), lambda r: path_summary(r[0]))
    stored = pickle.dumps(other)
    y = given.y.reshape(size, -1).astype(float if hasattr(other, "means_") else int)

    def data():
        if given.frame is None:
            return y, given.lengths
        import pandas as pd

        codes = pd.Index(given.model.emission.symbols).get_indexer(given.frame["y"])
        return codes[:, None], np.bincount(pd.factorize(given.frame["id"])[0])

    run, answer = {
        "loglik": (lambda: other.score(*data()), float),
        "smooth": (lambda: other.score_samples(*data()), tuple),
        "decode": (lambda: other.decode(*data()), lambda r: r[0]),
        "EM": (lambda: pickle.loads(stored).fit(*data()), lambda r: r.transmat_),
    }[verb]
    return Job(run, answer, warm_up=False)


def dynamax_job(verb, make, size):
    """For one normal column, whose log-likelihoods are compiled in."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax import hidden_markov_model as dynamax
    from jax import numpy as jnp

    given = make(size)
    model, emission = given.model, given.model.emission

    def infer(y, seed=None):
        scores = jax.scipy.stats.norm.logpdf(y[:, None], emission.mean, emission.sd)
        scores = jnp.where(jnp.isnan(y[:, None]), 0, scores)
        chain = jnp.array(model.initial), jnp.array(model.transition), scores
        if verb == "sample_paths":
            keys = jax.random.split(jax.random.key(seed), DRAWS)
            return jax.vmap(lambda key: dynamax.hmm_posterior_sample(key, *chain)[1])(keys)
        if verb == "lag":
            return dynamax.hmm_fixed_lag_smoother(*chain, LAG + 1).smoothed_probs[:, 0]
        filtered = dynamax.hmm_filter(*chain)
        return filtered.filtered_probs if verb == "filter" else filtered.marginal_loglik

    batched = given.lengths is not None
    compiled = jax.jit(jax.vmap(infer) if batched else infer)
    y = jax.device_put(given.y.reshape(len(given.lengths), -1) if batched else given.y)
    if verb == "sample_paths":
        return repeated(lambda seed: jax.block_until_ready(compiled(y, seed)), visits)
    answers = {"loglik": lambda r: float(r.sum()), "lag": lambda r: np.asarray(r[-1])}
    return Job(lambda: jax.block_until_ready(compiled(y)), answers.get(verb, np.asarray))


def command(verb, make, size):
    options = make(size).write()
    if verb == "sample":
        return ["hmm", "sample", "model.json", "--rows", size, "--seed", 1]
    return ["hmm", *VERBS[verb][1], *ON_FILES, *options]


def cost(verb, make, size):
    """Each pass has a product for each non-zero transition, and for each state and column."""
    given = make(size)
    model, n_columns = given.model, given.y.size // size
    n_states = len(model.states)
    n_steps = np.count_nonzero(model.transition) * (model.longest_dwell or 1)
    written = {"filter": 2 * n_states + 1, "smooth": n_states, "lag": 3 * n_states + 1}
    written |= {"decode": 0.5, "residuals": n_columns, "sample_paths": DRAWS / 2, "sample": 0.5}
    return Cost(
        size * VERBS[verb][2] * (n_steps + n_states * n_columns),
        8 * size * (n_columns + written.get(verb, 0)),
    )


def row(verb, label, make, peers=("hmmlearn",), sizes=ROWS, peer_sizes=2):
    jobs = {"hmmlearn": hmmlearn_job, "dynamax": dynamax_job}
    return Verb(
        f"{verb}, {label}",
        sizes,
        partial(latens_job, verb, make),
        {peer: partial(jobs[peer], verb, make) for peer in peers},
        partial(command, verb, make),
        partial(cost, verb, make),
        within_errors if verb in DRAWN else close(1e-7, 1e-7),
        peer_sizes,
    )


def inference():
    both, dynamax = ("hmmlearn", "dynamax"), ("dynamax",)
    return [
        row("loglik", "5 normal states", inputs.normal, both, peer_sizes=3),
        row("filter", "5 normal states", inputs.normal, dynamax),
        row("smooth", "5 normal states", inputs.normal, peer_sizes=3),
        row("decode", "5 normal states", inputs.normal, peer_sizes=3),
        row("sample", "5 normal states", inputs.normal, sizes=FEWER_ROWS),
        row("sample_paths", "10 draws", inputs.normal, dynamax),
        row("forecast", "30 steps", inputs.normal, ()),
        row("residuals", "normal", inputs.normal, ()),
        row("residuals", "counts", inputs.counts, ()),
        row("smooth", "37 states", inputs.symbols, sizes=FEWER_ROWS),
        row("decode", "37 states", inputs.symbols, sizes=FEWER_ROWS),
        row("loglik", "sequences of 5", inputs.short, both, FEWER_ROWS),
        row("smooth", "ragged", inputs.ragged),
        row("loglik", "missing cells", inputs.missing, dynamax),
        row("smooth", "sticky", inputs.sticky),
        row("loglik", "left to right", inputs.left_to_right),
        row("smooth", "left to right", inputs.left_to_right),
        row("decode", "left to right", inputs.left_to_right),
        row("smooth", "outliers in a ring", inputs.outliers),
        row("loglik", "40 columns", inputs.wide, sizes=(50, 1_000, 10_000)),
        row("loglik", "DataFrame of strings", inputs.strings),
        row("smooth", "order 3", inputs.history, ()),
        row("smooth", "dwell times", inputs.dwell, (), FEWER_ROWS),
        row("smooth", "covariates", inputs.covariates, ()),
        row("lag", "5 normal states", inputs.normal, dynamax, FEWER_ROWS),
        row("lag", "outliers in a ring", inputs.outliers, (), FEWER_ROWS),
        row("lag", "dwell times", inputs.dwell, (), FEWER_ROWS),
        row("lag", "covariates", inputs.covariates, (), FEWER_ROWS),
        Verb("online, a row at a time", (10, 300, 3_000), one_at_a_time),
        Verb("lag, as deep as a tenth of the rows", (50, 2_000, 20_000), deep_lag),
    ]


def one_at_a_time(size):
    given = inputs.normal(size)
    rows = given.y.tolist()

    def run():
        online = given.model.online()
        return [online.update(value) for value in rows][-1].loglik

    return run


def deep_lag(size):
    given = inputs.normal(size)
    return lambda: given.model.online(size // 10).extend(given.y).loglik


def default_fit(size):
    y = inputs.overlapping(size).y
    return lambda: hmm.fit(y, 3, "normal").loglik


def default_fit_command(size):
    inputs.overlapping(size).write()
    return ["hmm", "fit", "data.csv", "--states", 3, "--emission", "normal"]


def posterior(size):
    given = inputs.counts(size)
    options = {"chains": 2, "draws": 100, "warmup": 50, "seed": 1}
    return Job(partial(hmm.posterior, given.model, given.y, **options), lambda r: None)


def posterior_command(size):
    inputs.counts(size).write()
    options = ["--chains", 2, "--draws", 100, "--warmup", 50, "--seed", 1]
    return ["hmm", "posterior", *ON_FILES, *options]


def with_errors(fit, size):
    return fit(partial(hmm_models.simulated, 2, size))


def estimation():
    return [
        row("EM", "5 normal states", inputs.normal),
        row("EM", "sequences of 5", inputs.short, sizes=FEWER_ROWS),
        row("EM", "outliers in a ring", inputs.outliers, sizes=(400, 3_000, 30_000)),
        row("EM", "20,000 symbols", inputs.vocabulary),
        Verb("fit, overlapping states", (50, 5_000, 50_000), default_fit, {}, default_fit_command),
        Verb(
            "fit, with standard errors",
            (150, 700, 7_000),
            partial(with_errors, hmm_models.latens_fit),
            {"statsmodels": partial(with_errors, hmm_models.statsmodels_fit)},
            agree=hmm_models.same_fit,
            peer_sizes=2,
        ),
        Verb("posterior, 300 sweeps", (50, 2_000, 20_000), posterior, {}, posterior_command),
    ]


def stored_model(size):
    """Its size is that of its table of probabilities."""
    model = inputs.symbols(1, 5, size // 5).model
    model.save("model.json")
    return model


def on_model(action, size):
    return Job(partial(action, stored_model(size)), lambda r: None)


def summary_command(size):
    stored_model(size)
    return ["hmm", "summary", "model.json"]


def as_frame(size):
    given = inputs.normal(size)
    return Job(given.model.smooth(given.y).to_pandas, lambda r: None)


def importing(module, _size):
    """A first run leaves compiled files, as installing would."""
    paths = {"PYTHONPATH": str(Path(latens.__file__).parents[1])}
    environment = os.environ | paths | {"PYTHONDONTWRITEBYTECODE": ""}
    line = [sys.executable, "-c", f"import {module}"]
    return Job(partial(subprocess.run, line, env=environment, check=True), lambda r: r.returncode)


def handling():
    numbers = (30, 10_000, 100_000)
    return [
        Verb("save", numbers, partial(on_model, lambda model: model.save("saved.json"))),
        Verb("load", numbers, partial(on_model, lambda _: hmm.load("model.json"))),
        Verb("print", numbers, partial(on_model, str), {}, summary_command),
        Verb("to_pandas, smoothed", ROWS, as_frame),
        Verb(
            "start-up and import",
            (1, 1, 1),
            partial(importing, "latens.hmm"),
            {"hmmlearn": partial(importing, "hmmlearn.hmm")},
            lambda _: ["--version"],
            peer_sizes=1,
        ),
    ]


def tables():
    yield Survey(
        "Inference",
        inference(),
        note="Sizes are rows. hmmlearn scales, unless that underflows; dynamax runs under `jit`\n"
        f"with x64. `lag` smooths {LAG} rows back.",
    )
    yield Survey(
        "Estimation",
        estimation(),
        note=f"Sizes are rows. EM makes {UPDATES} updates; the fits have their defaults.",
    )
    yield Survey(
        "Files, printing and start-up",
        handling(),
        note="Sizes are a model's numbers, or rows. The import is a whole Python process.",
    )
