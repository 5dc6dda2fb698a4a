#include "graph/learn/tables.h"

#include "base/error.h"
#include "graph/learn/descent.h"
#include "graph/saving.h"

#include <string.h>

latens_graph_fit_options latens_graph_fit_defaults(void)
{
    return (latens_graph_fit_options){.max_iter = 1000, .tol = 1e-9};
}

void latens_graph_fitted_free(latens_graph_fitted *fitted)
{
    latens_graph_destroy(fitted->model);
    lt_free(fitted->hidden);
    lt_free(fitted->counts);
    lt_free(fitted->unseen);
    *fitted = (latens_graph_fitted){0};
}

void lt_tables_spread(const lt_table_problem *problem, const double *parameters, double *values)
{
    const size_t *at = problem->shape.table_start;
    for (size_t f = 0; f < problem->shape.n_factors; f++)
        memcpy(values + at[f], parameters + problem->start[f],
               (at[f + 1] - at[f]) * sizeof *values);
}

void lt_tables_pool(const lt_table_problem *problem, const double *values, double *parameters)
{
    const size_t *at = problem->shape.table_start;
    memset(parameters, 0, problem->n_parameters * sizeof *parameters);
    for (size_t f = 0; f < problem->shape.n_factors; f++) {
        for (size_t i = 0; i < at[f + 1] - at[f]; i++)
            parameters[problem->start[f] + i] += values[at[f] + i];
    }
}

void lt_tables_of_model(const lt_table_problem *problem, double *parameters)
{
    const latens_graph *model = problem->model;
    bool logs = problem->shape.logs;
    for (size_t f = 0; f < model->n_factors; f++) {
        const double *table = graph_table(model, f);
        for (size_t i = 0, size = graph_table_size(model, f); i < size; i++)
            parameters[problem->start[f] + i] = logs == model->logs ? table[i]
                                                : logs              ? log(table[i])
                                                                    : exp(table[i]);
    }
}

static bool have_one_shape(const latens_graph *model, size_t f, size_t g)
{
    bool same = graph_arity(model, f) == graph_arity(model, g);
    for (size_t i = 0; same && i < graph_arity(model, f); i++)
        same =
            model->n_states[graph_scope(model, f)[i]] == model->n_states[graph_scope(model, g)[i]];
    return same;
}

static latens_status lay_out(lt_table_problem *problem, latens_error *error)
{
    const latens_graph *model = problem->model;
    bool tied = problem->options.tied, any = false;
    size_t *first_user = LT_ZEROED(&problem->arena, size_t, tied ? model->n_values : 0);
    problem->start = LT_NEW(&problem->arena, size_t, model->n_factors);
    problem->owner = LT_NEW(&problem->arena, size_t, model->n_factors);
    if (!lt_shape_of(model, &problem->arena, &problem->shape) || problem->arena.failed)
        return lt_fail_memory(error);
    for (size_t f = 0; f < model->n_factors; f++) {
        if (tied && !first_user[model->table_start[f]])
            first_user[model->table_start[f]] = f + 1;
        size_t owner = problem->owner[f] = tied ? first_user[model->table_start[f]] - 1 : f;
        if (!have_one_shape(model, f, owner))
            return lt_fail(error, LATENS_INPUT,
                           "factors %zu and %zu share a table but not a shape, so cannot be tied",
                           owner, f);
        problem->start[f] = owner == f ? problem->n_parameters : problem->start[owner];
        problem->n_parameters += owner == f ? graph_table_size(model, f) : 0;
        any |= owner != f;
    }
    if (tied && !any)
        return lt_fail(error, LATENS_INPUT,
                       "tied is set, but no factors of the model share a table");
    return LATENS_OK;
}

static latens_status check_options(const lt_table_problem *problem, latens_error *error)
{
    const latens_graph_fit_options *options = &problem->options;
    const lt_graph_method *method = problem->inference.method;
    if (!problem->model->directed)
        return lt_refuse_bayes_options(options, error);
    if (options->l1 > 0 || options->l2 > 0 || !method || !method->exact)
        return lt_fail(error, LATENS_INPUT,
                       "l1, l2 and method are for undirected models; a Bayes net takes a prior");
    return LATENS_OK;
}

static latens_status list_hidden(const lt_table_problem *problem, latens_graph_fitted *fitted,
                                 latens_error *error)
{
    if (!(fitted->hidden = lt_alloc(problem->shape.n_variables, sizeof(uint32_t))))
        return lt_fail_memory(error);
    for (uint32_t v = 0; v < problem->shape.n_variables; v++) {
        if (!problem->rows.observed[v])
            fitted->hidden[fitted->n_hidden++] = v;
    }
    return LATENS_OK;
}

static latens_status solve(lt_table_problem *problem, latens_graph_fitted *fitted,
                           latens_error *error)
{
    double *parameters = LT_ZEROED(&problem->arena, double, problem->n_parameters);
    latens_status status = parameters ? list_hidden(problem, fitted, error) : lt_fail_memory(error);
    if (!status && !problem->inference.method)
        status = lt_row_pieces_cut(&problem->blankets, &problem->shape, &problem->rows.kept, 0,
                                   true, &problem->arena, error);
    else if (!status)
        status = lt_expectation_start(&problem->expectation, &problem->shape, &problem->inference,
                                      &problem->rows, &problem->arena, error);
    if (!status)
        status = problem->model->directed
                     ? lt_fit_bayes_net(problem, parameters, fitted, error)
                     : lt_fit_markov_network(problem, parameters, fitted, error);
    if (status)
        return status;
    latens_graph_spec spec = latens_graph_describe(problem->model);
    spec.table_start = problem->start;
    spec.values = parameters;
    spec.n_values = problem->n_parameters;
    spec.logs = problem->shape.logs;
    spec.log_constant = 0;
    spec.normalize = false;
    return latens_graph_create(&spec, &fitted->model, error);
}

struct given {
    const lt_table_problem *problem;
    latens_graph_list columns;
    const latens_table *rows;
    const double *weights;
};

static void identify(lt_fingerprint *print, const void *subject)
{
    const struct given *given = subject;
    lt_graph_mark(print, given->problem->model);
    lt_graph_mark_list(print, "data", given->columns);
    lt_mark_table(print, "data", given->rows);
    lt_mark_numbers(print, "weights", given->weights, given->rows->n_rows);
    lt_graph_mark_fit_options(print, &given->problem->options);
}

latens_status latens_graph_fit(const latens_graph *model, latens_graph_list columns,
                               const latens_table *rows, const double *weights,
                               const latens_graph_fit_options *options, latens_graph_fitted *fitted,
                               latens_error *error)
{
    *fitted = (latens_graph_fitted){0};
    lt_table_problem problem = {.model = model,
                                .options = options ? *options : latens_graph_fit_defaults()};
    lt_graph_expand(model);
    latens_status status = lt_inference_choose(&problem.options, &problem.inference, error);
    if (!status)
        status = check_options(&problem, error);
    if (!status)
        status = lt_graph_check_list(model, columns, "columns", error);
    if (!status)
        status = lay_out(&problem, error);
    lt_training_source source = {columns, rows, weights, .for_pseudo = !problem.inference.method};
    if (!status)
        status = lt_training_rows_read(&problem.shape, &source, &problem.rows, error);
    if (!status)
        status = lt_checkpoint_identify("graph fit", identify,
                                        &(struct given){&problem, columns, rows, weights}, error);
    if (!status)
        status = solve(&problem, fitted, error);
    if (status)
        latens_graph_fitted_free(fitted);
    lt_expectation_free(&problem.expectation);
    lt_row_pieces_free(&problem.blankets);
    lt_training_rows_free(&problem.rows);
    lt_arena_free(&problem.arena);
    return status;
}
