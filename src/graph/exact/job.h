/* A question from start to plan: simplify, split, search each part, and fit it into the memory. */
#ifndef LT_GRAPH_EXACT_JOB_H
#define LT_GRAPH_EXACT_JOB_H

#include "graph/exact/program.h"
#include "graph/exact/search.h"

/* Holds pointers into itself, so it must not be moved. */
typedef struct lt_exact_job {
    lt_arena arena;
    lt_network network;
    lt_part_list parts;
    lt_program *programs; /* one for each part, if the job is feasible */
    latens_graph_cost cost;
    double time; /* of running it once, by the cost model */
} lt_exact_job;

/* Each of these starts a job, which must be freed whatever the outcome. lt_exact_job_split stops
 * before the search, and lt_exact_job_prepare refuses a job that is not feasible. */
latens_status lt_exact_job_split(const lt_exact_query *query, const lt_goal *goal,
                                 lt_exact_job *job, latens_error *error);
latens_status lt_exact_job_plan(const lt_exact_query *query, const lt_goal *goal, lt_exact_job *job,
                                latens_error *error);
latens_status lt_exact_job_prepare(const lt_exact_query *query, const lt_goal *goal,
                                   lt_exact_job *job, latens_error *error);

/* What a row of evidence costs if it is conditioned on its own, in nanoseconds. The first is for
 * simplifying, searching and laying out, given what the caller's use of each value adds. The second
 * plans the job, and adds its share of the mean over `n_priced` rows to `time`. */
double lt_exact_setting_up(const latens_graph *graph, double time_per_value);
latens_status lt_exact_price_row(const lt_exact_query *query, const lt_goal *goal, size_t n_priced,
                                 double *time, latens_error *error);

/* As in exact.h. The question uses either `probs` or `states`. */
typedef struct lt_outputs {
    double *log_weight, *probs;
    int32_t *states;
} lt_outputs;

latens_status lt_exact_job_run(const lt_exact_query *query, const lt_goal *goal, lt_exact_job *job,
                               lt_outputs outputs, latens_error *error);

/* Prepares, runs and frees a job. */
latens_status lt_exact_answer(const lt_exact_query *query, const lt_goal *goal, lt_outputs outputs,
                              latens_error *error);

/* Fails with LATENS_LIMIT, and a message that sets the cost beside the query's limits. */
latens_status lt_exact_refuse(const lt_exact_query *query, latens_graph_cost cost,
                              latens_error *error);

void lt_exact_job_free(lt_exact_job *job);

lt_search lt_exact_job_search(const lt_exact_query *query, const lt_goal *goal,
                              const lt_part *part);

/* Searches for one part's tree and conditions on a cutset until it fits the memory. search->sizes
 * may already fix variables, which count as evidence. Adds the outcome to `cost`. */
latens_status lt_fit_part(const lt_exact_query *query, const lt_network *network,
                          const lt_search *search, lt_tree *tree, lt_arena *arena,
                          lt_program *program, latens_graph_cost *cost, latens_error *error);

#endif
