#include "hmm/fit/em.h"

void lt_hmm_counts_init(lt_hmm_counts *counts, const latens_hmm *model, lt_arena *arena)
{
    const size_t n = model->n_states;
    size_t work = n * model->table.n_codes;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++)
        work = lt_max(work, lt_dist_argument_count(part->dist, part->dim) +
                                lt_dist_work_size(part->dist, part->dim));
    *counts = (lt_hmm_counts){.initial = LT_ZEROED(arena, double, n),
                              .transition = LT_ZEROED(arena, double, lt_times(n, n)),
                              .statistics = LT_ZEROED(arena, double, model->n_statistics),
                              .work = LT_NEW(arena, double, work)};
}

latens_status lt_hmm_expect(const latens_hmm *model, const lt_hmm_data *data, lt_hmm_counts *counts,
                            latens_error *error)
{
    const size_t n = model->n_states, n_codes = model->table.n_codes;
    lt_hmm_run run;
    lt_hmm_run_init(&run, model, data);
    run.job.verb = LT_CHAIN_SMOOTH;
    run.job.initial_counts = counts->initial;
    run.job.transition_counts = counts->transition;
    run.job.statistics = n_codes ? counts->work : counts->statistics;
    latens_status status = lt_chain_run(&run.job, error);
    counts->loglik = run.job.loglik;
    for (size_t code = 0; code + 1 < n_codes && !status; code++) {
        for (size_t k = 0; k < n; k++)
            counts->statistics[k * (n_codes - 1) + code] = counts->work[code * n + k];
    }
    return status;
}

double lt_hmm_visits(const lt_hmm_counts *counts, size_t n_states, size_t state)
{
    double total = counts->initial[state];
    for (size_t i = 0; i < n_states; i++)
        total += counts->transition[i * n_states + state];
    return total;
}

static double sum_of(const double *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

double lt_hmm_departures(const lt_hmm_counts *counts, size_t n_states, size_t state)
{
    return sum_of(counts->transition + state * n_states, n_states);
}

static void fit_probabilities(const double *counts, size_t n, double *probs)
{
    const double total = sum_of(counts, n);
    for (size_t i = 0; total >= LT_HMM_NO_COUNT && i < n; i++)
        probs[i] = counts[i] / total;
}

static lt_dist_fit_result fit_part(const lt_hmm_part *part, const lt_hmm_counts *counts,
                                   const double *sd_floor, size_t state)
{
    double *parameters = counts->work;
    const lt_dist_fit_result outcome =
        lt_dist_fit(&part->by_state[state],
                    counts->statistics + part->statistics_offset + state * part->n_statistics, NULL,
                    sd_floor + part->first_column,
                    parameters + lt_dist_argument_count(part->dist, part->dim), parameters);
    lt_hmm_part_store(part, state, parameters);
    return outcome;
}

latens_status lt_hmm_maximise(latens_hmm *model, const lt_hmm_counts *counts,
                              const double *sd_floor, lt_dist_fit_result *outcomes,
                              latens_error *error)
{
    const size_t n = model->n_states;
    fit_probabilities(counts->initial, n, model->initial);
    for (size_t k = 0; k < n; k++) {
        fit_probabilities(counts->transition + k * n, n, model->transition + k * n);
        const bool used = lt_hmm_visits(counts, n, k) >= LT_HMM_NO_COUNT;
        for (size_t i = 0; i < model->n_parts; i++)
            outcomes[i * n + k] =
                used ? fit_part(&model->parts[i], counts, sd_floor, k) : LT_DIST_FIT_EMPTY;
    }
    return lt_hmm_refresh(model, error);
}
