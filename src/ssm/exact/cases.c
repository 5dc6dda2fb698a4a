/* Level k holds cases whose first k draws are chosen. Running the block on them gives the largest
 * value of the next draw, and so their children; at the last level it gives their outcomes. */
#include "ssm/exact/cases.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <string.h>

enum { TABLE_SIZE = 4 * LT_MOST_JOINT_VALUES };

struct lt_level {
    size_t count;
    int32_t *sources;
    double **arrays; /* the history, then the draws; those not yet chosen are 0 */
    double *largest;
};

/* One call of lt_cases_expand. */
struct search {
    lt_cases *cases;
    lt_move *move;
    size_t n_draws;
};

static double **new_arrays(size_t n_arrays, size_t length, lt_arena *arena)
{
    double **arrays = LT_NEW(arena, double *, n_arrays);
    for (size_t a = 0; arrays && a < n_arrays; a++)
        arrays[a] = LT_ZEROED(arena, double, length);
    return arrays;
}

latens_status lt_cases_init(lt_cases *cases, const latens_ssm *model, size_t budget,
                            lt_arena *arena, latens_error *error)
{
    const lt_lang_structure *structure = lt_lang_program_structure(model->program);
    size_t n = model->declared->n_history;
    size_t n_draws = lt_max(structure->n_initial_draws, structure->n_step_draws);
    *cases = (lt_cases){.model = model,
                        .joint = new_arrays(n, LT_MOST_JOINT_VALUES, arena),
                        .budget = budget,
                        .table = LT_ZEROED(arena, int16_t, TABLE_SIZE),
                        .latest = LT_ZEROED(arena, size_t, LT_MOST_JOINT_VALUES),
                        .history = LT_NEW(arena, double, n),
                        .levels = LT_NEW(arena, struct lt_level, n_draws + 1),
                        .results = new_arrays(n + n_draws, LT_BLOCK, arena),
                        .log_weights = LT_NEW(arena, double, LT_BLOCK)};
    for (size_t k = 0; cases->levels && k <= n_draws; k++)
        cases->levels[k] = (struct lt_level){0, LT_NEW(arena, int32_t, LT_BLOCK),
                                             new_arrays(n + n_draws, LT_BLOCK, arena),
                                             LT_NEW(arena, double, LT_BLOCK)};
    return arena->failed ? lt_fail_memory(error)
                         : lt_lang_machine_new(model->program, &cases->machine, error);
}

void lt_cases_free(lt_cases *cases)
{
    lt_lang_machine_free(cases->machine);
    cases->machine = NULL;
}

/* The number of cases->history, which is new if need be; -1 past the limit. */
static int32_t number_history(lt_cases *cases)
{
    size_t n = cases->model->declared->n_history;
    uint64_t hash = 0;
    for (size_t h = 0; h < n; h++) {
        uint64_t bits;
        cases->history[h] += 0.0; /* -0 is 0 */
        memcpy(&bits, &cases->history[h], sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 29;
    }
    size_t slot = (hash >> 32) % TABLE_SIZE;
    for (; cases->table[slot]; slot = (slot + 1) % TABLE_SIZE) {
        size_t h = 0, known = (size_t)cases->table[slot] - 1;
        while (h < n && (cases->joint[h][known] == cases->history[h] ||
                         (isnan(cases->joint[h][known]) && isnan(cases->history[h]))))
            h++;
        if (h == n)
            return (int32_t)known;
    }
    if (cases->n_joint == LT_MOST_JOINT_VALUES)
        return -1;
    for (size_t h = 0; h < n; h++)
        cases->joint[h][cases->n_joint] = cases->history[h];
    cases->table[slot] = (int16_t)++cases->n_joint;
    return (int32_t)cases->n_joint - 1;
}

static void read_history(const struct search *search, const struct lt_level *level, size_t i)
{
    const lt_cases *cases = search->cases;
    const lt_lang_declarations *declared = cases->model->declared;
    double *const *whole = search->move->kind == LT_STARTS ? cases->results : level->arrays;
    for (size_t h = 0; h < declared->n_history; h++)
        cases->history[h] = whole[h][i];
    for (size_t s = 0; search->move->kind == LT_STEPS && s < declared->n_states; s++) {
        const lt_lang_state *state = &declared->states[s];
        double *ring = cases->history + state->offset;
        for (size_t k = state->depth - 1; k && !state->accumulates; k--)
            ring[k] = ring[k - 1];
        ring[0] = cases->results[s][i];
    }
}

static void merge(lt_outcome *total, lt_outcome more)
{
    total->prob += more.prob;
    if (lt_outcome_is_tiny(*total))
        total->log_prob = fmax(total->log_prob, more.log_prob) +
                          log1p(exp(-fabs(total->log_prob - more.log_prob)));
}

static latens_status add_outcomes(const struct search *search, const struct lt_level *level,
                                  latens_error *error)
{
    lt_cases *cases = search->cases;
    lt_outcomes *outcomes = &search->move->outcomes;
    if (!lt_reserve(&outcomes->all, &outcomes->capacity, outcomes->count + level->count,
                    sizeof *outcomes->all))
        return lt_fail_memory(error);
    for (size_t i = 0; i < level->count; i++) {
        double log_prob = cases->log_weights[i];
        if (log_prob == -INFINITY)
            continue;
        read_history(search, level, i);
        int32_t from = level->sources[i], to = number_history(cases);
        if (to < 0)
            return lt_fail(error, LATENS_LIMIT,
                           "its states, with their lags, take more than %d joint values",
                           LT_MOST_JOINT_VALUES);
        lt_outcome outcome = {from, to, exp(log_prob), log_prob};
        size_t latest = cases->latest[to];
        if (latest < outcomes->count && outcomes->all[latest].from == from &&
            outcomes->all[latest].to == to)
            merge(&outcomes->all[latest], outcome);
        else
            outcomes->all[cases->latest[to] = outcomes->count++] = outcome;
    }
    return LATENS_OK;
}

static latens_status run_block(const struct search *search, const struct lt_level *level,
                               latens_error *error)
{
    lt_cases *cases = search->cases;
    size_t n = cases->model->declared->n_history;
    memset(cases->log_weights, 0, level->count * sizeof(double));
    if (search->move->kind == LT_STAYS)
        return LATENS_OK;
    double *arrays[LT_MOST_JOINT_HISTORY + LANG_MOST_GIVEN];
    for (size_t a = 0; a < n + search->n_draws; a++)
        arrays[a] = a < n && search->move->kind == LT_STARTS ? cases->results[a] : level->arrays[a];
    lt_lang_particles particles = {.history = arrays,
                                   .next = cases->results,
                                   .reports = cases->results + n,
                                   .log_weights = cases->log_weights,
                                   .count = level->count};
    return lt_lang_run(cases->machine, search->move->shared, &particles, error);
}

static latens_status empty_level(const struct search *search, size_t k, latens_error *error);

static latens_status add_children(const struct search *search, size_t k, size_t i,
                                  latens_error *error)
{
    lt_cases *cases = search->cases;
    const struct lt_level *level = &cases->levels[k];
    struct lt_level *below = &cases->levels[k + 1];
    size_t n_known = cases->model->declared->n_history + k;
    if (!(level->largest[i] >= 0))
        return LATENS_OK;
    if (level->largest[i] >= (double)cases->budget)
        return lt_fail(error, LATENS_LIMIT, "its draws have too many combinations to go through");
    size_t n_children = (size_t)level->largest[i] + 1;
    cases->budget -= n_children;
    latens_status status = LATENS_OK;
    for (size_t value = 0; value < n_children && !status; value++) {
        size_t j = below->count++;
        below->sources[j] = level->sources[i];
        for (size_t a = 0; a < n_known; a++)
            below->arrays[a][j] = level->arrays[a][i];
        below->arrays[n_known][j] = (double)value;
        if (below->count == LT_BLOCK)
            status = empty_level(search, k + 1, error);
    }
    return status;
}

static latens_status empty_level(const struct search *search, size_t k, latens_error *error)
{
    lt_cases *cases = search->cases;
    struct lt_level *level = &cases->levels[k];
    latens_status status = lt_check_cancel(error);
    if (!status)
        status = run_block(search, level, error);
    if (!status && k == search->n_draws)
        status = add_outcomes(search, level, error);
    if (k < search->n_draws)
        memcpy(level->largest, cases->results[cases->model->declared->n_history + k],
               level->count * sizeof(double));
    for (size_t i = 0; k < search->n_draws && i < level->count && !status; i++)
        status = add_children(search, k, i, error);
    level->count = 0;
    return status;
}

static void add_source(const struct search *search, int32_t source)
{
    const lt_lang_declarations *declared = search->cases->model->declared;
    struct lt_level *top = search->cases->levels;
    size_t i = top->count++;
    top->sources[i] = source;
    for (size_t s = 0; s < declared->n_states; s++) {
        const lt_lang_state *state = &declared->states[s];
        size_t shift = search->move->clears && state->accumulates;
        top->arrays[state->offset][i] = 0;
        for (size_t h = state->offset + shift; h < state->offset + state->depth; h++)
            top->arrays[h][i] = search->cases->joint[h - shift][source];
    }
}

latens_status lt_cases_expand(lt_cases *cases, lt_move *move, const int32_t *sources,
                              size_t n_sources, latens_error *error)
{
    const lt_lang_structure *structure = lt_lang_program_structure(cases->model->program);
    struct search search = {cases, move,
                            move->kind == LT_STARTS  ? structure->n_initial_draws
                            : move->kind == LT_STEPS ? structure->n_step_draws
                                                     : 0};
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < n_sources && !status; i++) {
        add_source(&search, sources[i]);
        if (cases->levels->count == LT_BLOCK)
            status = empty_level(&search, 0, error);
    }
    for (size_t k = 0; k <= search.n_draws && !status; k++) {
        if (cases->levels[k].count)
            status = empty_level(&search, k, error);
    }
    return status;
}
