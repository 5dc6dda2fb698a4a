/* Matching a model's emissions to conjugate pairs, and the default priors. */
#include "base/error.h"
#include "data/table.h"
#include "hmm/fit/partitions.h"
#include "hmm/posterior/conjugate.h"

#include <math.h>
#include <string.h>

typedef struct match {
    const char *family;
    lt_pair_id pair;
} match;

static const match matches[] = {
    {"categorical", LT_DIRICHLET_CATEGORICAL},
    {"poisson", LT_GAMMA_POISSON},
    {"normal", LT_NORMAL_INVERSE_GAMMA},
    {"multi_normal", LT_NORMAL_INVERSE_WISHART},
};

static const match *match_of(const latens_emission *emission)
{
    for (const match *m = matches; m < matches + LT_COUNT(matches); m++) {
        if (!strcmp(m->family, emission->family))
            return m;
    }
    return NULL;
}

static latens_status check_model(const latens_hmm_spec *spec, const latens_hmm_prior *prior,
                                 latens_error *error)
{
    const char *lacking = spec->stationary     ? "a stationary start"
                          : spec->order > 1    ? "transitions of higher order"
                          : spec->sources      ? "sparse transitions"
                          : spec->n_covariates ? "transition covariates"
                          : spec->dwell        ? "dwell times"
                                               : NULL;
    for (const latens_emission *e = spec->emissions; e < spec->emissions + spec->n_emissions; e++) {
        if (!match_of(e))
            return lt_fail(error, LATENS_INPUT,
                           "priors go with categorical, poisson, normal and multi_normal "
                           "emissions, not %s ones%s",
                           e->family,
                           strcmp(e->family, "bernoulli")
                               ? ""
                               : "; a categorical of two symbols is the same model");
        if (e->lags || e->n_covariates)
            lacking = "emissions with lags or covariates";
    }
    if (lacking)
        return lt_fail(error, LATENS_INPUT, "there is no conjugate prior for %s", lacking);
    if (!(prior->concentration > 0 && prior->stickiness >= 0 &&
          isfinite(prior->concentration + prior->stickiness)))
        return lt_fail(error, LATENS_INPUT,
                       "concentration must be positive, and stickiness 0 or more; both finite");
    if (prior->n_emissions && prior->n_emissions != spec->n_emissions)
        return lt_fail(error, LATENS_INPUT, "there are %zu priors, but the model has %zu emissions",
                       prior->n_emissions, spec->n_emissions);
    return LATENS_OK;
}

latens_status lt_hmm_find_moments(const latens_table *table, const latens_column *column,
                                  lt_hmm_moments *moments, latens_error *error)
{
    const latens_bayes_data data = {.table = {table->n_rows, column, .n_columns = 1}};
    latens_prior *flat = NULL, *after = NULL;
    latens_status status =
        latens_prior_parse("normal_inverse_gamma(0, 1e-300, 1e-9, 1e-300)", &flat, error);
    if (!status)
        status = latens_bayes_update(flat, &data, &after, NULL, error);
    if (!status)
        *moments =
            (lt_hmm_moments){after->parameters[1], after->parameters[0], 2 * after->parameters[3]};
    latens_prior_destroy(flat);
    latens_prior_destroy(after);
    return status;
}

static latens_status measure(const lt_hmm_conjugate *c, const latens_column *column, double *mean,
                             double *spread, latens_error *error)
{
    lt_hmm_moments moments = {0};
    latens_status status = c->partitions
                               ? lt_hmm_ask_moments(c->partitions, column, &moments, error)
                               : lt_hmm_find_moments(c->data, column, &moments, error);
    *mean = moments.mean;
    *spread = sqrt(moments.squares / (moments.count + 2e-9));
    *spread = *spread > 1e-100 ? *spread : fmax(fabs(*mean), 1);
    return status;
}

/* Worth about one row. Variances are centred on the smallest of the model's, or else on the data's,
 * and the means range as widely as the data. `work` holds d means and room for a matrix. */
static latens_status default_prior(const lt_hmm_conjugate *c, lt_hmm_pair *pair, lt_pair_id id,
                                   const latens_emission *emission, double *work,
                                   latens_error *error)
{
    const size_t d = pair->sizes[0];
    const bool joint = id == LT_NORMAL_INVERSE_WISHART;
    double kappa = 0.1, *scale = work + d;
    for (size_t j = 0; j < d && pair->sizes[1]; j++) {
        const double total = pair->spreads[j] * pair->spreads[j];
        double least = total;
        for (size_t k = 0; k < c->n_states; k++) {
            const double own = c->start[pair->offsets[1] + k * pair->steps[1] + j * (d + 1)];
            least = fmin(least, fmax(joint ? own : own * own, 1e-12 * total));
        }
        scale[j * (d + 1)] = least * (joint ? 1 : 0.5);
        kappa = fmin(kappa, least / total);
    }
    const double shape = joint ? (double)d + 1 : 1, rate = 1 / (*work > 0 ? *work : 1);
    latens_bayes_value values[] = {{NULL, work, joint, {d}},
                                   {.values = &kappa},
                                   {.values = &shape},
                                   {NULL, scale, joint ? 2 : 0, {d, d}}};
    latens_prior_spec spec = {lt_pairs[id].name, values, .n_parameters = 4};
    if (id == LT_GAMMA_POISSON) {
        values[0].values = &shape, values[1].values = &rate;
        spec.n_parameters = 2;
    } else if (id == LT_DIRICHLET_CATEGORICAL) {
        for (size_t j = 0; j < d; j++)
            work[j] = 1;
        values->n_dims = spec.n_parameters = 1;
        spec.names = emission->symbols, spec.n_names = d;
    }
    return latens_prior_create(&spec, &pair->prior, error);
}

static latens_status copy_prior(lt_hmm_pair *pair, lt_pair_id id, const latens_emission *emission,
                                const latens_prior *given, latens_error *error)
{
    if (given->pair->id != id || given->dim != pair->sizes[0])
        return lt_fail(error, LATENS_INPUT,
                       "this %s emission needs a %s prior of length %zu, not a %s of length %zu",
                       emission->family, lt_pairs[id].name, pair->sizes[0], given->pair->name,
                       given->dim);
    const char *const *names = given->layout.categorical ? emission->symbols : emission->columns;
    latens_prior_spec spec = given->spec;
    for (size_t j = 0; names && j < spec.n_names; j++) {
        if (strcmp(names[j], spec.names[j]) != 0)
            return lt_fail(error, LATENS_INPUT, "the prior has \"%s\" where the model has \"%s\"",
                           spec.names[j], names[j]);
    }
    spec.names = given->layout.categorical ? names : NULL, spec.n_names = given->dim;
    return latens_prior_create(&spec, &pair->prior, error);
}

/* `columns` are the emission's, and its numbers start at `offset`. */
static latens_status add_pairs(lt_hmm_conjugate *c, const latens_emission *emission,
                               const latens_column *columns, size_t offset,
                               const latens_prior *given, latens_error *error)
{
    const lt_pair_id id = match_of(emission)->pair;
    const bool symbols = id == LT_DIRICHLET_CATEGORICAL;
    const size_t width = id == LT_NORMAL_INVERSE_WISHART ? emission->n_columns : 1;
    const size_t n_pairs = emission->n_columns / width;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < n_pairs && !status; i++) {
        lt_hmm_pair *pair = &c->pairs[c->n_pairs++];
        for (size_t u = 0, at = offset; u < emission->n_parameters;
             at += c->n_states * pair->steps[u++]) {
            pair->steps[u] = lt_hmm_parameter_size(&emission->parameters[u]) / c->n_states;
            pair->sizes[u] = pair->steps[u] / n_pairs;
            pair->offsets[u] = at + i;
        }
        double *work = LT_ZEROED(&c->arena, double, pair->sizes[0] + pair->sizes[1]);
        pair->spreads = LT_NEW(&c->arena, double, width);
        if (c->arena.failed)
            return lt_fail_memory(error);
        *pair->spreads = 1;
        for (size_t j = 0; j < width && !symbols && !status; j++)
            status = measure(c, columns + i + j, &work[j], &pair->spreads[j], error);
        if (!status)
            status = given ? copy_prior(pair, id, emission, given, error)
                           : default_prior(c, pair, id, emission, work, error);
        const latens_bayes_data data = {
            .table = {c->data->n_rows, columns + i, width, .codes = c->data->codes}};
        if (!status)
            status = lt_bayes_rows_open(&pair->rows, pair->prior, &data, NULL, &c->arena, error);
    }
    return status;
}

static void take_numbers(lt_hmm_conjugate *c, const latens_hmm_prior *prior)
{
    const latens_hmm_spec *spec = c->spec;
    const size_t n = c->n_states;
    memcpy(c->start, spec->initial, n * sizeof(double));
    memcpy(c->start + n, spec->transition, n * n * sizeof(double));
    double *next = c->start + n + n * n;
    for (const latens_emission *e = spec->emissions; e < spec->emissions + spec->n_emissions; e++) {
        for (const latens_parameter *p = e->parameters; p < e->parameters + e->n_parameters; p++) {
            memcpy(next, p->values, lt_hmm_parameter_size(p) * sizeof(double));
            next += lt_hmm_parameter_size(p);
        }
    }
    c->exchangeable = true;
    for (size_t i = 0; i < n + n * n && prior->keep_zeros; i++)
        c->exchangeable &= c->start[i] > 0;
    for (size_t i = 0; i < n + n * n; i++)
        c->alpha[i] = c->exchangeable || c->start[i] > 0
                          ? prior->concentration + (i / n == i % n + 1 ? prior->stickiness : 0)
                          : 0;
}

static size_t emission_size(const latens_emission *emission)
{
    size_t size = 0;
    for (size_t u = 0; u < emission->n_parameters; u++)
        size += lt_hmm_parameter_size(&emission->parameters[u]);
    return size;
}

latens_status lt_hmm_conjugate_open(lt_hmm_conjugate *c, const latens_hmm *model,
                                    const latens_table *data, const latens_partitions *partitions,
                                    const latens_hmm_prior *prior, latens_error *error)
{
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    const size_t n = spec->n_states, width = latens_hmm_n_columns(model);
    *c = (lt_hmm_conjugate){spec, data, partitions, n, .n_numbers = n + n * n};
    latens_status status = check_model(spec, prior, error);
    if (status || (status = latens_hmm_loglik(model, data, &(double){0}, NULL, error)))
        return status;
    const char **names = LT_NEW(&c->arena, const char *, width);
    for (size_t e = 0, at = 0; names && e < spec->n_emissions; e++) {
        const latens_emission *emission = &spec->emissions[e];
        c->n_numbers += emission_size(emission);
        for (size_t j = 0; j < emission->n_columns; j++)
            names[at++] = emission->columns ? emission->columns[j] : NULL;
    }
    size_t *positions = LT_NEW(&c->arena, size_t, width);
    latens_column *columns = LT_NEW(&c->arena, latens_column, width);
    c->start = LT_NEW(&c->arena, double, c->n_numbers);
    c->alpha = LT_NEW(&c->arena, double, n + n * n);
    c->pairs = LT_ZEROED(&c->arena, lt_hmm_pair, width);
    if (c->arena.failed)
        return lt_fail_memory(error);
    take_numbers(c, prior);
    status = lt_table_match(data, names, width, positions, error);
    for (size_t j = 0; j < width && !status; j++)
        columns[j] = data->columns[positions[j]];
    for (size_t e = 0, offset = n + n * n; e < spec->n_emissions && !status; e++) {
        const latens_emission *emission = &spec->emissions[e];
        status = add_pairs(c, emission, columns, offset,
                           prior->n_emissions ? prior->emissions[e] : NULL, error);
        columns += emission->n_columns;
        offset += emission_size(emission);
    }
    return status;
}

void lt_hmm_conjugate_close(lt_hmm_conjugate *c)
{
    for (size_t i = 0; i < c->n_pairs; i++)
        latens_prior_destroy(c->pairs[i].prior);
    lt_arena_free(&c->arena);
}
