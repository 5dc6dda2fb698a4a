#include "dist/methods.h"

/* clang-format off */
#define FAMILIES(X) \
    X(NORMAL, normal) \
    X(LOGNORMAL, lognormal) \
    X(STUDENT_T, student_t) \
    X(LAPLACE, laplace) \
    X(UNIFORM, uniform) \
    X(EXPONENTIAL, exponential) \
    X(GAMMA, gamma) \
    X(INVERSE_GAMMA, inverse_gamma) \
    X(BETA, beta) \
    X(WEIBULL, weibull) \
    X(VON_MISES, von_mises) \
    X(TRUNCATED_NORMAL, truncated_normal) \
    X(MULTI_NORMAL, multi_normal) \
    X(DIRICHLET, dirichlet) \
    X(BERNOULLI, bernoulli) \
    X(CATEGORICAL, categorical) \
    X(BINOMIAL, binomial) \
    X(MULTINOMIAL, multinomial) \
    X(POISSON, poisson) \
    X(NEG_BINOMIAL, neg_binomial) \
    X(BETA_BINOMIAL, beta_binomial) \
    X(ROUNDED_NORMAL, rounded_normal) \
    X(REGRESSION, regression) \
    X(ZERO_GAMMA, zero_gamma) \
    X(ZERO_LOGNORMAL, zero_lognormal) \
    X(ZERO_WEIBULL, zero_weibull) \
    X(ZERO_EXPONENTIAL, zero_exponential) \
    X(ZERO_BETA, zero_beta) \
    X(BINOMIAL_TRIALS, binomial_trials) \
    X(MULTINOMIAL_ROWS, multinomial_rows) \
    X(NORMAL_MIXTURE, normal_mixture)
/* clang-format on */

#define DECLARE(id, name) extern const lt_dist_family LT_KERNEL(lt_family_##name);
#define ENTRY(id, name) [LT_DIST_##id] = &LT_KERNEL(lt_family_##name),

FAMILIES(DECLARE)

const struct lt_dist_table LT_KERNEL(lt_dist_table) = {{FAMILIES(ENTRY)}};
