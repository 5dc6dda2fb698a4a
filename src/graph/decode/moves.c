/* Expansion and swap moves. */
#include "base/error.h"
#include "graph/decode/fusion.h"
#include "graph/decode/search.h"
#include "run/driver.h"

#include <string.h>

static const uint32_t no_variable = UINT32_MAX;

typedef struct mover {
    lt_incumbent *best;
    lt_effort *effort;
    lt_fusion fusion;
    size_t n_moves, made, last_gain; /* in an iteration; so far; when the last gain was made */
    uint32_t state, other_state;     /* of the next move */

    /* For swaps. The variables that have each state are chained in rising order. */
    uint32_t *first, *second, *members;
    uint32_t *heads, *next;
} mover;

static latens_status fuse(mover *m, latens_error *error)
{
    const lt_fusion *fusion = &m->fusion;
    latens_status status = lt_fusion_solve(&m->fusion, error);
    if (status)
        return status;
    for (size_t i = 0; i < fusion->n_members; i++)
        m->best->candidate[fusion_member(fusion, i)] = fusion_choice(fusion, i);
    if (lt_incumbent_offer(m->best, fusion->members, fusion->n_members))
        m->last_gain = m->made + 1;
    return LATENS_OK;
}

static bool count_move(mover *m, latens_progress *progress)
{
    m->effort->iterations = ++m->made / m->n_moves;
    m->effort->converged = m->made - m->last_gain >= m->n_moves;
    progress->done = m->made;
    return m->effort->converged || lt_effort_is_spent(m->effort);
}

static latens_status expand_once(void *state, latens_progress *progress, bool *finished,
                                 latens_error *error)
{
    mover *m = state;
    m->fusion.common = (uint32_t)(m->made % m->n_moves);
    latens_status status = fuse(m, error);
    *finished = count_move(m, progress);
    return status;
}

static void chain(mover *m, uint32_t v)
{
    uint32_t state = m->first[v] = m->second[v] = m->best->states[v];
    m->next[v] = m->heads[state];
    m->heads[state] = v;
}

/* Unchains the variables that have either state, and makes them the members. */
static void gather(mover *m)
{
    uint32_t *lower = &m->heads[m->state], *upper = &m->heads[m->other_state];
    size_t count = 0;
    while (*lower != no_variable || *upper != no_variable) {
        uint32_t *head = *lower < *upper ? lower : upper, v = *head;
        *head = m->next[v];
        m->members[count++] = v;
        m->first[v] = m->state;
        if (m->other_state < m->best->problem->field.n_states[v])
            m->second[v] = m->other_state;
    }
    m->fusion.n_members = count;
}

static latens_status swap_once(void *state, latens_progress *progress, bool *finished,
                               latens_error *error)
{
    mover *m = state;
    gather(m);
    latens_status status = m->fusion.n_members ? fuse(m, error) : LATENS_OK;
    for (size_t i = m->fusion.n_members; i--;)
        chain(m, m->members[i]);
    const uint32_t n_states = m->best->problem->field.most_states;
    if (++m->other_state == n_states) {
        m->state = (m->state + 1) % (n_states - 1);
        m->other_state = m->state + 1;
    }
    *finished = count_move(m, progress);
    return status;
}

static void prepare_swaps(mover *m, lt_arena *arena)
{
    const lt_field *field = &m->best->problem->field;
    const size_t n = field->n_variables, n_states = field->most_states;
    m->n_moves = n_states * (n_states - 1) / 2;
    m->other_state = 1;
    m->fusion.first = m->first = LT_NEW(arena, uint32_t, n);
    m->fusion.second = m->second = LT_NEW(arena, uint32_t, n);
    m->fusion.members = m->members = LT_NEW(arena, uint32_t, n);
    m->next = LT_NEW(arena, uint32_t, n);
    m->heads = LT_NEW(arena, uint32_t, n_states);
    if (arena->failed)
        return;
    for (size_t x = 0; x < n_states; x++)
        m->heads[x] = no_variable;
    for (uint32_t v = (uint32_t)n; v--;)
        chain(m, v);
    memcpy(m->best->candidate, m->best->states, n * sizeof *m->best->states);
}

static latens_status run_moves(lt_incumbent *best, bool swaps, lt_effort *effort,
                               latens_error *error)
{
    const size_t n_states = best->problem->field.most_states;
    effort->converged = n_states < 2 || incumbent_is_proved(best);
    if (effort->converged || lt_effort_is_spent(effort))
        return LATENS_OK;
    lt_arena arena = {0};
    mover m = {best, effort, lt_fusion_new(best->problem, swaps, &arena), .n_moves = n_states};
    m.fusion.first = best->states;
    m.fusion.floor = best->floor;
    if (swaps)
        prepare_swaps(&m, &arena);
    lt_job job = {
        .name = swaps ? "swap" : "expansion", .state = &m, .step = swaps ? swap_once : expand_once};
    latens_status status = arena.failed ? lt_fail_memory(error) : lt_run(&job, error);
    lt_arena_free(&arena);
    effort->iterations = lt_ceil_div(m.made, m.n_moves);
    incumbent_rescore(best);
    return status;
}

latens_status lt_expand(lt_incumbent *best, lt_effort *effort, latens_error *error)
{
    return run_moves(best, false, effort, error);
}

latens_status lt_swap(lt_incumbent *best, lt_effort *effort, latens_error *error)
{
    return run_moves(best, true, effort, error);
}
