#include "hmm/long_run.h"

#include "base/error.h"
#include "base/monitor.h"
#include "hmm/expand.h"

#include <math.h>
#include <string.h>

/* The state reduction of Grassmann, Taksar and Heyman, which never subtracts. States are taken out
 * from the last down, and what led to each is passed on to where it leads. One that leads to no
 * other that is left stays, as the root of a closed class. Row n of the matrix is the start. */
struct reduction {
    lt_arena arena;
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

/* Free the reduction's arena whether or not this fails. */
static latens_status reduce(const latens_hmm *model, const double *start, struct reduction *r,
                            latens_error *error)
{
    const size_t n = model->markov.n_states;
    *r = (struct reduction){.n = n};
    r->matrix = LT_ZEROED(&r->arena, double, (n + 1) * n);
    r->onward = LT_NEW(&r->arena, double, n);
    r->leaving = LT_NEW(&r->arena, double, n);
    if (r->arena.failed)
        return lt_fail_memory(error);
    for (size_t e = 0; e < lt_hmm_n_edges(model); e++) {
        const lt_edge edge = lt_hmm_edge(model, e);
        r->matrix[(size_t)edge.from * n + (size_t)edge.to] += model->steps[edge.place];
    }
    if (start)
        memcpy(r->matrix + n * n, start, n * sizeof(double));
    else
        r->matrix[n * n] = 1;
    latens_status status = LATENS_OK;
    for (size_t state = n; state-- && !status;) {
        remove_state(r, state);
        status = lt_check_cancel(error);
    }
    return status;
}

/* With no `start`, there must be only one answer. */
static latens_status long_run_shares(const latens_hmm *model, const double *start, double *probs,
                                     latens_error *error)
{
    struct reduction r;
    latens_status status = reduce(model, start, &r, error);
    long double *weights = LT_ZEROED(&r.arena, long double, 2 * r.n);
    size_t *roots = LT_NEW(&r.arena, size_t, r.n), n_roots = 0;
    if (!status && r.arena.failed)
        status = lt_fail_memory(error);
    for (size_t k = 0; k < r.n && !status; k++)
        n_roots += r.leaving[k] == 0;
    if (!start && n_roots > 1)
        status = lt_fail(error, LATENS_INPUT,
                         "the start cannot be stationary, as the chain has %zu sets of states that "
                         "it never leaves; give the initial probabilities",
                         n_roots);
    if (!status)
        restore_states(&r, weights, roots, probs);
    lt_arena_free(&r.arena);
    return status;
}

latens_status lt_hmm_only_stationary(const latens_hmm *model, double *probs, latens_error *error)
{
    return long_run_shares(model, NULL, probs, error);
}

/* Solves (I - A) z = b in place, for a b whose stationary mean is 0, with z = 0 at the root. */
static void solve(const struct reduction *r, double *b)
{
    const size_t n = r->n;
    for (size_t state = n; state--;) {
        b[state] = r->leaving[state] > 0 ? b[state] / r->leaving[state] : 0;
        for (size_t i = 0; i < state; i++)
            b[i] += r->matrix[i * n + state] * b[state];
    }
    for (size_t state = 0; state < n; state++) {
        for (size_t j = 0; j < state && r->leaving[state] > 0; j++)
            b[state] += r->matrix[state * n + j] * b[j] / r->leaving[state];
    }
}

/* A change dA moves the stationary p by p dA Z, where Z inverts I - A on vectors of mean 0. So with
 * v = first_states / p, the slope by A[i][j] is p[i] (Z v)[j]. */
latens_status lt_hmm_add_start_steps(const latens_hmm *model, const double *first_states,
                                     double *by_place, latens_error *error)
{
    const double *p = model->chain_initial;
    struct reduction r;
    latens_status status = reduce(model, NULL, &r, error);
    double *z = r.onward, total = 0;
    for (size_t i = 0; i < r.n; i++)
        total += first_states[i];
    for (size_t i = 0; i < r.n && !status; i++)
        z[i] = (p[i] > 0 ? first_states[i] / p[i] : 0) - total;
    if (!status)
        solve(&r, z);
    for (size_t e = 0; e < lt_hmm_n_edges(model) && !status; e++) {
        const lt_edge edge = lt_hmm_edge(model, e);
        by_place[edge.place] +=
            p[edge.from] * model->steps[edge.place] * (z[edge.to] - z[edge.from]);
    }
    lt_arena_free(&r.arena);
    return status;
}

/* Each state's share of time and, unless `leaving` is NULL, of the steps that leave it. */
static latens_status shares_by_state(const latens_hmm *model, double *shares, double *leaving,
                                     latens_error *error)
{
    double *probs = lt_alloc(model->markov.n_states, sizeof *probs);
    latens_status status =
        probs ? long_run_shares(model, model->chain_initial, probs, error) : lt_fail_memory(error);
    memset(shares, 0, model->n_states * sizeof *shares);
    for (size_t i = 0; i < model->markov.n_states && !status; i++)
        shares[lt_hmm_owner(model, i)] += probs[i];
    for (size_t e = 0; leaving && e < lt_hmm_n_edges(model) && !status; e++) {
        const lt_edge edge = lt_hmm_edge(model, e);
        const size_t from = lt_hmm_owner(model, (size_t)edge.from);
        if (from != lt_hmm_owner(model, (size_t)edge.to))
            leaving[from] += probs[edge.from] * model->steps[edge.place];
    }
    lt_free(probs);
    return status;
}

latens_status latens_hmm_stationary(const latens_hmm *model, double *probs, latens_error *error)
{
    return shares_by_state(model, probs, NULL, error);
}

/* Where a transition depends on history, so does a visit's length: this is its long-run mean. */
static void dwell_with_history(const latens_hmm *model, double *rows)
{
    double *leaving = lt_alloc_zeroed(model->n_states, sizeof *leaving);
    const bool known = leaving && !shares_by_state(model, rows, leaving, NULL);
    for (size_t k = 0; k < model->n_states; k++)
        rows[k] = known ? rows[k] / leaving[k] : NAN;
    lt_free(leaving);
}

/* Summing the ways out keeps the digits that 1 - stay would lose. */
static double chance_of_leaving(const latens_hmm *model, const double *probs, size_t state)
{
    const size_t first = model->row_starts[state];
    double leaving = 0;
    for (size_t e = first; e < model->row_starts[state + 1]; e++)
        leaving += lt_hmm_target(model, state, e) == state ? 0 : probs[e - first];
    return leaving;
}

void latens_hmm_dwell_times(const latens_hmm *model, double *rows)
{
    const size_t n = model->n_states, longest = lt_max(model->spec.longest_dwell, 1);
    if (model->spec.order > 1) {
        dwell_with_history(model, rows);
        return;
    }
    for (size_t k = 0; k < n; k++) {
        const double *probs = model->dwell ? model->steps + k * longest * n
                                           : model->transition + model->row_starts[k];
        double reached = 1;
        rows[k] = 0;
        for (size_t d = 1; d < longest; d++, probs += n) {
            rows[k] += reached;
            reached *= probs[k];
        }
        rows[k] += reached > 0 ? reached / chance_of_leaving(model, probs, k) : 0;
    }
}
