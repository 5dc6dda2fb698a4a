/* The shape of an elimination in which a variable's tables are split into mini-buckets wherever
 * their product would be too large (Dechter and Rish, 2003). Only states with finite nodes count.
 */
#ifndef LT_GRAPH_APPROXIMATE_BUCKETS_H
#define LT_GRAPH_APPROXIMATE_BUCKETS_H

#include "graph/field.h"
#include "simd/dispatch.h"

#define LT_NO_BUCKET UINT32_MAX

typedef struct lt_bucket {
    size_t scope; /* where it starts in `scopes`: its own variable, then the rest in their order */
    uint32_t arity;
    size_t size;
    /* The list of what it multiplies. An item is a factor, or n_factors plus an earlier bucket. */
    uint32_t first_item;
    uint32_t parent; /* that takes its message; LT_NO_BUCKET for a constant one */
} lt_bucket;

typedef struct lt_buckets {
    uint32_t *sizes; /* (n): the live states */
    uint32_t *order; /* (n) */
    uint32_t *rank;  /* (n): each variable's place in the order */

    lt_bucket *items; /* those of order[i] are from start[i] up to start[i + 1] */
    uint32_t *start;
    size_t count;
    uint32_t *scopes;
    uint32_t *next_item;
    uint32_t first_constant; /* the list of factors that have one live entry */
    double entries;          /* of all that a run stores */
    size_t largest;

    size_t n_scopes, item_room, scope_room, next_room;
} lt_buckets;

/* The largest buckets that keep within `bytes`, or else the smallest that there can be. The field
 * is listed. Free the buckets even after a failure. */
latens_status lt_buckets_plan(lt_field *field, double bytes, lt_buckets *buckets,
                              latens_error *error) LATENS_MUST_CHECK;
void lt_buckets_free(lt_buckets *buckets);

/* Tables are (count, rest), in logs. */
struct lt_bucket_kernels {
    /* log sum_i exp(power * row[i] + context[i]) */
    double (*log_sum)(const double *row, const double *context, double power, size_t rest);
    /* For `width` columns: message = log sum_k exp(power * (table[k] + shifts[k])) / power, and the
     * table becomes the shares of that sum, as plain numbers. */
    void (*eliminate)(double *table, const double *shifts, size_t count, size_t rest, size_t width,
                      double power, double *message);
    /* Multiplies the table's rows by `context` and sums each into `sums`, then replaces the context
     * by its log less power * message. */
    void (*weigh)(double *table, size_t count, size_t rest, double power, const double *message,
                  double *context, double *sums);
};
LT_DECLARE_KERNELS(struct lt_bucket_kernels, lt_bucket_kernels);

#endif
