/* Expected numbers of transitions, as a table. */
#include "hmm/job.h"

static latens_status write_entries(hmm_job *job, const double *counts, latens_error *error)
{
    const latens_column columns[] = {hmm_state_column(job, "from", job->spec->sources),
                                     hmm_state_column(job, "to", job->spec->targets),
                                     {.name = "count", .values = counts}};
    cli_rows rows = {job->spec->n_entries, columns, LT_COUNT(columns), .n_keys = 2};
    return cli_write_rows(job->run, &rows, error);
}

/* A row for each history, whose state N rows before "from" is "before_N". */
latens_status hmm_write_counts(hmm_job *job, const double *counts, latens_error *error)
{
    if (job->spec->targets)
        return write_entries(job, counts, error);
    lt_arena *arena = &job->run->arena;
    const size_t n_states = job->n_states, order = job->spec->order;
    const size_t n_rows = latens_hmm_n_transitions(job->model) / n_states;
    latens_column *columns = LT_NEW(arena, latens_column, order + n_states);
    int32_t *states = LT_NEW(arena, int32_t, order * n_rows);
    if (!columns || !states)
        return lt_fail_memory(error);
    for (size_t back = 0, run = 1; back < order; back++, run *= n_states, states += n_rows) {
        for (size_t row = 0; row < n_rows; row++)
            states[row] = (int32_t)(row / run % n_states);
        columns[order - 1 - back] = hmm_state_column(
            job, back ? lt_arena_printf(arena, "before_%zu", back) : "from", states);
    }
    cli_matrix_columns(job->run, counts, n_states, "to_", job->spec->states, columns + order);
    cli_rows rows = {n_rows, columns, order + n_states, .n_keys = order, .is_matrix = true};
    return cli_write_rows(job->run, &rows, error);
}
