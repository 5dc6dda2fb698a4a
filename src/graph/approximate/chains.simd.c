/* A block is drawn exactly: summed from its leaves to its root, in logs, then drawn back out. */
#include "graph/approximate/chains.h"

#include "simd/vmath.h"

enum { NO_MEMBER = LT_LARGEST_BLOCK };

/* A factor's table with all but one or two variables in each chain's states. */
typedef struct table_line {
    const double *logs;
    int32_t offsets[VEC_LANES];
    size_t step, parent_step;
} table_line;

typedef struct block {
    const lt_field *field;
    int32_t *states; /* from the first of these lanes */
    const lt_member *members;
    size_t count;
    vec *logs[LT_LARGEST_BLOCK + 1]; /* of each member's states, with its subtree summed out */
    uint8_t first_child[LT_LARGEST_BLOCK], next_sibling[LT_LARGEST_BLOCK];
    vec *spare;
} block;

LT_INLINE table_line line_of(const block *work, uint32_t factor, uint32_t variable, uint32_t parent)
{
    const lt_field *field = work->field;
    const uint32_t *scope = field_scope(field, factor);
    table_line line = {.logs = field_table(field, factor)->logs};
    index_vec offsets = {0};
    for (size_t i = field_arity(field, factor), step = 1; i-- > 0;
         step *= field->n_states[scope[i]]) {
        if (scope[i] == variable)
            line.step = step;
        else if (scope[i] == parent)
            line.parent_step = step;
        else
            offsets += index_load(work->states + (size_t)scope[i] * LT_CHAINS) * (int32_t)step;
    }
    index_store(line.offsets, offsets);
    return line;
}

LT_INLINE void add_factor(const block *work, uint32_t factor, uint32_t variable, vec *logs)
{
    const lt_field *field = work->field;
    const lt_log_table *table = field_table(field, factor);
    size_t count = field->n_states[variable];
    if (table->form != LT_TABLE_GENERAL) {
        const uint32_t *scope = field_scope(field, factor);
        size_t u = scope[scope[0] == variable];
        vec distance = vec_from_index(index_load(work->states + u * LT_CHAINS));
        for (size_t k = 0; k < count; k++, distance -= 1) {
            vec drop = vec_min(vec_abs(distance) * fabs(table->slope), vec_splat(fabs(table->cap)));
            logs[k] += table->cap < 0 ? drop : -drop;
        }
        return;
    }
    table_line line = line_of(work, factor, variable, variable);
    for (size_t k = 0; k < count; k++)
        logs[k] += vec_gather(line.logs + k * line.step, line.offsets);
}

LT_INLINE bool is_within(const block *work, size_t member, uint32_t factor)
{
    size_t child = work->first_child[member];
    while (child != NO_MEMBER && work->members[child].factor != factor)
        child = work->next_sibling[child];
    return child != NO_MEMBER || work->members[member].factor == factor;
}

/* Replaces logs by the running sums of their weights, and returns the log taken out of those. */
LT_INLINE vec accumulate(vec *logs, size_t count)
{
    vec peak = vec_splat(-DBL_MAX), sum = vec_zero();
    for (size_t k = 0; k < count; k++)
        peak = vec_max(peak, logs[k]);
    for (size_t k = 0; k < count; k++)
        logs[k] = sum += vec_exp(logs[k] - peak);
    return peak;
}

LT_INLINE void sum_into_parent(const block *work, size_t m)
{
    lt_member member = work->members[m];
    uint32_t parent = work->members[member.parent].variable;
    size_t count = work->field->n_states[member.variable];
    table_line line = line_of(work, member.factor, member.variable, parent);
    bool alike = field_arity(work->field, member.factor) == 2;
    for (size_t j = 0; j < work->field->n_states[parent]; j++) {
        for (size_t k = 0; k < count; k++) {
            const double *entry = line.logs + j * line.parent_step + k * line.step;
            work->spare[k] =
                work->logs[m][k] + (alike ? vec_splat(*entry) : vec_gather(entry, line.offsets));
        }
        vec peak = accumulate(work->spare, count);
        work->logs[member.parent][j] += peak + vec_log(work->spare[count - 1]);
    }
}

static void draw_block(block *work, const double *uniforms)
{
    const lt_field *field = work->field;
    for (size_t m = 0; m < work->count; m++) {
        uint32_t v = work->members[m].variable;
        for (size_t k = 0; k < field->n_states[v]; k++)
            work->logs[m][k] = vec_splat(field_node(field, v)[k]);
        for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++) {
            if (!is_within(work, m, field->factors_of[i]))
                add_factor(work, field->factors_of[i], v, work->logs[m]);
        }
    }
    for (size_t m = work->count; m-- > 1;)
        sum_into_parent(work, m);
    for (size_t m = 0; m < work->count; m++) {
        lt_member member = work->members[m];
        size_t count = field->n_states[member.variable];
        vec *sums = work->logs[m], state = vec_zero();
        if (m)
            add_factor(work, member.factor, member.variable, sums);
        accumulate(sums, count);
        vec point = vec_load(uniforms + m * LT_CHAINS) * sums[count - 1];
        for (size_t k = 0; k + 1 < count; k++)
            state = vec_add_where(vec_lt(sums[k], point), state, vec_splat(1));
        index_store(work->states + (size_t)member.variable * LT_CHAINS, vec_to_index(state));
    }
}

static void count_states(const lt_chains *chains, size_t variable)
{
    const int32_t *restrict states = chains->states + variable * LT_CHAINS;
    uint32_t *restrict counts = chain_counts(chains, variable);
    for (size_t k = 0, count = chains->field->n_states[variable] - 1; k < count; k++) {
        for (size_t chain = 0; chain < LT_CHAINS; chain++)
            counts[k * LT_CHAINS + chain] += states[chain] == (int32_t)k;
    }
}

static void draw(const lt_chains *chains, const lt_member *members, size_t count,
                 const double *uniforms, double *scratch)
{
    block work;
    work.field = chains->field;
    work.logs[0] = (vec *)scratch;
    for (size_t root = 0, m; root < count; root += m) {
        work.members = members + root;
        for (m = 0; !m || (root + m < count && work.members[m].factor != LT_NO_FACTOR); m++) {
            work.logs[m + 1] = work.logs[m] + work.field->n_states[work.members[m].variable];
            work.first_child[m] = NO_MEMBER;
            if (m) {
                work.next_sibling[m] = work.first_child[work.members[m].parent];
                work.first_child[work.members[m].parent] = (uint8_t)m;
            }
        }
        work.count = m;
        work.spare = work.logs[m];
        for (size_t first = 0; first < LT_CHAINS; first += VEC_LANES) {
            work.states = chains->states + first;
            draw_block(&work, uniforms + root * LT_CHAINS + first);
        }
        for (size_t i = 0; i < m; i++)
            count_states(chains, work.members[i].variable);
    }
}

const struct lt_chain_kernels LT_KERNEL(lt_chain_kernels) = {draw};
