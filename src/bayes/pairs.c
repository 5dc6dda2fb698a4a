/* The table of conjugate pairs. */
#include "bayes/pair.h"

// clang-format off
#define POSITIVE(name) {name, LT_DIST_POSITIVE, LT_DIST_SCALAR}
#define AMOUNT(name) {name, LT_DIST_NONNEGATIVE, LT_DIST_SCALAR}
#define WHOLE(name) {name, LT_DIST_WHOLE, LT_DIST_SCALAR}
#define NUMBER(name) {name, LT_DIST_FINITE, LT_DIST_SCALAR}
#define VECTOR(name) {name, LT_DIST_FINITE, LT_DIST_VECTOR}
#define MATRIX(name) {name, LT_DIST_FINITE, LT_DIST_MATRIX}

#define BETA .core = &lt_count_core, .totals = {WHOLE("successes"), WHOLE("trials")}, \
    .unknowns = {NUMBER("p")}
#define DIRICHLET .core = &lt_count_core, .names = "symbols", .unknowns = {VECTOR("probs")}, \
    .parameters = {{"alpha", LT_DIST_POSITIVE, LT_DIST_VECTOR}}, \
    .totals = {{"counts", LT_DIST_WHOLE, LT_DIST_VECTOR}}
#define GAMMA .core = &lt_rate_core, .parameters = {POSITIVE("shape"), POSITIVE("rate")}, \
    .totals = {WHOLE("events"), AMOUNT("exposure")}, .unknowns = {NUMBER("rate")}
#define NORMAL .core = &lt_linear_core, .row = NUMBER("a normal observation"), \
    .totals = {WHOLE("n"), NUMBER("mean"), AMOUNT("sd")}

const lt_pair lt_pairs[LT_N_PAIRS] = {
    {"beta_bernoulli", BETA, .id = LT_BETA_BERNOULLI,
     .parameters = {POSITIVE("a"), POSITIVE("b")}, .row = WHOLE("a count of successes")},
    {"beta_binomial", BETA, .id = LT_BETA_BINOMIAL, .has_peak = true,
     .parameters = {POSITIVE("a"), POSITIVE("b")}, .row = WHOLE("a count of successes")},
    {"beta_geometric", BETA, .id = LT_BETA_GEOMETRIC,
     .parameters = {POSITIVE("a"), POSITIVE("b")}, .row = WHOLE("a count of failures")},
    {"beta_neg_binomial", BETA, .id = LT_BETA_NEG_BINOMIAL, .has_peak = true,
     .parameters = {POSITIVE("a"), POSITIVE("b"), POSITIVE("size")},
     .row = WHOLE("a count of failures")},
    {"dirichlet_categorical", DIRICHLET, .id = LT_DIRICHLET_CATEGORICAL, .row = WHOLE("a symbol")},
    {"dirichlet_multinomial", DIRICHLET, .id = LT_DIRICHLET_MULTINOMIAL, .has_peak = true,
     .row = {"a multinomial count", LT_DIST_WHOLE, LT_DIST_VECTOR}},
    {"gamma_poisson", GAMMA, .id = LT_GAMMA_POISSON, .has_peak = true,
     .row = WHOLE("a Poisson count")},
    {"gamma_exponential", GAMMA, .id = LT_GAMMA_EXPONENTIAL, .row = AMOUNT("a waiting time")},
    {"normal_normal", NORMAL, .id = LT_NORMAL_NORMAL,
     .parameters = {NUMBER("mean"), POSITIVE("sd"), POSITIVE("noise_sd")},
     .unknowns = {NUMBER("mean")}},
    {"normal_inverse_gamma", NORMAL, .id = LT_NORMAL_INVERSE_GAMMA,
     .parameters = {NUMBER("mean"), POSITIVE("kappa"), POSITIVE("shape"), POSITIVE("scale")},
     .unknowns = {NUMBER("mean"), NUMBER("variance")}},
    {"normal_inverse_wishart", &lt_linear_core, .id = LT_NORMAL_INVERSE_WISHART,
     .parameters = {VECTOR("mean"), POSITIVE("kappa"), POSITIVE("df"), MATRIX("scale")},
     .totals = {WHOLE("n"), VECTOR("mean"), MATRIX("cov")},
     .unknowns = {VECTOR("mean"), MATRIX("cov")},
     .row = VECTOR("a normal observation"), .names = "columns"},
    {"linear_regression", &lt_linear_core, .id = LT_LINEAR_REGRESSION,
     .parameters = {VECTOR("mean"), MATRIX("precision"), POSITIVE("shape"), POSITIVE("scale"),
                    WHOLE("intercept")},
     .totals = {WHOLE("n"), MATRIX("xx"), VECTOR("xy"), AMOUNT("yy")},
     .unknowns = {VECTOR("coefficients"), NUMBER("variance")},
     .row = NUMBER("a response"), .names = "covariates"},
    {"pareto_uniform", &lt_bound_core, .id = LT_PARETO_UNIFORM,
     .parameters = {POSITIVE("shape"), POSITIVE("scale")},
     .totals = {WHOLE("n"), AMOUNT("largest")},
     .unknowns = {NUMBER("high")}, .row = AMOUNT("a uniform observation")},
};
// clang-format on
