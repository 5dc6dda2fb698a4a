#include "graph/exact/lanes.h"

#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "graph/exact/solve.h"

/* Wider groups spread the cost of each step, for as long as their tables stay in the cache. */
enum { WIDEST = 64, NARROWEST = LT_MOST_LANES };
static const double cache_bytes = 1e6;

/* The search runs on one thread and the rows on all, so it gets less of their time than it does of
 * a single query's. */
static const double search_share = 0.25;

typedef struct lt_lane_worker {
    lt_executor executor;
    int32_t *chosen; /* [width][the network's variables], for decoding */
    bool started;
} lt_lane_worker;

lt_outputs lt_outputs_from(const lt_lanes *lanes, lt_outputs outputs, size_t first)
{
    size_t skipped = first * lanes->n_outputs;
    return (lt_outputs){outputs.log_weight + first, outputs.probs ? outputs.probs + skipped : NULL,
                        outputs.states ? outputs.states + skipped : NULL};
}

latens_status lt_lanes_plan(const lt_exact_query *query, lt_goal goal, size_t expected_rows,
                            lt_lanes *lanes, latens_error *error)
{
    *lanes = (lt_lanes){.columns = goal.columns,
                        .targets = goal.targets,
                        .decodes = goal.question == LT_ASK_DECODE,
                        .max_bytes = query->max_bytes};
    lanes->n_outputs =
        lanes->decodes ? goal.targets.count : lt_graph_list_states(query->graph, goal.targets);
    goal.n_lanes = NARROWEST;
    goal.repeats = sqrt((double)expected_rows / NARROWEST) / 2;
    latens_status status = lt_exact_job_plan(query, &goal, &lanes->job, error);
    lanes->width = status ? 0 : NARROWEST;
    lanes->refined = expected_rows <= 8 * (size_t)NARROWEST;
    return status;
}

latens_status lt_lanes_refine(const lt_exact_query *query, size_t expected_rows, lt_lanes *lanes,
                              latens_error *error)
{
    lt_goal goal = {.question = lanes->job.network.question,
                    .targets = lanes->targets,
                    .columns = lanes->columns,
                    .n_lanes = NARROWEST};
    double room = fmin(cache_bytes, query->max_bytes / 4) / lanes->job.cost.bytes;
    while (goal.n_lanes < lt_min(WIDEST, expected_rows / 4) &&
           2.0 * goal.n_lanes <= room * NARROWEST)
        goal.n_lanes *= 2;
    goal.repeats = search_share * (double)expected_rows / goal.n_lanes;
    lt_exact_job_free(&lanes->job);
    latens_status status = lt_exact_job_plan(query, &goal, &lanes->job, error);
    lanes->width = status ? 0 : goal.n_lanes;
    lanes->refined = true;
    return status;
}

static latens_status prepare(lt_lanes *lanes, latens_error *error)
{
    lt_exact_job *job = &lanes->job;
    const lt_network *network = &job->network;
    const lt_program *program = &job->programs[0];
    lanes->leaf = LT_NEW(&job->arena, uint32_t, network->n_variables);
    lanes->belief = LT_NEW(&job->arena, size_t, network->n_variables);
    latens_status status = lt_prepare(program, true, &job->arena, &lanes->prepared, error);
    if (status)
        return status;
    for (uint32_t leaf = 0; leaf < program->tree.unit; leaf++) {
        const lt_view *table = &network->tables[program->part->tables[leaf]];
        if (!table->values && table->arity == 2)
            lanes->leaf[table->axes[0].variable] = leaf;
    }
    for (size_t i = program->n_upward; i < program->n_steps; i++) {
        lt_step step = program->steps[i];
        if (step.kind == LT_READ)
            lanes->belief[network->tables[program->readings[step.item].source].axes[0].variable] =
                step.place;
    }
    lanes->workers = LT_ZEROED(&job->arena, lt_lane_worker, latens_threads());
    lanes->n_workers = lanes->workers ? latens_threads() : 0;
    return lanes->workers ? LATENS_OK : lt_fail_memory(error);
}

/* Gives the worker indicators of its own for the columns. */
static latens_status start_worker(const lt_lanes *lanes, lt_lane_worker *worker,
                                  latens_error *error)
{
    lt_executor *executor = &worker->executor;
    lt_executor_free(executor);
    latens_status status = lt_executor_start(executor, &lanes->prepared, error);
    for (size_t i = 0; i < lanes->columns.count && !status; i++) {
        uint32_t v = lanes->columns.variables[i], n_live = lanes->job.network.n_live[v];
        if (n_live == 1)
            continue;
        double *values = LT_NEW(&executor->arena, double, n_live * lanes->width + LT_TABLE_PADDING);
        executor->values[lanes->leaf[v]] = (lt_tensor){.values = values, .shared = true};
        status = values ? LATENS_OK : lt_fail_memory(error);
    }
    size_t n = lanes->job.network.n_variables;
    if (!status && lanes->decodes &&
        !(worker->chosen = LT_ZEROED(&executor->arena, int32_t, lanes->width * n)))
        status = lt_fail_memory(error);
    for (size_t row = 0; !status && lanes->decodes && row < lanes->width; row++)
        worker->chosen[row * n + n - 1] = (int32_t)row;
    worker->started = !status;
    return status;
}

/* Spare lanes get no evidence. A row that goes against a variable with one state left is marked. */
static void enter_evidence(const lt_lanes *lanes, lt_executor *executor, lt_evidence_rows rows,
                           bool *ruled_out)
{
    const lt_network *network = &lanes->job.network;
    for (size_t column = 0; column < lanes->columns.count; column++) {
        uint32_t v = lanes->columns.variables[column];
        const uint32_t *live = lt_live_states(network, v);
        int32_t cells[WIDEST];
        for (size_t row = 0; row < lanes->width; row++)
            cells[row] = row < rows.count ? rows.cells[row * lanes->columns.count + column]
                                          : LATENS_GRAPH_FREE;
        if (network->n_live[v] > 1) {
            LT_KERNELS(lt_tensor_kernels)
                ->indicate(cells, lanes->width, live, network->n_live[v],
                           executor->values[lanes->leaf[v]].values);
            continue;
        }
        for (size_t row = 0; row < rows.count; row++)
            ruled_out[row] |= cells[row] != LATENS_GRAPH_FREE && cells[row] != (int32_t)live[0];
    }
}

/* Eight rows at a time, so that each cache line of beliefs is read once. */
static void write_marginals(const lt_lanes *lanes, const double *beliefs, size_t count,
                            double *probs)
{
    const lt_network *network = &lanes->job.network;
    size_t n_probs = lanes->n_outputs;
    for (size_t i = 0; i < lanes->targets.count; i++) {
        uint32_t v = lanes->targets.variables[i], n_live = network->n_live[v];
        const uint32_t *live = lt_live_states(network, v);
        for (uint32_t state = 0, next = 0; state < network->graph->n_states[v]; state++, probs++) {
            bool is_live = next < n_live && live[next] == state;
            if (is_live && n_live > 1) {
                const double *belief = beliefs + lanes->belief[v] + next * lanes->width;
                for (size_t row = 0; row < count; row++)
                    probs[row * n_probs] = belief[row];
            } else {
                for (size_t row = 0; row < count; row++)
                    probs[row * n_probs] = is_live;
            }
            next += is_live;
        }
    }
}

static latens_status find_marginals(const lt_lanes *lanes, lt_executor *executor,
                                    lt_evidence_rows rows, latens_error *error)
{
    const lt_program *program = lanes->prepared.program;
    latens_status status = lt_executor_run(executor, program->n_upward, program->n_steps, error);
    for (size_t row = 0; row < rows.count && !status; row += NARROWEST)
        write_marginals(lanes, executor->beliefs + row, lt_min(NARROWEST, rows.count - row),
                        rows.outputs.probs + row * lanes->n_outputs);
    return status;
}

/* Each row is traced like a draw in which the state of the row variable is already known. */
static latens_status find_best(const lt_lanes *lanes, lt_lane_worker *worker, lt_evidence_rows rows,
                               latens_error *error)
{
    const lt_network *network = &lanes->job.network;
    lt_choices choices = {.states = worker->chosen, .n_draws = rows.count};
    latens_status status =
        lt_trace(&worker->executor, choices, (lt_graph_draws){.count = rows.count}, error);
    for (size_t row = 0; row < rows.count && !status; row++) {
        const int32_t *chosen = worker->chosen + row * network->n_variables;
        for (size_t i = 0; i < lanes->targets.count; i++) {
            uint32_t v = lanes->targets.variables[i];
            rows.outputs.states[row * lanes->n_outputs + i] =
                (int32_t)lt_live_states(network, v)[chosen[v]];
        }
    }
    return status;
}

static latens_status run_group(const lt_lanes *lanes, lt_lane_worker *worker, lt_evidence_rows rows,
                               latens_error *error)
{
    bool ruled_out[WIDEST] = {0};
    double log_weights[WIDEST];
    enter_evidence(lanes, &worker->executor, rows, ruled_out);
    latens_status status = lt_executor_go_up(&worker->executor, log_weights, error);
    if (status)
        return status;
    for (size_t row = 0; row < rows.count; row++)
        rows.outputs.log_weight[row] =
            ruled_out[row] ? -INFINITY : log_weights[row] + lanes->job.network.log_constant;
    if (!lanes->n_outputs)
        return LATENS_OK;
    return lanes->decodes ? find_best(lanes, worker, rows, error)
                          : find_marginals(lanes, &worker->executor, rows, error);
}

typedef struct call {
    lt_lanes *lanes;
    lt_evidence_rows rows;
} call;

static latens_status run_task(void *context, size_t group, size_t index, latens_error *error)
{
    const call *call = context;
    const lt_lanes *lanes = call->lanes;
    lt_lane_worker *worker = &lanes->workers[index];
    latens_status status = worker->started ? LATENS_OK : start_worker(lanes, worker, error);
    size_t first = group * lanes->width;
    lt_evidence_rows rows = {call->rows.cells + first * lanes->columns.count,
                             lt_min(lanes->width, call->rows.count - first),
                             lt_outputs_from(lanes, call->rows.outputs, first)};
    return status ? status : run_group(lanes, worker, rows, error);
}

latens_status lt_lanes_run(lt_lanes *lanes, lt_evidence_rows rows, latens_error *error)
{
    if (lanes->job.network.log_constant == -INFINITY) {
        for (size_t row = 0; row < rows.count; row++)
            rows.outputs.log_weight[row] = -INFINITY;
        return LATENS_OK;
    }
    latens_status status = lanes->workers ? LATENS_OK : prepare(lanes, error);
    if (status)
        return status;
    size_t n_groups = lt_ceil_div(rows.count, lanes->width);
    size_t n_workers = lt_min(lt_workers_for(n_groups), lanes->n_workers);
    n_workers = (size_t)fmin((double)n_workers, lanes->max_bytes / lanes->job.cost.bytes);
    return lt_parallel_parts("blocks of rows", n_groups, n_workers, run_task, &(call){lanes, rows},
                             error);
}

void lt_lanes_free(lt_lanes *lanes)
{
    for (size_t i = 0; i < lanes->n_workers; i++)
        lt_executor_free(&lanes->workers[i].executor);
    lt_exact_job_free(&lanes->job);
    lanes->n_workers = 0;
}
