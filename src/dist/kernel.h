/* What a family's file is written with. Adding a family takes its file, a name in lt_dist_id and a
 * line in table.simd.c. */
#ifndef LT_DIST_KERNEL_H
#define LT_DIST_KERNEL_H

#include "dist/methods.h"
#include "numeric/special.h"

/* A span's buffers have room for a vector stored at any position. */
enum { SPAN_ROOM = LT_DIST_SPAN + 2 * LT_MOST_LANES };
#define SPAN_BUFFER _Alignas(64) double

/* An operand over n elements. Lanes past the end read as 1, and are never stored. */
typedef struct input {
    const double *data;
    size_t n;
    bool varies;
} input;

typedef struct output {
    double *data;
    size_t n;
} output;

LT_INLINE input array_input(const double *data, size_t n)
{
    return (input){data, n, true};
}

LT_INLINE input operand_input(const lt_dist_span *span, lt_dist_operand operand)
{
    return (input){operand.data + (operand.varies ? span->start : 0), span->n, operand.varies};
}

/* Counting the components of all the arguments in one run. */
LT_INLINE input span_arg(const lt_dist_span *span, size_t component)
{
    return span->args ? operand_input(span, span->args[component])
                      : (input){span->parameters + component, span->n, false};
}

LT_INLINE input span_value(const lt_dist_span *span, size_t component)
{
    return span->value ? operand_input(span, span->value[component])
                       : array_input(span->columns[component] + span->start, span->n);
}

LT_INLINE output span_out(const lt_dist_span *span, size_t component)
{
    return (output){span->out[component] + span->start, span->n};
}

/* The vector that starts at element i < n. */
LT_INLINE vec get(input in, size_t i)
{
    if (!in.varies)
        return vec_splat(*in.data);
    if (__builtin_expect(i + VEC_LANES <= in.n, 1))
        return vec_load(in.data + i);
    return vec_load_first(in.data + i, in.n - i, 1);
}

LT_INLINE void put(output out, size_t i, vec value)
{
    if (__builtin_expect(i + VEC_LANES <= out.n, 1))
        vec_store(out.data + i, value);
    else
        vec_store_first(out.data + i, out.n - i, value);
}

/* What was put. */
LT_INLINE vec get_back(output out, size_t i)
{
    return get(array_input(out.data, out.n), i);
}

/* Whether what was derived from an input must be derived again at element i. */
LT_INLINE bool is_new(input in, size_t i)
{
    return in.varies || i == 0;
}

/* Independent randomness for each part of a compound draw; a part has 256 attempts to itself. */
LT_INLINE lt_source source_part(lt_source source, size_t part)
{
    source.attempt += (uint32_t)part << 8;
    return source;
}

/* Fill `out` with standard draws, for the caller to transform in place. */
LT_INLINE output span_uniforms(const lt_dist_span *span)
{
    lt_source_uniforms(span->source, span->n, span_out(span, 0).data);
    return span_out(span, 0);
}

LT_INLINE output span_normals(const lt_dist_span *span)
{
    lt_source_normals(span->source, span->n, span_out(span, 0).data);
    return span_out(span, 0);
}

/* For joint checks: whether any lane of the vector at i is bad, and if so the fault is completed
 * with the first of them. */
LT_INLINE bool blame_lane(const lt_dist_span *span, size_t i, vec_mask bad, vec values,
                          lt_dist_fault *fault)
{
    bad &= mask_first(span->n - i);
    if (!mask_any(bad))
        return false;
    fault->element = i + mask_lowest(bad);
    fault->value = values[mask_lowest(bad)];
    return true;
}

LT_INLINE vec impossible_unless(vec_mask possible, vec log_density)
{
    return vec_select(possible, log_density, vec_splat(-INFINITY));
}

LT_INLINE vec zero_where_missing(vec x, vec value)
{
    return vec_select(vec_is_nan(x), vec_zero(), value);
}

/* Stores or adds a score, as lt_dist_score promises. */
LT_INLINE void put_score(output out, size_t i, bool add, vec score)
{
    put(out, i, add ? get_back(out, i) + score : score);
}

/* The weights of the vector of rows at i, with 0 past the end. */
LT_INLINE vec get_weights(const double *weights, size_t n, size_t i)
{
    return i + VEC_LANES <= n ? vec_load(weights + i) : vec_load_first(weights + i, n - i, 0);
}

LT_INLINE double vec_total(vec a)
{
    return vec_sum_across(a)[0];
}

#endif
