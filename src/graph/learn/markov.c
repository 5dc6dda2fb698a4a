/* The tables of a Markov network. The weights are their logs, and the gradient of the likelihood is
 * the counts expected given the rows, less those expected of the model alone. */
#include "base/error.h"
#include "base/monitor.h"
#include "graph/learn/descent.h"
#include "graph/learn/tables.h"
#include "numeric/random.h"

#include <string.h>

enum { ROWS_IN_ITEM = 32 };

typedef struct network {
    lt_table_problem *problem;
    double *values, *slopes; /* shaped like all the tables; the latter has extras */
    lt_sums sums;            /* of pseudo-likelihood, as are */
    double *scores;          /* those of each worker */
    size_t score_pitch;
} network;

static latens_status add_pseudo(void *context, size_t first, size_t end, size_t worker,
                                double *sums, latens_error *error)
{
    const network *net = context;
    const latens_graph *shape = &net->problem->shape;
    const lt_weighted_rows *rows = &net->problem->rows.kept;
    latens_status status = LATENS_OK;
    for (size_t r = first * ROWS_IN_ITEM; r < lt_min(end * ROWS_IN_ITEM, rows->count) && !status;
         r++) {
        sums[shape->n_values + LT_SUM_LOG_Z] +=
            lt_pseudo_loglik(shape, net->values, rows->cells + r * shape->n_variables,
                             rows->weights[r], net->scores + worker * net->score_pitch, sums);
        status = lt_check_cancel(error);
    }
    return status;
}

static latens_status find_slopes(const network *net, latens_error *error)
{
    lt_table_problem *problem = net->problem;
    const lt_training_rows *rows = &problem->rows;
    size_t n = problem->shape.n_values;
    double *slopes = net->slopes;
    latens_status status =
        lt_infer(&problem->inference, &problem->shape, net->values, NULL, slopes, error);
    if (status || (status = lt_expect_counts(&problem->expectation, net->values, error)))
        return status;
    const double *expected = problem->expectation.sums.totals;
    double loglik = expected[n + LT_SUM_LOG_Z] - rows->total * slopes[n + LT_SUM_LOG_Z];
    for (size_t i = 0; i < n; i++) {
        loglik += rows->counts[i] * net->values[i];
        slopes[i] = rows->counts[i] + expected[i] - rows->total * slopes[i];
    }
    slopes[n + LT_SUM_LOG_Z] = loglik;
    slopes[n + LT_SUM_UNSETTLED] += expected[n + LT_SUM_UNSETTLED];
    return LATENS_OK;
}

static latens_status evaluate(void *context, const double *weights, double *gradient,
                              latens_error *error)
{
    network *net = context;
    lt_table_problem *problem = net->problem;
    lt_tables_spread(problem, weights, net->values);
    latens_status status = problem->inference.method
                               ? find_slopes(net, error)
                               : lt_sums_add_up(&net->sums, add_pseudo, net, error);
    if (!status && !problem->inference.method)
        status = lt_row_pieces_add_up(&problem->blankets, net->values, -1, net->slopes, error);
    if (status)
        return status;
    lt_tables_pool(problem, net->slopes, gradient);
    memcpy(gradient + problem->n_parameters, net->slopes + problem->shape.n_values,
           LT_SUM_EXTRAS * sizeof *gradient);
    return LATENS_OK;
}

/* An entry's count stands for its variance, mixed with an even share for counts that are unknown.
 */
static void guess_curvatures(const network *net, double *curvatures)
{
    const lt_table_problem *problem = net->problem;
    const latens_graph *shape = &problem->shape;
    memcpy(net->values, problem->rows.seen, shape->n_values * sizeof(double));
    for (size_t f = 0; f < shape->n_factors; f++) {
        double size = (double)graph_table_size(shape, f), total = problem->rows.total,
               unknown = total;
        for (size_t i = shape->table_start[f]; i < shape->table_start[f + 1]; i++)
            unknown -= net->values[i];
        for (size_t i = shape->table_start[f]; i < shape->table_start[f + 1]; i++)
            net->values[i] += (fmax(unknown, 0) + 0.01 * total) / size;
    }
    lt_tables_pool(problem, net->values, curvatures);
}

/* Equal weights are a saddle point where a variable is hidden. */
static latens_status choose_start(const lt_table_problem *problem, bool any_hidden, double *weights,
                                  latens_error *error)
{
    if (problem->options.warm_start) {
        lt_tables_of_model(problem, weights);
    } else if (any_hidden) {
        lt_random_uniforms(lt_stream_from_seed(problem->options.seed), 0, problem->n_parameters,
                           weights);
    }
    for (size_t i = 0; i < problem->n_parameters; i++) {
        if (!isfinite(weights[i]))
            return lt_fail(error, LATENS_INPUT,
                           "a table holds 0, which a log-linear model cannot; fit without "
                           "warm_start");
    }
    return LATENS_OK;
}

latens_status lt_fit_markov_network(lt_table_problem *problem, double *parameters,
                                    latens_graph_fitted *fitted, latens_error *error)
{
    const latens_graph *shape = &problem->shape;
    lt_arena *arena = &problem->arena;
    size_t n_items =
        problem->inference.method ? 0 : lt_ceil_div(problem->rows.kept.count, ROWS_IN_ITEM);
    network net = {.problem = problem,
                   .values = LT_NEW(arena, double, shape->n_values),
                   .sums = lt_sums_new(n_items, shape->n_values + LT_SUM_EXTRAS, arena),
                   .score_pitch = shape->state_start[shape->n_variables] + LT_ALIGNMENT};
    net.slopes = net.sums.totals;
    net.scores = LT_NEW(arena, double, net.sums.n_workers *net.score_pitch);
    double *curvatures = LT_NEW(arena, double, problem->n_parameters);
    if (arena->failed)
        return lt_fail_memory(error);
    latens_status status = choose_start(problem, fitted->n_hidden, parameters, error);
    if (status)
        return status;
    guess_curvatures(&net, curvatures);
    lt_likelihood likelihood = {problem->n_parameters, evaluate, &net, curvatures};
    return lt_maximize(&likelihood, &problem->options, parameters, &fitted->report, error);
}
