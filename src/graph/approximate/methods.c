/* From a request to an estimate, and from that to the answer. */
#include "base/error.h"
#include "graph/approximate/estimate.h"
#include "graph/approximate/support.h"
#include "graph/slice.h"
#include "run/driver.h"

#include <string.h>

/* Logs this far below their table's greatest are taken for zeros. Where that leaves no weight, only
 * those are that would overflow in a sum. */
static const double zero_gap = 1e7, overflow_gap = 1e290;

typedef struct iteration {
    const lt_estimate *estimate;
    size_t done, most;
    lt_sweep *sweep;
    void *state;
} iteration;

static latens_status iterate_once(void *context, latens_progress *progress, bool *finished,
                                  latens_error *error)
{
    iteration *loop = context;
    const lt_graph_request *request = loop->estimate->request;
    latens_graph_outcome *outcome = loop->estimate->outcome;
    bool settled = false;
    latens_status status = loop->sweep(loop->state, &settled, error);
    outcome->iterations++;
    outcome->converged = settled;
    progress->done = ++loop->done;
    progress->total = loop->most < UINT32_MAX ? loop->most : 0;
    progress->at_most = request->options.tol > 0;
    *finished = (settled && request->options.tol > 0) || loop->done == loop->most ||
                graph_out_of_time(request);
    return status;
}

latens_status lt_iterate(const lt_estimate *estimate, size_t most, lt_sweep *sweep, void *state,
                         latens_error *error)
{
    iteration loop = {estimate, 0, graph_max_iter(estimate->request, most), sweep, state};
    return lt_run(
        &(lt_job){.name = estimate->outcome->method, .state = &loop, .step = iterate_once}, error);
}

static void pick_targets(const lt_estimate *estimate)
{
    const lt_graph_request *request = estimate->request;
    double *probs = request->probs;
    for (size_t i = 0; i < request->targets.count; i++) {
        uint32_t v = request->targets.variables[i], count = estimate->field.n_states[v];
        memcpy(probs, estimate->probs + estimate->field.state_start[v], count * sizeof *probs);
        probs += count;
    }
}

/* Puts each slice's marginal back in its place in the model's table. */
static void spread_factors(const lt_estimate *estimate)
{
    static const double certain = 1;
    const latens_graph *graph = estimate->request->graph;
    const int32_t *given = estimate->field.width ? NULL : estimate->request->query.given;
    const double *next = estimate->factor_probs;
    double *table = estimate->request->probs;
    lt_graph_expand(graph);
    for (size_t f = 0; f < graph->n_factors; f++) {
        lt_slice part;
        graph_cut_slice(graph, given, f, &part);
        const double *probs = part.arity > 1 ? next : &certain;
        if (part.arity == 1)
            probs = estimate->probs + graph->state_start[part.scope[0]];
        next += part.arity > 1 ? part.size : 0;
        size_t size = graph_table_size(graph, f);
        uint32_t states[LATENS_GRAPH_MAX_SCOPE];
        memset(states, 0, part.arity * sizeof *states);
        memset(table, 0, size * sizeof *table);
        for (size_t i = 0, at = (size_t)(part.first - graph_table(graph, f)); i < part.size; i++) {
            table[at] = probs[i];
            at = graph_slice_next(graph, &part, states, at);
        }
        table += size;
    }
}

static latens_status estimate_with(lt_estimator *estimator, lt_graph_verb verb,
                                   lt_estimate *estimate, latens_error *error)
{
    const lt_graph_request *request = estimate->request;
    lt_field *field = &estimate->field;
    if (verb == LT_GRAPH_MARGINALS && !request->targets.variables)
        estimate->probs = request->probs;
    else if (verb != LT_GRAPH_LOG_Z)
        estimate->probs = LT_NEW(&field->arena, double, field->state_start[field->n_variables]);
    if (verb == LT_GRAPH_FACTOR_MARGINALS)
        estimate->factor_probs =
            LT_NEW(&field->arena, double, latens_graph_factor_entries(request->graph));
    latens_status status =
        field->arena.failed ? lt_fail_memory(error) : lt_support_prune(field, error);
    if (!status)
        status = estimator(estimate, error);
    if (!status && verb == LT_GRAPH_MARGINALS && request->targets.variables)
        pick_targets(estimate);
    if (!status && verb == LT_GRAPH_FACTOR_MARGINALS)
        spread_factors(estimate);
    return status;
}

static bool propagates(lt_estimator *estimator)
{
    return estimator == lt_propagate || estimator == lt_propagate_reweighted;
}

/* Sets `exact`, and does no more, if the exact engine should answer instead of propagation: without
 * cycles that is one pass each way, which is what the engine does. */
static latens_status attempt(lt_estimator *estimator, lt_graph_verb verb, lt_estimate estimate,
                             double gap, bool *hardened, latens_error *error)
{
    const lt_graph_request *request = estimate.request;
    latens_status status =
        lt_field_build(request->graph, request->query.given, &estimate.field, error);
    estimate.outcome->exact =
        !status && propagates(estimator) && lt_field_is_forest(&estimate.field);
    if (!status && !estimate.outcome->exact) {
        *hardened = lt_field_harden(&estimate.field, gap);
        status = estimate_with(estimator, verb, &estimate, error);
    }
    lt_field_free(&estimate.field);
    return status;
}

static latens_status solve(lt_estimator *estimator, lt_graph_verb verb,
                           const lt_graph_request *request, latens_graph_outcome *outcome,
                           latens_error *error)
{
    const lt_estimate estimate = {.request = request, .outcome = outcome};
    const latens_graph_outcome blank = *outcome;
    bool hardened = false;
    latens_status status = attempt(estimator, verb, estimate, zero_gap, &hardened, error);
    if (hardened && status == LATENS_IMPOSSIBLE) {
        *outcome = blank;
        status = attempt(estimator, verb, estimate, overflow_gap, &hardened, error);
    }
    if (propagates(estimator) && outcome->exact)
        return lt_graph_exact_method.solvers[verb](request, outcome, error);
    if (status != LATENS_IMPOSSIBLE || verb != LT_GRAPH_LOG_Z)
        return status;
    outcome->log_value = -INFINITY;
    outcome->exact = true;
    return LATENS_OK;
}

#define SOLVER(name, estimator, verb)                                                              \
    static latens_status name(const lt_graph_request *request, latens_graph_outcome *outcome,      \
                              latens_error *error)                                                 \
    {                                                                                              \
        return solve(estimator, verb, request, outcome, error);                                    \
    }

SOLVER(bp_log_z, lt_propagate, LT_GRAPH_LOG_Z)
SOLVER(bp_marginals, lt_propagate, LT_GRAPH_MARGINALS)
SOLVER(bp_factors, lt_propagate, LT_GRAPH_FACTOR_MARGINALS)
SOLVER(trw_log_z, lt_propagate_reweighted, LT_GRAPH_LOG_Z)
SOLVER(trw_marginals, lt_propagate_reweighted, LT_GRAPH_MARGINALS)
SOLVER(trw_factors, lt_propagate_reweighted, LT_GRAPH_FACTOR_MARGINALS)
SOLVER(mean_field_log_z, lt_mean_field, LT_GRAPH_LOG_Z)
SOLVER(mean_field_marginals, lt_mean_field, LT_GRAPH_MARGINALS)
SOLVER(wmb_log_z, lt_mini_buckets, LT_GRAPH_LOG_Z)
SOLVER(wmb_marginals, lt_mini_buckets, LT_GRAPH_MARGINALS)
SOLVER(gibbs_marginals, lt_gibbs, LT_GRAPH_MARGINALS)
SOLVER(gibbs_sample, lt_gibbs, LT_GRAPH_SAMPLE)

const lt_graph_method lt_bp_method = {.name = "bp",
                                      .reads_grids = true,
                                      .solvers = {[LT_GRAPH_LOG_Z] = bp_log_z,
                                                  [LT_GRAPH_MARGINALS] = bp_marginals,
                                                  [LT_GRAPH_FACTOR_MARGINALS] = bp_factors}};

const lt_graph_method lt_trw_method = {.name = "trw",
                                       .reads_grids = true,
                                       .solvers = {[LT_GRAPH_LOG_Z] = trw_log_z,
                                                   [LT_GRAPH_MARGINALS] = trw_marginals,
                                                   [LT_GRAPH_FACTOR_MARGINALS] = trw_factors}};

const lt_graph_method lt_mean_field_method = {
    .name = "mean_field",
    .reads_grids = true,
    .solvers = {[LT_GRAPH_LOG_Z] = mean_field_log_z, [LT_GRAPH_MARGINALS] = mean_field_marginals}};

const lt_graph_method lt_wmb_method = {
    .name = "wmb",
    .reads_grids = true,
    .solvers = {[LT_GRAPH_LOG_Z] = wmb_log_z, [LT_GRAPH_MARGINALS] = wmb_marginals}};

const lt_graph_method lt_gibbs_method = {
    .name = "gibbs",
    .samples = true,
    .reads_grids = true,
    .solvers = {[LT_GRAPH_MARGINALS] = gibbs_marginals, [LT_GRAPH_SAMPLE] = gibbs_sample}};
