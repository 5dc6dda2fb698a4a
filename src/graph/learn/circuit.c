#include "graph/learn/circuit.h"

#include "base/error.h"

#include <string.h>

static const uint32_t none = UINT32_MAX;

typedef struct lt_circuit_tables tables;

typedef struct lt_circuit_worker {
    lt_executor executor;
    tables own;
    bool started;
} runner;

static size_t table_size(const latens_graph *shape, size_t factor)
{
    return shape->table_start[factor + 1] - shape->table_start[factor];
}

/* The engine numbers the lane after the model's variables. With own tables it ends every scope. */
static bool make_ones(lt_circuit *circuit)
{
    const latens_graph *shape = circuit->request.shape;
    latens_graph *ones = &circuit->ones;
    lt_arena *arena = &circuit->arena;
    size_t n = shape->n_variables, own = circuit->request.own_tables, largest = 1;
    for (size_t f = 0; f < shape->n_factors; f++)
        largest = lt_max(largest, table_size(shape, f));
    *ones = *shape;
    ones->logs = ones->directed = false;
    ones->n_values = own ? largest * circuit->request.width : largest;
    ones->values = LT_NEW(arena, double, ones->n_values);
    ones->n_states = LT_NEW(arena, uint32_t, n + 1);
    ones->table_start = LT_ZEROED(arena, size_t, shape->n_factors);
    ones->scope_start = LT_ZEROED(arena, size_t, shape->n_factors + 1);
    ones->scopes = LT_NEW(arena, uint32_t, shape->scope_start[shape->n_factors] + shape->n_factors);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < ones->n_values; i++)
        ones->values[i] = 1;
    memcpy(ones->n_states, shape->n_states, n * sizeof(uint32_t));
    ones->n_states[n] = (uint32_t)circuit->request.width;
    for (size_t f = 0; f < shape->n_factors; f++) {
        size_t start = ones->scope_start[f], arity = graph_arity(shape, f);
        memcpy(ones->scopes + start, graph_scope(shape, f), arity * sizeof(uint32_t));
        ones->scopes[start + arity] = (uint32_t)n;
        ones->scope_start[f + 1] = start + arity + own;
    }
    return true;
}

latens_status lt_circuit_plan(lt_circuit *circuit, const lt_circuit_request *request,
                              latens_error *error)
{
    static const uint32_t nothing[1];
    *circuit = (lt_circuit){.request = *request};
    if (!make_ones(circuit))
        return lt_fail_memory(error);
    lt_exact_query query = {.graph = &circuit->ones,
                            .max_bytes = request->limits.memory,
                            .max_operations = request->limits.max_operations};
    lt_goal goal = {.question = LT_ASK_FACTOR_MARGINALS,
                    .columns =
                        request->own_tables ? (latens_graph_list){nothing, 0} : request->columns,
                    .n_lanes = (uint32_t)request->width,
                    .repeats = request->repeats};
    return lt_exact_job_plan(&query, &goal, &circuit->job, error);
}

static void map_leaf(lt_circuit *circuit, uint32_t leaf, size_t factor)
{
    const lt_program *program = circuit->prepared.program;
    const latens_graph *shape = circuit->request.shape;
    const lt_view *table = &program->network->tables[factor];
    lt_scope scope = lt_node_scope(&program->tree, leaf);
    size_t lanes = circuit->request.own_tables ? circuit->request.width : 1;
    size_t arity = scope.arity - circuit->request.own_tables, start = shape->table_start[factor];
    lt_table_axis axes[LT_MOST_LOOPS];
    for (size_t i = 0; i < arity; i++) {
        const lt_table_axis *axis = table->axes;
        while (axis->variable != program->variables[scope.variables[i]])
            axis++;
        axes[i] = (lt_table_axis){axis->variable, axis->stride / lanes};
    }
    lt_axes_offsets(program->network, axes, arity, start, circuit->entry + start);
    circuit->leaf[factor] = leaf;
}

static tables new_tables(const latens_graph *shape, size_t lanes, lt_arena *arena)
{
    return (tables){.tensors = LT_NEW(arena, lt_tensor, shape->n_factors),
                    .values = LT_ZEROED(arena, double, shape->n_values *lanes + LT_TABLE_PADDING)};
}

latens_status lt_circuit_compile(lt_circuit *circuit, latens_error *error)
{
    const latens_graph *shape = circuit->request.shape;
    const lt_program *program = &circuit->job.programs[0];
    lt_arena *arena = &circuit->arena;
    size_t n_workers =
        (size_t)fmax(1, fmin((double)latens_threads(),
                             circuit->request.limits.memory / circuit->job.cost.bytes));
    circuit->leaf = LT_NEW(arena, uint32_t, shape->n_factors);
    circuit->indicator = LT_NEW(arena, uint32_t, shape->n_variables);
    circuit->entry = LT_NEW(arena, size_t, shape->n_values);
    circuit->workers = LT_ZEROED(arena, runner, n_workers);
    circuit->shared = new_tables(shape, !circuit->request.own_tables, arena);
    if (arena->failed)
        return lt_fail_memory(error);
    circuit->n_workers = n_workers;
    latens_status status = lt_prepare(program, true, arena, &circuit->prepared, error);
    memset(circuit->leaf, -1, shape->n_factors * sizeof(uint32_t));
    memset(circuit->indicator, -1, shape->n_variables * sizeof(uint32_t));
    for (uint32_t leaf = 0; leaf < program->tree.unit && !status; leaf++) {
        size_t table = program->part->tables[leaf];
        if (table < shape->n_factors)
            map_leaf(circuit, leaf, table);
        else if (program->network->tables[table].arity == 2)
            circuit->indicator[program->network->tables[table].axes[0].variable] = leaf;
    }
    return status;
}

void lt_circuit_free(lt_circuit *circuit)
{
    for (size_t i = 0; i < circuit->n_workers; i++)
        lt_executor_free(&circuit->workers[i].executor);
    lt_exact_job_free(&circuit->job);
    lt_arena_free(&circuit->arena);
    circuit->n_workers = 0;
}

static latens_status start(const lt_circuit *circuit, runner *worker, latens_error *error)
{
    if (worker->started)
        return LATENS_OK;
    const latens_graph *shape = circuit->request.shape;
    size_t width = circuit->request.width;
    lt_executor *executor = &worker->executor;
    lt_executor_free(executor);
    latens_status status = lt_executor_start(executor, &circuit->prepared, error);
    if (status)
        return status;
    if (circuit->request.own_tables)
        worker->own = new_tables(shape, width, &executor->arena);
    for (size_t v = 0; v < shape->n_variables; v++) {
        size_t size = shape->n_states[v] * width + LT_TABLE_PADDING;
        if (circuit->indicator[v] != none)
            executor->values[circuit->indicator[v]] =
                (lt_tensor){.values = LT_ZEROED(&executor->arena, double, size), .shared = true};
    }
    worker->started = !executor->arena.failed;
    return worker->started ? LATENS_OK : lt_fail_memory(error);
}

/* `values` is (count, n_values); spare lanes repeat the last. A table of one entry has no leaf. */
static void load_tables(const lt_circuit *circuit, const double *values, size_t count, size_t lanes,
                        tables *loaded)
{
    const latens_graph *shape = circuit->request.shape;
    lt_scale scale = {0};
    for (size_t f = 0; f < shape->n_factors; f++) {
        size_t first = shape->table_start[f], size = table_size(shape, f);
        if (circuit->leaf[f] == none) {
            scale.log += shape->logs ? values[first] : log(values[first]);
            continue;
        }
        double *table = loaded->values + first * lanes;
        for (size_t lane = 0; lane < lanes; lane++) {
            const double *source = values + lt_min(lane, count - 1) * shape->n_values;
            for (size_t i = 0; i < size; i++)
                table[i * lanes + lane] = source[circuit->entry[first + i]];
        }
        loaded->tensors[f] = (lt_tensor){.values = table, .logs = shape->logs};
        lt_tensor_share(&loaded->tensors[f], size * lanes, false, &scale);
    }
    loaded->log_scale = lt_scale_log(scale);
}

void lt_circuit_set_tables(lt_circuit *circuit, const double *values)
{
    load_tables(circuit, values, 1, 1, &circuit->shared);
}

static latens_status go_up(const lt_circuit *circuit, lt_executor *executor, const tables *loaded,
                           double *log_z, latens_error *error)
{
    for (size_t f = 0; f < circuit->request.shape->n_factors; f++) {
        if (circuit->leaf[f] != none)
            executor->values[circuit->leaf[f]] = loaded->tensors[f];
    }
    latens_status status = lt_executor_go_up(executor, log_z, error);
    for (size_t lane = 0; lane < circuit->request.width && !status; lane++)
        log_z[lane] += loaded->log_scale + circuit->job.network.log_constant;
    return status;
}

static void enter_evidence(const lt_circuit *circuit, lt_executor *executor,
                           const lt_weighted_rows *rows)
{
    const latens_graph *shape = circuit->request.shape;
    size_t n = shape->n_variables, width = circuit->request.width;
    for (uint32_t v = 0; v < n; v++) {
        if (circuit->indicator[v] == none)
            continue;
        int32_t cells[LT_WIDEST_CIRCUIT];
        for (size_t lane = 0; lane < width; lane++)
            cells[lane] = rows->cells[lt_min(lane, rows->count - 1) * n + v];
        LT_KERNELS(lt_tensor_kernels)
            ->indicate(cells, width, lt_live_states(&circuit->job.network, v), shape->n_states[v],
                       executor->values[circuit->indicator[v]].values);
    }
}

/* Step `at` reads a table that has no lanes, so the rows' marginals are already added up. */
static latens_status add_reading(const lt_circuit *circuit, lt_executor *executor, size_t at,
                                 double total, double *sums, latens_error *error)
{
    const lt_program *program = circuit->prepared.program;
    lt_reading reading = program->readings[program->steps[at].item];
    const lt_contraction *contraction = &circuit->prepared.contractions[at];
    lt_tensor belief = {.values = executor->beliefs + program->steps[at].place};
    latens_status status = lt_tensor_contract(
        contraction, LT_SUMMED, &executor->values[reading.node], &executor->gradients[reading.node],
        &belief, &executor->workspace, error);
    if (status)
        return status;
    const size_t *entry = circuit->entry + circuit->request.shape->table_start[reading.source];
    LT_KERNELS(lt_tensor_kernels)
        ->normalize(belief.values, contraction->size[LT_C], 1, belief.logs);
    for (size_t i = 0; i < contraction->size[LT_C]; i++)
        sums[entry[i]] += total * belief.values[i];
    return LATENS_OK;
}

static latens_status add_marginals(const lt_circuit *circuit, lt_executor *executor, double total,
                                   double *sums, latens_error *error)
{
    const lt_program *program = circuit->prepared.program;
    const latens_graph *shape = circuit->request.shape;
    latens_status status = LATENS_OK;
    for (size_t at = program->n_upward; at < program->n_steps && !status; at++)
        status = program->steps[at].kind == LT_READ
                     ? add_reading(circuit, executor, at, total, sums, error)
                     : lt_executor_run(executor, at, at + 1, error);
    for (size_t f = 0; f < shape->n_factors; f++)
        sums[shape->table_start[f]] += circuit->leaf[f] == none ? total : 0;
    return status;
}

/* The downward pass starts from weight / Z in each lane, so that it differentiates the weighted sum
 * of log Z. */
latens_status lt_circuit_add_rows(lt_circuit *circuit, size_t worker, const lt_weighted_rows *rows,
                                  double *sums, latens_error *error)
{
    lt_executor *executor = &circuit->workers[worker].executor;
    double log_z[LT_WIDEST_CIRCUIT], total = 0;
    double seeds[LT_WIDEST_CIRCUIT + LT_TABLE_PADDING] = {0};
    latens_status status = start(circuit, &circuit->workers[worker], error);
    if (status)
        return status;
    enter_evidence(circuit, executor, rows);
    if ((status = go_up(circuit, executor, &circuit->shared, log_z, error)))
        return status;
    LT_KERNELS(lt_tensor_kernels)->log(rows->weights, rows->count, seeds);
    for (size_t lane = 0; lane < rows->count; lane++) {
        if (log_z[lane] == -INFINITY)
            return lt_fail_at_row(error, LATENS_IMPOSSIBLE, lane, "the row has probability zero");
        total += rows->weights[lane];
        sums[circuit->request.shape->n_values] += rows->weights[lane] * log_z[lane];
        seeds[lane] -= log_z[lane];
    }
    for (size_t lane = rows->count; lane < circuit->request.width; lane++)
        seeds[lane] = -INFINITY;
    executor->gradients[circuit->prepared.program->tree.n_nodes - 1] =
        (lt_tensor){.values = seeds, .logs = true};
    return add_marginals(circuit, executor, total, sums, error);
}

latens_status lt_circuit_solve_each(lt_circuit *circuit, size_t worker, size_t count,
                                    double *tables, double *log_z, latens_error *error)
{
    const lt_program *program = circuit->prepared.program;
    const latens_graph *shape = circuit->request.shape;
    runner *own = &circuit->workers[worker];
    size_t width = circuit->request.width;
    double logs[LT_WIDEST_CIRCUIT];
    latens_status status = start(circuit, own, error);
    if (status)
        return status;
    load_tables(circuit, tables, count, width, &own->own);
    if ((status = go_up(circuit, &own->executor, &own->own, logs, error)) ||
        (status = lt_executor_run(&own->executor, program->n_upward, program->n_steps, error)))
        return status;
    memcpy(log_z, logs, count * sizeof *logs);
    for (size_t at = program->n_upward; at < program->n_steps; at++) {
        if (program->steps[at].kind != LT_READ)
            continue;
        size_t f = program->readings[program->steps[at].item].source;
        const double *belief = own->executor.beliefs + program->steps[at].place;
        for (size_t i = shape->table_start[f]; i < shape->table_start[f + 1];
             i++, belief += width) {
            for (size_t lane = 0; lane < count; lane++)
                tables[lane * shape->n_values + circuit->entry[i]] = belief[lane];
        }
    }
    return LATENS_OK;
}
