#include "hmm/fit/em.h"

#include "hmm/expand.h"
#include "hmm/fit/partitions.h"
#include "hmm/run.h"

#include <string.h>

void lt_hmm_counts_init(lt_hmm_counts *counts, const latens_hmm *model, lt_arena *arena)
{
    const size_t n = model->n_states;
    size_t work = 0;
    for (const lt_hmm_part *part = model->parts; part < lt_hmm_parts_end(model); part++)
        work = lt_max(work, 2 * part->n_values + lt_dist_work_size(part->dist, part->dim));
    *counts = (lt_hmm_counts){.first_states = LT_ZEROED(arena, double, model->markov.n_states),
                              .steps = LT_ZEROED(arena, double, model->markov.edges.n_places),
                              .statistics = LT_ZEROED(arena, double, model->n_statistics),
                              .initial = LT_ZEROED(arena, double, n),
                              .visits = LT_ZEROED(arena, double, n),
                              .departures = LT_ZEROED(arena, double, n),
                              .work = LT_NEW(arena, double, work)};
    counts->transition = model->dwell ? LT_ZEROED(arena, double, n *n) : counts->steps;
}

static void count_by_state(const latens_hmm *model, lt_hmm_counts *counts)
{
    const size_t n = model->n_states;
    memset(counts->initial, 0, n * sizeof(double));
    memset(counts->departures, 0, n * sizeof(double));
    for (size_t i = 0; i < model->markov.n_states; i++)
        counts->initial[lt_hmm_owner(model, i)] += counts->first_states[i];
    memcpy(counts->visits, counts->initial, n * sizeof(double));
    if (model->dwell)
        lt_hmm_fold_steps(model, counts->steps, counts->transition);
    for (size_t row = 0; row < model->n_rows; row++) {
        if (model->dwell) {
            counts->visits[row] += counts->transition[row * (n + 1)];
            counts->transition[row * (n + 1)] = 0;
        }
        double total = 0;
        for (size_t e = model->row_starts[row]; e < model->row_starts[row + 1]; e++) {
            counts->visits[lt_hmm_target(model, row, e)] += counts->transition[e];
            total += counts->transition[e];
        }
        counts->departures[row % n] += total;
    }
}

static latens_status count_on_chain(const latens_hmm *model, const lt_hmm_data *data,
                                    lt_hmm_counts *counts, latens_error *error)
{
    lt_hmm_run run;
    lt_hmm_run_init(&run, model, data);
    run.job.verb = LT_CHAIN_SMOOTH;
    run.job.initial_counts = counts->first_states;
    run.job.transition_counts = counts->steps;
    run.job.statistics = counts->statistics;
    latens_status status = lt_chain_run(&run.job, error);
    if (!status)
        counts->loglik = run.job.loglik;
    return status;
}

latens_status lt_hmm_expect(const latens_hmm *model, const lt_hmm_data *data, lt_hmm_counts *counts,
                            latens_error *error)
{
    latens_status status =
        (data->partitions ? lt_hmm_ask_counts : count_on_chain)(model, data, counts, error);
    if (!status)
        count_by_state(model, counts);
    return status;
}

static void fit_probabilities(const double *counts, size_t n, double *probs)
{
    double total = 0;
    for (size_t i = 0; i < n; i++)
        total += counts[i];
    for (size_t i = 0; total >= LT_HMM_NO_COUNT && i < n; i++)
        probs[i] = counts[i] / total;
}

lt_dist_fit_result lt_hmm_fit_state(const lt_hmm_data *data, const lt_hmm_part *part,
                                    const lt_hmm_counts *counts, const double *sd_floor,
                                    size_t state)
{
    if (counts->visits[state] < LT_HMM_NO_COUNT)
        return LT_DIST_FIT_EMPTY;
    return lt_dist_fit(&part->by_state[state],
                       counts->statistics + part->statistics_offset + state * part->n_statistics,
                       lt_hmm_centre(data, part), sd_floor + part->first_slot,
                       counts->work + part->n_values, counts->work);
}

void lt_hmm_maximise(latens_hmm *model, const lt_hmm_data *data, const lt_hmm_counts *counts,
                     const double *sd_floor, lt_dist_fit_result *outcomes)
{
    const size_t *starts = model->row_starts;
    fit_probabilities(counts->initial, model->n_states, model->initial);
    for (size_t row = 0; row < model->n_rows; row++)
        fit_probabilities(counts->transition + starts[row], starts[row + 1] - starts[row],
                          model->transition + starts[row]);
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        for (size_t k = 0; k < model->n_states; k++, outcomes++) {
            if (part->centred)
                continue;
            *outcomes = lt_hmm_fit_state(data, part, counts, sd_floor, k);
            if (*outcomes != LT_DIST_FIT_EMPTY)
                lt_hmm_part_store(part, counts->work, k, model->numbers);
        }
    }
}
