#include "hmm/fit/report.h"

#include "base/error.h"
#include "hmm/summary.h"

#include <math.h>
#include <string.h>

enum { MOST_WARNINGS = 20 };

struct result {
    latens_hmm_fitted fitted;
    lt_arena arena;
    latens_hmm *model;
    char *summary;
    const char *warnings[MOST_WARNINGS];
};

#define WARN(result, ...)                                                                          \
    do {                                                                                           \
        if ((result)->fitted.n_warnings < MOST_WARNINGS)                                           \
            (result)->warnings[(result)->fitted.n_warnings++] =                                    \
                lt_arena_printf(&(result)->arena, __VA_ARGS__);                                    \
    } while (0)

static void warn_of_state(const lt_hmm_finish *finish, size_t state, const char *name,
                          struct result *result)
{
    const lt_hmm_climb *climb = finish->winner;
    const latens_hmm *model = climb->model;
    const size_t n = model->n_states;
    const double n_rows = lt_hmm_visits(&climb->counts, n, state);
    if (n_rows < 1e-3) {
        WARN(result, "state \"%s\" is never used, so its parameters are not identified", name);
        return;
    }
    if (n > 1 && lt_hmm_departures(&climb->counts, n, state) < 1e-3)
        WARN(result,
             "state \"%s\" is never left, as it occurs only in a last row, so its transition row "
             "is not identified",
             name);
    for (size_t i = 0; i < model->n_parts; i++) {
        const lt_hmm_label column = lt_hmm_column_label(model, model->parts[i].first_column);
        if (climb->outcomes[i * n + state] == LT_DIST_FIT_FLOORED)
            WARN(result,
                 "state \"%s\" has collapsed: the spread of %s %s is held at a floor, a millionth "
                 "of the data's, and the log-likelihood depends on that floor; try fewer states",
                 name, model->parts[i].n_columns > 1 ? "the columns from" : "column", column.chars);
        else if (climb->outcomes[i * n + state] == LT_DIST_FIT_EMPTY)
            WARN(result, "column %s has no values in state \"%s\", so it is not identified there",
                 column.chars, name);
        else if (lt_hmm_too_few_rows(&model->parts[i], n_rows))
            WARN(result, "state \"%s\" has only %.1f rows, too few for the spread of column %s",
                 name, n_rows, column.chars);
    }
}

static void warn(const lt_hmm_finish *finish, const size_t *order, struct result *result)
{
    const latens_hmm_fitted *fitted = &result->fitted;
    if (!fitted->converged && finish->problem->options->tol > 0)
        WARN(result, "the fit reached max_iter (%zu updates) before it converged",
             fitted->iterations);
    if (fitted->restarts > 1 && fitted->agreed == 1)
        WARN(result, "only one of the %zu starts reached this fit; more restarts may find a better",
             fitted->restarts);
    if (fitted->n_parameters > fitted->n_observations * result->model->n_columns)
        WARN(result, "there are more parameters (%zu) than values to fit them to",
             fitted->n_parameters);
    for (size_t k = 0; k < result->model->n_states; k++)
        warn_of_state(finish, order[k], result->model->spec.states[k], result);
}

/* Zeros in a model to start from are structure; any that the fit arrives at are estimates. */
static size_t count_parameters(const lt_hmm_finish *finish)
{
    const latens_hmm *start = finish->problem->options->start;
    const latens_hmm *model = start ? start : finish->winner->model;
    const size_t n = model->n_states;
    size_t count = start ? lt_count_free_probabilities(model->initial, n) : n * n - 1;
    for (size_t k = 0; k < n; k++) {
        count += start ? lt_count_free_probabilities(model->transition + k * n, n) : 0;
        for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++)
            count += part->family->symbols && !start ? part->dim - 1
                                                     : part->family->count_free(&part->by_state[k]);
    }
    return count;
}

static latens_status write_summary(const lt_hmm_finish *finish, struct result *result,
                                   latens_error *error)
{
    const latens_hmm_fitted *fitted = &result->fitted;
    const latens_table *table = finish->problem->data.table;
    lt_text text = {0};
    lt_text_printf(&text, "Hidden Markov model with %zu state%s, fitted to %zu rows",
                   result->model->n_states, result->model->n_states == 1 ? "" : "s",
                   fitted->n_observations);
    if (table->lengths && table->n_sequences > 1)
        lt_text_printf(&text, " in %zu sequences", table->n_sequences);
    lt_text_printf(&text, "\nLog-likelihood %.4f, AIC %.3f, BIC %.3f, %zu free parameters\n",
                   fitted->loglik, fitted->aic, fitted->bic, fitted->n_parameters);
    lt_text_printf(&text, "%s after %zu updates",
                   fitted->converged ? "Converged" : "Stopped at max_iter", fitted->iterations);
    if (fitted->restarts > 1)
        lt_text_printf(&text, "; %zu of %zu starts agreed", fitted->agreed, fitted->restarts);
    if (fitted->restarts > 1 && finish->collapsed)
        lt_text_printf(&text, "; %zu collapsed", finish->collapsed);
    lt_text_add(&text, "\n\n", 2);
    latens_status status = lt_hmm_add_summary(result->model, &text, error);
    for (size_t i = 0; i < fitted->n_warnings; i++)
        lt_text_printf(&text, "%sWarning: %s\n", i ? "" : "\n", fitted->warnings[i]);
    if (!status)
        return lt_text_finish(&text, &result->summary, error);
    lt_free(text.chars);
    return status;
}

static latens_status fill_result(const lt_hmm_finish *finish, struct result *result,
                                 latens_error *error)
{
    const lt_hmm_climb *climb = finish->winner;
    const latens_hmm_fit_options *options = finish->problem->options;
    size_t *order = LT_NEW(&result->arena, size_t, climb->model->n_states);
    if (!order)
        return lt_fail_memory(error);
    for (size_t k = 0; k < climb->model->n_states; k++)
        order[k] = k;
    if (!options->start)
        lt_hmm_sort_states(climb->model, order);
    latens_status status = lt_hmm_copy(climb->model, order, &result->model, error);
    if (!status)
        status = lt_hmm_refresh(result->model, error);
    if (status)
        return status;
    const size_t n_parameters = count_parameters(finish);
    const size_t n_observations = finish->problem->survey.n_observations;
    const bool converged = lt_hmm_climb_converged(climb, options->tol);
    result->fitted = (latens_hmm_fitted){
        .model = result->model,
        .loglik = climb->counts.loglik,
        .aic = 2 * ((double)n_parameters - climb->counts.loglik),
        .bic = (double)n_parameters * log((double)n_observations) - 2 * climb->counts.loglik,
        .n_parameters = n_parameters,
        .n_observations = n_observations,
        .converged = converged,
        .stop_reason = converged ? "converged" : "max_iter",
        .iterations = climb->iterations,
        .history =
            lt_arena_copy(&result->arena, climb->history, climb->iterations + 1, sizeof(double)),
        .restarts = finish->restarts,
        .agreed = finish->agreed,
        .seed = options->seed,
        .warnings = result->warnings};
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
    latens_status status = fill_result(finish, result, error);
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
