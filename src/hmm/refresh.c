/* Checking a model's numbers, and deriving from them what inference needs. */
#include "base/error.h"
#include "hmm/dwell.h"
#include "hmm/expand.h"
#include "hmm/long_run.h"

#include <math.h>
#include <string.h>

static latens_status settle_probabilities(double *probs, size_t count, latens_error *error)
{
    if (lt_check_probabilities(probs, count, error))
        return LATENS_INPUT;
    const double divisor = lt_probability_divisor(probs, count);
    for (size_t i = 0; divisor != 1 && i < count; i++)
        probs[i] /= divisor;
    return LATENS_OK;
}

static latens_status settle_row(latens_hmm *model, size_t row, latens_error *error)
{
    const size_t first = model->row_starts[row], state = row % model->n_states;
    double *probs = model->transition + first;
    latens_status status = settle_probabilities(probs, model->row_starts[row + 1] - first, error);
    if (!status && model->dwell && probs[state] != 0)
        status = lt_fail(error, LATENS_INPUT,
                         "entry %zu is %g, but with dwell times a visit that ends leads to another "
                         "state, so it must be 0",
                         state, probs[state]);
    if (status)
        lt_error_within(error, "transition row %zu (from state \"%s\")", row,
                        model->spec.states[state]);
    return status;
}

static latens_status settle_covariates(latens_hmm *model, latens_error *error)
{
    for (size_t c = 0; c < model->spec.n_covariates; c++) {
        bool finite = isfinite(model->centres[c]);
        for (size_t e = 0; e < model->n_transitions; e++)
            finite &= isfinite(model->coefficients[c * model->n_transitions + e]) != 0;
        if (!finite)
            return lt_fail(error, LATENS_INPUT,
                           "the coefficients and the centre of covariate \"%s\" must be finite",
                           model->spec.covariates[c]);
    }
    for (size_t e = 0; model->log_transition && e < model->n_transitions; e++)
        model->log_transition[e] = log(model->transition[e]);
    return LATENS_OK;
}

/* A centred regression is, in each state of the chain, a plain one with another intercept. */
static latens_status prepare_state(latens_hmm *model, const lt_hmm_part *part, size_t i,
                                   latens_error *error)
{
    const size_t state = part->centred ? lt_hmm_owner(model, i) : i;
    for (const lt_hmm_argument *a = part->arguments; a < part->arguments + part->n_arguments; a++) {
        if (a->range == LT_HMM_SIMPLEX &&
            settle_probabilities(model->numbers + a->offset + state * a->step, a->size, error))
            return LATENS_INPUT;
    }
    double *storage = part->storage + i * lt_dist_fixed_size(part->dist, part->dim);
    lt_hmm_part_load(part, model->numbers, state, storage);
    for (size_t lag = 1; part->centred && lag <= part->lags; lag++) {
        const size_t earlier = lt_hmm_earlier_state(model, i, lag);
        storage[0] -= storage[1 + lag] *
                      model->numbers[part->arguments->offset + earlier * part->arguments->step];
    }
    lt_dist_fault fault;
    if (lt_dist_prepare(part->dist, part->dim, storage, storage, &part->by_state[i], &fault))
        return LATENS_OK;
    char text[256];
    lt_dist_fault_text(part->dist, part->dim, &fault, text, sizeof text);
    return lt_fail(error, LATENS_INPUT, "%s", text);
}

static latens_status prepare_part(latens_hmm *model, const lt_hmm_part *part, latens_error *error)
{
    for (size_t i = 0; i < part->n_fixed; i++) {
        if (!prepare_state(model, part, i, error))
            continue;
        const char *state = model->spec.states[part->centred ? lt_hmm_owner(model, i) : i];
        if (part == model->dwell)
            lt_error_within(error, "dwell times of state \"%s\"", state);
        else
            lt_error_within(error, "emission of column %s in state \"%s\"",
                            lt_hmm_column_label(model, part->first_column).chars, state);
        return LATENS_INPUT;
    }
    return LATENS_OK;
}

static latens_status set_initial(latens_hmm *model, latens_error *error)
{
    if (!model->spec.stationary) {
        latens_status status = settle_probabilities(model->initial, model->n_states, error);
        if (status)
            lt_error_within(error, "initial");
        for (size_t k = 0; k < model->n_states; k++)
            model->chain_initial[lt_hmm_entry_state(model, k)] = model->initial[k];
        return status;
    }
    latens_status status = lt_hmm_only_stationary(model, model->chain_initial, error);
    memset(model->initial, 0, model->n_states * sizeof(double));
    for (size_t i = 0; i < model->markov.n_states; i++)
        model->initial[lt_hmm_owner(model, i)] += model->chain_initial[i];
    return status;
}

latens_status lt_hmm_refresh(latens_hmm *model, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t row = 0; row < model->n_rows && !status; row++)
        status = settle_row(model, row, error);
    if (!status)
        status = settle_covariates(model, error);
    for (const lt_hmm_part *part = model->parts; part < lt_hmm_parts_end(model) && !status; part++)
        status = prepare_part(model, part, error);
    if (!status && model->dwell)
        status = lt_hmm_dwell_steps(model, error);
    if (!status)
        status = set_initial(model, error);
    if (status)
        return status;
    lt_markov_set(&model->markov, model->chain_initial, model->steps);
    if (model->dwell)
        lt_hmm_dwell_set_tiny(model);
    if (model->table.n_codes)
        lt_code_table_set(&model->table, &model->markov,
                          model->numbers + model->parts->arguments->offset);
    return LATENS_OK;
}
