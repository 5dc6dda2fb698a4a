#include "graph/approximate/blocks.h"

#include "graph/approximate/affinity.h"

#include <string.h>

enum {
    STATES_IN_TASK = 1024,
    /* Blocks that grew one after another lie together in memory, so a large field keeps them
     * together in groups, if that leaves enough groups of each colour for the threads. */
    VARIABLES_IN_GROUP = 2048,
    GROUPS_IN_COLOUR = 3,
    MOST_GROUP_COLOURS = 16,
    MOST_FACTORS = 64, /* of a variable that is not a root, as each try to add it looks at all */
    /* Pairs of states of a child and its parent that are worth summing over: always, and where the
     * factor is strong. */
    CHEAP_PAIRS = 32,
    MOST_PAIRS = 4096,
};
static const double strong_range = 3;

typedef struct growth {
    const lt_field *field;
    lt_random *random;
    size_t largest, n_members, n_blocks, n_colours;
    bool *within;
    lt_member *members;  /* block after block */
    uint32_t *block_of;  /* (n), from 1; 0 until it has one. Colouring makes it the group. */
    uint32_t *colour_of; /* by group */
    uint32_t *seen_by;   /* by colour: the last group to have it for a neighbour */
} growth;

/* Whether `factor` is the only way from the variable to the block, and leads to one member. */
static bool stays_a_tree(const growth *work, uint32_t variable, uint32_t factor)
{
    const lt_field *field = work->field;
    size_t first = field->link_start[variable], end = field->link_start[variable + 1], links = 0;
    if (end - first > MOST_FACTORS)
        return false;
    for (size_t i = first; i < end; i++) {
        uint32_t f = field->factors_of[i];
        for (size_t j = field->scope_start[f]; j < field->scope_start[f + 1]; j++) {
            if (work->block_of[field->scopes[j]] == work->n_blocks && (f != factor || links++))
                return false;
        }
    }
    return true;
}

static void mark_within(growth *work, uint32_t variable, uint32_t factor)
{
    size_t link = work->field->link_start[variable];
    while (work->field->factors_of[link] != factor)
        link++;
    work->within[link] = true;
}

static void add_children(growth *work, size_t root, size_t parent, bool strong_only)
{
    const lt_field *field = work->field;
    uint32_t v = work->members[root + parent].variable;
    size_t first = field->link_start[v], degree = field->link_start[v + 1] - first;
    size_t turn = degree > 1 ? lt_random_below(work->random, degree) : 0;
    for (size_t i = 0; i < degree && work->n_members < root + work->largest; i++) {
        const size_t link = first + turn + i - (turn + i < degree ? 0 : degree);
        uint32_t f = field->factors_of[link];
        const lt_log_table *table = field_table(field, f);
        bool strong = table->has_zeros || table->most - table->least > strong_range;
        for (size_t j = 0; j < field_arity(field, f) && strong == strong_only; j++) {
            uint32_t u =
                field_scope(field, f)[(uint32_t)(turn + j) % (uint32_t)field_arity(field, f)];
            size_t pairs = (size_t)field->n_states[u] * field->n_states[v];
            if (work->block_of[u] || pairs > (strong ? MOST_PAIRS : CHEAP_PAIRS) ||
                !stays_a_tree(work, u, f))
                continue;
            work->block_of[u] = (uint32_t)work->n_blocks;
            work->members[work->n_members++] = (lt_member){u, f, (uint32_t)parent};
            work->within[link] = true;
            mark_within(work, u, f);
            break;
        }
    }
}

static void colour_group(growth *work, size_t first, size_t end, uint32_t group)
{
    const lt_field *field = work->field;
    const uint32_t root = work->members[first].variable, width = (uint32_t)field->width;
    uint32_t colour = field->link_start ? 0 : (root / width + root % width) % 2;
    for (size_t m = first; field->link_start && m < end; m++) {
        uint32_t v = work->members[m].variable;
        for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++) {
            uint32_t f = field->factors_of[i];
            for (size_t j = field->scope_start[f]; j < field->scope_start[f + 1]; j++) {
                uint32_t other = work->block_of[field->scopes[j]];
                if (other)
                    work->seen_by[work->colour_of[other]] = group;
            }
        }
    }
    while (work->seen_by[colour] == group)
        colour++;
    for (size_t m = first; m < end; m++)
        work->block_of[work->members[m].variable] = group;
    work->colour_of[group] = colour;
    work->n_colours = lt_max(work->n_colours, colour + 1);
}

/* A group is a run of whole blocks, of at least `size` variables. Gives up past `most` colours. */
static bool colour_groups(growth *work, size_t size, size_t most)
{
    const size_t n = work->n_members;
    memset(work->block_of, 0, n * sizeof(uint32_t));
    memset(work->seen_by, 0, n * sizeof(uint32_t));
    work->n_colours = 0;
    uint32_t group = 0;
    for (size_t first = 0, end; first < n && work->n_colours <= most; first = end) {
        end = lt_min(first + size, n);
        while (end < n && work->members[end].factor != LT_NO_FACTOR)
            end++;
        colour_group(work, first, end, ++group);
    }
    return work->n_colours <= most;
}

static void grow_block(growth *work, uint32_t variable)
{
    size_t root = work->n_members++, strong = 0, weak = 0;
    work->block_of[variable] = (uint32_t)++work->n_blocks;
    work->members[root] = (lt_member){variable, LT_NO_FACTOR, 0};
    while (work->n_members < root + work->largest && root + weak < work->n_members) {
        bool strong_only = root + strong < work->n_members;
        add_children(work, root, strong_only ? strong++ : weak++, strong_only);
    }
}

static uint32_t colour_at(const growth *work, lt_member member)
{
    return work->colour_of[work->block_of[member.variable]];
}

/* `next` has a zero for each colour and one more. */
static void sort_by_colour(const growth *work, size_t *next, lt_blocks *blocks)
{
    for (size_t m = 0; m < work->n_members; m++)
        next[colour_at(work, work->members[m]) + 1]++;
    for (size_t c = 0; c < work->n_colours; c++)
        next[c + 1] += next[c];
    for (size_t m = 0; m < work->n_members; m++)
        blocks->members[next[colour_at(work, work->members[m])]++] = work->members[m];
    size_t states = 0;
    for (size_t m = 0; m < work->n_members; m++) {
        lt_member member = blocks->members[m];
        bool new_colour = colour_at(work, member) == blocks->n_colours;
        if (new_colour)
            blocks->colour_start[blocks->n_colours++] = blocks->n_tasks;
        if (new_colour ||
            (states >= STATES_IN_TASK &&
             work->block_of[member.variable] != work->block_of[blocks->members[m - 1].variable]))
            blocks->task_start[blocks->n_tasks++] = m, states = 0;
        states += work->field->n_states[member.variable];
        blocks->most_states = lt_max(blocks->most_states, states);
    }
    blocks->colour_start[blocks->n_colours] = blocks->n_tasks;
    blocks->task_start[blocks->n_tasks] = work->n_members;
}

bool lt_blocks_build(lt_field *field, size_t largest, lt_random *random, lt_blocks *blocks)
{
    size_t n = field->n_variables;
    lt_arena scratch = {0};
    growth work = {field, random, largest, .members = LT_NEW(&scratch, lt_member, n),
                   .block_of = lt_alloc_zeroed(3 * (n + 1), sizeof(uint32_t))};
    if (largest > 1)
        work.within = LT_ZEROED(&field->arena, bool, field->link_start[n]);
    field->arena.failed |= scratch.failed || !work.block_of;
    if (!field->arena.failed) {
        work.colour_of = work.block_of + n + 1;
        work.seen_by = work.colour_of + n + 1;
        for (size_t i = 0, start = largest > 1 && n ? lt_random_below(random, n) : 0; i < n; i++) {
            size_t v = start + i - (start + i < n ? 0 : n);
            if (!work.block_of[v])
                grow_block(&work, (uint32_t)v);
        }
        size_t most = largest > 1 ? n / VARIABLES_IN_GROUP / GROUPS_IN_COLOUR : 0;
        if (most < 2 || !colour_groups(&work, VARIABLES_IN_GROUP, lt_min(most, MOST_GROUP_COLOURS)))
            colour_groups(&work, 1, SIZE_MAX);
    }
    size_t most_tasks = work.n_colours + field->state_start[n] / STATES_IN_TASK;
    *blocks = (lt_blocks){.members = LT_NEW(&field->arena, lt_member, n),
                          .within = work.within,
                          .task_start = LT_NEW(&field->arena, size_t, most_tasks + 1),
                          .colour_start = LT_NEW(&field->arena, size_t, work.n_colours + 1),
                          .n_workers = lt_workers_for(most_tasks - work.n_colours + 1)};
    size_t *next = LT_ZEROED(&field->arena, size_t, work.n_colours + 1);
    if (!field->arena.failed)
        sort_by_colour(&work, next, blocks);
    lt_free(work.block_of);
    lt_arena_free(&scratch);
    return !field->arena.failed;
}

typedef struct colour_loop {
    const lt_blocks *blocks;
    lt_block_update *update;
    void *context;
    size_t first_task;
} colour_loop;

static latens_status run_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    const colour_loop *loop = context;
    const size_t *start = loop->blocks->task_start + loop->first_task + task;
    loop->update(loop->context, start[0], start[1], loop->first_task + task, worker);
    return LATENS_OK;
}

latens_status lt_blocks_sweep(const lt_blocks *blocks, lt_block_update *update, void *context,
                              latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t c = 0; c < blocks->n_colours && !status; c++) {
        colour_loop loop = {blocks, update, context, blocks->colour_start[c]};
        size_t count = blocks->colour_start[c + 1] - loop.first_task;
        status = lt_parallel_again(count, lt_min(count, blocks->n_workers), run_task, &loop, error);
    }
    return status;
}
