/* The public verbs in terms of a job. */
#include "chain/chain.h"

latens_status lt_chain_loglik(lt_chain_job *job, double *loglik, double *per_sequence,
                              latens_error *error)
{
    job->verb = LT_CHAIN_FILTER;
    job->impossible_is_minus_inf = true;
    job->per_sequence = per_sequence;
    latens_status status = lt_chain_run(job, error);
    if (loglik)
        *loglik = job->loglik;
    return status;
}

latens_status lt_chain_filter(lt_chain_job *job, latens_filtered *result, latens_error *error)
{
    job->verb = LT_CHAIN_FILTER;
    job->probs = result->probs;
    job->predicted = result->predicted;
    job->increments = result->increments;
    latens_status status = lt_chain_run(job, error);
    result->loglik = job->loglik;
    return status;
}

latens_status lt_chain_smooth(lt_chain_job *job, latens_smoothed *result, latens_error *error)
{
    job->verb = LT_CHAIN_SMOOTH;
    job->probs = result->probs;
    job->transition_counts = result->transition_counts;
    latens_status status = lt_chain_run(job, error);
    result->loglik = job->loglik;
    return status;
}

latens_status lt_chain_decode(lt_chain_job *job, latens_decoded *result, latens_error *error)
{
    job->verb = LT_CHAIN_DECODE;
    job->paths = result->states;
    latens_status status = lt_chain_run(job, error);
    result->logprob = job->loglik;
    return status;
}

latens_status lt_chain_draw(lt_chain_job *job, size_t n_draws, uint64_t seed, int32_t *paths,
                            latens_error *error)
{
    job->verb = LT_CHAIN_DRAW;
    job->n_draws = n_draws;
    job->paths = paths;
    /* Apart from the stream that sampled the data, should the seed be the same. */
    job->stream = lt_substream(lt_stream_from_seed(seed), UINT64_MAX);
    return lt_chain_run(job, error);
}
