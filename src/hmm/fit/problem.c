#include "hmm/fit/problem.h"

#include "base/error.h"
#include "data/table.h"
#include "hmm/fit/errors.h"
#include "hmm/fit/shape.h"
#include "hmm/fit/starts.h"

#include <string.h>

enum { MOST_RESTARTS = 100000 };

latens_hmm_fit_options latens_hmm_fit_defaults(void)
{
    return (latens_hmm_fit_options){.max_iter = 5000, .tol = 1e-8, .level = 0.95};
}

static latens_status check_options(const latens_hmm_fit_options *options, latens_error *error)
{
    if (!(options->tol >= 0))
        return lt_fail(error, LATENS_INPUT, "tol is %g, but must not be negative", options->tol);
    if (!(options->level > 0 && options->level < 1))
        return lt_fail(error, LATENS_INPUT, "level is %g, but must lie between 0 and 1",
                       options->level);
    if (options->restarts > MOST_RESTARTS)
        return lt_fail(error, LATENS_LIMIT, "%zu restarts are more than the limit of %d",
                       options->restarts, MOST_RESTARTS);
    if (options->sort_by && (options->start || options->known))
        return lt_fail(error, LATENS_INPUT,
                       "with start or known the states keep their order; leave out sort_by");
    if (options->sort_by && strcmp(options->sort_by, "mean") != 0 &&
        strcmp(options->sort_by, "spread") != 0)
        return lt_fail(error, LATENS_INPUT, "sort_by is \"%s\", but must be \"mean\" or \"spread\"",
                       options->sort_by);
    if (!options->start)
        return (options->n_states || options->known) && options->n_emissions
                   ? LATENS_OK
                   : lt_fail(error, LATENS_INPUT,
                             "a fit needs a number of states, at least 1, and an emission family, "
                             "or else a model to start from");
    if (options->n_emissions || options->states || options->order || options->n_covariates ||
        options->dwell || options->longest_dwell ||
        (options->n_states && options->n_states != options->start->n_states))
        return lt_fail(
            error, LATENS_INPUT,
            "the model to start from sets the states, transitions and emissions; leave those out");
    if (options->restarts > 1)
        return lt_fail(error, LATENS_INPUT,
                       "a fit from a given model has one start; leave out restarts");
    return LATENS_OK;
}

static latens_status choose_shape(lt_hmm_problem *problem, const latens_table *table,
                                  latens_error *error)
{
    const latens_hmm_fit_options *options = problem->options;
    latens_status status = LATENS_OK;
    if (!options->start) {
        status = lt_hmm_shape_for(table, options, &problem->own_shape, error);
    } else if (options->stationary) {
        latens_hmm_spec spec = options->start->spec;
        spec.stationary = true;
        status = latens_hmm_create(&spec, &problem->own_shape, error);
    }
    problem->shape = problem->own_shape ? problem->own_shape : options->start;
    return status;
}

static latens_status choose_method(lt_hmm_problem *problem, latens_error *error)
{
    const latens_hmm_fit_options *options = problem->options;
    const latens_hmm *shape = problem->shape;
    bool beyond = shape->spec.stationary || shape->spec.n_covariates || shape->dwell ||
                  options->n_tied || options->n_fixed;
    for (size_t i = 0; i < shape->n_parts; i++)
        beyond |= shape->parts[i].centred || shape->parts[i].family->rough_fit;
    problem->beyond_em = beyond;
    if (beyond && options->direct == LATENS_NEVER)
        return lt_fail(error, LATENS_INPUT,
                       "EM alone cannot fit this model; allow direct maximisation");
    if (options->standard_errors == LATENS_ALWAYS &&
        problem->freedom.n_parameters > LT_HMM_MOST_ERRORS)
        return lt_fail(error, LATENS_LIMIT,
                       "standard errors of %zu parameters are more than the limit of %d",
                       problem->freedom.n_parameters, LT_HMM_MOST_ERRORS);
    return LATENS_OK;
}

/* Default priors need a model for their scale, so a shape takes the numbers of the first start. */
static latens_status open_prior(lt_hmm_problem *problem, const latens_table *table,
                                latens_error *error)
{
    const latens_hmm_fit_options *options = problem->options;
    if (options->n_tied || options->n_fixed || options->direct == LATENS_ALWAYS ||
        options->standard_errors == LATENS_ALWAYS)
        return lt_fail(error, LATENS_INPUT,
                       "a fit with a prior has no tied or fixed parameters, direct maximisation or "
                       "standard errors; for its uncertainty, draw from the posterior");
    lt_hmm_map *map = LT_ZEROED(&problem->arena, lt_hmm_map, 1);
    latens_status status = map ? LATENS_OK : lt_fail_memory(error);
    if (!status && !options->start &&
        !(status = lt_hmm_choose_start(problem->own_shape, problem, 0, error)))
        status = lt_hmm_refresh(problem->own_shape, error);
    if (status)
        return status;
    problem->map = map;
    map->held = problem->freedom.held;
    return lt_hmm_map_open(map, problem->shape, table, options, error);
}

size_t lt_hmm_rows_to_fit(const latens_table *table, const latens_hmm_fit_options *options)
{
    size_t total = table->n_rows;
    for (size_t i = 0; options->partitions && i < options->partitions->count; i++)
        total += options->partitions->n_rows[i];
    return total;
}

static void look_to_partitions(lt_hmm_problem *problem)
{
    lt_hmm_data *data = &problem->data;
    problem->names = data->table;
    problem->outline = *data->table;
    problem->outline.n_rows = lt_hmm_rows_to_fit(data->table, problem->options);
    data->table = &problem->outline;
    data->partitions = problem->options->partitions;
    data->n_sequences = data->partitions->n_sequences;
}

latens_status lt_hmm_problem_open(lt_hmm_problem *problem, const latens_table *table,
                                  const latens_hmm_fit_options *options, latens_error *error)
{
    *problem = (lt_hmm_problem){.options = options};
    const latens_table known = {table->n_rows, options->known, .n_columns = options->known != NULL};
    latens_status status = check_options(options, error);
    if (status || (status = lt_table_check(table, error)) ||
        (status = lt_table_check(&known, error)))
        return status;
    if (options->partitions && table->n_rows)
        return lt_fail(error, LATENS_INPUT,
                       "with partitions, the data must have no rows of its own");
    if (!lt_hmm_rows_to_fit(table, options))
        return lt_fail(error, LATENS_INPUT, "there are no rows to fit");
    status = choose_shape(problem, table, error);
    if (!status)
        status =
            lt_hmm_find_freedom(problem->shape, options, &problem->freedom, &problem->arena, error);
    if (!status)
        status = choose_method(problem, error);
    if (!status)
        status = lt_hmm_data_open(&problem->data, problem->shape, table, &problem->arena, error);
    if (!status && options->known)
        status = lt_hmm_open_known(&problem->data, problem->shape, options->known, &problem->arena,
                                   error);
    if (!status && options->partitions)
        look_to_partitions(problem);
    if (!status)
        status = lt_hmm_survey_data(problem->shape, &problem->data, &problem->survey,
                                    &problem->arena, error);
    problem->data.centres = problem->survey.mean;
    for (size_t c = 0; c < options->n_covariates && !status; c++)
        problem->own_shape->centres[c] = problem->survey.mean[problem->shape->n_slots + c];
    return !status && options->prior ? open_prior(problem, table, error) : status;
}

void lt_hmm_problem_close(lt_hmm_problem *problem)
{
    if (problem->map)
        lt_hmm_conjugate_close(&problem->map->conjugate);
    latens_hmm_destroy(problem->own_shape);
    lt_arena_free(&problem->arena);
}
