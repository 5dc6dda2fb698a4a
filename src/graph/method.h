/* A method of inference, as the public queries see it. To add one, define an lt_graph_method and
 * list it in method.c; single queries and batches then both reach it by name. Methods that answer
 * different verbs may share a name. */
#ifndef LT_GRAPH_METHOD_H
#define LT_GRAPH_METHOD_H

#include "base/clock.h"
#include "graph/exact/exact.h"

#include <math.h>

typedef enum lt_graph_verb {
    LT_GRAPH_LOG_Z,
    LT_GRAPH_MARGINALS,
    LT_GRAPH_FACTOR_MARGINALS,
    LT_GRAPH_JOINT,
    LT_GRAPH_DECODE,
    LT_GRAPH_SAMPLE,
    LT_GRAPH_N_VERBS,
} lt_graph_verb;

/* A query that has been checked and has its defaults, with the place for its answer. Only the
 * members that the verb's public call takes are set. */
typedef struct lt_graph_request {
    const latens_graph *graph;
    latens_graph_query query; /* its `options` is NULL */
    latens_graph_options options;
    bool memory_given; /* query.memory is the caller's, not the default */
    bool saved;        /* a checkpoint has identified this request */
    double deadline;   /* on lt_clock; infinite unless `seconds` is set */
    latens_graph_list targets;
    size_t first_draw, n_draws; /* only an exact method gets a first_draw */
    uint64_t seed; /* the caller's; else fresh for a method that `samples`, and 0 for others */
    double *probs;
    int32_t *states;
} lt_graph_request;

/* `outcome` arrives with the method's name and exactness, no value (NaN) and infinite bounds. An
 * outcome that is exact on return has converged, and has its bounds set to its value. */
typedef latens_status lt_graph_solver(const lt_graph_request *request,
                                      latens_graph_outcome *outcome, latens_error *error);

/* A block of a batch. An impossible row gets -inf, and NaN or LATENS_GRAPH_FREE. */
typedef struct lt_graph_rows {
    lt_graph_verb verb;             /* log Z, marginals or decode */
    latens_graph_list columns;      /* none of them is fixed by the request's own evidence */
    const int32_t *cells;           /* (count, columns), with LATENS_GRAPH_FREE for a missing one */
    size_t count, expected;         /* rows in this block, and in all of them */
    size_t first;                   /* rows of the batch before this block */
    latens_graph_outcome *outcomes; /* only for lt_graph_answer_each */
    double *log_values, *probs;
    int32_t *states;
} lt_graph_rows;

typedef struct lt_graph_method {
    const char *name;
    bool exact, samples;
    bool reads_grids; /* takes a grid that has not been expanded */
    double seconds;   /* its limit where the caller sets none; 0 for no limit */
    lt_graph_solver *solvers[LT_GRAPH_N_VERBS]; /* NULL for a verb that it cannot answer */
    /* NULL to have the rows answered one by one, on threads. *compiled starts as NULL, lasts from
     * block to block, and if it is set, goes to free_compiled in the end. An error's row counts
     * from the start of the block. */
    latens_status (*answer_rows)(const lt_graph_request *request, const lt_graph_rows *rows,
                                 void **compiled, latens_error *error);
    void (*free_compiled)(void *compiled);
} lt_graph_method;

extern const lt_graph_method lt_graph_exact_method;

/* Checks request->targets and `query` (which may be NULL), and copies the query into the request
 * with its defaults. */
latens_status lt_graph_admit(lt_graph_request *request, const latens_graph_query *query,
                             const lt_graph_method **method, latens_error *error) LATENS_MUST_CHECK;

latens_graph_outcome lt_graph_blank_outcome(const lt_graph_method *method);

/* Returns `status`, having added to a refusal by the exact method the others that answer the verb.
 */
latens_status lt_graph_advise(const lt_graph_method *method, lt_graph_verb verb,
                              latens_status status, latens_error *error) LATENS_MUST_CHECK;

/* Answers an admitted request. `outcome` may be NULL. */
latens_status lt_graph_answer(const lt_graph_method *method, lt_graph_verb verb,
                              const lt_graph_request *request, latens_graph_outcome *outcome,
                              latens_error *error) LATENS_MUST_CHECK;

latens_status lt_graph_answer_each(const lt_graph_method *method, const lt_graph_request *request,
                                   const lt_graph_rows *rows,
                                   latens_error *error) LATENS_MUST_CHECK;

static inline bool graph_out_of_time(const lt_graph_request *request)
{
    return request->deadline < INFINITY && lt_clock() >= request->deadline;
}

static inline size_t graph_max_iter(const lt_graph_request *request, size_t fallback)
{
    return request->options.max_iter ? request->options.max_iter : fallback;
}

/* The request as the exact engine takes it. The second also expands a grid. */
static inline lt_exact_query graph_compact_query(const lt_graph_request *request)
{
    return (lt_exact_query){.graph = request->graph,
                            .given = request->query.given,
                            .max_bytes = request->query.memory,
                            .saved = request->saved,
                            .max_operations = request->query.max_operations};
}

static inline lt_exact_query graph_exact_query(const lt_graph_request *request)
{
    lt_graph_expand(request->graph);
    return graph_compact_query(request);
}

#endif
