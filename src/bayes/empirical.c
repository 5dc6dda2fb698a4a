/* The search starts from the posterior of all the data, weakened to the strength of one group. */
#include "bayes/empirical.h"

#include "base/error.h"
#include "base/parallel.h"
#include "bayes/kernels.h"
#include "bayes/linear.h"
#include "bayes/statistics.h"
#include "numeric/lbfgs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Without a gradient in closed form, each step costs two passes for each free number. */
enum { TASK_GROUPS = 256, MOST_TASKS = 64, BLOCK_GROUPS = 128, MOST_DIFFERENCED = 250 };
#define DIFFERENCE_STEP 1e-4

/* An entry of the state is origin + unit x, or with `positive` origin + unit exp(x). */
typedef struct coordinate {
    size_t entry;
    double origin, unit;
    bool positive;
} coordinate;

typedef struct search {
    lt_grouped groups;
    double *whole; /* the posterior of all the data */
    coordinate *coordinates;
    size_t n;
    double *state, *point;
    double (*maxima)[2]; /* Pareto: the groups' statistics, by their largest value */
    size_t n_used;       /* groups that are not empty */
    bool differentiate;
    double *blocks; /* for that: each worker's room for the statistics of some groups */
    size_t n_tasks, n_workers, task_size, block_groups;
    double *tasks; /* each task's sum, gradient and work space */
} search;

static void add_coordinate(search *s, size_t entry, double origin, double unit, bool positive)
{
    s->coordinates[s->n++] = (coordinate){entry, origin, unit, positive};
}

static void choose_coordinates(search *s)
{
    const latens_prior *prior = s->groups.prior;
    const size_t m = prior->n_features, p = prior->n_predictors;
    const double *whole = s->whole, groups = (double)s->n_used;
    if (prior->pair->core != &lt_linear_core) {
        for (size_t k = 0; k < (s->maxima ? 1 : prior->n_state); k++)
            add_coordinate(s, k, 0, s->maxima ? 1 : whole[k] / groups, true);
        return;
    }
    const bool known = lt_has_known_variance(prior);
    const double rows = s->groups.pooled[m * m], df = (double)(m - p) + 3;
    for (size_t i = 0; i < (known ? 1 : m); i++) {
        const double size = whole[i * (m + 1)];
        add_coordinate(s, i * (m + 1), 0, size * (i < p ? 1 / rows : df / whole[m * m]), true);
        for (size_t k = i + 1; k < m; k++)
            add_coordinate(s, i * m + k, whole[i * m + k],
                           sqrt((whole[k * (m + 1)] + known * prior->constant) / size), false);
    }
    if (!known)
        add_coordinate(s, m * m, df - 4, 4, true);
}

/* Given the shape, the evidence is piecewise linear in log scale, and peaks at a group's maximum.
 */
static double best_scale(const search *s, double shape)
{
    double slope = (double)s->n_used * shape;
    for (size_t g = 0; g < s->n_used; g++) {
        slope -= shape + s->maxima[g][0];
        if (slope <= 0 && s->maxima[g][1] > 0)
            return s->maxima[g][1];
    }
    return s->whole[1];
}

static void set_state(search *s, const double *x)
{
    for (size_t i = 0; i < s->n; i++) {
        const coordinate *c = &s->coordinates[i];
        s->state[c->entry] = c->origin + c->unit * (c->positive ? exp(x[i]) : x[i]);
    }
    if (s->maxima)
        s->state[1] = best_scale(s, s->state[0]);
}

/* Lays some groups across the lanes. */
static void weigh_block(const search *s, size_t first, size_t count, size_t worker, double *sums)
{
    const latens_prior *prior = s->groups.prior;
    const size_t size = lt_statistics_size(prior), stride = s->block_groups;
    const lt_block block = {
        .n = count, .stride = stride, .features = s->blocks + worker * stride * s->n};
    for (size_t k = 0; k < s->n; k++) {
        const double *entries = s->groups.statistics + first * size + k;
        for (size_t g = 0; g < lt_round_up(count, LT_MOST_LANES); g++)
            block.features[k * stride + g] = g < count ? entries[g * size] : 0;
    }
    lt_kernels_of(prior)->weigh_groups(prior, s->state, &block, sums);
}

static latens_status add_up_groups(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    const search *s = context;
    const latens_prior *prior = s->groups.prior;
    double *sums = memset(s->tasks + task * s->task_size, 0, (1 + s->n) * sizeof *sums);
    const size_t first = s->groups.n_groups * task / s->n_tasks;
    const size_t end = s->groups.n_groups * (task + 1) / s->n_tasks;
    for (size_t g = first; g < end && s->differentiate; g += BLOCK_GROUPS)
        weigh_block(s, g, lt_min(BLOCK_GROUPS, end - g), worker, sums);
    for (size_t g = first; g < end && !s->differentiate; g++)
        sums[0] += lt_log_evidence(
            prior, s->state, s->groups.statistics + g * lt_statistics_size(prior), sums + 1 + s->n);
    return LATENS_OK;
}

/* Leaves in s->tasks minus the mean log evidence of a group, and any gradient of it. */
static latens_status measure(search *s, const double *x, latens_error *error)
{
    set_state(s, x);
    latens_status status = lt_parallel_for(s->n_tasks, s->n_workers, add_up_groups, s, error);
    for (size_t k = 0; k <= s->n && !status; k++) {
        for (size_t task = 1; task < s->n_tasks; task++)
            s->tasks[k] += s->tasks[task * s->task_size + k];
        s->tasks[k] /= -(double)s->n_used;
    }
    return status;
}

static latens_status evaluate(void *context, const double *x, double *value, double *gradient,
                              latens_error *error)
{
    search *s = context;
    latens_status status = measure(s, x, error);
    *value = s->tasks[0];
    memcpy(gradient, s->tasks + 1, s->n * sizeof *x);
    memcpy(s->point, x, s->n * sizeof *x);
    for (size_t i = 0; i < 2 * s->n && !s->differentiate && !status; i++) {
        const double step = i % 2 ? -DIFFERENCE_STEP : DIFFERENCE_STEP;
        s->point[i / 2] += step;
        status = measure(s, s->point, error);
        gradient[i / 2] += s->tasks[0] / (2 * step);
        s->point[i / 2] = x[i / 2];
    }
    return status;
}

/* Groups that differ no more than chance would have it make the best prior a certainty, which no
 * amount of data supports. */
static bool cap_strength(search *s)
{
    const latens_prior *prior = s->groups.prior;
    const size_t m = prior->n_features, p = prior->n_predictors;
    const bool linear = prior->pair->core == &lt_linear_core;
    double *state = s->state, strength = 0, most = 0;
    bool capped = false;
    for (size_t i = 0; linear && i < p; i++) {
        capped |= state[i * (m + 1)] > s->whole[i * (m + 1)];
        state[i * (m + 1)] = fmin(state[i * (m + 1)], s->whole[i * (m + 1)]);
    }
    for (size_t k = 0; k < (prior->pair->core == &lt_count_core ? prior->n_state : 1); k++) {
        strength += state[linear ? m * m : k];
        most += s->whole[linear ? m * m : k];
    }
    if (strength <= most)
        return capped;
    for (size_t k = 0; !linear && k < s->n; k++)
        state[k] *= most / strength;
    for (size_t i = p; linear && i <= m; i++)
        state[i < m ? i * (m + 1) : m * m] *= most / strength;
    /* Groups may well share a variance: that is no reason to say that they do not differ. */
    return capped || !linear;
}

/* An outcome that was never seen has its best prior at 0, which would rule it out for good. It gets
 * its share of the pooled posterior instead. Returns whether only one kind of thing was seen, so
 * that the groups cannot differ. */
static bool allow_unseen(search *s)
{
    const latens_prior *prior = s->groups.prior;
    if (prior->pair->core == &lt_linear_core || s->maxima)
        return false;
    size_t n_seen = 0;
    double strength = 0, most = 0;
    for (size_t k = 0; k < s->n; k++) {
        n_seen += s->groups.pooled[k] > 0;
        strength += s->state[k], most += s->whole[k];
    }
    for (size_t k = 0; k < s->n; k++) {
        if (n_seen < 2 || s->groups.pooled[k] == 0)
            s->state[k] = s->whole[k] * (n_seen < 2 ? 1 : strength / most);
    }
    return n_seen < 2;
}

static bool has_vanished(const search *s)
{
    double strength = 0;
    for (size_t k = 0; k < s->n; k++)
        strength += s->state[k];
    return s->groups.prior->pair->core == &lt_count_core && strength < 1e-3;
}

static int by_largest(const void *a, const void *b)
{
    const double first = ((const double *)a)[1], second = ((const double *)b)[1];
    return (first > second) - (first < second);
}

static latens_status set_up(search *s, lt_arena *arena, latens_error *error)
{
    const latens_prior *prior = s->groups.prior;
    const size_t n_state = prior->n_state;
    s->differentiate = lt_kernels_of(prior)->weigh_groups;
    s->n_tasks = lt_min(MOST_TASKS, lt_ceil_div(s->groups.n_groups, TASK_GROUPS));
    s->task_size = lt_round_up(1 + n_state + prior->n_work, LT_MOST_LANES);
    s->tasks = LT_NEW(arena, double, lt_times(s->n_tasks, s->task_size));
    s->whole = LT_NEW(arena, double, n_state);
    s->n_workers = lt_workers_for(s->n_tasks);
    s->block_groups = lt_min(BLOCK_GROUPS, lt_round_up(s->groups.n_groups, LT_MOST_LANES));
    if (s->differentiate)
        s->blocks = LT_NEW(arena, double, lt_times(s->n_workers * s->block_groups, n_state));
    s->point = LT_NEW(arena, double, n_state);
    s->state = LT_ZEROED(arena, double, n_state);
    s->coordinates = LT_NEW(arena, coordinate, n_state);
    if (prior->pair->core == &lt_bound_core)
        s->maxima = lt_arena_alloc(arena, s->groups.n_groups, sizeof *s->maxima);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t g = 0; g < s->groups.n_groups; g++) {
        const double *statistics = s->groups.statistics + g * lt_statistics_size(prior);
        if (s->maxima)
            memcpy(s->maxima[s->n_used], statistics, sizeof *s->maxima);
        s->n_used += statistics[n_state + LT_TALLY_COUNT] > 0;
    }
    if (s->n_used < 2)
        return lt_fail(error, LATENS_INPUT,
                       "empirical Bayes needs at least two groups with data, but has %zu",
                       s->n_used);
    if (s->maxima)
        qsort(s->maxima, s->n_used, sizeof *s->maxima, by_largest);
    lt_state_after(prior, s->groups.pooled, s->whole, s->tasks);
    choose_coordinates(s);
    if (!s->differentiate && s->n > MOST_DIFFERENCED)
        return lt_fail(error, LATENS_LIMIT,
                       "this %s has %zu free numbers, but empirical Bayes fits at most %d",
                       prior->pair->name, s->n, MOST_DIFFERENCED);
    return LATENS_OK;
}

latens_status lt_fit_prior(const lt_grouped *groups, lt_empirical *fit, lt_arena *arena,
                           latens_error *error)
{
    search s = {.groups = *groups};
    lt_lbfgs *optimizer = LT_NEW(arena, lt_lbfgs, 1);
    lt_lbfgs_options options = lt_lbfgs_defaults();
    options.gradient_tolerance = 1e-7;
    latens_status status = set_up(&s, arena, error);
    if (!status)
        status = lt_lbfgs_init(optimizer, &(lt_lbfgs_problem){s.n, evaluate, &s, NULL}, NULL,
                               options, arena, error);
    if (!status)
        status = lt_run(
            &(lt_job){.name = "empirical Bayes", .state = optimizer, .step = lt_lbfgs_step}, error);
    if (status)
        return status;
    set_state(&s, optimizer->x);
    fit->state = s.state;
    fit->capped = allow_unseen(&s) || cap_strength(&s);
    fit->vanished = has_vanished(&s);
    fit->converged = lt_lbfgs_converged(optimizer->stop) || optimizer->gradient_norm < 1e-4;
    return LATENS_OK;
}
