/* Statistics as users hold them, updates and Bayes factors. */
#include "base/error.h"
#include "base/number.h"
#include "bayes/statistics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct latens_statistics {
    latens_prior *like; /* a copy of the prior that they were made for */
    double values[];
};

/* Zeros, unless `values` are given. */
static latens_status new_statistics(const latens_prior *prior, const double *values,
                                    latens_statistics **statistics, latens_error *error)
{
    const size_t bytes = lt_statistics_size(prior) * sizeof(double);
    latens_statistics *made = lt_alloc_zeroed(1, sizeof *made + bytes);
    latens_status status =
        made ? lt_prior_with_state(prior, prior->state, &made->like, error) : lt_fail_memory(error);
    if (!status && values)
        memcpy(made->values, values, bytes);
    if (status)
        lt_free(made);
    *statistics = status ? NULL : made;
    return status;
}

void latens_statistics_destroy(latens_statistics *statistics)
{
    if (statistics)
        latens_prior_destroy(statistics->like);
    lt_free(statistics);
}

static latens_status pool_rows(const latens_prior *prior, const latens_bayes_data *data,
                               bool for_evidence, double **values, lt_arena *arena,
                               latens_error *error)
{
    lt_bayes_rows rows;
    latens_status status = lt_bayes_rows_open(&rows, prior, data, NULL, arena, error);
    rows.skips_peak = !for_evidence;
    return status ? status : lt_summarize_rows(&rows, true, values, arena, error);
}

latens_status latens_statistics_from_rows(const latens_prior *prior, const latens_bayes_data *data,
                                          latens_statistics **statistics, latens_error *error)
{
    lt_arena arena = {0};
    double *values;
    latens_status status = pool_rows(prior, data, true, &values, &arena, error);
    if (!status) {
        const latens_prior named = lt_named_after(prior, data, &arena);
        status = arena.failed ? lt_fail_memory(error)
                              : new_statistics(&named, values, statistics, error);
    }
    lt_arena_free(&arena);
    return status;
}

latens_status latens_statistics_from_totals(const latens_prior *prior,
                                            const latens_bayes_value *totals, size_t n_totals,
                                            latens_statistics **statistics, latens_error *error)
{
    char owner[64];
    snprintf(owner, sizeof owner, "a %s summary", prior->pair->name);
    lt_arena arena = {0};
    size_t dim = prior->dim;
    double *given, *values = LT_ZEROED(&arena, double, lt_statistics_size(prior));
    double *work = LT_NEW(&arena, double, prior->n_work);
    latens_status status = arena.failed ? lt_fail_memory(error)
                                        : lt_gather_fields(owner, prior->pair->totals, totals,
                                                           n_totals, &dim, &given, &arena, error);
    if (!status) {
        const char *fault = prior->pair->core->from_totals(prior, given, values, work);
        status = fault ? lt_refuse_fault(owner, fault, "semidefinite", error)
                       : new_statistics(prior, values, statistics, error);
    }
    lt_arena_free(&arena);
    return status;
}

static latens_status check_alike(const latens_prior *prior, const latens_prior *other,
                                 latens_error *error)
{
    if (prior->pair != other->pair)
        return lt_fail(error, LATENS_INPUT, "the statistics are for %s, not %s", other->pair->name,
                       prior->pair->name);
    const char *const *names = prior->spec.names, *const *others = other->spec.names;
    bool alike = prior->dim == other->dim &&
                 (prior->constant == other->constant || prior->pair->id == LT_NORMAL_NORMAL);
    for (size_t i = 0; alike && names && others && i < prior->spec.n_names; i++)
        alike = !strcmp(names[i], others[i]);
    if (!alike)
        return lt_fail(error, LATENS_INPUT, "the statistics are for a %s of another size%s%s",
                       other->pair->name, prior->pair->names ? ", or with other " : "",
                       prior->pair->names ? prior->pair->names : "");
    return LATENS_OK;
}

latens_status latens_statistics_merge(const latens_statistics *first,
                                      const latens_statistics *second, latens_statistics **merged,
                                      latens_error *error)
{
    const latens_prior *like = first->like->spec.names ? first->like : second->like;
    double *work = lt_alloc(like->n_work, sizeof *work);
    latens_status status =
        work ? check_alike(first->like, second->like, error) : lt_fail_memory(error);
    if (!status)
        status = new_statistics(like, first->values, merged, error);
    if (!status)
        lt_statistics_add(like, (*merged)->values, second->values, work);
    lt_free(work);
    return status;
}

double latens_statistics_count(const latens_statistics *statistics)
{
    return statistics->values[statistics->like->n_state + LT_TALLY_COUNT];
}

const double *latens_statistics_values(const latens_statistics *statistics, size_t *n_values)
{
    *n_values = lt_statistics_size(statistics->like);
    return statistics->values;
}

latens_status latens_statistics_restore(const latens_prior *prior, const double *values,
                                        size_t n_values, latens_statistics **statistics,
                                        latens_error *error)
{
    if (n_values != lt_statistics_size(prior))
        return lt_fail(error, LATENS_INPUT, "this %s has statistics of %zu numbers, not %zu",
                       prior->pair->name, lt_statistics_size(prior), n_values);
    return new_statistics(prior, values, statistics, error);
}

latens_status latens_bayes_absorb(const latens_prior *prior, const latens_statistics *statistics,
                                  latens_prior **posterior, double *log_evidence,
                                  latens_error *error)
{
    latens_status status = check_alike(prior, statistics->like, error);
    latens_prior named = *prior;
    if (!named.spec.names) {
        named.spec.names = statistics->like->spec.names;
        named.spec.n_names = statistics->like->spec.n_names;
    }
    return status ? status : lt_absorb(&named, statistics->values, posterior, log_evidence, error);
}

latens_status latens_bayes_update(const latens_prior *prior, const latens_bayes_data *data,
                                  latens_prior **posterior, double *log_evidence,
                                  latens_error *error)
{
    _Alignas(LT_ALIGNMENT) char buffer[8192];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    double *values;
    latens_status status = pool_rows(prior, data, log_evidence, &values, &arena, error);
    if (!status) {
        const latens_prior named = lt_named_after(prior, data, &arena);
        status = arena.failed ? lt_fail_memory(error)
                              : lt_absorb(&named, values, posterior, log_evidence, error);
    }
    lt_arena_free(&arena);
    return status;
}

/* The data as `prior` reads it beside `other`: trials and exposure serve whichever takes them, and
 * each regression finds its covariates by name, or else takes the first few. */
static latens_bayes_data share_of(const latens_prior *prior, const latens_prior *other,
                                  latens_bayes_data data)
{
    const lt_pair_id id = prior->pair->id, other_id = other->pair->id;
    if (id != LT_GAMMA_POISSON && other_id == LT_GAMMA_POISSON)
        data.exposure = NULL;
    if (id > LT_BETA_BINOMIAL && other_id <= LT_BETA_BINOMIAL)
        data.trials = NULL;
    const bool named = prior->spec.names && data.n_covariates && data.covariates->name;
    if (!named && prior->layout.n_covariates < other->layout.n_covariates)
        data.n_covariates = lt_min(data.n_covariates, prior->layout.n_covariates);
    return data;
}

latens_status latens_bayes_log_factor(const latens_prior *prior, const latens_prior *against,
                                      const latens_bayes_data *data, double *log_factor,
                                      latens_error *error)
{
    if ((prior->pair->row.domain == LT_DIST_WHOLE) != (against->pair->row.domain == LT_DIST_WHOLE))
        return lt_fail(error, LATENS_INPUT,
                       "%s and %s cannot be compared: one gives probabilities, the other densities",
                       prior->pair->name, against->pair->name);
    if (prior->layout.n_columns != against->layout.n_columns ||
        (data->trials && prior->pair->has_peak != against->pair->has_peak))
        return lt_fail(error, LATENS_INPUT, "this %s and this %s do not describe the same data",
                       prior->pair->name, against->pair->name);
    const latens_bayes_data first = share_of(prior, against, *data);
    const latens_bayes_data second = share_of(against, prior, *data);
    double above = 0, below = 0;
    latens_status status = latens_bayes_update(prior, &first, NULL, &above, error);
    if (!status)
        status = latens_bayes_update(against, &second, NULL, &below, error);
    *log_factor = above - below;
    return status;
}

/* The Savage-Dickey ratio: the prior density at the value over the posterior density there. */
latens_status latens_bayes_log_factor_at(const latens_prior *prior, const char *component,
                                         double value, const latens_bayes_data *data,
                                         double *log_factor, latens_error *error)
{
    lt_marginal before, after;
    latens_prior *posterior = NULL;
    latens_status status = lt_prior_marginal(prior, component, &before, error);
    if (!status && !isfinite(lt_marginal_log_density(&before, value)))
        status = lt_fail(error, LATENS_INPUT, "%s = %s is not inside the prior's support",
                         component ? component : *prior->layout.components,
                         lt_format_number(value).chars);
    if (!status)
        status = latens_bayes_update(prior, data, &posterior, NULL, error);
    if (!status)
        status = lt_prior_marginal(posterior, component, &after, error);
    if (!status)
        *log_factor =
            lt_marginal_log_density(&before, value) - lt_marginal_log_density(&after, value);
    latens_prior_destroy(posterior);
    return status;
}
