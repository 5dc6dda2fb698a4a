/* The single queries. Unless the model is a forest: plan a job, solve its parts in turn, and put
 * the answers in the model's terms. */
#include "graph/exact/exact.h"

#include "base/error.h"
#include "graph/exact/bounds.h"
#include "graph/exact/forest.h"
#include "graph/exact/grid_width.h"
#include "graph/exact/job.h"
#include "graph/exact/solve.h"
#include "run/checkpoint.h"

#include <string.h>

latens_status lt_exact_check_possible(const lt_exact_query *query, double log_weight,
                                      latens_error *error)
{
    if (log_weight > -INFINITY)
        return LATENS_OK;
    for (size_t v = 0; query->given && v < query->graph->n_variables; v++) {
        if (query->given[v] != LATENS_GRAPH_FREE)
            return lt_fail(error, LATENS_IMPOSSIBLE, "the evidence has probability zero");
    }
    return lt_fail(error, LATENS_IMPOSSIBLE,
                   "the model is impossible: every assignment has probability zero");
}

static latens_status solve_parts(const lt_exact_query *query, const lt_exact_job *job,
                                 lt_answers answers, double *log_weight, latens_error *error)
{
    lt_stream stream = answers.choices.stream;
    *log_weight = job->network.log_constant;
    bool sliced = false;
    for (size_t p = 0; query->saved && p < job->parts.count; p++)
        sliced |= job->programs[p].n_slices > 1;
    if (query->saved && !sliced)
        lt_checkpoint_decline("exact inference that needs no slices");
    for (size_t p = 0; p < job->parts.count && *log_weight != -INFINITY; p++) {
        double share;
        answers.choices.stream = lt_substream(stream, p);
        latens_status status = lt_solve(&job->programs[p], query, answers, &share, error);
        if (status)
            return status;
        *log_weight += share;
    }
    return job->network.question == LT_ASK_LOG_Z
               ? LATENS_OK
               : lt_exact_check_possible(query, *log_weight, error);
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

static latens_status find_marginals(const lt_exact_query *query, const lt_goal *goal,
                                    lt_exact_job *job, lt_outputs outputs, latens_error *error)
{
    const lt_network *network = &job->network;
    size_t *start = LT_NEW(&job->arena, size_t, lt_max(network->n_variables, network->n_tables));
    if (!start)
        return lt_fail_memory(error);
    if (goal->question == LT_ASK_MARGINALS)
        place_variables(network, goal->targets, outputs.probs, start);
    else if (goal->question == LT_ASK_FACTOR_MARGINALS)
        place_factors(network, outputs.probs, start);
    else if (goal->question == LT_ASK_JOINT)
        place_joint(network, goal->targets, outputs.probs, start);
    return solve_parts(query, job, (lt_answers){.beliefs = {outputs.probs, start}},
                       outputs.log_weight, error);
}

static latens_status find_best(const lt_exact_query *query, const lt_goal *goal, lt_exact_job *job,
                               lt_outputs outputs, latens_error *error)
{
    int32_t *chosen = LT_ZEROED(&job->arena, int32_t, query->graph->n_variables);
    if (!chosen)
        return lt_fail_memory(error);
    lt_answers answers = {.choices = {.states = chosen, .n_draws = 1}};
    latens_status status = solve_parts(query, job, answers, outputs.log_weight, error);
    for (size_t i = 0; !status && i < graph_list_count(query->graph, goal->targets); i++) {
        uint32_t v = graph_list_at(goal->targets, i);
        outputs.states[i] = (int32_t)lt_live_states(&job->network, v)[chosen[v]];
    }
    return status;
}

static latens_status draw_states(const lt_exact_query *query, const lt_goal *goal,
                                 const lt_exact_job *job, lt_outputs outputs, latens_error *error)
{
    int32_t *states = outputs.states;
    lt_answers answers = {
        .choices = {states, goal->n_draws, lt_stream_from_seed(goal->seed), goal->first_draw}};
    latens_status status = solve_parts(query, job, answers, outputs.log_weight, error);
    const lt_network *network = &job->network;
    for (size_t draw = 0; !status && draw < goal->n_draws; draw++) {
        for (uint32_t v = 0; v < network->n_variables; v++, states++)
            *states = (int32_t)lt_live_states(network, v)[network->n_live[v] > 1 ? *states : 0];
    }
    answers.choices.stream = lt_substream(answers.choices.stream, job->parts.count);
    return status ? status : lt_draw_barren(network, answers.choices, error);
}

latens_status lt_exact_job_run(const lt_exact_query *query, const lt_goal *goal, lt_exact_job *job,
                               lt_outputs outputs, latens_error *error)
{
    if (goal->question == LT_ASK_DECODE)
        return find_best(query, goal, job, outputs, error);
    if (goal->question == LT_ASK_SAMPLE)
        return draw_states(query, goal, job, outputs, error);
    return find_marginals(query, goal, job, outputs, error);
}

latens_status lt_exact_answer(const lt_exact_query *query, const lt_goal *goal, lt_outputs outputs,
                              latens_error *error)
{
    lt_exact_job job;
    latens_status status = lt_exact_job_prepare(query, goal, &job, error);
    if (!status)
        status = lt_exact_job_run(query, goal, &job, outputs, error);
    lt_exact_job_free(&job);
    return status;
}

static latens_status answer_from_forest(const lt_exact_query *query, const lt_goal *goal,
                                        lt_forest *forest, lt_outputs outputs, latens_error *error)
{
    lt_role role = goal->question == LT_ASK_DECODE ? LT_MAXIMISED : LT_SUMMED;
    latens_status status = lt_forest_go_up(forest, query->given, role, error);
    *outputs.log_weight = forest->log_weight;
    if (status || goal->question == LT_ASK_LOG_Z)
        return status;
    if (lt_exact_check_possible(query, forest->log_weight, error))
        return LATENS_IMPOSSIBLE;
    if (goal->question == LT_ASK_MARGINALS)
        return lt_forest_marginals(forest, goal->targets, outputs.probs, error);
    if (goal->question == LT_ASK_FACTOR_MARGINALS)
        return lt_forest_factor_marginals(forest, outputs.probs, error);
    if (goal->question == LT_ASK_DECODE)
        return lt_forest_decode(forest, goal->targets, outputs.states, error);
    return lt_forest_sample(forest, goal->n_draws, goal->seed, goal->first_draw, outputs.states,
                            error);
}

static latens_status answer(const lt_exact_query *query, lt_goal goal, lt_outputs outputs,
                            latens_error *error)
{
    latens_status status = lt_check_grid_width(query, error);
    if (status)
        return status;
    lt_graph_expand(query->graph);
    /* A joint, or a maximum over sums, ties variables together that the forest keeps apart. */
    bool decodes = goal.question == LT_ASK_DECODE;
    bool ties =
        goal.question == LT_ASK_JOINT ||
        (decodes && graph_list_count(query->graph, goal.targets) < query->graph->n_variables);
    lt_forest forest = {0};
    status = ties ? LATENS_OK : lt_forest_find(query, &forest, error);
    if (forest.found && query->saved)
        lt_checkpoint_decline("exact inference on a forest");
    if (forest.found)
        status = answer_from_forest(query, &goal, &forest, outputs, error);
    lt_arena_free(&forest.arena);
    return status || forest.found ? status : lt_exact_answer(query, &goal, outputs, error);
}

latens_status lt_exact_log_z(const lt_exact_query *query, double *log_z, latens_error *error)
{
    return answer(query, (lt_goal){.question = LT_ASK_LOG_Z}, (lt_outputs){.log_weight = log_z},
                  error);
}

latens_status lt_exact_marginals(const lt_exact_query *query, latens_graph_list targets,
                                 double *probs, double *log_z, latens_error *error)
{
    lt_goal goal = {.question = LT_ASK_MARGINALS, .targets = targets};
    return answer(query, goal, (lt_outputs){.log_weight = log_z, .probs = probs}, error);
}

latens_status lt_exact_factor_marginals(const lt_exact_query *query, double *probs, double *log_z,
                                        latens_error *error)
{
    lt_goal goal = {.question = LT_ASK_FACTOR_MARGINALS};
    return answer(query, goal, (lt_outputs){.log_weight = log_z, .probs = probs}, error);
}

latens_status lt_exact_joint(const lt_exact_query *query, latens_graph_list targets, double *probs,
                             double *log_z, latens_error *error)
{
    lt_goal goal = {.question = LT_ASK_JOINT, .targets = targets};
    return answer(query, goal, (lt_outputs){.log_weight = log_z, .probs = probs}, error);
}

latens_status lt_exact_decode(const lt_exact_query *query, latens_graph_list targets,
                              int32_t *states, double *log_weight, latens_error *error)
{
    const latens_graph *graph = query->graph;
    if (graph->width > 1 && graph->height > 1 &&
        graph_list_count(graph, targets) == graph->n_variables)
        return lt_decode_grid(query, targets, states, log_weight, error);
    lt_goal goal = {.question = LT_ASK_DECODE, .targets = targets};
    return answer(query, goal, (lt_outputs){.log_weight = log_weight, .states = states}, error);
}

latens_status lt_exact_sample(const lt_exact_query *query, size_t first_draw, size_t n_draws,
                              uint64_t seed, int32_t *states, latens_error *error)
{
    double log_z;
    lt_goal goal = {
        .question = LT_ASK_SAMPLE, .first_draw = first_draw, .n_draws = n_draws, .seed = seed};
    return answer(query, goal, (lt_outputs){.log_weight = &log_z, .states = states}, error);
}
