/* Rejection sampling on a span. Each round gives every waiting element two uniforms and a
 * candidate, and those that fail are packed for the next round. Vectors therefore stay full. */
#ifndef LT_DIST_REJECTION_H
#define LT_DIST_REJECTION_H

#include "dist/kernel.h"

/* The elements that still need a draw, each with two parameters. Start with n = 0. */
typedef struct queue {
    SPAN_BUFFER index[SPAN_ROOM]; /* the bits of whole numbers, counted within the span */
    double a[SPAN_ROOM], b[SPAN_ROOM];
    size_t n;
} queue;

typedef struct trial {
    vec a, b, u, v;
    vec x; /* the candidate */
} trial;

/* Sets x from a, b, u and v, and returns the lanes that it accepts. */
typedef vec_mask trial_test(trial *trial);

/* Lanes join at position n; returns the new length. */
LT_INLINE size_t queue_push(queue *waiting, size_t n, vec_mask lanes, vec index, vec a, vec b)
{
    vec_store(waiting->index + n, vec_compress(lanes, index));
    vec_store(waiting->a + n, vec_compress(lanes, a));
    vec_store(waiting->b + n, vec_compress(lanes, b));
    return n + mask_count(lanes);
}

/* Adds the chosen lanes of the vector at element i of n. */
LT_INLINE void queue_add(queue *waiting, size_t i, size_t n, vec_mask lanes, vec a, vec b)
{
    if (i + VEC_LANES > n)
        lanes &= mask_first(n - i);
    waiting->n = queue_push(waiting, waiting->n, lanes, (vec)(uvec_iota() + i), a, b);
}

LT_INLINE size_t queue_element(const queue *waiting, size_t position)
{
    uint64_t index;
    memcpy(&index, waiting->index + position, sizeof index);
    return index;
}

/* Fills u and v for the queue, to a whole number of vectors. */
void LT_KERNEL(lt_queue_uniforms)(const queue *waiting, lt_source source, double *u, double *v);

/* out[index] = x for the elements of the queue. */
void LT_KERNEL(lt_queue_deliver)(const queue *waiting, const double *x, output out);

/* Lanes past the end repeat the first entry, so that they take no slow path of their own. */
LT_INLINE void pad(double *entries, size_t n)
{
    vec_store(entries + n, vec_splat(entries[0]));
}

LT_INLINE void queue_pad(queue *waiting)
{
    pad(waiting->index, waiting->n);
    pad(waiting->a, waiting->n);
    pad(waiting->b, waiting->n);
}

/* Packs the elements that were not accepted. */
void LT_KERNEL(lt_queue_keep_rest)(queue *waiting, const vec_mask *accepted);

/* One round on a padded queue. The candidates overwrite u. */
LT_INLINE void try_all(queue *waiting, trial_test *propose, double *u, const double *v, output out)
{
    vec_mask accepted[LT_DIST_SPAN / VEC_LANES];
    for (size_t i = 0, n = waiting->n; i < n; i += VEC_LANES) {
        trial t = {vec_load(waiting->a + i), vec_load(waiting->b + i), vec_load(u + i),
                   vec_load(v + i), vec_zero()};
        accepted[i / VEC_LANES] = propose(&t);
        vec_store(u + i, t.x);
    }
    LT_KERNEL(lt_queue_deliver)(waiting, u, out);
    LT_KERNEL(lt_queue_keep_rest)(waiting, accepted);
}

/* Empties the queue into `out`. The source's own attempt is left to the caller. */
LT_INLINE void sample_by_rejection(queue *waiting, lt_source source, trial_test *propose,
                                   output out)
{
    SPAN_BUFFER u[SPAN_ROOM], v[SPAN_ROOM];
    while (waiting->n) {
        source.attempt++;
        queue_pad(waiting);
        LT_KERNEL(lt_queue_uniforms)(waiting, source, u, v);
        try_all(waiting, propose, u, v, out);
    }
}

#endif
