/* Rows of evidence side by side in the vector lanes. The row is one more variable, which is never
 * summed out, and evidence is a table of ones and zeros over each variable and the row. */
#ifndef LT_GRAPH_EXACT_LANES_H
#define LT_GRAPH_EXACT_LANES_H

#include "graph/exact/executor.h"
#include "graph/exact/job.h"

typedef struct lt_evidence_rows {
    const int32_t *cells;
    size_t count;
    double *log_z, *probs;
} lt_evidence_rows;

typedef struct lt_lanes {
    lt_exact_job job;
    latens_graph_list columns, targets;
    size_t width, n_probs; /* rows at a time, and outputs for each */
    double max_bytes;
    lt_prepared prepared;
    uint32_t *leaf; /* each variable's indicator */
    size_t *belief; /* where each target's marginal is among the beliefs */
    struct lt_lane_worker *workers;
    size_t n_workers;
} lt_lanes;

/* The lists must outlive it, and be spelled out. Free it whatever the outcome; do not move it. */
latens_status lt_lanes_plan(const lt_exact_query *query, latens_graph_list columns,
                            latens_graph_list targets, size_t expected_rows, lt_lanes *lanes,
                            latens_error *error);

/* Only if job.cost.feasible. */
latens_status lt_lanes_run(lt_lanes *lanes, lt_evidence_rows rows, latens_error *error);

void lt_lanes_free(lt_lanes *lanes);

#endif
