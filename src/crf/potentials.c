#include "crf/potentials.h"

#include "base/error.h"
#include "crf/kernels.h"

#include <math.h>

latens_status lt_crf_lay_out(lt_crf_potentials *potentials, lt_arena *arena, latens_error *error)
{
    const size_t n = potentials->n_labels, stride = lt_round_up(n, LT_MOST_LANES);
    potentials->stride = stride;
    potentials->dense_rows = LT_NEW(arena, int32_t, potentials->n_features + 1);
    if (arena->failed)
        return lt_fail_memory(error);
    int32_t n_dense = 0;
    for (size_t f = 0; f <= potentials->n_features; f++) {
        size_t count = potentials->starts[f + 1] - potentials->starts[f];
        potentials->dense_rows[f] = count > 1 && count * LT_MOST_LANES >= stride ? n_dense++ : -1;
    }
    potentials->dense = LT_ZEROED(arena, double, lt_times((size_t)n_dense, stride));
    potentials->row_totals = LT_ZEROED(arena, double, stride);
    potentials->chain_transitions = LT_NEW(arena, double, (n + 1) * n);
    lt_markov_init(&potentials->markov, n, (lt_edges){0}, false, arena);
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

void lt_crf_update_features(const lt_crf_potentials *potentials, size_t first, size_t end)
{
    for (size_t f = first; f < end; f++) {
        if (potentials->dense_rows[f] < 0)
            continue;
        double *row = potentials->dense + (size_t)potentials->dense_rows[f] * potentials->stride;
        for (size_t w = potentials->starts[f]; w < potentials->starts[f + 1]; w++)
            row[potentials->labels[w]] = potentials->weights[w];
    }
}

/* Returns the log of the total. A row that is all forbidden has total 0, so any `probs` will do. */
static double normalize_row(const double *logs, size_t n, double *probs)
{
    double top = -INFINITY, sum = 0;
    for (size_t j = 0; j < n; j++)
        top = fmax(top, logs[j]);
    for (size_t j = 0; j < n; j++)
        sum += probs[j] = top > -INFINITY ? exp(logs[j] - top) : 1;
    for (size_t j = 0; j < n; j++)
        probs[j] /= sum;
    return top + log(sum);
}

void lt_crf_update_transitions(lt_crf_potentials *potentials)
{
    const size_t n = potentials->n_labels;
    lt_markov *markov = &potentials->markov;
    double *probs = potentials->chain_transitions, *totals = potentials->row_totals;
    for (size_t i = 0; i < n; i++) {
        totals[i] = normalize_row(potentials->transition + i * n, n, probs + i * n);
        probs[n * n + i] = 1 / (double)n;
    }
    lt_markov_set(markov, probs + n * n, probs);

    /* A probability that underflowed is not a true zero, and still counts in logs. */
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            const double weight = potentials->transition[i * n + j];
            if (probs[i * n + j] <= 1e-300 && weight > -INFINITY)
                lt_markov_set_tiny(markov, i, j, weight - totals[i]);
        }
    }
}

bool *lt_crf_mark_continuing(const size_t *lengths, size_t n_sequences, size_t n_rows,
                             lt_arena *arena)
{
    bool *continues = LT_NEW(arena, bool, n_rows);
    for (size_t i = 0, row = 0; continues && i < n_sequences; i++) {
        for (size_t left = lengths[i]; left; left--)
            continues[row++] = left > 1;
    }
    return continues;
}

static latens_status fill(const lt_tile_request *tile, double *by_state, latens_error *error)
{
    size_t n_valid = LT_KERNELS(lt_crf_kernels)->score(tile, by_state);
    if (n_valid < tile->count)
        return lt_fail_at_row(error, LATENS_INPUT, tile->first + n_valid,
                              "the features times their weights overflow; scale the values down");
    return LATENS_OK;
}

latens_status lt_crf_run(const lt_crf_lattice *lattice, lt_chain_job *job, latens_error *error)
{
    const lt_crf_potentials *potentials = lattice->potentials;
    const lt_row_source source = {
        .context = lattice, .scratch_size = LT_TILE * potentials->stride, .fill = fill};
    job->markov = &potentials->markov;
    job->source = &source;
    job->n_rows = lattice->n_rows;
    job->lengths = lattice->lengths;
    job->n_sequences = lattice->n_sequences;
    latens_status status = lt_chain_run(job, error);
    job->source = NULL;
    const double log_n_labels = log((double)potentials->n_labels);
    size_t n_started = 0;
    for (size_t i = 0; i < lattice->n_sequences && !status; i++) {
        n_started += lattice->lengths[i] > 0;
        if (job->per_sequence && lattice->lengths[i])
            job->per_sequence[i] += log_n_labels;
    }
    job->loglik += (double)n_started * log_n_labels;
    return status;
}
