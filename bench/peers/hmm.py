"""The HMM suite's jobs, as hmmlearn and dynamax do them at their best."""

import logging
from functools import partial

import numpy as np

from harness import Job
from problems.hmm import UPDATES, path_logprob, symbol_shares


def _hmmlearn_model(problem):
    """Its priors are switched off, so that it makes the plain EM update."""
    from hmmlearn import hmm

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    emission, n_states = problem.emission, len(problem.initial)
    settings = {"implementation": "scaling", "init_params": "", "n_iter": UPDATES, "tol": -np.inf}
    if emission.family == "categorical":
        model = hmm.CategoricalHMM(n_states, n_features=emission.probs.shape[1], **settings)
        model.emissionprob_ = emission.probs.copy()
    else:
        full = emission.family == "multi_normal"
        model = hmm.GaussianHMM(n_states, "full" if full else "diag", covars_prior=0, **settings)
        model.means_ = emission.mean.copy()
        model.covars_ = emission.cov if full else emission.sd**2
    model.startprob_, model.transmat_ = problem.initial.copy(), problem.transition.copy()
    return model


def _hmmlearn_parameters(model):
    if hasattr(model, "emissionprob_"):
        return model.transmat_, model.emissionprob_
    full = model.covariance_type == "full"
    spread = model.covars_ if full else np.sqrt(np.diagonal(model.covars_, axis1=1, axis2=2))
    return model.transmat_, model.means_, spread


def hmmlearn_job(verb, make_problem):
    problem = make_problem()
    model, lengths = _hmmlearn_model(problem), problem.lengths
    y = problem.y.reshape(len(problem.y), -1)
    run, answer = {
        "loglik": (lambda: model.score(y, lengths), float),
        "smooth": (lambda: model.score_samples(y, lengths), tuple),
        "decode": (lambda: model.decode(y, lengths), lambda r: path_logprob(problem, r[1])),
        "sample": (lambda: model.sample(len(y), random_state=1), lambda r: symbol_shares(r[0])),
        "EM": (lambda: _hmmlearn_model(problem).fit(y, lengths), _hmmlearn_parameters),
    }[verb]
    return Job(run, answer, warm_up=False)


def dynamax_job(verb, make_problem):
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother

    def smooth(*chain):
        """Under jit, the transition counts that are not returned are not computed."""
        posterior = hmm_smoother(*chain)
        return posterior.marginal_loglik, posterior.smoothed_probs

    problem = make_problem()
    infer, answer = {
        "loglik": (lambda *chain: hmm_filter(*chain).marginal_loglik, lambda r: float(r.sum())),
        "smooth": (smooth, lambda r: (float(r[0].sum()), np.reshape(np.asarray(r[1]), shape))),
        "decode": (hmm_posterior_mode, lambda r: path_logprob(problem, r)),
    }[verb]
    shape = len(problem.y), len(problem.initial)
    # Compiled in as constants: as arguments, 256 states take ten times as long.
    infer = partial(infer, *jax.device_put((problem.initial, problem.transition)))
    log_likelihoods = np.log(problem.emission.probs).T[problem.y]
    if problem.lengths is not None:
        log_likelihoods = log_likelihoods.reshape(len(problem.lengths), -1, shape[1])
        infer = jax.vmap(infer)
    compiled, rows = jax.jit(infer), jax.device_put(log_likelihoods)
    return Job(lambda: jax.block_until_ready(compiled(rows)), answer)
