#include "graph/exact/job.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/exact/bounds.h"

#include <math.h>
#include <string.h>

/* Nanoseconds' worth, for one part. */
static const double most_work = 2e10;

latens_status lt_exact_job_split(const lt_exact_query *query, const lt_goal *goal,
                                 lt_exact_job *job, latens_error *error)
{
    lt_graph_expand(query->graph);
    *job = (lt_exact_job){.cost = {.slices = 1, .feasible = true}};
    latens_status status = lt_network_build(query, goal, &job->arena, &job->network, error);
    if (!status && job->network.log_constant > -INFINITY)
        status = lt_network_split(&job->network, &job->arena, &job->parts, error);
    if (status)
        return status;
    job->cost.components = job->parts.n_components;
    for (size_t p = 0; p < job->parts.count; p++) {
        const lt_part *part = &job->parts.items[p];
        job->cost.variables += part->n_variables;
        for (size_t t = 0; t < part->n_tables; t++)
            job->cost.factors += part->tables[t] < query->graph->n_factors;
    }
    return LATENS_OK;
}

lt_search lt_exact_job_search(const lt_exact_query *query, const lt_goal *goal, const lt_part *part)
{
    /* A downward pass takes two contractions at each node. */
    bool upward_only = goal->question == LT_ASK_LOG_Z || goal->question == LT_ASK_DECODE ||
                       goal->question == LT_ASK_SAMPLE;
    double passes = upward_only ? 1 : 3;
    return (lt_search){.part = part,
                       .sizes = part->sizes,
                       .passes = passes * fmax(goal->repeats, 1),
                       .max_operations = query->max_operations / passes,
                       .most_work = most_work};
}

/* Starts the job again without the states that bounds rule out, if there are any. */
static latens_status apply_bounds(const lt_exact_query *query, lt_goal goal, lt_exact_job *job,
                                  latens_error *error)
{
    const latens_graph *graph = query->graph;
    const size_t n_states = graph->state_start[graph->n_variables];
    bool *ruled_out = lt_alloc_zeroed(n_states, sizeof(bool));
    if (ruled_out && goal.ruled_out)
        memcpy(ruled_out, goal.ruled_out, n_states * sizeof(bool));
    latens_status status = ruled_out ? LATENS_OK : lt_fail_memory(error);
    size_t count = 0;
    for (size_t p = 0; p < job->parts.count && !status; p++) {
        lt_search search = lt_exact_job_search(query, &goal, &job->parts.items[p]);
        /* Messages have been passed on the whole model, and would find nothing new in most of it.
         */
        if (goal.ruled_out && 2 * search.part->n_variables > graph->n_variables)
            search.most_work = 0;
        status = lt_rule_out_by_bounds(query, &job->network, &search, ruled_out, &count, error);
    }
    if (!status && count) {
        goal.ruled_out = ruled_out;
        lt_exact_job_free(job);
        status = lt_exact_job_split(query, &goal, job, error);
    }
    lt_free(ruled_out);
    return status;
}

latens_status lt_exact_job_plan(const lt_exact_query *query, const lt_goal *goal, lt_exact_job *job,
                                latens_error *error)
{
    latens_status status = lt_exact_job_split(query, goal, job, error);
    if (!status && goal->question == LT_ASK_DECODE && !goal->n_lanes && !goal->is_trial &&
        graph_list_count(query->graph, goal->targets) == query->graph->n_variables)
        status = apply_bounds(query, *goal, job, error);
    if (!status && !(job->programs = LT_NEW(&job->arena, lt_program, job->parts.count)))
        status = lt_fail_memory(error);
    for (size_t p = 0; p < job->parts.count && !status; p++) {
        lt_search search = lt_exact_job_search(query, goal, &job->parts.items[p]);
        lt_program *program = &job->programs[p];
        lt_tree tree = {0};
        /* Once the job is lost, the other parts need only be priced. */
        search.passes = job->cost.feasible ? search.passes : 0;
        status = lt_fit_part(query, &job->network, &search, &tree, &job->arena, program, &job->cost,
                             error);
        job->time += program->n_slices * program->time;
        lt_tree_free(&tree);
        if (!status)
            status = lt_check_cancel(error);
    }
    return status;
}

latens_status lt_exact_refuse(const lt_exact_query *query, latens_graph_cost cost,
                              latens_error *error)
{
    bool too_long = cost.at_least || cost.operations > query->max_operations;
    return lt_fail(
        error, LATENS_LIMIT,
        "exact inference is out of reach: at width %zu it needs %s %.2g operations and %.2g bytes, "
        "and the limits are %.2g operations and %.2g bytes%s; fix some variables (plan suggests "
        "which) or raise the %s limit",
        cost.width, cost.at_least ? "more than" : "about", cost.operations, cost.bytes,
        query->max_operations, query->max_bytes, too_long ? "" : ", which no cutset meets together",
        too_long ? "operations" : "memory");
}

double lt_exact_setting_up(const latens_graph *graph, double time_per_value)
{
    const double time_per_table = 1200;
    return time_per_table * (double)graph->n_factors + time_per_value * (double)graph->n_values;
}

latens_status lt_exact_price_row(const lt_exact_query *query, const lt_goal *goal, size_t n_priced,
                                 double *time, latens_error *error)
{
    lt_exact_job job;
    latens_status status = lt_exact_job_plan(query, goal, &job, error);
    *time += job.cost.feasible ? 1.3 * job.time / (double)n_priced : INFINITY;
    lt_exact_job_free(&job);
    return status;
}

latens_status lt_exact_job_prepare(const lt_exact_query *query, const lt_goal *goal,
                                   lt_exact_job *job, latens_error *error)
{
    latens_status status = lt_exact_job_plan(query, goal, job, error);
    return status || job->cost.feasible ? status : lt_exact_refuse(query, job->cost, error);
}

void lt_exact_job_free(lt_exact_job *job)
{
    lt_arena_free(&job->arena);
}
