/* Deciding which columns of a table are evidence. */
#include "data/columns.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/naming.h"

#include <string.h>

typedef enum listing { UNLISTED, KEPT, IGNORED } listing;

typedef struct matching {
    const latens_graph *graph;
    const latens_graph_header *header;
    int32_t *variables;
    listing *listed;        /* for each column */
    const char **unclaimed; /* for each variable: its name, or NULL once it has a column */
    lt_column_index by_column, by_variable;
} matching;

static latens_status excuse(const matching *job, const char *const *names, size_t count,
                            listing list, latens_error *error)
{
    for (size_t i = 0; i < count; i++) {
        size_t column;
        latens_status status = lt_find_column(&job->by_column, names[i], &column, error);
        if (status)
            return status;
        job->listed[column] = list;
        if (list == IGNORED)
            job->variables[column] = LATENS_GRAPH_FREE;
    }
    return LATENS_OK;
}

static void unclaim_all(const matching *job)
{
    memcpy(job->unclaimed, job->graph->variable_names, job->graph->n_variables * sizeof(char *));
}

static latens_status claim_variables(const matching *job, latens_error *error)
{
    unclaim_all(job);
    for (size_t i = 0; i < job->header->n_columns; i++) {
        int32_t v = job->variables[i];
        if (v == LATENS_GRAPH_FREE)
            continue;
        if (!job->unclaimed[v])
            return lt_fail(error, LATENS_INPUT, "two columns are called \"%s\"; rename one",
                           job->graph->variable_names[v]);
        job->unclaimed[v] = NULL;
    }
    return LATENS_OK;
}

/* The one variable without a column whose name differs only in case, or LATENS_GRAPH_FREE. */
static int32_t variable_in_other_case(const matching *job, const char *name)
{
    int32_t found = LATENS_GRAPH_FREE;
    for (size_t v = SIZE_MAX;
         (v = lt_next_column_like(&job->by_variable, name, strlen(name), v)) != SIZE_MAX;) {
        if (!job->unclaimed[v])
            continue;
        if (found != LATENS_GRAPH_FREE)
            return LATENS_GRAPH_FREE;
        found = (int32_t)v;
    }
    return found;
}

static latens_status match_other_cases(const matching *job, latens_error *error)
{
    for (size_t i = 0; i < job->header->n_columns; i++) {
        const char *name = job->header->columns[i];
        if (name && job->variables[i] == LATENS_GRAPH_FREE && job->listed[i] != IGNORED)
            job->variables[i] = variable_in_other_case(job, name);
    }
    return claim_variables(job, error);
}

static latens_status check_spelling(const matching *job, latens_error *error)
{
    const latens_graph_header *header = job->header;
    bool any = false;
    for (size_t i = 0; i < header->n_columns; i++) {
        any |= job->variables[i] != LATENS_GRAPH_FREE;
        if (job->variables[i] != LATENS_GRAPH_FREE || job->listed[i] || !header->columns[i])
            continue;
        size_t near = lt_nearest_name(header->columns[i], job->unclaimed, job->graph->n_variables);
        if (near != SIZE_MAX)
            return lt_fail(error, LATENS_INPUT,
                           "column \"%s\" names no variable; did you mean \"%s\"? Rename it, or "
                           "list it in keep or ignore",
                           header->columns[i], job->unclaimed[near]);
    }
    if (!any)
        return lt_fail(error, LATENS_INPUT,
                       "no column names a variable: the columns are %s, and the variables %s",
                       header->n_columns ? lt_list_names(header->columns, header->n_columns).chars
                                         : "none",
                       lt_list_names(job->graph->variable_names, job->graph->n_variables).chars);
    return LATENS_OK;
}

static latens_status match_by_name(const matching *job, latens_error *error)
{
    const latens_graph_header *header = job->header;
    for (size_t i = 0; i < header->n_columns; i++) {
        const char *name = header->columns[i];
        job->variables[i] =
            name ? (int32_t)lt_graph_variable_called(job->graph, name) : LATENS_GRAPH_FREE;
    }
    latens_status status = excuse(job, header->keep, header->n_keep, KEPT, error);
    if (!status)
        status = excuse(job, header->ignore, header->n_ignore, IGNORED, error);
    if (!status)
        status = claim_variables(job, error);
    if (!status)
        status = match_other_cases(job, error);
    return status ? status : check_spelling(job, error);
}

static latens_status match_by_position(const matching *job, latens_error *error)
{
    const latens_graph_header *header = job->header;
    if (header->n_columns != job->graph->n_variables || header->n_keep || header->n_ignore)
        return lt_fail(error, LATENS_INPUT,
                       "the evidence has %zu columns without names; it needs names, or else just "
                       "one column for each of the %zu variables (and the name of a UAI evidence "
                       "file must end in .evid)",
                       header->n_columns, job->graph->n_variables);
    for (size_t i = 0; i < header->n_columns; i++)
        job->variables[i] = (int32_t)i;
    return LATENS_OK;
}

static void release_targets(const matching *job)
{
    latens_graph_list targets = job->header->targets;
    unclaim_all(job);
    for (size_t i = 0; i < targets.count; i++)
        job->unclaimed[targets.variables[i]] = NULL;
    for (size_t i = 0; i < job->header->n_columns; i++) {
        if (job->variables[i] != LATENS_GRAPH_FREE && !job->unclaimed[job->variables[i]])
            job->variables[i] = LATENS_GRAPH_FREE;
    }
}

latens_status latens_graph_match_columns(const latens_graph *graph,
                                         const latens_graph_header *header, int32_t *variables,
                                         latens_error *error)
{
    lt_graph_expand(graph);
    latens_status status = lt_graph_check_list(graph, header->targets, "targets", error);
    if (status)
        return status;
    lt_arena arena = {0};
    matching job = {.graph = graph,
                    .header = header,
                    .listed = LT_ZEROED(&arena, listing, header->n_columns),
                    .unclaimed = LT_NEW(&arena, const char *, graph->n_variables)};
    job.variables = variables;
    if (header->columns) {
        job.by_column = lt_index_columns(header->columns, header->n_columns,
                                         header->n_keep + header->n_ignore, &arena);
        job.by_variable =
            lt_index_columns(graph->variable_names, graph->n_variables, header->n_columns, &arena);
    }
    if (arena.failed)
        status = lt_fail_memory(error);
    else
        status = header->columns ? match_by_name(&job, error) : match_by_position(&job, error);
    if (!status && header->targets.variables)
        release_targets(&job);
    lt_arena_free(&arena);
    return status;
}
