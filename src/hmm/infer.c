/* The verbs that are the chain's, run on a model's emissions. */
#include "base/error.h"
#include "hmm/expand.h"
#include "hmm/run.h"

latens_status latens_hmm_loglik(const latens_hmm *model, const latens_table *data, double *loglik,
                                double *per_sequence, latens_error *error)
{
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    if (!status)
        status = lt_chain_loglik(&call.run.job, loglik, per_sequence, error);
    return lt_hmm_call_close(&call, status);
}

latens_status latens_hmm_filter(const latens_hmm *model, const latens_table *data,
                                latens_filtered *result, latens_error *error)
{
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    if (!status)
        status = lt_chain_filter(&call.run.job, result, error);
    return lt_hmm_call_close(&call, status);
}

latens_status latens_hmm_smooth(const latens_hmm *model, const latens_table *data,
                                latens_smoothed *result, latens_error *error)
{
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    latens_smoothed on_chain = *result;
    if (model->dwell && result->transition_counts)
        on_chain.transition_counts = LT_NEW(&call.arena, double, model->markov.edges.n_places);
    if (!status)
        status = call.arena.failed ? lt_fail_memory(error)
                                   : lt_chain_smooth(&call.run.job, &on_chain, error);
    if (!status && on_chain.transition_counts != result->transition_counts)
        lt_hmm_fold_steps(model, on_chain.transition_counts, result->transition_counts);
    result->loglik = on_chain.loglik;
    return lt_hmm_call_close(&call, status);
}

latens_status latens_hmm_decode(const latens_hmm *model, const latens_table *data,
                                latens_decoded *result, latens_error *error)
{
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    if (!status)
        status = lt_chain_decode(&call.run.job, result, error);
    return lt_hmm_call_close(&call, status);
}

latens_status latens_hmm_sample_paths(const latens_hmm *model, const latens_table *data,
                                      size_t n_draws, uint64_t seed, int32_t *paths,
                                      latens_error *error)
{
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    if (!status)
        status = lt_chain_draw(&call.run.job, n_draws, seed, paths, error);
    return lt_hmm_call_close(&call, status);
}
