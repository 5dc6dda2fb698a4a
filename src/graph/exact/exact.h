/* Exact inference on a graphical model: all that the rest of src/graph calls.
 *
 * Evidence and lists of variables are already checked: in range, and no variable twice.
 * Evidence of probability zero is LATENS_IMPOSSIBLE, except in lt_exact_log_z and in batches. A job
 * past the limits is LATENS_LIMIT before any of it runs, with its cost and what would work.
 * Single queries expand a grid only if they must; plans and batches need it expanded. */
#ifndef LT_GRAPH_EXACT_EXACT_H
#define LT_GRAPH_EXACT_EXACT_H

#include "graph/model.h"

typedef struct {
    const latens_graph *graph;
    const int32_t *given;  /* [n_variables], or NULL for no evidence */
    double max_bytes;      /* of working tables; past it, cutset conditioning */
    double max_operations; /* multiply-adds */
    bool saved;            /* its slices are for a checkpoint to save */
} lt_exact_query;

/* LATENS_IMPOSSIBLE, with its message, if the log weight is -inf. */
latens_status lt_exact_check_possible(const lt_exact_query *query, double log_weight,
                                      latens_error *error);

/* What lt_exact_marginals would cost for every variable. Allocates no tables. */
latens_status lt_exact_plan(const lt_exact_query *query, latens_graph_cost *cost,
                            latens_error *error);

/* Up to `most` variables, best first, whose fixing makes the model cheap. costs[i] is the cost with
 * the first i + 1 of them fixed, whatever their states. Stops early once little is left to gain. */
latens_status lt_exact_suggest(const lt_exact_query *query, size_t most, uint32_t *variables,
                               latens_graph_cost *costs, size_t *count, latens_error *error);

latens_status lt_exact_log_z(const lt_exact_query *query, double *log_z, latens_error *error);

/* The targets' marginals, end to end. Observed variables are one-hot. */
latens_status lt_exact_marginals(const lt_exact_query *query, latens_graph_list targets,
                                 double *probs, double *log_z, latens_error *error);

/* The marginal of every factor's scope, shaped like its table, end to end. */
latens_status lt_exact_factor_marginals(const lt_exact_query *query, double *probs, double *log_z,
                                        latens_error *error);

/* The joint of the targets; the last changes fastest. */
latens_status lt_exact_joint(const lt_exact_query *query, latens_graph_list targets, double *probs,
                             double *log_z, latens_error *error);

/* The most probable states of the targets, with all other variables summed out (marginal MAP unless
 * all are targets), and the log of their unnormalised weight. states[i] belongs to target i. */
latens_status lt_exact_decode(const lt_exact_query *query, latens_graph_list targets,
                              int32_t *states, double *log_weight, latens_error *error);

/* Independent draws, from the seed's `first_draw` on: states is [n_draws][n_variables]. */
latens_status lt_exact_sample(const lt_exact_query *query, size_t first_draw, size_t n_draws,
                              uint64_t seed, int32_t *states, latens_error *error);

/* One query compiled for many rows of evidence. */
typedef struct lt_exact_batch lt_exact_batch;

/* `columns` are the variables that rows may observe; query->given holds for every row and names
 * none of them. `targets` may be an empty list (not NULL), for log Z alone. `expected_rows` sets
 * the effort of the search. The lists and the evidence are copied; the graph must outlive the
 * batch. */
latens_status lt_exact_batch_new(const lt_exact_query *query, latens_graph_list columns,
                                 latens_graph_list targets, size_t expected_rows,
                                 lt_exact_batch **result, latens_error *error);

/* rows is [n_rows][columns.count], with LATENS_GRAPH_FREE for a missing cell; log_z is [n_rows];
 * probs is [n_rows][states of all targets]. An impossible row gets -inf and NaN. One call at a
 * time. */
latens_status lt_exact_batch_run(lt_exact_batch *batch, const int32_t *rows, size_t n_rows,
                                 double *log_z, double *probs, latens_error *error);

/* lt_exact_decode for each row: states is [n_rows][targets]. An impossible row gets -inf and
 * LATENS_GRAPH_FREE. */
latens_status lt_exact_batch_decode(lt_exact_batch *batch, const int32_t *rows, size_t n_rows,
                                    double *log_weight, int32_t *states, latens_error *error);

void lt_exact_batch_free(lt_exact_batch *batch);

#endif
