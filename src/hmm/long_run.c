/* How a chain behaves in the long run. */
#include "base/error.h"
#include "base/monitor.h"
#include "hmm/model.h"

#include <string.h>

/* The state reduction of Grassmann, Taksar and Heyman, which never subtracts. States are taken out
 * from the last down, and what led to each is passed on to where it leads. One that leads to no
 * other that is left stays, as the root of a closed class. Row n of the matrix is the start. */
struct reduction {
    size_t n;
    double *matrix;
    double *onward;  /* where the state being taken out leads */
    double *leaving; /* each state's probability of moving to those left; 0 for a root */
};

static bool is_left(const struct reduction *r, size_t state, size_t removing)
{
    return state < removing || (state > removing && (state == r->n || r->leaving[state] == 0));
}

static void remove_state(const struct reduction *r, size_t state)
{
    const size_t n = r->n;
    double *onward = r->onward, leaving = 0;
    for (size_t j = 0; j < n; j++)
        leaving += onward[j] = is_left(r, j, state) ? r->matrix[state * n + j] : 0;
    r->leaving[state] = leaving;
    for (size_t j = 0; j < n && leaving > 0; j++)
        onward[j] /= leaving;
    for (size_t i = 0; i <= n && leaving > 0; i++) {
        double *row = r->matrix + i * n, into = row[state];
        if (into == 0 || !is_left(r, i, state))
            continue;
#pragma omp simd
        for (size_t j = 0; j < n; j++)
            row[j] += into * onward[j];
    }
}

/* Puts states back, weighing each against its root, and shares out what the start gave each root.
 * Weights can span more than a double's range. */
static void restore_states(const struct reduction *r, long double *weights, size_t *roots,
                           double *probs)
{
    const size_t n = r->n;
    long double *totals = weights + n;
    for (size_t k = 0; k < n; k++) {
        weights[k] = r->leaving[k] == 0;
        roots[k] = k;
    }
    for (size_t k = 0; k < n; k++) {
        for (size_t i = 0; i < n && r->leaving[k] > 0; i++) {
            if (is_left(r, i, k) && weights[i] * r->matrix[i * n + k] > 0) {
                weights[k] += weights[i] * r->matrix[i * n + k] / r->leaving[k];
                roots[k] = roots[i];
            }
        }
        totals[roots[k]] += weights[k];
    }
    for (size_t k = 0; k < n; k++)
        probs[k] = weights[k] > 0
                       ? (double)(weights[k] / totals[roots[k]]) * r->matrix[n * n + roots[k]]
                       : 0;
}

latens_status latens_hmm_stationary(const latens_hmm *model, double *probs, latens_error *error)
{
    const size_t n = model->n_states;
    lt_arena arena = {0};
    const struct reduction r = {n, LT_NEW(&arena, double, (n + 1) * n), LT_NEW(&arena, double, n),
                                LT_NEW(&arena, double, n)};
    long double *weights = LT_ZEROED(&arena, long double, 2 * n);
    size_t *roots = LT_NEW(&arena, size_t, n);
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    if (!status) {
        memcpy(r.matrix, model->transition, n * n * sizeof(double));
        memcpy(r.matrix + n * n, model->initial, n * sizeof(double));
    }
    for (size_t state = n; state-- && !status;) {
        remove_state(&r, state);
        status = lt_check_cancel(error);
    }
    if (!status)
        restore_states(&r, weights, roots, probs);
    lt_arena_free(&arena);
    return status;
}

/* Summing the ways out keeps the digits that 1 - stay would lose. */
void latens_hmm_dwell_times(const latens_hmm *model, double *rows)
{
    const size_t n = model->n_states;
    for (size_t i = 0; i < n; i++) {
        double leaving = 0;
        for (size_t j = 0; j < n; j++)
            leaving += j == i ? 0 : model->transition[i * n + j];
        rows[i] = 1 / leaving;
    }
}
