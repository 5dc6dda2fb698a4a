#include "graph/evidence.h"

#include "base/error.h"
#include "base/parallel.h"
#include "data/table.h"
#include "graph/naming.h"

enum { ROWS_IN_TASK = 512 };

/* `last` is the index of numerals that was made last, or NULL. */
static latens_status index_states(const latens_graph *graph, uint32_t variable, lt_arena *arena,
                                  const lt_names **last, const lt_names **states,
                                  latens_error *error)
{
    size_t count = graph->n_states[variable];
    *states = graph->state_index ? graph->state_index[variable] : NULL;
    if (!*states && *last && (*last)->count == count)
        *states = *last;
    if (*states)
        return LATENS_OK;
    lt_names *numerals = LT_NEW(arena, lt_names, 1);
    *states = *last = numerals;
    return numerals ? lt_names_index(numerals, graph->numerals, count, "state", arena, error)
                    : lt_fail_memory(error);
}

/* Labels match as they do in a single query, where "True" finds the state "TRUE". */
static void match_other_spellings(const latens_graph *graph, uint32_t variable, lt_reader *reader)
{
    const latens_column *column = reader->column;
    for (size_t i = 0; column->labels && i < column->n_labels; i++) {
        if (reader->label_positions[i] < 0)
            reader->label_positions[i] =
                (int32_t)lt_graph_state_called(graph, variable, column->labels[i], reader->codes);
    }
}

latens_status lt_evidence_open(lt_evidence_reader *reader, const latens_graph *graph,
                               latens_graph_list variables, const latens_table *table,
                               lt_arena *arena, latens_error *error)
{
    size_t count = graph_list_count(graph, variables);
    if (table->n_columns != count)
        return lt_fail(error, LATENS_INPUT, "the rows have %zu columns, but the batch has %zu",
                       table->n_columns, count);
    *reader = (lt_evidence_reader){LT_NEW(arena, lt_reader, count), count};
    latens_column *columns = LT_NEW(arena, latens_column, count);
    if (arena->failed)
        return lt_fail_memory(error);
    latens_status status = count ? lt_table_check(table, error) : LATENS_OK;
    const lt_names *numerals = NULL, *states;
    for (size_t i = 0; i < count && !status; i++) {
        uint32_t v = graph_list_at(variables, i);
        columns[i] = table->columns[i];
        columns[i].name = columns[i].name ? columns[i].name : graph->variable_names[v];
        status = index_states(graph, v, arena, &numerals, &states, error);
        if (!status)
            status = lt_reader_open(&reader->columns[i], &columns[i], states, table->codes, arena,
                                    error);
        if (!status)
            match_other_spellings(graph, v, &reader->columns[i]);
    }
    return status;
}

typedef struct reading {
    const lt_evidence_reader *reader;
    size_t first, count;
    int32_t *cells;
} reading;

static latens_status read_part(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const reading *job = context;
    size_t n_columns = job->reader->n_columns, start = task * ROWS_IN_TASK;
    size_t count = lt_min(ROWS_IN_TASK, job->count - start);
    for (size_t c = 0; c < n_columns; c++) {
        const lt_reader *column = &job->reader->columns[c];
        int32_t states[ROWS_IN_TASK], missing = (int32_t)column->names->count;
        latens_status status = lt_read_positions(column, job->first + start, count, states, error);
        if (status)
            return status;
        int32_t *cells = job->cells + start * n_columns + c;
        for (size_t row = 0; row < count; row++)
            cells[row * n_columns] = states[row] == missing ? LATENS_GRAPH_FREE : states[row];
    }
    return LATENS_OK;
}

latens_status lt_evidence_read(const lt_evidence_reader *reader, size_t first, size_t count,
                               int32_t *cells, latens_error *error)
{
    reading job = {.reader = reader, .first = first, .count = count};
    job.cells = cells;
    size_t n_tasks = (count + ROWS_IN_TASK - 1) / ROWS_IN_TASK;
    return lt_parallel_for(n_tasks, lt_workers_for(n_tasks), read_part, &job, error);
}
