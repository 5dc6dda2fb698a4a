/* The public chain: log-likelihoods and transitions that the caller gives as arrays. */
#include "base/error.h"
#include "base/number.h"
#include "chain/pieces.h"
#include "data/table.h"

#include <math.h>

struct given {
    lt_arena arena;
    lt_markov markov;
    lt_row_source source;
    lt_chain_job job;
};

static latens_status fill(const lt_tile_request *tile, double *by_state, latens_error *error)
{
    const latens_chain *chain = tile->context;
    const size_t n_states = chain->n_states;
    const double *values = chain->log_likelihoods + tile->first * n_states;
    bool valid = true;
    for (size_t k = 0; k < n_states; k++) {
        for (size_t t = 0; t < tile->count; t++) {
            by_state[k * LT_TILE + t] = values[t * n_states + k];
            valid &= values[t * n_states + k] < INFINITY;
        }
    }
    for (size_t i = 0; !valid && i < tile->count * n_states; i++) {
        if (!(values[i] < INFINITY))
            return lt_fail_at_row(error, LATENS_INPUT, tile->first + i / n_states,
                                  "the log-likelihood of state %zu is %s; for a missing row, give "
                                  "0 in every state",
                                  i % n_states, lt_format_number(values[i]).chars);
    }
    return LATENS_OK;
}

static void fill_steps(const lt_tile_request *tile, double *by_entry)
{
    const latens_chain *chain = tile->context;
    const size_t n = chain->n_states;
    for (size_t t = 0; t < tile->count; t++) {
        for (size_t i = 0; i < n; i++) {
            const double *row = chain->transition + ((tile->first + t) * n + i) * n;
            const double scale = 1 / lt_probability_divisor(row, n);
            for (size_t j = 0; j < n; j++)
                by_entry[(i * n + j) * LT_TILE + t] = row[j] * scale;
        }
    }
}

static latens_status check_matrix(const double *transition, size_t n_states, double *smallest,
                                  latens_error *error)
{
    for (size_t i = 0; i < n_states; i++) {
        if (lt_check_probabilities(transition + i * n_states, n_states, error)) {
            lt_error_within(error, "transition from state %zu", i);
            return LATENS_INPUT;
        }
    }
    *smallest = lt_least_positive(transition, n_states * n_states, *smallest);
    return LATENS_OK;
}

static latens_status check_transitions(const latens_chain *chain, struct given *given,
                                       latens_error *error)
{
    const size_t n = chain->n_states;
    double *smallest = &given->markov.smallest;
    *smallest = 1;
    if (!chain->time_varying)
        return check_matrix(chain->transition, n, smallest, error);
    for (size_t i = 0, first = 0; i < lt_n_sequences(&given->job); i++) {
        const size_t end = first + lt_sequence_length(&given->job, i);
        for (size_t t = first; t + 1 < end; t++) {
            if (check_matrix(chain->transition + t * n * n, n, smallest, error)) {
                lt_error_within(error, "matrix %zu", t);
                return LATENS_INPUT;
            }
        }
        first = end;
    }
    return LATENS_OK;
}

static latens_status open_given(const latens_chain *chain, struct given *given, latens_error *error)
{
    *given = (struct given){.source = {.context = chain, .fill = fill, .fill_steps = fill_steps},
                            .job = {.markov = &given->markov,
                                    .source = &given->source,
                                    .n_rows = chain->n_rows,
                                    .lengths = chain->lengths,
                                    .n_sequences = chain->n_sequences}};
    latens_status status = lt_check_n_states(chain->n_states, error);
    if (!status)
        status = lt_check_lengths(chain->lengths, chain->n_sequences, chain->n_rows, error);
    if (status)
        return status;
    if (lt_check_probabilities(chain->initial, chain->n_states, error)) {
        lt_error_within(error, "initial");
        return LATENS_INPUT;
    }
    const lt_edges edges = chain->time_varying
                               ? (lt_edges){0}
                               : lt_edges_of(chain->transition, chain->n_states, &given->arena);
    lt_markov_init(&given->markov, chain->n_states, edges, chain->time_varying, &given->arena);
    if (given->arena.failed)
        return lt_fail_memory(error);
    status = check_transitions(chain, given, error);
    if (!status)
        lt_markov_set(&given->markov, chain->initial, chain->transition);
    return status;
}

static latens_status close_given(struct given *given, latens_status status)
{
    lt_arena_free(&given->arena);
    return status;
}

latens_status latens_chain_loglik(const latens_chain *chain, double *loglik, double *per_sequence,
                                  latens_error *error)
{
    struct given given;
    latens_status status = open_given(chain, &given, error);
    return close_given(&given,
                       status ? status : lt_chain_loglik(&given.job, loglik, per_sequence, error));
}

latens_status latens_chain_filter(const latens_chain *chain, latens_filtered *result,
                                  latens_error *error)
{
    struct given given;
    latens_status status = open_given(chain, &given, error);
    return close_given(&given, status ? status : lt_chain_filter(&given.job, result, error));
}

latens_status latens_chain_smooth(const latens_chain *chain, latens_smoothed *result,
                                  latens_error *error)
{
    struct given given;
    latens_status status = open_given(chain, &given, error);
    return close_given(&given, status ? status : lt_chain_smooth(&given.job, result, error));
}

latens_status latens_chain_decode(const latens_chain *chain, latens_decoded *result,
                                  latens_error *error)
{
    struct given given;
    latens_status status = open_given(chain, &given, error);
    return close_given(&given, status ? status : lt_chain_decode(&given.job, result, error));
}

latens_status latens_chain_sample_paths(const latens_chain *chain, size_t n_draws, uint64_t seed,
                                        int32_t *paths, latens_error *error)
{
    struct given given;
    latens_status status = open_given(chain, &given, error);
    return close_given(&given,
                       status ? status : lt_chain_draw(&given.job, n_draws, seed, paths, error));
}
