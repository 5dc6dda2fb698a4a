/* A posterior for each group. */
#include "base/error.h"
#include "base/parallel.h"
#include "bayes/empirical.h"
#include "bayes/statistics.h"
#include "bayes/summary.h"

enum { TASK_GROUPS = 256 };

typedef struct grouping {
    latens_groups result;
    latens_prior *prior;
    double *statistics;
    lt_arena arena;
} grouping;

static latens_status choose_prior(grouping *g, const lt_grouped *grouped, bool empirical,
                                  lt_arena *scratch, latens_error *error)
{
    lt_empirical fit = {.state = grouped->prior->state, .converged = true};
    latens_status status = empirical ? lt_fit_prior(grouped, &fit, scratch, error) : LATENS_OK;
    g->result.converged = fit.converged;
    if (!fit.converged)
        g->result.warning = "the search for the shared prior did not converge";
    else if (fit.capped)
        g->result.warning = "in some respect the groups differ no more than chance would have it, "
                            "so the shared prior is held to the strength of all the data";
    else if (fit.vanished)
        g->result.warning = "each group has only one outcome, so the shared prior has no strength "
                            "and the intervals are too narrow; give a prior instead";
    return status ? status : lt_prior_with_state(grouped->prior, fit.state, &g->prior, error);
}

typedef struct weighing {
    const grouping *groups;
    size_t n_groups, work_size;
    double *counts, *log_evidences, *work;
} weighing;

static latens_status weigh_groups(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    const weighing *job = context;
    const latens_prior *prior = job->groups->prior;
    for (size_t i = task * TASK_GROUPS; i < lt_min((task + 1) * TASK_GROUPS, job->n_groups); i++) {
        const double *statistics = job->groups->statistics + i * lt_statistics_size(prior);
        job->counts[i] = statistics[prior->n_state + LT_TALLY_COUNT];
        job->log_evidences[i] =
            lt_log_evidence(prior, prior->state, statistics, job->work + worker * job->work_size);
    }
    return LATENS_OK;
}

static latens_status infer(grouping *g, const lt_bayes_rows *rows, bool empirical,
                           lt_arena *scratch, latens_error *error)
{
    const latens_prior *prior = rows->prior;
    const size_t n = rows->n_sequences, size = lt_statistics_size(prior);
    double *counts = LT_NEW(&g->arena, double, n), *log_evidences = LT_NEW(&g->arena, double, n);
    const size_t n_tasks = lt_ceil_div(n, TASK_GROUPS), n_workers = lt_workers_for(n_tasks);
    const size_t work_size = lt_round_up(prior->n_work, LT_MOST_LANES);
    double *pooled = LT_ZEROED(scratch, double, size),
           *work = LT_NEW(scratch, double, lt_times(n_workers, work_size));
    latens_status status = scratch->failed || g->arena.failed
                               ? lt_fail_memory(error)
                               : lt_summarize_rows(rows, false, &g->statistics, &g->arena, error);
    for (size_t i = 0; i < n && !status; i++)
        lt_statistics_add(prior, pooled, g->statistics + i * size, work);
    if (!status)
        status = choose_prior(g, &(lt_grouped){prior, n, g->statistics, pooled}, empirical, scratch,
                              error);
    if (!status)
        status = lt_parallel_for(n_tasks, n_workers, weigh_groups,
                                 &(weighing){g, n, work_size, counts, log_evidences, work}, error);
    if (status)
        return status;
    latens_groups *out = &g->result;
    for (size_t i = 0; i < n; i++)
        out->log_evidence += log_evidences[i];
    out->log_bayes_factor =
        out->log_evidence - lt_log_evidence(prior, g->prior->state, pooled, work);
    out->n_groups = n, out->prior = g->prior;
    out->counts = counts, out->log_evidences = log_evidences;
    return LATENS_OK;
}

latens_status latens_bayes_groups(const latens_prior *prior, const latens_bayes_data *data,
                                  bool empirical, latens_groups **groups, latens_error *error)
{
    grouping *g = lt_alloc_zeroed(1, sizeof *g);
    if (!g)
        return lt_fail_memory(error);
    lt_arena scratch = {0};
    lt_bayes_rows rows;
    latens_status status = lt_bayes_rows_open(&rows, prior, data, NULL, &scratch, error);
    const latens_prior named = status ? *prior : lt_named_after(prior, data, &scratch);
    rows.prior = &named;
    if (!status)
        status =
            scratch.failed ? lt_fail_memory(error) : infer(g, &rows, empirical, &scratch, error);
    lt_arena_free(&scratch);
    if (status)
        latens_groups_destroy(&g->result);
    *groups = status ? NULL : &g->result;
    return status;
}

void latens_groups_destroy(latens_groups *groups)
{
    grouping *g = (grouping *)groups;
    if (!g)
        return;
    latens_prior_destroy(g->prior);
    lt_arena_free(&g->arena);
    lt_free(g);
}

latens_status latens_groups_posterior(const latens_groups *groups, size_t group,
                                      latens_prior **posterior, latens_error *error)
{
    const grouping *g = (const grouping *)groups;
    if (group >= groups->n_groups)
        return lt_fail(error, LATENS_INPUT, "there is no group %zu; there are %zu", group,
                       groups->n_groups);
    return lt_absorb(g->prior, g->statistics + group * lt_statistics_size(g->prior), posterior,
                     NULL, error);
}

latens_status latens_groups_summarize(const latens_groups *groups,
                                      const latens_bayes_summary *summary, latens_error *error)
{
    const grouping *g = (const grouping *)groups;
    return lt_summarize_posteriors(g->prior, g->statistics, groups->n_groups, summary, error);
}
