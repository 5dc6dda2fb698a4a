/* One answer for each row of a table of evidence, streamed in blocks. */
#include "base/text.h"
#include "graph/job.h"

#include <math.h>

/* Cells of evidence and answers in a block. */
enum { BLOCK_CELLS = 1 << 21, FEWEST_ROWS = 512 };
/* A table that outlasts its first block is planned for as if it had this many such blocks. */
enum { EXPECTED_BLOCKS = 16 };
/* The columns before the answer. The exact method has only the first two. */
enum { STATUS, LOG_VALUE, LOWER, UPPER, CONVERGED, N_LEADING };

static const char *const statuses[] = {"ok", "impossible"}, *const truths[] = {"false", "true"};

typedef struct stream {
    graph_job *job;
    graph_question question;
    latens_graph_list columns;
    cli_list used, ignored;
    latens_graph_batch *batch;

    size_t width; /* probabilities or states in a row's answer */
    size_t n_leading;
    latens_column *out;
    double *log_values, *probs;
    int32_t *states;
    uint8_t *impossible;
    size_t n_rows, n_impossible;
} stream;

/* The first block is the largest. */
static latens_status start(stream *work, size_t block_rows, bool more, latens_error *error)
{
    graph_job *job = work->job;
    size_t cells = lt_times(block_rows, work->width);
    bool decodes = work->question == GRAPH_DECODE;
    work->n_leading = graph_approximates(job) ? N_LEADING : LOWER;
    work->out = graph_alloc(job, N_LEADING + work->width, sizeof *work->out, error);
    work->impossible = graph_alloc(job, block_rows, 1, error);
    work->log_values = graph_alloc(job, block_rows, sizeof(double), error);
    work->probs = graph_alloc(job, decodes ? 0 : cells, sizeof(double), error);
    work->states = graph_alloc(job, decodes ? cells : 0, sizeof(int32_t), error);
    if (job->run->arena.failed)
        return LATENS_MEMORY;
    work->out[STATUS] = (latens_column){"status", work->impossible, LATENS_UINT8, 0, statuses, 2};
    work->out[LOG_VALUE] =
        (latens_column){.name = decodes ? "log_weight" : "log_z", .values = work->log_values};
    for (size_t i = 0, at = 0; at < work->width; i++) {
        uint32_t v = graph_target(job, i);
        latens_column *column = &work->out[work->n_leading + at];
        if (decodes)
            *column = graph_state_column(job, v, work->states + at++, work->width);
        for (size_t k = 0; !decodes && k < job->spec.n_states[v]; k++)
            column[k] = cli_strided(lt_arena_printf(&job->run->arena, "%s=%s", job->names[v],
                                                    latens_graph_states(job->graph, v)[k]),
                                    work->probs + at++, work->width);
    }
    latens_graph_list targets = job->targets;
    if (work->question == GRAPH_LOG_Z)
        targets = (latens_graph_list){work->columns.variables, 0};
    return latens_graph_batch_create(job->graph, &job->query, work->columns, targets,
                                     block_rows * (more ? EXPECTED_BLOCKS : 1), &work->batch,
                                     error);
}

static void point_at_outcomes(stream *work)
{
    const latens_graph_outcome *rows = latens_graph_batch_outcomes(work->batch);
    if (!rows)
        return;
    ptrdiff_t step = sizeof *rows;
    work->out[LOWER] = (latens_column){.name = "lower", .values = &rows->lower, .stride = step};
    work->out[UPPER] = (latens_column){.name = "upper", .values = &rows->upper, .stride = step};
    work->out[CONVERGED] =
        (latens_column){"converged", &rows->converged, LATENS_UINT8, step, truths, 2};
}

static void write_outcomes_json(const stream *work, const char *key, int column,
                                lt_json_writer *json)
{
    const latens_graph_outcome *rows = latens_graph_batch_outcomes(work->batch);
    lt_json_begin_array(json, key);
    for (size_t i = 0; i < work->n_rows; i++) {
        if (!rows)
            lt_json_number(json, NULL, work->log_values[i]);
        else if (column == CONVERGED)
            lt_json_bool(json, NULL, rows[i].converged);
        else
            lt_json_number(json, NULL, column == LOWER ? rows[i].lower : rows[i].upper);
    }
    lt_json_end_array(json);
}

static void write_probs_json(const stream *work, lt_json_writer *json)
{
    const graph_job *job = work->job;
    lt_json_begin_object(json, "probs");
    for (size_t i = 0, at = 0; i < job->n_targets; i++) {
        size_t v = graph_target(job, i), count = job->spec.n_states[v];
        lt_json_begin_array(json, job->names[v]);
        for (size_t row = 0; row < work->n_rows; row++)
            lt_json_numbers(json, NULL, work->probs + row * work->width + at, 1, &count);
        lt_json_end_array(json);
        at += count;
    }
    lt_json_end_object(json);
}

static latens_status write_json(const stream *work, const cli_block *block, latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(work->job->run, &json, error);
    if (status)
        return status;
    if (block)
        cli_json_index(json, block);
    if (work->question != GRAPH_LOG_Z)
        graph_json_targets(work->job, json);
    if (work->question == GRAPH_MARGINALS)
        write_probs_json(work, json);
    if (work->question == GRAPH_DECODE) {
        lt_json_integers(json, "states", work->states, 2, (size_t[]){work->n_rows, work->width});
        write_outcomes_json(work, "bound", UPPER, json);
    }
    for (int column = LOWER; column < (int)work->n_leading; column++)
        write_outcomes_json(work, work->out[column].name, column, json);
    lt_json_numbers(json, work->out[LOG_VALUE].name, work->log_values, 1, &work->n_rows);
    lt_json_begin_array(json, "status");
    for (size_t row = 0; row < work->n_rows; row++)
        lt_json_string(json, NULL, statuses[work->impossible[row]]);
    lt_json_end_array(json);
    lt_json_strings(json, "used", work->used.items, work->used.count);
    lt_json_strings(json, "ignored", work->ignored.items, work->ignored.count);
    graph_json_method(work->job, json);
    return LATENS_OK;
}

/* `block` is NULL when the rows come from no table. */
static latens_status answer(stream *work, const latens_table *rows, const cli_block *block,
                            latens_error *error)
{
    latens_status status = LATENS_OK;
    if (!work->batch)
        status = start(work, rows->n_rows, block && !block->last, error);
    if (status)
        return status;
    if (work->question == GRAPH_DECODE)
        status =
            latens_graph_batch_decode(work->batch, rows, work->states, work->log_values, error);
    else
        status =
            latens_graph_batch_marginals(work->batch, rows, work->probs, work->log_values, error);
    if (status)
        return block ? cli_locate(block, status, error) : status;
    for (size_t row = 0; row < rows->n_rows; row++) {
        work->impossible[row] = work->log_values[row] == -INFINITY;
        work->n_impossible += work->impossible[row];
    }
    work->n_rows += rows->n_rows;
    work->job->outcome = latens_graph_batch_outcome(work->batch);
    point_at_outcomes(work);
    if (work->job->run->json)
        return write_json(work, block, error);
    cli_rows out = {.n_rows = rows->n_rows,
                    .columns = work->out,
                    .n_columns = work->n_leading + work->width,
                    .n_keys = work->width ? work->n_leading : LOG_VALUE,
                    .is_matrix = work->width > 0,
                    .about = block};
    return cli_write_rows(work->job->run, &out, error);
}

/* Makes room for the lists of a table of `n_columns`. Returns where the variables go. */
static uint32_t *start_lists(stream *work, size_t n_columns, latens_error *error)
{
    uint32_t *variables = graph_alloc(work->job, n_columns, sizeof *variables, error);
    work->columns.variables = variables;
    work->used.items = graph_alloc(work->job, n_columns, sizeof(char *), error);
    work->ignored.items = graph_alloc(work->job, n_columns, sizeof(char *), error);
    return work->job->run->arena.failed ? NULL : variables;
}

static latens_status match_columns(const graph_job *job, const cli_header *header, int32_t *matches,
                                   latens_error *error)
{
    const cli_list keep = job->run->keep;
    const bool keeps_none = keep.count == 1 && !*keep.items[0];
    latens_graph_header asked = {.columns = header->names,
                                 .n_columns = header->n_columns,
                                 .targets = job->targets,
                                 .keep = keep.items,
                                 .n_keep = keeps_none ? 0 : keep.count,
                                 .ignore = job->ignore.items,
                                 .n_ignore = job->ignore.count};
    latens_status status = latens_graph_match_columns(job->graph, &asked, matches, error);
    if (status)
        lt_error_within(error, "%s", header->file);
    return status;
}

static latens_status select_columns(stream *work, cli_input *input, latens_error *error)
{
    graph_job *job = work->job;
    const cli_header *header = cli_input_header(input);
    int32_t *matches = graph_alloc(job, header->n_columns, sizeof *matches, error);
    uint32_t *variables = start_lists(work, header->n_columns, error);
    if (!variables)
        return LATENS_MEMORY;
    latens_status status = match_columns(job, header, matches, error);
    for (size_t c = 0; c < header->n_columns && !status; c++) {
        cli_list *list = matches[c] == LATENS_GRAPH_FREE ? &work->ignored : &work->used;
        list->items[list->count++] = header->names ? header->names[c] : job->names[c];
        if (matches[c] == LATENS_GRAPH_FREE)
            continue;
        uint32_t v = variables[work->columns.count++] = (uint32_t)matches[c];
        cli_list states = {(const char **)latens_graph_states(job->graph, v),
                           job->spec.n_states[v]};
        status = cli_input_select(input, c, CLI_AS_LABELS, states, error);
    }
    return status;
}

static latens_status answer_table(stream *work, latens_error *error)
{
    graph_job *job = work->job;
    cli_request request = {.path = job->table,
                           .passes_through = true,
                           .rows_stand_alone = true,
                           .columns = {(const char **)job->names, job->spec.n_variables}};
    cli_input *input;
    latens_status status = cli_input_open(job->run, request, &input, error);
    if (!status)
        status = select_columns(work, input, error);
    size_t row_cells = N_LEADING + work->width + work->columns.count;
    cli_extent extent = {.rows = job->run->json ? 0 : lt_max(BLOCK_CELLS / row_cells, FEWEST_ROWS)};
    for (bool last = false; !last && !status;) {
        const cli_block *block;
        status = cli_input_read(input, extent, &block, error);
        if (status)
            break;
        status = answer(work, &block->table, block, error);
        last = block->last;
    }
    return status;
}

static bool is_evidence(const graph_job *job, uint32_t variable)
{
    for (size_t i = 0; i < job->targets.count; i++) {
        if (job->targets.variables[i] == variable)
            return false;
    }
    for (size_t s = 0; s < job->n_samples; s++) {
        if (job->samples[s * job->spec.n_variables + variable] != LATENS_GRAPH_FREE)
            return true;
    }
    return false;
}

static latens_status answer_samples(stream *work, latens_error *error)
{
    graph_job *job = work->job;
    size_t n = job->spec.n_variables;
    latens_column *columns = graph_alloc(job, n, sizeof *columns, error);
    uint32_t *variables = start_lists(work, n, error);
    if (!variables)
        return LATENS_MEMORY;
    for (uint32_t v = 0; v < n; v++) {
        if (!is_evidence(job, v))
            continue;
        columns[work->columns.count] = graph_state_column(job, v, job->samples + v, n);
        variables[work->columns.count++] = v;
        work->used.items[work->used.count++] = job->names[v];
    }
    latens_table rows = {job->n_samples, columns, .n_columns = work->columns.count};
    return answer(work, &rows, NULL, error);
}

static void note_columns(const cli_run *run, const char *verb, cli_list columns)
{
    if (columns.count)
        cli_note(run, "%s %zu column%s: %s", verb, columns.count, columns.count == 1 ? "" : "s",
                 lt_list_names(columns.items, columns.count).chars);
}

latens_status graph_answer_rows(graph_job *job, graph_question question, latens_error *error)
{
    stream work = {.job = job, .question = question};
    if (question != GRAPH_LOG_Z)
        work.width = question == GRAPH_DECODE ? job->n_targets : job->n_target_states;
    latens_status status = job->table ? answer_table(&work, error) : answer_samples(&work, error);
    latens_graph_batch_destroy(work.batch);
    if (status)
        return status;
    note_columns(job->run, "used", work.used);
    note_columns(job->run, "ignored", work.ignored);
    cli_note(job->run, "%zu row%s, %zu impossible", work.n_rows, work.n_rows == 1 ? "" : "s",
             work.n_impossible);
    graph_note_doubts(job);
    return LATENS_OK;
}
