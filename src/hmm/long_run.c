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
    size_t n, width, n_strips;
    /* (n_strips, n + 1): the matrix in runs of `width` entries of a row, NULL while all are 0. */
    double **runs;
    double *onward;  /* where the state being taken out leads */
    size_t *reached; /* the strips of columns that it leads into */
    double *leaving; /* each state's probability of moving to those left; 0 for a root */
};

enum { WIDEST_STRIP = 64 };

static double **runs_at(const struct reduction *r, size_t column)
{
    return r->runs + column / WIDEST_STRIP * (r->n + 1);
}

static double entry(const struct reduction *r, size_t row, size_t column)
{
    const double *run = runs_at(r, column)[row];
    return run ? run[column % WIDEST_STRIP] : 0;
}

/* NULL when memory runs out. */
static double *open_entry(struct reduction *r, size_t row, size_t column)
{
    double **run = runs_at(r, column) + row;
    if (!*run)
        *run = LT_ZEROED(&r->arena, double, r->width);
    return *run ? *run + column % WIDEST_STRIP : NULL;
}

static void add_entry(struct reduction *r, size_t row, size_t column, double value)
{
    double *place = value > 0 ? open_entry(r, row, column) : NULL;
    if (place)
        *place += value;
}

static bool is_left(const struct reduction *r, size_t state, size_t removing)
{
    return state < removing || (state > removing && (state == r->n || r->leaving[state] == 0));
}

/* Fills in `onward`, `reached` and the state's `leaving`. Returns the number of strips reached. */
static size_t find_onward(const struct reduction *r, size_t state)
{
    size_t n_reached = 0;
    double leaving = 0;
    for (size_t first = 0; first < r->n; first += r->width) {
        const double *run = runs_at(r, first)[state];
        double sum = 0;
        for (size_t j = first; run && j < first + r->width; j++)
            sum += r->onward[j] = j < r->n && is_left(r, j, state) ? run[j - first] : 0;
        if (sum > 0)
            r->reached[n_reached++] = first;
        leaving += sum;
    }
    for (size_t s = 0; s < n_reached; s++) {
        for (size_t j = 0; j < r->width; j++)
            r->onward[r->reached[s] + j] /= leaving;
    }
    r->leaving[state] = leaving;
    return n_reached;
}

static void remove_state(struct reduction *r, size_t state)
{
    const size_t n_reached = find_onward(r, state), n = r->n, width = r->width;
    double *const *runs = runs_at(r, state);
    for (size_t i = 0; i <= n; i++) {
        const double into = runs[i] ? runs[i][state % WIDEST_STRIP] : 0;
        if (into == 0 || !is_left(r, i, state))
            continue;
        for (size_t s = 0; s < n_reached; s++) {
            const double *onward = r->onward + r->reached[s];
            double *run = open_entry(r, i, r->reached[s]);
            if (!run)
                return;
#pragma omp simd
            for (size_t j = 0; j < width; j++)
                run[j] += into * onward[j];
        }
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
            const double into = entry(r, i, k);
            if (into > 0 && is_left(r, i, k) && weights[i] * into > 0) {
                weights[k] += weights[i] * into / r->leaving[k];
                roots[k] = roots[i];
            }
        }
        totals[roots[k]] += weights[k];
    }
    for (size_t k = 0; k < n; k++)
        probs[k] =
            weights[k] > 0 ? (double)(weights[k] / totals[roots[k]]) * entry(r, n, roots[k]) : 0;
}

/* Free the reduction's arena whether or not this fails. */
static latens_status reduce(const latens_hmm *model, const double *start, struct reduction *r,
                            latens_error *error)
{
    const size_t n = model->markov.n_states;
    *r = (struct reduction){
        .n = n, .width = lt_min(n, WIDEST_STRIP), .n_strips = lt_ceil_div(n, WIDEST_STRIP)};
    r->runs = LT_ZEROED(&r->arena, double *, (n + 1) * r->n_strips);
    r->onward = LT_NEW(&r->arena, double, r->n_strips * r->width);
    r->reached = LT_NEW(&r->arena, size_t, r->n_strips);
    r->leaving = LT_NEW(&r->arena, double, n);
    for (size_t e = 0; e < lt_hmm_n_edges(model) && !r->arena.failed; e++) {
        const lt_edge edge = lt_hmm_edge(model, e);
        add_entry(r, (size_t)edge.from, (size_t)edge.to, model->steps[edge.place]);
    }
    for (size_t j = 0; j < n && !r->arena.failed; j++)
        add_entry(r, n, j, start ? start[j] : j == 0);
    latens_status status = r->arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t state = n; state-- && !status;) {
        remove_state(r, state);
        status = r->arena.failed ? lt_fail_memory(error) : lt_check_cancel(error);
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
            b[i] += entry(r, i, state) * b[state];
    }
    for (size_t state = 0; state < n; state++) {
        for (size_t j = 0; j < state && r->leaving[state] > 0; j++)
            b[state] += entry(r, state, j) * b[j] / r->leaving[state];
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
static bool dwell_with_history(const latens_hmm *model, double *rows)
{
    double *leaving = lt_alloc_zeroed(model->n_states, sizeof *leaving);
    latens_status status = leaving ? shares_by_state(model, rows, leaving, NULL) : LATENS_MEMORY;
    for (size_t k = 0; k < model->n_states; k++)
        rows[k] = status ? NAN : rows[k] / leaving[k];
    lt_free(leaving);
    return status != LATENS_MEMORY;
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

static double mean_visit(const latens_hmm *model, size_t state)
{
    const size_t n = model->n_states, longest = lt_max(model->spec.longest_dwell, 1);
    const double *probs = model->dwell ? model->steps + state * longest * n
                                       : model->transition + model->row_starts[state];
    double reached = 1, rows = 0;
    for (size_t d = 1; d < longest; d++, probs += n) {
        rows += reached;
        reached *= probs[state];
    }
    return rows + (reached > 0 ? reached / chance_of_leaving(model, probs, state) : 0);
}

bool latens_hmm_dwell_times(const latens_hmm *model, double *rows)
{
    if (model->spec.order > 1)
        return dwell_with_history(model, rows);
    for (size_t k = 0; k < model->n_states; k++)
        rows[k] = mean_visit(model, k);
    return true;
}

/* The first parameter of each family without symbols is its mean. */
bool lt_hmm_dwell_is_cut_short(const latens_hmm *model)
{
    if (!model->dwell || model->dwell->family->symbols)
        return false;
    const lt_hmm_argument *mean = model->dwell->arguments;
    for (size_t k = 0; k < model->n_states; k++) {
        const double own = 1 + model->numbers[mean->offset + k * mean->step];
        if (!(fabs(mean_visit(model, k) - own) <= 1e-3 * own))
            return true;
    }
    return false;
}
