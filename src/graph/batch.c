/* One query for each row of a table. Exact marginals run on a program that is compiled once; any
 * other query is answered row by row. */
#include "base/error.h"
#include "base/parallel.h"
#include "graph/evidence.h"
#include "graph/method.h"

#include <math.h>
#include <string.h>

/* Evidence is converted in blocks of about this many cells. */
enum { BLOCK_CELLS = 1 << 20, FEWEST_ROWS = 256 };

/* Rows share the threads while each needs no more than this many operations, and so little memory.
 * It does not depend on the thread count, because a limit can change the plan. */
static const double operations_of_light_row = 4e6;

struct latens_graph_batch {
    const lt_graph_method *method;
    lt_graph_request request;
    latens_graph_list columns;
    size_t expected_rows, n_target_states;
    lt_exact_batch *compiled; /* NULL until it is first needed */
    lt_arena arena;
};

/* Some rows, with the places for their answers. */
typedef struct block {
    const latens_graph_batch *batch;
    lt_graph_verb verb;
    size_t width; /* probabilities or states in a row's answer */
    double *log_values, *probs;
    int32_t *states;

    size_t first, count;
    int32_t *cells;
    int32_t *given; /* (workers, n) */
    bool light_only;
} block;

static latens_status check_columns(const latens_graph_batch *batch, latens_error *error)
{
    const latens_graph *graph = batch->request.graph;
    const int32_t *given = batch->request.query.given;
    latens_status status = lt_graph_check_list(graph, batch->columns, "columns", error);
    for (size_t i = 0; given && !status && i < graph_list_count(graph, batch->columns); i++) {
        uint32_t v = graph_list_at(batch->columns, i);
        if (given[v] != LATENS_GRAPH_FREE)
            return lt_fail(error, LATENS_INPUT,
                           "\"%s\" is given for all rows and has a column too; leave one out",
                           graph->variable_names[v]);
    }
    return status;
}

static void copy_list(latens_graph_list *list, lt_arena *arena)
{
    if (list->variables)
        list->variables = lt_arena_copy(arena, list->variables, list->count, sizeof(uint32_t));
}

static latens_status copy_arguments(latens_graph_batch *batch, latens_error *error)
{
    lt_graph_request *request = &batch->request;
    copy_list(&batch->columns, &batch->arena);
    copy_list(&request->targets, &batch->arena);
    request->query.method = batch->method->name;
    if (request->query.given)
        request->query.given = lt_arena_copy(&batch->arena, request->query.given,
                                             request->graph->n_variables, sizeof(int32_t));
    return batch->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status latens_graph_batch_create(const latens_graph *graph, const latens_graph_query *query,
                                        latens_graph_list columns, latens_graph_list targets,
                                        size_t expected_rows, latens_graph_batch **batch,
                                        latens_error *error)
{
    *batch = NULL;
    latens_graph_batch *made = lt_alloc(1, sizeof *made);
    if (!made)
        return lt_fail_memory(error);
    *made = (latens_graph_batch){.request = {.graph = graph, .targets = targets},
                                 .columns = columns,
                                 .expected_rows = expected_rows};
    latens_status status = lt_graph_admit(&made->request, query, &made->method, error);
    if (!status)
        status = check_columns(made, error);
    if (!status)
        status = copy_arguments(made, error);
    if (status) {
        latens_graph_batch_destroy(made);
        return status;
    }
    made->n_target_states = lt_graph_list_states(graph, targets);
    *batch = made;
    return LATENS_OK;
}

void latens_graph_batch_destroy(latens_graph_batch *batch)
{
    if (!batch)
        return;
    lt_exact_batch_free(batch->compiled);
    lt_arena_free(&batch->arena);
    lt_free(batch);
}

latens_graph_outcome latens_graph_batch_outcome(const latens_graph_batch *batch)
{
    return lt_graph_blank_outcome(batch->method);
}

static lt_graph_request request_for_row(const block *rows, size_t row, size_t worker)
{
    const latens_graph_batch *batch = rows->batch;
    lt_graph_request request = batch->request;
    size_t n = request.graph->n_variables;
    size_t n_columns = graph_list_count(request.graph, batch->columns);
    int32_t *given = rows->given + worker * n;
    if (request.query.given)
        memcpy(given, request.query.given, n * sizeof *given);
    else
        memset(given, LATENS_GRAPH_FREE, n * sizeof *given);
    for (size_t c = 0; c < n_columns; c++)
        given[graph_list_at(batch->columns, c)] = rows->cells[row * n_columns + c];
    request.query.given = given;
    request.probs = rows->probs ? rows->probs + (rows->first + row) * rows->width : NULL;
    request.states = rows->states ? rows->states + (rows->first + row) * rows->width : NULL;
    if (rows->light_only)
        request.query.max_operations = fmin(request.query.max_operations, operations_of_light_row);
    return request;
}

/* A row that is still to be answered has the log value NaN. */
static latens_status answer_row(void *context, size_t row, size_t worker, latens_error *error)
{
    const block *rows = context;
    double *log_value = &rows->log_values[rows->first + row];
    if (!rows->light_only && !isnan(*log_value))
        return LATENS_OK;
    lt_graph_request request = request_for_row(rows, row, worker);
    latens_graph_outcome outcome = {.log_value = NAN};
    latens_error failure;
    latens_status status =
        lt_graph_answer(rows->batch->method, rows->verb, &request, &outcome, &failure);
    *log_value = status == LATENS_IMPOSSIBLE ? -INFINITY : outcome.log_value;
    for (size_t i = 0; status == LATENS_IMPOSSIBLE && i < rows->width; i++) {
        if (request.states)
            request.states[i] = LATENS_GRAPH_FREE;
        else if (request.probs)
            request.probs[i] = NAN;
    }
    if (!status || status == LATENS_IMPOSSIBLE || (status == LATENS_LIMIT && rows->light_only))
        return LATENS_OK;
    return lt_fail_at_row(error, status, status == LATENS_LIMIT ? row : LATENS_NO_ROW, "%s",
                          failure.message);
}

static latens_status answer_each_row(block *rows, latens_error *error)
{
    size_t n_workers = lt_workers_for(rows->count);
    rows->given = lt_alloc(n_workers * rows->batch->request.graph->n_variables, sizeof(int32_t));
    if (!rows->given)
        return lt_fail_memory(error);
    rows->light_only = true;
    latens_status status = lt_parallel_for(rows->count, n_workers, answer_row, rows, error);
    rows->light_only = false;
    if (!status)
        status = lt_parallel_for(rows->count, 1, answer_row, rows, error);
    lt_free(rows->given);
    return status;
}

static latens_status answer_block(latens_graph_batch *batch, block *rows, latens_error *error)
{
    if (batch->method != &lt_graph_exact_method || rows->verb == LT_GRAPH_DECODE)
        return answer_each_row(rows, error);
    lt_exact_query query = graph_exact_query(&batch->request);
    latens_status status = LATENS_OK;
    if (!batch->compiled)
        status =
            lt_exact_batch_new(&query, batch->columns, batch->request.targets,
                               lt_max(batch->expected_rows, rows->count), &batch->compiled, error);
    if (status)
        return status;
    return lt_exact_batch_run(batch->compiled, rows->cells, rows->count,
                              rows->log_values + rows->first,
                              rows->probs ? rows->probs + rows->first * rows->width : NULL, error);
}

/* A failure in a block names a row of that block, and the caller needs the table's. */
static void shift_row(latens_error *error, size_t first)
{
    if (!error || error->row == LATENS_NO_ROW)
        return;
    latens_error inner = *error;
    lt_error_set(error, inner.status, first + inner.row, "%s", inner.message + inner.detail);
}

static latens_status answer_table(latens_graph_batch *batch, const latens_table *table, block rows,
                                  latens_error *error)
{
    lt_arena arena = {0};
    lt_evidence_reader reader;
    size_t most = lt_max(BLOCK_CELLS / (table->n_columns + 1), FEWEST_ROWS);
    rows.batch = batch;
    rows.cells = LT_NEW(&arena, int32_t, lt_min(most, table->n_rows) * table->n_columns);
    latens_status status =
        lt_evidence_open(&reader, batch->request.graph, batch->columns, table, &arena, error);
    for (; rows.first < table->n_rows && !status; rows.first += rows.count) {
        rows.count = lt_min(most, table->n_rows - rows.first);
        status = lt_evidence_read(&reader, rows.first, rows.count, rows.cells, error);
        if (status)
            break;
        status = answer_block(batch, &rows, error);
        if (status)
            shift_row(error, rows.first);
    }
    lt_arena_free(&arena);
    return status;
}

latens_status latens_graph_batch_marginals(latens_graph_batch *batch, const latens_table *rows,
                                           double *probs, double *log_z, latens_error *error)
{
    size_t width = batch->n_target_states;
    block answers = {.verb = width ? LT_GRAPH_MARGINALS : LT_GRAPH_LOG_Z, .width = width};
    answers.log_values = log_z;
    answers.probs = probs;
    return answer_table(batch, rows, answers, error);
}

latens_status latens_graph_batch_decode(latens_graph_batch *batch, const latens_table *rows,
                                        int32_t *states, double *log_weight, latens_error *error)
{
    block answers = {.verb = LT_GRAPH_DECODE,
                     .width = graph_list_count(batch->request.graph, batch->request.targets)};
    answers.log_values = log_weight;
    answers.states = states;
    return answer_table(batch, rows, answers, error);
}
