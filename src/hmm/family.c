#include "hmm/family.h"

#include "base/error.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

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

static double off_the_edges(double p)
{
    return fmin(fmax(p, 0.01), 0.99);
}

static void start_bernoulli(const lt_hmm_guess *guess, double *p)
{
    *p = off_the_edges(*guess->mean);
}

static void start_binomial(const lt_hmm_guess *guess, double *parameters)
{
    parameters[0] = (double)guess->n_trials;
    parameters[1] = off_the_edges(*guess->mean / parameters[0]);
}

static void start_binomial_trials(const lt_hmm_guess *guess, double *p)
{
    *p = off_the_edges(guess->mean[0] / guess->mean[1]);
}

static void start_multinomial(const lt_hmm_guess *guess, double *parameters)
{
    parameters[0] = 1;
    start_categorical(guess, parameters + 1);
}

static void start_neg_binomial(const lt_hmm_guess *guess, double *parameters)
{
    const double mean = parameters[0] = fmax(*guess->mean, 1e-6);
    parameters[1] = mean * mean / fmax(*guess->sd * *guess->sd - mean, 0.1 * mean);
}

/* Of positive values, where the guess may have seen only zeros. */
static double size_of(const lt_hmm_guess *guess)
{
    return *guess->mean > 0 ? *guess->mean : *guess->sd;
}

static void start_gamma(const lt_hmm_guess *guess, double *parameters)
{
    parameters[0] = pow(size_of(guess) / *guess->sd, 2);
    parameters[1] = parameters[0] / size_of(guess);
}

static void start_lognormal(const lt_hmm_guess *guess, double *parameters)
{
    const double spread = log1p(pow(*guess->sd / size_of(guess), 2));
    parameters[0] = log(size_of(guess)) - spread / 2;
    parameters[1] = sqrt(spread);
}

/* A shape that is too small is mended in fewer steps than one that is too large. */
static void start_weibull(const lt_hmm_guess *guess, double *parameters)
{
    parameters[0] = size_of(guess) / *guess->sd / 2;
    parameters[1] = size_of(guess);
}

static void start_exponential(const lt_hmm_guess *guess, double *rate)
{
    *rate = 1 / size_of(guess);
}

static void start_beta(const lt_hmm_guess *guess, double *parameters)
{
    const double mean = size_of(guess),
                 sum = fmax(mean * (1 - mean) / (*guess->sd * *guess->sd) - 1, 0.1);
    parameters[0] = mean * sum;
    parameters[1] = (1 - mean) * sum;
}

static void start_student_t(const lt_hmm_guess *guess, double *parameters)
{
    parameters[0] = 6;
    parameters[1] = *guess->mean;
    parameters[2] = 0.7 * *guess->sd;
}

static void start_von_mises(const lt_hmm_guess *guess, double *parameters)
{
    parameters[0] = *guess->mean;
    parameters[1] = 1 / (*guess->sd * *guess->sd);
}

static void start_normal_mixture(const lt_hmm_guess *guess, double *parameters)
{
    const size_t dim = guess->dim;
    start_categorical(guess, parameters);
    for (size_t c = 0; c < dim; c++) {
        parameters[dim + c] =
            *guess->mean + 3 * *guess->sd * (((double)c + 0.5) / (double)dim - 0.5);
        parameters[2 * dim + c] = *guess->sd * (1 + 0.1 * (double)(c % 2)) / sqrt((double)dim);
    }
}

static const char *not_negative(double value)
{
    (void)value;
    return "cannot be negative";
}

#define POSITIVE_RULE(family)                                                                      \
    static const char *family##_rule(double value)                                                 \
    {                                                                                              \
        return value < 0 ? not_negative(value) : "must be above 0; zero_" #family " allows zeros"; \
    }
POSITIVE_RULE(gamma)
POSITIVE_RULE(lognormal)
POSITIVE_RULE(weibull)

static const char *beta_rule(double value)
{
    return value < 0    ? not_negative(value)
           : value == 0 ? "must be above 0; zero_beta allows zeros"
           : value == 1 ? "must be below 1; if the values count successes, use binomial"
                        : "must be below 1; divide percentages by 100";
}

static const char *bernoulli_rule(double value)
{
    (void)value;
    return "must be 0 or 1; categorical allows any symbols";
}

static const char *binomial_rule(double value)
{
    (void)value;
    return "cannot be more than its number of trials";
}

static const char *angle_rule(double value)
{
    (void)value;
    return "must be in radians, between -2 pi and 2 pi; multiply degrees by pi / 180";
}

static const lt_hmm_family regression = {"normal", LT_DIST_REGRESSION, "a normal value",
                                         .start = start_regression};

static const lt_hmm_family binomial_trials = {"binomial", LT_DIST_BINOMIAL_TRIALS,
                                              "a binomial count", .start = start_binomial_trials,
                                              .rule = binomial_rule};

/* clang-format off */
#define BELOW_ONE (1 - DBL_EPSILON / 2)
#define WITHIN(low, high, words) .least = (low), .most = (high), .rule = (words)
#define POSITIVE(words) .wide = true, WITHIN(DBL_TRUE_MIN, DBL_MAX, words)
#define NOT_NEGATIVE .wide = true, WITHIN(0, DBL_MAX, not_negative)

static const lt_hmm_family families[] = {
    {"categorical", LT_DIST_CATEGORICAL, "a symbol", start_categorical, .symbols = true},
    {"poisson", LT_DIST_POISSON, "a Poisson count", .start = start_poisson},
    {"normal", LT_DIST_NORMAL, "a normal value", start_normal, .regression = &regression},
    {"multi_normal", LT_DIST_MULTI_NORMAL, "a normal value", start_multi_normal, .joint = true},
    {"normal_mixture", LT_DIST_NORMAL_MIXTURE, "a normal value", start_normal_mixture,
     .mixture = true},
    {"student_t", LT_DIST_STUDENT_T, "a Student t value", start_student_t, .rough_fit = true,
     .wide = true},
    {"bernoulli", LT_DIST_BERNOULLI, "a Bernoulli value", start_bernoulli,
     WITHIN(0, 1, bernoulli_rule)},
    {"binomial", LT_DIST_BINOMIAL, "a binomial count", start_binomial,
     .with_trials = &binomial_trials, WITHIN(0, DBL_MAX, binomial_rule)},
    {"multinomial", LT_DIST_MULTINOMIAL_ROWS, "a count", start_multinomial, .joint = true},
    {"neg_binomial", LT_DIST_NEG_BINOMIAL, "a count", start_neg_binomial, .rough_fit = true,
     .wide = true},
    {"von_mises", LT_DIST_VON_MISES, "an angle", start_von_mises, .circular = true,
     WITHIN(-6.3, 6.3, angle_rule)},
    {"gamma", LT_DIST_GAMMA, "a gamma value", start_gamma, POSITIVE(gamma_rule)},
    {"lognormal", LT_DIST_LOGNORMAL, "a lognormal value", start_lognormal,
     POSITIVE(lognormal_rule)},
    {"weibull", LT_DIST_WEIBULL, "a Weibull value", start_weibull, .rough_fit = true,
     POSITIVE(weibull_rule)},
    {"exponential", LT_DIST_EXPONENTIAL, "an exponential value", start_exponential, NOT_NEGATIVE},
    {"beta", LT_DIST_BETA, "a beta value", start_beta, WITHIN(DBL_TRUE_MIN, BELOW_ONE, beta_rule)},
    {"zero_gamma", LT_DIST_ZERO_GAMMA, "a gamma value", start_gamma, .zero_mass = true,
     NOT_NEGATIVE},
    {"zero_lognormal", LT_DIST_ZERO_LOGNORMAL, "a lognormal value", start_lognormal,
     .zero_mass = true, NOT_NEGATIVE},
    {"zero_weibull", LT_DIST_ZERO_WEIBULL, "a Weibull value", start_weibull, .zero_mass = true,
     .rough_fit = true, NOT_NEGATIVE},
    {"zero_exponential", LT_DIST_ZERO_EXPONENTIAL, "an exponential value", start_exponential,
     .zero_mass = true, NOT_NEGATIVE},
    {"zero_beta", LT_DIST_ZERO_BETA, "a beta value", start_beta, .zero_mass = true,
     WITHIN(0, BELOW_ONE, beta_rule)},
};
/* clang-format on */

size_t lt_hmm_first_invalid(const lt_hmm_family *family, size_t n_trials, const lt_dist_rows *rows)
{
    const double *values = rows->columns[0];
    if (family != &binomial_trials)
        return lt_dist_first_beyond(values, rows->n, family->least,
                                    family->with_trials && n_trials ? (double)n_trials
                                                                    : family->most);
    size_t t = 0;
    while (t < rows->n && !(values[t] > rows->columns[1][t]))
        t++;
    return t;
}

latens_status lt_hmm_find_family(const char *name, const lt_hmm_family **family,
                                 latens_error *error)
{
    for (*family = families; name && *family < families + LT_COUNT(families); ++*family) {
        if (!lt_compare_folded(name, (*family)->name))
            return LATENS_OK;
    }
    char list[16 * LT_COUNT(families)];
    for (size_t i = 0, used = 0; i < LT_COUNT(families); i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "",
                                 families[i].name);
    return lt_fail(error, LATENS_INPUT, "there is no emission family \"%s\"; the families are %s",
                   name ? name : "", list);
}
