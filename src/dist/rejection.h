/* Rejection sampling on a span. Each round gives every waiting element two uniforms and a
 * candidate; those that a cheap test cannot accept are packed together for the exact test, and
 * those that fail it are packed for the next round. Vectors therefore stay full. */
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

/* `propose` sets x from a, b, u and v, and returns the lanes that it accepts. `confirm`, which may
 * be NULL, gets a second look at the rest; it sees a, b, v and x as `propose` left them. */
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

/* Overwrites u with the candidates, and v with what `propose` made of it. */
LT_INLINE void propose_all(queue *waiting, trial_test *propose, double *u, double *v,
                           vec_mask *accepted)
{
    const size_t n = waiting->n;
    for (size_t i = 0; i < n; i += VEC_LANES) {
        trial t = {vec_load(waiting->a + i), vec_load(waiting->b + i), vec_load(u + i),
                   vec_load(v + i), vec_zero()};
        accepted[i / VEC_LANES] = propose(&t);
        vec_store(waiting->b + i, t.b);
        vec_store(u + i, t.x);
        vec_store(v + i, t.v);
    }
}

LT_INLINE void confirm_all(const queue *waiting, trial_test *confirm, const double *x,
                           const double *v, vec_mask *accepted)
{
    for (size_t i = 0; i < waiting->n; i += VEC_LANES) {
        trial t = {vec_load(waiting->a + i), vec_load(waiting->b + i), vec_zero(), vec_load(v + i),
                   vec_load(x + i)};
        accepted[i / VEC_LANES] = confirm(&t);
    }
}

/* Packs the elements that were not accepted, with their x and v unless those are NULL. */
void LT_KERNEL(lt_queue_keep_rest)(queue *waiting, const vec_mask *accepted, double *x, double *v);

/* Empties the queue into `out`. Attempt 0 is left to the caller's own uniforms. */
LT_INLINE void sample_by_rejection(queue *waiting, lt_source source, trial_test *propose,
                                   trial_test *confirm, output out)
{
    SPAN_BUFFER x[SPAN_ROOM];
    SPAN_BUFFER v[SPAN_ROOM];
    vec_mask accepted[LT_DIST_SPAN / VEC_LANES];
    while (waiting->n) {
        source.attempt++;
        queue_pad(waiting);
        LT_KERNEL(lt_queue_uniforms)(waiting, source, x, v);
        propose_all(waiting, propose, x, v, accepted);
        LT_KERNEL(lt_queue_deliver)(waiting, x, out);
        if (confirm) {
            LT_KERNEL(lt_queue_keep_rest)(waiting, accepted, x, v);
            if (!waiting->n)
                break;
            queue_pad(waiting);
            pad(x, waiting->n);
            pad(v, waiting->n);
            confirm_all(waiting, confirm, x, v, accepted);
        }
        LT_KERNEL(lt_queue_keep_rest)(waiting, accepted, NULL, NULL);
    }
}

#endif
