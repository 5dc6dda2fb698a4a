/* Rows of evidence side by side in the vector lanes. The row is one more variable, which is never
 * summed out, and evidence is a table of ones and zeros over each variable and the row. */
#ifndef LT_GRAPH_EXACT_LANES_H
#define LT_GRAPH_EXACT_LANES_H

#include "graph/exact/executor.h"
#include "graph/exact/job.h"

typedef struct lt_evidence_rows {
    const int32_t *cells;
    size_t count;
    lt_outputs outputs; /* of each row, end to end */
} lt_evidence_rows;

typedef struct lt_lanes {
    lt_exact_job job;
    latens_graph_list columns, targets;
    bool decodes, refined;
    size_t width, n_outputs; /* rows at a time, and probabilities or states for each */
    double max_bytes;
    lt_prepared prepared;
    uint32_t *leaf; /* each variable's indicator */
    size_t *belief; /* where each target's marginal is among the beliefs */
    struct lt_lane_worker *workers;
    size_t n_workers;
} lt_lanes;

/* A quick first plan. The goal's lists must outlive it, and be spelled out. Free it whatever the
 * outcome; do not move it. */
latens_status lt_lanes_plan(const lt_exact_query *query, lt_goal goal, size_t expected_rows,
                            lt_lanes *lanes, latens_error *error);

/* Plans again, as wide as suits and with the effort that the rows deserve. */
latens_status lt_lanes_refine(const lt_exact_query *query, size_t expected_rows, lt_lanes *lanes,
                              latens_error *error);

/* The outputs from row `first` on. */
lt_outputs lt_outputs_from(const lt_lanes *lanes, lt_outputs outputs, size_t first);

/* Only if job.cost.feasible. */
latens_status lt_lanes_run(lt_lanes *lanes, lt_evidence_rows rows, latens_error *error);

void lt_lanes_free(lt_lanes *lanes);

#endif
