/* The best assignment within a time: a cut if there is one, and else message passing, expansions,
 * elimination of what the bounds leave, and local search for whatever time remains. */
#include "base/error.h"
#include "base/monitor.h"
#include "graph/decode/cut.h"
#include "graph/decode/methods.h"
#include "graph/decode/proof.h"
#include "graph/decode/search.h"

#include <string.h>

/* A generous rate, since an elimination that turns out too slow is stopped. */
static const double operations_a_second = 2e10;

typedef struct plan {
    const lt_graph_request *request;
    lt_incumbent *best;
    lt_effort *effort;
    lt_trws trws; /* its bound is infinite unless it ran */
    lt_arena arena;
} plan;

typedef latens_status stage(plan *p, latens_error *error);

/* ---- Stopping a stage at a time, as a caller's monitor would ---- */

typedef struct stopwatch {
    latens_monitor monitor; /* the caller's */
    atomic_bool *cancelled; /* of the loop over rows that this is in, or NULL */
    double deadline;
    bool is_up;
} stopwatch;

static bool has_time(void *user, const latens_progress *progress)
{
    stopwatch *watch = user;
    if ((watch->cancelled && atomic_load(watch->cancelled)) ||
        (watch->monitor.poll && !watch->monitor.poll(watch->monitor.user, progress)))
        return false;
    watch->is_up = lt_clock() >= watch->deadline;
    return !watch->is_up;
}

static latens_status run_until(double deadline, stage *run, plan *p, latens_error *error)
{
    stopwatch watch = {.cancelled = lt_share_cancel_flag(NULL), .deadline = deadline};
    watch.monitor = lt_wrap_monitor((latens_monitor){has_time, &watch});
    latens_error failure;
    latens_status status = run(p, &failure);
    lt_wrap_monitor(watch.monitor);
    lt_share_cancel_flag(watch.cancelled);
    if (!status || (status == LATENS_CANCELLED && watch.is_up))
        return LATENS_OK;
    return lt_fail(error, status, "%s", failure.message);
}

/* ---- Stages ---- */

/* The time at which this share of what is left will have gone. */
static double after_share(const plan *p, double share)
{
    const double now = lt_clock();
    return now + share * (p->request->deadline - now);
}

static lt_effort effort_for(const plan *p, size_t max_iter, double share)
{
    return (lt_effort){lt_min(max_iter, p->effort->max_iter), .deadline = after_share(p, share)};
}

static latens_status try_cut(plan *p, latens_error *error)
{
    lt_obstacle obstacle;
    latens_status status = lt_cut(p->best->problem, p->best->states, &obstacle, error);
    if (!status && !obstacle.kind) {
        incumbent_rescore(p->best);
        p->best->bound = p->best->score.log_weight;
    }
    return status;
}

/* First, so that there is a fair answer however little time there is. */
static latens_status climb(plan *p, latens_error *error)
{
    lt_effort effort = effort_for(p, 2, 0.1);
    latens_status status = lt_incumbent_climb(p->best, p->best->states, &effort, error);
    incumbent_rescore(p->best);
    return status;
}

static latens_status pass_messages(plan *p, latens_error *error)
{
    if (lt_trws_bytes(p->best->problem) > p->request->query.memory)
        return LATENS_OK;
    p->trws = lt_trws_new(p->best, &p->arena);
    lt_effort effort = effort_for(p, 2000, 0.4);
    latens_status status =
        p->arena.failed ? lt_fail_memory(error)
                        : lt_trws_run(&p->trws, (lt_trws_tolerance){1e-4, 1e-3}, &effort, error);
    p->effort->iterations += effort.iterations;
    return status;
}

static latens_status expand(plan *p, latens_error *error)
{
    if (p->best->problem->field.most_arity > 2)
        return LATENS_OK;
    lt_effort effort = effort_for(p, 3, 0.4);
    latens_status status = lt_expand(p->best, &effort, error);
    p->effort->iterations += effort.iterations;
    return status;
}

static latens_status anneal_within(plan *p, lt_effort effort, latens_error *error)
{
    latens_status status =
        lt_anneal(p->best, p->request->seed + p->effort->iterations, &effort, error);
    p->effort->iterations += effort.iterations;
    return status;
}

static latens_status anneal_briefly(plan *p, latens_error *error)
{
    return anneal_within(p, effort_for(p, 24, 0.1), error);
}

static latens_status anneal(plan *p, latens_error *error)
{
    return anneal_within(p, effort_for(p, SIZE_MAX, 1), error);
}

static latens_status eliminate(plan *p, latens_error *error)
{
    lt_incumbent *best = p->best;
    lt_exact_query query = graph_compact_query(p->request);
    const double seconds = p->request->deadline - lt_clock();
    query.max_operations = fmin(query.max_operations, fmax(operations_a_second * seconds, 1));
    bool *ruled_out =
        LT_ZEROED(&p->arena, bool, query.graph->state_start[query.graph->n_variables]);
    latens_status status = ruled_out ? LATENS_OK : lt_fail_memory(error);
    if (!status && p->trws.bound < INFINITY)
        status = lt_rule_out_by_trials(&query, &p->trws, NULL, ruled_out, error);
    if (status || incumbent_is_proved(best))
        return status;
    double log_weight;
    const lt_goal goal = {.question = LT_ASK_DECODE, .ruled_out = ruled_out};
    status = lt_exact_answer(
        &query, &goal,
        (lt_outputs){.log_weight = &log_weight, .states = (int32_t *)best->candidate}, error);
    if (status == LATENS_IMPOSSIBLE)
        best->bound = -INFINITY;
    if (status)
        return status == LATENS_IMPOSSIBLE || status == LATENS_LIMIT ? LATENS_OK : status;
    memcpy(best->states, best->candidate, query.graph->n_variables * sizeof *best->states);
    incumbent_rescore(best);
    best->bound = best->score.log_weight;
    return LATENS_OK;
}

/* Listing the factors takes about this long for each, in a step that cannot be stopped. */
static latens_status eliminate_in_time(plan *p, latens_error *error)
{
    const double setting_up = 2e-7 * (double)p->request->graph->n_factors;
    const double deadline = after_share(p, 0.8);
    return lt_clock() + setting_up < deadline ? run_until(deadline, eliminate, p, error)
                                              : LATENS_OK;
}

static latens_status run_stages(plan *p, latens_error *error)
{
    static stage *const stages[] = {try_cut,           climb, pass_messages, expand, anneal_briefly,
                                    eliminate_in_time, anneal};
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < LT_COUNT(stages) && !status && !incumbent_is_proved(p->best); i++)
        status = stages[i](p, error);
    return status;
}

latens_status lt_decode_best(const lt_graph_request *request, lt_incumbent *best, lt_effort *effort,
                             latens_error *error)
{
    plan p = {request, best, effort, .trws = {.bound = INFINITY}};
    latens_status status = run_until(request->deadline, run_stages, &p, error);
    lt_arena_free(&p.arena);
    incumbent_rescore(best);
    return status;
}
