/* A block is drawn exactly: summed from its leaves to its root, then drawn back out. Messages
 * through mild tables are plain numbers, which need no exp or log; the others are logs. */
#include "graph/approximate/chains.h"

#include "graph/approximate/passing.h"
#include "simd/vmath.h"

enum { LINKS_AT_ONCE = 256 };

/* A factor's table with all but one or two variables in each chain's states. */
typedef struct table_line {
    const double *logs;
    int32_t offsets[VEC_LANES];
    size_t step, parent_step;
} table_line;

typedef struct block {
    const lt_field *field;
    const double *const *weights;
    const bool *within;
    int32_t *states; /* from the first of these lanes */
    const lt_member *members;
    size_t count;
    /* With its subtree summed out, a member's states have the weights exp(logs) * factors. If its
     * own table is mild, those then replace the factors. */
    vec *logs[LT_LARGEST_BLOCK + 1];
    size_t to_factors;
    vec *spare;
} block;

/* `alike` is the number of states if all the variables have the same few, for the compiler; else 0.
 */
LT_INLINE size_t states_of(const block *work, uint32_t variable, size_t alike)
{
    return alike ? alike : work->field->n_states[variable];
}

LT_INLINE table_line line_of(const block *work, uint32_t factor, uint32_t variable, uint32_t parent)
{
    const lt_field *field = work->field;
    const uint32_t *scope = field_scope(field, factor);
    table_line line = {.logs = field_table(field, factor)->logs};
    index_vec offsets = {0};
    if (field->most_arity == 2) {
        const size_t steps[] = {field->n_states[scope[1]], 1}, end = scope[1] == variable;
        line.step = steps[end];
        line.parent_step = steps[!end];
        if (parent == variable)
            index_store(line.offsets, index_load(work->states + (size_t)scope[!end] * LT_CHAINS) *
                                          (int32_t)steps[!end]);
        return line;
    }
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

LT_INLINE void add_factor(const block *work, uint32_t factor, uint32_t variable, vec *logs,
                          size_t alike)
{
    const lt_field *field = work->field;
    const lt_log_table *table = field_table(field, factor);
    size_t count = states_of(work, variable, alike);
    if (table->form != LT_TABLE_GENERAL) {
        const uint32_t *scope = field_scope(field, factor);
        size_t u = scope[scope[0] == variable];
        vec distance = vec_from_index(index_load(work->states + u * LT_CHAINS));
        const vec slope = vec_splat(fabs(table->slope)), cap = vec_splat(fabs(table->cap));
        const vec sign = vec_splat(table->cap < 0 ? 1 : -1);
        for (size_t k = 0; k < count; k++, distance -= 1)
            logs[k] = vec_fma(vec_min(vec_abs(distance) * slope, cap), sign, logs[k]);
        return;
    }
    table_line line = line_of(work, factor, variable, variable);
    for (size_t k = 0; k < count; k++)
        logs[k] += vec_gather(line.logs + k * line.step, line.offsets);
}

/* The links are listed first, since a branch on each would be a coin toss. */
LT_INLINE void add_outside_factors(const block *work, size_t alike)
{
    const lt_field *field = work->field;
    struct {
        uint32_t member, factor;
    } outside[LINKS_AT_ONCE];
    for (uint32_t m = 0, i = field->link_start[work->members[0].variable]; m < work->count;) {
        size_t n_listed = 0;
        while (m < work->count && n_listed < LINKS_AT_ONCE) {
            const uint32_t end = field->link_start[work->members[m].variable + 1];
            for (; i < end && n_listed < LINKS_AT_ONCE; n_listed += !work->within[i++]) {
                outside[n_listed].member = m;
                outside[n_listed].factor = field->factors_of[i];
            }
            if (i == end && ++m < work->count)
                i = field->link_start[work->members[m].variable];
        }
        // NOLINTBEGIN(clang-analyzer-core.*): an entry is set before it is counted
        for (size_t j = 0; j < n_listed; j++)
            add_factor(work, outside[j].factor, work->members[outside[j].member].variable,
                       work->logs[outside[j].member], alike);
        // NOLINTEND(clang-analyzer-core.*)
    }
}

/* Sets weights = exp(logs) * factors, less a scale whose log it returns. */
LT_INLINE vec weigh(const vec *logs, const vec *factors, size_t count, vec *weights)
{
    vec peak = vec_splat(-DBL_MAX);
    for (size_t k = 0; k < count; k++)
        peak = vec_max(peak, logs[k]);
    for (size_t k = 0; k < count; k++)
        weights[k] = vec_exp(logs[k] - peak) * factors[k];
    return peak;
}

LT_INLINE const double *mild_table(const block *work, size_t m)
{
    return m ? work->weights[work->field->table_of[work->members[m].factor]] : NULL;
}

LT_INLINE void sum_into_parent(const block *work, size_t m, size_t alike)
{
    const lt_member member = work->members[m];
    const uint32_t parent = work->members[member.parent].variable;
    const size_t count = states_of(work, member.variable, alike),
                 n_parent = states_of(work, parent, alike);
    const table_line line = line_of(work, member.factor, member.variable, parent);
    const bool is_pair = field_arity(work->field, member.factor) == 2;
    const double *mild = mild_table(work, m);
    vec *factors = work->logs[m] + work->to_factors, *above = work->logs[member.parent],
        *spare = work->spare;
    if (mild) {
        weigh(work->logs[m], factors, count, factors);
        const vec scale = 1 / sum_of(factors, count);
        for (size_t j = 0; j < n_parent; j++) {
            vec sum = vec_zero();
            for (size_t k = 0; k < count; k++) {
                const double *entry = mild + j * line.parent_step + k * line.step;
                sum = vec_fma(factors[k],
                              is_pair ? vec_splat(*entry) : vec_gather(entry, line.offsets), sum);
            }
            above[work->to_factors + j] *= sum * scale;
        }
        return;
    }
    for (size_t j = 0; j < n_parent; j++) {
        for (size_t k = 0; k < count; k++) {
            const double *entry = line.logs + j * line.parent_step + k * line.step;
            spare[k] =
                work->logs[m][k] + (is_pair ? vec_splat(*entry) : vec_gather(entry, line.offsets));
        }
        const vec peak = weigh(spare, factors, count, spare);
        above[j] += peak + vec_log(sum_of(spare, count));
    }
}

LT_INLINE void draw_member(const block *work, size_t m, vec uniform, size_t alike)
{
    const lt_member member = work->members[m];
    const size_t count = states_of(work, member.variable, alike);
    const double *mild = mild_table(work, m);
    vec *sums = work->logs[m] + work->to_factors, state = vec_zero();
    if (mild) {
        const table_line line = line_of(work, member.factor, member.variable, member.variable);
        for (size_t k = 0; k < count; k++)
            sums[k] *= vec_gather(mild + k * line.step, line.offsets);
    } else {
        if (m)
            add_factor(work, member.factor, member.variable, work->logs[m], alike);
        weigh(work->logs[m], sums, count, sums);
    }
    for (size_t k = 1; k < count; k++)
        sums[k] += sums[k - 1];
    const vec point = uniform * sums[count - 1];
    for (size_t k = 0; k + 1 < count; k++)
        state = vec_add_where(vec_lt(sums[k], point), state, vec_splat(1));
    index_store(work->states + (size_t)member.variable * LT_CHAINS, vec_to_index(state));
}

LT_INLINE void draw_block(const block *work, const double *uniforms, size_t alike)
{
    for (size_t m = 0; m < work->count; m++) {
        const uint32_t v = work->members[m].variable;
        const double *node = field_node(work->field, v);
        for (size_t k = 0, count = states_of(work, v, alike); k < count; k++) {
            work->logs[m][k] = vec_splat(node[k]);
            work->logs[m][work->to_factors + k] = vec_splat(1);
        }
    }
    add_outside_factors(work, alike);
    for (size_t m = work->count; m-- > 1;)
        sum_into_parent(work, m, alike);
    for (size_t m = 0; m < work->count; m++)
        draw_member(work, m, vec_load(uniforms + m * LT_CHAINS), alike);
}

static void count_states(const lt_chains *chains, size_t variable)
{
    const int32_t *restrict states = chains->states + variable * LT_CHAINS;
    uint32_t *restrict counts = chain_counts(chains, variable);
    for (size_t k = 0, count = chains->field->n_states[variable] - 1; k < count; k++) {
        LT_UNROLL
        for (size_t first = 0; first < LT_CHAINS; first += VEC_LANES) {
            int32_t *own = (int32_t *)counts + k * LT_CHAINS + first;
            typedef uint32_t count_vec __attribute__((vector_size(sizeof(index_vec))));
            const count_vec matches = (count_vec)(index_load(states + first) == (int32_t)k);
            index_store(own, (index_vec)((count_vec)index_load(own) - matches));
        }
    }
}

static void draw(const lt_chains *chains, const bool *within, const lt_member *members,
                 size_t count, const double *uniforms, double *scratch)
{
    const lt_field field = *chains->field; /* which no store can change */
    const bool binary = field_is_binary(&field);
    block work = {
        .field = &field, .weights = chains->weights, .within = within, .logs = {(vec *)scratch}};
    for (size_t root = 0, m; root < count; root += m) {
        work.members = members + root;
        for (m = 0; !m || (root + m < count && work.members[m].factor != LT_NO_FACTOR); m++)
            work.logs[m + 1] = work.logs[m] + field.n_states[work.members[m].variable];
        work.count = m;
        work.to_factors = (size_t)(work.logs[m] - work.logs[0]);
        work.spare = work.logs[m] + work.to_factors;
        for (size_t first = 0; first < LT_CHAINS; first += VEC_LANES) {
            work.states = chains->states + first;
            if (binary)
                draw_block(&work, uniforms + root * LT_CHAINS + first, 2);
            else
                draw_block(&work, uniforms + root * LT_CHAINS + first, 0);
        }
        for (size_t i = 0; i < m; i++)
            count_states(chains, work.members[i].variable);
    }
}

const struct lt_chain_kernels LT_KERNEL(lt_chain_kernels) = {draw};
