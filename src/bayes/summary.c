#include "bayes/summary.h"

#include "base/error.h"
#include "base/meter.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/text.h"
#include "bayes/statistics.h"

#include <string.h>

enum { TASK_POSTERIORS = 64 };

latens_status lt_check_level(double level, latens_error *error)
{
    if (level > 0 && level < 1)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT, "level is %s, but it must be between 0 and 1, such as 0.95",
                   lt_format_number(level).chars);
}

typedef struct summarizing {
    const latens_prior *prior;
    const double *statistics;
    size_t count;
    const latens_bayes_summary *out;
} summarizing;

static void describe(const lt_marginal *marginal, const latens_bayes_summary *out, size_t at)
{
    const double tail = (1 - out->level) / 2;
    if (out->mean)
        out->mean[at] = lt_marginal_mean(marginal);
    if (out->sd)
        out->sd[at] = lt_marginal_sd(marginal);
    if (out->lower)
        out->lower[at] = lt_marginal_quantile(marginal, (lt_tails){tail, 1 - tail});
    if (out->upper)
        out->upper[at] = lt_marginal_quantile(marginal, (lt_tails){1 - tail, tail});
}

static latens_status summarize_some(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const summarizing *job = context;
    const latens_prior *prior = job->prior;
    const size_t n = prior->layout.n_components;
    _Alignas(LT_ALIGNMENT) char buffer[2048];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    lt_marginal *marginals = LT_NEW(&arena, lt_marginal, n);
    double *after = LT_NEW(&arena, double, prior->n_state);
    double *work = LT_NEW(&arena, double, prior->n_work);
    const size_t end = arena.failed ? 0 : lt_min((task + 1) * TASK_POSTERIORS, job->count);
    for (size_t g = task * TASK_POSTERIORS; g < end; g++) {
        if (job->statistics)
            lt_state_after(prior, job->statistics + g * lt_statistics_size(prior), after, work);
        const double *state = job->statistics ? after : prior->state;
        prior->pair->core->marginals(prior, state, marginals, work);
        for (size_t k = 0; k < n; k++)
            describe(&marginals[k], job->out, g * n + k);
        if (job->out->mode)
            prior->pair->core->mode(prior, state, job->out->mode + g * n);
    }
    lt_arena_free(&arena);
    return end ? LATENS_OK : lt_fail_memory(error);
}

latens_status lt_summarize_posteriors(const latens_prior *prior, const double *statistics,
                                      size_t count, const latens_bayes_summary *summary,
                                      latens_error *error)
{
    summarizing job = {prior, statistics, count, summary};
    const size_t n_tasks = lt_ceil_div(count, TASK_POSTERIORS);
    latens_status status =
        summary->lower || summary->upper ? lt_check_level(summary->level, error) : LATENS_OK;
    return status ? status
                  : lt_parallel_parts("summaries", n_tasks, lt_workers_for(n_tasks), summarize_some,
                                      &job, error);
}

latens_status latens_prior_summarize(const latens_prior *prior, const latens_bayes_summary *summary,
                                     latens_error *error)
{
    return lt_summarize_posteriors(prior, NULL, 1, summary, error);
}

latens_status lt_prior_marginal(const latens_prior *prior, const char *component,
                                lt_marginal *marginal, latens_error *error)
{
    const char *const *names = prior->layout.components;
    const size_t n = prior->layout.n_components;
    size_t at = 0;
    while (component && at < n && strcmp(component, names[at]) != 0)
        at++;
    if (at == n)
        return lt_fail(error, LATENS_INPUT, "%s has no unknown \"%.80s\"; it has %s",
                       prior->pair->name, component, lt_list_names(names, n).chars);
    lt_arena arena = {0};
    lt_marginal *marginals = LT_NEW(&arena, lt_marginal, n);
    double *work = LT_NEW(&arena, double, prior->n_work);
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    if (!status) {
        prior->pair->core->marginals(prior, prior->state, marginals, work);
        *marginal = marginals[at];
        if (marginal->kind == LT_MARGINAL_MOMENTS)
            status = lt_fail(error, LATENS_INPUT, "%s has no closed form; use draws of it instead",
                             names[at]);
    }
    lt_arena_free(&arena);
    return status;
}
