#include "hmm/family.h"

#include "base/error.h"
#include "base/text.h"

#include <strings.h>

size_t lt_count_free_probabilities(const double *probs, size_t count)
{
    size_t n_positive = 0;
    for (size_t i = 0; i < count; i++)
        n_positive += probs[i] > 0;
    return n_positive - 1;
}

static size_t all_free(const lt_dist_fixed *fixed)
{
    return fixed->family->n_parameters;
}

static void categorical_from(size_t dim, const double *mean, const double *sd, double *probs)
{
    (void)mean, (void)sd;
    for (size_t i = 0; i < dim; i++)
        probs[i] = 1 / (double)dim;
}

static void categorical_moments(const lt_dist_fixed *fixed, size_t column, double *mean,
                                double *variance)
{
    (void)column;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < fixed->dim; i++) {
        sum += fixed->parameters[i] * (double)i;
        squares += fixed->parameters[i] * (double)i * (double)i;
    }
    *mean = sum;
    *variance = squares - sum * sum;
}

static size_t categorical_free(const lt_dist_fixed *fixed)
{
    return lt_count_free_probabilities(fixed->parameters, fixed->dim);
}

static void poisson_from(size_t dim, const double *mean, const double *sd, double *rate)
{
    (void)dim, (void)sd;
    *rate = *mean;
}

static void poisson_moments(const lt_dist_fixed *fixed, size_t column, double *mean,
                            double *variance)
{
    *mean = *variance = fixed->parameters[column];
}

static void normal_from(size_t dim, const double *mean, const double *sd, double *parameters)
{
    parameters[0] = *mean;
    parameters[dim] = *sd;
}

static void normal_moments(const lt_dist_fixed *fixed, size_t column, double *mean,
                           double *variance)
{
    *mean = fixed->parameters[column];
    *variance = fixed->parameters[1] * fixed->parameters[1];
}

static void multi_normal_from(size_t dim, const double *mean, const double *sd, double *parameters)
{
    for (size_t i = 0; i < dim; i++) {
        parameters[i] = mean[i];
        for (size_t j = 0; j < dim; j++)
            parameters[dim + i * dim + j] = i == j ? sd[i] * sd[i] : 0;
    }
}

static void multi_normal_moments(const lt_dist_fixed *fixed, size_t column, double *mean,
                                 double *variance)
{
    *mean = fixed->parameters[column];
    *variance = fixed->parameters[fixed->dim + column * (fixed->dim + 1)];
}

static size_t multi_normal_free(const lt_dist_fixed *fixed)
{
    return fixed->dim * (fixed->dim + 3) / 2;
}

static const lt_hmm_family families[] = {
    {LT_DIST_CATEGORICAL, true, false, "a symbol", categorical_from, categorical_moments,
     categorical_free},
    {LT_DIST_POISSON, false, false, "a Poisson count", poisson_from, poisson_moments, all_free},
    {LT_DIST_NORMAL, false, false, "a normal value", normal_from, normal_moments, all_free},
    {LT_DIST_MULTI_NORMAL, false, true, "a normal value", multi_normal_from, multi_normal_moments,
     multi_normal_free},
};

latens_status lt_hmm_find_family(const char *name, const lt_hmm_family **family,
                                 latens_error *error)
{
    const char *names[LT_COUNT(families)];
    for (size_t i = 0; i < LT_COUNT(families); i++) {
        names[i] = lt_dist_get(families[i].id)->name;
        if (name && !strcasecmp(name, names[i])) {
            *family = &families[i];
            return LATENS_OK;
        }
    }
    return lt_fail(error, LATENS_INPUT, "there is no emission family \"%s\"; the families are %s",
                   name ? name : "", lt_list_names(names, LT_COUNT(names)).chars);
}
