/* The two-loop recursion runs on the pairs' dot products (Chen, Wang and Zhou, "Large-scale L-BFGS
 * using MapReduce", 2014), so an iteration reads the pairs twice and has few meetings of threads.
 */
#include "numeric/lbfgs.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "numeric/lbfgs_passes.h"

#include <math.h>
#include <string.h>

enum { LEAST_TASK = 8192, MOST_TASKS = 64, MOST_TRIALS = 60, MOST_IDLE = 30 };

/* Wolfe's conditions, and the relative error that is allowed for in a value. */
static const double sufficient_fall = 1e-4, sufficient_flattening = 0.9, rounding = 1e-13;

/* ---- Passes over the vectors ---- */

static size_t count_tasks(const lt_lbfgs *search)
{
    return lt_max(lt_min(search->pitch / LEAST_TASK, MOST_TASKS), 1);
}

static size_t count_sums(const lt_lbfgs_pass *pass)
{
    return LT_SUM_PAIRS + (pass->kind == LT_LBFGS_LEARN ? 2 * pass->n_vectors : 0);
}

static latens_status run_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const lt_lbfgs_pass *pass = context;
    const lt_lbfgs *search = pass->search;
    size_t share = lt_round_up(lt_ceil_div(search->pitch, count_tasks(search)), LT_MOST_LANES);
    double sums[LT_LBFGS_SUMS];
    memset(sums, 0, count_sums(pass) * sizeof *sums);
    LT_KERNELS(lt_lbfgs_kernels)
        ->run(pass, task * share, lt_min((task + 1) * share, search->pitch), sums);
    memcpy(search->partial_sums + task * LT_LBFGS_SUMS, sums, count_sums(pass) * sizeof *sums);
    return LATENS_OK;
}

/* Leaves the totals at the start of search->partial_sums. */
static latens_status run_pass(lt_lbfgs_pass pass, latens_error *error)
{
    size_t n_tasks = count_tasks(pass.search);
    if (n_tasks == 1)
        return run_task(&pass, 0, 0, error);
    latens_status status =
        lt_parallel_for(n_tasks, lt_workers_for(n_tasks), run_task, &pass, error);
    double *totals = pass.search->partial_sums;
    for (size_t task = 1; task < n_tasks && !status; task++) {
        const double *sums = totals + task * LT_LBFGS_SUMS;
        totals[LT_SUM_LARGEST] = fmax(totals[LT_SUM_LARGEST], sums[LT_SUM_LARGEST]);
        for (size_t k = LT_SUM_SLOPE; k < count_sums(&pass); k++)
            totals[k] += sums[k];
    }
    return status;
}

/* The slots and vectors of `count` pairs from the oldest. */
typedef struct pair_list {
    size_t slots[LT_LBFGS_MOST_PAIRS];
    double *vectors[2 * LT_LBFGS_MOST_PAIRS];
} pair_list;

static void list_pairs(const lt_lbfgs *search, size_t count, pair_list *list)
{
    for (size_t k = 0, slot = search->memory.first; k < count; k++) {
        list->slots[k] = slot;
        list->vectors[2 * k] = search->pairs + 2 * slot * search->pitch;
        list->vectors[2 * k + 1] = list->vectors[2 * k] + search->pitch;
        slot = slot + 1 == search->options.n_pairs ? 0 : slot + 1;
    }
}

/* ---- The direction ---- */

/* Writes -H g as a weighted sum of g and the pairs, and returns the weight of g. */
static double weigh_pairs(const lt_lbfgs_memory *memory, const size_t *slots, double *weights)
{
    size_t count = memory->count, newest = slots[count - 1];
    double alpha[LT_LBFGS_MOST_PAIRS],
        gamma = memory->sy[newest][newest] / memory->yy[newest][newest];
    for (size_t i = count; i-- > 0;) {
        double dot = memory->sg[slots[i]];
        for (size_t j = i + 1; j < count; j++)
            dot -= alpha[j] * memory->sy[slots[i]][slots[j]];
        alpha[i] = dot / memory->sy[slots[i]][slots[i]];
    }
    for (size_t i = 0; i < count; i++) {
        double dot = memory->yg[slots[i]];
        for (size_t j = 0; j < count; j++)
            dot -= alpha[j] * memory->yy[slots[i]][slots[j]];
        dot *= gamma;
        for (size_t j = 0; j < i; j++)
            dot -= weights[2 * j] * memory->sy[slots[j]][slots[i]];
        weights[2 * i] = dot / memory->sy[slots[i]][slots[i]] - alpha[i];
        weights[2 * i + 1] = gamma * alpha[i];
    }
    return -gamma;
}

/* With no pairs, the direction is down the gradient and its largest entry is 1. */
static latens_status aim(lt_lbfgs *search, double *slope, latens_error *error)
{
    size_t count = search->memory.count;
    pair_list list;
    double weights[2 * LT_LBFGS_MOST_PAIRS];
    list_pairs(search, count, &list);
    lt_lbfgs_pass pass = {.kind = LT_LBFGS_AIM,
                          .search = search,
                          .weights = weights,
                          .n_vectors = 2 * count,
                          .vectors = list.vectors};
    pass.gradient_weight =
        count ? weigh_pairs(&search->memory, list.slots, weights) : -1 / search->gradient_norm;
    latens_status status = run_pass(pass, error);
    *slope = search->partial_sums[LT_SUM_SLOPE];
    return status;
}

/* ---- The line search ---- */

typedef struct probe {
    double step, value, slope; /* the value is +inf where it or the gradient is not finite */
    double linear_change;      /* what the gradient at x foretells */
    bool moved;
} probe;

static latens_status try_step(lt_lbfgs *search, const probe *origin, probe *at, latens_error *error)
{
    const double *sums = search->partial_sums;
    lt_lbfgs_pass pass = {.kind = LT_LBFGS_MOVE, .search = search, .step = at->step};
    latens_status status = lt_check_cancel(error);
    if (status || (status = run_pass(pass, error)))
        return status;
    double penalty = sums[LT_SUM_PENALTY], value = NAN;
    at->linear_change = search->problem.l1 ? sums[LT_SUM_SLOPE] : at->step * origin->slope;
    at->moved = sums[LT_SUM_LARGEST] > 0;
    at->value = INFINITY;
    if (!isfinite(sums[LT_SUM_LARGEST]))
        return LATENS_OK;
    status = search->problem.evaluate(search->problem.context, search->trial, &value,
                                      search->trial_gradient, error);
    search->evaluations++;
    if (status || !isfinite(value))
        return status;
    pass.kind = LT_LBFGS_MEASURE;
    status = run_pass(pass, error);
    at->slope = sums[LT_SUM_SLOPE];
    if (isfinite(at->slope))
        at->value = value + penalty;
    return status;
}

/* Armijo's condition. Where values differ only by rounding, the slopes decide instead (Hager and
 * Zhang 2005). */
static bool falls_enough(const probe *origin, const probe *at)
{
    double change = at->value - origin->value;
    if (!(at->linear_change < 0))
        return false;
    if (fabs(change) <= rounding * fabs(origin->value))
        return fabs(at->slope) <= sufficient_flattening * -origin->slope;
    return change <= sufficient_fall * at->linear_change;
}

/* The minimum of the cubic through two probes, kept well inside their interval. */
static double step_between(const probe *low, const probe *high)
{
    double width = high->step - low->step, fraction = low->step > 0 ? 0.5 : 0.1;
    if (isfinite(high->value)) {
        double a = low->slope * width, b = high->slope * width;
        double z = a + b - 3 * (high->value - low->value), w = sqrt(z * z - a * b);
        double cubic = 1 - (b + w - z) / (b - a + 2 * w);
        fraction = isfinite(cubic) ? fmin(fmax(cubic, 0.05), 0.9) : 0.25;
    }
    return low->step + fraction * width;
}

typedef struct line_result {
    bool found, blocked;
    double value; /* at `trial`, when found */
} line_result;

/* Brackets a step that meets Wolfe's weak conditions, or else takes the best that met Armijo's. */
static latens_status search_line(lt_lbfgs *search, double slope, line_result *result,
                                 latens_error *error)
{
    const probe origin = {.value = search->value, .slope = slope};
    probe low = origin, high = {.step = INFINITY}, at = {.step = 1};
    for (size_t trial = 0; trial < MOST_TRIALS; trial++) {
        latens_status status = try_step(search, &origin, &at, error);
        if (status)
            return status;
        result->blocked |= !isfinite(at.value);
        bool falls = falls_enough(&origin, &at);
        bool still_steep = isfinite(at.value) && at.slope < sufficient_flattening * slope;
        if (falls && !still_steep) {
            result->found = true;
            result->value = at.value;
            return LATENS_OK;
        }
        if (still_steep && at.value <= low.value + rounding * fabs(low.value) &&
            (falls || !isfinite(high.step)))
            low = at;
        else
            high = at;
        if (isfinite(high.step) && (!at.moved || high.step - low.step <= 1e-3 * high.step))
            break;
        at.step = isfinite(high.step) ? step_between(&low, &high) : 4 * at.step;
    }
    if (!falls_enough(&origin, &low))
        return LATENS_OK;
    latens_status status = try_step(search, &origin, &low, error);
    result->found = isfinite(low.value);
    result->value = low.value;
    return status;
}

/* ---- Iterations ---- */

static void swap_vectors(double **a, double **b)
{
    double *was_a = *a;
    *a = *b;
    *b = was_a;
}

/* Moves to `trial`. Its pair takes the place of the oldest, and is kept if it curves upwards. */
static latens_status accept(lt_lbfgs *search, double value, latens_error *error)
{
    lt_lbfgs_memory *memory = &search->memory;
    if (memory->count == search->options.n_pairs) {
        memory->first = (memory->first + 1) % search->options.n_pairs;
        memory->count--;
    }
    size_t count = memory->count + 1;
    pair_list list;
    list_pairs(search, count, &list);
    lt_lbfgs_pass pass = {
        .kind = LT_LBFGS_LEARN, .search = search, .n_vectors = 2 * count, .vectors = list.vectors};
    latens_status status = run_pass(pass, error);
    if (status)
        return status;
    size_t newest = list.slots[count - 1];
    for (size_t k = 0; k < count; k++) {
        const double *dots = search->partial_sums + LT_SUM_PAIRS + 4 * k;
        size_t slot = list.slots[k];
        memory->sg[slot] = dots[0];
        memory->sy[slot][newest] = dots[1];
        memory->yg[slot] = dots[2];
        memory->yy[slot][newest] = memory->yy[newest][slot] = dots[3];
    }
    double gamma = memory->sy[newest][newest] / memory->yy[newest][newest];
    memory->count += gamma > 0 && isfinite(gamma);
    swap_vectors(&search->x, &search->trial);
    swap_vectors(&search->gradient, &search->trial_gradient);
    search->value = value;
    search->gradient_norm = search->partial_sums[LT_SUM_LARGEST];
    return LATENS_OK;
}

static latens_status begin(lt_lbfgs *search, latens_error *error)
{
    probe start = {0};
    latens_status status = try_step(search, &(probe){0}, &start, error);
    if (!status && !isfinite(start.value))
        return lt_fail(error, LATENS_INPUT,
                       "the objective or its gradient is not finite at the starting values");
    return status ? status : accept(search, start.value, error);
}

/* When the pairs' direction leads nowhere, they are dropped and the gradient's is tried. */
static latens_status iterate(lt_lbfgs *search, latens_error *error)
{
    line_result line = {0};
    bool nothing_to_gain = false;
    for (;;) {
        double slope;
        latens_status status = aim(search, &slope, error);
        if (!status && slope < 0)
            status = search_line(search, slope, &line, error);
        if (status)
            return status;
        if (line.found)
            break;
        nothing_to_gain |= fabs(slope) <= 100 * rounding * fmax(1, fabs(search->value));
        if (search->memory.count == 0) {
            search->stop = nothing_to_gain ? LT_LBFGS_ROUNDING : LT_LBFGS_STALLED;
            if (line.blocked && search->memory.n_blocked > 0)
                search->stop = LT_LBFGS_BLOCKED;
            return LATENS_OK;
        }
        search->memory.count = 0;
    }
    latens_status status = accept(search, line.value, error);
    if (!status) {
        search->iterations++;
        search->memory.n_blocked = line.blocked ? search->memory.n_blocked + 1 : 0;
    }
    return status;
}

/* Whether the steps have long been wandering within rounding. */
static bool is_idle(lt_lbfgs *search)
{
    lt_lbfgs_memory *memory = &search->memory;
    if (search->iterations == 0 || search->gradient_norm < 0.9 * memory->gain_norm ||
        search->value < memory->gain_value - rounding * fabs(search->value)) {
        memory->gain_value = search->value;
        memory->gain_norm = search->gradient_norm;
        memory->gain_iteration = search->iterations;
    }
    return search->iterations - memory->gain_iteration >= MOST_IDLE;
}

static lt_lbfgs_stop judge(lt_lbfgs *search)
{
    const lt_lbfgs_options *options = &search->options;
    double *earlier = &search->memory.values[search->iterations % options->period];
    double fall = search->iterations >= options->period ? *earlier - search->value : INFINITY;
    *earlier = search->value;
    if (search->gradient_norm <= options->gradient_tolerance)
        return LT_LBFGS_GRADIENT;
    if (options->value_tolerance > 0 &&
        fall <= options->value_tolerance * fmax(1, fabs(search->value)))
        return search->memory.n_blocked ? LT_LBFGS_BLOCKED : LT_LBFGS_VALUE;
    if (is_idle(search))
        return search->memory.n_blocked ? LT_LBFGS_BLOCKED : LT_LBFGS_ROUNDING;
    return search->iterations >= options->max_iterations ? LT_LBFGS_ITERATIONS : LT_LBFGS_RUNNING;
}

latens_status lt_lbfgs_step(void *state, latens_progress *progress, bool *finished,
                            latens_error *error)
{
    lt_lbfgs *search = state;
    if (!search->stop) {
        latens_status status = isnan(search->value) ? begin(search, error) : iterate(search, error);
        if (status)
            return status;
    }
    if (!search->stop)
        search->stop = judge(search);
    progress->done = search->iterations;
    progress->total =
        search->options.max_iterations < UINT32_MAX ? search->options.max_iterations : 0;
    progress->at_most = true;
    progress->objective = search->value;
    *finished = search->stop != LT_LBFGS_RUNNING;
    return LATENS_OK;
}

static double *new_vector(const lt_lbfgs *search, const double *values, lt_arena *arena)
{
    double *vector = LT_ZEROED(arena, double, search->pitch);
    if (vector && values)
        memcpy(vector, values, search->problem.n * sizeof *vector);
    return vector;
}

latens_status lt_lbfgs_init(lt_lbfgs *search, const lt_lbfgs_problem *problem, const double *start,
                            lt_lbfgs_options options, lt_arena *arena, latens_error *error)
{
    if (options.n_pairs < 1 || options.n_pairs > LT_LBFGS_MOST_PAIRS || options.period < 1 ||
        options.period > LT_LBFGS_MOST_PERIOD || !(options.gradient_tolerance >= 0))
        return lt_fail(error, LATENS_INPUT, "an option of L-BFGS is out of its range");
    *search = (lt_lbfgs){.value = NAN,
                         .problem = *problem,
                         .options = options,
                         .pitch = lt_round_up(problem->n, LT_MOST_LANES)};
    search->x = new_vector(search, start, arena);
    search->gradient = new_vector(search, NULL, arena);
    search->direction = new_vector(search, NULL, arena);
    search->trial = new_vector(search, NULL, arena);
    search->trial_gradient = new_vector(search, NULL, arena);
    if (problem->l1)
        search->problem.l1 = new_vector(search, problem->l1, arena);
    search->pairs = LT_NEW(arena, double, lt_times(2 * options.n_pairs, search->pitch));
    search->partial_sums = LT_NEW(arena, double, count_tasks(search) * LT_LBFGS_SUMS);
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

const char *lt_lbfgs_stop_text(lt_lbfgs_stop stop)
{
    static const char *const texts[] = {
        [LT_LBFGS_RUNNING] = "the search has not ended",
        [LT_LBFGS_GRADIENT] = "the gradient is within its tolerance",
        [LT_LBFGS_VALUE] = "the objective has stopped improving",
        [LT_LBFGS_ROUNDING] = "any further gain is lost in rounding",
        [LT_LBFGS_ITERATIONS] = "the limit on iterations was reached",
        [LT_LBFGS_BLOCKED] = "the search ran into values where the objective is not finite",
        [LT_LBFGS_STALLED] = "no better point was found along the gradient",
    };
    return texts[stop];
}
