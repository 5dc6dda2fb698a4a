/* Fitting a CRF by L-BFGS. */
#include "base/error.h"
#include "base/number.h"
#include "crf/objective.h"
#include "numeric/lbfgs.h"
#include "run/checkpoint.h"

#include <math.h>

latens_crf_fit_options latens_crf_fit_defaults(void)
{
    return (latens_crf_fit_options){.l2 = 1, .max_iter = 1000, .tol = 1e-6, .min_count = 1};
}

static latens_status check_option(double value, const char *name, latens_error *error)
{
    if (!(value >= 0 && value <= 1e100))
        return lt_fail(error, LATENS_INPUT, "%s is %s, but must be from 0 to 1e100", name,
                       lt_format_number(value).chars);
    return LATENS_OK;
}

static latens_status minimize(lt_crf_objective *objective, const latens_crf_fit_options *options,
                              lt_lbfgs *search, latens_error *error)
{
    lt_crf_design *design = objective->design;
    double *l1 = options->l1 > 0 ? LT_NEW(&design->arena, double, design->n_parameters) : NULL;
    for (size_t i = 0; l1 && i < design->n_parameters; i++)
        l1[i] = options->l1 * objective->scales[i];
    const lt_lbfgs_problem problem = {design->n_parameters, lt_crf_objective_at, objective, l1};
    const lt_lbfgs_options limits = {.n_pairs = 8,
                                     .max_iterations = options->max_iter,
                                     .gradient_tolerance = 0.01 * options->tol,
                                     .value_tolerance = options->tol,
                                     .period = 10};
    latens_status status = lt_lbfgs_init(search, &problem, NULL, limits, &design->arena, error);
    if (!status)
        status = lt_run(&(lt_job){.name = "fitting",
                                  .state = search,
                                  .step = lt_lbfgs_step,
                                  .archive = lt_lbfgs_archive},
                        error);
    /* A search that ends on a failed trial has left other weights in the design. */
    double value;
    return status ? status
                  : lt_crf_objective_at(objective, search->x, &value, search->gradient, error);
}

/* Leaves out the weights that are 0, and the features that then have none. */
static latens_status make_model(lt_crf_design *design, const latens_crf_data *data,
                                latens_crf **model, latens_error *error)
{
    const lt_crf_potentials *fitted = &design->potentials;
    const char **features = LT_NEW(&design->arena, const char *, fitted->n_features);
    uint32_t *starts = LT_ZEROED(&design->arena, uint32_t, fitted->n_features + 1), count = 0;
    latens_crf_parts parts = {.n_labels = fitted->n_labels,
                              .labels = lt_vocabulary_list(&data->labels, &design->arena),
                              .features = features,
                              .transition = fitted->transition,
                              .starts = starts,
                              .weight_labels = fitted->labels,
                              .weights = fitted->weights};
    if (design->arena.failed)
        return lt_fail_memory(error);
    for (size_t f = 0; f < fitted->n_features; f++) {
        for (size_t w = fitted->starts[f]; w < fitted->starts[f + 1]; w++) {
            fitted->labels[count] = fitted->labels[w];
            fitted->weights[count] = fitted->weights[w];
            count += fitted->weights[w] != 0;
        }
        if (count > starts[parts.n_features]) {
            features[parts.n_features] = lt_vocabulary_word(&design->features, f);
            starts[++parts.n_features] = count;
        }
    }
    return latens_crf_create(&parts, model, error);
}

static latens_status fit_design(lt_crf_design *design, const latens_crf_data *data,
                                const latens_crf_fit_options *options, latens_crf_fitted *fitted,
                                latens_error *error)
{
    lt_crf_objective objective;
    lt_lbfgs search;
    latens_status status = lt_crf_objective_init(&objective, design, options->l2, error);
    if (status || (status = minimize(&objective, options, &search, error)))
        return status;
    *fitted = (latens_crf_fitted){.objective = search.value,
                                  .loglik = objective.loglik,
                                  .iterations = search.iterations,
                                  .converged = lt_lbfgs_converged(search.stop),
                                  .stop_reason = lt_lbfgs_stop_text(search.stop)};
    for (size_t i = 0; i < design->n_parameters; i++)
        fitted->n_parameters += objective.scales[i] > 0;
    return make_model(design, data, &fitted->model, error);
}

struct given {
    const latens_crf_data *data;
    const latens_crf_fit_options *options;
};

static void identify(lt_fingerprint *print, const void *subject)
{
    const latens_crf_data *data = ((const struct given *)subject)->data;
    const latens_crf_fit_options *options = ((const struct given *)subject)->options;
    lt_mark_sizes(print, "data", data->lengths, data->n_sequences);
    lt_mark_sizes(print, "data", data->entry_starts, data->n_rows + 1);
    lt_mark_bytes(print, "data", data->name_lengths, data->n_entries * sizeof(uint32_t));
    lt_mark_bytes(print, "data", data->text, data->n_bytes);
    lt_mark_numbers(print, "data", data->values, data->n_entries);
    lt_mark_bytes(print, "labels", data->row_labels, data->n_rows * sizeof(uint32_t));
    lt_mark_number(print, "l1", options->l1);
    lt_mark_number(print, "l2", options->l2);
    lt_mark_count(print, "max_iter", options->max_iter);
    lt_mark_number(print, "tol", options->tol);
    lt_mark_count(print, "min_count", options->min_count);
    lt_mark_count(print, "all_labels", options->all_labels);
    lt_mark_count(print, "all_transitions", options->all_transitions);
}

latens_status latens_crf_fit(const latens_crf_data *data, const latens_crf_fit_options *options,
                             latens_crf_fitted *fitted, latens_error *error)
{
    const latens_crf_fit_options chosen = options ? *options : latens_crf_fit_defaults();
    if (check_option(chosen.l1, "l1", error) || check_option(chosen.l2, "l2", error) ||
        check_option(chosen.tol, "tol", error))
        return LATENS_INPUT;
    lt_crf_design design = {0};
    latens_status status = lt_crf_design_build(&design, data, &chosen, error);
    if (!status)
        status = lt_checkpoint_identify("crf fit", identify, &(struct given){data, &chosen}, error);
    if (!status)
        status = fit_design(&design, data, &chosen, fitted, error);
    lt_crf_design_free(&design);
    return lt_crf_locate(data, status, error);
}
