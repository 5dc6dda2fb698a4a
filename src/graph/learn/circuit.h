/* Exact inference compiled once for a shape, and then run with any values in its tables. The vector
 * lanes hold either rows of evidence under one set of tables, or examples with tables of their own.
 */
#ifndef LT_GRAPH_LEARN_CIRCUIT_H
#define LT_GRAPH_LEARN_CIRCUIT_H

#include "graph/exact/executor.h"
#include "graph/exact/job.h"
#include "graph/learn/rows.h"

enum { LT_WIDEST_CIRCUIT = 64 };

typedef struct lt_circuit_request {
    const latens_graph *shape;
    latens_graph_query limits;
    bool own_tables;           /* in each lane */
    latens_graph_list columns; /* without them: the variables that rows may observe */
    size_t width;              /* lanes, a multiple of LT_MOST_LANES */
    double repeats;            /* how often it will run */
} lt_circuit_request;

/* Must not be moved. One that is all zeros may be freed. */
typedef struct lt_circuit {
    lt_circuit_request request;
    latens_graph ones; /* what the engine plans for, so that no value simplifies the plan */
    lt_arena arena;
    lt_exact_job job;
    lt_prepared prepared;
    uint32_t *leaf, *indicator; /* of each factor and variable, or UINT32_MAX */
    size_t *entry;              /* for each place in the leaves, the shape's entry that it holds */
    struct lt_circuit_tables {
        lt_tensor *tensors;
        double *values, log_scale;
    } shared;
    struct lt_circuit_worker *workers;
    size_t n_workers; /* the most that may run at once */
} lt_circuit;

/* Afterwards job.cost says whether it is feasible, and job.time what a run takes. */
latens_status lt_circuit_plan(lt_circuit *circuit, const lt_circuit_request *request,
                              latens_error *error) LATENS_MUST_CHECK;
latens_status lt_circuit_compile(lt_circuit *circuit, latens_error *error) LATENS_MUST_CHECK;
void lt_circuit_free(lt_circuit *circuit);

/* The tables for the rows to come. */
void lt_circuit_set_tables(lt_circuit *circuit, const double *values);
/* For up to `width` rows, adds each one's weight times its factor marginals to `sums`, and times
 * its log Z to sums[n_values]. An impossible row is LATENS_IMPOSSIBLE. */
latens_status lt_circuit_add_rows(lt_circuit *circuit, size_t worker, const lt_weighted_rows *rows,
                                  double *sums, latens_error *error) LATENS_MUST_CHECK;

/* `tables` is (count, n_values) with count up to `width`: logs, which give way to marginals. */
latens_status lt_circuit_solve_each(lt_circuit *circuit, size_t worker, size_t count,
                                    double *tables, double *log_z,
                                    latens_error *error) LATENS_MUST_CHECK;

#endif
