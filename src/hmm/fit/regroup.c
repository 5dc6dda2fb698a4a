#include "hmm/fit/regroup.h"

#include "base/error.h"
#include "hmm/fit/clusters.h"

#include <math.h>

/* The sample's runs meet at steps that the fit may rule out. */
static const double leak = 1e-3;

struct regrouping {
    const latens_hmm *fit;
    const lt_hmm_survey *survey;
    lt_arena *arena;
    double *scores; /* (rows, K) */
    int32_t *path;
    /* By state: what its rows would lose in other states, and their mean score in it. */
    double *worth, *sharpness;
};

/* Among the histories of states, that which holds one state throughout. */
static size_t long_visit(size_t state, size_t n_states, size_t n_histories)
{
    return (n_histories - 1) / (n_states - 1) * state;
}

static bool score_rows(const struct regrouping *r)
{
    const size_t n = r->survey->n_rows, n_states = r->fit->n_states;
    double *own = LT_NEW(r->arena, double, n);
    double *shared = LT_NEW(r->arena, double, LT_DIST_MOST_SHARED *n);
    for (const lt_hmm_part *part = r->fit->parts; part < r->fit->parts + r->fit->n_parts; part++) {
        lt_dist_rows rows = {n, (const double *const *)r->survey->columns + part->first_slot, NULL,
                             LT_NEW(r->arena, double, lt_dist_work_size(part->dist, part->dim))};
        if (r->arena->failed)
            return false;
        rows.shared = lt_dist_share(part->by_state, &rows, shared);
        for (size_t k = 0; k < n_states; k++) {
            lt_dist_score(&part->by_state[long_visit(k, n_states, part->n_fixed)], &rows, false,
                          own);
            for (size_t t = 0; t < n; t++)
                r->scores[t * n_states + k] += fmax(own[t], -1e100);
        }
    }
    return true;
}

static latens_status decode_rows(const struct regrouping *r, latens_error *error)
{
    const size_t n = r->fit->n_states;
    double *initial = LT_NEW(r->arena, double, n), *transition = LT_NEW(r->arena, double, n *n);
    if (r->arena->failed || !score_rows(r))
        return lt_fail_memory(error);
    for (size_t i = 0; i < n; i++) {
        const double *steps = r->fit->transition + long_visit(i, n, r->fit->n_rows) * n;
        initial[i] = 1 / (double)n;
        for (size_t j = 0; j < n; j++)
            transition[i * n + j] = (1 - leak) * steps[j] + leak / (double)n;
    }
    const latens_chain chain = {n, r->survey->n_rows, initial, transition,
                                .log_likelihoods = r->scores};
    return latens_chain_decode(&chain, &(latens_decoded){.states = r->path}, error);
}

static size_t next_best(const struct regrouping *r, size_t row)
{
    const size_t n = r->fit->n_states, own = (size_t)r->path[row];
    size_t best = !own;
    for (size_t k = best; k < n; k++)
        best = k != own && r->scores[row * n + k] > r->scores[row * n + best] ? k : best;
    return best;
}

static void judge_states(const struct regrouping *r, double *counts)
{
    const size_t n = r->fit->n_states;
    for (size_t t = 0; t < r->survey->n_rows; t++) {
        const size_t own = (size_t)r->path[t];
        const double score = r->scores[t * n + own];
        r->worth[own] += score - r->scores[t * n + next_best(r, t)];
        r->sharpness[own] += score;
        counts[own]++;
    }
    for (size_t k = 0; k < n; k++)
        r->sharpness[k] = counts[k] > 1 ? r->sharpness[k] / counts[k] : INFINITY;
}

/* The state with so many before it, from the least value up, not counting `skipped`. */
static size_t state_of_rank(const double *values, size_t n, size_t rank, size_t skipped)
{
    for (size_t k = 0;; k++) {
        size_t before = 0;
        for (size_t j = 0; j < n; j++)
            before += j != skipped && (values[j] < values[k] || (values[j] == values[k] && j < k));
        if (k == n - 1 || (k != skipped && before == rank))
            return k;
    }
}

/* Pairs of ranks, below n and below n - 1, in order of their sum. */
static void rank_move(size_t move, size_t n, size_t *freed, size_t *parted)
{
    move %= n * (n - 1);
    for (size_t sum = 0;; sum++) {
        for (*freed = 0; *freed <= lt_min(sum, n - 1); ++*freed) {
            *parted = sum - *freed;
            if (*parted < n - 1 && !move--)
                return;
        }
    }
}

latens_status lt_hmm_regroup_rows(const latens_hmm *fit, const lt_hmm_survey *survey, size_t move,
                                  lt_random *random, size_t *labels, lt_arena *arena,
                                  latens_error *error)
{
    const size_t n = fit->n_states, n_rows = survey->n_rows;
    const struct regrouping r = {fit,
                                 survey,
                                 arena,
                                 .scores = LT_ZEROED(arena, double, lt_times(n_rows, n)),
                                 .path = LT_NEW(arena, int32_t, n_rows),
                                 .worth = LT_ZEROED(arena, double, n),
                                 .sharpness = LT_ZEROED(arena, double, n)};
    double *counts = LT_ZEROED(arena, double, n);
    size_t *halves = LT_ZEROED(arena, size_t, n_rows), freed, parted;
    latens_status status = decode_rows(&r, error);
    if (status)
        return status;
    judge_states(&r, counts);
    rank_move(move, n, &freed, &parted);
    freed = state_of_rank(r.worth, n, freed, SIZE_MAX);
    parted = state_of_rank(r.sharpness, n, parted, freed);
    for (size_t t = 0; t < n_rows; t++)
        labels[t] = (size_t)r.path[t] == freed ? next_best(&r, t) : (size_t)r.path[t];

    const lt_hmm_survey own = lt_hmm_survey_of_state(fit, survey, labels, parted, arena);
    if (arena->failed)
        return lt_fail_memory(error);
    const size_t recipe = move + move / (n * (n - 1));
    if (own.n_rows > 1)
        status = lt_hmm_cluster_rows(fit, &own, (lt_hmm_clustering){2, recipe, random}, halves,
                                     arena, error);
    for (size_t t = 0, i = 0; t < n_rows; t++)
        labels[t] = labels[t] == parted && halves[i++] ? freed : labels[t];
    return status;
}
