/* plan: what inference would cost, before and after conditioning. */
#include "graph/job.h"

#include <stddef.h>

/* Costs, in the order shown: without the evidence, with it, and after each suggestion. */
enum { BEFORE, AFTER, SUGGESTED };

static const struct field {
    const char *name;
    size_t offset;
    latens_type type;
} fields[] = {
    {"variables", offsetof(latens_graph_cost, variables), LATENS_UINT64},
    {"factors", offsetof(latens_graph_cost, factors), LATENS_UINT64},
    {"components", offsetof(latens_graph_cost, components), LATENS_UINT64},
    {"width", offsetof(latens_graph_cost, width), LATENS_UINT64},
    {"operations", offsetof(latens_graph_cost, operations), LATENS_FLOAT64},
    {"bytes", offsetof(latens_graph_cost, bytes), LATENS_FLOAT64},
    {"slices", offsetof(latens_graph_cost, slices), LATENS_FLOAT64},
    {"feasible", offsetof(latens_graph_cost, feasible), LATENS_UINT8},
    {"at_least", offsetof(latens_graph_cost, at_least), LATENS_UINT8},
};

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "counts are written as LATENS_UINT64");

static void add_cost(lt_json_writer *json, const latens_graph_cost *cost)
{
    for (const struct field *field = fields; field < fields + LT_COUNT(fields); field++) {
        const void *value = (const char *)cost + field->offset;
        if (field->type == LATENS_UINT64)
            lt_json_count(json, field->name, *(const size_t *)value);
        else if (field->type == LATENS_FLOAT64)
            lt_json_number(json, field->name, *(const double *)value);
        else
            lt_json_bool(json, field->name, *(const bool *)value);
    }
}

static latens_status write_json(graph_job *job, const latens_graph_cost *costs,
                                const uint32_t *suggested, size_t count, latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    add_cost(json, &costs[AFTER]);
    lt_json_begin_object(json, "before");
    add_cost(json, &costs[BEFORE]);
    lt_json_end_object(json);
    lt_json_begin_object(json, "suggestions");
    for (size_t i = 0; i < count; i++) {
        lt_json_begin_object(json, job->names[suggested[i]]);
        add_cost(json, &costs[SUGGESTED + i]);
        lt_json_end_object(json);
    }
    lt_json_end_object(json);
    return LATENS_OK;
}

static latens_status write_table(graph_job *job, latens_graph_cost *costs,
                                 const uint32_t *suggested, size_t count, bool has_evidence,
                                 latens_error *error)
{
    static const char *const truths[] = {"false", "true"};
    size_t n_rows = SUGGESTED + count, first = has_evidence ? BEFORE : AFTER;
    const char **labels = graph_alloc(job, n_rows, sizeof *labels, error);
    if (!labels)
        return LATENS_MEMORY;
    labels[BEFORE] = "nothing";
    labels[AFTER] = has_evidence ? "the evidence" : "nothing";
    for (size_t i = 0; i < count; i++)
        labels[SUGGESTED + i] =
            lt_arena_printf(&job->run->arena, "also %s", job->names[suggested[i]]);
    latens_column columns[1 + LT_COUNT(fields)] = {
        cli_text_column(&job->run->arena, "fixed", labels + first, n_rows - first)};
    for (size_t i = 0; i < LT_COUNT(fields); i++) {
        bool is_truth = fields[i].type == LATENS_UINT8;
        columns[1 + i] = (latens_column){.name = fields[i].name,
                                         .values = (const char *)&costs[first] + fields[i].offset,
                                         .type = fields[i].type,
                                         .stride = sizeof *costs,
                                         .labels = is_truth ? truths : NULL,
                                         .n_labels = is_truth ? 2 : 0};
    }
    cli_rows rows = {n_rows - first, columns, LT_COUNT(columns), .n_keys = 1};
    return cli_write_rows(job->run, &rows, error);
}

static latens_status make_plan(graph_job *job, void *context, latens_error *error)
{
    size_t most = lt_min(*(size_t *)context, job->spec.n_variables), count = 0;
    latens_graph_cost *costs = graph_alloc(job, SUGGESTED + most, sizeof *costs, error);
    uint32_t *suggested = graph_alloc(job, most, sizeof *suggested, error);
    if (!costs || !suggested)
        return LATENS_MEMORY;
    bool has_evidence = false;
    for (size_t v = 0; v < job->spec.n_variables; v++)
        has_evidence |= job->query.given[v] != LATENS_GRAPH_FREE;
    latens_graph_query bare = job->query;
    bare.given = NULL;
    latens_status status = latens_graph_plan(job->graph, &job->query, &costs[AFTER], error);
    costs[BEFORE] = costs[AFTER];
    if (!status && has_evidence)
        status = latens_graph_plan(job->graph, &bare, &costs[BEFORE], error);
    if (!status)
        status = latens_graph_suggest(job->graph, &job->query, most, suggested, costs + SUGGESTED,
                                      &count, error);
    if (status)
        return status;
    return job->run->json ? write_json(job, costs, suggested, count, error)
                          : write_table(job, costs, suggested, count, has_evidence, error);
}

static latens_status run_plan(cli_run *run, latens_error *error)
{
    size_t most = 0;
    const cli_option options[] = {
        {"suggest", CLI_COUNT, &most, "N", "name up to N more variables that are worth fixing"},
        {0}};
    return graph_run(run, GRAPH_TAKES_LIMITS, options, make_plan, &most, error);
}

const cli_command graph_plan_command = {
    .name = "plan",
    .arguments = "MODEL",
    .summary = "What exact inference would cost, before and after conditioning",
    .details = "The cost is that of all marginals: operations are multiply-adds, and slices are\n"
               "the parts that it is done in, to fit --memory or to save time. Where at_least is\n"
               "true, the job is so far out of reach that the figures are lower bounds.",
    .example = "latens graph plan examples/greenhouse.bif --given soil=dry --suggest 2",
    .run = run_plan};
