/* Fits of several numbers of states, side by side. */
#include "base/error.h"
#include "base/text.h"
#include "hmm/model.h"

#include <latens/hmm_checking.h>

enum { MORE_STARTS = 5 };

static const double agreement = 0.01;

static latens_status check_request(const latens_hmm_fit_options *options,
                                   const latens_hmm_comparison *comparison, latens_error *error)
{
    if (options->start || options->states)
        return lt_fail(error, LATENS_INPUT,
                       "%s sets the number of states, so several cannot be compared",
                       options->start ? "the model to start from" : "a list of names");
    bool increases = comparison->n_fits && comparison->n_states[0];
    for (size_t i = 1; i < comparison->n_fits; i++)
        increases &= comparison->n_states[i] > comparison->n_states[i - 1];
    return increases
               ? lt_check_n_states(comparison->n_states[comparison->n_fits - 1], error)
               : lt_fail(error, LATENS_INPUT,
                         "the numbers of states to compare must start at 1 or more, and increase");
}

static bool beats(const latens_hmm_fitted *fit, const latens_hmm_fitted *other, bool scores_better)
{
    return fit->collapsed == other->collapsed ? scores_better : other->collapsed;
}

/* A model with more states can do all that one with fewer can. */
static latens_status fit_after(const latens_table *data, latens_hmm_fit_options options,
                               const latens_hmm_fitted *fewer, latens_hmm_fitted **fit,
                               latens_error *error)
{
    latens_status status = latens_hmm_fit(data, &options, fit, error);
    if (status || options.restarts || !fewer || fewer->collapsed ||
        (*fit)->loglik > fewer->loglik - agreement)
        return status;
    latens_hmm_fitted *first = *fit;
    options.restarts = MORE_STARTS * first->restarts;
    status = latens_hmm_fit(data, &options, fit, error);
    if (!status && beats(first, *fit, first->loglik > (*fit)->loglik)) {
        latens_hmm_fitted *poorer = *fit;
        *fit = first;
        first = poorer;
    }
    latens_hmm_fit_destroy(first);
    return status;
}

latens_status latens_hmm_compare(const latens_table *data, const latens_hmm_fit_options *options,
                                 latens_hmm_comparison *comparison, latens_error *error)
{
    latens_hmm_fitted **fits = comparison->fits;
    for (size_t i = 0; i < comparison->n_fits; i++)
        fits[i] = NULL;
    comparison->by_aic = comparison->by_bic = 0;
    latens_status status = check_request(options, comparison, error);
    for (size_t i = 0; i < comparison->n_fits && !status; i++) {
        latens_hmm_fit_options own = *options;
        own.n_states = comparison->n_states[i];
        if ((status = fit_after(data, own, i ? fits[i - 1] : NULL, &fits[i], error)))
            break;
        const latens_hmm_fitted *by_aic = fits[comparison->by_aic],
                                *by_bic = fits[comparison->by_bic];
        comparison->by_aic =
            beats(fits[i], by_aic, fits[i]->aic < by_aic->aic) ? i : comparison->by_aic;
        comparison->by_bic =
            beats(fits[i], by_bic, fits[i]->bic < by_bic->bic) ? i : comparison->by_bic;
    }
    for (size_t i = 0; i < comparison->n_fits && status; i++) {
        latens_hmm_fit_destroy(fits[i]);
        fits[i] = NULL;
    }
    return status;
}

latens_status latens_hmm_comparison_summary(const latens_hmm_comparison *comparison, char **text,
                                            latens_error *error)
{
    lt_text table = {0};
    lt_text_printf(&table, "%6s %10s %14s %14s  %14s  %8s\n", "states", "parameters", "loglik",
                   "AIC", "BIC", "agreed");
    for (size_t i = 0; i < comparison->n_fits; i++) {
        const latens_hmm_fitted *fit = comparison->fits[i];
        lt_text_printf(
            &table, "%6zu %10zu %14.4f %14.3f%c %14.3f%c %5zu/%-2zu%s%s\n", comparison->n_states[i],
            fit->n_parameters, fit->loglik, fit->aic, i == comparison->by_aic ? '*' : ' ', fit->bic,
            i == comparison->by_bic ? '*' : ' ', fit->agreed, fit->restarts,
            fit->converged ? "" : "  not converged", fit->collapsed ? "  collapsed" : "");
    }
    lt_text_printf(&table, "AIC prefers %zu and BIC prefers %zu.\n",
                   comparison->n_states[comparison->by_aic],
                   comparison->n_states[comparison->by_bic]);
    return lt_text_finish(&table, text, error);
}
