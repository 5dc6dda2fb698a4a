/* Bounds in the service of exact decoding.
 *
 * A state is in no best assignment if the bound on those that hold it is below the incumbent's
 * weight. Keeping fewer states than that gives a trial, which is cheap to eliminate. It finds the
 * best assignment among those near the bound, and so either proves that or lowers the bound. */
#ifndef LT_GRAPH_DECODE_PROOF_H
#define LT_GRAPH_DECODE_PROOF_H

#include "graph/decode/trws.h"
#include "graph/exact/job.h"

/* Runs trials on query->graph, which is the incumbent's model, while they are likely to save time.
 * `trws` has run. Then sets `ruled_out`, for each state of the model, so that a best assignment is
 * left. `shape` is the model as one part, or NULL. */
latens_status lt_rule_out_by_trials(const lt_exact_query *query, const lt_trws *trws,
                                    const lt_search *shape, bool *ruled_out,
                                    latens_error *error) LATENS_MUST_CHECK;

/* The same from the start, by a cut if the model allows one. Message passing gets about `work`
 * nanoseconds. If that solves the model, `states` is set and so is *log_weight, which is else NaN.
 */
typedef struct lt_proof {
    double work;
    const lt_search *shape;
    bool *ruled_out;
    uint32_t *states;
    double log_weight;
} lt_proof;

latens_status lt_prove(const lt_exact_query *query, lt_proof *proof,
                       latens_error *error) LATENS_MUST_CHECK;

/* About the nanoseconds of one pass over a table. */
static inline double proof_table_work(size_t arity, size_t size)
{
    return (double)arity * (10 + 0.25 * (double)size);
}

#endif
