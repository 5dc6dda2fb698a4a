#include "hmm/fit/report.h"

#include "base/error.h"
#include "base/text.h"
#include "hmm/fit/errors.h"
#include "hmm/fit/shape.h"
#include "hmm/long_run.h"
#include "hmm/summary.h"

#include <latens/labels.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WARNINGS = 20, LONGEST_WARNING = 4096, CHEAP_ERRORS = 100 };

struct result {
    latens_hmm_fitted fitted;
    lt_arena arena;
    latens_hmm *model;
    char *summary;
    lt_hmm_errors errors;
    latens_hmm_spec views[4];
    const char *warnings[MOST_WARNINGS];
};

LT_PRINTF(2, 3) static void add_warning(struct result *result, const char *format, ...)
{
    if (result->fitted.n_warnings == MOST_WARNINGS)
        return;
    char text[LONGEST_WARNING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    result->warnings[result->fitted.n_warnings++] =
        lt_arena_string(&result->arena, text, strlen(text));
}

static void warn_of_state(const lt_hmm_finish *finish, size_t state, const char *name,
                          struct result *result)
{
    const lt_hmm_point *point = &finish->winner->point;
    const latens_hmm *model = point->model;
    const size_t n = model->n_states;
    const double n_rows = point->counts.visits[state];
    if (n_rows < 1e-3) {
        add_warning(result, "state \"%s\" is never used, so its parameters are not identified",
                    name);
        return;
    }
    if (n > 1 && point->counts.departures[state] < 1e-3)
        add_warning(
            result,
            "state \"%s\" is never left, as it occurs only at the end of a sequence, so its "
            "transition row is not identified",
            name);
    for (size_t i = 0; i < model->n_parts; i++) {
        const lt_hmm_label column = lt_hmm_column_label(model, model->parts[i].first_column);
        if (point->outcomes[i * n + state] == LT_DIST_FIT_FLOORED)
            add_warning(
                result,
                "state \"%s\" has collapsed: the spread of %s %s is held at a floor, a millionth "
                "of the data's, and the log-likelihood depends on that floor; try fewer states",
                name, model->parts[i].n_columns > 1 ? "the columns from" : "column", column.chars);
        else if (point->outcomes[i * n + state] == LT_DIST_FIT_EMPTY)
            add_warning(result,
                        "column %s has no values in state \"%s\", so it is not identified there",
                        column.chars, name);
        else if (lt_hmm_too_few_rows(finish->problem, i, n_rows))
            add_warning(result,
                        "state \"%s\" has only %.1f rows, too few for the spread of column %s",
                        name, n_rows, column.chars);
    }
}

static void warn_of_spellings(const latens_emission *emission, struct result *result)
{
    latens_twins twins;
    result->arena.failed |=
        latens_find_twins(emission->symbols, emission->symbols ? emission->n_symbols : 0, &twins,
                          NULL) != LATENS_OK;
    if (twins.first)
        add_warning(result, "\"%s\" and \"%s\" differ only in %s, but are fitted as two symbols",
                    twins.first, twins.second, twins.difference);
}

static void warn_of_ids(const lt_hmm_problem *problem, struct result *result)
{
    const latens_table *table = problem->data.table;
    for (size_t i = 0; i < table->n_columns; i++) {
        if (lt_hmm_leaves_out(table, problem->options, i))
            add_warning(result,
                        "column \"%s\" was left out as an id or date; to choose, name the columns",
                        table->columns[i].name);
    }
}

/* States that the caller has told apart, by a start or by known rows, keep their order. */
static bool is_sorted(const latens_hmm_fit_options *options)
{
    return !options->start && !options->known;
}

static bool sorts_by_spread(const latens_hmm_fit_options *options)
{
    return options->sort_by && !strcmp(options->sort_by, "spread");
}

/* The same two states of returns are "bear, bull" by their means and "calm, wild" by their spreads,
 * in opposite orders. Only the caller knows which the names mean. */
static latens_status check_names(const latens_hmm *model, latens_error *error)
{
    for (size_t k = 1; k < model->n_states && !model->parts->symbols.count; k++) {
        const lt_dist_moments low = lt_hmm_moments_of(model, model->parts, 0, k - 1),
                              high = lt_hmm_moments_of(model, model->parts, 0, k);
        const double wide = sqrt(low.variance), narrow = sqrt(high.variance);
        if (wide - narrow > fabs(high.mean - low.mean))
            return lt_fail(
                error, LATENS_INPUT,
                "of two states, the one with the lower mean (%.3g against %.3g) has the "
                "wider spread (%.3g against %.3g), so either may be \"%s\"; say what the "
                "names rise in, with sort_by (--sort-by) \"mean\" or \"spread\"",
                low.mean, high.mean, wide, narrow, model->spec.states[k - 1]);
    }
    return LATENS_OK;
}

static void warn(const lt_hmm_finish *finish, const size_t *order, struct result *result)
{
    const latens_hmm_fitted *fitted = &result->fitted;
    if (!fitted->converged && finish->winner->at_rest)
        add_warning(result,
                    "the fit found no way up, though the gradient is not zero; a parameter may be "
                    "running off to infinity");
    else if (!fitted->converged && finish->problem->options->tol > 0)
        add_warning(result, "the fit reached max_iter (%zu updates) before it converged%s",
                    fitted->iterations,
                    result->model->spec.n_covariates
                        ? "; a covariate may separate a rare transition from "
                          "the rest, which sends its coefficient to infinity"
                        : "");
    if (fitted->restarts > 1 && fitted->agreed == 1)
        add_warning(result,
                    "only one of the %zu starts reached this fit; more restarts may find a better",
                    fitted->restarts);
    if (fitted->n_parameters > fitted->n_observations * result->model->n_columns)
        add_warning(result, "there are more parameters (%zu) than values to fit them to",
                    fitted->n_parameters);
    if (result->errors.n_unidentified)
        add_warning(
            result,
            "%zu of the model's numbers are not identified by the data, and have no standard error",
            result->errors.n_unidentified);
    if (lt_hmm_dwell_is_cut_short(result->model))
        add_warning(
            result,
            "visits outlast longest_dwell (%zu rows), past which their tail is geometric, so "
            "the dwell parameters do not give their mean; raise it",
            result->model->spec.longest_dwell);
    warn_of_ids(finish->problem, result);
    for (size_t i = 0; i < result->model->spec.n_emissions; i++)
        warn_of_spellings(&result->model->spec.emissions[i], result);
    for (size_t k = 0; k < result->model->n_states; k++)
        warn_of_state(finish, order[k], result->model->spec.states[k], result);
}

static latens_status write_summary(const lt_hmm_finish *finish, struct result *result,
                                   latens_error *error)
{
    const latens_hmm_fitted *fitted = &result->fitted;
    const size_t n_sequences = finish->problem->data.n_sequences;
    lt_text text = {0};
    lt_text_printf(&text, "Hidden Markov model with %zu state%s, fitted to %zu rows",
                   result->model->n_states, result->model->n_states == 1 ? "" : "s",
                   fitted->n_observations);
    if (n_sequences > 1)
        lt_text_printf(&text, " in %zu sequences", n_sequences);
    if (finish->problem->map)
        lt_text_printf(&text, ", at the mode of the posterior");
    lt_text_printf(&text, "\nLog-likelihood %.4f, AIC %.3f, BIC %.3f, %zu free parameters\n",
                   fitted->loglik, fitted->aic, fitted->bic, fitted->n_parameters);
    lt_text_printf(&text, "%s after %zu updates",
                   fitted->converged         ? "Converged"
                   : finish->winner->at_rest ? "Stalled"
                                             : "Stopped at max_iter",
                   fitted->iterations);
    if (fitted->restarts > 1)
        lt_text_printf(&text, "; %zu of %zu starts agreed", fitted->agreed, fitted->restarts);
    if (fitted->restarts > 1 && finish->collapsed)
        lt_text_printf(&text, "; %zu collapsed", finish->collapsed);
    if (finish->problem->options->states && is_sorted(finish->problem->options))
        lt_text_printf(&text, "\nThe names go to the states by the rising %s of column %s",
                       sorts_by_spread(finish->problem->options) ? "spread" : "mean",
                       lt_hmm_column_label(result->model, 0).chars);
    lt_text_add(&text, "\n\n", 2);
    latens_status status = lt_hmm_add_summary(result->model, result->errors.sd, &text, error);
    size_t n_on_boundary = 0;
    for (size_t i = 0; result->errors.sd && i < result->model->n_numbers; i++)
        n_on_boundary += result->errors.on_boundary[i] > 0;
    if (n_on_boundary)
        lt_text_printf(&text, "\nEstimates on a boundary, which have no standard error: %zu\n",
                       n_on_boundary);
    for (size_t i = 0; i < fitted->n_warnings; i++)
        lt_text_printf(&text, "%sWarning: %s\n", i ? "" : "\n", fitted->warnings[i]);
    if (!status)
        return lt_text_finish(&text, &result->summary, error);
    lt_free(text.chars);
    return status;
}

static latens_status order_states(const lt_hmm_finish *finish, size_t *order, struct result *result,
                                  latens_error *error)
{
    latens_hmm *model = result->model;
    const latens_hmm_fit_options *options = finish->problem->options;
    for (size_t k = 0; k < model->n_states; k++)
        order[k] = k;
    if (!is_sorted(options))
        return LATENS_OK;
    double *unsorted = lt_alloc(model->n_numbers, sizeof *unsorted);
    if (!unsorted)
        return lt_fail_memory(error);
    memcpy(unsorted, model->numbers, model->n_numbers * sizeof *unsorted);
    lt_hmm_sort_states(model, sorts_by_spread(options), order);
    lt_hmm_permute(model, order, unsorted, model->numbers);
    lt_free(unsorted);
    latens_status status = lt_hmm_refresh(model, error);
    return status || !options->states || options->sort_by ? status : check_names(model, error);
}

/* Each parameter costs two passes over the data. */
static bool wants_errors(const lt_hmm_finish *finish, const latens_hmm_fitted *fitted)
{
    const latens_when when = finish->problem->options->standard_errors;
    const size_t affordable =
        lt_min(lt_max(CHEAP_ERRORS, finish->n_updates / 2), LT_HMM_MOST_ERRORS);
    return when == LATENS_ALWAYS || (when == LATENS_AUTO && !finish->problem->map &&
                                     fitted->converged && fitted->n_parameters <= affordable);
}

static latens_status add_errors(const lt_hmm_finish *finish, struct result *result,
                                latens_error *error)
{
    const lt_hmm_errors *errors = &result->errors;
    latens_status status =
        lt_hmm_find_errors(finish->problem, result->model, &result->errors, &result->arena, error);
    if (status)
        return status;
    const double *arrays[] = {errors->sd, errors->lower, errors->upper, errors->on_boundary};
    for (size_t i = 0; i < LT_COUNT(arrays); i++)
        result->views[i] = lt_hmm_view(result->model, arrays[i], &result->arena);
    result->fitted.standard_errors = &result->views[0];
    result->fitted.lower = &result->views[1];
    result->fitted.upper = &result->views[2];
    result->fitted.on_boundary = &result->views[3];
    return LATENS_OK;
}

static latens_status fill_result(const lt_hmm_finish *finish, struct result *result,
                                 latens_error *error)
{
    const lt_hmm_climb *climb = finish->winner;
    const lt_hmm_problem *problem = finish->problem;
    size_t *order = LT_NEW(&result->arena, size_t, problem->shape->n_states);
    latens_status status =
        order ? order_states(finish, order, result, error) : lt_fail_memory(error);
    if (status)
        return status;
    const double loglik = climb->point.counts.loglik,
                 n_parameters = (double)problem->freedom.n_parameters;
    const bool converged = lt_hmm_climb_converged(climb, problem, problem->options->tol);
    result->fitted = (latens_hmm_fitted){
        .model = result->model,
        .loglik = loglik,
        .aic = 2 * (n_parameters - loglik),
        .bic = n_parameters * log((double)problem->survey.n_observations) - 2 * loglik,
        .n_parameters = problem->freedom.n_parameters,
        .n_observations = problem->survey.n_observations,
        .converged = converged,
        .collapsed = lt_hmm_climb_collapsed(climb, problem),
        .stop_reason = converged        ? "converged"
                       : climb->at_rest ? "stalled"
                                        : "max_iter",
        .iterations = climb->iterations,
        .history =
            lt_arena_copy(&result->arena, climb->history, climb->iterations + 1, sizeof(double)),
        .restarts = finish->restarts,
        .agreed = finish->agreed,
        .seed = problem->options->seed,
        .warnings = result->warnings,
        .method = !climb->n_direct                       ? "em"
                  : climb->n_direct == climb->iterations ? "direct"
                                                         : "em+direct"};
    if (wants_errors(finish, &result->fitted) && (status = add_errors(finish, result, error)))
        return status;
    warn(finish, order, result);
    status = result->arena.failed ? lt_fail_memory(error) : write_summary(finish, result, error);
    result->fitted.summary = result->summary;
    return status;
}

latens_status lt_hmm_report(const lt_hmm_finish *finish, latens_hmm_fitted **fitted,
                            latens_error *error)
{
    struct result *result = lt_alloc_zeroed(1, sizeof *result);
    if (!result)
        return lt_fail_memory(error);
    result->model = finish->winner->point.model;
    latens_status status = fill_result(finish, result, error);
    finish->winner->point.model = NULL;
    if (status)
        latens_hmm_fit_destroy(&result->fitted);
    else
        *fitted = &result->fitted;
    return status;
}

void latens_hmm_fit_destroy(latens_hmm_fitted *fitted)
{
    if (!fitted)
        return;
    struct result *result = (struct result *)fitted;
    latens_hmm_destroy(result->model);
    lt_free(result->summary);
    lt_arena_free(&result->arena);
    lt_free(result);
}
