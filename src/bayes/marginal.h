/* The distribution of one unknown number under a prior. */
#ifndef LT_BAYES_MARGINAL_H
#define LT_BAYES_MARGINAL_H

#include "numeric/incomplete.h"

typedef enum lt_marginal_kind {
    LT_MARGINAL_BETA,          /* a, b */
    LT_MARGINAL_GAMMA,         /* shape, rate */
    LT_MARGINAL_INVERSE_GAMMA, /* shape, scale */
    LT_MARGINAL_PARETO,        /* shape, scale */
    LT_MARGINAL_NORMAL,        /* a is not used; sd, location */
    LT_MARGINAL_STUDENT,       /* df, scale, location */
    LT_MARGINAL_MOMENTS,       /* no closed form: only the sd (b) and mean (location) are known */
} lt_marginal_kind;

typedef struct lt_marginal {
    lt_marginal_kind kind;
    double a, b, location;
} lt_marginal;

double lt_marginal_mean(const lt_marginal *m);
double lt_marginal_sd(const lt_marginal *m);
double lt_marginal_log_density(const lt_marginal *m, double x);
lt_tails lt_marginal_tails(const lt_marginal *m, double x);
double lt_marginal_quantile(const lt_marginal *m, lt_tails tails);
/* E max(x - X, 0) as `lower` and E max(X - x, 0) as `upper`, where the mean is finite. */
lt_tails lt_marginal_shortfalls(const lt_marginal *m, double x);

#endif
