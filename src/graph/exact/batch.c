/* Many rows of evidence. Either rows ride side by side on one compiled program, or each row is
 * conditioned on its own, which wins where evidence removes most of the work. The cost model
 * decides, on the first rows of each call. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "graph/exact/lanes.h"

#include <string.h>

enum { ROWS_TO_PRICE = 8 };

/* Nanoseconds to set a row up, for each of the model's values. */
static const double time_per_value = 2;

/* What a full search may gain over the first plan. */
static const double search_gain = 2;

struct lt_exact_batch {
    lt_exact_query query;
    latens_graph_list columns, targets;
    size_t expected_rows;
    lt_lanes lanes[2]; /* for marginals and for decoding, each planned when first needed */
    lt_arena arena;
};

static latens_graph_list spell_out(const latens_graph *graph, latens_graph_list list,
                                   lt_arena *arena)
{
    size_t count = graph_list_count(graph, list);
    uint32_t *variables = LT_NEW(arena, uint32_t, count);
    for (size_t i = 0; variables && i < count; i++)
        variables[i] = graph_list_at(list, i);
    return (latens_graph_list){variables, count};
}

latens_status lt_exact_batch_new(const lt_exact_query *query, latens_graph_list columns,
                                 latens_graph_list targets, size_t expected_rows,
                                 lt_exact_batch **result, latens_error *error)
{
    const latens_graph *graph = query->graph;
    lt_exact_batch *batch = *result = lt_alloc_zeroed(1, sizeof *batch);
    if (!batch)
        return lt_fail_memory(error);
    int32_t *given = LT_NEW(&batch->arena, int32_t, graph->n_variables);
    for (size_t v = 0; given && v < graph->n_variables; v++)
        given[v] = query->given ? query->given[v] : LATENS_GRAPH_FREE;
    batch->query = *query;
    batch->query.given = given;
    batch->columns = spell_out(graph, columns, &batch->arena);
    batch->targets = spell_out(graph, targets, &batch->arena);
    batch->expected_rows = expected_rows;
    if (!batch->arena.failed)
        return LATENS_OK;
    lt_exact_batch_free(batch);
    *result = NULL;
    return lt_fail_memory(error);
}

void lt_exact_batch_free(lt_exact_batch *batch)
{
    if (!batch)
        return;
    lt_lanes_free(&batch->lanes[0]);
    lt_lanes_free(&batch->lanes[1]);
    lt_arena_free(&batch->arena);
    lt_free(batch);
}

typedef struct call {
    const lt_exact_batch *batch;
    lt_lanes *lanes;
    lt_evidence_rows rows;
    int32_t *given;  /* for each worker */
    bool *postponed; /* rows that need more than a worker's share of the memory */
    double max_bytes;
} call;

static lt_exact_query query_for_row(const call *call, size_t row, size_t worker)
{
    const lt_exact_batch *batch = call->batch;
    lt_exact_query query = batch->query;
    int32_t *given = call->given + worker * query.graph->n_variables;
    memcpy(given, query.given, query.graph->n_variables * sizeof *given);
    for (size_t i = 0; i < batch->columns.count; i++)
        given[batch->columns.variables[i]] = call->rows.cells[row * batch->columns.count + i];
    query.given = given;
    return query;
}

static lt_goal goal_for_row(const lt_lanes *lanes)
{
    lt_question question = lanes->decodes ? LT_ASK_DECODE : LT_ASK_MARGINALS;
    return (lt_goal){.question = lanes->targets.count ? question : LT_ASK_LOG_Z,
                     .targets = lanes->targets};
}

static latens_status run_row(void *context, size_t row, size_t worker, latens_error *error)
{
    const call *call = context;
    if (!call->postponed[row])
        return LATENS_OK;
    lt_exact_query query = query_for_row(call, row, worker);
    lt_goal goal = goal_for_row(call->lanes);
    lt_exact_job job;
    latens_error failure;
    latens_status status = lt_exact_job_prepare(&query, &goal, &job, &failure);
    if (!status && job.cost.bytes <= call->max_bytes) {
        call->postponed[row] = false;
        status = lt_exact_job_run(&query, &goal, &job,
                                  lt_outputs_from(call->lanes, call->rows.outputs, row), &failure);
    }
    lt_exact_job_free(&job);
    if (!status || status == LATENS_IMPOSSIBLE)
        return LATENS_OK;
    return lt_fail_at_row(error, status, status == LATENS_LIMIT ? row : LATENS_NO_ROW, "%s",
                          failure.message);
}

static double time_in_lanes(const call *call)
{
    const lt_lanes *lanes = call->lanes;
    return lanes->job.cost.feasible
               ? lanes->job.time / (double)lt_min(lanes->width, call->rows.count)
               : INFINITY;
}

/* The time of a row that is conditioned on its own. Counting stops once that cannot win. */
static latens_status price_rows(const call *call, double *alone, latens_error *error)
{
    const latens_graph *graph = call->batch->query.graph;
    size_t count = lt_min(ROWS_TO_PRICE, call->rows.count);
    double in_lanes = time_in_lanes(call);
    *alone = lt_exact_setting_up(graph, time_per_value);
    latens_status status = LATENS_OK;
    for (size_t row = 0; row < count && !status && *alone < in_lanes && in_lanes < INFINITY;
         row++) {
        lt_exact_query query = query_for_row(call, row, 0);
        lt_goal goal = goal_for_row(call->lanes);
        status = lt_exact_price_row(&query, &goal, count, alone, error);
    }
    return status;
}

/* The lanes get a full search only if they have a chance. So they never run before it. */
static latens_status prefers_rows(const call *call, bool *prefers, latens_error *error)
{
    const lt_exact_batch *batch = call->batch;
    double alone;
    latens_status status = price_rows(call, &alone, error);
    if (!status && !call->lanes->refined && time_in_lanes(call) < search_gain * alone)
        status = lt_lanes_refine(&batch->query, batch->expected_rows, call->lanes, error);
    *prefers = alone < time_in_lanes(call);
    return status;
}

static latens_status run_rows(call *call, size_t n_workers, latens_error *error)
{
    size_t count = call->rows.count;
    if (!(call->postponed = lt_alloc(count, sizeof(bool))))
        return lt_fail_memory(error);
    memset(call->postponed, true, count);
    call->max_bytes = call->batch->query.max_bytes / (double)n_workers;
    latens_status status = lt_parallel_parts("rows", count, n_workers, run_row, call, error);
    call->max_bytes = INFINITY;
    if (!status)
        status = lt_parallel_parts("rows", count, 1, run_row, call, error);
    lt_free(call->postponed);
    return status;
}

static latens_status run(lt_exact_batch *batch, lt_question question, lt_evidence_rows rows,
                         latens_error *error)
{
    lt_lanes *lanes = &batch->lanes[question == LT_ASK_DECODE];
    latens_status status = LATENS_OK;
    batch->expected_rows = lt_max(batch->expected_rows, rows.count);
    if (!lanes->width) {
        lt_goal goal = {.question = question, .targets = batch->targets, .columns = batch->columns};
        lt_lanes_free(lanes);
        status = lt_lanes_plan(&batch->query, goal, batch->expected_rows, lanes, error);
    }
    if (status || !rows.count)
        return status;
    size_t n_workers = lt_workers_for(rows.count);
    call call = {.batch = batch,
                 .lanes = lanes,
                 .rows = rows,
                 .given = lt_alloc(n_workers * batch->query.graph->n_variables, sizeof(int32_t))};
    bool by_row = false;
    status = call.given ? prefers_rows(&call, &by_row, error) : lt_fail_memory(error);
    if (!status)
        status = by_row ? run_rows(&call, n_workers, error) : lt_lanes_run(lanes, rows, error);
    for (size_t row = 0; row < rows.count && !status; row++) {
        lt_outputs outputs = lt_outputs_from(lanes, rows.outputs, row);
        for (size_t i = 0; *outputs.log_weight == -INFINITY && i < lanes->n_outputs; i++) {
            if (lanes->decodes)
                outputs.states[i] = LATENS_GRAPH_FREE;
            else
                outputs.probs[i] = NAN;
        }
    }
    lt_free(call.given);
    return status;
}

latens_status lt_exact_batch_run(lt_exact_batch *batch, const int32_t *rows, size_t n_rows,
                                 double *log_z, double *probs, latens_error *error)
{
    lt_outputs outputs = {.log_weight = log_z, .probs = probs};
    return run(batch, LT_ASK_ROW_MARGINALS, (lt_evidence_rows){rows, n_rows, outputs}, error);
}

latens_status lt_exact_batch_decode(lt_exact_batch *batch, const int32_t *rows, size_t n_rows,
                                    double *log_weight, int32_t *states, latens_error *error)
{
    lt_outputs outputs = {.log_weight = log_weight, .states = states};
    return run(batch, LT_ASK_DECODE, (lt_evidence_rows){rows, n_rows, outputs}, error);
}
