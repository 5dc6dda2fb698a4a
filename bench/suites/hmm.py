"""Hidden Markov models, beside hmmlearn and dynamax."""

from functools import partial

import numpy as np

import latens
from harness import Cell, Job, Table, close, memory_job
from peers.hmm import dynamax_job, hmmlearn_job
from problems.hmm import UPDATES, categorical, gaussian, path_logprob, symbol_shares

TITLE = "Hidden Markov models"
PEERS = ["hmmlearn==0.3.3", "dynamax", "jax"]
VERBS = ["loglik", "smooth", "decode", "EM"]
LONG_ROWS = 100_000_000


def latens_job(verb, make_problem):
    problem = make_problem()
    model, y, lengths = problem.model(), problem.y, problem.lengths
    if verb == "loglik":
        return lambda: model.loglik(y, lengths=lengths)
    if verb == "smooth":
        return Job(lambda: model.smooth(y, lengths=lengths), lambda r: (r.loglik, r.probs))
    if verb == "decode":
        return Job(
            lambda: model.decode(y, lengths=lengths), lambda r: path_logprob(problem, r.states)
        )
    if verb == "sample":
        return Job(lambda: model.sample(len(y), seed=1), lambda r: symbol_shares(r.observations))
    return Job(
        lambda: latens.hmm.fit(y, lengths=lengths, start=model, max_iter=UPDATES, tol=0),
        lambda r: (r.model.transition, *r.model.emission.parameters.values()),
    )


def cell(verb, label, make_problem, n_rows, target=3, peers=("hmmlearn", "dynamax")):
    jobs = {"hmmlearn": hmmlearn_job, "dynamax": dynamax_job}
    return Cell(
        f"{verb}, {label}",
        partial(latens_job, verb, make_problem),
        {peer: partial(jobs[peer], verb, make_problem) for peer in peers},
        work=n_rows * (UPDATES if verb == "EM" else 1),
        agree=close(0, 0.02) if verb == "sample" else close(1e-9, 1e-8),
        target=target,
    )


def categorical_cells(n_states, n_sequences, length, ragged=False):
    label = f"{n_states} states, {n_sequences:,} x {'about ' * ragged}{length:,}"
    problem = partial(categorical, n_states, n_sequences, length, ragged)
    return [
        cell(verb, label, problem, n_sequences * length, peers=["hmmlearn"])
        if verb == "EM" or ragged
        else cell(verb, label, problem, n_sequences * length)
        for verb in VERBS
    ]


def gaussian_cell(n_states, n_columns, full, n_rows):
    kind = "1 normal column" if n_columns == 1 else f"{n_columns} normal columns"
    label = f"{n_states} states, {kind}{', full covariance' * full}, 1 x {n_rows:,}"
    problem = partial(gaussian, n_states, n_columns, full, n_rows)
    return cell("EM", label, problem, n_rows, peers=["hmmlearn"])


def our_memory(verb, n_rows):
    problem = categorical(4, 1, 1_000_000)
    model, y = problem.model(), np.tile(problem.y.astype(np.uint8), n_rows // 1_000_000)
    jobs = {
        "loglik": lambda: model.loglik(y),
        "decode": lambda: model.decode(y).logprob,
        "fit": lambda: latens.hmm.fit(y, start=model, max_iter=1, tol=0).loglik,
    }
    output = n_rows * np.dtype(np.int32).itemsize / 1e6 if verb == "decode" else 0
    return memory_job(jobs[verb], output)


def memory_cell(verb, n_rows, target=None):
    return Cell(f"{verb}, {n_rows:,} symbols", partial(our_memory, verb, n_rows), target=target)


def tables():
    sizes = [(2, 1, 1_000_000), (4, 1, 1_000_000), (16, 1, 200_000), (64, 1, 50_000)]
    sizes += [(256, 1, 5_000), (4, 5_000, 200), (16, 1_000, 200), (64, 250, 200)]
    normal = [(3, 1, False, 500_000), (8, 8, True, 50_000), (16, 13, False, 50_000)]
    yield Table(
        "Inference and fitting",
        "ns a step",
        [c for size in sizes for c in categorical_cells(*size)]
        + [gaussian_cell(*size) for size in normal],
        note="Sequences x rows, with 8 symbols unless the columns are normal. hmmlearn uses\n"
        '`implementation="scaling"`. dynamax runs under `jit` and `vmap` with x64, and is handed\n'
        "each row's log-likelihoods, which the others must look up in their time. EM is a fit of\n"
        f"{UPDATES} updates, per update; latens also scores the fitted model within that time.",
        target=15,
    )
    odd = [(3, 1, 500_000), (7, 1, 200_000), (25, 1, 50_000), (100, 1, 10_000)]
    odd += [(4, 2_000, 200, True), (16, 500, 200, True)]
    yield Table(
        "Odd state counts and ragged lengths",
        "ns a step",
        [c for size in odd for c in categorical_cells(*size)],
        note="Ragged lengths are log-normal, and have no dynamax, as `vmap` needs one length.",
    )
    short = partial(categorical, 2, 1, 300)
    short_cell = cell("loglik", "2 states, 1 x 300", short, 1, target=20, peers=["hmmlearn"])
    yield Table("A short call", "us a call", [short_cell])
    draw = partial(categorical, 2, 1, 100_000)
    yield Table(
        "Sampling",
        "ns a step",
        [cell("sample", "2 states, 1 x 100,000", draw, 100_000, target=300, peers=["hmmlearn"])],
        note="The answers compared are the shares of the symbols.",
    )
    yield Table(
        "Memory",
        "MB",
        [memory_cell("loglik", n_rows) for n_rows in (1_000_000, LONG_ROWS)]
        + [memory_cell(verb, LONG_ROWS, target=1000) for verb in ("decode", "fit")],
        note="The rise in peak resident memory, beyond input and output, with 4 states.",
    )
