#include "graph/learn/expect.h"

#include "base/error.h"
#include "base/monitor.h"

#include <string.h>

enum { ROWS_TO_PRICE = 4, LIKELY_ITERATIONS = 20, BP_SWEEPS = 300 };

/* Nanoseconds to condition, plan and add up a row on its own, for each value. */
static const double time_per_value = 4;
/* Nanoseconds for a term of a piece, and how many rows a good plan runs in the quick one's time. */
static const double time_per_term = 1.5, lane_gain = 32;
static const double cache_bytes = 1e6;

latens_status lt_inference_choose(const latens_graph_fit_options *options, lt_inference *inference,
                                  latens_error *error)
{
    static const latens_graph empty;
    const char *name = options->method ? options->method : "exact";
    bool pseudo = !strcmp(name, "pseudo");
    if (!pseudo && strcmp(name, "exact") != 0 && strcmp(name, "bp") != 0)
        return lt_fail(error, LATENS_INPUT,
                       "there is no method \"%s\" of fitting; the choices are exact, bp, pseudo",
                       name);
    const char *const names[] = {"tol", "prior", "ess", "model_weight", "l1", "l2"};
    const double values[] = {options->tol,          options->prior, options->ess,
                             options->model_weight, options->l1,    options->l2};
    for (size_t i = 0; i < LT_COUNT(names); i++) {
        if (!(values[i] >= 0 && values[i] <= 1e100))
            return lt_fail(error, LATENS_INPUT, "%s is %g, but must be from 0 to 1e100", names[i],
                           values[i]);
    }
    latens_graph_options sweeps = latens_graph_default_options();
    sweeps.max_iter = BP_SWEEPS;
    latens_graph_query query = {.method = pseudo ? NULL : name,
                                .memory = options->memory,
                                .max_operations = options->max_operations,
                                .options = &sweeps};
    *inference = (lt_inference){.request = {.graph = &empty},
                                .likely_passes = lt_min(options->max_iter, LIKELY_ITERATIONS) + 1};
    latens_status status = lt_graph_admit(&inference->request, &query, &inference->method, error);
    inference->method = pseudo ? NULL : inference->method;
    return status;
}

latens_status lt_infer(const lt_inference *inference, const latens_graph *shape,
                       const double *values, const int32_t *given, double *marginals,
                       latens_error *error)
{
    latens_graph model = *shape;
    model.values = (double *)values;
    lt_graph_request request = inference->request;
    request.graph = &model;
    request.query.given = given;
    request.probs = marginals;
    latens_graph_outcome outcome;
    latens_status status =
        lt_graph_answer(inference->method, LT_GRAPH_FACTOR_MARGINALS, &request, &outcome, error);
    if (status == LATENS_LIMIT && inference->method->exact && !shape->directed)
        lt_error_within(error, "fit by the method \"bp\" or \"pseudo\"");
    if (status)
        return status;
    marginals[shape->n_values + LT_SUM_LOG_Z] = outcome.log_value;
    marginals[shape->n_values + LT_SUM_UNSETTLED] = !outcome.converged;
    return LATENS_OK;
}

/* The time of a row that is conditioned on its own. Counting stops once it passes `enough`. */
static latens_status price_row(const lt_expectation *e, double enough, double *time,
                               latens_error *error)
{
    const latens_graph_query *limits = &e->inference->request.query;
    size_t count = lt_min(ROWS_TO_PRICE, e->rows->count);
    latens_status status = LATENS_OK;
    *time = lt_exact_setting_up(e->shape, time_per_value);
    for (size_t i = 0; i < count && !status && *time < enough; i++) {
        lt_exact_query query = {&e->circuit.ones,
                                e->rows->cells + i * e->rows->count / count * e->shape->n_variables,
                                limits->memory, .max_operations = limits->max_operations};
        status = lt_exact_price_row(&query, &(lt_goal){.question = LT_ASK_FACTOR_MARGINALS}, count,
                                    time, error);
    }
    return status;
}

static latens_status plan_quickly(lt_expectation *e, const bool *observed, lt_arena *arena,
                                  latens_error *error)
{
    uint32_t *columns = LT_NEW(arena, uint32_t, e->shape->n_variables);
    if (!columns)
        return lt_fail_memory(error);
    lt_circuit_request request = {.shape = e->shape,
                                  .limits = e->inference->request.query,
                                  .columns = {columns, 0},
                                  .width = LT_MOST_LANES};
    for (uint32_t v = 0; v < e->shape->n_variables; v++) {
        columns[request.columns.count] = v;
        request.columns.count += observed[v];
    }
    return lt_circuit_plan(&e->circuit, &request, error);
}

/* The quick plan decides between lanes and rows on their own; lanes then get a thorough one. */
static latens_status try_lanes(lt_expectation *e, latens_error *error)
{
    lt_circuit_request request = e->circuit.request;
    const lt_exact_job *job = &e->circuit.job;
    latens_status status;
    double alone, in_lanes = job->time / (double)lt_min(request.width, e->rows->count) / 2;
    if ((status = price_row(e, in_lanes, &alone, error)) || alone < in_lanes)
        return status;
    double room = fmin(cache_bytes, request.limits.memory / 4) / job->cost.bytes;
    while (request.width < lt_min(LT_WIDEST_CIRCUIT, e->rows->count / 2) &&
           2.0 * (double)request.width <= room * LT_MOST_LANES)
        request.width *= 2;
    request.repeats =
        (double)(e->inference->likely_passes * lt_ceil_div(e->rows->count, request.width));
    lt_circuit_free(&e->circuit);
    status = lt_circuit_plan(&e->circuit, &request, error);
    e->in_lanes = !status && job->cost.feasible;
    return e->in_lanes ? lt_circuit_compile(&e->circuit, error) : status;
}

latens_status lt_expectation_start(lt_expectation *expectation, const latens_graph *shape,
                                   const lt_inference *inference, lt_training_rows *rows,
                                   lt_arena *arena, latens_error *error)
{
    lt_expectation *e = expectation;
    *e = (lt_expectation){.shape = shape, .inference = inference, .rows = &rows->kept};
    latens_status status = inference->method->exact && rows->kept.count
                               ? plan_quickly(e, rows->observed, arena, error)
                               : LATENS_OK;
    const lt_exact_job *job = &e->circuit.job;
    double time = fmin(job->cost.feasible ? job->time / lane_gain : INFINITY,
                       lt_exact_setting_up(shape, time_per_value));
    if (!status && rows->kept.count)
        status = lt_row_pieces_cut(&e->pieces, shape, &rows->kept, time / time_per_term, false,
                                   arena, error);
    if (!status && job->cost.feasible && rows->kept.count)
        status = try_lanes(e, error);
    if (status)
        return status;
    size_t width = e->in_lanes ? e->circuit.request.width : 1;
    e->sums =
        lt_sums_new(lt_ceil_div(e->rows->count, width), shape->n_values + LT_SUM_EXTRAS, arena);
    if (e->in_lanes)
        e->sums.n_workers = lt_min(e->sums.n_workers, e->circuit.n_workers);
    else
        e->marginals = LT_NEW(arena, double, e->sums.n_workers * e->sums.pitch);
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

static latens_status add_row(const lt_expectation *e, const lt_weighted_rows *row, size_t worker,
                             double *sums, latens_error *error)
{
    double *marginals = e->marginals + worker * e->sums.pitch;
    latens_status status =
        lt_infer(e->inference, e->shape, e->values, row->cells, marginals, error);
    for (size_t i = 0; i < e->sums.length && !status; i++)
        sums[i] += *row->weights * marginals[i];
    return status;
}

static latens_status add_groups(void *context, size_t first, size_t end, size_t worker,
                                double *sums, latens_error *error)
{
    lt_expectation *e = context;
    const lt_weighted_rows *all = e->rows;
    size_t width = e->in_lanes ? e->circuit.request.width : 1;
    for (size_t at = first * width; at < end * width; at += width) {
        lt_weighted_rows rows = {all->cells + at * e->shape->n_variables, all->weights + at,
                                 all->origins + at, lt_min(width, all->count - at)};
        latens_error failure;
        latens_status status = lt_check_cancel(&failure);
        if (!status)
            status = e->in_lanes ? lt_circuit_add_rows(&e->circuit, worker, &rows, sums, &failure)
                                 : add_row(e, &rows, worker, sums, &failure);
        if (status == LATENS_IMPOSSIBLE)
            return lt_fail_at_row(error, status, rows.origins[e->in_lanes ? failure.row : 0],
                                  "it has probability zero");
        if (status)
            return lt_fail_at_row(error, status,
                                  status == LATENS_LIMIT ? *rows.origins : LATENS_NO_ROW, "%s",
                                  failure.message);
    }
    return LATENS_OK;
}

latens_status lt_expect_counts(lt_expectation *expectation, const double *values,
                               latens_error *error)
{
    expectation->values = values;
    if (expectation->in_lanes)
        lt_circuit_set_tables(&expectation->circuit, values);
    latens_status status = lt_sums_add_up(&expectation->sums, add_groups, expectation, error);
    if (!status)
        status =
            lt_row_pieces_add_up(&expectation->pieces, values, 1, expectation->sums.totals, error);
    if (status == LATENS_IMPOSSIBLE)
        lt_error_within(error, "EM keeps the zeros of a warm start, and they rule this row out");
    return status;
}

void lt_expectation_free(lt_expectation *expectation)
{
    lt_circuit_free(&expectation->circuit);
    lt_row_pieces_free(&expectation->pieces);
}
