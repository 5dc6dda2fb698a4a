/* The single queries: plan a job, solve its parts in turn, and put the answers in the model's
 * terms.
 */
#include "graph/exact/exact.h"

#include "base/error.h"
#include "graph/exact/job.h"
#include "graph/exact/solve.h"

#include <string.h>

static latens_status solve_parts(const lt_exact_query *query, const lt_exact_job *job,
                                 lt_answers answers, double *log_weight, latens_error *error)
{
    lt_stream stream = answers.choices.stream;
    *log_weight = job->network.log_constant;
    for (size_t p = 0; p<job->parts.count && * log_weight> - INFINITY; p++) {
        double share;
        answers.choices.stream = lt_substream(stream, p);
        latens_status status =
            lt_solve(&job->programs[p], query->max_bytes, answers, &share, error);
        if (status)
            return status;
        *log_weight += share;
    }
    if (*log_weight > -INFINITY || job->network.question == LT_ASK_LOG_Z)
        return LATENS_OK;
    for (size_t v = 0; query->given && v < query->graph->n_variables; v++) {
        if (query->given[v] != LATENS_GRAPH_FREE)
            return lt_fail(error, LATENS_IMPOSSIBLE, "the evidence has probability zero");
    }
    return lt_fail(error, LATENS_IMPOSSIBLE,
                   "the model is impossible: every assignment has probability zero");
}

/* Each of these clears the output, says where each reading goes, and fills in what is certain. */

static void place_variables(const lt_network *network, latens_graph_list targets, double *probs,
                            size_t *start)
{
    const latens_graph *graph = network->graph;
    for (size_t i = 0, end = 0; i < graph_list_count(graph, targets); i++) {
        uint32_t v = graph_list_at(targets, i);
        start[v] = end;
        end += graph->n_states[v];
        memset(probs + start[v], 0, graph->n_states[v] * sizeof *probs);
        if (network->n_live[v] == 1)
            probs[start[v] + lt_live_states(network, v)[0]] = 1;
    }
}

static void place_table(const lt_view *table, size_t size, double *probs)
{
    memset(probs, 0, size * sizeof *probs);
    if (!table->arity)
        probs[table->start] = 1;
}

static void place_factors(const lt_network *network, double *probs, size_t *start)
{
    for (size_t f = 0, end = 0; f < network->graph->n_factors; f++) {
        start[f] = end;
        end += graph_table_size(network->graph, f);
        place_table(&network->tables[f], end - start[f], probs + start[f]);
    }
}

static void place_joint(const lt_network *network, latens_graph_list targets, double *probs,
                        size_t *start)
{
    const latens_graph *graph = network->graph;
    size_t size = 1;
    for (size_t i = 0; i < graph_list_count(graph, targets); i++)
        size *= graph->n_states[graph_list_at(targets, i)];
    start[graph->n_factors] = 0;
    place_table(&network->tables[graph->n_factors], size, probs);
}

latens_status lt_exact_job_marginals(const lt_exact_query *query, const lt_goal *goal,
                                     lt_exact_job *job, double *probs, double *log_z,
                                     latens_error *error)
{
    const lt_network *network = &job->network;
    size_t *start = LT_NEW(&job->arena, size_t, lt_max(network->n_variables, network->n_tables));
    if (!start)
        return lt_fail_memory(error);
    if (goal->question == LT_ASK_MARGINALS)
        place_variables(network, goal->targets, probs, start);
    else if (goal->question == LT_ASK_FACTOR_MARGINALS)
        place_factors(network, probs, start);
    else if (goal->question == LT_ASK_JOINT)
        place_joint(network, goal->targets, probs, start);
    return solve_parts(query, job, (lt_answers){.beliefs = {probs, start}}, log_z, error);
}

static latens_status find_marginals(const lt_exact_query *query, lt_goal goal, double *probs,
                                    double *log_z, latens_error *error)
{
    lt_exact_job job;
    latens_status status = lt_exact_job_prepare(query, &goal, &job, error);
    if (!status)
        status = lt_exact_job_marginals(query, &goal, &job, probs, log_z, error);
    lt_exact_job_free(&job);
    return status;
}

latens_status lt_exact_log_z(const lt_exact_query *query, double *log_z, latens_error *error)
{
    return find_marginals(query, (lt_goal){.question = LT_ASK_LOG_Z}, NULL, log_z, error);
}

latens_status lt_exact_marginals(const lt_exact_query *query, latens_graph_list targets,
                                 double *probs, double *log_z, latens_error *error)
{
    lt_goal goal = {.question = LT_ASK_MARGINALS, .targets = targets};
    return find_marginals(query, goal, probs, log_z, error);
}

latens_status lt_exact_factor_marginals(const lt_exact_query *query, double *probs, double *log_z,
                                        latens_error *error)
{
    return find_marginals(query, (lt_goal){.question = LT_ASK_FACTOR_MARGINALS}, probs, log_z,
                          error);
}

latens_status lt_exact_joint(const lt_exact_query *query, latens_graph_list targets, double *probs,
                             double *log_z, latens_error *error)
{
    lt_goal goal = {.question = LT_ASK_JOINT, .targets = targets};
    return find_marginals(query, goal, probs, log_z, error);
}

latens_status lt_exact_decode(const lt_exact_query *query, latens_graph_list targets,
                              int32_t *states, double *log_weight, latens_error *error)
{
    lt_exact_job job;
    lt_goal goal = {.question = LT_ASK_DECODE, .targets = targets};
    latens_status status = lt_exact_job_prepare(query, &goal, &job, error);
    int32_t *chosen = LT_ZEROED(&job.arena, int32_t, query->graph->n_variables);
    if (!status && !chosen)
        status = lt_fail_memory(error);
    if (!status)
        status = solve_parts(query, &job, (lt_answers){.choices = {.states = chosen, .n_draws = 1}},
                             log_weight, error);
    for (size_t i = 0; !status && i < graph_list_count(query->graph, targets); i++) {
        uint32_t v = graph_list_at(targets, i);
        states[i] = (int32_t)lt_live_states(&job.network, v)[chosen[v]];
    }
    lt_exact_job_free(&job);
    return status;
}

latens_status lt_exact_sample(const lt_exact_query *query, size_t n_draws, uint64_t seed,
                              int32_t *states, latens_error *error)
{
    lt_exact_job job;
    double log_z;
    lt_choices choices = {states, n_draws, lt_stream_from_seed(seed)};
    latens_status status =
        lt_exact_job_prepare(query, &(lt_goal){.question = LT_ASK_SAMPLE}, &job, error);
    if (!status)
        status = solve_parts(query, &job, (lt_answers){.choices = choices}, &log_z, error);
    const lt_network *network = &job.network;
    for (size_t draw = 0; !status && draw < n_draws; draw++) {
        for (uint32_t v = 0; v < network->n_variables; v++, states++)
            *states = (int32_t)lt_live_states(network, v)[network->n_live[v] > 1 ? *states : 0];
    }
    lt_exact_job_free(&job);
    return status;
}
