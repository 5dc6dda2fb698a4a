#include "hmm/family.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

static void start_categorical(const lt_hmm_guess *guess, double *probs)
{
    for (size_t i = 0; i < guess->dim; i++)
        probs[i] = 1 / (double)guess->dim;
}

static void start_poisson(const lt_hmm_guess *guess, double *rate)
{
    *rate = *guess->mean;
}

static void start_normal(const lt_hmm_guess *guess, double *parameters)
{
    parameters[0] = *guess->mean;
    parameters[1] = *guess->sd;
}

static void start_regression(const lt_hmm_guess *guess, double *parameters)
{
    start_normal(guess, parameters);
    memset(parameters + 2, 0, guess->dim * sizeof *parameters);
}

static void start_multi_normal(const lt_hmm_guess *guess, double *parameters)
{
    const size_t dim = guess->dim;
    for (size_t i = 0; i < dim; i++) {
        parameters[i] = guess->mean[i];
        for (size_t j = 0; j < dim; j++)
            parameters[dim + i * dim + j] = i == j ? guess->sd[i] * guess->sd[i] : 0;
    }
}

static const lt_hmm_family regression = {"normal", LT_DIST_REGRESSION, "a normal value",
                                         .start = start_regression};

static const lt_hmm_family families[] = {
    {"categorical", LT_DIST_CATEGORICAL, "a symbol", .start = start_categorical, .symbols = true},
    {"poisson", LT_DIST_POISSON, "a Poisson count", .start = start_poisson},
    {"normal", LT_DIST_NORMAL, "a normal value", .start = start_normal, .regression = &regression},
    {"multi_normal", LT_DIST_MULTI_NORMAL, "a normal value", .start = start_multi_normal,
     .joint = true},
};

latens_status lt_hmm_find_family(const char *name, const lt_hmm_family **family,
                                 latens_error *error)
{
    const char *names[LT_COUNT(families)];
    for (size_t i = 0; i < LT_COUNT(families); i++) {
        names[i] = families[i].name;
        if (name && !strcasecmp(name, names[i])) {
            *family = &families[i];
            return LATENS_OK;
        }
    }
    return lt_fail(error, LATENS_INPUT, "there is no emission family \"%s\"; the families are %s",
                   name ? name : "", lt_list_names(names, LT_COUNT(names)).chars);
}
