#include "graph/learn/descent.h"

#include "base/error.h"
#include "numeric/lbfgs.h"

#include <string.h>

/* The search runs on x = weight / scale, along each of which the objective curves about alike. */
typedef struct descent {
    const lt_likelihood *likelihood;
    double l2, *scales, *weights, *gradient;
} descent;

latens_status lt_refuse_bayes_options(const latens_graph_fit_options *options, latens_error *error)
{
    if (options->prior > 0 || options->ess > 0 || options->model_weight > 0 || options->restarts)
        return lt_fail(error, LATENS_INPUT,
                       "prior, ess, model_weight and restarts are for Bayes nets; an undirected "
                       "model takes l1 and l2");
    return LATENS_OK;
}

static latens_status loss_at(void *context, const double *x, double *value, double *gradient,
                             latens_error *error)
{
    const descent *d = context;
    size_t n = d->likelihood->n_weights;
    *value = 0;
    for (size_t i = 0; i < n; i++) {
        d->weights[i] = x[i] * d->scales[i];
        *value += d->l2 * d->weights[i] * d->weights[i];
    }
    if (!isfinite(*value))
        return LATENS_OK;
    latens_status status =
        d->likelihood->evaluate(d->likelihood->context, d->weights, d->gradient, error);
    if (status)
        return status;
    *value -= d->gradient[n + LT_SUM_LOG_Z];
    for (size_t i = 0; i < n; i++)
        gradient[i] = (2 * d->l2 * d->weights[i] - d->gradient[i]) * d->scales[i];
    return LATENS_OK;
}

/* The objective that is shown is the one that is reported. */
static latens_status climb(void *search, latens_progress *progress, bool *finished,
                           latens_error *error)
{
    latens_status status = lt_lbfgs_step(search, progress, finished, error);
    progress->objective = -progress->objective;
    return status;
}

static void describe(const descent *d, const lt_lbfgs *search, const char *method,
                     latens_graph_fit_report *report)
{
    size_t n = d->likelihood->n_weights;
    bool settled = d->gradient[n + LT_SUM_UNSETTLED] == 0;
    bool exact = !method || !strcmp(method, "exact");
    *report = (latens_graph_fit_report){
        .loglik = d->gradient[n + LT_SUM_LOG_Z],
        .objective = -search->value,
        .method = exact                   ? "exact"
                  : !strcmp(method, "bp") ? "bp"
                                          : "pseudo",
        .exact = exact,
        .converged = settled && lt_lbfgs_converged(search->stop),
        .stop_reason = settled ? lt_lbfgs_stop_text(search->stop)
                               : "belief propagation does not converge at the last weights",
        .iterations = search->iterations,
        .restarts = 1};
    for (size_t i = 0; i < n; i++)
        report->n_parameters += d->weights[i] != 0;
}

latens_status lt_maximize(const lt_likelihood *likelihood, const latens_graph_fit_options *options,
                          double *weights, latens_graph_fit_report *report, latens_error *error)
{
    size_t n = likelihood->n_weights;
    lt_arena arena = {0};
    descent d = {likelihood, options->l2, LT_NEW(&arena, double, n), weights,
                 LT_NEW(&arena, double, n + LT_SUM_EXTRAS)};
    double *l1 = LT_NEW(&arena, double, n);
    for (size_t i = 0; i < n && !arena.failed; i++) {
        double curvature = likelihood->curvatures[i] + 2 * options->l2;
        d.scales[i] = curvature > 0 ? 1 / sqrt(curvature) : 1;
        l1[i] = options->l1 * d.scales[i];
        weights[i] /= d.scales[i];
    }
    const lt_lbfgs_problem problem = {n, loss_at, &d, options->l1 > 0 ? l1 : NULL};
    const lt_lbfgs_options limits = {.n_pairs = 20,
                                     .max_iterations = options->max_iter,
                                     .gradient_tolerance = 0.01 * sqrt(options->tol),
                                     .value_tolerance = options->tol,
                                     .period = 10};
    lt_lbfgs search;
    double value;
    latens_status status = arena.failed
                               ? lt_fail_memory(error)
                               : lt_lbfgs_init(&search, &problem, weights, limits, &arena, error);
    if (!status)
        status = lt_run(
            &(lt_job){
                .name = "fitting", .state = &search, .step = climb, .archive = lt_lbfgs_archive},
            error);
    /* The best point need not be the last one tried. */
    if (!status)
        status = loss_at(&d, search.x, &value, search.gradient, error);
    if (!status)
        describe(&d, &search, options->method, report);
    lt_arena_free(&arena);
    return status;
}
