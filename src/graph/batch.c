/* One query for each row of a table, handed to the method a block of rows at a time. */
#include "base/error.h"
#include "base/meter.h"
#include "graph/evidence.h"
#include "graph/method.h"
#include "run/checkpoint.h"

/* Evidence is converted in blocks of about this many cells. */
enum { BLOCK_CELLS = 1 << 20, FEWEST_ROWS = 256 };

struct latens_graph_batch {
    const lt_graph_method *method;
    lt_graph_request request;
    latens_graph_list columns;
    size_t expected_rows, first_row, rows_done;
    latens_graph_outcome worst, *outcomes; /* of all the rows, and of each in the last call */
    size_t outcomes_room;
    void *compiled; /* the method's own */
    lt_arena arena;
};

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
    lt_graph_expand(graph);
    latens_status status = lt_graph_admit(&made->request, query, &made->method, error);
    if (!status)
        status = check_columns(made, error);
    if (!status)
        status = copy_arguments(made, error);
    if (status) {
        latens_graph_batch_destroy(made);
        return status;
    }
    made->worst = lt_graph_blank_outcome(made->method);
    made->worst.seed = made->method->samples ? made->request.seed : LATENS_GRAPH_NO_SEED;
    *batch = made;
    return LATENS_OK;
}

void latens_graph_batch_destroy(latens_graph_batch *batch)
{
    if (!batch)
        return;
    if (batch->compiled)
        batch->method->free_compiled(batch->compiled);
    lt_arena_free(&batch->arena);
    lt_free(batch->outcomes);
    lt_free(batch);
}

void latens_graph_batch_start_at(latens_graph_batch *batch, size_t row)
{
    batch->first_row = row;
}

latens_graph_outcome latens_graph_batch_outcome(const latens_graph_batch *batch)
{
    return batch->worst;
}

const latens_graph_outcome *latens_graph_batch_outcomes(const latens_graph_batch *batch)
{
    return batch->outcomes;
}

static latens_status answer_block(latens_graph_batch *batch, lt_graph_rows *rows,
                                  latens_error *error)
{
    if (batch->method->answer_rows)
        return lt_graph_advise(
            batch->method, rows->verb,
            batch->method->answer_rows(&batch->request, rows, &batch->compiled, error), error);
    rows->first = batch->first_row + batch->rows_done;
    latens_status status = lt_graph_answer_each(batch->method, &batch->request, rows, error);
    latens_graph_outcome *worst = &batch->worst;
    for (size_t i = 0; i < rows->count && !status; i++, batch->rows_done++) {
        const latens_graph_outcome *row = rows->outcomes++;
        worst->exact = row->exact && (worst->exact || !batch->rows_done);
        worst->converged = row->converged && (worst->converged || !batch->rows_done);
        worst->iterations = lt_max(worst->iterations, row->iterations);
        worst->warning = worst->warning ? worst->warning : row->warning;
        worst->rhat = fmax(worst->rhat, row->rhat);
        worst->ess = fmin(worst->ess, row->ess);
        worst->standard_error = fmax(worst->standard_error, row->standard_error);
    }
    return status;
}

/* `rows` has the verb and the places for the answers, which are `width` to a row. */
static latens_status answer_table(latens_graph_batch *batch, const latens_table *table,
                                  lt_graph_rows rows, size_t width, latens_error *error)
{
    if (!batch->method->answer_rows && !lt_reserve(&batch->outcomes, &batch->outcomes_room,
                                                   table->n_rows + 1, sizeof *batch->outcomes))
        return lt_fail_memory(error);
    rows.outcomes = batch->outcomes;
    lt_arena arena = {0};
    lt_evidence_reader reader;
    size_t most = lt_max(BLOCK_CELLS / (table->n_columns + 1), FEWEST_ROWS);
    int32_t *cells = LT_NEW(&arena, int32_t, lt_min(most, table->n_rows) * table->n_columns);
    rows.cells = cells;
    rows.columns = batch->columns;
    rows.expected = lt_max(batch->expected_rows, table->n_rows);
    latens_status status =
        lt_evidence_open(&reader, batch->request.graph, batch->columns, table, &arena, error);
    lt_checkpoint_decline("a table of evidence");
    lt_meter meter;
    lt_meter_open_parts(&meter, "blocks of evidence", lt_ceil_div(table->n_rows, most));
    for (size_t first = 0; first < table->n_rows && !status; first += rows.count) {
        rows.count = lt_min(most, table->n_rows - first);
        status = lt_evidence_read(&reader, first, rows.count, cells, error);
        if (status)
            break;
        status = answer_block(batch, &rows, error);
        if (status)
            lt_error_move_row(error, first);
        rows.log_values += rows.count;
        rows.probs = rows.probs ? rows.probs + rows.count * width : NULL;
        rows.states = rows.states ? rows.states + rows.count * width : NULL;
        lt_meter_next_part(&meter);
    }
    lt_meter_close(&meter);
    lt_arena_free(&arena);
    return status;
}

latens_status latens_graph_batch_marginals(latens_graph_batch *batch, const latens_table *rows,
                                           double *probs, double *log_z, latens_error *error)
{
    size_t width = lt_graph_list_states(batch->request.graph, batch->request.targets);
    lt_graph_rows answers = {.verb = width ? LT_GRAPH_MARGINALS : LT_GRAPH_LOG_Z};
    answers.log_values = log_z;
    answers.probs = probs;
    return answer_table(batch, rows, answers, width, error);
}

latens_status latens_graph_batch_decode(latens_graph_batch *batch, const latens_table *rows,
                                        int32_t *states, double *log_weight, latens_error *error)
{
    size_t width = graph_list_count(batch->request.graph, batch->request.targets);
    lt_graph_rows answers = {.verb = LT_GRAPH_DECODE};
    answers.log_values = log_weight;
    answers.states = states;
    return answer_table(batch, rows, answers, width, error);
}
