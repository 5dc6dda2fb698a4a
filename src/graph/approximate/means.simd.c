#include "graph/approximate/means.h"

#include "simd/vmath.h"

/* `narrow` is a constant that tells the compiler that each loop over the states runs once. */
LT_INLINE size_t states_of(const lt_field *field, uint32_t v, bool narrow)
{
    const size_t count = field->n_states[v];
    if (!count || (narrow && count > VEC_LANES))
        __builtin_unreachable();
    return count;
}

/* E_q[log table] for a vector's worth of the `count` states, from state k on. */
LT_INLINE vec expect_pair(const lt_facing *facing, const double *other, size_t k, size_t count)
{
    if (!facing->rows)
        return vec_fma(vec_load_first(other + k, count - k, 0), vec_splat(facing->bonus),
                       vec_splat(facing->base));
    vec sum = vec_zero();
    for (size_t j = 0; j < facing->n_rows; j++)
        sum = vec_fma(vec_load(facing->rows + j * count + k), vec_splat(other[j]), sum);
    return sum;
}

LT_INLINE lt_means_link grid_link(const lt_field *field, size_t edge, bool first, size_t other)
{
    return (lt_means_link){(uint32_t)(field->n_tables > 1 ? 2 * edge : 0) + first,
                           (uint32_t)other * field->most_states};
}

/* Returns their end. */
LT_INLINE const lt_means_link *find_grid_links(const lt_field *field, uint32_t v,
                                               lt_means_link *link)
{
    const size_t width = field->width, y = v / (uint32_t)width, x = v - y * width;
    if (y)
        *link++ = grid_link(field, grid_edge(field, y - 1, x, true), false, v - width);
    if (x)
        *link++ = grid_link(field, grid_edge(field, y, x - 1, false), false, v - 1);
    if (x + 1 < width)
        *link++ = grid_link(field, grid_edge(field, y, x, false), true, v + 1);
    if (y + 1 < field->height)
        *link++ = grid_link(field, grid_edge(field, y, x, true), true, v + width);
    return link;
}

/* The member's node plus its factors' expected logs, or in a measure its shares of those. Returns
 * the greatest in every lane. Lanes past the last state get -inf. */
LT_INLINE vec gather_logs(const lt_means *means, lt_means_stage stage, size_t m, size_t count,
                          double *logs)
{
    const lt_field *field = means->field;
    const uint32_t v = means->members[m].variable;
    lt_means_link room[4];
    const lt_means_link *first = means->links ? means->links + means->link_start[m] : room;
    const lt_means_link *end = stage == LT_MEANS_START ? first
                               : means->links          ? means->links + means->link_start[m + 1]
                                                       : find_grid_links(field, v, room);
    const size_t start = field->state_start[v];
    bool has_others = false;
    for (size_t k = 0; k < count; k += VEC_LANES) {
        vec sum = stage == LT_MEANS_START
                      ? 0.01 * vec_load_first(means->q + start + k, count - k, 0)
                      : vec_zero();
        for (const lt_means_link *link = first; link < end; link++) {
            if (link->facing == LT_NO_FACING)
                has_others = true;
            else
                sum +=
                    expect_pair(&means->facings[link->facing], means->q + link->source, k, count);
        }
        sum = (stage == LT_MEANS_MEASURE ? sum / 2 : sum) +
              vec_load_first(field->nodes + start + k, count - k, 0);
        vec_store(logs + k, vec_select(mask_first(count - k), sum, vec_splat(-INFINITY)));
    }
    for (const lt_means_link *link = first; has_others && link < end; link++) {
        if (link->facing == LT_NO_FACING)
            lt_means_add_factor(
                means, link->source, v,
                stage == LT_MEANS_MEASURE ? 1 / (double)field_arity(field, link->source) : 1, logs);
    }
    vec peak = vec_load(logs);
    for (size_t k = VEC_LANES; k < count; k += VEC_LANES)
        peak = vec_max(peak, vec_load(logs + k));
    return vec_max_across(peak);
}

/* Three passes of short steps, none of which waits for the one before it. The exponentials are of
 * all the members' states end to end, so they waste no lanes. */
LT_INLINE double update(const lt_means *means, lt_means_stage stage, size_t first, size_t end,
                        double *scratch, bool narrow)
{
    const lt_field *field = means->field;
    double *next = scratch;
    for (size_t m = first; m < end; m++) {
        const size_t count = states_of(field, means->members[m].variable, narrow);
        const vec peak = gather_logs(means, stage, m, count, next);
        for (size_t k = 0; k < count; k += VEC_LANES)
            vec_store(next + k, vec_load(next + k) - peak);
        next += count;
    }
    vec_store(next, vec_zero());
    for (double *logs = scratch; logs < next; logs += VEC_LANES)
        vec_store(logs, vec_exp(vec_load(logs)));
    vec change = vec_zero();
    next = scratch;
    for (size_t m = first; m < end; m++) {
        const uint32_t v = means->members[m].variable;
        const size_t count = states_of(field, v, narrow);
        double *q = means->q + field->state_start[v];
        vec sum = vec_zero();
        for (size_t k = 0; k < count; k += VEC_LANES)
            sum += vec_load_first(next + k, count - k, 0);
        sum = vec_sum_across(sum);
        for (size_t k = 0; k < count; k += VEC_LANES) {
            const vec fresh = vec_load_first(next + k, count - k, 0) / sum;
            change = vec_max(change, vec_abs(fresh - vec_load_first(q + k, count - k, 0)));
            vec_store_first(q + k, count - k, fresh);
        }
        next += count;
    }
    return vec_max_across(change)[0];
}

static double measure(const lt_means *means, size_t first, size_t end, double *logs)
{
    vec bound = vec_zero();
    for (size_t m = first; m < end; m++) {
        const uint32_t v = means->members[m].variable, count = means->field->n_states[v];
        gather_logs(means, LT_MEANS_MEASURE, m, count, logs);
        for (size_t k = 0; k < count; k += VEC_LANES) {
            const vec q = vec_load_first(means->q + means->field->state_start[v] + k, count - k, 0);
            bound =
                vec_add_where(vec_lt(vec_zero(), q), bound, q * (vec_load(logs + k) - vec_log(q)));
        }
    }
    return vec_sum_across(bound)[0];
}

static double run(const lt_means *means, lt_means_stage stage, size_t first, size_t end,
                  double *scratch)
{
    /* Copies, which no store can change. */
    const lt_field field = *means->field;
    lt_means own = *means;
    own.field = &field;
    if (stage == LT_MEANS_MEASURE)
        return measure(&own, first, end, scratch);
    if (stage == LT_MEANS_START)
        return update(&own, LT_MEANS_START, first, end, scratch, false);
    return field.most_states <= VEC_LANES
               ? update(&own, LT_MEANS_UPDATE, first, end, scratch, true)
               : update(&own, LT_MEANS_UPDATE, first, end, scratch, false);
}

const struct lt_means_kernels LT_KERNEL(lt_means_kernels) = {run};
